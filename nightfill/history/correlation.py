"""The correlation of a sku's forecast errors between its locations, for risk pooling."""

from typing import TYPE_CHECKING

import numpy as np

from nightfill.core.arrays import Floats, Ints
from nightfill.history.windows import adder, ratio

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SPAN_WEEKS, LEVEL_WEEKS, MEMORY_WEEKS = 3, 4, 104  # `_while_selling` explains the first two.
IDLE_DAYS = 14  # Without a sale for so long, a location counts as idle.
USUAL = 0.1
"""The correlation of a sku without history."""
USUAL_WEIGHT_WEEKS = 52  # After a year, the measured correlation counts as much as `USUAL`.


def sku_correlation(demand: Floats, exposure: Floats, sku_code: Ints) -> Floats:
    """Return, for each series, the mean correlation between the locations of its sku.

    Locations that have stopped selling together tend to start again together, as when a season or
    a supplier comes back. With `idle` the share of the sku's past demand that was theirs:

        correlation = idle + (1 - idle) * that of the locations while they sold
    """
    demand, exposure = (daily[:, -7 * MEMORY_WEEKS :] for daily in (demand, exposure))
    add, total = adder(sku_code), demand.sum(axis=1, dtype=float)
    was_on_sale = exposure[:, -IDLE_DAYS:].sum(axis=1) >= IDLE_DAYS / 2
    is_idle = was_on_sale & ~demand[:, -IDLE_DAYS:].any(axis=1)
    idle = ratio(add @ (total * is_idle), add @ total, 0)
    correlation: Floats = idle + (1 - idle) * _while_selling(demand, exposure, add)
    return correlation[sku_code].round(6)


def _while_selling(demand: Floats, exposure: Floats, add: "csr_array") -> Floats:
    """Return each sku's correlation, shrunk towards `USUAL` the fewer weeks there are to compare.

    An error e is the demand of three weeks less what the four weeks before would have forecast,
    and s is its deviation at a location. With both parts added up over all spans:

        correlation = ((sum of e) ** 2 - sum of e ** 2) / ((sum of s) ** 2 - sum of s ** 2)
    """
    if demand.shape[1] < 7 * (LEVEL_WEEKS + SPAN_WEEKS):
        return np.full(add.shape[0], USUAL)
    (units_before, units), (days_before, days) = _spans(demand), _spans(exposure)
    seen = (days >= 7) & (days_before >= 7) & (units_before > 0)
    error = (units - days * ratio(units_before, days_before, 0)) * seen
    deviation = np.sqrt(ratio((error**2).sum(axis=1), seen.sum(axis=1, dtype=float), 0))
    covariance, if_alike = (
        (add @ values) ** 2 - add @ values**2 for values in (error, deviation[:, None] * seen)
    )
    measured = ratio(covariance.sum(axis=1), if_alike.sum(axis=1), USUAL).clip(0, 1)
    compared = (add @ seen.astype(float) >= 2).sum(axis=1)
    return np.asarray(USUAL + (measured - USUAL) * compared / (compared + USUAL_WEIGHT_WEEKS))


def _spans(daily: Floats) -> tuple[Floats, Floats]:
    """Return the totals of the weeks that set a level, and of the span that follows each."""
    weeks = daily.shape[1] // 7
    weekly = daily[:, -7 * weeks :].reshape(len(daily), weeks, 7).sum(axis=2, dtype=float)
    windows = np.lib.stride_tricks.sliding_window_view(weekly, LEVEL_WEEKS + SPAN_WEEKS, axis=1)
    return windows[..., :LEVEL_WEEKS].sum(axis=2), windows[..., LEVEL_WEEKS:].sum(axis=2)
