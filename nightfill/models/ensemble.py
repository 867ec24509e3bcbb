"""The ensemble of one horizon bucket: its members' factors on the baseline, and their weights.

| Member | Forecast |
| --- | --- |
| `lightgbm` | Trees on all features. |
| `network` | A neural network on the features that do not follow the date. |
| `smoothing` | The baseline itself: a smoothed level times the day shape and the lift. |
| `tsb` | After Teunter, Syntetos and Babai: the recent chance of a sale times its usual size. |
"""

from dataclasses import dataclass

import lightgbm
import numpy as np
from scipy.optimize import Bounds, LinearConstraint, minimize
from scipy.special import boxcox

from nightfill.core.arrays import Floats
from nightfill.features import signals as s
from nightfill.features.catalogue import FEATURES, LEVEL, price_slope
from nightfill.features.kinds import Mean
from nightfill.features.table import FeatureRows
from nightfill.history.windows import ratio
from nightfill.models.boosting import factor, learnable, training_matrix
from nightfill.models.neural_network import NeuralNetwork, fit_network

# Unlike trees, a network extrapolates, so it sees no feature that follows the date. Nor does it
# see the planned price, as it cannot be constrained to fall with it.
NETWORK_COLUMNS = np.array([not (one.follows_date or price_slope(one)) for one in FEATURES])
FEWEST_TO_WEIGH = 100  # With fewer held-out rows, equal weights are safer than fitted ones.


@dataclass(frozen=True)
class Ensemble:
    """The learned members, and the weight of each member that has any."""

    trees: lightgbm.Booster
    network: NeuralNetwork | None
    weights: dict[str, float]

    def factor(self, rows: FeatureRows, bucket: int) -> Floats:
        """Return the members' geometric mean, which one far too high cannot dominate."""
        parts = [self.member(name, rows, bucket) ** weight for name, weight in self.weights.items()]
        return np.asarray(np.prod(parts, axis=0))

    def member(self, name: str, rows: FeatureRows, bucket: int) -> Floats:
        """Return one member's factors."""
        if name == "lightgbm":
            return factor(self.trees, rows.matrix(bucket))
        if name == "network" and self.network:
            return self.network.factor(rows.matrix(bucket)[:, NETWORK_COLUMNS])
        return _tsb(rows) if name == "tsb" else np.ones(len(rows))


def fit_bucket_network(rows: FeatureRows, bucket: int, power: float) -> NeuralNetwork | None:
    """Return the network of one bucket's total, or None where there is too little to learn from."""
    if (training := learnable(rows, bucket)) is None:
        return None
    matrix = training_matrix(rows, bucket, training)[:, NETWORK_COLUMNS]
    return fit_network(
        matrix, rows.capped[training, bucket], rows.baseline[training, bucket], power
    )


def fit_weights(
    ensemble: Ensemble, members: tuple[str, ...], rows: FeatureRows, bucket: int, power: float
) -> dict[str, float]:
    """Return the weights that suit the held-out series best. They add up to 1.

    They minimise the Tweedie loss that the members learn by.
    """
    rows = rows.take(rows.held_out & (rows.baseline[:, bucket] > 0))
    sold, even = rows.capped[:, bucket], np.full(len(members), 1 / len(members))
    if len(rows) < FEWEST_TO_WEIGH or not sold.any():
        return dict(zip(members, even.tolist(), strict=True))
    logs = np.log(np.column_stack([ensemble.member(name, rows, bucket) for name in members]))

    def loss(weights: Floats) -> tuple[float, Floats]:
        mean = rows.baseline[:, bucket] * np.exp(logs @ weights)
        # Box-Cox is the integral of a power, and stays finite where that is -1.
        value = boxcox(mean, 2 - power) - sold * boxcox(mean, 1 - power)
        return value.mean(), ((mean - sold) * mean ** (1 - power)) @ logs / len(sold)

    whole = LinearConstraint(np.ones(len(members)), 1, 1)
    best = minimize(loss, even, jac=True, bounds=Bounds(0, 1), constraints=whole, method="SLSQP")
    shares = best.x.round(2) / best.x.round(2).sum()
    return {name: share for name, share in zip(members, shares.tolist(), strict=True) if share}


def _tsb(rows: FeatureRows) -> Floats:
    chance = np.mean([rows.column(Mean(s.SELLING, days)) for days in (14, 28, 91)], axis=0)
    rate = chance * rows.column(Mean(s.SALE_SIZE, 91))
    return np.asarray(np.nan_to_num(ratio(rate, rows.column(LEVEL)), nan=1).clip(0.1, 10))
