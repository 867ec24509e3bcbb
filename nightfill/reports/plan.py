"""The forward plan, summed as buyers read it: by week, or by supplier, category or location."""

from string import ascii_uppercase

import pandas as pd

from nightfill.ordering.plan.start import GROUP
from nightfill.reports import sheets
from nightfill.reports.sheets import WHOLE, Sheet, SheetColumn

FIGURES = (
    SheetColumn("Orders", "ordered_value", 12, WHOLE),
    SheetColumn("For promotions", "for_promotions", 15, WHOLE),
    SheetColumn("For seasons", "for_seasons", 12, WHOLE),
    SheetColumn("For closures", "for_closures", 12, WHOLE),
    SheetColumn("Receipts", "received_value", 12, WHOLE),
    SheetColumn("Transfers in", "transferred_in_value", 12, WHOLE),
    SheetColumn("Transfers out", "transferred_out_value", 13, WHOLE),
    SheetColumn("Sold, at cost", "sold_value", 13, WHOLE),
    SheetColumn("Closing stock", "stock_value", 13, WHOLE),
    SheetColumn("Cash out", "cash_out", 12, WHOLE),
    SheetColumn("Cash in", "cash_in", 12, WHOLE),
)
_SUMMED = [column.source for column in FIGURES]
_FIRST_ROW = 3


def by_week(plan: pd.DataFrame) -> pd.DataFrame:
    """Return each week's totals."""
    return plan.groupby("week", as_index=False)[_SUMMED].sum()


def by_group(plan: pd.DataFrame, group: str) -> pd.DataFrame:
    """Return each group's totals over all weeks, with its stock at the end of the last."""
    closing = plan.stock_value.where(plan.week == plan.week.max(), 0)
    totals = plan[_SUMMED].assign(stock_value=closing).groupby(plan[group]).sum()
    totals = totals[totals.any(axis=1)].sort_values("ordered_value", ascending=False, kind="stable")
    return totals.rename(index=str).rename_axis("name").reset_index().astype({"name": "str"})


def plan_sheets(plan: pd.DataFrame, currency: str) -> list[Sheet]:
    """Return the weeks with a chart, and the totals of every supplier, category and location."""
    # As dates, the weeks would label the chart with their serial numbers in LibreOffice.
    weeks = by_week(plan).astype({"week": "str"})
    note = (
        f"Expected values{f' in {currency}' if currency else ''}, at cost except for Cash in. The "
        "three For columns are the part of Orders that is bought ahead. plan.csv has every week "
        "of every supplier, category and location."
    )
    cells = sheets.title(f"Plan of {plan.made_on.iloc[0]:%d %B %Y}") | sheets.hint(note)
    columns = (SheetColumn("Week from", "week", 12), *FIGURES)
    letters = {
        column.source: letter for column, letter in zip(columns, ascii_uppercase, strict=False)
    }

    def cells_of(name: str) -> str:
        letter = letters[name]
        return f"Plan!${letter}${_FIRST_ROW + 2}:${letter}${_FIRST_ROW + 1 + len(weeks)}"

    drawn = {"ordered_value": "Orders", "stock_value": "Closing stock", "cash_out": "Cash out"}
    chart = {
        "type": "line",
        "categories": cells_of("week"),
        "series": [{"name": label, "values": cells_of(name)} for name, label in drawn.items()],
        "legend_position": "top",
        "width": 960,
        "height": 340,
    }
    charts = {f"A{_FIRST_ROW + len(weeks) + 3}": chart}
    groups = pd.concat(by_group(plan, group).assign(by=group) for group in GROUP)
    named = (SheetColumn("By", "by", 10), SheetColumn("Name", "name", 30), *FIGURES)
    return [
        sheets.table("Plan", weeks, columns, _FIRST_ROW, cells=cells, charts=charts),
        sheets.table("Plan totals", groups, named),
    ]
