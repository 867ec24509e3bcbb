"""The series that a request is about, as it stands."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Annotated, Any

import pandas as pd
from fastapi import Depends, HTTPException

from nightfill.core.errors import NightfillError
from nightfill.desk.charts import FUTURE_DAYS
from nightfill.desk.results import Results
from nightfill.desk.visit import Visitor
from nightfill.orderbook.book import Reader, Row
from nightfill.orderbook.editing import LINES
from nightfill.orderbook.present import stands_today
from nightfill.orderbook.schema import Status, lines, orders
from nightfill.ordering.policy.quotes import Line
from nightfill.runtime.line_lookup import LineLookup
from nightfill.runtime.product_state import ProductState, Record
from nightfill.runtime.series_lookup import SeriesLookup

DAYS_AFTER = 14
"""The stock is projected for so long after the last delivery and the risk's horizon."""
LONGEST_PROJECTION_DAYS = 400
OFFER_COLUMNS = [
    "supplier", "regular", "order_day", "unit_cost", "pack_size", "min_quantity", "expected_on",
]  # fmt: skip


@dataclass(frozen=True)
class Subject:
    """One product at one location."""

    results: Results
    book: Reader
    product: ProductState
    location: str

    @property
    def sku(self) -> str:
        """The product's code."""
        return self.product.sku

    @property
    def key(self) -> dict[str, str]:
        """The series, as the book's tables name it."""
        return {"sku": self.sku, "location": self.location}

    @property
    def decision(self) -> Record:
        """The figures behind its quantity."""
        return self.product.decisions[self.location]

    @cached_property
    def risk(self) -> Record | None:
        """Its risk of running out."""
        return self.product.risk(self.location)

    @property
    def series(self) -> SeriesLookup:
        """Its history and forecast."""
        return self.product.series(self.location)

    @cached_property
    def why_no_forecast(self) -> str:
        """Why its forecast cannot be read, as after an upgrade, or "" if it can."""
        try:
            self.series.demand()
        except NightfillError as error:
            return str(error)
        return ""

    @property
    def line(self) -> LineLookup:
        """Its offers and supply."""
        return self.product.line(self.location)

    @cached_property
    def offers(self) -> list[Any]:
        """Its valid offers, the regular one first."""
        return list(self.line.offers.reindex(columns=OFFER_COLUMNS).itertuples())

    @property
    def suppliers(self) -> list[str]:
        """Who offers it."""
        return [offer.supplier for offer in self.offers]

    @property
    def source(self) -> str:
        """The location that supplies it, or "" if it is bought."""
        return str(self.decision["source"])

    @property
    def holds_stock(self) -> bool:
        """False for a web shop, which sells from its source's stock."""
        return bool(self.results.supplied.holds_stock.get(self.location, True))

    @cached_property
    def stores(self) -> list[Record]:
        """The decisions at the locations that it supplies, by their part in its forecast."""
        rows = self.product.decisions.values()
        below = [row for row in rows if self.location and row["source"] == self.location]
        return sorted(below, key=lambda row: -(row["source_forecast"] or 0))

    @cached_property
    def places(self) -> set[str]:
        """Its location, and all that get the product from there, directly or not."""
        places, rows = (
            {self.location},
            [row for row in self.product.decisions.values() if row["source"]],
        )
        while more := {row["location"] for row in rows if row["source"] in places} - places:
            places |= more
        return places

    @cached_property
    def only_supplies(self) -> bool:
        """Whether it supplies other locations, and is expected to sell nothing itself."""
        if not self.stores or self.why_no_forecast:
            return False
        return not self.series.demand().daily_mean.any()

    @cached_property
    def deliveries(self) -> list[Record]:
        """What it awaits from before today's lines: when each is promised and when expected."""
        return [
            row | {"promised_on": self._on(row["promised_day"]), "due_on": self._on(row["due_day"])}
            for row in self.product.deliveries(self.location)
        ]

    @cached_property
    def sales_orders(self) -> list[Record]:
        """The customers' open lines, here and at the locations that it supplies, by due date."""
        return [
            row | {"due_on": self._on(row["due_day"])}
            for row in self.product.sales_orders
            if row["location"] in self.places
        ]

    @cached_property
    def lots(self) -> list[Record]:
        """Its dated stock that can still be sold."""
        return self.line.lots()

    def besides(self, supplier: str | None) -> list[Line]:
        """Return today's lines for it, except the one that is still proposed from a supplier."""
        return [
            Line(row.quantity, row.supplier, row.expected_on)
            for row in self._todays
            if (row.supplier, row.status) != (supplier, Status.PROPOSED)
        ]

    def projection(self, todays: list[Line], typed: Line | None = None) -> pd.DataFrame:
        """Return its stock by day with some lines, until past all that its page names."""
        dates = [row.expected_on for row in self._todays] + [
            row["due_on"] for row in self.deliveries
        ]
        dates += [self.line.terms(*typed).expected_on] if typed else []
        days = [(each - self.results.run.date).days for each in dates]
        days += [self.decision["cover_days"], self.risk["horizon_days"] if self.risk else 0]
        shown = min(max(FUTURE_DAYS, int(max(days)) + DAYS_AFTER), LONGEST_PROJECTION_DAYS)
        return self.line.projection(self.series.demand(), todays, shown, self.decision["moved_out"])

    @cached_property
    def _todays(self) -> list[Row]:
        own = LINES.where(lines.c.sku == self.sku, orders.c.location == self.location)
        return list(self.book.rows(own.where(stands_today(self.results.run))))

    def _on(self, days: float) -> date:
        return self.results.run.date + timedelta(days)


def _subject(visit: Visitor, sku: str, location: str = "") -> Subject:
    results = visit.present.results(visit.book, sku)
    product = results.product(sku)
    if location not in product.decisions:
        raise HTTPException(404, "The newest night does not have this product at this location.")
    return Subject(results, visit.book, product, location)


About = Annotated[Subject, Depends(_subject)]
