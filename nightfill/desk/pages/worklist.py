"""The worklist: the exceptions, closing and reopening them, and what a buyer owns."""

from typing import Annotated

import pandas as pd
import pyarrow.compute as pc
from fastapi import APIRouter, Form, Response

from nightfill.data.lake import Lake
from nightfill.desk.fields import Names, OptionalDay, Text, Tick, Why
from nightfill.desk.listing import Chosen
from nightfill.desk.remedies import tasks
from nightfill.desk.visit import Buyer, Visit, Visitor
from nightfill.orderbook import closures, ownership
from nightfill.orderbook.book import RefusedError, StaleError
from nightfill.orderbook.closures import State

router = APIRouter(prefix="/exceptions")
StateField = Annotated[State, Form()]


@router.get("")
def worklist(
    visit: Visitor, choice: Chosen, state: State = State.OPEN, cause: str = ""
) -> Response:
    """List what needs a person. A cause or a search lists single lines."""
    kinds = [
        (kind, f"{kind.replace('_', ' ').capitalize()} ({count:,})")
        for kind, count in visit.worklist.kinds(state).items()
    ]
    return visit.page(
        "exceptions.html",
        tasks=tasks(visit, choice, state, cause),
        state=state,
        counts=visit.worklist.counts(),
        views=[] if cause or not kinds else [("", "All kinds"), *kinds],
        cause=cause,
    )


@router.post("/mark")
def mark(
    visit: Buyer, run: Text, line: Text, was: StateField, state: StateField, why: Why,
    until: OptionalDay = None, with_its_cause: Tick = False,
) -> Response:  # fmt: skip
    """Close or reopen a line, and if asked, the lines with its cause that are in the same state."""
    chosen = _lines_as_seen(visit, run, line, was, with_its_cause=with_its_cause)
    with visit.change() as change:
        closures.set_state(change, chosen, visit.results.run.date, state, why, until)
    return visit.done(f"It is {state}" + (f" until {until}." if state == State.SNOOZED else "."))


@router.post("/confirm")
def confirm(visit: Buyer, run: Text, line: Text, why: Why) -> Response:
    """Say that the data which a gate has flagged is right, as `nightfill confirm` does."""
    chosen, results = _lines_as_seen(visit, run, line, State.OPEN), visit.results
    issue = results.quality_issues.get(chosen.message.iloc[0])
    if issue is None:
        raise RefusedError("This exception has no data to confirm.")
    Lake(visit.site.home, visit.site.settings.lake).confirm([issue])
    with visit.change() as change:
        why = f"Confirmed the data. {why}"
        closures.set_state(change, chosen, results.run.date, State.DONE, why, None)
    return visit.done("Confirmed. The next run orders these lines.")


def _lines_as_seen(
    visit: Visit, run: str, key: str, was: State, *, with_its_cause: bool = False
) -> pd.DataFrame:
    lines = visit.worklist.lines
    if run != visit.results.run.id:
        raise StaleError("A new run has replaced this list. Nothing was saved.")
    own = lines[lines.key == key]
    as_seen = own[(own.state == was) & ~own.answered][:1]
    if as_seen.empty:
        state = next(iter(own.state), State.DONE)
        raise StaleError(f"This exception is {state} by now. Nothing was saved.")
    if not with_its_cause:
        return as_seen
    line = as_seen.iloc[0]
    return lines[(lines["item"] == line["item"]) & (lines.state == was) & ~lines.answered]


@router.get("/owned")
def owned_page(visit: Visitor) -> Response:
    """List the suppliers and the categories, with who looks after each."""
    decisions, owned = visit.results.decisions.table, visit.owned

    def named(column: str, *others: str) -> list[str]:
        return sorted({*pc.unique(decisions[column]).to_pylist(), *others} - {"", None})

    choices = {
        "supplier": named("supplier", *visit.results.suppliers.index, *owned.suppliers),
        "category": named("category", *owned.categories),
    }
    return visit.page("owned.html", choices=choices, owners=ownership.owners(visit.book))


@router.post("/owned")
def save_owned(visit: Buyer, supplier: Names = None, category: Names = None) -> Response:
    """Save what the buyer looks after."""
    with visit.change() as change:
        ownership.set_owned(change, ownership.Owned(supplier or [], category or []))
    return visit.done("Saved. Your own exceptions and orders come first.")
