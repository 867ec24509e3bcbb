"""Landed cost: the price with duty and freight, and the room in a load that freight is charged by.

A load is one truck, container or pallet. A unit's freight is its share of a full one, by whichever
of volume, weight and pallets it fills first. The cost of empty room falls on the whole order.
"""

from collections.abc import Collection
from datetime import date
from typing import Any, Protocol

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.core.spelling import some
from nightfill.ordering import schemas
from nightfill.ordering.terms import Terms, look_up, valid_on

LOAD_LIMITS = ["load_volume_m3", "load_weight_kg", "load_pallets"]
"""The columns of `suppliers` that say what a load holds, in the order of `LOAD_SHARES`."""
DIMENSIONS = ["length_cm", "width_cm", "height_cm", "weight_kg", "units_per_pallet"]
_MEASURED_BY = ["length_cm, width_cm and height_cm", "weight_kg", "units_per_pallet"]


class Columns(Protocol):
    """A table or some `Offers`."""

    def __getitem__(self, column: str, /) -> Any: ...


def landed_cost(rows: Columns) -> Floats:
    """Return unit cost * (1 + duty rate) + freight, for each row."""
    return np.asarray(rows["unit_cost"] * (1 + rows["duty_rate"]) + rows["unit_freight"], float)


def unit_sizes(products: pd.DataFrame, skus: pd.Series) -> Floats:
    """Return the cubic metres, kilograms and pallets of a unit of each sku. Unknown is NaN."""
    length, width, height, weight, per_pallet = (
        look_up(products[["sku", *DIMENSIONS]], skus).to_numpy(float).T
    )
    sizes = np.column_stack([length * width * height / 1e6, weight, 1 / per_pallet])
    # ERPs export 0 for a size that nobody has entered.
    return np.where(sizes > 0, sizes, np.nan)


def freight_terms(
    products: pd.DataFrame, suppliers: pd.DataFrame, lines: pd.DataFrame
) -> pd.DataFrame:
    """Return the `FREIGHT` of each line's sku and supplier.

    A share is 0 where the supplier has no such limit, and NaN where the product lacks the size.
    """
    figures = np.zeros((len(lines), len(schemas.FREIGHT)))
    if suppliers[LOAD_LIMITS].notna().any(axis=None):
        supplier = look_up(suppliers[["supplier", "load_cost", *LOAD_LIMITS]], lines.supplier)
        limits, cost = supplier[LOAD_LIMITS].to_numpy(float), supplier.load_cost.fillna(0)
        shares = np.where(np.isnan(limits), 0, unit_sizes(products, lines.sku) / limits)
        freight = (cost * np.nan_to_num(shares).max(axis=1)).round(9)
        figures = np.column_stack([shares, cost, freight])
    return pd.DataFrame(figures, lines.index, schemas.FREIGHT)


def charges_on(terms: Terms, lines: pd.DataFrame) -> pd.DataFrame:
    """Return the `FREIGHT` and the `duty_rate` of purchase lines, which name no offer."""
    pair = ["sku", "supplier"]
    rates = terms.offers[terms.offers.duty_rate > 0].groupby(pair).duty_rate.max()
    duty = lines[pair].join(rates, on=pair).duty_rate if len(rates) else 0.0
    charges = freight_terms(terms.products, terms.suppliers, lines)
    return charges.assign(duty_rate=duty).fillna(0.0)


def whole_loads(shares: Floats) -> Floats:
    """Return the loads that hold each row of summed `LOAD_SHARES`."""
    return np.asarray(np.ceil(shares.max(axis=-1).round(6)))


def fits_no_load(offers: pd.DataFrame) -> pd.Series:
    """Mark the offers, which have their `FREIGHT`, that lack a size or have too large a pack."""
    in_loads = offers[schemas.LOAD_SHARES].mul(offers.pack_size, axis=0).round(9)
    return ~(in_loads <= 1).all(axis=1)


def load_problems_of(terms: Terms, day: date, skus: Collection[str]) -> list[str]:
    """Return the `load_problems` of the valid offers for some skus, unless those have ended."""
    ended = terms.products.sku[terms.products.discontinued_on <= pd.Timestamp(day)]
    offers = terms.offers[valid_on(terms.offers, day)]
    offers = offers[offers.sku.isin(skus) & ~offers.sku.isin(ended)]
    freight = freight_terms(terms.products, terms.suppliers, offers)
    return load_problems(terms.suppliers, offers.join(freight))


def load_problems(suppliers: pd.DataFrame, offers: pd.DataFrame) -> list[str]:
    """Return why loads cannot be built of some offers, which have their `FREIGHT`."""
    unlimited = suppliers[(suppliers.load_cost > 0) & suppliers[LOAD_LIMITS].isna().all(axis=1)]
    problems = [
        f'suppliers, column load_cost: supplier "{name}" has a cost for a load, but nothing says '
        "what a load holds. Give load_volume_m3, load_weight_kg or load_pallets. For a cost per "
        "order of any size, use order_cost."
        for name in sorted(unlimited.supplier)
    ]
    for share, limit, sizes in zip(schemas.LOAD_SHARES, LOAD_LIMITS, _MEASURED_BY, strict=True):
        problems += [
            f'products, {sizes}: blank or 0 for sku {some(skus)}, but supplier "{name}" has a '
            f"{limit}. Give the size of one unit, or clear that limit in suppliers."
            for name, skus in offers[offers[share].isna()].groupby("supplier").sku
        ]
        in_loads = offers[share] * offers.pack_size
        for name, rows in offers[in_loads.round(9) > 1].groupby("supplier"):
            first = rows.sort_values("sku").iloc[0]
            problems.append(
                f"offers, column pack_size: a pack of sku {some(rows.sku)} is larger than a load "
                f'of supplier "{name}". {first.pack_size:g} of {first.sku} take '
                f"{first[share] * first.pack_size:,.2f} times its {limit}. Correct the pack size, "
                f"the load, or {sizes} in products, where sizes are those of one unit."
            )
    return problems
