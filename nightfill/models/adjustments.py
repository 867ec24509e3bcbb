"""Other forecasts, in the form that ordering takes, so that they can be judged by their cost."""

from dataclasses import replace

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.models.demand import Demand

SPREAD_POWER = 0.7
"""Between 1/2, as for counting noise, and 1, as for an error of level."""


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
    spread = (demand.quantiles - _totals(demand.daily_mean, demand)) * (not certain)
    lowest = np.where(demand.whole_units, -0.5, 0)[:, None, None]
    quantiles = np.maximum(_totals(mean, demand) + spread, lowest).astype(demand.quantiles.dtype)
    return replace(demand, daily_mean=mean, quantiles=quantiles)


def rolled_forward(demand: Demand, days: int) -> Demand:
    """Return a forecast as it reads some days later, with nothing learned meanwhile.

    The days that it gains at its end repeat its last week.
    """
    if not days:
        return demand
    width = demand.daily_mean.shape[1]
    later = np.hstack([demand.daily_mean, last_week_again(demand.daily_mean, days)])[:, -width:]
    before, after = (_totals(daily, demand) for daily in (demand.daily_mean, later))
    lowest = np.where(demand.whole_units, -0.5, 0)[:, None, None]
    quantiles = after + (demand.quantiles - before) * spread_growth(before, after)
    quantiles = np.where(after > 0, np.maximum(quantiles, lowest), lowest)
    return replace(demand, daily_mean=later, quantiles=quantiles.astype(demand.quantiles.dtype))


def spread_growth(mean: Floats, other_mean: Floats) -> Floats:
    """Return the factor by which the spread of a total grows if its mean becomes another.

    Half a unit is added to both means, which bounds the factor where next to nothing sells.
    """
    return np.asarray(((other_mean + 0.5) / (mean + 0.5)) ** SPREAD_POWER)


def _totals(daily: Floats, demand: Demand) -> Floats:
    return np.asarray(daily.cumsum(axis=1, dtype=float)[:, demand.horizons - 1, None])
