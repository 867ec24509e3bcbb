"""The distribution network: which series supplies which, and how long a transfer takes."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.series import KEY
from nightfill.ordering.sourcing.calendars import WEEKDAYS, DeliveryCalendar, on_weekdays
from nightfill.ordering.terms import Terms, look_up, plain_text, rows_of, supplied_places, valid_on

CALENDAR_DAYS = 365  # Beyond it, `reach` goes by the lead time alone.


@dataclass(frozen=True)
class Network:
    """A tree of locations for each sku. Its root buys, and the others draw on their source."""

    terms: Terms
    day: date
    keys: pd.DataFrame
    source: Ints
    """The row of each series' source, or -1."""
    root: Ints
    """The row of the series that buys for it, which may be its own."""
    depth: Ints
    """The sources between it and a supplier."""
    holds_stock: Bools
    lead_days: Ints

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def routes(self) -> Terms:
        """The terms with the way to each location as a supplier of that location's name."""
        return as_routes(self.terms)

    @cached_property
    def calendar(self) -> DeliveryCalendar:
        """The days on which transfers to each series leave and arrive."""
        routes = self.keys.assign(supplier=self.keys.location)
        longest = CALENDAR_DAYS + int(self.lead_days.max(initial=0))
        return DeliveryCalendar(self.routes, self.day, routes, longest)

    @cached_property
    def supplies(self) -> Bools:
        """Whether each series is the source of another."""
        return np.isin(np.arange(len(self)), self.source)

    @cached_property
    def inner_pack(self) -> Floats:
        """The units in which each series' product is transferred."""
        return np.asarray(look_up(self.terms.products, self.keys.sku).inner_pack.fillna(1))

    @cached_property
    def sells_from(self) -> Ints:
        """The series whose stock each one sells: its own, unless it holds none."""
        return np.where(self.holds_stock, np.arange(len(self)), self.source)

    def among(self, rows: Ints) -> "Network":
        """Return some series on their own, for their `reach`. A row may be given many times."""
        alone, keys = np.arange(len(rows)), self.keys.iloc[rows].reset_index(drop=True)
        holds_stock, lead_days = self.holds_stock[rows], self.lead_days[rows]
        source, depth = np.full(len(rows), -1), np.zeros(len(rows), int)
        return Network(self.terms, self.day, keys, source, alone, depth, holds_stock, lead_days)

    def with_stores(self, values: Floats) -> Floats:
        """Return values by series (and day) with those of all the locations below each added."""
        total = values.copy() if self.supplies.any() else values
        for depth in range(self.depth.max(initial=0), 0, -1):
            rows = np.flatnonzero(self.depth == depth)
            np.add.at(total, self.source[rows], total[rows])
        return total

    def tiers(self, below: int = 0) -> list[Ints]:
        """Return the series that receive transfers, by depth, from just `below` a depth down."""
        depths = np.unique(self.depth[self.holds_stock & (self.depth > below)])
        return [np.flatnonzero(self.holds_stock & (self.depth == depth)) for depth in depths]

    def add_up(self, rows: Ints, values: Floats) -> Floats:
        """Return, for every series, the sum of the `values` of those `rows` that it supplies."""
        return np.bincount(self.source[rows], values, len(self)).astype(float)

    def reach(self, days: Ints) -> Ints:
        """Return the day on which goods can be at each series, if its source gets them on `days`.

        Goods are received after the day's transfers have left, so they go on the day after. The
        series are the last axis of `days`.
        """
        arrival = self.calendar.arrival(self.calendar.next_order(days + 1), self.lead_days)
        return np.where(self.holds_stock, np.maximum(arrival, days + 1 + self.lead_days), days)


def network_of(terms: Terms, day: date, series: pd.DataFrame) -> Network:
    """Return the network of some series. One that a valid offer names is delivered directly."""
    keys = plain_text(series[KEY]).reset_index(drop=True)
    place = look_up(terms.locations, keys.location)
    supplied, source = (place.supplied_by.fillna("") != "").to_numpy(), np.full(len(keys), -1)
    source[supplied] = rows_of(keys, keys.assign(location=place.supplied_by)[supplied])
    holds_stock = (place.holds_stock != 0).to_numpy() | (source < 0)
    named = terms.offers[terms.offers.location.isin(supplied_places(terms).location)]
    direct = rows_of(keys, named[valid_on(named, day)])
    source[np.isin(np.arange(len(keys)), direct) & holds_stock] = -1

    root, depth = np.arange(len(keys)), np.zeros(len(keys), int)
    while (climbs := source[root] >= 0).any():
        root, depth = np.where(climbs, source[root], root), depth + climbs
    lead_days = place.lead_time_days.fillna(0).to_numpy(int)
    return Network(terms, day, keys, source, root, depth, holds_stock, lead_days)


def as_routes(terms: Terms) -> Terms:
    """Let transfers leave on a location's `order_days`, if their source is open.

    Where the two share no day, the source evidently sends them all the same.
    """
    places = supplied_places(terms)
    monday = date.min
    asked = on_weekdays(places.order_days, monday, 7)
    source = look_up(terms.locations, places.supplied_by.rename("location"))
    both = asked & on_weekdays(source.open_days, monday, 7)
    leaves = np.where(both.any(axis=1, keepdims=True), both, asked)
    routes = pd.DataFrame({"supplier": places.location}).assign(
        order_days=[",".join(np.array(WEEKDAYS)[days]) for days in leaves],
        delivery_days="",
        min_order_value=0.0,
        order_cost=0.0,
        deposit_share=0.0,
    )
    shut = terms.closures[terms.closures.supplier == ""]
    sending = shut.merge(
        places[["location", "supplied_by"]].set_axis(["route", "location"], axis=1), on="location"
    )
    everywhere = shut[shut.location == ""].merge(places.location.rename("route"), how="cross")
    sending = pd.concat([sending, everywhere])
    closures = pd.concat([shut, sending.assign(supplier=sending.route, location="")[shut.columns]])
    return replace(terms, suppliers=routes, closures=closures, from_stock=True)
