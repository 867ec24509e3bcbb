"""An order's page: its lines, its history, its documents, and what a buyer can do with it."""

from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Form, HTTPException, Path, Response
from pydantic import Field

from nightfill.desk.edits import checked_terms
from nightfill.desk.formats import counted
from nightfill.desk.listing import Chosen, page_of_query
from nightfill.desk.pages.morning import ORDERS
from nightfill.desk.visit import LARGEST_ID, Buyer, Seen, Visit, Visitor, Why
from nightfill.errors import InputError
from nightfill.orderbook import approval, editing, sending
from nightfill.orderbook.book import RefusedError, Row
from nightfill.orderbook.schema import events, lines, orders

router = APIRouter(prefix="/orders/{order_id}")
OrderId = Annotated[int, Path(ge=0, le=LARGEST_ID)]
LISTED_EVENTS = 50
MEDIA_TYPES = {
    "pdf": "application/pdf",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def _find(visit: Visit, order_id: int) -> Row:
    order = visit.book.row(ORDERS.where(orders.c.id == order_id))
    if order is None:
        raise HTTPException(404, "There is no such order.")
    return order


@router.get("")
def order_page(visit: Visitor, order_id: OrderId, choice: Chosen) -> Response:
    """Show an order, the lines that were edited or have an exception first."""
    order, results = _find(visit, order_id), visit.results
    value = lines.c.quantity * lines.c.unit_cost
    sortable = {each.name: each for each in lines.c["name", "quantity", "unit_cost", "expected_on"]}
    page = page_of_query(
        visit.book,
        sa.select(lines).where(lines.c.order_id == order_id),
        choice,
        searched=list(lines.c["sku", "name", "supplier_sku"]),
        sortable={**sortable, "value": value},
        usual_order=[lines.c.edited_by.is_(None), ~lines.c.flagged, value.desc(), lines.c.id],
    )
    trail = sa.select(events).where(events.c.order_id == order_id).order_by(events.c.id.desc())
    skus = [line.sku for line in page.rows if line.flagged]
    return visit.page(
        "order.html",
        order=order,
        lines=page,
        decisions=results.decided((line.sku, order.location) for line in page.rows),
        exceptions=results.exceptions_with(
            sku=[""], supplier=[order.supplier], location=["", order.location]
        ),
        line_exceptions=results.exceptions_with(sku=skus, location=[order.location]),
        email=results.suppliers.email.get(order.supplier, ""),
        events=visit.book.rows(trail.limit(LISTED_EVENTS)),
        next_id=approval.next_to_review(visit.book, after=order_id),
    )


@router.get("/{kind}")
def document(visit: Visitor, order_id: OrderId, kind: Literal["pdf", "xlsx"]) -> Response:
    """Download the order as its supplier gets it."""
    order = sending.purchase_order(visit.book, _find(visit, order_id), visit.site.settings.desk)
    if order.lines.empty:
        raise HTTPException(404, "This order has no lines.")
    headers = {"Content-Disposition": f'attachment; filename="{order.reference}.{kind}"'}
    content = order.pdf() if kind == "pdf" else order.xlsx()
    return Response(content, media_type=MEDIA_TYPES[kind], headers=headers)


@router.post("/quantities")
def save_quantities(
    visit: Buyer,
    seen: Seen,
    why: Why,
    line_id: Annotated[list[Annotated[int, Field(ge=0, le=LARGEST_ID)]], Form()],
    shown: Annotated[list[float], Form()],
    quantity: Annotated[list[float], Form()],
) -> Response:
    """Save the quantities that were changed in the table: all of them, or none."""
    if not len(line_id) == len(shown) == len(quantity):
        raise RefusedError("Every line needs a quantity. Write 0 to order none.")
    changed = [
        (id_, new) for id_, old, new in zip(line_id, shown, quantity, strict=True) if new != old
    ]
    results = visit.results
    with visit.change() as change:
        for id_, new in changed:
            line = editing.line_as_seen(change, id_, seen)
            try:
                terms = checked_terms(results, line.sku, line.location, line.supplier, new)
            except InputError as error:
                raise RefusedError(f"{line.name or line.sku}: {error}") from error
            editing.set_quantity(change, line, new, terms, why)
    return visit.done(f"Saved {counted(len(changed), 'line')}.")


@router.post("/reopen")
def reopen(visit: Buyer, order_id: OrderId, seen: Seen) -> Response:
    """Withdraw the order's approval."""
    with visit.change() as change:
        approval.withdraw_approval(change, order_id, seen)
    return visit.done("The order is a proposal again.")


@router.post("/cancel")
def cancel(visit: Buyer, order_id: OrderId, seen: Seen, why: Why) -> Response:
    """Cancel the order."""
    with visit.change() as change:
        approval.cancel(change, order_id, seen, why)
    return visit.done("The order is cancelled.")


@router.post("/mark-sent")
def mark_sent(visit: Buyer, order_id: OrderId, seen: Seen, why: Why) -> Response:
    """Record that the supplier has the order."""
    with visit.change() as change:
        sending.mark_sent(change, order_id, seen, why)
    sending.catch_up(visit.site.book)
    return visit.done("The order is marked as sent.")


@router.post("/mark-unsent")
def mark_unsent(visit: Buyer, order_id: OrderId, seen: Seen) -> Response:
    """Put an uncertain order back among those to be sent."""
    with visit.change() as change:
        sending.mark_unsent(change, order_id, seen)
    return visit.done("The order goes with the next press of Send.")
