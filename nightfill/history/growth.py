"""A planner's growth plan, by series and day."""

import numpy as np
import pandas as pd

from nightfill.arrays import Floats
from nightfill.history.days import Days

SCOPE = ["category", "location"]


def planned_growth(plan: pd.DataFrame, series: pd.DataFrame, days: Days) -> Floats | None:
    """Return each series' planned size on each day, as a multiple of its size on the eve.

    Growth is by the same share each day of a period, and periods multiply. A series follows the
    rows that name it most closely: its category counts before its location.
    """
    if plan.empty:
        return None
    plan = plan.astype(dict.fromkeys(SCOPE, str)).sort_values([*SCOPE, "starts_on", "ends_on"])
    start, end = (days.column(plan[name])[:, None] for name in ("starts_on", "ends_on"))
    done = ((np.arange(len(days)) - start + 1) / (end - start + 1)).clip(0, 1)
    logs = pd.DataFrame(done * np.log1p(plan.growth.to_numpy())[:, None])
    logs = logs.groupby([plan[name].to_numpy() for name in SCOPE]).sum()
    row = np.full(len(series), -1)
    for general in (SCOPE, ["category"], ["location"], []):
        scope = series[SCOPE].assign(**dict.fromkeys(general, ""))
        found = logs.index.get_indexer(pd.MultiIndex.from_frame(scope))
        row = np.where(found >= 0, found, row)
    curves = np.pad(logs.sub(logs[days.past - 1], axis=0).to_numpy(np.float32), ((0, 1), (0, 0)))
    size: Floats = np.exp(curves)[row]
    return size


def idle_plans(plan: pd.DataFrame, categories: pd.Index, locations: pd.Index) -> list[str]:
    """Warn of rows that name something unknown: a misspelt one would raise no order."""
    return [
        f'The growth plan for {scope} "{name}" changes nothing: the shop has no such {scope}.'
        for scope, known in zip(SCOPE, (categories, locations), strict=True)
        for name in sorted(set(plan[scope]) - {"", *known})
    ]
