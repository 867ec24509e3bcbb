"""Write the buyer's workbook, `orders.xlsx`."""

import pandas as pd

from nightfill.jobs import proposed
from nightfill.reports.workbook import Morning, write_workbook
from nightfill.runs import Facts, Run


def run(run: Run) -> Facts:
    """Lay the run's orders and exceptions out for a buyer."""
    lines = proposed.read_lines(run, ["name", "position", "forecast", "safety_stock", "reason"])
    exceptions = proposed.read_exceptions(run)
    names = run.view.read("products", columns=["sku", "name"]).astype("str")
    morning = Morning(
        day=run.date,
        currency=run.settings.currencies.shop,
        service_level=run.facts()["order"]["service_level"],
        notes=proposed.notes(run),
        lines=lines,
        exceptions=exceptions.merge(names, on="sku", how="left").fillna({"name": ""}),
        budgets=pd.read_parquet(run.outputs / "budgets.parquet"),
        minimums=proposed.read_suppliers(run).min_order_value,
    )
    return {"rows": len(lines), "files": write_workbook(morning, run.outputs)}
