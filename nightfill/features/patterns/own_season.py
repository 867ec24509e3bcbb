"""Each product's own season, and how far it has proved itself.

The seasonal forecast repeats last year's change from the recent weeks to the days ahead. A fall is
repeated as a share. A rise is repeated in units, since a share of nothing would stay nothing, and
an early start would be multiplied without bound.

Its weight against the plain level is a regression through the product's own past: how much of each
change that it foretold then came true. Only what was known on a morning counts for that morning.
"""

from dataclasses import dataclass, replace

import numpy as np

from nightfill.core.arrays import Floats, Ints
from nightfill.features.patterns.totals import group_sum
from nightfill.features.patterns.year_ago import YEAR_DAYS, beyond_chance, year_ago_rates
from nightfill.history.cleaning import History
from nightfill.history.shop import Shop
from nightfill.history.windows import LEVEL_WINDOWS, RunningTotal, ratio

PRIOR_WEIGHT = 0.3
"""The weight of a season that has been seen once."""
PRIOR_WEIGHT_OF_LAUNCH = 0.1
"""The same for a product that came and went last year. Most of those are gone for good."""
PRIOR_PRECISION = 6.0
LAUNCH_DAYS = 91  # Of a product that went on selling, these say nothing of its season.
GONE_DAYS = (270, 337)
"""A product that was silent between these days after its launch came and went."""
LARGEST_GROWTH = 1.25
"""Last year's rise is scaled up by at most this, as a step up would else be taken twice."""
TESTED_DAYS = (7, 35)
"""The days after each past week's start on which the seasonal forecast is tested."""
TEST_DEVIATION = 0.25
"""The relative error of a forecast of those days that remains however much a product sells."""


@dataclass(frozen=True)
class OwnSeasons:
    """Running totals by product and day, in purchases."""

    sold: RunningTotal
    expected: RunningTotal
    """What would have sold at the product's mean rate."""
    rate: RunningTotal
    """Sold / expected in earlier years, or 0 where that is not `known`."""
    known: RunningTotal
    foretold: RunningTotal
    """`expected` times `rate`, or what `sold` where that is not known."""
    weights: Floats
    """Product by week, as it stood when the week began."""

    def weight(self, sku: Ints, day: Ints) -> Floats:
        """Return the weight that a product's season had earned by a morning."""
        return np.asarray(self.weights[sku, (self.sold.days - day + 6) // 7])

    def level_of(self, purchases: RunningTotal, sku: Ints, day: Ints) -> Floats:
        """Return purchases / expected before a morning, with each day weighted as in a level."""
        weighted = [
            sum(share * one.between(sku, day - days, day) for days, share in LEVEL_WINDOWS.items())
            for one in (purchases, self.expected)
        ]
        return ratio(np.asarray(weighted[0]), np.asarray(weighted[1]))

    def on(self, sku: Ints, day: Ints, level: Floats, yearly: Floats) -> "SeasonalLevel":
        """Return the season on some mornings, for series with this level and this mean rate."""
        sold, expected, foretold = (
            [one.between(sku, day - days, day) for days in (91, YEAR_DAYS)]
            for one in (self.sold, self.expected, self.foretold)
        )
        lately, usual = (quarter + year / 4 for quarter, year in (sold, foretold))
        growth = 1 + ratio(beyond_chance(lately, usual), usual, 0)
        scale = ratio(yearly * expected[1], sold[1], 0) * np.minimum(growth, LARGEST_GROWTH)
        recent = self.level_of(self.foretold, sku, day)
        comparable = (self.known.between(sku, day - 28, day) / 14).clip(max=1) * ~np.isnan(recent)
        return SeasonalLevel(self, sku, day, level, np.nan_to_num(recent), scale, comparable)


@dataclass(frozen=True)
class SeasonalLevel:
    """What the seasonal forecast of some series rests on, each on its morning."""

    seasons: OwnSeasons
    sku: Ints
    day: Ints
    level: Floats
    recent: Floats
    """The rate of earlier years, over the days that the level is made of."""
    scale: Floats
    """The series' units for a rate of 1."""
    comparable: Floats
    """How far the history has the recent weeks of a year ago, from 0 to 1."""

    def ahead(self, start: Ints | int, end: Ints | int) -> tuple[Floats, Floats]:
        """Return the level over a span after the morning, and the share of it that is known."""
        first, last = self.day + start, self.day + end
        days = self.seasons.known.between(self.sku, first, last)
        rate = ratio(self.seasons.rate.between(self.sku, first, last), days, 0)
        fallen = self.level * ratio(rate, self.recent, 1).clip(0, 1)
        level = fallen + self.scale * (rate - self.recent).clip(0)
        return level, self.comparable * days / (end - start)


def fit_own_seasons(
    history: History, opportunity: Floats, shape: Floats, shop: Shop
) -> OwnSeasons | None:
    """Return the seasons of one shard's products, or None with under a year of history."""
    past, sku = shop.days.past, history.panel.series.sku_code.to_numpy()
    if past <= YEAR_DAYS:
        return None
    count = sku.max(initial=-1) + 1
    units, chance = history.capped * history.weight[:, None], opportunity * ~history.interrupted
    usual = chance * ratio(units.sum(axis=1), chance.sum(axis=1), 0)[:, None].astype(np.float32)
    sold, expected = (group_sum(one, sku, count).astype(np.float32) for one in (units, usual))
    events = np.asarray(shop.calendar.events.any(axis=0))
    rate = year_ago_rates(sold, expected, group_sum(shape, sku, count), shop.days.dates, events)

    launch, totals = np.full(count, np.nan), RunningTotal(sold)
    launch[sku] = np.where(history.launch_day > 0, history.launch_day, np.nan)
    first, last = (np.nan_to_num(launch).astype(int) + days for days in GONE_DAYS)
    gone = ~np.isnan(launch) & (totals.between(np.arange(count), first, last) == 0)
    since_launch = np.arange(len(shop.days)) - YEAR_DAYS - launch[:, None]
    rate[(since_launch < LAUNCH_DAYS) & ~gone[:, None]] = np.nan
    rate[(since_launch < 0) & gone[:, None] & (np.arange(len(shop.days)) >= YEAR_DAYS)] = 0

    known, rate = ~np.isnan(rate), np.nan_to_num(rate)
    foretold = np.where(known[:, :past], expected * rate[:, :past], sold)
    prior = np.where(gone, PRIOR_WEIGHT_OF_LAUNCH, PRIOR_WEIGHT)
    usual_total, rate_total, known_total = map(RunningTotal, (expected, rate, known))
    seasons = OwnSeasons(
        totals, usual_total, rate_total, known_total, RunningTotal(foretold), prior
    )
    return replace(seasons, weights=_earned(seasons, prior))


def _earned(seasons: OwnSeasons, prior: Floats) -> Floats:
    """Return the weights by product and by weeks before the run date."""
    past, (start, end) = seasons.sold.days, TESTED_DAYS
    sku, day = np.arange(len(prior))[:, None], np.arange(past - end, YEAR_DAYS, -7)
    level = np.nan_to_num(seasons.level_of(seasons.sold, sku, day))
    year = [one.between(sku, day - YEAR_DAYS, day) for one in (seasons.sold, seasons.expected)]
    seasonal, known = seasons.on(sku, day, level, ratio(year[0], year[1], 0)).ahead(start, end)
    sold, expected = (
        one.between(sku, day + start, day + end) for one in (seasons.sold, seasons.expected)
    )
    change, mean = (seasonal - level) * expected, (seasonal + level) * expected / 2
    # The tests overlap, so each counts for a part of one.
    precision = known * change**2 / (1 + mean + (TEST_DEVIATION * mean) ** 2) * 7 / (end - start)
    came_true = ratio((sold - level * expected) * change, change**2, 0).clip(-1, 2)
    sums = (
        np.pad(one, ((0, 0), (0, past // 7 + 2 - len(day))))[:, ::-1].cumsum(axis=1)[:, ::-1]
        for one in (precision * came_true, precision)
    )
    weights = (next(sums) + PRIOR_PRECISION * prior[:, None]) / (next(sums) + PRIOR_PRECISION)
    return np.asarray(weights.clip(0, 1))
