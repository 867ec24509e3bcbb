"""Cross-validate the trees, calibrate them on what they did not see, and fit them on all rows."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.features.sampling import uniform
from nightfill.models.backorders.curves import ThresholdCurves, reliability
from nightfill.models.backorders.trees import Trees

FOLDS = 5  # Each trains all the trees again.
FEWEST_SKUS_TO_GROUP = 4 * FOLDS  # With fewer, folds of whole products would be too uneven.
ROWS_A_BATCH = 50_000  # Scored by one thread at a time.


@dataclass(frozen=True)
class Model:
    """The trees, and for each stage the slopes and the intercept that calibrate its log odds."""

    trees: Trees
    scalings: list[Floats]

    def probability(self, rows: pd.DataFrame) -> Floats:
        """Return each snapshot's chance of a backorder."""
        matrix = rows.to_numpy(np.float32)
        batches = np.array_split(matrix, 1 + len(matrix) // ROWS_A_BATCH)
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            log_odds = np.vstack(list(threads.map(self.trees.log_odds, batches)))
        return _calibrated(log_odds, self.scalings)


@dataclass(frozen=True)
class Validation:
    """What the model did on snapshots that it had not seen, and what it relies on."""

    curves: ThresholdCurves
    reliability: pd.DataFrame
    importances: pd.Series


def learn(rows: pd.DataFrame, labels: Bools, skus: pd.Series) -> tuple[Model, Validation]:
    """Learn from numeric columns. The result depends neither on row order nor on the cores."""
    content = pd.util.hash_pandas_object(rows.assign(sku=skus), index=False).to_numpy()
    order = np.lexsort((labels, content))
    matrix, truth = rows.to_numpy(np.float32)[order], labels[order]
    fold, draw = _folds(skus.iloc[order], truth), uniform(np.arange(len(truth), dtype=np.uint64))

    def grow_without(held_out: int) -> Trees:
        seen = fold != held_out
        return Trees(matrix[seen], truth[seen], draw[seen])

    # There is no fold number FOLDS, so the last trees see every row.
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        *partial_trees, trees = threads.map(grow_without, range(FOLDS + 1))
    log_odds = np.empty((len(truth), 3))
    for held_out, each in enumerate(partial_trees):
        log_odds[fold == held_out] = each.log_odds(matrix[fold == held_out])
    scalings = [platt(stage, truth) for stage in _stages(log_odds)]
    probability = _calibrated(log_odds, scalings)
    importances = pd.Series(trees.importances(), rows.columns).sort_values(ascending=False)
    validation = Validation(
        ThresholdCurves.of(probability, truth), reliability(probability, truth), importances
    )
    return Model(trees, scalings), validation


def _folds(skus: pd.Series, truth: Bools) -> Ints:
    """Keep a product's snapshots in one fold, or each would give away the others' labels.

    With few products, or with all of a class in one fold, each class is dealt out by row instead.
    """
    products, names = pd.factorize(skus)
    fold: Ints = products % FOLDS
    is_spread = all(len(np.unique(fold[rows])) > 1 for rows in (truth, ~truth))
    if is_spread and len(names) >= FEWEST_SKUS_TO_GROUP:
        return fold
    return np.asarray(np.where(truth, truth.cumsum(), (~truth).cumsum()) % FOLDS)


def platt(log_odds: Floats, truth: Bools) -> Floats:
    """Return the a, one for each model, and the b of the likeliest P = expit(a · log odds + b).

    So each model is weighed by its skill: the deep ones count for little where labels are
    mostly noise. A weak pull towards the plain mean keeps all finite where the classes separate.
    """
    known, models = ~np.isnan(log_odds).any(axis=1), log_odds.shape[1]
    terms, truth = np.column_stack([log_odds[known], np.ones(known.sum())]), truth[known]
    mean = np.append(np.full(models, 1 / models), 0)

    def loss(scaling: Floats) -> tuple[float, Floats]:
        z, pull = terms @ scaling, scaling - mean
        value = (np.logaddexp(0, z) - truth * z).sum() + pull @ pull / 20
        return value, (expit(z) - truth) @ terms + pull / 10

    bounds = [*[(0.01, None)] * models, (None, None)]
    return np.asarray(minimize(loss, mean, jac=True, bounds=bounds).x)


def _stages(log_odds: Floats) -> tuple[Floats, Floats]:
    return log_odds[:, :1], log_odds


def _calibrated(log_odds: Floats, scalings: list[Floats]) -> Floats:
    scouted, judged = (
        (stage * scaling[:-1]).sum(axis=1) + scaling[-1]
        for stage, scaling in zip(_stages(log_odds), scalings, strict=True)
    )
    return np.asarray(expit(np.where(np.isnan(judged), scouted, judged)))
