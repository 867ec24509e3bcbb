"""A planner's growth plan, by series and day."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.history.days import Days

SCOPE = ["category", "location"]


def planned_growth(plan: pd.DataFrame, series: pd.DataFrame, days: Days) -> Floats | None:
    """Return each series' planned size on each day, as a multiple of its size on the eve.

    Growth is by the same share each day of a period, and periods multiply. On each day a series
    follows the rows that name it most closely: its category counts before its location.
    """
    if plan.empty or series.empty:
        return None
    plan = plan.astype(dict.fromkeys(SCOPE, str)).sort_values([*SCOPE, "starts_on", "ends_on"])
    start, end = (days.column(plan[name])[:, None] for name in ("starts_on", "ends_on"))
    day = np.arange(len(days))
    within = (start <= day) & (day <= end)
    step = np.where(within, np.log1p(plan.growth.to_numpy())[:, None] / (end - start + 1), np.nan)
    stated = pd.DataFrame(step).groupby([plan[name].to_numpy() for name in SCOPE]).sum(min_count=1)
    row, pairs = pd.factorize(pd.MultiIndex.from_frame(series[SCOPE]))
    steps = np.zeros((len(pairs), len(days)))
    for general in (SCOPE, ["category"], ["location"], []):
        scope = pairs.to_frame(name=SCOPE).assign(**dict.fromkeys(general, ""))
        closer = stated.reindex(pd.MultiIndex.from_frame(scope)).to_numpy()
        steps = np.where(np.isnan(closer), steps, closer)
    logs = steps.cumsum(axis=1)
    return np.asarray(np.exp(logs - logs[:, days.past - 1, None], dtype=np.float32)[row])


def idle_plans(plan: pd.DataFrame, categories: pd.Index, locations: pd.Index) -> list[str]:
    """Warn of rows that name something unknown: a misspelt one would raise no order."""
    return [
        f'The growth plan for {scope} "{name}" changes nothing: the shop has no such {scope}.'
        for scope, known in zip(SCOPE, (categories, locations), strict=True)
        for name in sorted(set(plan[scope]) - {"", *known})
    ]
