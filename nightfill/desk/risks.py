"""A risk of running out, with what a buyer can do about it in one click."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from nightfill.desk.formats import mailto
from nightfill.desk.results import Results
from nightfill.orderbook.book import Reader
from nightfill.orderbook.editing import LINES
from nightfill.orderbook.schema import Status, lines, orders

Risk = dict[str, Any]


def with_remedies(book: Reader, results: Results, risks: Sequence[Risk]) -> list[Risk]:
    """Add to each of the night's risks what its button needs.

    `todays_line` is the book's line of the day from the supplier to call, which a click must not
    add a second time. `book_order_id` is the order to expedite, where the book knows its number.
    """
    flagged = [risk for risk in risks if risk["action"]]
    today = LINES.where(
        orders.c.day == results.run.date,
        orders.c.status != Status.CANCELLED,
        lines.c.sku.in_({risk["sku"] for risk in flagged}),
        orders.c.location.in_({risk["location"] for risk in flagged}),
    )
    todays = {(line.sku, line.location, line.supplier): line for line in book.rows(today)}
    named = orders.c.reference.in_({risk["action_order_id"] for risk in flagged})
    ids = {row.reference: row.id for row in book.rows(sa.select(orders).where(named))}
    sources = results.supplied.supplied_by
    return [
        risk
        | {
            "todays_line": todays.get((risk["sku"], risk["location"], risk["action_supplier"])),
            "book_order_id": ids.get(risk["action_order_id"]),
            "is_transfer": risk["action_supplier"] == sources.get(risk["location"]),
            "letter": _letter(results, risk) if risk["action"] == "expedite" else "",
        }
        for risk in risks
    ]


def _letter(results: Results, risk: Risk) -> str:
    """Return a mailto address with a request to deliver sooner, if the supplier has an email."""
    order = " ".join(["order", *risk["action_order_id"].split()])
    product = f"{risk['name']} ({risk['sku']})" if risk["name"] else risk["sku"]
    place = f" at {risk['location']}" if risk["location"] else ""
    subject = f"Please expedite our {order}"
    body = (
        f"We expect to run out of {product}{place} around {risk['runs_out_on']}. Can you deliver "
        f"it sooner than planned? It is on our {order}."
    )
    return mailto(results.suppliers.email.get(risk["action_supplier"], ""), subject, body)
