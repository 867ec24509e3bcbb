"""Every feature, declared once. Quantities are relative to the level, so any scale looks alike."""

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.features import signals as s
from nightfill.features.context import FeatureContext
from nightfill.features.kinds import (
    YEAR,
    Ahead,
    Before,
    Dispersion,
    Feature,
    Formula,
    Highest,
    Less,
    Mean,
    OwnSeasonAhead,
    SameWeekday,
    SeasonAhead,
    Since,
    Slope,
    Versus,
    attribute,
    of_date,
)
from nightfill.features.level import level, level_units, stocked_opportunity
from nightfill.features.origins import ForecastOrigins
from nightfill.features.season import own_weight
from nightfill.history.panel import ATTRIBUTES
from nightfill.history.windows import ratio


def _column(name: str) -> Feature:
    return attribute(
        name,
        f"the product's `{name}`",
        lambda context: context.history.panel.series[name].to_numpy(),
    )


def _stocked_sales(days: int) -> Feature:
    return Formula(
        f"stocked_sales_{days}d",
        f"demand on a usual day, likely stock-outs aside, over the last {days} days",
        lambda origins: ratio(origins.total(s.SALES, -days, 0), stocked_opportunity(origins, days)),
    )


def _borrowed(others: s.Signal, short: int, long: int) -> Feature:
    def rate(origins: ForecastOrigins) -> Floats:
        change = ratio(origins.mean(others, -short, 0), origins.mean(others, -long, 0))
        return origins.mean(s.SALES, -long, 0) * change

    doc = f"demand over the last {long} days, scaled by the {short}-day change in `{others.name}`"
    return Formula(f"sales_{long}d_as_{others.name}_{short}d", doc, rate)


def _age_days(origins: ForecastOrigins) -> Floats:
    start = origins.context.history.start[origins.series]
    return np.where(start == 0, YEAR, (origins.day - start).clip(max=YEAR)).astype(float)


def _volume_litres(context: FeatureContext) -> Floats:
    series = context.history.panel.series
    return np.asarray(series.length_cm * series.width_cm * series.height_cm / 1000)


def _price_in_category(context: FeatureContext) -> Floats:
    market, regular = context.patterns.market, context.history.panel.prices.regular
    usual = ratio(market["category_log_price"], market["category_priced"])[context.category]
    return np.asarray(np.log(np.where(regular > 0, regular, np.nan)) - usual)


def _locations_of_sku(context: FeatureContext) -> Floats:
    sku = context.history.panel.series.sku_code.to_numpy()
    return np.asarray(np.bincount(sku)[sku], float)


LEVEL = Formula("level", "the level", level)
LEVEL_UNITS = Formula(
    "level_units", "the weighted units sold from which the level is estimated", level_units
)
COLD_START_VARIANCE = Formula(
    "likes_doubt",
    "the relative variance of a new product's level around that of similar products",
    lambda origins: np.full(len(origins), origins.context.patterns.cold_start.variance),
    scope="category",
)
LAST_RATE = Formula(
    "rate_until_last_sale",
    "demand on a usual day, over the 91 days up to the last sale",
    lambda origins: origins.mean_until_last_sale(s.SALES, 91),
)
SALES_MISSED = Formula(
    "sales_missed",
    "the days with a sale that were expected since the last sale",
    lambda origins: origins.since(s.SELLING, s.SEEN) * origins.mean_until_last_sale(s.SELLING, 91),
)
AGE = Formula(
    "age_days",
    "days since the launch, up to a year; a year for what is older than the history",
    _age_days,
)
OWN_SEASON = Versus(OwnSeasonAhead(), LEVEL)
OWN_SEASON_WEIGHT = Formula(
    "own_season_weight", "how far the sku's own season has come true", own_weight
)
SHAPE_AHEAD = Versus(Ahead(s.SHAPE), Mean(s.SHAPE, 28))
TRAFFIC = (s.VIEWS, s.CART_ADDS, s.FAVOURITES)
USUAL_PRICE = Mean(s.PRICE, 28)

CATALOGUE: dict[str, tuple[Feature, ...]] = {
    "Recent sales": (
        LEVEL,
        LEVEL_UNITS,
        *(
            Versus(Mean(s.SALES, days), LEVEL)
            for days in (1, 2, 3, 5, 7, 14, 21, 28, 42, 56, 91, 182, YEAR)
        ),
        *(Versus(_stocked_sales(days), LEVEL) for days in (28, 56, 112, YEAR, 2 * YEAR)),
        *(Versus(Mean(s.UNITS, days), LEVEL) for days in (7, 28, 91, 182, YEAR)),
        *(Versus(Mean(s.SALES, 7, lag), LEVEL) for lag in (7, 14, 21, 28)),
        *(Versus(Mean(s.SALES, 28, lag), LEVEL) for lag in (28, 56, 84)),
    ),
    "Trend": (
        *(Versus(Slope(s.SALES, days), LEVEL) for days in (7, 28, 91)),
        *(
            Versus(Mean(s.SALES, short), Mean(s.SALES, long))
            for short, long in ((3, 14), (7, 28), (28, 91), (91, YEAR))
        ),
    ),
    "A year ago": (
        Versus(Mean(s.SALES, 7, YEAR), LEVEL),
        Versus(Mean(s.SALES, 28, YEAR), LEVEL),
        Versus(Ahead(s.SALES, year_ago=True), LEVEL),
        Versus(Ahead(s.SALES, year_ago=True), Mean(s.SALES, 28, YEAR)),
        Versus(Mean(s.SALES, 28, YEAR - 28), Mean(s.SALES, 56, YEAR)),
        Versus(Ahead(s.SALES_ELSEWHERE, year_ago=True), Mean(s.SALES_ELSEWHERE, 28, YEAR)),
        SeasonAhead(),
        OWN_SEASON,
        OWN_SEASON_WEIGHT,
        Versus(Ahead(s.UNITS, year_ago=True), LEVEL),
        Versus(Ahead(s.UNITS, year_ago=True), Mean(s.UNITS, 91, YEAR)),
        Versus(Ahead(s.CATEGORY_SALES, year_ago=True), Mean(s.CATEGORY_SALES, 56, YEAR)),
    ),
    "Lumpiness": (
        *(Dispersion(days) for days in (7, 28, 91, YEAR)),
        *(Dispersion(days, weekly=True) for days in (28, 91)),
        *(Versus(Highest(s.UNITS, days), LEVEL) for days in (7, 28, 91, YEAR)),
        *(Versus(Highest(s.UNITS, days, weekly=True), LEVEL) for days in (28, 91, YEAR)),
        Highest(s.UNITS, YEAR),
        Mean(s.RETURNS, 91),
    ),
    "Intermittency": (
        *(Mean(s.SELLING, days) for days in (7, 14, 28, 91, YEAR)),
        *(
            Versus(Mean(s.SELLING, short), Mean(s.SELLING, long))
            for short, long in ((7, 56), (28, YEAR))
        ),
        *(Mean(s.SALE_SIZE, days) for days in (28, 91, YEAR)),
        Versus(Mean(s.SALE_SIZE, 14), Mean(s.SALE_SIZE, 182)),
        Since(s.SELLING),
        Since(s.SELLING_ELSEWHERE),
        SALES_MISSED,
        LAST_RATE,
    ),
    "Availability": (
        *(Mean(s.IN_STOCK, days) for days in (1, 7, 28, 91)),
        *(Mean(s.LIKELY_OUT, days) for days in (28, 91, YEAR)),
        Mean(s.SEEN, 7),
        Mean(s.SEEN, 28),
    ),
    "Traffic": (
        *(
            Versus(Mean(signal, short), Mean(signal, long))
            for signal in TRAFFIC
            for short, long in ((1, 28), (3, 28), (7, 28), (28, 91))
        ),
        *(
            Versus(Mean(s.UNITS, days), Mean(signal, days))
            for signal in TRAFFIC
            for days in (7, 28)
        ),
        *(
            Versus(Mean(signal, days), Mean(s.VIEWS, days))
            for signal in TRAFFIC[1:]
            for days in (7, 28)
        ),
    ),
    "Price and promotions": (
        attribute(
            "regular_price",
            "the regular price",
            lambda context: context.history.panel.prices.regular,
            "prices",
        ),
        attribute(
            "price_in_category", "log(regular price / the category's)", _price_in_category, "prices"
        ),
        *(Less(Mean(s.PRICE, days), Mean(s.PRICE, 91)) for days in (1, 7, 28)),
        Less(Mean(s.PRICE, 1), Mean(s.PRICE, 7, 7)),
        Less(USUAL_PRICE, Mean(s.PRICE, YEAR)),
        *(Less(Ahead(s.PRICE), Mean(s.PRICE, days)) for days in (7, 28, 182)),
        Less(Ahead(s.PRICE), Mean(s.PAID, 28)),
        *(
            Less(Mean(paid, 56), Mean(asked, 56))
            for paid, asked in ((s.PAID, s.PRICE), (s.PAID_ELSEWHERE, s.PRICE_ELSEWHERE))
        ),
        Less(Ahead(s.PRICE_ELSEWHERE), Mean(s.PRICE_ELSEWHERE, 14)),
        Less(Ahead(s.LIFT), Mean(s.LIFT, 28)),
        Less(Ahead(s.CATEGORY_CUT), Mean(s.CATEGORY_CUT, 28)),
        *(Mean(s.PROMOTED, days) for days in (1, 7, 28, 182)),
        Since(s.PROMOTED),
        *(Versus(Mean(s.PROMOTED_SALES, days), Mean(s.SALES, days)) for days in (91, YEAR)),
        Versus(Mean(s.UNPROMOTED_SALES, 56), LEVEL),
        Ahead(s.LIFT),
        Ahead(s.PRICE),
        Ahead(s.PROMOTED),
        Less(Ahead(s.PROMOTED), Mean(s.PROMOTED, 14)),
        Ahead(s.PROMOTED, year_ago=True),
        Less(Ahead(s.CATEGORY_PROMOTED), Mean(s.CATEGORY_PROMOTED, 28)),
    ),
    "Competitors": (
        *(Less(Mean(s.PRICE, days), Mean(s.COMPETITOR, days)) for days in (1, 7, 28)),
        *(Less(Mean(s.COMPETITOR, 1), Mean(s.COMPETITOR, days)) for days in (7, 28, 91)),
        Less(Ahead(s.PRICE), Mean(s.COMPETITOR, 1)),
    ),
    "Category and location": (
        *(Versus(Mean(s.UNITS, days), Mean(s.CATEGORY_SALES, days)) for days in (7, 28, 182)),
        Mean(s.CATEGORY_LISTED, 1),
        Versus(Mean(s.CATEGORY_LISTED, 1), Mean(s.CATEGORY_LISTED, 28)),
        Mean(s.CATEGORY_SALES, 182),
        Versus(Mean(s.CATEGORY_SALES, 7), Mean(s.CATEGORY_SALES, 56)),
        Mean(s.LOCATION_SALES, 182),
        Versus(Mean(s.LOCATION_SALES, 7), Mean(s.LOCATION_SALES, 56)),
    ),
    "The same sku elsewhere": (
        attribute(
            "locations_of_sku", "the locations that have the sku", _locations_of_sku, "sales"
        ),
        *(Versus(Mean(s.SALES_ELSEWHERE, days), LEVEL) for days in (28, 182)),
        *(
            Versus(Mean(s.SALES_ELSEWHERE, short), Mean(s.SALES_ELSEWHERE, long))
            for short, long in ((1, 28), (3, 28), (7, 28), (14, 91), (28, YEAR))
        ),
        *(Versus(Mean(s.SALES_NEARBY, days), Mean(s.SALES_NEARBY, 28)) for days in (2, 7)),
        *(
            Versus(_borrowed(s.SALES_ELSEWHERE, *days), LEVEL)
            for days in ((3, 28), (7, 56), (14, 182))
        ),
        Versus(_borrowed(s.SALES_NEARBY, 5, 42), LEVEL),
        *(Mean(s.SEEN_ELSEWHERE, days) for days in (2, 14)),
        Mean(s.SELLING_ELSEWHERE, 7),
        Versus(Mean(s.SELLING_ELSEWHERE, 7), Mean(s.SELLING_ELSEWHERE, 91)),
    ),
    "Product": (
        *map(_column, ATTRIBUTES),
        attribute("volume_litres", "length times width times height", _volume_litres),
        AGE,
        Versus(
            attribute("likes_level", "the level of similar products", lambda s: s.similar_level),
            LEVEL,
        ),
        COLD_START_VARIANCE,
        Versus(Ahead(s.LAUNCH_AND_GROWTH), Mean(s.LAUNCH_AND_GROWTH, 7)),
    ),
    "Calendar": (
        of_date("day_of_year", "the day of the year", lambda dates: dates.day_of_year),
        of_date("day_of_month", "the day of the month", lambda dates: dates.day),
        of_date("weekday", "the day of the week", lambda dates: dates.day_of_week),
        SHAPE_AHEAD,
        Versus(Mean(s.SHAPE, 7), Mean(s.SHAPE, 91)),
        *(
            feature
            for signal in (s.EVENTS, s.HOLIDAYS)
            for feature in (Ahead(signal), Mean(signal, 7))
        ),
    ),
    "Weather": (
        Ahead(s.TEMPERATURE),
        Ahead(s.PRECIPITATION),
        Less(Ahead(s.TEMPERATURE), Mean(s.TEMPERATURE, 14)),
        Less(Ahead(s.PRECIPITATION), Mean(s.PRECIPITATION, 14)),
    ),
}
"""The features by family."""

_ALL = [feature for family in CATALOGUE.values() for feature in family]
FEATURES = tuple(sorted(_ALL, key=lambda feature: feature.by_bucket))
"""The models' columns: those of the morning first, then those of the days forecast."""

DAILY = (
    Ahead(s.PRICE),
    *(Less(Ahead(s.PRICE), Mean(s.PRICE, days)) for days in (1, 3, 7, 14, 28, 56)),
    Less(Ahead(s.PRICE), Mean(s.PAID, 28)),
    Less(Ahead(s.PRICE), Before(s.PRICE, 1)),
    Ahead(s.PRICE_ELSEWHERE),
    *(Less(Ahead(s.PRICE_ELSEWHERE), Mean(s.PRICE_ELSEWHERE, days)) for days in (1, 14)),
    Less(Ahead(s.LIFT), Mean(s.LIFT, 14)),
    Less(Ahead(s.PROMOTED), Mean(s.PROMOTED, 14)),
    *(Versus(SameWeekday(one, 6), Mean(one, 42)) for one in (s.SALES, s.SALES_ELSEWHERE)),
)


def price_slope(feature: Feature) -> int:
    """Return 1 if a feature rises with the planned price, -1 if it falls, and else 0."""
    plan = feature.a if isinstance(feature, Less) else feature
    return (plan == Ahead(s.PRICE)) - (plan == Ahead(s.LIFT))
