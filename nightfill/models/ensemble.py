"""The ensemble: the geometric mean of its members' factors on the baseline.

| Member | Factor |
| --- | --- |
| `lightgbm` | That of the pool's trees for the bucket |
| `network` | That of the quantile networks |
| `smoothing` | 1: the baseline itself |

The weights are equal.
"""

from collections.abc import Sequence
from typing import Protocol

import lightgbm
import numpy as np

from nightfill.core.arrays import Floats, Ints
from nightfill.features.catalogue import OWN_SEASON, OWN_SEASON_WEIGHT, SHAPE_AHEAD
from nightfill.features.kinds import as_ratio
from nightfill.features.table import BY_BUCKET, FeatureRows
from nightfill.models.boosting import factor
from nightfill.models.days import DayModel
from nightfill.models.quantile_network import QuantileNetwork, network_forecast

PROVEN_WEIGHTS = (0.3, 0.8)
"""A season's weight from which it begins to count as proven, and at which it does in full."""
STEEP_RISES = (1.5, 3)
"""The same for the factor by which it raises the level."""


class Models(Protocol):
    """The models of one training. None stands where there was too little to learn from."""

    def members(self) -> Sequence[str]:
        """Return the names of the ensemble's members."""

    def mean(self, pool: int, bucket: int) -> lightgbm.Booster | None:
        """Return the trees of a pool's mean demand over a bucket of days."""

    def days(self, pool: int) -> DayModel | None:
        """Return the model of a pool's mean demand on each day of the first week."""

    def networks(self) -> Sequence[QuantileNetwork]:
        """Return the quantile networks, which differ by their seed alone."""

    def courses(self) -> Floats:
        """Return the probability of each course of demand, for each kind of product."""


def bucket_factors(
    models: Models, rows: FeatureRows, pool: Ints, horizons: Sequence[int]
) -> Floats:
    """Return what the baseline is multiplied by: row by bucket.

    A bucket for which the history is too short keeps the factor of the bucket before it.
    """
    members, factors = models.members(), np.ones((len(rows), len(horizons)))
    for one in np.unique(pool) if "lightgbm" in members else ():
        own = pool == one
        for bucket in range(len(horizons)):
            if trees := models.mean(int(one), bucket):
                factors[own, bucket:] = factor(trees, rows.matrix(bucket, own))[:, None]
    if "network" in members:
        factors *= network_factors(models.networks(), rows, horizons)
    factors **= 1 / len(members)
    return np.asarray(factors + proven_share(rows)[:, : len(horizons)] * (1 - factors))


def network_factors(
    networks: Sequence[QuantileNetwork], rows: FeatureRows, horizons: Sequence[int]
) -> Floats:
    """Return the same by the networks alone."""
    if not networks:
        return np.ones((len(rows), len(horizons)))
    learned = network_forecast(networks, rows, horizons)[0]
    return np.pad(learned, ((0, 0), (0, len(horizons) - learned.shape[1])), mode="edge")


def proven_share(rows: FeatureRows) -> Floats:
    """Return how far each bucket lies in a steep season that has proved itself, from 0 to 1.

    So far the models leave the baseline as it is. Most of the silent products that they learn from
    have ended, so they would take one that is between two seasons for one more of those.
    """
    weight = rows.column(OWN_SEASON_WEIGHT)[:, None]
    own, shared = (
        as_ratio(rows.by_bucket[:, BY_BUCKET.index(one)]) for one in (OWN_SEASON, SHAPE_AHEAD)
    )
    rise = shared * (1 + weight * (own - 1))
    return np.interp(weight, PROVEN_WEIGHTS, (0, 1)) * np.interp(rise, STEEP_RISES, (0, 1))
