"""The day shape: how much busier or quieter than usual each series is on each day.

It is the product of four tiers, each fitted to what the ones before it leave unexplained: the whole
shop, the category, the location, and the category at the location.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import uniform_filter1d

from nightfill.core.arrays import Floats, Ints
from nightfill.features.patterns import day_effects
from nightfill.features.patterns.day_effects import PASSING, DailyRatios, Kernels
from nightfill.features.patterns.groups import Groups
from nightfill.features.patterns.totals import Totals, group_sum
from nightfill.history.cleaning import History
from nightfill.history.series import LAUNCH_DAYS
from nightfill.history.shop import Shop
from nightfill.history.windows import ratio

MOST_GROUPS = 500  # Of a tier, the largest first. Each costs a matrix factorisation.
FEWEST_PURCHASES = 200  # A smaller group keeps the shape of the tier above it.
GROUPS_TO_LEARN_FROM = 3  # Learning the variances is the slow part, so it uses a sample.
ANY_REGION = -1


@dataclass(frozen=True)
class DayShape:
    """The logarithms of what recurs, by group and day."""

    category: Floats
    """With the whole shop's."""
    location: Floats
    cell: Floats | None
    drift: Floats
    """How the whole shop's trade has moved besides: by past day, 0 on the eve."""

    @property
    def trade(self) -> Floats:
        """How busy each category was on each past day, on today's scale."""
        return np.asarray(np.exp(self.category[:, : len(self.drift)] + self.drift))

    def daily(self, place: Ints, category: Ints) -> Floats:
        """Return each series' factor on each day."""
        cells, cell = np.unique(place * len(self.category) + category, return_inverse=True)
        place, category = np.divmod(cells, len(self.category))
        logs = self.category[category] + self.location[place]
        if self.cell is not None:
            logs += self.cell[cells]
        return np.asarray(np.exp(logs)[cell])


def shape_totals(history: History, opportunity: Floats, groups: Groups) -> Totals:
    """Return what one shard's groups sold on each day, and what they would on a usual day.

    A series' first weeks follow its launch, not the calendar, and are left out.
    """
    past, start = history.capped.shape[1], history.start[:, None]
    settled = (start <= 0) | (np.arange(past) >= start + LAUNCH_DAYS)
    sold = history.capped * settled * history.weight[:, None]
    exposure = opportunity * (settled & ~history.likely_out)
    expected = exposure * ratio(sold.sum(axis=1), exposure.sum(axis=1), 0)[:, None]
    both, series = np.hstack([sold, expected]), history.panel.series
    tiers = {
        "category": (groups.category(series), len(groups.categories)),
        "location": (series.place.to_numpy(), groups.locations),
    }
    if groups.local and min(len(groups.categories), groups.locations) > 1:
        tiers["cell"] = (groups.cell(series), groups.cells)
    return {
        name: group_sum(both, group, count).reshape(count, 2, past).swapaxes(0, 1)
        for name, (group, count) in tiers.items()
    }


def fit_shape(totals: Totals, shop: Shop) -> DayShape:
    """Return the shape that the shop's totals show."""
    fit, region = _TierFitter(shop), shop.calendar.region
    categories = totals["category"].shape[1]
    whole = fit(totals["category"].sum(axis=1, keepdims=True), None, np.array([ANY_REGION]))
    category = whole + fit(totals["category"], whole, np.full(categories, ANY_REGION))
    location = fit(totals["location"], whole, region)
    cell = None
    if "cell" in totals:
        above = (location[:, :, None] + category[:, None]).reshape(2, -1, len(shop.days))
        cell = fit(totals["cell"], above, region.repeat(categories))[0]
    drift = uniform_filter1d(whole[1, 0, : shop.days.past], LAUNCH_DAYS)
    return DayShape(category[0], location[0], cell, drift - drift[-1])


class _TierFitter:
    def __init__(self, shop: Shop) -> None:
        self.days, self.calendar = shop.days, shop.calendar
        self.time_kernels = day_effects.time_kernels(shop.days)
        self.kernels = cache(self._kernels)

    def __call__(self, totals: Floats, above: Floats | None, region: Ints) -> Floats:
        """Return logarithms by (recurring, passing), group and day, relative to those `above`."""
        sold, expected = totals
        logs = np.zeros((2, len(sold), len(self.days)), np.float32)
        purchases = sold.sum(axis=1)
        groups = np.argsort(-purchases, kind="stable")[:MOST_GROUPS]
        groups = groups[purchases[groups] > (0 if above is None else FEWEST_PURCHASES)]
        if above is not None:
            # A tier with one group has nothing to add to the whole shop's.
            groups = groups[: 0 if (purchases > 0).sum() == 1 else None]
            expected = expected * np.exp(above.sum(axis=0))[:, : self.days.past]
        logs[0] = self._idle_weekdays(sold, expected)
        expected = expected * np.exp(logs[0, :, : self.days.past])
        evidence = {group: DailyRatios.of(sold[group], expected[group]) for group in groups}
        groups = np.array([group for group in groups if len(evidence[group].day)], int)
        sample = groups[:: max(1, len(groups) // (2 * GROUPS_TO_LEARN_FROM))][:GROUPS_TO_LEARN_FROM]
        variances = day_effects.learn_variances(
            [(evidence[group], self.kernels(region[group])) for group in sample],
            shrink=1.0 if above is None else 0.4,
        )
        passing = {name: variances.pop(name) for name in PASSING}
        for one in np.unique(region[groups]):
            parts = [
                day_effects.combine(self.kernels(one), terms) for terms in (variances, passing)
            ]
            for group in groups[region[groups] == one]:
                logs[:, group] += day_effects.posterior(evidence[group], *parts)
        return logs

    def _idle_weekdays(self, sold: Floats, expected: Floats) -> Floats:
        """Return logarithms that move all sales off the weekdays that, beyond doubt, never sell."""
        weekday = np.arange(len(self.days)) % 7
        on = weekday[: self.days.past, None] == np.arange(7)
        idle = (sold @ on == 0) & (expected @ on > 7) & ((expected > 0) @ on.astype(int) >= 4)
        idle[idle.all(axis=1)] = False
        busier = np.log(7 / (7 - idle.sum(axis=1, keepdims=True)))
        return np.where(idle, -np.inf, busier)[:, weekday]

    def _kernels(self, region: int) -> Kernels:
        def local(values: Floats) -> Floats:
            if region != ANY_REGION:
                return np.asarray(values[region])
            known = (~np.isnan(values)).sum(axis=0).astype(float)
            return ratio(np.nansum(values, axis=0), known)

        weather = {name: local(values) for name, values in self.calendar.weather.items()}
        own = day_effects.region_kernels(local(self.calendar.events.astype(float)), weather)
        return {**self.time_kernels, **own}
