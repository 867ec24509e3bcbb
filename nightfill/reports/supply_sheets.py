"""The workbook's sheets of transfers, risks, excess and scorecards, which are for reading."""

import pandas as pd

from nightfill.reports import sheets
from nightfill.reports.sheets import CHANCE, DATE, ESTIMATE, MONEY, SHARE, UNITS, Sheet, SheetColumn

MOST_TRANSFER_LINES = 100_000  # Keeps the workbook quick to open.
MOST_RISKS = MOST_EXCESS = 10_000  # More than a buyer can read.
_FIRST_ROW = 3

_ROUTE = (
    SheetColumn("From", "source", 16),
    SheetColumn("To", "location", 16),
    SheetColumn("Kind", "kind", 9),
)
_WORTH = (
    SheetColumn("Units", "quantity", 10, UNITS),
    SheetColumn("Value", "value", 12, MONEY),
    SheetColumn("Gain", "gain", 11, MONEY),
    SheetColumn("Arrives", "expected_on", 11, DATE),
)
_PRODUCT = (SheetColumn("SKU", "sku", 15), SheetColumn("Product", "name", 32))
ROUTE_COLUMNS = (*_ROUTE, SheetColumn("Lines", "lines", 9, UNITS), *_WORTH)
TRANSFER_COLUMNS = (
    *_ROUTE,
    *_PRODUCT,
    SheetColumn("Inner pack", "inner_pack", 11, UNITS),
    *_WORTH,
    SheetColumn("Reason", "reason", 120),
)
RISK_COLUMNS = (
    SheetColumn("Margin at risk", "margin_at_risk", 14, MONEY),
    *_PRODUCT,
    SheetColumn("Location", "location", 13),
    SheetColumn("Chance", "probability", 9, CHANCE),
    SheetColumn("Likely on", "runs_out_on", 11, DATE),
    SheetColumn("Action", "action", 10),
    SheetColumn("Supplier", "action_supplier", 24),
    SheetColumn("Order number", "action_order_id", 18),
    SheetColumn("What to do", "advice", 120),
)
EXCESS_COLUMNS = (
    SheetColumn("Cost if left", "cost_of_leaving", 13, MONEY),
    *_PRODUCT,
    SheetColumn("Location", "location", 13),
    SheetColumn("Kind", "kind", 12),
    *_WORTH[:2],
    SheetColumn("Unsold on", "horizon_on", 11, DATE),
    SheetColumn("Action", "action", 11),
    SheetColumn("Gain", "gain", 11, MONEY),
    SheetColumn("Supplier", "supplier", 24),
    SheetColumn("Order number", "order_id", 18),
    SheetColumn("What to do", "advice", 100),
    SheetColumn("Message to the supplier", "message", 120),
)
SCORECARD_COLUMNS = (
    SheetColumn("Supplier", "supplier", 34),
    SheetColumn("Lines due", "lines_due", 11, UNITS),
    SheetColumn("On time", "on_time", 10, CHANCE),
    SheetColumn("In full", "in_full", 10, CHANCE),
    SheetColumn("Lead time, days", "lead_time_days", 16, ESTIMATE),
    SheetColumn("Quoted", "quoted_days", 10, ESTIMATE),
    SheetColumn("Price changes", "price_changes", 14, UNITS),
    SheetColumn("Mean change", "price_change", 14, SHARE),
    SheetColumn("Extra safety stock", "extra_stock_value", 18, MONEY),
    SheetColumn("Its cost a year", "yearly_cost", 15, MONEY),
)


def transfer_sheets(transfers: pd.DataFrame) -> list[Sheet]:
    """Return the totals of each source and destination, and the lines with their reasons."""
    route = ["kind", "source", "location"]
    lines = transfers.sort_values([*route, "sku"], ascending=[False, True, True, True])
    routes = lines.groupby(route, as_index=False, sort=False).agg(
        lines=("sku", "size"),
        expected_on=("expected_on", "min"),
        **{name: (name, "sum") for name in ("quantity", "value", "gain")},
    )
    hint = "Change and confirm them at the desk, which makes the pick lists. Values are at cost."
    if len(lines) > MOST_TRANSFER_LINES:
        hint += f" The next sheet has {MOST_TRANSFER_LINES:,} lines; transfers.csv has all."
    cells = sheets.title("Transfers") | sheets.hint(hint)
    return [
        sheets.table("Transfers", routes, ROUTE_COLUMNS, _FIRST_ROW, cells=cells),
        sheets.table("Transfer lines", lines[:MOST_TRANSFER_LINES], TRANSFER_COLUMNS),
    ]


def risk_sheet(risks: pd.DataFrame) -> Sheet:
    """Return the risks that call for action, the largest first."""
    largest = risks.sort_values("margin_at_risk", ascending=False, kind="stable")[:MOST_RISKS]
    hint = "What may run out before supply can arrive, with tonight's orders as proposed."
    if len(risks) > MOST_RISKS:
        hint += f" These are the {MOST_RISKS:,} largest; risks.parquet has all."
    cells = sheets.title("Risk of running out") | sheets.hint(hint)
    return sheets.table("Risks", largest, RISK_COLUMNS, _FIRST_ROW, cells=cells)


def excess_sheet(excess: pd.DataFrame) -> Sheet:
    """Return the first rows of `excess.csv`, which are those that cost most."""
    rows = excess[:MOST_EXCESS]
    rows = rows.assign(**{name: rows[name].str.replace("_", " ") for name in ("kind", "action")})
    hint = "Stock and open orders beyond the need. Values are at cost."
    if len(excess) > MOST_EXCESS:
        hint += f" These are the {MOST_EXCESS:,} costliest; excess.csv has all."
    cells = sheets.title("Excess") | sheets.hint(hint)
    return sheets.table("Excess", rows, EXCESS_COLUMNS, _FIRST_ROW, cells=cells)
