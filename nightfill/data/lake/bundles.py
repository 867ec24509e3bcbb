"""What a bundle is made of, and what its rows mean for its parts."""

from collections import defaultdict
from dataclasses import replace
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightfill.data.lake.columns import codes, whole
from nightfill.data.schema import Table
from nightfill.data.tables import TABLES

GOODS = ("sales", "stock", "purchase_orders", "transfers", "sales_orders")
"""The tables in which a bundle's row is read as rows of its parts."""
WITHOUT_BUNDLES = (*GOODS, "products", "offers", "limits")
"""The tables from which a bundle's own rows are hidden, so that it never becomes a series."""
UNBUNDLED: dict[str, Table] = {
    name: replace(
        TABLES[name],
        name=f"unbundled {name}",
        columns=(*TABLES[name].columns, TABLES["bundles"].by_name["bundle"]),
    )
    for name in (*GOODS, "promotions")
}
"""The tables whose bundles' rows are stored again for each part, with the `bundle` beside it."""


def flatten(bundles: pd.DataFrame) -> pd.DataFrame:
    """Return the `quantity` of each bought `sku` in each `bundle`, through any bundles within it.

    Raise graphlib's `CycleError` if a bundle contains itself.
    """
    listed: dict[str, dict[str, float]] = defaultdict(dict)
    for bundle, sku, quantity in sorted(bundles[["bundle", "sku", "quantity"]].to_numpy().tolist()):
        listed[bundle][sku] = quantity
    bought: dict[str, dict[str, float]] = {}
    for bundle in filter(listed.__contains__, TopologicalSorter(listed).static_order()):
        bought[bundle] = defaultdict(float)
        for part, quantity in listed[bundle].items():
            for sku, units in bought.get(part, {part: 1.0}).items():
                bought[bundle][sku] += quantity * units
    rows = sorted((bundle, *part) for bundle, parts in bought.items() for part in parts.items())
    columns = {"bundle": "str", "sku": "str", "quantity": "float"}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)


def as_parts(table: str, rows: pa.Table, contents: pd.DataFrame) -> pa.Table:
    """Return a row for each part of each bundle among a table's combined rows."""
    skus = pd.DataFrame({"bundle": whole(rows, "sku").dictionary.to_pylist()}, dtype="str")
    contents = skus.reset_index(names="code").merge(contents, on="bundle")
    code = codes(rows, "sku")
    chosen = np.flatnonzero(np.isin(code, contents.code))
    pairs = pd.DataFrame({"row": chosen, "code": code[chosen]}).merge(contents, on="code")
    rows = rows.take(pairs.row.to_numpy())
    changed = {
        name: pa.array(pairs[name].to_numpy(), pa.string()).dictionary_encode()
        for name in ("sku", "bundle")
    }
    changed |= _in_units_of_parts(table, rows, pa.array(pairs.quantity.to_numpy()))
    return pa.table({name: rows[name] for name in rows.column_names} | changed)


def _in_units_of_parts(table: str, rows: pa.Table, units: pa.Array) -> dict[str, pa.Array]:
    match table:
        case "sales":
            # What a bundle fetched says nothing of the price of a part.
            no_price = pa.nulls(len(rows), pa.float64())
            return {"quantity": pc.multiply(rows["quantity"], units), "price": no_price}
        case "stock":
            # A bundle that is packed to order is never booked in, so its count sinks below 0.
            counts = {name: rows[name] for name in TABLES["stock"].totals}
            counts["on_hand"] = pc.max_element_wise(counts["on_hand"], 0.0)
            return {name: pc.multiply(count, units) for name, count in counts.items()}
        case "purchase_orders" | "transfers":
            return {"unit_size": pc.multiply(rows["unit_size"].fill_null(1), units)}
        case "sales_orders":
            return {name: pc.multiply(rows[name], units) for name in TABLES[table].totals}
        case _:
            return {}
