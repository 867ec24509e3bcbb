"""Reading a buyer's edits back from the workbook."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from nightfill.orderbook.book import RefusedError
from nightfill.reports.workbook import FRONT_SHEETS, HEADER_ROW, LINE_COLUMNS

LARGEST_UNPACKED_BYTES = 150 * 2**20  # Guards against a zip bomb.
MOST_EDITS = 2_000  # Each is priced within the one request.
HEADINGS = tuple(column.heading for column in LINE_COLUMNS[:5])
"""SKU, Product, Location, Order and Proposed."""
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, SyntaxError,
    TypeError, ValueError,
)  # fmt: skip
"""What a damaged or encrypted archive raises, or damaged XML."""


@dataclass(frozen=True)
class Edit:
    """A row whose Order is no longer what was proposed."""

    place: str
    supplier: str
    sku: str
    location: str
    proposed: float
    quantity: float


def read_edits(file: IO[bytes], day: date) -> list[Edit]:
    """Return the changed rows of the workbook for `day`."""
    try:
        parts = zipfile.ZipFile(file).infolist()
        if sum(part.file_size for part in parts) > LARGEST_UNPACKED_BYTES:
            raise RefusedError("This file unpacks to more than any workbook that nightfill writes.")
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.title not in FRONT_SHEETS]
        edits = [edit for sheet in sheets for edit in _sheet_edits(sheet, day)]
    except _DAMAGE as error:
        raise RefusedError(
            "This is not an .xlsx workbook. Upload the edited orders.xlsx."
        ) from error
    if len(edits) > MOST_EDITS:
        raise RefusedError(f"It changes {len(edits):,} lines, and the limit is {MOST_EDITS:,}.")
    return edits


def _sheet_edits(sheet: Any, day: date) -> Iterator[Edit]:
    sheet.reset_dimensions()
    rows = sheet.iter_rows(max_col=len(HEADINGS), values_only=True)
    top = list(islice(rows, HEADER_ROW + 1))
    if top[HEADER_ROW:] != [HEADINGS]:
        raise RefusedError(
            f'Sheet "{sheet.title}": expected the headings {", ".join(HEADINGS)} in row '
            f"{HEADER_ROW + 1}. Put the columns back, or remove the sheet if it is your own."
        )
    supplier, written_on = _text(top[0][0]), top[3][0]
    if not isinstance(written_on, datetime) or written_on.date() != day:
        raise RefusedError(f'Sheet "{sheet.title}" is not for {day}. Download the new workbook.')
    for number, (sku, _, location, order, proposed) in enumerate(rows, HEADER_ROW + 2):
        place = f'Sheet "{sheet.title}", row {number}'
        if order != proposed:
            old = _quantity(proposed, f"{place}, column Proposed", "Add new lines at the desk.")
            new = _quantity(order, f"{place}, column Order", "Write 0 to order none.")
            yield Edit(place, supplier, _text(sku), _text(location), old, new)


def _text(cell: object) -> str:
    return "" if cell is None else unescape(str(cell))


def _quantity(cell: object, place: str, remedy: str) -> float:
    if isinstance(cell, bool) or not isinstance(cell, int | float) or not math.isfinite(cell):
        raise RefusedError(f'{place}: expected a number, got "{_text(cell)[:40]}". {remedy}')
    return float(cell)
