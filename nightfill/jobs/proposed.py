"""A run's orders, read back for the workbook, the order book and the desk."""

from collections.abc import Sequence

import pandas as pd

from nightfill.runs import Run

SERIES = ["sku", "location"]


def read_lines(run: Run, decided: Sequence[str]) -> pd.DataFrame:
    """Return the run's order lines, each with some columns of its series' decision."""
    lines = pd.read_parquet(run.outputs / "orders.parquet")
    ordered = [[("quantity", ">", 0)], [("gap_quantity", ">", 0)]]
    decisions = pd.read_parquet(
        run.outputs / "decisions.parquet", columns=[*SERIES, *decided], filters=ordered
    )
    lines = lines.astype({"expected_on": "datetime64[s]"})
    return lines.merge(decisions, on=SERIES, how="left")


def read_exceptions(run: Run) -> pd.DataFrame:
    """Return what needs a person, largest first."""
    return pd.read_parquet(run.outputs / "exceptions.parquet")


def read_suppliers(run: Run) -> pd.DataFrame:
    """Return the email and the minimum order value of each listed supplier, by its name."""
    table = run.view.read("suppliers", columns=["supplier", "email", "min_order_value"])
    return table.astype({"supplier": "str", "email": "str"}).set_index("supplier")


def notes(run: Run) -> list[str]:
    """Return what the run's jobs warned of."""
    facts = run.facts().values()
    return [note for job in facts for note in job.get("warnings", [])]
