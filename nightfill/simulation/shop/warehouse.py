"""What the demo's chain has and a plain shop lacks: transfers, a bundle and plans."""

import pandas as pd

from nightfill.simulation.shop.records import Records
from nightfill.simulation.shop.terms import DAY

BUNDLE, BUNDLE_UNITS = "20001", (2, 1)
GROWTH, GROWTH_DAYS = 0.1, (28, 84)
CLOSED_DAYS = (42, 55)
"""Far enough ahead for the forward plan to buy for them."""


def warehouse_tables(tables: dict[str, pd.DataFrame], records: Records) -> dict[str, pd.DataFrame]:
    """Return the tables that are new or differ. Fresh goods are still delivered to the stores."""
    products, today = records.products, records.calendar.dates[records.today]
    keeps = products[products.shelf_life_days.isna()]
    offers, stores = tables["offers"], records.locations[["location"]][1:]
    fresh = ~offers.sku.isin(keeps.sku)
    direct = offers[fresh].merge(stores, how="cross")
    # The first of a category may have been replaced.
    parts = keeps.sku[keeps.category_row == keeps.category_row.min()][1 : 1 + len(BUNDLE_UNITS)]
    bundles = pd.DataFrame({"bundle": BUNDLE, "sku": parts, "quantity": BUNDLE_UNITS[: len(parts)]})
    starts_on, ends_on = (today + days * DAY for days in GROWTH_DAYS)
    growth = {"location": "Online", "starts_on": starts_on, "ends_on": ends_on, "growth": GROWTH}
    starts_on, ends_on = (today + days * DAY for days in CLOSED_DAYS)
    holiday = pd.DataFrame(
        {"supplier": keeps.supplier[:1], "starts_on": starts_on, "ends_on": ends_on}
    )
    offers = pd.concat([offers[~fresh].assign(location=""), direct])
    return {
        "closures": pd.concat([tables["closures"], holiday.assign(location="")], ignore_index=True),
        "offers": offers.sort_values("sku", kind="stable", ignore_index=True),
        "products": tables["products"].assign(inner_pack=products.inner_pack),
        "transfers": records.transfers(),
        "bundles": bundles,
        "sales": _with_bundles(tables["sales"], bundles),
        "growth": pd.DataFrame([growth]),
    }


def _with_bundles(sales: pd.DataFrame, bundles: pd.DataFrame) -> pd.DataFrame:
    """Book one bundle in place of its parts, on each day that the web shop sold enough of them."""
    units = sales.sku.astype(str).map(bundles.set_index("sku").quantity)
    enough = (sales.location == "Online") & (sales.quantity >= units)
    taken = enough & (enough.groupby(sales.date).transform("sum") == len(bundles))
    price = (sales.price * units)[taken].groupby(sales.date).sum().round(2)
    sold = price.reset_index(name="price").assign(sku=BUNDLE, location="Online", quantity=1)
    rest = sales.assign(quantity=sales.quantity - units.where(taken, 0).astype(int))
    return pd.concat([rest[rest.quantity > 0], sold], ignore_index=True)
