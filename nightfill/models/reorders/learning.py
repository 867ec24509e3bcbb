"""Learn from past mornings what the next order held, and search for LightGBM's parameters."""

from functools import partial

import lightgbm
import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.features.sampling import uniform
from nightfill.models.boosting import COMMON
from nightfill.models.reorders.features import PAIR

Parameters = dict[str, float]

MORNINGS, LEARNED_DAYS = 12, 364  # About one a month, so that every season is seen.
ROWS_AN_ORDER = 40
"""A wholesaler's thousand products must not drown out fifty small customers."""
FEWEST_ROWS, MOST_ROWS = 1_000, 500_000  # Fewer get a plain rule. More only cost time.
TREES = 150  # Fixed, as the search varies the learning rate instead.
DEFAULTS: Parameters = {
    "learning_rate": 0.1,
    "num_leaves": 31,
    "min_data_in_leaf": 200,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
}
TRIALS, PATIENCE = 12, 5
"""The search ends early once so many trials in a row have brought no gain."""
ROWS_A_TRIAL = 50_000
"""To learn from, and as many to score."""
FEWEST_CUSTOMERS_TO_TUNE = 1_000
"""With fewer, a search would choose among its trials by noise."""
HELD_OUT_SHARE = 0.4  # Of the customers. Large, since only their newest mornings are scored.
LEAST_GAIN = 0.01
"""The best of a dozen trials wins by luck too, so it must cut the defaults' loss by this share."""


def training_mornings(first_day: int, last_day: int) -> list[int]:
    """Return mornings spread over the last year of purchases, the newest first."""
    days = min(last_day - first_day, LEARNED_DAYS)
    # Mornings much closer than a fortnight would repeat each other.
    parts = 1 + min(max(days // 14, 2), MORNINGS)
    return sorted({last_day - step * days // parts for step in range(1, parts)}, reverse=True)


def sample(pairs: pd.DataFrame, day: int, all_pairs: int) -> pd.DataFrame:
    """Return some of a morning's labelled pairs, each with the `draw` that chose it.

    The draw is a hash of the names and the day, so the sample does not depend on the groups.
    """
    pairs = pairs[pairs.again.notna()]
    keys = pd.util.hash_pandas_object(pairs[PAIR].assign(day=day), index=False).to_numpy()
    draw = uniform(keys) * np.maximum(1, pairs.customer_products.to_numpy() / ROWS_AN_ORDER)
    # Some pairs have no label yet, and others are thinned, so the bound is generous.
    return pairs.assign(draw=draw)[draw < min(1, 3 * MOST_ROWS / (MORNINGS * all_pairs))]


def fit(rows: pd.DataFrame, again: pd.Series, parameters: Parameters) -> lightgbm.Booster | None:
    """Return the model, or None where there is too little to learn from."""
    if len(rows) < FEWEST_ROWS or again.nunique() < 2:
        return None
    whole = {name: int(parameters[name]) for name in ("num_leaves", "min_data_in_leaf")}
    # Random thresholds keep the trees from learning single products on single mornings.
    settings = {**COMMON, "objective": "binary", "extra_trees": True, **parameters, **whole}
    return lightgbm.train(settings, lightgbm.Dataset(rows, again), TREES)


def probability(model: lightgbm.Booster | None, rows: pd.DataFrame) -> Floats:
    """Return each pair's chance. Without a model: times bought / (orders + 1)."""
    if model is None or rows.empty:
        return np.asarray(rows.times / (rows.customer_orders + 1), float)
    return np.asarray(model.predict(rows, num_threads=1))


def tune(rows: pd.DataFrame, labels: pd.DataFrame) -> Parameters | None:
    """Return the parameters with the least log loss, or None if the rows are too few to tell.

    A trial learns from some customers' older mornings and is scored on the others' newer ones.
    The rows are in random order, and `labels` has each one's `customer` (a hash), `day` and
    `again`. The defaults are trial one.
    """
    is_held_out = uniform(labels.customer.to_numpy()) < HELD_OUT_SHARE
    is_new = labels.day >= labels.day.quantile(2 / 3)
    learn, check = (
        part & (part.cumsum() <= ROWS_A_TRIAL)
        for part in (~is_held_out & ~is_new, is_held_out & is_new)
    )
    if labels.customer.nunique() < FEWEST_CUSTOMERS_TO_TUNE or not check.any():
        return None
    from hyperopt import fmin, hp, tpe  # Slow to import, and rarely needed.
    from hyperopt.early_stop import no_progress_loss

    losses: list[float] = []

    def log_loss(parameters: Parameters) -> float:
        chance = probability(fit(rows[learn], labels.again[learn], parameters), rows[check])
        losses.append(-np.log(np.where(labels.again[check], chance, 1 - chance)).mean())
        return losses[-1]

    space = {
        "learning_rate": hp.loguniform("learning_rate", *np.log([0.04, 0.2])),
        "num_leaves": hp.qloguniform("num_leaves", *np.log([6, 64]), 1),
        "min_data_in_leaf": hp.qloguniform("min_data_in_leaf", *np.log([20, 500]), 1),
        "feature_fraction": hp.uniform("feature_fraction", 0.15, 0.6),
        "lambda_l2": hp.loguniform("lambda_l2", *np.log([1, 100])),
    }
    best = fmin(
        log_loss,
        space,
        partial(tpe.suggest, n_startup_jobs=TRIALS // 2),
        TRIALS,
        rstate=np.random.default_rng(0),
        points_to_evaluate=[DEFAULTS],
        early_stop_fn=no_progress_loss(PATIENCE + 1, 100 * LEAST_GAIN / 2),
        verbose=False,
    )
    if min(losses) > (1 - LEAST_GAIN) * losses[0]:
        return DEFAULTS
    return {name: float(value) for name, value in best.items()}
