"""What each series has sold and what is planned for it, with no model in between."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, ByRow, Floats, Ints
from nightfill.history.cleaning import History
from nightfill.history.series import LAUNCH_DAYS

YEAR_WEEKS = 52
FEAST_WEEKS = 4
"""A season may come so many weeks earlier or later than it did last year, as Easter does."""
WEEKS = YEAR_WEEKS + FEAST_WEEKS
PRICE_CUT = 0.05  # A smaller cut is taken for a price adjustment, not for a promotion.


@dataclass(frozen=True)
class SalesRecord(ByRow):
    """Sales net of returns, a successor's with its predecessors', and the stated plans."""

    weekly: Floats
    """Series by week: the `WEEKS` up to the eve. NaN before the shop's history."""
    age_days: Floats
    """For how much of the history it has been on sale."""
    promoted_in_days: Floats
    """Until its next promotion or price cut: 0 during one or a launch, infinite without any."""
    growth: Floats
    """The largest size that the growth plan gives it, as a multiple of today's."""
    peers_weekly: Floats
    """For a new series, what its product sells a week elsewhere, or its category's average."""
    shops_weekly: Floats
    """How many of its units are worth what the shop's average series sells in a week."""

    def sold(self, weeks: int) -> Floats:
        """Return the units sold in the last `weeks`."""
        return np.asarray(np.nansum(self.weekly[:, -weeks:], axis=1, dtype=float).clip(0))

    def weekly_rate(self, weeks: int) -> Floats:
        """Return the units a week in the last `weeks`, or in as many as it has been on sale."""
        return np.asarray(self.sold(weeks) / (self.age_days / 7).clip(1, weeks))

    def last_year(self, weeks: Ints, shift: int = 0) -> Floats:
        """Return the units sold in some `weeks` from a year ago on: series by `weeks`."""
        running = np.nancumsum(self.weekly[:, FEAST_WEEKS + shift :], axis=1, dtype=float)
        return np.asarray(running[:, weeks.clip(1, running.shape[1]) - 1].clip(0))


def sales_record(
    history: History, launching: Bools, category_daily: Floats, daily_revenue: float
) -> SalesRecord:
    """Return the record, given the mean rate of sale in each one's category and in the shop."""
    panel, (count, past) = history.panel, history.panel.sold.shape
    days = min(past, 7 * WEEKS)
    net = np.zeros((count, 7 * WEEKS), np.float32)
    net[:, 7 * WEEKS - days :] = panel.sold[:, past - days :]
    weekly = net.reshape(count, WEEKS, 7).sum(axis=2)
    weekly[:, : (7 * WEEKS - days) // 7] = np.nan

    prices = panel.prices
    # A price that was merely paid gives way to the regular one, so it plans no cut.
    promoted = prices.daily[:, past:] < (1 - PRICE_CUT) * prices.daily[:, max(past - 1, 0), None]
    promoted |= launching[:, None]
    if prices.promoted is not None:
        promoted |= prices.promoted[:, past:]
    promoted_in_days = np.where(promoted.any(axis=1), promoted.argmax(axis=1), np.inf)
    growth = np.ones(count) if panel.growth is None else panel.growth[:, past:].max(axis=1)

    age_days = (past - history.start).astype(float)
    elsewhere = pd.Series(net[:, -28:].sum(axis=1) / 4).groupby(panel.series.sku_code.to_numpy())
    peers = np.maximum(elsewhere.transform("max").to_numpy(), 7 * category_daily)
    is_new = launching | ((age_days > 0) & (age_days < LAUNCH_DAYS))
    shops = np.where(prices.regular > 0, 7 * daily_revenue / prices.regular.clip(1e-9), 0)
    return SalesRecord(weekly, age_days, promoted_in_days, growth.clip(1), peers * is_new, shops)
