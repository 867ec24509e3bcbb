"""What orders take up as they stand: their volume, weight and pallets, their loads and the fill."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nightfill.ordering import schemas
from nightfill.ordering.sourcing.landed_cost import LOAD_LIMITS, unit_sizes, whole_loads
from nightfill.ordering.terms import BASKET, look_up

_SIZES = {"volume_m3": "{:,.1f} m³", "weight_kg": "{:,.0f} kg", "pallets": "{:,.1f} pallets"}


@dataclass(frozen=True)
class Shipping:
    """The products' sizes, and the suppliers that state what a load holds."""

    products: pd.DataFrame
    suppliers: pd.DataFrame

    def loads_of(self, lines: pd.DataFrame) -> pd.DataFrame:
        """Return the `LOADS` of order lines. A total is missing where one product's size is."""
        lines = lines[lines.supplier.isin(self.suppliers.supplier) & (lines.quantity > 0)]
        sizes = unit_sizes(self.products, lines.sku) * lines[["quantity"]].to_numpy(float)
        sizes = lines[BASKET].join(pd.DataFrame(sizes, lines.index, list(_SIZES)))
        totals = sizes.groupby(BASKET, as_index=False).sum(skipna=False).round(6)
        terms = look_up(self.suppliers, totals.supplier)
        limits = terms[LOAD_LIMITS].to_numpy(float)
        shares = np.where(np.isnan(limits), 0, totals[list(_SIZES)].to_numpy(float) / limits)
        loads = whole_loads(shares).clip(1)
        return totals.assign(
            loads=loads,
            fill=(shares.max(axis=1) / loads).round(6),
            freight=loads * terms.load_cost.fillna(0),
        )[schemas.LOADS]

    def load_of(self, supplier: str, lines: pd.DataFrame) -> dict[str, Any] | None:
        """Return the row of `LOADS` for one order's skus and quantities, if it has one."""
        rows = self.loads_of(lines.assign(supplier=supplier, location="")).to_dict("records")
        return rows[0] if rows else None


def in_words(load: dict[str, Any]) -> str:
    """Return a row of `LOADS` as a phrase, such as "66.2 m³, 9,400 kg: 1 load, 99% full"."""
    sizes = ", ".join(form.format(load[n]) for n, form in _SIZES.items() if pd.notna(load[n]))
    if pd.isna(load["fill"]):
        return f"{sizes}; a product lacks the size that loads are counted by".removeprefix("; ")
    loads = "1 load" if load["loads"] == 1 else f"{load['loads']:,.0f} loads"
    return f"{sizes}: {loads}, {load['fill']:.0%} full"
