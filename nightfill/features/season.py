"""The yearly season that a series takes from its cluster, as it stood on a morning."""

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.features.origins import ForecastOrigins
from nightfill.history.windows import RunningTotal

LEVEL_DAYS = 21
"""The level already holds the season of about so many recent days."""


def season_change(origins: ForecastOrigins, start: int, end: int) -> Floats:
    """Return log(the season over a span after the morning / the season in the level)."""
    context = origins.context
    curves = context.patterns.seasons.daily(context.shop.days)
    if len(curves) == 1:
        return np.zeros(len(origins))
    cluster, day = np.arange(len(curves))[:, None], np.arange(context.shop.days.past + 1)
    totals = RunningTotal(curves)
    change = totals.between(cluster, day + start, day + end) / (end - start)
    change -= totals.between(cluster, day - LEVEL_DAYS, day) / LEVEL_DAYS
    return np.asarray((membership(origins) * change.T[origins.day]).sum(axis=1))


def season_ahead(origins: ForecastOrigins) -> Floats:
    """Return the same for today's origins and each day ahead."""
    days = origins.context.shop.days
    curves = origins.context.patterns.seasons.daily(days)
    if len(curves) == 1:
        return np.zeros((len(origins), 1))
    in_level = curves[:, days.past - LEVEL_DAYS : days.past].mean(axis=1, keepdims=True)
    return np.asarray(
        np.einsum("mk,kd->md", membership(origins), curves[:, days.past :] - in_level)
    )


def membership(origins: ForecastOrigins) -> Floats:
    """Return how likely each origin's sku was in each cluster, from the weeks before it."""
    context = origins.context
    sku = context.history.panel.series.sku_code.to_numpy()[origins.series]
    week = ((origins.day - context.shop.days.past % 7) // 7).clip(0)
    return np.asarray(origins.remember(membership, lambda: context.membership[sku, week]))
