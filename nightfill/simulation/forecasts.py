"""Other forecasts, in the form that ordering takes, so that they can be judged by their cost."""

from dataclasses import replace

import numpy as np

from nightfill.arrays import Floats
from nightfill.models.demand import Demand


def last_week_again(sales: Floats, days: int) -> Floats:
    """Return the naive forecast: each of the next days as it was in the week before the first."""
    return np.take(sales[:, -7:], np.arange(days), axis=1, mode="wrap")


def with_mean(demand: Demand, daily_mean: Floats, *, certain: bool = False) -> Demand:
    """Return a demand with another mean, and the same spread around it or, if `certain`, none.

    A point forecast has no spread of its own. Lending every forecast the same one leaves the mean
    as the only difference. Where `daily_mean` is NaN, or ends early, the demand's own goes on.
    """
    known = daily_mean[:, : demand.daily_mean.shape[1]]
    mean = demand.daily_mean.copy()
    np.copyto(mean[:, : known.shape[1]], known, where=~np.isnan(known))

    def totals(daily: Floats) -> Floats:
        return daily.cumsum(axis=1, dtype=float)[:, demand.horizons - 1, None]

    spread = (demand.quantiles - totals(demand.daily_mean)) * (not certain)
    lowest = np.where(demand.whole_units, -0.5, 0)[:, None, None]
    quantiles = np.maximum(totals(mean) + spread, lowest).astype(demand.quantiles.dtype)
    return replace(demand, daily_mean=mean, quantiles=quantiles)
