"""Excel workbooks, read as they look: a cell's format and its errors count."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from openpyxl import load_workbook
from openpyxl.utils.datetime import WINDOWS_EPOCH

from nightfill.core.errors import InputError
from nightfill.data.reading.cells import Batch, Cells, Sheet, Unreadable
from nightfill.data.reading.header import Layout, plain
from nightfill.data.reading.heading import ROWS_ABOVE_HEADER, find_heading

MOST_ROWS = 500_000  # openpyxl parses cell by cell, so more would hold up the night.
MOST_UNPACKED_BYTES = 256 * 2**20  # Guards against a zip bomb.
_LAST_ROW_OF_EXCEL = 2**20
_ROWS_IN_BATCH = 50_000  # Bounds the memory.
_USE_CSV = "Save the table as CSV, which has no such limit."


def open_workbook(path: Path, name: str, layout: Layout) -> Sheet:
    """Open the worksheet that the source names, or else the one that holds the table."""
    with _reading(name):
        has_formulas = _survey(path, name)
        with _workbook(path, results=True) as workbook:
            tops = {
                sheet.title: [
                    [cell.value for cell in row] for row in _rows(sheet, ROWS_ABOVE_HEADER)
                ]
                for sheet in workbook.worksheets
                if sheet.sheet_state == "visible" or sheet.title == layout.source.sheet
            }
            offset_days = (workbook.epoch - WINDOWS_EPOCH).days
    headings = {title: find_heading(top or [[]], layout) for title, top in tops.items()}
    title = _choose_sheet({title: each.names for title, each in headings.items()}, name, layout)
    header, above = headings[title]

    def batches(positions: list[int]) -> Iterator[Batch]:
        rows = islice(_values(path, title, positions, has_formulas), above, None)
        start = above + 1
        while True:
            with _reading(name):
                block = list(islice(rows, _ROWS_IN_BATCH))
            if not block:
                return
            columns = map(Cells.of_objects, zip(*block, strict=True))
            yield Batch(dict(zip(positions, columns, strict=True)), start + np.arange(len(block)))
            start += len(block)

    label = name if len(tops) == 1 else f"{name}, sheet {title}"
    return Sheet(
        label,
        header,
        batches,
        point_is_decimal=False,
        typed_by_people=True,
        serial_offset_days=offset_days,
    )


def _survey(path: Path, name: str) -> bool:
    """Refuse a workbook that is too large, before parsing it. Return whether it has formulas."""
    has_formulas = False
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
            raise InputError(f"{name} unpacks to over {MOST_UNPACKED_BYTES >> 20} MB. {_USE_CSV}")
        for member in filter(lambda member: "worksheets/" in member, archive.namelist()):
            xml = archive.read(member)
            # Rows that are only formatted end in an empty cell, <c/>, and do not count.
            if xml.count(b"</c></row>") > MOST_ROWS:
                raise InputError(f"{name} has a sheet of over {MOST_ROWS:,} rows. {_USE_CSV}")
            has_formulas |= b"</f>" in xml or b":f>" in xml
    return has_formulas


def _choose_sheet(headers: dict[str, list[str]], name: str, layout: Layout) -> str:
    named = layout.source.sheet
    setting = f'set sheet = "..." under [[sources.{layout.table.name}]] to one of: '
    if not headers or (named and named not in headers):
        titles = ", ".join(headers)
        raise InputError(f'{name} has no sheet "{named or ""}". Please {setting}{titles}.')
    fitting = [title for title, header in headers.items() if layout.has_required(header)]
    namesakes = [title for title in fitting if plain(title) == plain(layout.table.name)]
    if not named and not namesakes and len(fitting) > 1:
        remedy = f"Give each a source of its own, and {setting}"
        raise InputError(
            f"{name} has several sheets with the columns of {layout.table.name}. "
            f"{remedy if layout.has_settings else 'Save one of them alone: '}{', '.join(fitting)}."
        )
    likeliest = max(headers, key=lambda title: layout.header_score(headers[title]))
    return named or [*namesakes, *fitting, likeliest][0]


def _values(
    path: Path, title: str, positions: list[int], has_formulas: bool
) -> Iterator[list[Any]]:
    # openpyxl gives a cell's formula or its result, never both; only the two together show a
    # formula that was never calculated.
    with _workbook(path, results=True) as results, _workbook(path, results=False) as formulas:
        formula_rows = _rows(formulas[title], _LAST_ROW_OF_EXCEL, max(positions) + 1)
        for row in _rows(results[title], _LAST_ROW_OF_EXCEL, max(positions) + 1):
            written = next(formula_rows) if has_formulas else row
            yield [_value(row[at], written[at]) for at in positions]


def _value(cell: Any, written: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return Unreadable(f"the cell holds the error {value}. Mend its formula.")
    if value is None and written.data_type == "f" and cell.data_type == "n":
        return Unreadable("the formula has no result yet. Open the workbook and save it again.")
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # It shows, and means, 0017.
    return value


def _rows(sheet: Any, most: int, width: int | None = None) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs state a size that is too small.
    return islice(sheet.iter_rows(max_col=width), most)


@contextmanager
def _workbook(path: Path, *, results: bool) -> Iterator[Any]:
    with closing(load_workbook(path, read_only=True, data_only=results, keep_links=False)) as book:
        yield book


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        # openpyxl warns of styles and extensions that it would lose on saving.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            yield
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in any layer: zip, XML or its model.
        raise InputError(
            f"{name} cannot be read as an Excel workbook ({error}). "
            "Save it again as .xlsx, without a password."
        ) from None
