"""Reconciling the series' forecasts with a forecast of each cell's total.

A total has little noise, so it shows a turn before any one series does. It also holds
what shoppers bought in place of a product that was out. New series follow their launch instead.
"""

import numpy as np

from nightfill.core.arrays import Floats, Ints
from nightfill.features.patterns.totals import Totals, group_sum
from nightfill.history.cleaning import PAST_DAYS, History, is_settled
from nightfill.history.windows import ratio

COMPARED_DAYS = 28  # Every night forecasts at least this far.
LEVEL_HALF_LIFE_DAYS = 7
PURCHASES_TO_TRUST = 200
"""With so many recent purchases, a cell's total has half of its weight."""
LARGEST_RATIO = 2  # A wider gap is more likely a fault in the total than in all its series.


def cell_totals(history: History, opportunity: Floats, cell: Ints, cells: int) -> Totals:
    """Return what one shard's cells sold of late, and would sell at their mean rate since."""
    rows, past = is_settled(history), history.capped.shape[1]
    sold = history.capped[rows, -PAST_DAYS:]
    chance = opportunity[rows, past - sold.shape[1] : past + COMPARED_DAYS]
    usual = chance * ratio(sold.sum(axis=1), chance[:, :-COMPARED_DAYS].sum(axis=1), 0)[:, None]
    purchases = sold[:, -2 * LEVEL_HALF_LIFE_DAYS :].sum(axis=1) * history.weight[rows]
    sums = {"sold": sold, "usual": usual, "purchases": purchases}
    return {name: group_sum(values, cell[rows], cells) for name, values in sums.items()}


def corrections(totals: Totals, from_series: Floats, weight: float) -> Floats:
    """Return the factor for each cell, given the sum of its series' next four weeks.

    The total is forecast by exponential smoothing, and the two are blended:
    factor = (total / sum of series) ** weight.
    """
    sold, (usual, ahead) = totals["sold"], np.split(totals["usual"], [-COMPARED_DAYS], axis=1)
    recency = 0.5 ** (np.arange(sold.shape[1], 0, -1) / LEVEL_HALF_LIFE_DAYS)
    total = ratio(sold @ recency, usual @ recency, 0) * ahead.sum(axis=1)
    trust = totals["purchases"] / (totals["purchases"] + PURCHASES_TO_TRUST)
    gap = ratio(total, from_series, 1).clip(1 / LARGEST_RATIO, LARGEST_RATIO)
    return np.asarray(gap ** (weight * trust))
