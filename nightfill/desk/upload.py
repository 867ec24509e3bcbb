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
TRANSFER_SHEETS = ("Transfers", "Transfer lines")
HEADINGS = tuple(column.heading for column in LINE_COLUMNS[:5])
"""SKU, Product, Location, Order and Proposed."""
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, SyntaxError,
    TypeError, ValueError,
)  # fmt: skip
"""What a damaged or encrypted archive raises, or damaged XML."""
LineKey = tuple[str, str, str]
"""A line's supplier or source, its sku and its location."""


@dataclass(frozen=True)
class Entry:
    """A row of a supplier's sheet."""

    place: str
    proposed: float
    quantity: float


@dataclass(frozen=True)
class Upload:
    """What a workbook says."""

    purchases: dict[LineKey, Entry]
    transfers: list[tuple[str, LineKey, object]]
    """Each row's place, its line and its Units. A sku of "" stands for a whole transfer."""


def read_upload(file: IO[bytes], day: date) -> Upload:
    """Return the rows of the workbook for `day`."""
    upload = Upload({}, [])
    try:
        parts = zipfile.ZipFile(file).infolist()
        if sum(part.file_size for part in parts) > LARGEST_UNPACKED_BYTES:
            raise RefusedError("This file unpacks to more than any workbook that nightfill writes.")
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            if sheet.title in TRANSFER_SHEETS:
                upload.transfers.extend(_transfer_rows(sheet))
            elif sheet.title not in FRONT_SHEETS:
                _add_purchases(upload.purchases, sheet, day)
    except _DAMAGE as error:
        raise RefusedError(
            "This is not an .xlsx workbook. Upload the edited orders.xlsx."
        ) from error
    return upload


def _add_purchases(entries: dict[LineKey, Entry], sheet: Any, day: date) -> None:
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
        if order == proposed and (sku is None or order is None):
            continue
        place, key = _place(sheet, number), (supplier, _text(sku), _text(location))
        old = _quantity(proposed, f"{place}, column Proposed", "Add new lines at the desk.")
        new = _quantity(order, f"{place}, column Order", "Write 0 to order none.")
        if key in entries:
            raise RefusedError(
                f"{place} has the same product and location as {entries[key].place}. "
                "Delete one of the two rows."
            )
        entries[key] = Entry(place, old, new)


def _transfer_rows(sheet: Any) -> Iterator[tuple[str, LineKey, object]]:
    sheet.reset_dimensions()
    headings: tuple[object, ...] = ()
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        if "Units" not in headings:
            headings = cells
        elif (row := dict(zip(headings, cells, strict=False))).get("From") is not None:
            source, sku, location = (_text(row.get(name)) for name in ("From", "SKU", "To"))
            yield _place(sheet, number), (source, sku, location), row.get("Units")


def _place(sheet: Any, number: int) -> str:
    return f'Sheet "{sheet.title}", row {number}'


def _text(cell: object) -> str:
    return "" if cell is None else unescape(str(cell))


def _quantity(cell: object, place: str, remedy: str) -> float:
    if isinstance(cell, bool) or not isinstance(cell, int | float) or not math.isfinite(cell):
        raise RefusedError(f'{place}: expected a number, got "{_text(cell)[:40]}". {remedy}')
    return float(cell)
