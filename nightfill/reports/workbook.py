"""The buyer's workbook: a summary, the sheets to read, and a sheet to edit for each supplier.

Figures are stored values, so they are right in a preview, in protected view and in a script. The
one formula, a sheet's change in value, is 0 until the buyer edits a quantity.
"""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd
import xlsxturbo

from nightfill.reports import sheets
from nightfill.reports.plan import plan_sheets
from nightfill.reports.sheets import DATE, ESTIMATE, MONEY, PRICE, SHARE, UNITS, Sheet, SheetColumn
from nightfill.reports.supply_sheets import (
    SCORECARD_COLUMNS,
    excess_sheet,
    risk_sheet,
    transfer_sheets,
)

MOST_LINES_IN_A_FILE = 100_000  # Keeps a file quick to open.
MOST_SHEETS_IN_A_FILE = 250  # More tabs cannot be navigated.
MOST_LINES_IN_A_SHEET = 1_000_000  # Under Excel's limit of 1,048,576 rows.
MOST_EXCEPTIONS = 10_000  # More than a buyer can read.
FRONT_SHEETS = (
    "Summary", "Exceptions", "Risks", "Transfers", "Transfer lines", "Plan", "Plan totals",
    "Budgets", "Excess", "Scorecards",
)  # fmt: skip

HEADER_ROW = 5
"""Where a supplier's table starts, counted from 0. Its name is in A1, and the date in A4."""
LINE_COLUMNS = (
    SheetColumn("SKU", "sku", 15),
    SheetColumn("Product", "name", 32),
    SheetColumn("Location", "location", 13),
    SheetColumn("Order", "quantity", 11, UNITS, fill="#FFF8DC"),
    SheetColumn("Proposed", "quantity", 11, UNITS),
    SheetColumn("Pack size", "pack_size", 10, UNITS),
    SheetColumn("Minimum", "min_quantity", 10, UNITS),
    SheetColumn("Unit cost", "unit_cost", 10, PRICE),
    SheetColumn("Value", "value", 11, MONEY),
    SheetColumn("Arrives", "expected_on", 11, DATE),
    SheetColumn("Forecast", "forecast", 10, ESTIMATE),
    SheetColumn("Safety stock", "safety_stock", 13, ESTIMATE),
    SheetColumn("Position", "position", 10, ESTIMATE),
    SheetColumn("Sold, 28 days", "sold_28_days", 13, ESTIMATE),
    SheetColumn("Sold, 91 days", "sold_91_days", 13, ESTIMATE),
    SheetColumn("Same weeks last year", "sold_last_year", 20, ESTIMATE),
    SheetColumn("Weeks of cover", "weeks_of_cover", 15, ESTIMATE),
    SheetColumn("Reason", "reason", 120),
)
SUPPLIER_COLUMNS = (
    SheetColumn("Supplier", "supplier", 34),
    SheetColumn("Value", "value", 14, MONEY),
    SheetColumn("Lines", "lines", 12, UNITS),
    SheetColumn("Locations", "locations", 12, UNITS),
    SheetColumn("Minimum each", "minimum", 15, MONEY),
    SheetColumn("Exceptions", "exceptions", 12, UNITS),
    SheetColumn("Where", "where", 40),
)
BUDGET_COLUMNS = (
    SheetColumn("Budget", "name", 34),
    SheetColumn("Period", "period", 10),
    SheetColumn("Amount", "amount", 14, MONEY),
    SheetColumn("Spent before today", "spent", 19, MONEY),
    SheetColumn("Allowed today", "allowed", 15, MONEY),
    SheetColumn("Proposed today", "ordered", 16, MONEY),
)
EXCEPTION_COLUMNS = (
    SheetColumn("Money at risk", "money_at_risk", 14, MONEY),
    SheetColumn("Kind", "kind", 20),
    SheetColumn("SKU", "sku", 15),
    SheetColumn("Product", "name", 32),
    SheetColumn("Location", "location", 13),
    SheetColumn("Supplier", "supplier", 24),
    SheetColumn("What to look at", "message", 120),
)


@dataclass(frozen=True)
class WorkbookContent:
    """What the workbook shows."""

    day: date
    currency: str
    service_level: float | None
    notes: list[str]
    lines: pd.DataFrame
    exceptions: pd.DataFrame
    budgets: pd.DataFrame
    minimums: pd.Series
    """Minimum order values, by supplier."""
    transfers: pd.DataFrame | None = None
    risks: pd.DataFrame | None = None
    """Those that call for action."""
    plan: pd.DataFrame | None = None
    excess: pd.DataFrame | None = None
    scorecards: pd.DataFrame | None = None


def write_workbook(content: WorkbookContent, folder: Path) -> int:
    """Write `orders.xlsx`, and if that would be too large, `orders/` with a file per supplier.

    Return the number of files.
    """
    taken = {*map(str.casefold, FRONT_SHEETS), "history"}  # Excel reserves the last.
    by_supplier = {
        supplier: list(_supplier_sheets(content, str(supplier), lines, taken))
        for supplier, lines in content.lines.groupby("supplier")
    }
    names = {supplier: parts[0][1] for supplier, parts in by_supplier.items()}
    shutil.rmtree(folder / "orders", ignore_errors=True)
    if len(content.lines) <= MOST_LINES_IN_A_FILE and len(names) <= MOST_SHEETS_IN_A_FILE:
        everything = [sheet for parts in by_supplier.values() for sheet in parts]
        _save([*_front_sheets(content, names, linked=True), *everything], folder / "orders.xlsx")
        return 1
    (folder / "orders").mkdir()
    files = {
        supplier: f"orders/{number:03} {_file_name(name)}.xlsx"
        for number, (supplier, name) in enumerate(names.items(), 1)
    }
    for supplier, parts in by_supplier.items():
        _save(parts, folder / files[supplier])
    _save(_front_sheets(content, files, linked=False), folder / "orders.xlsx")
    return 1 + len(files)


def _save(parts: list[Sheet], path: Path) -> None:
    xlsxturbo.dfs_to_xlsx(parts, path, compression_level=1)


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", " ", name).strip()


def _sheet_name(supplier: str, taken: set[str]) -> str:
    """Return a name that Excel accepts, and that differs from the others in more than case."""
    # Without apostrophes, a name also needs no escaping in a link.
    plain = "".join(c if c.isprintable() and c not in "[]:*?/\\'" else " " for c in supplier)
    # Excel counts the 31 characters of a name in UTF-16.
    short = " ".join(plain.split()).encode("utf-16-le")[:50].decode("utf-16-le", "ignore")
    name = stem = short.strip() or "Supplier"
    copy = 1
    while name.casefold() in taken:
        copy += 1
        name = f"{stem} {copy}"
    taken.add(name.casefold())
    return name


def _supplier_sheets(
    content: WorkbookContent, supplier: str, lines: pd.DataFrame, taken: set[str]
) -> Iterator[Sheet]:
    hint = "Change the yellow Order column, save, and upload the file at the desk."
    cells = sheets.title(supplier) | sheets.hint(hint)
    check = {"type": "decimal", "min": 0, "error_message": "Enter a quantity of 0 or more."}
    for start in range(0, len(lines), MOST_LINES_IN_A_SHEET):
        part, name = lines[start : start + MOST_LINES_IN_A_SHEET], _sheet_name(supplier, taken)
        yield sheets.table(
            name, part, LINE_COLUMNS, HEADER_ROW,
            cells=cells, validations={"Order": check}, freeze_panes=(HEADER_ROW + 1, 2),
        )  # fmt: skip
        order, proposed, cost = (
            f"{c}{HEADER_ROW + 2}:{c}{HEADER_ROW + 1 + len(part)}" for c in "DEH"
        )
        totals = {"Date": content.day, "Lines": len(part), "Value": part.value.sum()}
        yield pd.DataFrame([totals]), name, {
            "startrow": 2,
            "header_format": {"bold": True, "align_horizontal": "right"},
            "formula_columns": {"Your changes": f"=ROUND(SUMPRODUCT({order}-{proposed},{cost}),2)"},
            "column_formats": {"Value": {"num_format": MONEY}},
        }  # fmt: skip


def _front_sheets(content: WorkbookContent, where: dict[str, str], *, linked: bool) -> list[Sheet]:
    exceptions = content.exceptions.head(MOST_EXCEPTIONS)
    exceptions = exceptions.assign(kind=exceptions.kind.str.replace("_", " "))
    front = [
        _summary(content, where, linked=linked),
        sheets.table("Exceptions", exceptions, EXCEPTION_COLUMNS, tab_color="#C2410C"),
    ]
    if content.risks is not None:
        front.append(risk_sheet(content.risks))
    if content.excess is not None:
        front.append(excess_sheet(content.excess))
    if content.transfers is not None:
        front += transfer_sheets(content.transfers)
    if content.plan is not None:
        front += plan_sheets(content.plan, content.currency)
    if content.scorecards is not None:
        front.append(sheets.table("Scorecards", content.scorecards, SCORECARD_COLUMNS))
    if len(content.budgets):
        front.append(sheets.table("Budgets", content.budgets, BUDGET_COLUMNS))
    return front


def _summary(content: WorkbookContent, where: dict[str, str], *, linked: bool) -> Sheet:
    lines, exceptions = content.lines, content.exceptions
    value = f"Value {content.currency}".strip()
    at_risk, service = "Money at risk in them", "Service level that the costs imply"
    facts = {
        value: lines.value.sum(),
        "Lines": len(lines),
        "Suppliers": len(where),
        "Exceptions": len(exceptions),
        at_risk: exceptions.money_at_risk.sum(),
    }
    if content.transfers is not None:
        facts["Transfer lines"] = len(content.transfers)
    if content.service_level is not None:
        facts[service] = content.service_level
    formats = {value: MONEY, at_risk: MONEY, service: SHARE}
    cells = sheets.title(f"Orders for {content.day:%A %d %B %Y}") | sheets.facts(facts, 3, formats)

    notes = list(content.notes)
    if len(exceptions) > MOST_EXCEPTIONS:
        notes.append(
            f"The {MOST_EXCEPTIONS:,} largest exceptions are here; exceptions.csv has all."
        )
    for row, note in enumerate(notes, len(facts) + 4):
        cells[f"A{row}"] = sheets.styled(note, font_color="#9A3412")
    first_row = len(facts) + len(notes) + 3 + bool(notes)

    totals = lines.groupby("supplier").agg(
        value=("value", "sum"), lines=("sku", "size"), locations=("location", "nunique")
    )
    totals = totals.assign(
        minimum=content.minimums.reindex(totals.index),
        exceptions=exceptions.supplier.value_counts().reindex(totals.index, fill_value=0),
        where=pd.Series(where, dtype="str"),
    ).reset_index()
    links = [
        (f"G{row}", f"internal:'{name}'!A1", name)
        for row, name in enumerate(totals["where"], first_row + 2)
        if linked
    ]
    return sheets.table(
        "Summary", totals, SUPPLIER_COLUMNS, first_row,
        cells=cells, hyperlinks=links, freeze_panes=(1, 0),
    )  # fmt: skip
