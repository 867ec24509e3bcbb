"""The workbook: out as the night wrote it, and back in with a buyer's quantities."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from fastapi import APIRouter, HTTPException, Response, UploadFile
from fastapi.responses import FileResponse

from nightfill.core.errors import InputError
from nightfill.desk.edits import checked_terms
from nightfill.desk.formats import counted
from nightfill.desk.guard import LARGEST_UPLOAD_BYTES
from nightfill.desk.results import Results
from nightfill.desk.upload import Edit, read_edits
from nightfill.desk.visit import Buyer, Visitor
from nightfill.orderbook import editing
from nightfill.orderbook.book import Change, RefusedError, StaleError
from nightfill.orderbook.schema import IS_PURCHASE, Status, lines, orders

router = APIRouter(prefix="/workbook")
LISTED_PROBLEMS = 10
T = TypeVar("T")
Terms = dict[str, Any]


def _files(results: Results) -> list[str]:
    parts = sorted(results.run.outputs.glob("orders/*.xlsx"))
    return ["orders.xlsx", *(f"orders/{path.name}" for path in parts)]


@router.get("")
def workbook_page(visit: Visitor) -> Response:
    """Offer the workbook's files, and the form that takes them back."""
    return visit.page("workbook.html", files=_files(visit.results), largest=LARGEST_UPLOAD_BYTES)


@router.get("/{name:path}")
def download(visit: Visitor, name: str) -> Response:
    """Download one of the workbook's files."""
    results = visit.results
    if name not in _files(results):
        raise HTTPException(404, "The night wrote no such file.")
    path = results.run.outputs / name
    return FileResponse(path, filename=f"{results.run.date} {path.name}")


@router.post("")
def upload(visit: Buyer, file: UploadFile) -> Response:
    """Save the workbook's changed quantities: all of them, or none."""
    results = visit.results
    edits = read_edits(file.file, results.run.date)

    def price(edit: Edit) -> Terms:
        return checked_terms(results, edit.sku, edit.location, edit.supplier, edit.quantity)

    # Pricing is the slow part, so it is done before the book is locked.
    terms = dict(zip(edits, _for_all(edits, price), strict=True))
    with visit.change() as change:
        saved = sum(_for_all(edits, lambda edit: _apply(change, results, edit, terms[edit])))
    return visit.done(f"Saved {counted(saved, 'changed line')} from the workbook.")


def _apply(change: Change, results: Results, edit: Edit, terms: Terms) -> bool:
    """Save an edit, unless the book has it already. Return whether it was new."""
    line = change.row(
        editing.LINES.where(
            IS_PURCHASE,
            lines.c.sku == edit.sku,
            orders.c.location == edit.location,
            orders.c.supplier == edit.supplier,
            orders.c.day == results.run.date,
        ).order_by(orders.c.status != Status.PROPOSED, orders.c.id.desc())
    )
    if line is None:
        raise StaleError("Today's orders do not have this line. Add it at the desk.")
    if line.quantity == edit.quantity and line.edited_by:
        return False
    # A workbook has no revision. It is stale where it shows another quantity than the book has,
    # unless the difference is this buyer's own earlier edit.
    if line.quantity != edit.proposed and line.edited_by != change.who:
        if line.edited_by:
            raise StaleError(f"{line.edited_by} has made it {line.quantity:g} since.")
        raise StaleError(
            f"The night proposes {line.quantity:g}, not {edit.proposed:g}. Download the workbook "
            "again, and change only its Order column."
        )
    editing.set_quantity(change, line, edit.quantity, terms, "Uploaded in the workbook.")
    return True


def _for_all(edits: Sequence[Edit], step: Callable[[Edit], T]) -> list[T]:
    """Take a step for every edit, and refuse with all the rows that fail, not just the first."""
    done, problems = [], []
    for edit in edits:
        try:
            done.append(step(edit))
        except InputError as error:
            problems.append(f"{edit.place}: {error}")
    if problems:
        heading = f"Nothing was saved. Mend {counted(len(problems), 'row')} and upload it again."
        raise RefusedError("\n".join([heading, *problems[:LISTED_PROBLEMS]]))
    return done
