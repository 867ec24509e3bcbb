"""The yearly season that a series takes from its cluster, as it stood on a morning."""

import numpy as np

from nightfill.arrays import Floats
from nightfill.features.moments import Moments
from nightfill.history.windows import RunningTotal

LEVEL_DAYS = 21
"""The level already holds the season of about so many recent days."""


def season_change(moments: Moments, start: int, end: int) -> Floats:
    """Return log(the season over a span after the morning / the season in the level)."""
    scene = moments.scene
    curves = scene.patterns.seasons.daily(scene.shop.days)
    if len(curves) == 1:
        return np.zeros(len(moments))
    cluster, day = np.arange(len(curves))[:, None], np.arange(scene.shop.days.past + 1)
    totals = RunningTotal(curves)
    change = totals.between(cluster, day + start, day + end) / (end - start)
    change -= totals.between(cluster, day - LEVEL_DAYS, day) / LEVEL_DAYS
    return np.asarray((membership(moments) * change.T[moments.day]).sum(axis=1))


def season_ahead(moments: Moments) -> Floats:
    """Return the same for today's moments and each day ahead."""
    days = moments.scene.shop.days
    curves = moments.scene.patterns.seasons.daily(days)
    if len(curves) == 1:
        return np.zeros((len(moments), 1))
    in_level = curves[:, days.past - LEVEL_DAYS : days.past].mean(axis=1, keepdims=True)
    return np.asarray(
        np.einsum("mk,kd->md", membership(moments), curves[:, days.past :] - in_level)
    )


def membership(moments: Moments) -> Floats:
    """Return how likely each moment's sku was in each cluster, from the weeks before it."""
    scene = moments.scene
    sku = scene.history.panel.series.sku_code.to_numpy()[moments.series]
    week = ((moments.day - scene.shop.days.past % 7) // 7).clip(0)
    return np.asarray(moments.remember(membership, lambda: scene.membership[sku, week]))
