"""Units that a location could receive or give up, in steps, and the chance that each step sells."""

import numpy as np
import pandas as pd

from nightfill.arrays import Floats, Ints
from nightfill.history.days import expand
from nightfill.history.windows import ratio
from nightfill.models.demand import Demand
from nightfill.ordering.offers import in_packs
from nightfill.ordering.projection import LEVEL_WEIGHTS, chance_of_selling

MOST_STEPS = 64
"""Up to so many packs are ranked one by one. More are ranked several at a time."""
_WITHIN_STEP = (np.arange(4) + 0.5) / 4


def whole_packs(units: Floats | pd.Series, pack_size: Floats | pd.Series) -> Floats:
    """Round down to whole packs."""
    return -in_packs(-np.asarray(units), np.asarray(pack_size)) + 0.0


def in_steps(units: Floats, pack_size: Floats, after: Floats | float = 0.0) -> pd.DataFrame:
    """Split each line's `units` into steps of whole packs, numbered on from `after`.

    A step has its `line`, `units` and `pack_size`, the number of the unit that it comes `after`,
    and its `progress`: the share of the line that is reached with it.
    """
    packs = np.floor((units / pack_size).round(9)).clip(0).astype(int)
    counts = np.minimum(packs, MOST_STEPS)
    line, step = expand(counts)
    start, end = (packs[line] * edge // counts[line] * pack_size[line] for edge in (step, step + 1))
    return pd.DataFrame(
        {
            "line": line,
            "units": (end - start).round(9),
            "pack_size": pack_size[line],
            "after": np.broadcast_to(after, units.shape)[line] + start,
            "progress": (step + 0.5) / counts[line],
        }
    )


def sale_day(steps: pd.DataFrame, unmet: Floats, demand: Demand, days: Ints) -> Floats:
    """Return about when each step sells, given its line's `unmet` demand of the first `days`."""
    line: Ints = steps.line.to_numpy()
    beyond = (steps.after + steps.units / 2).to_numpy() - (unmet @ LEVEL_WEIGHTS)[line]
    day: Floats = days[line] + ratio(beyond, (demand.total_mean(days) / days)[line], np.inf)
    return day.round(3)


def share_sold(steps: pd.DataFrame, unmet: Floats, demand: Demand) -> Floats:
    """Return the share of each step that is expected to sell, given its line's `unmet` demand."""
    line: Ints = steps.line.to_numpy()
    within = np.ceil(steps.units.to_numpy()[:, None] * _WITHIN_STEP)
    numbers = steps.after.to_numpy()[:, None] + within
    share: Floats = chance_of_selling(unmet[line], numbers, demand.take(line)).mean(axis=1)
    return share.round(9)
