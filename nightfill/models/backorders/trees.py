"""Two stages of trees. A small scout sees every row, and two deep models the risky ones.

Most products are plainly safe. The scout finds them, so that the deep models spend little time
on them in learning and none in scoring.
"""

from itertools import combinations
from typing import Any

import lightgbm
import numpy as np
from scipy.special import expit

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.models.boosting import COMMON

PILOT = {"num_iterations": 30, "num_leaves": 15, "lambda_l2": 10}
# The three err in different ways. The scout is smooth: it has random thresholds, and contrasts.
# The other two are deep enough to tell single suppliers and products apart.
SCOUT = {"extra_trees": True, "num_iterations": 100, "learning_rate": 0.12, "lambda_l2": 5}
SHARP = {"num_iterations": 120, "num_leaves": 200, "min_data_in_leaf": 10, "lambda_l2": 20}
FOREST = {
    "boosting": "rf",
    "objective": "regression",
    "num_iterations": 60,
    "num_leaves": 1_000,
    "min_data_in_leaf": 2,
    "bagging_fraction": 0.63,
    "bagging_freq": 1,
}
_SHARED = {
    **COMMON,
    "objective": "binary",
    "feature_fraction": 0.5,
    "learning_rate": 0.08,
    "max_bin": 255,
    # A leaf of a few backorders in a rare class would otherwise take a huge step.
    "max_delta_step": 3,
}

SAFE_SHARE_OF_RATE = 0.3
"""A row is safe if the scout puts its risk below this share of the average."""
SCOUT_ROWS, SAFE_ROWS = 50_000, 10_000  # Rows without a backorder that are sampled, for speed.
MOST_POSITIVE_WEIGHT = 15  # Fully balancing a rare class would overfit its few rows.
CONTRASTED, CONTRASTED_WITH_BEST = 6, 14  # Columns paired. Pairs grow with the square.
_BOOSTERS = ("_scout", "_sharp", "_forest")


class Trees:
    """The scout, a deep boosted model and a random forest.

    Each learns from every backorder. Another row is sampled with some chance, and that chance is
    undone afterwards, so that the odds are those of all rows.
    """

    def __init__(self, matrix: Floats, truth: Bools, draw: Floats) -> None:
        """Fit both stages. A row is sampled if its `draw`, from 0 to 1, is below its chance."""

        def fit(settings: dict[str, Any], rows: Floats, kept: Bools, weights: Any = None) -> Any:
            weights = None if weights is None else weights[kept]
            data = lightgbm.Dataset(rows[kept], truth[kept], weight=weights)
            return lightgbm.train({**_SHARED, **settings}, data)

        self._rate = rate = (truth.sum() + 1) / (len(truth) + 2)
        self._least_chance = min(1, SAFE_ROWS / len(truth))
        self._scout_chance = min(1, max(SCOUT_ROWS / len(truth), 10 * rate))
        self._positive_weight = np.clip((1 - rate) / rate, 1, MOST_POSITIVE_WEIGHT)
        kept = truth | (draw < self._scout_chance)
        self._contrasts = _contrasts(fit(PILOT, matrix, kept).feature_importance("gain"))
        self._scout = fit(SCOUT, _widened(matrix, self._contrasts), kept)
        chance = self._chance(self._scouted(matrix))
        kept = truth | (draw < chance)
        self._sharp = fit(SHARP, matrix, kept, np.where(truth, self._positive_weight, 1 / chance))
        self._forest = fit(FOREST, matrix, kept)

    def to_plain(self) -> dict[str, Any]:
        """Return the fitted trees as JSON values, which outlast a release, as a pickle may not."""
        boosters = {name: getattr(self, name).model_to_string() for name in _BOOSTERS}
        return {**vars(self), **boosters, "_contrasts": self._contrasts.tolist()}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Trees":
        """Return the trees that `to_plain` described."""
        trees = cls.__new__(cls)
        boosters = {name: lightgbm.Booster(model_str=plain[name]) for name in _BOOSTERS}
        contrasts = np.array(plain["_contrasts"], int).reshape(-1, 2)
        vars(trees).update(plain, **boosters, _contrasts=contrasts)
        return trees

    def log_odds(self, matrix: Floats) -> Floats:
        """Return row by model: the scout's log odds, and the others', which a safe row lacks."""
        scouted, opinions = self._scouted(matrix), np.full((len(matrix), 2), np.nan)
        is_risky = expit(scouted) >= SAFE_SHARE_OF_RATE * self._rate
        votes = _predict(self._forest, matrix[is_risky], raw_score=False).clip(0, 1)
        # A forest may vote 0 or 1, and no odds are that certain.
        smoothing = min(self._rate, 1 - self._rate) / 8
        opinions[is_risky] = np.column_stack([
            _predict(self._sharp, matrix[is_risky]) - np.log(self._positive_weight),
            np.log((votes * self._chance(scouted[is_risky]) + smoothing) / (1 - votes + smoothing)),
        ])  # fmt: skip
        return np.column_stack([scouted, opinions])

    def importances(self) -> Floats:
        """Return each column's share of the gain. A contrast counts half for each side."""
        models = self._scout, self._sharp, self._forest
        scout, sharp, forest = (_shares(model.feature_importance("gain")) for model in models)
        gain = sharp + forest + scout[: len(sharp)]
        np.add.at(gain, self._contrasts, scout[len(sharp) :, None] / 2)
        return _shares(gain)

    def _scouted(self, matrix: Floats) -> Floats:
        log_odds = _predict(self._scout, _widened(matrix, self._contrasts))
        return np.asarray(log_odds + np.log(self._scout_chance))

    def _chance(self, scouted: Floats) -> Floats:
        """The deep models see every row of average risk or more, and safer ones in proportion."""
        return np.asarray(np.clip(expit(scouted) / self._rate, self._least_chance, 1))


def _contrasts(gain: Floats) -> Ints:
    """Pair the most telling columns with each other, and the best with some more."""
    best = np.argsort(-gain, kind="stable")
    further = [(best[0], other) for other in best[CONTRASTED:CONTRASTED_WITH_BEST]]
    return np.array([*combinations(best[:CONTRASTED], 2), *further], int).reshape(-1, 2)


def _widened(matrix: Floats, contrasts: Ints) -> Floats:
    """Add (a - b) / (|a| + |b| + 1) for each pair: stock against forecast, at any scale."""
    a, b = matrix[:, contrasts[:, 0]], matrix[:, contrasts[:, 1]]
    return np.hstack([matrix, (a - b) / (abs(a) + abs(b) + 1)])


def _predict(model: lightgbm.Booster, matrix: Floats, *, raw_score: bool = True) -> Floats:
    if not len(matrix):
        return np.empty(0)
    return np.asarray(model.predict(matrix, raw_score=raw_score, num_threads=1))


def _shares(gain: Floats) -> Floats:
    return np.asarray(gain / (gain.sum() or 1))
