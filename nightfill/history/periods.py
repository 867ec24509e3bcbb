"""Sales that come as weekly or monthly totals: recognising them, and dealing them out over days."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.days import Days, expand

GRACE_DAYS = 14
"""How long after its period's end a total may take to arrive."""
EDGE_DAYS = 4
"""A month's total is dated on one of so many days at its start or its end."""
FEWEST_MONTHS, FEWEST_WEEKS = 2, 4  # Fewer could have sold on one day each by chance.
FEWEST_UNITS = 5
"""A usual total. Fewer units may fall on one day by chance."""
SHARE_ON_ONE_DAY = 0.8  # Of a period's rows. The rest may be corrections.
OTHER_DAYS = 2
"""A period may have rows on so many other days, such as corrections or a total to date."""
LONGEST_DAYS = 92  # A quarter.
_UNEVEN = 1.4
"""A period may be this much longer than usual, as in a calendar of 4, 4 and 5 weeks."""
_MARGIN_DAYS = 2 * LONGEST_DAYS
_MEDIAN_OF_CHI_SQUARE = 0.455


@dataclass(frozen=True)
class PeriodTotals:
    """The periods for which one location has totals, as columns that may lie outside the past."""

    start: Ints
    stop: Ints
    is_current: bool
    """Whether totals still come. Otherwise daily sales have followed them."""

    @property
    def usual_days(self) -> int:
        """The length of a period."""
        return int(np.median(self.stop - self.start))

    def within(self, past: int) -> "PeriodTotals":
        """Return the whole periods. The total of one that has not ended is incomplete."""
        whole = (self.start >= 0) & (self.stop <= past)
        return PeriodTotals(self.start[whole], self.stop[whole], self.is_current)


@dataclass(frozen=True)
class Periods:
    """What the shop's totals mean for each location and past day."""

    dealt: dict[int, PeriodTotals]
    """By location, the whole periods whose totals are dealt out over their days."""
    kept_weekly: Bools
    """By location: its weekly totals stay on the day that they are dated on."""
    covered: Bools
    """The days that have no sales of their own, only a share of their period's total."""
    reported: Bools
    """Those whose total is in."""
    not_due: Bools
    """Those whose total may still be on its way."""
    overdue: Bools

    def unknown(self, faulty: Bools) -> Bools:
        """Return the covered days without a total, or whose total is dated on a `faulty` day."""
        unknown = self.covered & ~self.reported
        for place, totals in self.dealt.items():
            period, step = expand(totals.stop - totals.start)
            day = totals.start[period] + step
            unknown[place, day] = np.bincount(period, faulty[place, day])[period] > 0
        return unknown


def find_periods(
    sellers: Floats,
    units: Floats,
    open_days: pd.Series,
    days: Days,
    keeps_weeks: Callable[[], bool],
) -> Periods:
    """Return the periods, from the products and the units that each location sold on each day.

    `keeps_weeks` says whether weekly totals can stay on their dates, and is asked at most once.
    """
    keeps_weeks = cache(keeps_weeks)
    covered, reported, not_due, overdue = np.zeros((4, *sellers.shape), bool)
    dealt, kept_weekly = {}, np.zeros(len(sellers), bool)
    for place, opens in enumerate(open_days):
        found = find_totals(sellers[place], units[place], days)
        # A market stall's one day a week is no total.
        if found is None or (found.usual_days == 7 and opens and "," not in opens):
            continue
        if found.usual_days == 7 and keeps_weeks():
            kept_weekly[place] = found.is_current
            continue
        dealt[place] = whole = found.within(days.past)
        period, step = expand(whole.stop - whole.start)
        reported[place, whole.start[period] + step] = True
        covered[place, max(found.start[0], 0) : None if found.is_current else found.stop[-1]] = True
        if found.is_current:
            end = whole.stop[-1]
            due = end + found.usual_days + GRACE_DAYS
            not_due[place, end:due], overdue[place, due:] = True, True
    return Periods(dealt, kept_weekly, covered, reported, not_due, overdue)


def find_totals(sellers: Floats, units: Floats, days: Days) -> PeriodTotals | None:
    """Return the periods of a location whose sales lie on the first or last day of each.

    Weeks that are dated on a Monday start on it. Any other weekday ends them.
    """
    dates = pd.date_range(days.first, periods=days.past + 2 * _MARGIN_DAYS)
    dates -= pd.Timedelta(days=_MARGIN_DAYS)
    padded = np.pad(sellers, _MARGIN_DAYS), np.pad(units, _MARGIN_DAYS)
    weekday = np.bincount(dates.day_of_week, padded[0]).argmax()
    new_week = dates.day_of_week == (weekday + (weekday > 0)) % 7
    calendars = [
        (dates.is_month_start, dates.day <= EDGE_DAYS, True, FEWEST_MONTHS),
        (dates.is_month_start, dates.days_in_month - dates.day < EDGE_DAYS, False, FEWEST_MONTHS),
        (new_week, dates.day_of_week == weekday, weekday == 0, FEWEST_WEEKS),
    ]
    for begins, is_edge, dated_first, fewest in calendars:
        edges = np.flatnonzero(begins)
        at, is_current = _with_totals(*padded, edges, np.asarray(is_edge), fewest)
        if spans := _spans(at, dated_first=dated_first):
            start, stop = (edges[each.clip(0, len(edges) - 1)] - _MARGIN_DAYS for each in spans)
            totals = PeriodTotals(start, stop, is_current)
            if totals.usual_days <= LONGEST_DAYS and len(totals.within(days.past).start):
                return totals
    return None


def dealt_out(sold: Floats, chance: Floats, totals: PeriodTotals, seeds: Ints) -> Floats:
    """Return daily sales that add up to each period's total, in proportion to each day's `chance`.

    An even share would hide how much days differ, and so leave no safety stock. The days are
    drawn as a negative binomial's would fall, given their total, with the dispersion
    (variance / mean) that the series shows from one period to the next.
    """
    lengths = totals.stop - totals.start
    step = np.arange(lengths.max())
    within = step < lengths[:, None]
    day = np.where(within, totals.start[:, None] + step, totals.start[:, None])
    daily = np.zeros_like(sold)
    for row in np.flatnonzero(sold.any(axis=1)):
        total = (sold[row, day] * within).sum(axis=1, dtype=float).round(6)
        rng, units = np.random.default_rng(seeds[row]), total.clip(0)
        weight = chance[row, day] * within
        weight = np.where(weight.any(axis=1, keepdims=True), weight, within).astype(float)
        weight /= weight.sum(axis=1, keepdims=True)
        dispersion = _dispersion(units * lengths.mean() / lengths)
        shape = weight * units[:, None] / max(dispersion - 1, 1e-3)
        drawn = rng.gamma(shape) + 1e-100 * weight
        share = drawn / drawn.sum(axis=1, keepdims=True)
        if (units == np.floor(units)).all():
            dealt = rng.multinomial(units.astype(int), share).astype(float)
        else:  # In hundredths of the total: a tiny amount would count as a day with a sale.
            dealt = units[:, None] * np.diff(share.cumsum(axis=1).round(2), prepend=0)
        daily[row, day[within]] = dealt[within]
        daily[row, totals.stop - 1] += total.clip(max=0)  # More was returned than sold.
    return daily


def _dispersion(totals: Floats) -> float:
    """Return variance / mean from the median change, which a season's start does not sway."""
    sums, changes = totals[1:] + totals[:-1], np.diff(totals)
    squares = np.square(changes[sums > 0]) / sums[sums > 0]
    return float(np.median(squares)) / _MEDIAN_OF_CHI_SQUARE if len(squares) else 1.0


def _with_totals(
    sellers: Floats, units: Floats, edges: Ints, is_edge: Bools, fewest: int
) -> tuple[Ints, bool]:
    """Return which of the weeks or months between `edges` hold totals, and whether to the end."""
    rows, selling_days = (np.add.reduceat(each, edges) for each in (sellers, np.sign(sellers)))
    on_edge = np.maximum.reduceat(sellers * is_edge, edges)
    is_total = (rows > 0) & (on_edge >= SHARE_ON_ONE_DAY * rows) & (selling_days <= 1 + OTHER_DAYS)
    evidence = np.cumsum(np.where(is_total, 1, -np.sign(rows)))
    last = np.flatnonzero(is_total & (evidence == evidence.max()))[-1:].sum()
    is_current = bool(selling_days[last + 1 :].sum() <= OTHER_DAYS)
    at = np.flatnonzero(rows[: last + 1])
    is_enough = evidence.max() >= fewest + (not is_current)
    if not is_enough or np.median(np.add.reduceat(units, edges)[at]) < FEWEST_UNITS:
        return at[:0], is_current
    return at, is_current


def _spans(at: Ints, *, dated_first: bool) -> tuple[Ints, Ints] | None:
    """Return the weeks or months from which and up to which each total counts, if they are even.

    A total reaches as far as its neighbour, as a quarter's does, unless one between them is lost.
    """
    if len(at) < 2:
        return None
    gaps = np.diff(at)
    usual = int(np.median(gaps))
    is_even = (gaps <= _UNEVEN * usual) & (gaps >= usual / _UNEVEN)
    if is_even.mean() < (0.5 if usual == 1 else 0.9) or (usual > 1 and len(gaps) < 3):
        return None
    lengths = np.where(gaps <= _UNEVEN * usual, gaps, usual)
    if dated_first:
        return at, at + np.r_[lengths, usual]
    return at + 1 - np.r_[usual, lengths], at + 1
