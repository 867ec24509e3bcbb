"""Write the buyer's workbook, `orders.xlsx`."""

import pandas as pd
import pyarrow.compute as pc

from nightfill.jobs import proposed
from nightfill.ordering.evidence import EVIDENCE
from nightfill.reports.workbook import Morning, write_workbook
from nightfill.runs import Facts, Run


def run(run: Run) -> Facts:
    """Lay the run's orders and exceptions out for a buyer."""
    decided = ["name", "position", "forecast", "safety_stock", "reason", *EVIDENCE]
    lines = proposed.read_lines(run, decided)
    risks = proposed.read_output(run, "risks", pc.field("action") != "")
    morning = Morning(
        day=run.date,
        currency=run.settings.currencies.shop,
        service_level=run.facts()["order"]["service_level"],
        notes=proposed.notes(run),
        lines=lines,
        exceptions=proposed.with_names(run, proposed.read_exceptions(run)),
        budgets=pd.read_parquet(run.outputs / "budgets.parquet"),
        minimums=proposed.read_suppliers(run).min_order_value,
        transfers=proposed.read_transfers(run),
        risks=None if risks is None else proposed.with_names(run, risks),
        plan=proposed.read_output(run, "plan"),
    )
    return {"rows": len(lines), "files": write_workbook(morning, run.outputs)}
