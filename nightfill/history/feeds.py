"""Telling a quiet day from a sales feed that was absent, cut short or loaded twice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Floats, Ints
from nightfill.history.cleaning import IMPLAUSIBLE
from nightfill.history.days import Days, latest
from nightfill.history.panel import TRAFFIC
from nightfill.history.series import Tables
from nightfill.history.windows import ratio

BUSY_UNITS = 5
"""A weekday that sells this much in three weeks of four does not pass without a sale."""
RECENT_WEEKS = 8
ROWS_TO_JUDGE = 30
"""Fewer products a day than this say too little about the feed."""
PARTIAL_SHARE = 0.6
SHUT_SHARE = 0.1


@dataclass(frozen=True)
class Faults:
    """The days whose sales cannot be trusted: location by past day."""

    absent: Bools
    partial: Bools
    doubled: Bools
    all_but_shut: Bools
    """An event with next to no trade. That is no fault, but it says nothing of demand either."""

    @property
    def any(self) -> Bools:
        """Days with a fault of any kind."""
        return self.absent | self.partial | self.doubled


def tally(tables: Tables, days: Days) -> pd.DataFrame:
    """Count one shard's rows by location and day. Counts are whole, so shards add up exactly."""
    sales, stock, traffic = _daily_totals(tables["sales"], days), tables["stock"], tables["traffic"]
    quantity = sales.quantity.to_numpy()
    counts = [
        _count(sales, days, sellers=None, odd=quantity % 2 != 0, units=np.rint(abs(quantity))),
        _count(tables["availability"], days, spoken_for=None),
        _count(stock, days, stocked=stock.on_hand.to_numpy() > 0),
        _count(traffic, days, **{name: traffic[name].notna().to_numpy() for name in TRAFFIC}),
    ]
    return pd.concat(counts, axis=1).fillna(0)


def add_tallies(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Return the counts of two shards together."""
    return first.add(second, fill_value=0)


def by_day(counts: pd.Series, locations: pd.Index, days: Days) -> Floats:
    """Return one of a tally's columns as a location-by-day array."""
    table = np.zeros((len(locations), days.past))
    place = locations.get_indexer(counts.index.get_level_values("location"))
    table[place[place >= 0], counts.index.get_level_values("day").to_numpy(int)[place >= 0]] = (
        counts[place >= 0]
    )
    return table


def find_faults(
    counts: pd.DataFrame,
    locations: pd.Index,
    days: Days,
    *,
    trading: Bools,
    counted: Bools,
    special: Bools,
) -> Faults:
    """Judge each trading day of each location against its usual for that weekday.

    An empty day is no fault where `availability` speaks for it, or the shelves were bare. Events
    and holidays may be as quiet as they like, but not empty.
    """
    sellers, odd, units, spoken_for, stocked = (
        by_day(counts[name], locations, days)
        for name in ("sellers", "odd", "units", "spoken_for", "stocked")
    )
    sold = sellers > 0
    started = latest(sold) >= 0
    active = trading & started & (latest(sold[:, ::-1])[:, ::-1] >= 0)
    usual_units = np.fmax(
        _lower_quartile(units, active, None), _lower_quartile(units, active, RECENT_WEEKS)
    )
    # Bare shelves explain the whole silence that they are part of.
    bare = counted & (stocked == 0) & ~sold
    bare_later = latest(bare[:, ::-1]) > latest(sold[:, ::-1])
    explained = (spoken_for > 0) | bare_later[:, ::-1]
    silent = trading & started & ~sold & ~explained
    absent = silent & (usual_units >= BUSY_UNITS) | _long_silence(units, sold, active, silent)

    usual_sellers = _lower_quartile(sellers, active, RECENT_WEEKS)
    judged = sold & (usual_sellers >= ROWS_TO_JUDGE)
    partial = judged & ~special & (sellers < PARTIAL_SHARE * usual_sellers)
    # A busy day can be twice the usual, but only a day loaded twice has nothing but even totals.
    usually_odd = ratio(odd.sum(axis=1), sellers.sum(axis=1), 0)[:, None] > 0.3
    all_but_shut = special & sold & (sellers < SHUT_SHARE * _lower_quartile(sellers, active, None))
    return Faults(absent, partial, judged & usually_odd & (odd == 0), all_but_shut)


def age_in_days(missing: Bools, sound: Bools) -> Ints:
    """Return how many `missing` days each location has had since its last `sound` one."""
    since = np.arange(missing.shape[1]) > latest(sound)[:, -1:]
    age: Ints = (missing & since).sum(axis=1)
    return age


def _daily_totals(sales: pd.DataFrame, days: Days) -> pd.DataFrame:
    sku, location = (sales[name].cat.codes.to_numpy(np.int64) for name in ("sku", "location"))
    series = pd.factorize(sku * len(sales.location.cat.categories) + location)[0]
    cell = series * days.past + days.column(sales.date)
    totals = np.bincount(cell, sales.quantity.to_numpy())
    a_row = np.full(len(totals), -1)
    a_row[cell] = np.arange(len(cell))
    filled = a_row >= 0
    return sales.iloc[a_row[filled]].assign(quantity=totals[filled].round(6))


def _count(rows: pd.DataFrame, days: Days, **weights: Floats | Bools | None) -> pd.DataFrame:
    location = rows.location.cat
    cells = location.codes.to_numpy(np.int64) * days.past + days.column(rows.date)
    index = pd.MultiIndex.from_product(
        [location.categories.astype(str), range(days.past)], names=["location", "day"]
    )
    counts = {name: np.bincount(cells, weight, len(index)) for name, weight in weights.items()}
    return pd.DataFrame(counts, index, dtype=float)


def _long_silence(units: Floats, sold: Bools, active: Bools, silent: Bools) -> Bools:
    """Return the days since the last sale, where each could be empty by chance but not all."""
    weekday = np.arange(sold.shape[1]) % 7
    on = (weekday[:, None] == np.arange(7)).astype(float)
    days = active @ on
    empty_share = ((active & ~sold) @ on + 0.5) / (days + 1)
    chance = np.maximum(empty_share, np.exp(-ratio((units * active) @ on, days, 0)))[:, weekday]
    since: Bools = silent & ~active & (chance < 0.5)
    unlikely: Bools = (np.log(chance) * since).sum(axis=1, keepdims=True) < np.log(IMPLAUSIBLE)
    return since & unlikely


def _lower_quartile(values: Floats, active: Bools, weeks: int | None) -> Floats:
    """Return for each day the lower quartile of its weekday, over the active days.

    With `weeks`, only a location's last so many weeks are used, and earlier days get NaN. A
    weekday seen under three times takes the quartile of all days.
    """
    day = np.arange(values.shape[1])
    covered = day > latest(active)[:, -1:] - 7 * (weeks or len(day))
    seen = pd.DataFrame(np.where(active & covered, values, np.nan).T)
    by_weekday = seen.groupby(day % 7)
    quartile = by_weekday.quantile(0.25).where(by_weekday.count() >= 3, seen.quantile(0.25), axis=1)
    return np.where(covered, quartile.to_numpy()[day % 7].T, np.nan)
