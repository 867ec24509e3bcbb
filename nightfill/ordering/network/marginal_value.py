"""The marginal value of units that a location could receive or give up, in steps of packs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.history.days import expand
from nightfill.history.windows import ratio
from nightfill.models.demand import LEVEL_WEIGHTS, Demand, quantile_at
from nightfill.ordering.inventory.projection import chance_of_selling

MOST_STEPS = 64
"""Up to so many packs are ranked one by one. More are ranked several at a time."""
_WITHIN_STEP = (np.arange(4) + 0.5) / 4


@dataclass(frozen=True)
class MarginalValues:
    """What some lines' units may earn until their source's next supply could reach them."""

    demand: Demand
    days: Ints
    unmet: Floats
    """The quantiles of the demand that is unmet until then."""
    shortage_cost: Floats
    holding_cost: Floats
    """Of one unit for one day."""

    def steps(self, units: Floats, pack_size: Floats, after: Floats) -> pd.DataFrame:
        """Return steps with the share that `sells`, about when, and what a unit is `worth`.

        worth = share that sells * (lost sale - holding until it does)
        """
        steps = _in_steps(units, pack_size, after)
        line, sells = steps.line.to_numpy(), share_sold(steps, self.unmet, self.demand)
        days, daily_mean = self.days[line], self.demand.daily_mean.mean(axis=1, dtype=float)[line]
        beyond = (steps.after + steps.units / 2).to_numpy() - (self.unmet @ LEVEL_WEIGHTS)[line]
        rate = np.where(beyond < 0, self.demand.total_mean(self.days)[line] / days, daily_mean)
        sale_day = (days + ratio(beyond, rate, np.inf)).round(3)
        earns = self.shortage_cost[line] - self.holding_cost[line] * sale_day.clip(0, days)
        return steps.assign(sells=sells, sale_day=sale_day, worth=(sells * earns.clip(0)).round(9))

    def last_unit_worth(self, least: Floats) -> Floats:
        """Return for each line a unit beyond which none is worth the `least`."""
        level = 1 - least / self.shortage_cost.clip(1e-9)
        return np.where(level >= 0, np.ceil(quantile_at(self.unmet, level.clip(0))), 0)


def share_sold(steps: pd.DataFrame, unmet: Floats, demand: Demand) -> Floats:
    """Return the share of each step that is expected to sell, given its line's `unmet` demand."""
    line: Ints = steps.line.to_numpy()
    within = np.ceil(steps.units.to_numpy()[:, None] * _WITHIN_STEP)
    numbers = steps.after.to_numpy()[:, None] + within
    share: Floats = chance_of_selling(unmet[line], numbers, demand.take(line)).mean(axis=1)
    return share.round(9)


def _in_steps(units: Floats, pack_size: Floats, after: Floats) -> pd.DataFrame:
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
            "after": after[line] + start,
            "progress": (step + 0.5) / counts[line],
        }
    )
