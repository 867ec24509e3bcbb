"""Backorders: how long a customer would wait for a unit, if it were left to the next order."""

import numpy as np

from nightfill.core.arrays import Floats, Ints
from nightfill.ordering.inventory.projection import UnmetDemand, chance_of_selling
from nightfill.ordering.sourcing.lead_time_learning import LEAD_WEIGHTS

DAYS_IN_CYCLE, DAYS_IF_LATE = 4, 2
"""The days that are worked out. They crowd around the end of the cycle, where stock runs out."""


def days_waited(unmet: UnmetDemand, arrival: Ints, covers: Ints, units: Floats) -> Floats:
    """Return the expected nights on which each unit is asked for and the next order has not come.

    days = sum over t from the arrival on of P(unmet demand by t >= unit) * P(cover >= t)

    With a cycle of one day that is the newsvendor's chance, and gives the optimal base stock.
    """
    cover, slowest = unmet.cover_days, np.maximum(covers[:, -1], unmet.cover_days)
    before = np.geomspace(cover - arrival, 1, DAYS_IN_CYCLE).round().astype(int) - 1
    after = np.geomspace(1, (slowest - cover).clip(1), DAYS_IF_LATE).round().astype(int)
    days = np.vstack([cover - before, np.minimum(cover + after, slowest)])
    # The trapezoid rule for a sum over whole days: each day worked out stands for those around it.
    edges = np.vstack([days[0] - 0.5, (days[1:] + days[:-1]) / 2, days[-1] + 0.5])
    ends = covers + 0.5
    awaited = np.minimum(edges[:, :, None], ends) @ LEAD_WEIGHTS
    total = np.zeros(units.shape)
    weights = np.diff(awaited, axis=0)
    # In a short cycle several of the days are the same, and are worked out once.
    for later in range(len(days) - 1, 0, -1):
        repeated = weights[later] * (days[later] == days[later - 1])
        weights[later - 1] += repeated
        weights[later] -= repeated
    for day, weight in zip(days, weights, strict=True):
        if (rows := np.flatnonzero(weight > 0)).size:
            some = unmet if len(rows) == len(units) else unmet.take(rows)
            chance = chance_of_selling(some.until(day[rows]), units[rows], some.demand)
            total[rows] += weight[rows, None] * chance
    return total
