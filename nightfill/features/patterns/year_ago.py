"""Each product's rate of sale on the matching day of earlier years.

The matching day has the same date. For a product that sells up to an event and then drops, it lies
as far from that event, so Easter eggs move with Easter.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.off_season import off_season
from nightfill.history.windows import RunningTotal, ratio, runs_of

YEAR_DAYS = 365
EARLIER_YEAR_WEIGHT = 0.4  # Of the year before last, where the history has it.
SMOOTHED_DAYS = 21
DETAIL_DEVIATIONS = 3.0
"""Half is kept of a difference of so many standard deviations."""
STEADY_DEVIATION = 0.15
"""The relative deviation of a week's sales that remains however much a product sells."""
RUN_UP_DAYS, AFTER_DAYS = (7, 21), 14
EVENT_DEVIATIONS = 3.0
"""A product follows an event if each run-up outsold the days after by so many deviations."""
MOVED_DAYS = (-35, 14)
"""The days around an event's end that move with it."""
FURTHEST_MOVE_DAYS = 35  # Easter's.


def year_ago_rates(
    sold: Floats, expected: Floats, shape: Floats, dates: pd.DatetimeIndex, events: Bools
) -> Floats:
    """Return sold / expected on the matching days: product by day, past and ahead, or NaN.

    `shape` is the day shape that `expected` holds, past and ahead. `events` is day by name.
    """
    past = sold.shape[1]
    by_date = np.asarray((dates - pd.DateOffset(years=1) - dates[0]).days)
    source, rates = np.tile(by_date, (len(sold), 1)), _denoised(sold, expected)
    carried = np.ones(source.shape, np.float32)
    for follows, days, matching in _moves(sold, expected, events, by_date):
        source[np.ix_(follows, days)] = matching
        # The product's own answer to the event takes the place of its category's.
        own = _without_weekdays(shape[follows])
        carried[np.ix_(follows, days)] = ratio(own[:, matching], own[:, days], 1)
        # An event's days differ sharply, so their week stands in only for a day not seen.
        seen = np.ix_(follows, matching[matching < past])
        units, usual = (one[seen] + 0.01 * _sum(one[seen], 7) for one in (sold, expected))
        sharp = ratio(units, usual)
        rates[seen] = np.where(np.isnan(sharp), rates[seen], sharp)

    def at(values: Floats) -> Floats:
        matched = np.take_along_axis(values, source.clip(0, past - 1), axis=1) * carried
        return np.where((source >= 0) & (source < past), matched, np.float32(np.nan))

    last_year = at(rates)
    if len(dates) <= 2 * YEAR_DAYS:
        return last_year
    both = ~np.isnan(last_year[:, :past] + rates)
    now, then = ((np.nan_to_num(one) * both).sum(axis=1) for one in (rates, last_year[:, :past]))
    growth = ratio(now, then)
    earlier = at(last_year[:, :past]) * growth.clip(max=2).astype(np.float32)[:, None]
    return np.asarray(last_year + EARLIER_YEAR_WEIGHT * np.nan_to_num(earlier - last_year))


def beyond_chance(sold: Floats, mean: Floats) -> Floats:
    """Return sold - mean where that stands out, and next to nothing where chance explains it."""
    surprise = np.square(np.square(_deviations(sold, mean)))
    return np.asarray((sold - mean) * surprise / (surprise + DETAIL_DEVIATIONS**4))


def _denoised(sold: Floats, expected: Floats) -> Floats:
    """Return a smooth rate that keeps the weeks and days that stand out beyond chance."""
    resting = off_season(sold > 0, np.arange(len(sold)))
    expected = expected * ~resting
    around = [_sum(_sum(one, SMOOTHED_DAYS), SMOOTHED_DAYS) for one in (sold, expected)]
    rate = ratio(around[0], around[1], 0).clip(0)
    weeks = _sum(sold, 7), _sum(expected, 7)
    for seen, usual in (weeks, (sold, expected)):
        rate = (rate + ratio(beyond_chance(seen, usual * rate), usual, 0)).clip(0)
    return np.select([resting, weeks[1] > 1e-4], [0, rate], np.nan).astype(np.float32)


def _moves(
    sold: Floats, expected: Floats, events: Bools, by_date: Ints
) -> Iterator[tuple[Bools, Ints, Ints]]:
    """Yield the products that follow an event, some days, and the days that match those."""
    name, _, end = runs_of(events.T)
    totals, rows = (RunningTotal(sold), RunningTotal(expected)), np.arange(len(sold))[:, None]
    found = []
    for one in np.unique(name):
        ends = end[name == one]
        # What comes every week or month is in the day shape.
        if len(ends) < 2 or len(ends) > 2 * (len(by_date) // YEAR_DAYS + 1):
            continue
        after, *run_ups = (
            [total.between(rows, ends + first, ends + last) for total in totals]
            for first, last in ((0, AFTER_DAYS), *((-days, 0) for days in RUN_UP_DAYS))
        )
        rate = np.where(ends + AFTER_DAYS <= sold.shape[1], ratio(after[0] + 1, after[1]), np.nan)
        rush = np.fmax(*(_deviations(seen, usual * rate) for seen, usual in run_ups))
        found.append((ends, np.nan_to_num(np.fmin.reduce(rush, axis=1))))
    for ends, rush in found:
        for day in ends[by_date[ends - 1] >= 0]:
            # Of events close together, a product follows the one that it shows most clearly.
            rivals = [other for near, other in found if abs(near - day).min() <= max(RUN_UP_DAYS)]
            follows = (rush > EVENT_DEVIATIONS) & (rush >= np.max(rivals, axis=0))
            moved = ends - 1 - by_date[day - 1]
            shift = moved[abs(moved).argmin()]
            if follows.any() and abs(shift) <= FURTHEST_MOVE_DAYS:
                days = day + np.arange(MOVED_DAYS[0] + min(shift, 0), MOVED_DAYS[1] + max(shift, 0))
                # The days that the event moves onto change places with it.
                matching = np.roll(days, -shift) + by_date[day - 1] - (day - 1)
                known = (days < len(by_date)) & (matching >= 0)
                yield follows, days[known], matching[known]


def _without_weekdays(shape: Floats) -> Floats:
    usual = np.column_stack([shape[:, weekday::7].mean(axis=1) for weekday in range(7)])
    return ratio(shape, usual[:, np.arange(shape.shape[1]) % 7], 1)


def _deviations(sold: Floats, mean: Floats) -> Floats:
    return np.asarray((sold - mean) / np.sqrt(1 + mean + np.square(STEADY_DEVIATION * mean)))


def _sum(values: Floats, days: int) -> Floats:
    return np.asarray(uniform_filter1d(values, days, axis=1, mode="constant") * days)
