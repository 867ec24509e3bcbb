"""The long lists of a night: its exceptions, and every product that it decided on."""

import pyarrow.compute as pc
from fastapi import APIRouter, Response

from nightfill.desk.listing import Chosen
from nightfill.desk.visit import Visitor

router = APIRouter()


@router.get("/exceptions")
def exceptions(visit: Visitor, choice: Chosen) -> Response:
    """List what needs a person, by the money at risk."""
    results = visit.results
    keep = pc.equal(results.exceptions.table["kind"], choice.show) if choice.show else None
    page = results.exceptions.page(choice, keep)
    views = [
        (kind, f"{kind.replace('_', ' ').capitalize()} ({count:,})")
        for kind, count in results.kinds.items()
    ]
    return visit.page("exceptions.html", exceptions=page, views=[("", "All"), *views])


@router.get("/products")
def products(visit: Visitor, choice: Chosen) -> Response:
    """List every series, ordered or not."""
    decisions = visit.results.decisions
    test = {"ordered": pc.greater, "unordered": pc.equal}.get(choice.show)
    keep = test(decisions.table["quantity"], 0) if test else None
    return visit.page("products.html", products=decisions.page(choice, keep))
