"""Forward buys: the part of a planned order that is for a promotion, a season or a closure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.history.windows import ratio
from nightfill.ordering.plan.start import PlanStart
from nightfill.ordering.plan.totals import PlanTotals
from nightfill.ordering.sourcing.timetable import Timetable, timetable_of

CAUSES = ["for_promotions", "for_seasons", "for_closures"]
BUSY_WEEK = 1.05
"""A week counts as a season from this multiple of the series' median week on."""


def forward_buy_shares(
    start: PlanStart,
    orders: pd.DataFrame,
    daily: Floats,
    lift: Floats,
    reach: Ints,
    closed_days: Ints,
    booked: PlanTotals | None,
) -> pd.DataFrame:
    """Return the share of each of `CAUSES` in some orders, as `roll` describes them.

    An order is split as the demand of the days that it adds to the cover is:

        closures   = the demand of the days that a closure adds
        promotions = of the rest, what is due to planned prices and promotions
        seasons    = of the rest, what its weeks have beyond the median week
    """
    plain = daily / np.maximum(lift, 1)
    week = np.arange(daily.shape[1]) // 7
    weekly = np.add.reduceat(plain, np.arange(0, len(week), 7), axis=1) / np.bincount(week)
    usual = np.median(weekly, axis=1, keepdims=True)
    busier = np.where(weekly > BUSY_WEEK * usual, 1 - usual / weekly.clip(1e-9), 0)
    seasonal = plain * busier.astype(plain.dtype).take(week, axis=1)

    line, covered, until = orders[["line", "covered", "until"]].to_numpy(int).T
    rows, usual_end = start.rows[line], np.maximum(until - closed_days, covered)
    extras = (PlanTotals(start, extra, reach) for extra in (daily - plain, seasonal))
    parts = [extra.before(usual_end, rows) - extra.before(covered, rows) for extra in extras]
    demand = PlanTotals(start, daily, reach)
    by_the_end = demand.before(until, rows)
    parts.append(by_the_end - demand.before(usual_end, rows))
    total = by_the_end - demand.before(covered, rows)
    if booked:
        total += booked.before(until, rows) - booked.before(covered, rows)
    return pd.DataFrame(ratio(np.column_stack(parts), total[:, None], 0), orders.index, CAUSES)


def days_closed(start: PlanStart, orders: pd.DataFrame, usual: Timetable, used: Timetable) -> Ints:
    """Return the days that closures add to each order's cover, beyond those of the one before."""
    terms, days = start.network.terms, np.arange(len(usual.ordered))[:, None]
    if terms.closures.empty:
        return np.zeros(len(orders), int)
    always_open = replace(terms, closures=terms.closures[:0])
    plain = timetable_of(always_open, start.network.day, len(days), usual.routes)
    delay = usual.lasts_until - plain.lasts_until
    last_order = np.maximum.accumulate(np.where(usual.ordered == days, days, 0))
    delay = np.take_along_axis(delay * (usual.ordered == days), last_order, axis=0)
    added = np.pad(np.diff(delay, axis=0, prepend=0).clip(0).cumsum(axis=0), ((1, 0), (0, 0)))

    route, day = usual.route[orders.line], orders.ordered.to_numpy()
    following = used.ordered[day + 1, route].clip(max=len(days))
    return np.asarray(added[following, route] - added[day, route])
