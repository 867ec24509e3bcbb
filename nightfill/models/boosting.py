"""LightGBM models of mean demand. Each learns the factor by which the baseline is off."""

from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.features.catalogue import FEATURES, price_slope
from nightfill.features.kinds import Feature
from nightfill.features.sampling import uniform
from nightfill.features.table import ALL, FeatureRows
from nightfill.settings.forecast import Boosting

FEWEST_ROWS = 1_000
"""With fewer, the baseline stands alone."""
BLANKED_SHARE = 0.03  # Enough rows to learn each missing table from, and few enough to cost little.

COMMON: dict[str, Any] = {
    # One thread a task, and a fixed order of summing, make a model the same on any machine.
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 0,
    "max_bin": 63,
    "bin_construct_sample_cnt": 10_000,
    "verbosity": -1,
}
DAYS_TO_RECUR = 540  # By then half of the year's dates have been seen twice.


def fit_mean(rows: FeatureRows, bucket: int, settings: Boosting) -> lightgbm.Booster | None:
    """Return the model of one bucket's total, or None where there is too little to learn from."""
    if (training := learnable(rows, bucket)) is None:
        return None
    data = lightgbm.Dataset(
        training_matrix(rows, bucket, training),
        rows.capped[training, bucket],
        init_score=np.log(rows.baseline[training, bucket]),
    )
    by_feature = {
        "feature_contri": trust(rows.days_ago[training]),
        "monotone_constraints": falling_with_price(FEATURES),
    }
    return lightgbm.train(parameters(settings) | by_feature, data, settings.trees)


def learnable(rows: FeatureRows, bucket: int) -> Bools | None:
    """Mark the training rows of a bucket's mean, or return None where they are too few."""
    usable: Bools = (
        (rows.baseline[:, bucket] > 0) & (rows.seen_days[:, bucket] > 0) & ~rows.held_out
    )
    return usable if usable.sum() >= FEWEST_ROWS and rows.capped[usable, bucket].any() else None


def parameters(settings: Boosting) -> dict[str, Any]:
    """Return LightGBM's parameters for a model of the mean."""
    return {
        **COMMON,
        "objective": "tweedie",
        "tweedie_variance_power": settings.variance_power,
        "learning_rate": settings.learning_rate,
        "num_leaves": settings.leaves,
        "min_data_in_leaf": settings.rows_per_leaf,
        "feature_fraction": settings.column_share,
        "lambda_l2": 10,
        "max_delta_step": 1.5,
    }


def trust(days_ago: Ints) -> list[float]:
    """Return how much a split on each feature counts, among rows of these ages.

    A thousand rows of one date are one observation of that date, but a split counts them all. Until
    much of the year has come round again, what a date shows is mostly its own noise.
    """
    by_date = 1.0 if days_ago.max() > DAYS_TO_RECUR else 0.1
    return [by_date**one.follows_date * 0.1**one.shop_wide for one in FEATURES]


def falling_with_price(features: Sequence[Feature]) -> list[int]:
    """Return the monotone constraints by which demand never rises with price."""
    return [-price_slope(feature) for feature in features]


def factor(model: lightgbm.Booster | None, matrix: Floats) -> Floats:
    """Return what a model multiplies each row's starting figure by."""
    if model is None or not len(matrix):
        return np.ones(len(matrix))
    return np.asarray(np.exp(model.predict(matrix, raw_score=True, num_threads=1)))


def training_matrix(rows: FeatureRows, bucket: int, among: Bools | slice = ALL) -> Floats:
    """Return a bucket's features, with each optional table blanked in a few of the rows.

    LightGBM reads a missing value as 0 unless it met one in training. This way a model has learned
    what to do without a table by the night that it is lost.
    """
    matrix, keys = rows.matrix(bucket, among), rows.key[among]
    optional = sorted({table for feature in FEATURES for table in feature.tables} - {"sales"})
    for draw, table in enumerate(optional, 1):
        columns = np.array([table in feature.tables for feature in FEATURES])
        matrix[np.ix_(uniform(keys, draw) < BLANKED_SHARE, columns)] = np.nan
    return matrix
