"""The distribution of demand around its mean, up to one horizon.

A LightGBM model learns each series' upside: how far demand tends to overshoot. Errors divided by
it have much the same distribution among series of one size, and that distribution is taken from
the data as it is, heavy tail and all.
"""

from dataclasses import dataclass

import lightgbm
import numpy as np
from scipy.special import btdtrib, gammaincinv

from nightfill.arrays import Bools, Floats
from nightfill.features.catalogue import LEVEL_UNITS
from nightfill.features.kinds import Dispersion
from nightfill.features.sampling import uniform
from nightfill.features.table import Rows
from nightfill.history.windows import ratio
from nightfill.models.boosting import COMMON, TRUST, factor, training_matrix
from nightfill.models.demand import LEVELS

FEWEST_ROWS = 3_000
ROWS_PER_CLASS = 3_000
MOST_SIZES = 10
UPSIDE_POWER = 1.5
LEVEL_DRIFT = 0.2
"""The share by which a level that is known exactly today is off over the coming weeks."""
PARAMETERS = {
    "objective": "tweedie",
    "tweedie_variance_power": 1.5,
    "learning_rate": 0.1,
    "num_leaves": 24,
    "min_data_in_leaf": 300,
    "feature_fraction": 0.25,
    "lambda_l2": 10,
}
TREES = 60


@dataclass(frozen=True)
class Spread:
    """The model of the upside, and the quantiles of standardised errors by class of series."""

    model: lightgbm.Booster
    sizes: Floats
    """The middle log(mean) of each class of size."""
    widths: Floats
    """For each size, the middle log(upside) of its narrow and of its wide half."""
    errors: Floats
    """By size, half and `LEVELS`."""

    def quantiles(self, rows: Rows, band: int, mean: Floats) -> Floats:
        """Return the quantiles of the total up to the band's end: row by `LEVELS`."""
        upside = factor(self.model, _inputs(rows.matrix(band), rows, band, mean)) ** (
            1 / UPSIDE_POWER
        )
        place = np.interp(_size(mean), self.sizes, np.arange(len(self.sizes)))
        errors = np.zeros((len(rows), len(LEVELS)))
        for size, weight in ((np.floor(place), 1 - place % 1), (np.ceil(place), place % 1)):
            (narrow, wide), tables = self.widths[size.astype(int)].T, self.errors[size.astype(int)]
            towards_wide = ratio(np.log(upside) - narrow, wide - narrow, 0.5).clip(0, 1)[:, None]
            errors += weight[:, None] * (
                tables[:, 0] * (1 - towards_wide) + tables[:, 1] * towards_wide
            )
        return mean[:, None] + (upside * _plain_deviation(rows, mean))[:, None] * errors


def fit_spread(rows: Rows, band: int, horizon_days: int, mean: Floats) -> Spread | None:
    """Return the spread around `mean`, or None where there is too little to learn it from."""
    usable = (rows.seen_days[:, : band + 1].sum(axis=1) >= horizon_days / 2) & (mean > 0)
    if usable.sum() < FEWEST_ROWS:
        return None
    rows, mean = rows.take(usable), mean[usable]
    # Spreading a count over the half unit on either side makes its quantiles continuous.
    jitter = (uniform(rows.key, draw=100) - 0.5) * rows.whole_units
    error = (rows.demand[:, : band + 1].sum(axis=1) + jitter - mean) / _plain_deviation(rows, mean)
    overshoot = error.clip(0, 30) ** UPSIDE_POWER
    if not overshoot.any():
        return None
    matrix = _inputs(training_matrix(rows, band), rows, band, mean)
    model = lightgbm.train(
        {**COMMON, **PARAMETERS, "feature_contri": [*TRUST, 1, 1]},
        lightgbm.Dataset(matrix, overshoot),
        TREES,
    )
    upside = factor(model, matrix) ** (1 / UPSIDE_POWER)

    count = int(np.clip(len(rows) // (2 * ROWS_PER_CLASS), 1, MOST_SIZES))
    by_size = np.array_split(np.argsort(mean, kind="stable"), count)
    halves = [np.array_split(one[np.argsort(upside[one], kind="stable")], 2) for one in by_size]
    return Spread(
        model,
        sizes=np.array([np.median(_size(mean[one])) for one in by_size]),
        widths=np.array([[np.log(np.median(upside[half])) for half in pair] for pair in halves]),
        errors=np.array(
            [[_quantiles(error[half] / upside[half]) for half in pair] for pair in halves]
        ),
    )


def plain_quantiles(rows: Rows, mean: Floats) -> Floats:
    """Return quantiles without a model: negative binomial for counts, and gamma otherwise."""
    mean = mean.clip(1e-6)[:, None]
    variance = _plain_variance(rows, mean[:, 0])[:, None]
    quantiles = gammaincinv(mean**2 / variance, LEVELS) * variance / mean
    whole: Bools = rows.whole_units
    success = (mean / variance).clip(max=0.999)[whole]
    # P(count <= k) is the incomplete beta function at b = k + 1, which any real b continues.
    quantiles[whole] = btdtrib(mean[whole] * success / (1 - success), LEVELS, success) - 0.5
    return np.asarray(quantiles)


def _plain_variance(rows: Rows, mean: Floats) -> Floats:
    """Daily noise, plus doubt about the level: from how little it rests on, and from drift."""
    dispersion = np.nan_to_num(rows.column(Dispersion(91)), nan=1)
    dispersion = np.maximum(dispersion, np.where(rows.whole_units, 1, 0.1 * mean.clip(1e-3, 1)))
    doubt = LEVEL_DRIFT**2 + (dispersion / rows.column(LEVEL_UNITS)).clip(max=1)
    return dispersion * mean + doubt * mean**2


def _plain_deviation(rows: Rows, mean: Floats) -> Floats:
    return np.sqrt(_plain_variance(rows, mean) + rows.whole_units / 4 + 1e-12)


def _size(mean: Floats) -> Floats:
    return np.log(mean + 1e-3)


def _inputs(matrix: Floats, rows: Rows, band: int, mean: Floats) -> Floats:
    to_baseline = ratio(mean, rows.baseline[:, : band + 1].sum(axis=1))
    return np.hstack([matrix, np.column_stack([mean, to_baseline]).astype(np.float32)])


def _quantiles(errors: Floats) -> Floats:
    """Return the quantiles at `LEVELS`. Past the last few cases, the tail goes on as it began."""
    quantiles = np.quantile(errors, LEVELS)
    last = 10 / len(errors)
    inner, outer = np.quantile(errors, [1 - 10 * last, 1 - last])
    beyond = outer + (outer - inner) * np.log10(last / (1 - LEVELS))
    return np.where(last > 1 - LEVELS, beyond, quantiles)
