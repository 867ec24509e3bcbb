"""How far the forecast errors of a sku's locations go together."""

import numpy as np

from nightfill.arrays import Floats, Ints
from nightfill.history.windows import ratio

SPAN_WEEKS, LEVEL_WEEKS, MEMORY_WEEKS = 3, 4, 104
USUAL = 0.25
"""The correlation of a sku without history."""
USUAL_WEIGHT_WEEKS = 26


def sku_correlation(demand: Floats, exposure: Floats, sku_code: Ints) -> Floats:
    """Return, for each series, the mean correlation between the locations of its sku.

    An error e is the demand of three weeks less what the four weeks before would have forecast,
    and s is its deviation at a location. With both parts added up over all spans:

        correlation = ((sum of e) ** 2 - sum of e ** 2) / ((sum of s) ** 2 - sum of s ** 2)

    It is shrunk towards `USUAL`, the more so the fewer weeks had two locations to compare.
    """
    from scipy.sparse import csr_array

    count, weeks = len(demand), min(demand.shape[1] // 7, MEMORY_WEEKS)
    if weeks < SPAN_WEEKS + LEVEL_WEEKS or not count:
        return np.full(count, USUAL)
    (units_before, units), (days_before, days) = (
        _spans(daily[:, -7 * weeks :].reshape(count, weeks, 7).sum(axis=2, dtype=float))
        for daily in (demand, exposure)
    )
    seen = (days >= 7) & (days_before >= 7)
    error = (units - days * ratio(units_before, days_before, 0)) * seen
    deviation = np.sqrt(ratio((error**2).sum(axis=1), seen.sum(axis=1, dtype=float), 0))
    add = csr_array((np.ones(count), (sku_code, np.arange(count))))
    covariance, if_alike = (
        (add @ values) ** 2 - add @ values**2 for values in (error, deviation[:, None] * seen)
    )
    measured = ratio(covariance.sum(axis=1), if_alike.sum(axis=1), USUAL).clip(0, 1)
    compared = (if_alike > 1e-9).sum(axis=1)
    shrunk: Floats = USUAL + (measured - USUAL) * compared / (compared + USUAL_WEIGHT_WEEKS)
    return shrunk[sku_code]


def _spans(weekly: Floats) -> tuple[Floats, Floats]:
    """Return the totals of the weeks that set a level, and of the span that follows each."""
    windows = np.lib.stride_tricks.sliding_window_view(weekly, LEVEL_WEEKS + SPAN_WEEKS, axis=1)
    return windows[..., :LEVEL_WEEKS].sum(axis=2), windows[..., LEVEL_WEEKS:].sum(axis=2)
