"""What a row of the worklist offers on the spot, or who closed it and why."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from nightfill.desk import letters
from nightfill.desk.answered import NEEDS_MORE
from nightfill.desk.listing import ListQuery, Page
from nightfill.desk.risks import with_remedies
from nightfill.desk.visit import Visit
from nightfill.orderbook.book import NIGHT, Row
from nightfill.orderbook.closures import State
from nightfill.orderbook.editing import LINES
from nightfill.orderbook.schema import IS_PURCHASE, Status, closures, events, lines, orders

Task = dict[str, Any]


def tasks(
    visit: Visit, choice: ListQuery, state: State, cause: str = "", most: int | None = None
) -> Page:
    """Return a page of the worklist, each row with its `remedy` or with what was `said` of it."""
    page = visit.worklist.page(choice, state, visit.owned, cause)
    rows = page.rows[:most]
    remedies = _remedies(visit, rows) if state == State.OPEN else [None] * len(rows)
    query = sa.select(closures).where(closures.c.key.in_([row["line"]["key"] for row in rows]))
    said = {each.key: each for each in visit.book.rows(query)}

    def last_word(line: Task) -> Row | None:
        return _last_action(visit, line) if line["answered"] else said.get(line["key"])

    both = zip(rows, remedies, strict=True)
    return replace(
        page,
        rows=[row | {"remedy": remedy, "said": last_word(row["line"])} for row, remedy in both],
    )


def _last_action(visit: Visit, line: Task) -> Row | None:
    query = sa.select(events).where(events.c.who != NIGHT).order_by(events.c.id.desc()).limit(1)
    if line["sku"] and not line["reference"]:
        return visit.book.row(query.filter_by(sku=line["sku"], location=line["location"]))
    of_order = events.c.order_id.in_(_its_order(visit, line))
    is_about_it = (
        events.c.sku.is_(None) | (events.c.sku == line["sku"]) if line["sku"] else sa.true()
    )
    return visit.book.row(query.where(of_order, is_about_it))


def _its_order(visit: Visit, line: Task) -> sa.Select[Any]:
    """Select the id of the order that an exception names, or else of its basket's newest today."""
    query = sa.select(orders.c.id).order_by(orders.c.id.desc()).limit(1)
    if line["reference"]:
        return query.where(orders.c.reference == line["reference"])
    basket = {"supplier": line["supplier"], "location": line["location"]}
    return query.filter_by(day=visit.results.run.date, **basket).where(IS_PURCHASE)


def _remedies(visit: Visit, rows: Sequence[Task]) -> list[Task]:
    single = [row["line"] for row in rows if row["count"] == 1]
    risks = _risks(visit, [line for line in single if line["kind"] == "backorder_risk"])
    short = _short_lines(visit, [line for line in single if line["kind"] in NEEDS_MORE])
    remedies = []
    for row in rows:
        line = row["line"]
        risk = risks.get(line["row"])
        names_an_order = (line["reference"] or line["kind"] == "unusual_total") and not risk
        order_id = visit.book.db.scalar(_its_order(visit, line)) if names_an_order else None
        remedies.append({
            "risk": risk,
            "short": short.get(line["row"]),
            "order_id": order_id,
            "placed": _placed_line(visit, order_id, line) if row["count"] == 1 else None,
            "letter": None if risk else letters.about_an_exception(visit.results, row),
            "can_confirm": line["message"] in visit.results.quality_issues,
        })  # fmt: skip
    return remedies


def _risks(visit: Visit, raised: Sequence[Task]) -> dict[int, Task]:
    """Return, by exception line, the risk with its buttons."""
    results = visit.results
    if not raised or results.risks is None:
        return {}
    rows = {(line["sku"], line["location"]): line["row"] for line in raised}
    skus, locations = (list(set(each)) for each in zip(*rows, strict=True))
    found = results.risks.having(sku=skus, location=locations)
    found = [risk for risk in found if (risk["sku"], risk["location"]) in rows]
    remedied = with_remedies(visit, found)
    return {rows[risk["sku"], risk["location"]]: risk for risk in remedied}


def _short_lines(visit: Visit, raised: Sequence[Task]) -> dict[int, Task]:
    """Return, by exception line, the proposed line to raise or the `origin` of one to add."""
    query = LINES.where(
        orders.c.status == Status.PROPOSED,
        lines.c.sku.in_({line["sku"] for line in raised}),
        orders.c.location.in_({line["location"] for line in raised}),
    )
    proposed = {(each.sku, each.location, each.supplier): each for each in visit.book.rows(query)}
    decisions = visit.results.decided((line["sku"], line["location"]) for line in raised)
    found = {}
    for line, decision in zip(raised, decisions, strict=True):
        if decision and decision["origin"]:
            is_gap = line["kind"] == "gap_uncovered"
            origin = decision["gap_supplier"] if is_gap else decision["origin"]
            found[line["row"]] = {
                "origin": origin,
                "is_transfer": origin == decision["source"],
                "pack_size": None if is_gap else decision["pack_size"],
                "line": proposed.get((line["sku"], line["location"], origin)),
            }
    return found


def _placed_line(visit: Visit, order_id: int | None, line: Task) -> Row | None:
    if order_id is None or not line["sku"]:
        return None
    return visit.book.row(LINES.where(lines.c.order_id == order_id, lines.c.sku == line["sku"]))
