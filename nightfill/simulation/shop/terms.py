"""The demo shop's standing tables, and the mistakes in them that deserve a buyer's attention."""

import numpy as np
import pandas as pd

from nightfill.simulation.shop.assortment import NEVER, STORY_PRODUCTS
from nightfill.simulation.shop.catalogue import WHOLESALER
from nightfill.simulation.shop.market import DemoCalendar

DAY = pd.Timedelta(1, "D").as_unit("s")
WHOLESALE_MARKUP = 1.15
TIER_PACKS, TIER_DISCOUNT = 10, 0.04


def products_table(products: pd.DataFrame, calendar: DemoCalendar) -> pd.DataFrame:
    """Return the `products` table."""

    def as_date(day: pd.Series) -> pd.Series:
        return (calendar.dates[0] + day * DAY).where(day.abs() < NEVER)

    columns = ["sku", "name", "category", "department", "brand", "price", "tax_rate", "weight_kg"]
    side_cm, slimness = 12 * np.cbrt(products.weight_kg), 1 + products.kind % 3 / 4
    return products[columns].assign(
        length_cm=side_cm.round(1),
        width_cm=(side_cm / slimness).round(1),
        height_cm=(side_cm * slimness).round(1),
        shelf_life_days=products.shelf_life_days.astype("Int64"),
        launched_on=as_date(products.first_day),
        discontinued_on=as_date(products.last_day),
        replaces=products.replaces,
    )


def offers_table(products: pd.DataFrame) -> pd.DataFrame:
    """Return each product's offer. Goods that keep may have a price tier or a second source."""
    keeps, place = products.shelf_life_days.isna(), products.groupby("category").cumcount()
    usual = products[["sku", "supplier", "unit_cost", "pack_size"]].assign(
        min_quantity=products.pack_size * np.where(keeps & (place % 5 == 4), 2, 1),
        from_quantity=0,
        supplier_sku=products.supplier.str[:3].str.upper() + "-" + products.sku.str[::-1],
    )
    tiers = usual.assign(
        unit_cost=(usual.unit_cost * (1 - TIER_DISCOUNT)).round(2),
        from_quantity=usual.pack_size * TIER_PACKS,
    )
    wholesale = usual.assign(
        supplier=WHOLESALER.supplier,
        unit_cost=(usual.unit_cost * WHOLESALE_MARKUP).round(2),
        min_quantity=usual.pack_size,
        supplier_sku="CC" + usual.sku,
    )
    offers = pd.concat(
        [usual, tiers[keeps & (place % 3 == 0)], wholesale[keeps & (place % 2 == 0)]]
    )
    return offers.sort_index(kind="stable").reset_index(drop=True)


def limits_table(products: pd.DataFrame) -> pd.DataFrame:
    """Return a pack for display of slow goods that keep, and a high service level for staples."""
    slow = products[products.shelf_life_days.isna() & (products.daily_units < 0.5)].iloc[::3]
    display = pd.DataFrame({"sku": slow.sku, "min_stock": slow.pack_size // 2})
    staples = pd.DataFrame({"sku": products.sku[:1], "service_level": 0.99})
    limits = pd.concat([staples, display[~display.sku.isin(staples.sku)]], ignore_index=True)
    return limits.reindex(columns=["sku", "min_stock", "max_stock", "service_level"])


def closures_table(
    suppliers: pd.DataFrame, locations: pd.DataFrame, calendar: DemoCalendar, today: pd.Timestamp
) -> pd.DataFrame:
    """Return every Christmas Day, and a coming fortnight's holiday of the slowest supplier."""
    slowest = suppliers.supplier[suppliers.lead_time_days.idxmax()]
    holiday = {"starts_on": today + 4 * DAY, "ends_on": today + 17 * DAY, "supplier": slowest}
    days = calendar.dates[calendar.christmas]
    christmas = pd.DataFrame({"starts_on": days, "ends_on": days})
    christmas = christmas.merge(locations[["location"]], how="cross")
    return pd.concat([pd.DataFrame([holiday]), christmas], ignore_index=True).fillna("")


def add_mistakes(tables: dict[str, pd.DataFrame], today: pd.Timestamp) -> None:
    """Spoil a few rows in the ways that real records are spoiled."""
    if len(tables["products"]) < STORY_PRODUCTS:
        return
    unlisted, free, expired, miscounted, cramped = tables["products"].sku.iloc[-7:-2]

    offers = tables["offers"]
    offers = offers[offers.sku != unlisted].reset_index(drop=True)
    tables["offers"] = offers.assign(
        unit_cost=offers.unit_cost.mask(offers.sku == free, 0),
        valid_to=pd.Series(today - DAY, offers.index).where(offers.sku == expired),
    )

    stock = tables["stock"]
    counts = stock.index[(stock.sku == miscounted) & (stock.date == today - DAY)]
    stock.loc[counts[:1], "on_hand"] = -4

    limits = tables["limits"]
    small_shelf = pd.DataFrame({"sku": [cramped], "max_stock": [3]})
    tables["limits"] = pd.concat([limits[limits.sku != cramped], small_shelf], ignore_index=True)

    lines = tables["purchase_orders"]
    overdue = lines.index[lines.expected_on.between(today - 6 * DAY, today - 3 * DAY)][-1:]
    lines.loc[overdue, ["received", "received_on", "status"]] = 0, pd.NaT, "open"
