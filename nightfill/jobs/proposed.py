"""A run's orders, read back for the workbook, the order book and the desk."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from nightfill.ordering.quotes import Line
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


def line_terms(lookup: Line, supplier: str, quantity: float) -> dict[str, Any]:
    """Return the order book's columns for a quantity from a supplier, at its price tier."""
    terms, offers = lookup.terms(quantity, supplier), lookup.offers
    return {
        "supplier_sku": terms.supplier_sku,
        "pack_size": float(offers.pack_size[offers.supplier == supplier].iloc[0]),
        "unit_cost": terms.unit_cost,
        "price": terms.supplier_unit_cost * terms.price_per,
        "price_per": terms.price_per,
        "currency": terms.currency,
        "expected_on": terms.expected_on,
    }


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
