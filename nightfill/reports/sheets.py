"""The look of nightfill's spreadsheets. Text is always written as text, never as a formula."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from string import ascii_uppercase
from typing import Any
from zipfile import ZipFile

import pandas as pd
import xlsxturbo
from xlsxturbo.types import HeaderFormat, SheetOptions

# "_W" leaves the width of a letter between a figure and the text in the next column.
UNITS = "General_W"
WHOLE = "#,##0_W"
ESTIMATE = "#,##0.0_W"
MONEY = "#,##0.00_W"
PRICE = "#,##0.00####_W"
SHARE = "0.0%"
CHANCE = "0%_W"
DATE = "yyyy-mm-dd_W"
TEXT = "@"
"""Keeps 0017 from turning into 17 when somebody retypes a cell."""

HEADER: HeaderFormat = {
    "bold": True,
    "bg_color": "#1F3A5F",
    "font_color": "#FFFFFF",
    "align_vertical": "top",
}
HEADER_HEIGHT = 30
"""In points: room for the filter buttons below the headings."""
LONGEST_TEXT = 32_000
"""A little under what a cell can hold."""
_SHEET = "xl/worksheets/sheet1.xml"

Sheet = tuple[pd.DataFrame, str, SheetOptions]


@dataclass(frozen=True)
class SheetColumn:
    """A column of a sheet: its heading, its source, its width in characters and its format."""

    heading: str
    source: str
    width: float
    number_format: str = TEXT
    fill: str | None = None


def table(
    name: str,
    rows: pd.DataFrame,
    columns: Sequence[SheetColumn],
    first_row: int = 0,
    **options: Any,
) -> Sheet:
    """Return a sheet with a frozen, filtered header on `first_row`, counted from 0."""
    frame = pd.DataFrame({column.heading: _cells(rows, column) for column in columns})
    formats = {
        column.heading: {"num_format": column.number_format}
        | ({"bg_color": column.fill} if column.fill else {})
        for column in columns
    }
    look = {**HEADER, "align_horizontal": "right", "num_format": "@_W"}
    headings = {
        f"{letter}{first_row + 1}": styled(column.heading, **look)
        for letter, column in zip(ascii_uppercase, columns, strict=False)
        if column.number_format != TEXT
    }
    layout: Any = {
        "cells": headings | options.pop("cells", {}),
        "row_heights": {first_row: HEADER_HEIGHT},
        "startrow": first_row,
        "freeze_panes": True,
        "autofilter": True,
        "header_format": HEADER,
        "column_widths": {index: column.width + 2 for index, column in enumerate(columns)},
        "column_formats": formats,
    }
    return frame, name, layout | options


def _cells(rows: pd.DataFrame, column: SheetColumn) -> pd.Series:
    values = rows[column.source]
    if column.number_format == TEXT:
        return values.astype("str").str.slice(0, LONGEST_TEXT)
    return values


def as_xlsx(sheet: Sheet) -> bytes:
    """Return a workbook of one sheet. It prints one page wide, so that no row is cut in two."""
    written, content = BytesIO(), BytesIO()
    xlsxturbo.dfs_to_xlsx([sheet], written)
    with ZipFile(written) as source, ZipFile(content, "w") as target:
        for member in source.infolist():
            part = source.read(member)
            target.writestr(member, _one_page_wide(part) if member.filename == _SHEET else part)
    return content.getvalue()


def _one_page_wide(xml: bytes) -> bytes:
    """Add a page setup, for which xlsxturbo has no option. The format fixes where each tag goes."""
    xml = xml.replace(b"<dimension", b'<sheetPr><pageSetUpPr fitToPage="1"/></sheetPr><dimension')
    setup = b'<pageSetup fitToHeight="0" orientation="landscape"/>'
    return re.sub(rb"<pageMargins[^>]*>", rb"\g<0>" + setup, xml)


def styled(value: Any, **look: Any) -> dict[str, Any]:
    """Return a cell with a format. Text is cut to what a cell can hold."""
    return {"value": value[:LONGEST_TEXT] if isinstance(value, str) else value, "format": look}


def title(text: str) -> dict[str, Any]:
    """Return the cell that heads a sheet."""
    return {"A1": styled(text, bold=True, font_size=14)}


def hint(text: str) -> dict[str, Any]:
    """Return the cell below a sheet's title."""
    return {"A2": styled(text, italic=True)}


def facts(
    values: Mapping[str, Any], first_row: int, formats: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Return labels in column A and their values in B, from `first_row`, counted from 1."""
    cells: dict[str, Any] = {}
    for row, (label, value) in enumerate(values.items(), first_row):
        usual = DATE if isinstance(value, date) else "General"
        look = {"num_format": (formats or {}).get(label, usual), "align_horizontal": "left"}
        if isinstance(value, str):
            value = ", ".join(value.splitlines())[:LONGEST_TEXT]
        cells[f"A{row}"] = styled(label, bold=True)
        cells[f"B{row}"] = {"value": value, **look}
    return cells
