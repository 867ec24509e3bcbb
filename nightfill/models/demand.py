"""The demand distribution: what forecasting hands to ordering."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.core.curves import Curves
from nightfill.models.life_cycle import STEADY, YEAR_DAYS, share_distribution

LEVELS = np.array([
    0.001, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65,
    0.7, 0.75, 0.8, 0.85, 0.9, 0.925, 0.95, 0.965, 0.975, 0.985, 0.99, 0.995, 0.9975, 0.999,
    0.9995, 0.9999,
])  # fmt: skip
"""The probabilities at which quantiles are kept. The upper tail is where the money is."""
LEVEL_WEIGHTS = np.diff(np.r_[0, (LEVELS[1:] + LEVELS[:-1]) / 2, 1])
"""The probability that each quantile stands for."""
BY_SERIES = ("daily_mean", "quantiles", "whole_units", "courses", "dispersion")
"""The arrays of a `Demand` that have a row for each series."""


@dataclass(frozen=True)
class Demand:
    """Each series' demand from the run date on: a daily mean, and quantiles of running totals.

    Quantiles are continuous even where demand is counted in whole units: a count of k stands for
    the span from k - 1/2 to k + 1/2. So the k-th unit sells when the total exceeds k - 1/2, and
    a quantile may be as low as -1/2.
    """

    daily_mean: Floats
    """Series by day, as far as the longest horizon."""
    horizons: Ints
    """In days, ascending."""
    quantiles: Floats
    """Series by horizon by `LEVELS`: the total over the first so many days."""
    whole_units: Bools
    """Whether the series has only ever sold whole units."""
    courses: Floats
    """Series by the courses of `life_cycle`: the chance of each, beyond the longest horizon."""
    dispersion: Floats
    """Variance over mean: about the size of a purchase."""

    @classmethod
    def lasting(
        cls, daily_mean: Floats, horizons: Ints, quantiles: Floats, whole_units: Bools
    ) -> "Demand":
        """Return a demand that comes a unit at a time, and is sure to go on."""
        count = len(daily_mean)
        courses = np.tile(STEADY, (count, 1))
        return cls(daily_mean, horizons, quantiles, whole_units, courses, np.ones(count))

    def __len__(self) -> int:
        return len(self.daily_mean)

    def take(self, rows: Ints | Bools) -> "Demand":
        """Return the demand of some of the series."""
        return replace(self, **{name: getattr(self, name)[rows] for name in BY_SERIES})

    def padded(self, count: int) -> "Demand":
        """Return the demand of `count` series: these, and then ones that have none."""
        extra = (0, count - len(self))
        arrays = {name: getattr(self, name) for name in BY_SERIES}
        padded = {
            name: np.pad(values, [extra] + [(0, 0)] * (values.ndim - 1))
            for name, values in arrays.items()
        }
        return replace(self, **padded)

    @cached_property
    def _running_mean(self) -> Floats:
        return np.pad(self.daily_mean.cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))

    @cached_property
    def later_rate(self) -> Floats:
        """The mean of a day beyond the longest horizon: that of the last week forecast."""
        return np.asarray(self.daily_mean[:, -7:].mean(axis=1, dtype=float))

    @cached_property
    def _later_shares(self) -> Floats:
        """Series by `LEVELS`: the demand of the year after the longest horizon, over its mean."""
        noise = self.dispersion / np.maximum(self.later_rate * YEAR_DAYS, 1e-9)
        shares, chances = share_distribution(self.courses, noise)
        return Curves(chances, shares)(np.broadcast_to(LEVELS, (len(self), len(LEVELS))))

    def total_mean(self, days: Ints | int) -> Floats:
        """Return the mean total over each series' first `days`."""
        known = np.minimum(days, self.daily_mean.shape[1])
        total: Floats = self._running_mean[np.arange(len(self)), known]
        return np.asarray(total + (days - known) * self.later_rate)

    def total_quantiles(self, days: Ints | int) -> Floats:
        """Return the quantiles of the total over each series' first `days`: series by `LEVELS`.

        A quantile's distance from the mean is interpolated between the horizons on either side,
        by expected demand and not by days, so a span in which nothing sells adds no spread. Squared
        distances are interpolated, as variances add. Beyond the longest horizon each quantile has
        its own rate, from the series' life-cycle `courses`: a low total is one that fades or ends.
        """
        days, later_days = np.minimum(days, self.horizons[-1]), days - self.horizons[-1]
        rows, mean = np.arange(len(self)), self.total_mean(days)
        knots = np.append(0, self.horizons)
        upper = np.broadcast_to(np.searchsorted(knots, days).clip(1, len(knots) - 1), rows.shape)
        mean_below, mean_above = self.total_mean(knots[upper - 1]), self.total_mean(knots[upper])
        above = self.quantiles[rows, upper - 1] - mean_above[:, None]
        below = (self.quantiles[rows, upper - 2] - mean_below[:, None]) * (upper > 1)[:, None]

        by_days = (days - knots[upper - 1]) / (knots[upper] - knots[upper - 1])
        step = mean_above - mean_below
        share = np.divide(mean - mean_below, step, out=by_days, where=step > 1e-9).clip(0, 1)
        squared = (1 - share[:, None]) * below * abs(below) + share[:, None] * above * abs(above)
        distance = np.sign(squared) * np.sqrt(abs(squared))
        lowest = np.where(self.whole_units, -0.5, 0.0)
        quantiles: Floats = np.maximum(mean[:, None] + distance, lowest[:, None])
        if (later_days > 0).any():
            quantiles += (later_days.clip(0) * self.later_rate)[:, None] * self._later_shares
        return quantiles


def quantile_at(quantiles: Floats, level: Floats) -> Floats:
    """Return each row's quantile at its own `level`, given those at `LEVELS`."""
    return Curves(np.tile(LEVELS, (len(level), 1)), quantiles)(level[:, None])[:, 0]
