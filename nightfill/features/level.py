"""The level: what a series sells on a usual day. Times the opportunity, it is the baseline."""

import numpy as np

from nightfill.arrays import Floats
from nightfill.features import signals as s
from nightfill.features.moments import Moments
from nightfill.history.windows import ratio

WINDOW_WEIGHTS = {7: 0.4, 14: 0.3, 28: 0.2, 56: 0.07, 112: 0.025, 364: 0.005}
"""The weight of each trailing window. The last week's days lie in all of them."""
PRIOR_SALES = 0.3
"""How many sales' worth of evidence the level takes from similar series."""


def level(moments: Moments) -> Floats:
    """Return the level. Recent days count most, and a new series leans on similar ones.

    level = (weighted demand + a) / (weighted opportunity + a / prior)
    """

    def compute() -> Floats:
        opportunity = np.sum(
            [
                weight * stocked_opportunity(moments, days)
                for days, weight in WINDOW_WEIGHTS.items()
            ],
            axis=0,
        )
        prior_days = _prior_units(moments) / _prior(moments).clip(1e-4)
        # What has not been on sale for a year is gone, not new.
        gone = (opportunity < 1e-6) & (moments.last_day(s.SELLING) >= 0)
        return np.where(gone, 0, ratio(level_units(moments), opportunity + prior_days, 0))

    return moments.remember(level, compute)


def level_units(moments: Moments) -> Floats:
    """Return how many units of evidence the level rests on."""
    sold = [weight * moments.total(s.SALES, -days, 0) for days, weight in WINDOW_WEIGHTS.items()]
    return np.asarray(np.sum(sold, axis=0) + _prior_units(moments))


def stocked_opportunity(moments: Moments, days: int) -> Floats:
    """Return the opportunity to sell in the last `days`, likely stock-outs aside."""
    return moments.total(s.OPPORTUNITY, -days, 0) - moments.total(s.MISSED_OPPORTUNITY, -days, 0)


def _prior_units(moments: Moments) -> Floats:
    return PRIOR_SALES * np.fmin(moments.mean(s.SALE_SIZE, -364, 0), 1)


def _prior(moments: Moments) -> Floats:
    """The sku's rate elsewhere, else its category's, else its location's."""
    prior = np.nan_to_num(moments.mean(s.LOCATION_SALES, -91, 0))
    closer = [moments.mean(s.CATEGORY_SALES, -91, 0)]
    if len(moments.scene.shop.locations) > 1:
        closer.append(moments.mean(s.SALES_ELSEWHERE, -28, 0))
    for rate in closer:
        prior = np.where(rate > 0, rate, prior)
    return prior
