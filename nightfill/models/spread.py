"""The distribution of demand around its mean, up to one horizon.

A LightGBM model learns each series' upside: how far demand can overshoot. Errors divided by it
have much the same distribution among series of one size. That distribution is taken as it is,
heavy tail and all, from series that no model has learned from.
"""

from dataclasses import dataclass

import lightgbm
import numpy as np
from scipy.special import btdtrib, gammaincinv, ndtri

from nightfill.core.arrays import Bools, Floats
from nightfill.features import catalogue
from nightfill.features.kinds import Dispersion
from nightfill.features.sampling import uniform
from nightfill.features.table import FeatureRows
from nightfill.history.windows import ratio
from nightfill.models.boosting import COMMON, factor, training_matrix, trust
from nightfill.models.demand import LEVELS

FEWEST_ROWS = 1_000  # With fewer, `plain_quantiles` stands in.
ROWS_PER_SIZE = 5_000  # Enough errors in each size class to read its upper tail from.
MOST_SIZES = 10  # Sizes in between are interpolated.
UPSIDE_POWER = 3
"""The upside is this root of the mean of this power of the overshoot, so the tail decides it."""
LARGEST_OVERSHOOT = 15  # In first-guess deviations. Cubed, one outlier would dominate the fit.
SILENT_SALES_MISSED = 5
"""After so many missed sales a series has either ended or will resume, so its errors differ."""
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
TREES = 60  # Few, as there is one model for each horizon.


@dataclass(frozen=True)
class Spread:
    """The model of the upside, and the quantiles of errors in units of it.

    A table has a row per size of series: its log(mean), then its quantiles at `LEVELS`.
    """

    model: lightgbm.Booster
    selling: Floats
    silent: Floats

    def quantiles(self, rows: FeatureRows, bucket: int, mean: Floats) -> Floats:
        """Return the quantiles of the total up to the bucket's end: row by `LEVELS`."""
        errors = np.empty((len(rows), len(LEVELS)))
        for table, among in ((self.selling, ~is_silent(rows)), (self.silent, is_silent(rows))):
            size = _size(mean[among])
            errors[among] = np.column_stack(
                [np.interp(size, table[:, 0], one) for one in table.T[1:]]
            )
        return mean[:, None] + _upside(self.model, rows, bucket, mean)[:, None] * errors


def fit_spread(rows: FeatureRows, bucket: int, horizon_days: int, mean: Floats) -> Spread | None:
    """Return the spread around `mean`, or None where there is too little to learn it from."""
    usable = (rows.seen_days[:, : bucket + 1].sum(axis=1) >= horizon_days / 2) & (mean > 0)
    learning, checking = usable & ~rows.held_out, usable & rows.held_out
    if min(learning.sum(), checking.sum()) < FEWEST_ROWS:
        return None
    # Spreading a count over the half unit on either side makes its quantiles continuous.
    jitter = (uniform(rows.key, draw=100) - 0.5) * rows.whole_units
    error = rows.demand[:, : bucket + 1].sum(axis=1) + jitter - mean

    training = rows.take(learning)
    overshoot = error[learning] / _first_guess(training, bucket, mean[learning])
    if overshoot.max() <= 0:
        return None
    matrix = _inputs(training_matrix(training, bucket), training, bucket, mean[learning])
    data = lightgbm.Dataset(matrix, overshoot.clip(0, LARGEST_OVERSHOOT) ** UPSIDE_POWER)
    model = lightgbm.train(
        COMMON | PARAMETERS | {"feature_contri": [*trust(training.days_ago), 1, 1]}, data, TREES
    )

    rows, mean = rows.take(checking), mean[checking]
    error, silent = error[checking] / _upside(model, rows, bucket, mean), is_silent(rows)
    classes = (one if one.sum() >= FEWEST_ROWS / 2 else slice(None) for one in (~silent, silent))
    return Spread(model, *(_table(error[one], mean[one]) for one in classes))


def plain_quantiles(rows: FeatureRows, mean: Floats) -> Floats:
    """Return quantiles without a model: negative binomial for counts, and gamma otherwise."""
    mean = mean.clip(1e-6)[:, None]
    variance = _plain_variance(rows, mean[:, 0])[:, None]
    quantiles = gammaincinv(mean**2 / variance, LEVELS) * variance / mean
    whole: Bools = rows.whole_units
    success = (mean / variance).clip(max=0.999)[whole]
    # P(count <= k) is the incomplete beta function at b = k + 1, which any real b continues.
    quantiles[whole] = btdtrib(mean[whole] * success / (1 - success), LEVELS, success) - 0.5
    return np.asarray(quantiles)


def launch_quantiles(rows: FeatureRows, mean: Floats) -> Floats:
    """Return the quantiles of what has not sold yet. Most launches are modest and a few are hits.

    They are log-normal, with the variance by which products have differed from similar ones.
    """
    half = rows.whole_units[:, None] / 2
    centre = mean[:, None] + half
    variance = np.log1p(_plain_variance(rows, mean)[:, None] / centre**2)
    return np.asarray(centre * np.exp(np.sqrt(variance) * ndtri(LEVELS) - variance / 2) - half)


def _plain_variance(rows: FeatureRows, mean: Floats) -> Floats:
    """Daily noise, plus the variance of the level: from its estimation, and from drift."""
    # Days also differ by their weekday, which is no noise. Weeks do not, but there are few of them.
    daily, weekly = (rows.column(Dispersion(91, weekly)) for weekly in (False, True))
    dispersion = np.nan_to_num(np.fmin(daily, 2 * weekly), nan=1)
    dispersion = np.maximum(dispersion, np.where(rows.whole_units, 1, 0.1 * mean.clip(1e-3, 1)))
    at_cold_start = rows.column(catalogue.COLD_START_VARIANCE)
    estimation = (dispersion / rows.column(catalogue.LEVEL_UNITS)).clip(max=at_cold_start)
    return np.asarray(dispersion * mean + (LEVEL_DRIFT**2 + estimation) * mean**2)


def _first_guess(rows: FeatureRows, bucket: int, mean: Floats) -> Floats:
    """The plain deviation, widened by how far demand lies below the rate that it once had."""
    days = ratio(rows.baseline[:, : bucket + 1].sum(axis=1), rows.column(catalogue.LEVEL), 0)
    comeback = (np.nan_to_num(rows.column(catalogue.LAST_RATE)) * days - mean).clip(0)
    variance = _plain_variance(rows, mean) + comeback**2 / 2 + rows.whole_units / 4
    return np.asarray(np.sqrt(variance + 1e-12))


def _upside(model: lightgbm.Booster, rows: FeatureRows, bucket: int, mean: Floats) -> Floats:
    learned = factor(model, _inputs(rows.matrix(bucket), rows, bucket, mean))
    return _first_guess(rows, bucket, mean) * learned ** (1 / UPSIDE_POWER)


def is_silent(rows: FeatureRows) -> Bools:
    """Mark the series that have missed too many sales for chance."""
    return rows.column(catalogue.SALES_MISSED) > SILENT_SALES_MISSED


def _table(errors: Floats, mean: Floats) -> Floats:
    count = int(np.clip(len(errors) // ROWS_PER_SIZE, 1, MOST_SIZES))
    sizes = np.array_split(np.argsort(mean, kind="stable"), count)
    return np.array([[np.median(_size(mean[one])), *_quantiles(errors[one])] for one in sizes])


def _size(mean: Floats) -> Floats:
    return np.asarray(np.log(mean + 1e-3))


def _inputs(matrix: Floats, rows: FeatureRows, bucket: int, mean: Floats) -> Floats:
    to_baseline = ratio(mean, rows.baseline[:, : bucket + 1].sum(axis=1))
    return np.hstack([matrix, np.column_stack([mean, to_baseline]).astype(np.float32)])


def _quantiles(errors: Floats) -> Floats:
    """Return the quantiles at `LEVELS`. Beyond the ten largest, the tail is exponential."""
    quantiles = np.quantile(errors, LEVELS)
    last = 10 / len(errors)
    inner, outer = np.quantile(errors, [1 - 10 * last, 1 - last])
    beyond = outer + (outer - inner) * np.log10(last / (1 - LEVELS))
    return np.asarray(np.where(last > 1 - LEVELS, beyond, quantiles))
