"""The demo shop's products, locations and suppliers, with the traits that drive them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Ints
from nightfill.simulation.shop.catalogue import (
    CATEGORIES,
    EVERY_DAY,
    NOT_SUNDAY,
    TOWNS,
    WAREHOUSE,
    WHOLESALER,
)

FULL_RANGE = 200
"""A range larger than this grows by its long tail, as real ones do."""
STORY_PRODUCTS = 12
"""A range smaller than this has no room for a successor, a coming launch and mistakes."""
SUPERSESSION_DAYS_AGO = 24
NEVER = 10**6


@dataclass(frozen=True)
class Size:
    """How large a shop to generate."""

    series: int = 360
    """Rounded up, so that every location carries every product."""
    locations: int = 3
    days: int = 730
    categories: int = 8
    warehouse: bool = False
    """Whether a further location, which sells nothing, supplies the others with goods that keep."""


def make_locations(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Return the stores, then the web shop. Every second store is shut on Sundays."""
    store = np.arange(count - 1)
    towns = _numbered(pd.Series(np.take(TOWNS, store, mode="wrap")), store // len(TOWNS))
    northern = np.append(store % 2 == 1, False)
    return pd.DataFrame(
        {
            "location": [*towns, "Online"],
            "region": np.where(northern, "North", "South"),
            "open_days": np.where(northern, NOT_SUNDAY, EVERY_DAY),
            "footfall": rng.lognormal(0, 0.25, count),
        }
    )


def with_warehouse(locations: pd.DataFrame) -> pd.DataFrame:
    """Put a warehouse first. It serves the south daily, and the north three times a week."""
    northern = locations.region == "North"
    supplied = locations.assign(
        supplied_by=WAREHOUSE,
        lead_time_days=np.where(northern, 2, 1),
        order_days=np.where(northern, "Mon,Wed,Thu", EVERY_DAY),
    )
    own = {"location": WAREHOUSE, "region": "South", "open_days": EVERY_DAY, "footfall": 0}
    rows = pd.concat([pd.DataFrame([own]), supplied], ignore_index=True)
    return rows.fillna({"supplied_by": "", "order_days": ""}).astype({"lead_time_days": "Int64"})


def make_categories(count: int) -> pd.DataFrame:
    """Return each category with its supplier's terms. The catalogue repeats as often as needed."""
    known = pd.DataFrame([{**row._asdict(), **row.source._asdict()} for row in CATEGORIES])
    repeat, kind = np.divmod(np.arange(count), len(known))
    rows = known.drop(columns=["source", "brands", "prices"]).iloc[kind].reset_index(drop=True)
    return rows.assign(
        category=_numbered(rows.category, repeat),
        supplier=_numbered(rows.supplier, repeat),
        kind=kind,
    )


def make_suppliers(categories: pd.DataFrame) -> pd.DataFrame:
    """Return the `suppliers` table."""
    rows = pd.concat([categories[list(WHOLESALER._fields)], pd.DataFrame([WHOLESALER])])
    domain = rows.supplier.str.lower().str.replace(r"\W+", "-", regex=True)
    rows = rows.assign(email="orders@" + domain + ".example.com")
    return rows.drop(columns="mean_delay_days").reset_index(drop=True)


def make_products(
    count: int, categories: pd.DataFrame, today: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Return the products, dealt to the categories in turn. Days count from the history's first."""
    place, category_row = np.divmod(np.arange(count), len(categories))
    products = categories.iloc[category_row].reset_index(drop=True)
    products = products.assign(category_row=category_row, **_names_and_prices(products.kind, place))

    margin = products.margin + rng.uniform(-0.05, 0.05, count)
    long_tail = (1 + np.arange(count) / FULL_RANGE) ** -0.6
    is_new = (rng.random(count) < 0.08) & (place > 0)
    products = products.assign(
        unit_cost=(products.price / (1 + products.tax_rate) * (1 - margin)).round(2),
        daily_units=products.daily_units * long_tail * rng.lognormal(-0.2, 0.7, count),
        elasticity=products.elasticity * rng.uniform(0.8, 1.2, count),
        weight_kg=rng.uniform(0.2, 1.5, count).round(2),
        first_day=np.where(is_new, rng.integers(0, today, count), -NEVER),
        last_day=NEVER,
        replaces="",
        inner_pack=np.where(products.pack_size >= 12, products.pack_size // 4, 1),
    )
    products.insert(0, "sku", (10_001 + products.index).astype(str))
    if count >= STORY_PRODUCTS:
        _add_successor(products, today - SUPERSESSION_DAYS_AGO)
        products.loc[count - 2, "first_day"] = today + 6
    return products


def _names_and_prices(kind: pd.Series, place: Ints) -> dict[str, pd.Series]:
    """Go through a category's articles under its first brand, then under its dearer second."""
    articles = pd.DataFrame(
        (brand, f"{brand} {name}", price * (1 + 0.2 * rank))
        for category in CATEGORIES
        for rank, brand in enumerate(category.brands)
        for name, price in category.prices.items()
    )
    per_category = len(articles) // len(CATEGORIES)
    repeat, article = np.divmod(place, per_category)
    chosen = articles.iloc[kind * per_category + article].reset_index(drop=True)
    return {
        "brand": chosen[0],
        "name": _numbered(chosen[1], repeat),
        "price": (chosen[2] * 20).round() / 20,
    }


def _add_successor(products: pd.DataFrame, day: int) -> None:
    """Turn the last product into a new recipe of the second, which ends as it begins."""
    old, new = 1, len(products) - 1
    inherited = products.columns.drop("sku")
    products.loc[new, inherited] = products.loc[old, inherited]
    products.loc[new, "name"] += ", new recipe"
    products.loc[new, ["first_day", "replaces"]] = day, products.sku[old]
    products.loc[old, "last_day"] = day - 1


def _numbered(names: pd.Series, repeat: Ints) -> pd.Series:
    return names.astype(str) + np.where(
        repeat > 0, np.char.add(" no. ", (repeat + 1).astype(str)), ""
    )
