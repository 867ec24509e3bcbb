"""The methods that are a formula. `past` is unit by day, and 0 before a unit's first sale."""

import numpy as np

from nightfill.core.arrays import Bools, Floats
from nightfill.evaluation.compare.methods import LAST_WEEK
from nightfill.history.days import first_true
from nightfill.history.windows import ratio

WEEK_DAYS, YEAR_DAYS = 7, 364
TSB_SMOOTHING = 0.05  # Low, as is usual for intermittent demand. The benchmarks are not tuned.


def simple_forecasts(past: Floats, days: int, *, yearly: bool) -> dict[str, Floats]:
    """Return each method's forecast of the next `days`. The naive season is a year or a week."""
    mean, last_week = recent_mean(past, YEAR_DAYS), recent_mean(past, WEEK_DAYS)
    rates = {
        "Mean": mean,
        "Last quarter": recent_mean(past, 13 * WEEK_DAYS),
        LAST_WEEK: last_week,
        "50/50 blend": (mean + last_week) / 2,
        "TSB": tsb(past),
    }
    flat = {name: rate[:, None].repeat(days, axis=1) for name, rate in rates.items()}
    return {**flat, "Seasonal naive": seasonal_naive(past, days, yearly=yearly)}


def recent_mean(past: Floats, days: int) -> Floats:
    """Return the mean of the last `days`, or of those since the first sale."""
    age_days = past.shape[1] - first_true(past > 0)
    return np.asarray(past[:, -days:].sum(axis=1) / age_days.clip(1, days))


def seasonal_naive(past: Floats, days: int, *, yearly: bool) -> Floats:
    """Return the last week over again, or, if `yearly`, 52 weeks ago for units that are so old."""
    ahead = np.arange(days)
    forecast = past[:, ahead % WEEK_DAYS - WEEK_DAYS]
    if yearly and past.shape[1] >= YEAR_DAYS:
        old = past[:, : 1 - YEAR_DAYS].any(axis=1)
        forecast[old] = past[:, ahead - YEAR_DAYS][old]
    return forecast


def tsb(past: Floats) -> Floats:
    """Return the rate of Teunter, Syntetos and Babai: the chance of a sale times its size.

    Both are exponential means: the chance over every day, the size over the days with a sale.
    So, unlike Croston's, the rate falls while nothing sells.
    """
    selling = past > 0

    def smoothed(values: Floats, counted: Bools) -> Floats:
        newer = counted[:, ::-1].cumsum(axis=1)[:, ::-1]
        weights = counted * (1 - TSB_SMOOTHING) ** newer
        return ratio((weights * values).sum(axis=1), weights.sum(axis=1), 0)

    return smoothed(selling * 1.0, np.maximum.accumulate(selling, axis=1)) * smoothed(past, selling)
