"""The demand distribution: what forecasting hands to ordering."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightfill.arrays import Bools, Floats, Ints

LEVELS = np.array([
    0.001, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65,
    0.7, 0.75, 0.8, 0.85, 0.9, 0.925, 0.95, 0.965, 0.975, 0.985, 0.99, 0.995, 0.9975, 0.999,
    0.9995, 0.9999,
])  # fmt: skip
"""The probabilities at which quantiles are kept. The upper tail is where the money is."""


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
    """The ladder, in days, ascending."""
    quantiles: Floats
    """Series by horizon by `LEVELS`: the total over the first so many days."""
    whole_units: Bools
    """Whether the series has only ever sold whole units."""

    def __len__(self) -> int:
        return len(self.daily_mean)

    def take(self, rows: Ints | Bools) -> "Demand":
        """Return the demand of some of the series."""
        return Demand(
            self.daily_mean[rows], self.horizons, self.quantiles[rows], self.whole_units[rows]
        )

    def padded(self, count: int) -> "Demand":
        """Return the demand of `count` series: these, and then ones that have none."""
        extra = (0, count - len(self))
        return Demand(
            np.pad(self.daily_mean, (extra, (0, 0))),
            self.horizons,
            np.pad(self.quantiles, (extra, (0, 0), (0, 0))),
            np.pad(self.whole_units, extra),
        )

    @cached_property
    def _running_mean(self) -> Floats:
        return np.pad(self.daily_mean.cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))

    def total_mean(self, days: Ints | int) -> Floats:
        """Return the mean total over each series' first `days`.

        Beyond the ladder, demand goes on at the rate of the ladder's last week.
        """
        known = np.minimum(days, self.daily_mean.shape[1])
        later_rate = self.daily_mean[:, -7:].mean(axis=1)
        total: Floats = self._running_mean[np.arange(len(self)), known]
        return np.asarray(total + (days - known) * later_rate)

    def total_quantiles(self, days: Ints | int) -> Floats:
        """Return the quantiles of the total over each series' first `days`: series by `LEVELS`.

        A quantile's distance from the mean is interpolated between the rungs on either side, on
        the clock of expected demand, so a span in which nothing sells adds no spread. Squared
        distances are interpolated, as variances add. Beyond the ladder the distance grows with
        the mean, because there the error of the level outweighs the daily noise.
        """
        rows, mean = np.arange(len(self)), self.total_mean(days)
        ladder = np.append(0, self.horizons)
        upper = np.broadcast_to(np.searchsorted(ladder, days).clip(1, len(ladder) - 1), rows.shape)
        mean_below, mean_above = self.total_mean(ladder[upper - 1]), self.total_mean(ladder[upper])
        above = self.quantiles[rows, upper - 1] - mean_above[:, None]
        below = (self.quantiles[rows, upper - 2] - mean_below[:, None]) * (upper > 1)[:, None]

        by_days = (days - ladder[upper - 1]) / (ladder[upper] - ladder[upper - 1])
        step = mean_above - mean_below
        share = np.divide(mean - mean_below, step, out=by_days, where=step > 1e-9).clip(0, 1)
        squared = (1 - share[:, None]) * below * abs(below) + share[:, None] * above * abs(above)
        growth = np.maximum(1, mean / np.maximum(mean_above, 1e-9))
        distance = np.sign(squared) * np.sqrt(abs(squared)) * growth[:, None]
        lowest = np.where(self.whole_units, -0.5, 0.0)
        return np.asarray(np.maximum(mean[:, None] + distance, lowest[:, None]))
