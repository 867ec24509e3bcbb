"""How each product departs from its category: on weekdays and events, at a price, on promotion.

It is a Bayesian regression on the product's daily totals over all locations. Each day is taken
against the weeks around it, so a trend or a season is not mistaken for one. A product that has sold
little stays with its category.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from nightfill.core.arrays import Bools, Floats
from nightfill.features.patterns.day_effects import damped_log_ratio
from nightfill.features.patterns.totals import group_sum
from nightfill.history.cleaning import History
from nightfill.history.windows import ratio

PRIOR_DEVIATION = np.array([0.1, 0.5, 0.15, *[0.08] * 7])
"""Of an event, the elasticity, a promotion, and each weekday."""
DAILY_DEVIATION = 0.2
"""The relative deviation of a product's daily sales that remains however much it sells."""
AROUND_DAYS = 21  # Whole weeks, so that the local mean has no weekday effect in it.
FITTED_DAYS = 364  # A year holds every event once.


@dataclass(frozen=True)
class SkuEffects:
    """Logarithms by series, to be added to its category's."""

    event: Floats
    elasticity: Floats
    promotion: Floats
    weekday: Floats
    """Series by the remainder of a day's column over 7."""

    def shape(self, special: Bools) -> Floats:
        """Return each series' factor on each day, given the days with an event."""
        weekday = np.arange(special.shape[1]) % 7
        return np.asarray(np.exp(self.weekday[:, weekday] + self.event[:, None] * special))


def fit_sku_effects(
    history: History, opportunity: Floats, special: Bools, log_price: Floats
) -> SkuEffects:
    """Return the effects that the categories' `opportunity` leaves unexplained."""
    past, promoted = history.capped.shape[1], history.panel.prices.promoted
    days, sku = slice(max(0, past - FITTED_DAYS), past), history.panel.series.sku_code.to_numpy()
    chance = opportunity[:, days] * ~history.likely_out[:, days]
    units = history.capped[:, days] * history.weight[:, None]
    usual = chance * ratio(units.sum(axis=1), chance.sum(axis=1), 0)[:, None]

    def total(values: Floats) -> Floats:
        return group_sum(values, sku, sku.max(initial=-1) + 1)

    def around(values: Floats) -> Floats:
        return np.asarray(uniform_filter1d(values, AROUND_DAYS, axis=-1, mode="constant"))

    sold, expected = total(units), total(usual)
    plans = special, log_price, np.zeros_like(special) if promoted is None else promoted
    causes = np.stack([ratio(total(usual * one[:, days]), expected, 0) for one in plans], axis=1)
    expected = expected * ratio(around(sold), around(expected), 0).clip(0)
    weight = (expected / (1 + expected * DAILY_DEVIATION**2))[:, None]
    causes -= ratio(around(causes * weight), around(weight), 0)
    weekdays = np.arange(past)[days] % 7 == np.arange(7)[:, None]
    causes = np.hstack([causes, np.broadcast_to(weekdays - 1 / 7, (len(sold), *weekdays.shape))])
    surprise = damped_log_ratio(sold, expected)
    weighted = causes * weight
    precision = weighted @ causes.mT + np.diag(PRIOR_DEVIATION**-2.0)
    logs = np.linalg.solve(precision, weighted @ surprise[:, :, None])[sku, :, 0].astype(np.float32)
    return SkuEffects(logs[:, 0], logs[:, 1], logs[:, 2], logs[:, 3:])
