"""A line's page: one product at one location, and everything behind its quantity."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Depends, HTTPException, Query, Response

from nightfill.core.errors import InputError, NightfillError
from nightfill.desk import charts
from nightfill.desk.fields import LARGEST_QUANTITY
from nightfill.desk.results import Results
from nightfill.desk.risks import with_remedies
from nightfill.desk.visit import Visitor
from nightfill.orderbook.editing import LINES
from nightfill.orderbook.schema import (
    COMMITTED,
    IS_PURCHASE,
    OrderKind,
    Status,
    events,
    lines,
    orders,
    overrides,
)
from nightfill.ordering.explain.reasons import arithmetic, evidence
from nightfill.ordering.policy.quotes import Line
from nightfill.runtime import what_if
from nightfill.runtime.line_lookup import LineLookup
from nightfill.runtime.series_lookup import SeriesLookup

router = APIRouter(prefix="/line")
LISTED_ORDERS, LISTED_EVENTS = 8, 20
DAYS_AFTER_ARRIVAL = 21  # The stock chart runs on, to show how the order sells down.
OFFER_COLUMNS = [
    "supplier", "regular", "order_day", "unit_cost", "pack_size", "min_quantity", "expected_on",
]  # fmt: skip


@dataclass(frozen=True)
class Subject:
    """The series that a request is about, and what the night decided for it."""

    results: Results
    sku: str
    location: str
    decision: dict[str, Any]

    @property
    def series(self) -> SeriesLookup:
        """Its history and forecast."""
        return self.results.series(self.sku, self.location)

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
        return self.results.line(self.sku, self.location)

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
    def stores(self) -> list[dict[str, Any]]:
        """The decisions for this product at the locations that this one supplies."""
        supplied = self.results.supplied
        names = supplied.index[supplied.supplied_by == self.location]
        decisions = self.results.decided((self.sku, name) for name in names)
        return [each for each in decisions if each and each["source"] == self.location]

    @property
    def key(self) -> dict[str, str]:
        """The series, as the book's tables name it."""
        return {"sku": self.sku, "location": self.location}


def _subject(visit: Visitor, sku: str, location: str = "") -> Subject:
    results = visit.results
    (decision,) = results.decided([(sku, location)])
    if decision is None:
        raise HTTPException(404, "The newest night does not have this product at this location.")
    return Subject(results, sku, location, decision)


About = Annotated[Subject, Depends(_subject)]


@router.get("")
def line_page(visit: Visitor, subject: About) -> Response:
    """Show a series' past and forecast, its order, and the reasons."""
    results, day = subject.results, subject.results.run.date
    ordered = LINES.where(lines.c.sku == subject.sku, orders.c.location == subject.location)
    proposed = visit.book.rows(
        ordered.where(orders.c.status == Status.PROPOSED).order_by(lines.c.id)
    )
    transfers = [line for line in proposed if line.kind != OrderKind.PURCHASE]
    proposed = [line for line in proposed if line.kind == OrderKind.PURCHASE]
    series_key = {name: [value] for name, value in subject.key.items()}
    risks = results.risks.having(**series_key) if results.risks else []
    reasons = results.transfers.having(**series_key) if results.transfers else []
    placed = ordered.where(orders.c.status.in_(COMMITTED)).order_by(orders.c.id.desc())
    trail = sa.select(events).filter_by(**subject.key).order_by(events.c.id.desc())
    current = sa.select(overrides).filter_by(**subject.key).where(overrides.c.ends_on >= day)
    return visit.page(
        "line.html",
        subject=subject,
        decision=subject.decision,
        day=day,
        exceptions=results.exception_lines.having(**series_key),
        risks=with_remedies(visit.book, results, risks),
        notes=results.bundle_notes(subject.sku),
        transfers=transfers,
        moves={row["source"]: row for row in reasons if row["kind"] == "move"},
        arithmetic=arithmetic(subject.decision),
        evidence=evidence(subject.decision),
        forecast=None if subject.why_no_forecast else _forecast(subject),
        offers=subject.offers,
        proposed=[
            (line, _quote(subject, line.supplier, line.quantity, line.proposed))
            for line in proposed
        ],
        addable=[
            each for each in subject.suppliers if each not in {line.supplier for line in proposed}
        ],
        stock_chart=_stock_chart(subject, *_main_order(visit, subject, ordered)),
        placed=visit.book.rows(placed.limit(LISTED_ORDERS)),
        overrides=visit.book.rows(current.order_by(overrides.c.starts_on)),
        events=visit.book.rows(trail.limit(LISTED_EVENTS)),
    )


def _forecast(subject: Subject) -> dict[str, Any]:
    series = subject.series
    only_supplies = bool(subject.stores) and not series.demand().daily_mean.any()
    drivers = [] if only_supplies else series.drivers()
    return {"chart": _sales_chart(subject), "drivers": drivers, "only_supplies": only_supplies}


def _sales_chart(subject: Subject) -> str:
    series, day = subject.series, subject.results.run.date
    if not subject.stores:
        return charts.sales_chart(series.history(charts.PAST_DAYS), series.demand(), day)
    sources, below = subject.results.supplied.supplied_by, {subject.location}
    while further := set(sources.index[sources.isin(below)]) - below:
        below |= further
    return charts.pooled_chart(*series.totals(sorted(below), charts.PAST_DAYS), day)


def _main_order(
    visit: Visitor, subject: Subject, ordered: sa.Select[Any]
) -> tuple[str | None, float]:
    """Return the supplier and quantity of the largest line that the night has not counted yet."""
    night = visit.book.night()
    tonight = ordered.where(
        orders.c.night_id == (night and night.id), orders.c.status != Status.CANCELLED
    )
    offered = tonight.where(IS_PURCHASE, orders.c.supplier.in_(subject.suppliers))
    line = visit.book.row(offered.order_by(lines.c.quantity.desc()))
    return (line.supplier, line.quantity) if line else (None, 0)


def _stock_chart(subject: Subject, supplier: str | None, quantity: float) -> str:
    if not subject.offers or subject.why_no_forecast:
        return ""
    demand, arrival = subject.series.demand(), subject.line.terms(quantity, supplier).expected_on
    days = max(charts.FUTURE_DAYS, (arrival - subject.results.run.date).days + DAYS_AFTER_ARRIVAL)
    with_order, without = (
        subject.line.projection(demand, [Line(units, supplier)], days) for units in (quantity, 0)
    )
    return charts.stock_chart(with_order, without, quantity)


def _quote(
    subject: Subject, supplier: str, quantity: float, proposed: float
) -> dict[str, Any] | None:
    """Price a quantity against the night's: this supplier's line, or else the regular one's."""
    if supplier not in subject.suppliers:
        return None
    lookup = subject.line
    best = (proposed, supplier) if proposed else (subject.decision["quantity"], None)
    extra_cost, is_proposed = None, (quantity, supplier) == best
    if not (is_proposed or subject.why_no_forecast):
        demand = subject.series.demand()
        extra_cost = lookup.gain(demand, Line(*best)) - lookup.gain(
            demand, Line(quantity, supplier)
        )
    terms = lookup.terms(quantity, supplier)
    return {"terms": terms, "extra_cost": extra_cost, "is_proposed": is_proposed}


@router.get("/quote")
def quote(
    visit: Visitor,
    subject: About,
    supplier: str,
    quantity: Annotated[float, Query(ge=0, le=LARGEST_QUANTITY)],
    proposed: Annotated[float, Query(ge=0, le=LARGEST_QUANTITY)] = 0,
) -> Response:
    """Show what a quantity would cost and do to the stock, while the buyer types it."""
    priced = _quote(subject, supplier, quantity, proposed)
    chart = _stock_chart(subject, supplier, quantity) if priced else ""
    return visit.fragment("quote.html", quote=priced, stock_chart=chart)


@router.get("/prices")
def prices(visit: Visitor, subject: About) -> Response:
    """Show the price what-if. The page loads it afterwards, as it runs the models again."""
    series, results = subject.series, subject.results
    unit_cost = what_if.regular_cost(results.line, results.supplied.supplied_by, **subject.key)
    try:
        table = what_if.price_table(series, unit_cost, results.tax_rates.get(subject.sku, 0))
    except InputError as error:
        return visit.fragment("prices.html", problem=str(error))
    drawn = charts.price_charts(table, series.price, series.prices_seen())
    return visit.fragment("prices.html", problem="", charts=drawn, rows=list(table.itertuples()))
