"""Write the buyer's workbook, `orders.xlsx`."""

import pandas as pd
import pyarrow.compute as pc

from nightfill.ordering.schemas import EVIDENCE
from nightfill.reports.workbook import WorkbookContent, write_workbook
from nightfill.runtime import proposed_orders
from nightfill.runtime.runs import Facts, Run


def run(run: Run) -> Facts:
    """Lay the run's orders and exceptions out for a buyer."""
    decided = ["name", "position", "forecast", "safety_stock", "reason", *EVIDENCE]
    lines = proposed_orders.read_lines(run, decided)
    risks = proposed_orders.read_output(run, "risks", pc.field("action") != "")
    excess = proposed_orders.read_output(run, "excess")
    content = WorkbookContent(
        day=run.date,
        currency=run.settings.currencies.shop,
        service_level=run.facts()["order"]["service_level"],
        notes=proposed_orders.notes(run),
        lines=lines,
        exceptions=proposed_orders.with_names(run, proposed_orders.read_exceptions(run)),
        budgets=pd.read_parquet(run.outputs / "budgets.parquet"),
        minimums=proposed_orders.read_suppliers(run).min_order_value,
        transfers=proposed_orders.read_transfers(run),
        risks=None if risks is None else proposed_orders.with_names(run, risks),
        excess=None if excess is None else proposed_orders.with_names(run, excess),
        scorecards=proposed_orders.read_output(run, "scorecards"),
        plan=proposed_orders.read_output(run, "plan"),
    )
    return {"rows": len(lines), "files": write_workbook(content, run.outputs)}
