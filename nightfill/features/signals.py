"""The daily signals that features summarise."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nightfill.core.arrays import Bools, Floats
from nightfill.features.context import FeatureContext, Scope
from nightfill.features.patterns.lift import price_effect
from nightfill.history.windows import adder

Daily = Floats | Bools


@dataclass(frozen=True, eq=False)
class Signal:
    """Something measured on each day.

    Its mean over some days is its total divided by the total of `per`. Without `per`, the mean is
    over the days on which it is known. `values` gives None where its table is absent.
    """

    name: str
    doc: str
    values: Callable[[FeatureContext], Daily | None]
    per: "Signal | None" = None
    table: str = "sales"
    scope: Scope = "series"
    detected_late: bool = False
    """Whether it marks likely stock-outs, which must not leak to a morning early in the run."""
    others: "tuple[Signal, bool] | None" = None
    """The signal that it sums over the sku's other locations, and whether only those nearby."""


def _market(name: str, doc: str, per: Signal | None = None, table: str = "sales") -> Signal:
    scope: Scope = "category" if name.startswith("category") else "location"
    return Signal(name, doc, lambda context: context.patterns.market.get(name), per, table, scope)


def _traffic(name: str, doc: str) -> Signal:
    return Signal(
        name, doc, lambda context: context.history.panel.traffic.get(name), table="traffic"
    )


def _weather(name: str, doc: str) -> Signal:
    def values(context: FeatureContext) -> Floats | None:
        return context.shop.calendar.weather.get(name)

    return Signal(name, doc, values, table="weather", scope="region")


def _elsewhere(signal: Signal, per: Signal | None = None, *, nearby: bool = False) -> Signal:
    def values(context: FeatureContext) -> Floats | None:
        own = signal.values(context)
        if own is None or len(context.shop.locations) < 2:
            return None
        group, known = context.sku_groups(nearby=nearby), np.nan_to_num(own)
        return np.asarray((adder(group) @ known)[group] - known)

    name, where = ("nearby", " in the region") if nearby else ("elsewhere", "")
    doc = f"{signal.doc} at the sku's other locations{where}"
    return Signal(f"{signal.name}_{name}", doc, values, per, signal.table, others=(signal, nearby))


def _sales_while(name: str, when: str, *, on: bool) -> Signal:
    def part(whole: Signal, per: Signal | None = None) -> Signal:
        def values(context: FeatureContext) -> Floats | None:
            promoted, past = context.history.panel.prices.promoted, context.shop.days.past
            daily = whole.values(context)
            if promoted is None or daily is None:
                return None
            return np.asarray(daily[:, :past] * (promoted[:, :past] == on))

        return Signal(f"{name}_{whole.name}", f"{whole.doc} {when}", values, per, "promotions")

    return part(SALES, part(OPPORTUNITY))


def _price(context: FeatureContext) -> Floats:
    prices = context.history.panel.prices
    # Without a price, a promotion's discount still says how far it is cut.
    said = prices.known | (prices.daily != 1).any(axis=1)
    return np.where(said[:, None], prices.stated_log_ratio, np.float32(np.nan))


def _log_lift(context: FeatureContext) -> Floats:
    """Leave out the lift of prices paid, which would tell a training row what then sold."""
    prices, logs = context.history.panel.prices, np.log(context.lift)
    if (paid := (prices.stated != prices.daily).any(axis=1)).any():
        stated, whole = (
            price_effect(
                each[paid], context.elasticity[paid, None], context.price_support[paid, None]
            )
            for each in (prices.stated_log_ratio, context.log_price)
        )
        logs[paid] = (logs[paid] + stated - whole).round(5)
    return np.asarray(logs)


def _competitor_gap(context: FeatureContext) -> Floats | None:
    asked, prices = context.history.panel.competitor_price, context.history.panel.prices
    if asked is None:
        return None
    regular = np.where(prices.regular > 0, prices.regular, np.nan)[:, None]
    return np.asarray(np.log((asked / regular).clip(0.1, 10)))


def _similar_sales(context: FeatureContext) -> Floats:
    # A warehouse that holds a product and sells none is no evidence of low demand.
    return np.asarray(
        context.past_opportunity
        * (context.similar_level * context.shop.sells[context.place])[:, None]
    )


def _holidays(context: FeatureContext) -> Bools | None:
    calendar = context.shop.calendar
    return np.tile(calendar.holiday, (len(calendar.events), 1)) if calendar.holiday.any() else None


def _events(context: FeatureContext) -> Bools | None:
    calendar = context.shop.calendar
    return calendar.special if calendar.events.size else None


OPPORTUNITY = Signal("opportunity", "the day shape times the lift", lambda s: s.opportunity)
MISSED_OPPORTUNITY = Signal(
    "missed_opportunity",
    "the same, in likely stock-outs",
    lambda s: s.past_opportunity * s.history.likely_out,
    detected_late=True,
)
INTERRUPTED_OPPORTUNITY = Signal(
    "interrupted_opportunity", "", lambda s: s.past_opportunity * s.history.interrupted
)
INTERRUPTED = Signal("interrupted", "", lambda s: s.history.interrupted)
SEEN = Signal(
    "seen", "the share of days on which demand could be seen", lambda s: s.history.exposure
)
ON_SALE = Signal("on_sale", "the same, and the days ahead on which it will", lambda s: s.exposure)
SALES = Signal("sales", "demand on a usual day", lambda s: s.history.capped, OPPORTUNITY)
UNITS = Signal("units", "units a day, bulk sales included", lambda s: s.history.demand, SEEN)
SELLING = Signal("selling", "the share of days with a sale", lambda s: s.history.capped > 0, SEEN)
SALE_SIZE = Signal("sale_size", "units on a day with a sale", SALES.values, SELLING)
SQUARES = Signal("squares", "squared units", lambda s: np.square(s.history.capped), SEEN)
RETURNS = Signal(
    "returns", "units returned per unit sold", lambda s: s.history.panel.returned, UNITS
)
LIKELY_OUT = Signal(
    "likely_out",
    "the share of days in a likely stock-out",
    lambda s: s.history.likely_out,
    SEEN,
    detected_late=True,
)
IN_STOCK = Signal(
    "in_stock", "the share of the day in stock", lambda s: s.history.on_shelf, table="availability"
)

VIEWS = _traffic("views", "views a day")
CART_ADDS = _traffic("cart_adds", "cart adds a day")
FAVOURITES = _traffic("favourites", "favourites a day")

PRICE = Signal("price", "log(price / regular price)", _price, table="prices")
COMPETITOR = Signal(
    "competitor",
    "log(lowest competitor's price / regular price)",
    _competitor_gap,
    table="competitor_prices",
)
PROMOTED = Signal(
    "promoted",
    "the share of days on promotion",
    lambda s: s.history.panel.prices.promoted,
    table="promotions",
)
PROMOTED_SALES = _sales_while("promoted", "on promotion", on=True)
UNPROMOTED_SALES = _sales_while("unpromoted", "off promotion", on=False)
LIFT = Signal("lift", "log(lift from price and promotions)", _log_lift, table="prices")
LAUNCH_AND_GROWTH = Signal(
    "course", "the launch curve times the growth plan", lambda s: s.launch_and_growth
)
SHAPE = Signal("shape", "the day shape", lambda s: s.shape)

SALES_ELSEWHERE = _elsewhere(SALES, per=_elsewhere(OPPORTUNITY))
SALES_NEARBY = _elsewhere(SALES, per=_elsewhere(OPPORTUNITY, nearby=True), nearby=True)
PAID = Signal(
    "paid",
    "log(price / regular price) of what sold",
    lambda s: s.history.capped * s.log_price[:, : s.shop.days.past],
    SALES,
    "prices",
)
SIMILAR_ELSEWHERE = _elsewhere(Signal("similar", "what similar products sell", _similar_sales))
SELLING_ELSEWHERE = _elsewhere(SELLING, per=_elsewhere(SEEN))

PAID_ELSEWHERE = _elsewhere(PAID, per=SALES_ELSEWHERE)
_OTHERS = _elsewhere(Signal("series", "", lambda s: np.ones(s.log_price.shape, bool)))
PRICE_ELSEWHERE = _elsewhere(PRICE, per=_OTHERS)
SEEN_ELSEWHERE = _elsewhere(SEEN, per=_OTHERS)

CATEGORY_LISTED = _market("category_listed", "the number of series in the category")
CATEGORY_SALES = _market(
    "category_demand", "the category's units a day and series", _market("category_exposure", "")
)
CATEGORY_CUT = _market(
    "category_price_cut", "the category's mean price cut", CATEGORY_LISTED, "prices"
)
CATEGORY_PROMOTED = _market(
    "category_promoted", "the share of the category on promotion", CATEGORY_LISTED, "promotions"
)
LOCATION_SALES = _market(
    "location_demand", "the location's units a day and series", _market("location_exposure", "")
)

EVENTS = Signal(
    "events", "the share of days with an event", _events, table="events", scope="region"
)
HOLIDAYS = Signal(
    "holidays", "the share of public holidays", _holidays, table="events", scope="region"
)
TEMPERATURE = _weather("temperature_c", "the temperature")
PRECIPITATION = _weather("precipitation_mm", "the precipitation")
