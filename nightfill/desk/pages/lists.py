"""The lists of a night: its risks, what a rerun would change, its suppliers and its products."""

from dataclasses import replace

import pyarrow.compute as pc
from fastapi import APIRouter, HTTPException, Response

from nightfill.desk.listing import Chosen
from nightfill.desk.order_lists import orders_numbered
from nightfill.desk.risks import with_remedies
from nightfill.desk.visit import Visitor

router = APIRouter()


@router.get("/risks")
def risks(visit: Visitor, choice: Chosen) -> Response:
    """List what may run out before supply can arrive, by the margin at risk."""
    results = visit.results
    if results.risks is None:
        raise HTTPException(404, "The newest night assessed no risks.")
    action = results.risks.table["action"]
    keep = pc.equal(action, choice.show) if choice.show else pc.not_equal(action, "")
    choice = replace(choice, sort=choice.sort or "-margin_at_risk")
    page = results.risks.page(choice, None if choice.show == "all" else keep)
    rows = with_remedies(visit, page.rows)
    return visit.page("risks.html", risks=replace(page, rows=rows))


@router.get("/rerun")
def rerun(visit: Visitor, choice: Chosen) -> Response:
    """List the lines that a rerun with no new data would propose otherwise."""
    task, is_outdated = visit.rerun.at(visit.seen)
    return visit.page(
        "rerun.html",
        is_working=not task.finished.is_set(),
        is_outdated=is_outdated,
        problem=task.problem,
        lines=task.result and task.result.page(choice),
    )


@router.get("/suppliers")
def suppliers(visit: Visitor, choice: Chosen) -> Response:
    """List the suppliers' scorecards, by what their lateness costs."""
    if (cards := visit.results.scorecards) is None:
        raise HTTPException(404, "The newest night had no deliveries or price changes to score.")
    choice = replace(choice, sort=choice.sort or "-yearly_cost")
    return visit.page("suppliers.html", suppliers=cards.page(choice))


@router.get("/products")
def products(visit: Visitor, choice: Chosen) -> Response:
    """List every series, ordered or not. A search also finds orders by their number."""
    decisions = visit.results.decisions
    test = {"ordered": pc.greater, "unordered": pc.equal}.get(choice.show)
    keep = test(decisions.table["incoming"], 0) if test else None
    notes = visit.results.bundle_notes(choice.q.strip())
    return visit.page(
        "products.html",
        products=decisions.page(choice, keep),
        notes=notes,
        orders=orders_numbered(visit.book, choice.q.strip()),
    )
