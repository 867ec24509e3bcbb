"""What holds for the whole shop, and so for every shard: its locations and their calendars."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import holidays
import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.days import Days
from nightfill.history.periods import Periods
from nightfill.history.series import positions

WEATHER = ("temperature_c", "precipitation_mm")
MOST_EVENT_NAMES = 100  # Bounds the memory of `Calendar.events`.


@dataclass(frozen=True)
class Calendar:
    """What each day is like in each region."""

    region: Ints
    """Each location's row in the arrays below."""
    events: Bools
    """Region by day by name, public holidays included."""
    holiday: Bools
    """By day."""
    weather: dict[str, Floats]
    """Region by day, NaN where unknown. A measure that the table never gives is absent."""

    @property
    def special(self) -> Bools:
        """Whether anything is on: region by day."""
        return np.asarray(self.events.any(axis=2))


@dataclass(frozen=True)
class Shop:
    """The locations, and on which days each traded, reported its sales and was counted."""

    days: Days
    locations: pd.Index
    calendar: Calendar
    sells: Bools
    """Whether a location sells these days, or is about to, unlike a store room."""
    opening_day: Floats
    """The column of a location's `opened_on`; NaN unless it began or begins to sell then."""
    opening: Bools
    """Whether that day is recent or ahead."""
    is_open: Bools
    """Location by day, past and ahead."""
    missing: Bools
    """Location by past day: the sales feed was absent or unsound."""
    counted: Bools
    """Location by past day: the stock was counted."""
    idle: Bools
    """Location by past day: no sales and no count are awaited, as on a public holiday."""
    periods: Periods
    """Where sales come as weekly or monthly totals."""
    has_offers: bool
    has_promotions: bool
    has_warehouses: bool
    traffic_known: dict[str, Bools]
    """For each traffic column that the table gives, the past days on which it does."""
    sales_age_days: Ints
    stale: Bools
    """Whether the location's lines are to be held."""


def build_calendar(
    regions: pd.Series, events: pd.DataFrame, weather: pd.DataFrame, country: str | None, days: Days
) -> Calendar:
    """Return the calendar of locations in these regions. A row without a region holds for all."""
    region, names = pd.factorize(regions, sort=True)
    years = range(days.first.year, days.last.year + 1)
    public = public_holidays(country, years) if country else {}
    feasts = pd.DataFrame({"date": pd.to_datetime(list(public)), "name": list(public.values())})
    rows = pd.concat([events.astype({"name": str, "region": str}), feasts.assign(region="")])
    rows = rows[rows.date.between(days.dates[0], days.dates[-1])]
    # Of a great many names, the rare ones are taken for one kind of event.
    common = rows.name.value_counts().sort_index().nlargest(MOST_EVENT_NAMES).index
    on = [
        _by_region(named.assign(on=1.0), "on", names, days) == 1
        for _, named in rows.groupby(rows.name.where(rows.name.isin(common), ""))
    ]
    return Calendar(
        region=region,
        events=np.stack(on, axis=2) if on else np.zeros((len(names), len(days), 0), bool),
        holiday=days.dates.isin(feasts.date),
        weather={
            name: _by_region(weather.dropna(subset=name), name, names, days)
            for name in WEATHER
            if weather[name].notna().any()
        },
    )


@lru_cache(maxsize=4)
def public_holidays(place: str, years: range) -> dict[date, str]:
    """Return the holidays of a subdivision such as GB-SCT, or those that most of a country keeps.

    The national list alone has only what every subdivision keeps: no Easter Monday in Britain.
    """
    country, _, subdivision = place.partition("-")
    own = holidays.country_holidays(country, subdiv=subdivision or None, years=years)
    parts = () if subdivision else own.subdivisions
    lists = [holidays.country_holidays(country, subdiv=part, years=years) for part in parts]
    kept = Counter(day for each in lists for day in each)
    named = Counter(holiday for each in lists for holiday in each.items())
    common = {
        day: name for (day, name), _ in named.most_common()[::-1] if 2 * kept[day] > len(parts)
    }
    return common | dict(own)


def trading_days(
    locations: pd.Index, open_days: pd.Series, closures: pd.DataFrame, sold: Bools, days: Days
) -> Bools:
    """Return on which days each location sells: location by day.

    What was `sold` outranks the timetable: a location that lately sold on Sundays will again.
    """
    names = days.dates.day_name().str[:3]
    is_open = np.array([names.isin(on.split(",")) | (not on) for on in open_days], bool)
    is_open = is_open.reshape(len(locations), len(days))
    for weekday in range(min(7, days.past)):
        same_weekday = slice(weekday, None, 7)
        lately = sold[:, same_weekday][:, -4:].mean(axis=1) > 0.5
        is_open[lately, same_weekday] = True
    own = closures[(closures.supplier == "")]
    span, day = days.spans(own.starts_on, own.ends_on)
    place = positions(own.location, locations)[span]
    everywhere = (own.location == "").to_numpy()[span]
    is_open[place[place >= 0], day[place >= 0]] = False
    is_open[:, day[everywhere]] = False
    is_open[:, : days.past] |= sold
    return is_open


def marked_days(rows: pd.DataFrame, locations: pd.Index, days: Days) -> Bools:
    """Return where some rows name a `location` and a `date`: location by past day."""
    marked = np.zeros((len(locations), days.past), bool)
    place, day = positions(rows.location, locations), days.column(rows.date)
    within = (place >= 0) & (day >= 0) & (day < days.past)
    marked[place[within], day[within]] = True
    return marked


def _by_region(rows: pd.DataFrame, column: str, regions: pd.Index, days: Days) -> Floats:
    values = np.full((len(regions), len(days)), np.nan, np.float32)
    day, value = days.column(rows.date), rows[column].to_numpy()
    region, within = positions(rows.region, regions), (day >= 0) & (day < len(days))
    general = within & (rows.region == "").to_numpy()
    values[:, day[general]] = value[general]
    own = within & (region >= 0)
    values[region[own], day[own]] = value[own]
    return values
