"""Which past mornings the models learn from. The choice rests on hashes, so not on the shards."""

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Floats, Ints
from nightfill.features.scene import Scene
from nightfill.history.days import expand, first_true
from nightfill.history.series import KEY

HALF_LIFE_DAYS = 365
HELD_OUT_SHARE = 0.25


def recency(days: int) -> Floats:
    """Return how likely each past morning is to be chosen, relative to today's."""
    return 0.5 ** (np.arange(days, 0, -1) / HALF_LIFE_DAYS)


def training_moments(scene: Scene, share: Floats) -> tuple[Ints, Ints]:
    """Return (series, day) of about `share` of each series' mornings since its first sale.

    Mornings of one series are at least a week apart, as closer ones would repeat each other.
    """
    past = scene.shop.days.past
    phase = (_series_keys(scene) % 7).astype(int)
    newest = past - 1 - (scene.shop.days.eve.toordinal() - phase) % 7
    first_sale = first_true(scene.history.demand > 0)
    series, weeks_back = expand(((newest - first_sale + 6) // 7).clip(0))
    day = newest[series] - 7 * weeks_back
    chosen = uniform(moment_keys(scene, series, day)) < 7 * share[series] * recency(past)[day]
    return series[chosen], day[chosen]


def moment_keys(scene: Scene, series: Ints, day: Ints) -> Ints:
    """Return a hash of each series' name and date."""
    ordinal = (scene.shop.days.first.toordinal() + day).astype(np.uint64)
    keys: Ints = pd.util.hash_array(pd.util.hash_array(_series_keys(scene)[series] + ordinal))
    return keys


def held_out(scene: Scene) -> Bools:
    """Return the series that no model learns from, so that their errors are honest."""
    return uniform(_series_keys(scene)) < HELD_OUT_SHARE


def uniform(keys: Ints, draw: int = 0) -> Floats:
    """Return a number from 0 to 1 for each hash. Different draws are independent."""
    numbers: Floats = pd.util.hash_array(keys + np.uint64(draw)) / 2.0**64
    return numbers


def _series_keys(scene: Scene) -> Ints:
    keys: Ints = pd.util.hash_pandas_object(scene.history.panel.series[KEY], index=False).to_numpy()
    return keys
