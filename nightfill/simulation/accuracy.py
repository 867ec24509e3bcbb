"""A backtest's forecast errors and quantile coverage, summed by series over its nights."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.windows import ratio
from nightfill.models.demand import LEVELS, Demand
from nightfill.models.metrics import extended_terms


class Scorecard:
    """The errors of some forecasts of the same series, and how often one's quantiles held."""

    def __init__(self, series: int) -> None:
        nothing = np.zeros((series, 0))
        self._blank = _error_sums(nothing, nothing, nothing > 0)
        self._errors: dict[str, pd.DataFrame] = {}
        self.times_below = pd.Series(0.0, [*LEVELS, 1.0])
        """By level. Every total lies below the quantile of level 1, so that one counts them."""

    def add_errors(
        self, name: str, rows: Ints, forecast: Floats, actual: Floats, days: Ints, censored: Bools
    ) -> None:
        """Score some series' first `days`, as far as their `actual` demand is known."""
        known = min(forecast.shape[1], actual.shape[1], days.max(initial=0))
        scored = (np.arange(known) < days[:, None]) & ~censored[:, :known]
        sums = _error_sums(forecast[:, :known], actual[:, :known], scored).set_axis(rows)
        self._errors[name] = self._errors.get(name, self._blank).add(sums, fill_value=0)

    def add_quantiles(self, demand: Demand, actual: Floats, days: Ints) -> None:
        """Count the totals over the first `days` that lie below each quantile.

        A count of k stands for the span from k - 1/2 to k + 1/2, so it can lie partly below.
        """
        ended = days <= actual.shape[1]
        demand, days = demand.take(ended), days[ended]
        total = actual[ended].cumsum(axis=1)[np.arange(len(days)), days - 1]
        room = demand.total_quantiles(days) - total[:, None]
        below = np.where(demand.whole_units[:, None], (room + 0.5).clip(0, 1), room >= 0)
        self.times_below += np.append(below.sum(axis=0), len(days))

    def totals(self, names: list[str], history: Floats, weight: Floats) -> pd.DataFrame:
        """Return each forecast's sums over all series, as `extended_metrics` takes them.

        RMSSE = sqrt(a series' MSE / the mean squared day-to-day change since its first sale)
        """
        selling = np.maximum.accumulate(history > 0, axis=1)[:, :-1]
        changes = np.diff(history, axis=1).astype(float) ** 2 * selling
        scale = ratio(changes.sum(axis=1), selling.sum(axis=1), 0)

        def total(sums: pd.DataFrame) -> pd.Series:
            rmsse = np.sqrt(ratio(sums.squared.to_numpy(), sums.cases.to_numpy() * scale))
            return sums.assign(
                weight=weight * ~np.isnan(rmsse), weighted_rmsse=weight * rmsse
            ).sum()

        return pd.DataFrame({name: total(self._errors.get(name, self._blank)) for name in names}).T


def _error_sums(forecast: Floats, actual: Floats, scored: Bools) -> pd.DataFrame:
    """Return each series' sums over its `scored` days. The arrays are series by day."""
    forecast, actual = (np.where(scored, values, 0).astype(float) for values in (forecast, actual))
    terms = extended_terms(forecast, actual) | {"cases": scored}
    return pd.DataFrame({name: term.sum(axis=1) for name, term in terms.items()}, dtype=float)
