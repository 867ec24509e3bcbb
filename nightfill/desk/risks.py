"""A risk of running out, with what a buyer can do about it in one click."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from nightfill.desk import letters
from nightfill.desk.visit import Visit
from nightfill.orderbook.editing import LINES
from nightfill.orderbook.schema import Status, lines, orders

Risk = dict[str, Any]


def with_remedies(visit: Visit, risks: Sequence[Risk]) -> list[Risk]:
    """Add to each risk what its button needs.

    `todays_line` is the book's line of the day from the supplier to call, which a click must not
    add a second time. `book_order_id` is the order to expedite, where the book knows its number.
    `exception` is the risk's line of the worklist, if it has one.
    """
    book, results = visit.book, visit.results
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
    raised = visit.worklist.about(kind=["backorder_risk"], sku={risk["sku"] for risk in flagged})
    exceptions = {(line["sku"], line["location"]): line for line in raised}
    sources = results.supplied.supplied_by
    return [
        risk
        | {
            "todays_line": todays.get((risk["sku"], risk["location"], risk["action_supplier"])),
            "book_order_id": ids.get(risk["action_order_id"]),
            "is_transfer": risk["action_supplier"] == sources.get(risk["location"]),
            "exception": exceptions.get((risk["sku"], risk["location"])),
            "letter": letters.about_a_risk(results, risk) if risk["action"] == "expedite" else None,
        }
        for risk in risks
    ]
