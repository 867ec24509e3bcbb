"""The world around the demo shop: its calendar, weather and prices, and the demand they make."""

from dataclasses import dataclass

import holidays
import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints

COUNTRY = "GB"
REGIONS = ("North", "South")
FESTIVAL_REGION = "South"
STORE_WEEK = np.array([0.85, 0.8, 0.85, 0.95, 1.2, 1.45, 0.9])
WEB_WEEK = np.array([1.2, 1.05, 1.0, 1.05, 0.95, 0.7, 1.05])
DISPLAY_LIFT = 1.2
"""What a promotion's shelf space adds, beside its price."""
COMPETITOR_ELASTICITY = 0.5
RAIN_LIFT_PER_MM = 0.01
"""Rain moves shoppers from the stores to the web shop."""
NOISE_SHAPE = 12
"""Of the gamma factor on each day's rate, which makes the counts negative binomial."""


@dataclass(frozen=True)
class DemoCalendar:
    """What each day is like. Every array ends in the day axis."""

    dates: pd.DatetimeIndex
    week: Ints
    """Weeks begin on Monday, and count from the first date's."""
    summer: Floats
    """1 in the middle of July, -1 in the middle of January."""
    feast: Floats
    """How much shoppers stock up for a coming holiday; 1 on the eve of an ordinary one."""
    festival: Bools
    christmas: Bools
    warmth_c: Floats
    """Per region: degrees above what is usual for the season."""
    rain_mm: Floats

    def falls_on(self, weekdays: pd.Series) -> Bools:
        """Return, for each list such as "Mon,Thu", which of the dates it names."""
        names = self.dates.strftime("%a")
        return np.asarray(weekdays.str.get_dummies(",").reindex(columns=names).eq(1))

    def trading_days(self, locations: pd.DataFrame) -> Bools:
        """Return the days on which each location is open."""
        return self.falls_on(locations.open_days) & ~self.christmas


def make_calendar(dates: pd.DatetimeIndex, rng: np.random.Generator) -> DemoCalendar:
    """Return the holidays, a summer food festival and spells of weather."""
    public = holidays.country_holidays(COUNTRY, years=set(dates.year))
    christmas = (dates.month == 12) & (dates.day == 25)
    importance = dates.isin(pd.to_datetime(list(public))) + 1.0 * christmas
    feast = sum(np.roll(importance, -days) * share for days, share in enumerate((1, 0.6, 0.3), 1))
    by_region = (len(REGIONS), len(dates))
    return DemoCalendar(
        dates=dates,
        week=(np.arange(len(dates)) + dates[0].weekday()) // 7,
        summer=np.cos(2 * np.pi * (dates.day_of_year.to_numpy() - 196) / 365.25),
        feast=np.minimum(feast, 2),
        festival=dates.month.isin([5, 7, 9]) & (dates.day >= 12) & (dates.day <= 14),
        christmas=christmas,
        warmth_c=2.5 * _drift((1, len(dates)), 0.8, rng) + _drift(by_region, 0.5, rng),
        rain_mm=rng.exponential(5, by_region) * (rng.random(by_region) < 0.4),
    )


@dataclass(frozen=True)
class WeeklyOffers:
    """What changes from week to week. Every array is product by week."""

    discount: Floats
    price: Floats
    competitor_price: Floats
    buzz: Floats
    """The log of shoppers' interest. It shows in the traffic a week before it does in sales."""
    appeal: Floats
    """The factor by which all of these move demand."""


def make_weeks(
    products: pd.DataFrame, calendar: DemoCalendar, today: int, rng: np.random.Generator
) -> WeeklyOffers:
    """Return promotions, a price rise a year, a competitor's prices, and drifting interest."""
    shape = (len(products), calendar.week[-1] + 2)
    price_now = products.price.to_numpy()[:, None]
    discount = rng.choice([0, 0.1, 0.2, 0.25, 0.33], shape, p=[0.93, 0.02, 0.02, 0.02, 0.01])
    weeks_ago = calendar.week[today] - np.arange(shape[1])
    rises_since = (weeks_ago + rng.integers(0, 52, (shape[0], 1))).clip(0) // 52
    regular = (price_now * 0.95**rises_since * 20).round() / 20
    price = (regular * (1 - discount)).round(2)
    competitor_cut = rng.choice([0, 0.15, 0.3], shape, p=[0.92, 0.05, 0.03])
    competitor_price = (
        regular * rng.uniform(0.94, 1.06, (shape[0], 1)) * (1 - competitor_cut)
    ).round(2)
    buzz = 0.15 * _drift(shape, 0.85, rng)
    appeal = (
        (price / price_now) ** -products.elasticity.to_numpy()[:, None]
        * np.where(discount > 0, DISPLAY_LIFT, 1)
        * (competitor_price / regular) ** COMPETITOR_ELASTICITY
        * np.exp(buzz)
    )
    return WeeklyOffers(discount, price, competitor_price, buzz, appeal)


def draw_demand(
    products: pd.DataFrame,
    locations: pd.DataFrame,
    calendar: DemoCalendar,
    weeks: WeeklyOffers,
    rng: np.random.Generator,
) -> Ints:
    """Return what shoppers want, by day, product and location."""
    taste = rng.lognormal(0, 0.2, (len(products), len(locations)))
    level = np.outer(products.daily_units, locations.footfall) * taste
    footfall = _footfall(locations, calendar)
    warmth_c = calendar.warmth_c[_region_rows(locations)]
    summer_lift, feast_lift, lift_per_degree, first_day, last_day = (
        products[["summer_lift", "feast_lift", "lift_per_degree", "first_day", "last_day"]]
        .to_numpy(float)
        .T
    )

    demand = np.empty((len(calendar.dates), *level.shape), np.int16)
    for day, week in enumerate(calendar.week):
        # A launch starts at half of its later rate, and gets there within a month.
        life = np.minimum(0.5 + (day - first_day) / 60, 1) * (first_day <= day) * (day <= last_day)
        season = np.exp(summer_lift * calendar.summer[day] + feast_lift * calendar.feast[day])
        rate = level * np.outer(life * season * weeks.appeal[:, week], footfall[:, day])
        rate *= np.exp(np.outer(lift_per_degree, warmth_c[:, day]))
        demand[day] = rng.poisson(rate * rng.gamma(NOISE_SHAPE, 1 / NOISE_SHAPE, rate.shape))
    return demand


def _footfall(locations: pd.DataFrame, calendar: DemoCalendar) -> Floats:
    """Return each location's shoppers on each day, relative to its usual number."""
    online = (locations.location == "Online").to_numpy()[:, None]
    weekday = calendar.dates.day_of_week
    rain = RAIN_LIFT_PER_MM * calendar.rain_mm[_region_rows(locations)]
    festive = (locations.region == FESTIVAL_REGION).to_numpy()[:, None] & calendar.festival
    usual = np.where(online, WEB_WEEK[weekday] * np.exp(rain), STORE_WEEK[weekday] * np.exp(-rain))
    return np.asarray(usual * np.where(festive, 1.35, 1) * calendar.trading_days(locations))


def _region_rows(locations: pd.DataFrame) -> Ints:
    return np.asarray(np.searchsorted(REGIONS, locations.region.to_numpy(str)))


def _drift(shape: tuple[int, int], memory: float, rng: np.random.Generator) -> Floats:
    """Return rows of an autoregression with unit variance: x[t] = memory x[t - 1] + noise."""
    steps = rng.standard_normal(shape[::-1])
    for step in range(1, len(steps)):
        steps[step] = memory * steps[step - 1] + np.sqrt(1 - memory**2) * steps[step]
    return steps.T
