"""Which past mornings the models learn from. The choice rests on hashes, so not on the shards."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.features.context import FeatureContext
from nightfill.history.cleaning import LAUNCH_RUSH_DAYS
from nightfill.history.days import expand, first_true
from nightfill.history.windows import RunningTotal, ratio

HALF_LIFE_DAYS = 365  # Recent mornings matter most, but last year's season must still be seen.
HELD_OUT_SHARE, HELD_OUT_DAYS = 0.25, 28
"""So many of the series' latest days are kept from the models, for the challenger test."""
YOUNG_DAYS = 14  # Mornings this soon after a launch are rare, so they are sampled more.
MOST_IMPORTANCE = 5  # Keeps the best sellers from filling the sample.


def recency(days: int) -> Floats:
    """Return how likely each past morning is to be chosen, relative to today's."""
    return 0.5 ** (np.arange(days, 0, -1) / HALF_LIFE_DAYS)


def training_origins(context: FeatureContext, share: Floats) -> tuple[Ints, Ints]:
    """Return (series, day) of about `share` of each series' mornings since its first sale.

    Mornings of one series are at least a week apart, as closer ones would repeat each other. Only
    in a launch's first week is every morning different.
    """
    past = context.shop.days.past
    phase = (_series_keys(context) % 7).astype(int)
    newest = past - 1 - (context.shop.days.eve.toordinal() - phase) % 7
    first_sale = first_true(context.history.demand > 0)
    series, weeks_back = expand(((newest - first_sale + 6) // 7).clip(0))
    day = newest[series] - 7 * weeks_back
    rush = _rush(context, first_sale)
    series, day = np.hstack([[series, day], rush[:, (newest[rush[0]] - rush[1]) % 7 > 0]])
    chance = 7 * share[series] * recency(past)[day] * _importance(context, series, day)
    chosen = uniform(origin_keys(context, series, day)) < chance
    return series[chosen], day[chosen]


def origin_keys(context: FeatureContext, series: Ints, day: Ints) -> Ints:
    """Return a hash of each series' name and date."""
    ordinal = (context.shop.days.first.toordinal() + day).astype(np.uint64)
    keys: Ints = pd.util.hash_array(pd.util.hash_array(_series_keys(context)[series] + ordinal))
    return keys


def held_out(context: FeatureContext, series: Ints, day: Ints) -> Bools:
    """Mark the mornings that no model learns from, which give out-of-sample errors."""
    recent = context.shop.days.past - day <= HELD_OUT_DAYS
    return np.asarray(recent & (uniform(_series_keys(context)) < HELD_OUT_SHARE)[series])


def uniform(keys: Ints, draw: int = 0) -> Floats:
    """Return a number from 0 to 1 for each hash. Different draws are independent."""
    return np.asarray(pd.util.hash_array(keys + np.uint64(draw)) / 2.0**64)


def _rush(context: FeatureContext, first_sale: Ints) -> Ints:
    """Return (series, day) of the mornings after each day of a launch's first week."""
    new = np.flatnonzero(context.history.launch_day >= 0)
    day = context.history.launch_day[new, None].astype(int) + np.arange(1, LAUNCH_RUSH_DAYS + 1)
    row, step = np.nonzero((day > first_sale[new, None]) & (day < context.shop.days.past))
    return np.array([new[row], day[row, step]])


def _importance(context: FeatureContext, series: Ints, day: Ints) -> Floats:
    """Favour busy series and launches. That rests on the past alone, so it biases no model."""
    history, market = context.history, context.patterns.market
    usual = ratio(market["category_demand"].sum(), market["category_exposure"].sum())
    lately = RunningTotal(history.capped).between(series, day - 28, day) / 28
    young = day - history.launch_day[series] < YOUNG_DAYS
    return np.where(young, MOST_IMPORTANCE, np.sqrt(lately / usual + 0.3).clip(max=MOST_IMPORTANCE))


def _series_keys(context: FeatureContext) -> Ints:
    return np.asarray(context.history.panel.series.key)
