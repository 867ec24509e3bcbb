"""Two stages of trees. A small scout sees every row, and a panel of large models the risky ones.

Most products are plainly safe. The scout finds them, so that the panel spends little time on
them in learning and none in scoring.
"""

from itertools import combinations
from typing import Any

import lightgbm
import numpy as np
from scipy.special import expit

from nightfill.arrays import Bools, Floats, Ints
from nightfill.models.boosting import COMMON

SCOUT = {"num_iterations": 60, "num_leaves": 15, "lambda_l2": 10}
# The panel's members err in different ways. The sharp one and the forest are deep enough to tell
# single suppliers and products apart. The smooth one has random thresholds, and the contrasts.
SHARP = {"num_leaves": 200, "min_data_in_leaf": 10, "feature_fraction": 0.5, "lambda_l2": 20}
SMOOTH = {
    "extra_trees": True,
    "num_leaves": 127,
    "min_data_in_leaf": 5,
    "feature_fraction": 0.3,
    "lambda_l2": 3,
}
FOREST = {
    "boosting": "rf",
    "objective": "regression",
    "num_iterations": 60,
    "num_leaves": 1_000,
    "min_data_in_leaf": 2,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.63,
    "bagging_freq": 1,
}
_SHARED = {
    **COMMON,
    "objective": "binary",
    "num_iterations": 120,
    "learning_rate": 0.08,
    "max_bin": 255,
    # A leaf of a few backorders in a rare class would otherwise take a huge step.
    "max_delta_step": 3,
}

SAFE_SHARE_OF_RATE = 0.3
"""A row is safe if the scout puts its risk below this share of the average."""
SCOUT_ROWS, SAFE_ROWS = 30_000, 10_000
MOST_POSITIVE_WEIGHT = 15
CONTRASTED, CONTRASTED_WITH_BEST = 6, 14


class Trees:
    """The scout and the panel.

    Each learns from every backorder. Another row is sampled with some chance, and that chance is
    undone afterwards, so that the odds are those of all rows.
    """

    def __init__(self, matrix: Floats, truth: Bools, draw: Floats) -> None:
        """Fit both stages. A row is sampled if its `draw`, from 0 to 1, is below its chance."""

        def fit(settings: dict[str, Any], rows: Floats, chance: Floats, weights: Floats) -> Any:
            kept = truth | (draw < chance)
            data = lightgbm.Dataset(rows[kept], truth[kept], weight=weights[kept])
            return lightgbm.train({**_SHARED, **settings}, data)

        self._rate = rate = (truth.sum() + 1) / (len(truth) + 2)
        self._least_chance = min(1, SAFE_ROWS / len(truth))
        self._positive_weight = np.clip((1 - rate) / rate, 1, MOST_POSITIVE_WEIGHT)
        even = np.full(len(truth), min(1, max(SCOUT_ROWS / len(truth), 10 * rate)))
        self._scout = fit(SCOUT, matrix, even, np.where(truth, 1, 1 / even))
        self._contrasts = _contrasts(self._scout.feature_importance("gain"))
        chance = self._chance(_predict(self._scout, matrix))
        self._panel = (
            fit(SHARP, matrix, chance, np.where(truth, self._positive_weight, 1 / chance)),
            fit(SMOOTH, _widened(matrix, self._contrasts), chance, np.where(truth, 1, 1 / chance)),
            fit(FOREST, matrix, chance, np.ones(len(truth))),
        )

    def log_odds(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Return the scout's log odds, and the panel's mean, which is NaN for the safe rows."""
        scouted, judged = _predict(self._scout, matrix), np.full(len(matrix), np.nan)
        is_risky = expit(scouted) >= SAFE_SHARE_OF_RATE * self._rate
        risky, (sharp, smooth, forest) = matrix[is_risky], self._panel
        votes = _predict(forest, risky, raw_score=False).clip(0, 1)
        # A forest may vote 0 or 1, and no odds are that certain.
        doubt = min(self._rate, 1 - self._rate) / 8
        opinions = [
            _predict(sharp, risky) - np.log(self._positive_weight),
            _predict(smooth, _widened(risky, self._contrasts)),
            np.log((votes * self._chance(scouted[is_risky]) + doubt) / (1 - votes + doubt)),
        ]
        judged[is_risky] = np.mean(opinions, axis=0)
        return scouted, judged

    def importances(self) -> Floats:
        """Return each column's share of the panel's gain. A contrast counts half for each side."""
        sharp, smooth, forest = (_shares(m.feature_importance("gain")) for m in self._panel)
        gain = sharp + forest + smooth[: len(sharp)]
        np.add.at(gain, self._contrasts, smooth[len(sharp) :, None] / 2)
        return _shares(gain)

    def _chance(self, scouted: Floats) -> Floats:
        """The panel sees every row of average risk or more, and safer ones in proportion."""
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
