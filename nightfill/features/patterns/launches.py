"""How a product's demand rises or falls in the months after its launch."""

from dataclasses import dataclass

import numpy as np

from nightfill.core.arrays import Floats, Ints
from nightfill.features.patterns.totals import Totals, group_sum
from nightfill.history.cleaning import History
from nightfill.history.windows import ratio

STAGES = np.array([0, 1, 2, 3, 5, 7, 10, 14, 21, 28, 42, 56, 84])
"""The age in days at which each stage of a launch begins. The last is the settled product."""
FOLLOWED_DAYS = 112  # Four weeks into the last stage, which sets the settled rate.
PRIOR_LAUNCHES = 3  # With so many launches, a group's own curve counts for half.
PRIOR_PURCHASES = 10  # Added to both sides of a stage's ratio, to damp small counts.


@dataclass(frozen=True)
class LaunchCurves:
    """Demand at each stage as a multiple of the settled product's: category by stage."""

    multiples: Floats

    def daily(self, history: History, category: Ints) -> Floats:
        """Return each series' multiple on each day, past and ahead."""
        factors = np.ones(history.panel.prices.daily.shape, np.float32)
        new = np.flatnonzero(~np.isnan(history.launch_day))
        age = np.arange(np.size(factors, axis=1)) - history.launch_day[new, None]
        stage = (np.searchsorted(STAGES, age, "right") - 1).clip(0)
        factors[new] = self.multiples[category[new, None], stage]
        return factors


def launch_totals(history: History, category: Ints, categories: int) -> Totals:
    """Return what one shard's launches sold in each stage, and would have at an even rate."""
    launch_day, past = history.launch_day, history.capped.shape[1]
    followed = np.flatnonzero((history.start == launch_day) & (launch_day >= 0))
    followed = followed[launch_day[followed] + FOLLOWED_DAYS <= past]
    days = followed[:, None], history.start[followed, None] + np.arange(FOLLOWED_DAYS)
    sold, seen = (
        np.add.reduceat(values[days], STAGES, axis=1)
        for values in (history.capped, history.exposure)
    )
    # A hit counts for more than a flop, but not in proportion.
    sold /= np.sqrt(1 + sold.sum(axis=1, keepdims=True) / FOLLOWED_DAYS)
    even = seen * ratio(sold.sum(axis=1), seen.sum(axis=1), 0)[:, None]
    _, sku, locations = np.unique(
        history.panel.series.sku_code.to_numpy()[followed], return_inverse=True, return_counts=True
    )
    sums = {"launch_sold": sold, "launch_even": even, "launches": 1 / locations[sku]}
    return {name: group_sum(one, category[followed], categories) for name, one in sums.items()}


def fit_launch_curves(totals: Totals) -> LaunchCurves:
    """Return each category's curve, shrunk towards the shop's, and that towards a flat one."""

    def logs(sold: Floats, even: Floats, launches: Floats, prior: Floats) -> Floats:
        expected = even * np.exp(prior)
        expected *= ratio(sold.sum(axis=1), expected.sum(axis=1), 1)[:, None]
        trust = (launches / (launches + PRIOR_LAUNCHES))[:, None]
        surprise = np.log((sold + PRIOR_PURCHASES) / (expected + PRIOR_PURCHASES))
        return np.asarray(prior + trust * surprise)

    sold, even, launches = (totals[name] for name in ("launch_sold", "launch_even", "launches"))
    whole = logs(sold.sum(axis=0)[None], even.sum(axis=0)[None], launches.sum()[None], np.zeros(1))
    curves = logs(sold, even, launches, whole)
    return LaunchCurves(np.exp(curves - curves[:, -1:]))
