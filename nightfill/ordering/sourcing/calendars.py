"""When suppliers take orders, and when those arrive. Days are counted from the run date."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Ints
from nightfill.ordering.terms import BASKET, Terms, days_until, look_up, supplied_places

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
LONGEST_CLOSURE_DAYS = 365  # Bounds the calendar where a closure ends in the far future.
SPARE_DAYS = 35
"""Room for two waits for an order day and two for a delivery day, of a week each."""


class DeliveryCalendar:
    """The order and delivery days of some deliveries, each from a supplier to a location."""

    def __init__(self, terms: Terms, day: date, deliveries: pd.DataFrame, lead_days: int) -> None:
        """Lay out enough days for lead times of up to `lead_days`."""
        self._route = deliveries.groupby(BASKET, sort=False).ngroup().to_numpy()
        routes = deliveries[BASKET].drop_duplicates(ignore_index=True)
        last_closed = days_until(terms.closures.ends_on, day).max(initial=0)
        days = int(min(last_closed, LONGEST_CLOSURE_DAYS)) + 2 * lead_days + SPARE_DAYS

        supplier = look_up(terms.suppliers, routes.supplier)
        delivers = on_weekdays(supplier.delivery_days, day, days)
        opens = on_weekdays(look_up(terms.locations, routes.location).open_days, day, days)
        # A supplier that only comes while the shop is shut is evidently let in.
        receives = delivers & (opens | ~(delivers & opens).any(axis=1, keepdims=True))
        works = ~_closed(terms.closures[terms.closures.supplier != ""], routes, day, days)
        receives &= ~_closed(terms.closures[terms.closures.supplier == ""], routes, day, days)

        self._next_order = _next_true(on_weekdays(supplier.order_days, day, days) & works)
        works |= terms.from_stock
        self._next_delivery = _next_true(receives & works)
        self._days_worked = works.cumsum(axis=1)
        self._working_days = np.argsort(~works, axis=1, kind="stable")

    def next_order(self, days: Ints | int) -> Ints:
        """Return the first order day from `days` on."""
        return self._at(self._next_order, days)

    def arrival(self, order_days: Ints, lead_days: Ints) -> Ints:
        """Return the day on which an order arrives. A closure pauses a supplier's lead time."""
        worked = self._at(self._days_worked, order_days)
        ready = self._at(self._working_days, worked - 1 + lead_days)
        return self._at(self._next_delivery, ready)

    def review_cycle(self, days: Ints | int, lead_days: Ints) -> tuple[Ints, Ints, Ints]:
        """Return the first order day from `days` on, its arrival, and the following order day.

        That is the first later one whose goods do not come on the same delivery.
        """
        ordered = self.next_order(days)
        arrival, following = self.arrival(ordered, lead_days), self.next_order(ordered + 1)
        while True:
            same_delivery = self.arrival(following, lead_days) <= arrival
            later = np.where(same_delivery, self.next_order(following + 1), following)
            if (later == following).all():
                return ordered, arrival, following
            following = later

    def protected_until(self, arrival: Ints, following: Ints, lead_days: Ints) -> Ints:
        """Return the end of an order's protection interval: when the `following` one arrives."""
        return np.maximum(self.arrival(following, lead_days), arrival + 1)

    def _at(self, table: Ints, days: Ints | int) -> Ints:
        return np.asarray(table[self._route, np.clip(days, 0, table.shape[1] - 1)])


def on_weekdays(weekdays: pd.Series, first: date, days: int) -> Bools:
    """Return, for each text such as "Mon,Thu", which days it names. Blank names them all."""
    codes, texts = pd.factorize(weekdays.fillna(""))
    named = np.array([[name in text or not text for name in WEEKDAYS] for text in texts], bool)
    return np.asarray(named.reshape(-1, 7)[codes][:, (first.weekday() + np.arange(days)) % 7])


def order_days(terms: Terms, first: date, last: date) -> list[date]:
    """Return the days, both ends included, whose weekday is some order or transfer day."""
    suppliers = look_up(terms.suppliers, terms.offers.supplier.drop_duplicates())
    stores = supplied_places(terms).query("holds_stock != 0")
    weekdays = pd.concat([suppliers.order_days, stores.order_days])
    named = on_weekdays(weekdays, first, (last - first).days + 1).any(axis=0)
    return [first + timedelta(int(days)) for days in np.flatnonzero(named)]


def _closed(closures: pd.DataFrame, routes: pd.DataFrame, first: date, days: int) -> Bools:
    """Return route by day: whether a closure names the route's supplier, location or both."""
    closed = np.zeros((len(routes), days), bool)
    if closures.empty:
        return closed
    starts = days_until(closures.starts_on, first).clip(0, days).astype(int)
    stops = (days_until(closures.ends_on, first) + 1).clip(0, min(days, LONGEST_CLOSURE_DAYS))
    ahead = closures.assign(start=starts, stop=stops.astype(int))[stops > starts]
    for closure in ahead.itertuples():
        supplier = (routes.supplier == closure.supplier) | (closure.supplier == "")
        location = (routes.location == closure.location) | (closure.location == "")
        closed[(supplier & location).to_numpy(), closure.start : closure.stop] = True
    return closed


def _next_true(flags: Bools) -> Ints:
    """Return the first true column from each column on, or the last column if there is none."""
    days = flags.shape[1]
    marked = np.where(flags, np.arange(days), days - 1)
    return np.minimum.accumulate(marked[:, ::-1], axis=1)[:, ::-1]
