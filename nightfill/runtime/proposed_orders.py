"""A run's orders, read back for the workbook, the order book and the desk."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any

import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nightfill.core.spelling import some
from nightfill.data.lake import View
from nightfill.data.lake.bundles import flatten
from nightfill.history.series import KEY
from nightfill.ordering.policy.quotes import LinePricer
from nightfill.runtime.runs import Run


def read_lines(run: Run, decided: Sequence[str]) -> pd.DataFrame:
    """Return the run's order lines, each with some columns of its series' decision."""
    lines = pd.read_parquet(run.outputs / "orders.parquet")
    ordered = [[("quantity", ">", 0)], [("gap_quantity", ">", 0)]]
    decisions = pd.read_parquet(
        run.outputs / "decisions.parquet", columns=[*KEY, *decided], filters=ordered
    )
    lines = lines.astype({"expected_on": "datetime64[s]"})
    return lines.merge(decisions, on=KEY, how="left")


def read_output(run: Run, name: str, which: pc.Expression | None = None) -> pd.DataFrame | None:
    """Return the rows of an output that only some nights have, or None if there are none."""
    path = run.outputs / f"{name}.parquet"
    if not path.exists():
        return None
    rows: pd.DataFrame = pq.read_table(path, filters=which).to_pandas(date_as_object=False)
    return rows if len(rows) else None


def read_transfers(run: Run) -> pd.DataFrame | None:
    """Return the run's transfers and moves with their products' names, if it has any."""
    transfers = read_output(run, "transfers")
    return None if transfers is None else with_names(run, transfers)


def with_names(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """Add the `name` of each row's product, blank where it has none."""
    names = run.view.read("products", columns=["sku", "name"]).astype("str")
    return rows.merge(names, on="sku", how="left").fillna({"name": ""})


@lru_cache(maxsize=1)
def _bundles(view: View) -> pd.DataFrame:
    return flatten(view.read("bundles"))


def bundle_notes(view: View, sku: str) -> list[str]:
    """Say what a sku is made of, or in which bundles it is sold."""
    bundles = _bundles(view)
    parts, wholes = bundles[bundles.bundle == sku], bundles.bundle[bundles.sku == sku]
    if len(parts):
        listed = ", ".join(f"{part.quantity:g} of {part.sku}" for part in parts.itertuples())
        return [f"{sku} is a bundle of {listed}. It is forecast and ordered as those parts."]
    note = f"The sales and the stock of {sku} include its units in these bundles: {some(wholes)}."
    return [note] if len(wholes) else []


def line_terms(
    lookup: LinePricer, supplier: str, quantity: float, asked_on: date | None = None
) -> dict[str, Any]:
    """Return the order book's columns for a quantity from a supplier, at its price tier."""
    terms, offers = lookup.terms(quantity, supplier, asked_on), lookup.offers
    return {
        "supplier_sku": terms.supplier_sku,
        "pack_size": float(offers.pack_size[offers.supplier == supplier].iloc[0]),
        "unit_cost": terms.unit_cost,
        "price": terms.supplier_unit_cost * terms.price_per,
        "price_per": terms.price_per,
        "currency": terms.currency,
        "expected_on": terms.expected_on,
        "asked_on": asked_on,
    }


def transfer_terms(inner_pack: float | pd.Series, unit_cost: float | pd.Series) -> dict[str, Any]:
    """Return the order book's columns for goods that are transferred, and so valued at cost."""
    quote = {"supplier_sku": "", "price": unit_cost, "price_per": 1.0, "currency": ""}
    return {"pack_size": inner_pack, "unit_cost": unit_cost, **quote}


def read_exceptions(run: Run) -> pd.DataFrame:
    """Return what needs a person, largest first."""
    return pd.read_parquet(run.outputs / "exceptions.parquet")


def read_suppliers(run: Run) -> pd.DataFrame:
    """Return the email and the terms of each listed supplier, by its name."""
    table = run.view.read("suppliers")
    return table.astype({"supplier": "str", "email": "str"}).set_index("supplier")


def read_supplied(run: Run) -> pd.DataFrame:
    """Return the source and the terms of each location that another supplies, by its name."""
    table = run.view.read("locations").astype({"location": "str", "supplied_by": "str"})
    return table[table.supplied_by != ""].set_index("location").sort_index()


def notes(run: Run) -> list[str]:
    """Return what the run's jobs warned of."""
    facts = run.facts().values()
    return [note for job in facts for note in job.get("warnings", [])]
