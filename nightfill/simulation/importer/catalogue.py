"""What the demo importer sells, and who supplies it. Every company and brand is made up."""

from typing import NamedTuple

import numpy as np
import pandas as pd

RATES = {"GBP": 1.0, "USD": 0.8, "EUR": 0.85}
"""Pounds for one of each currency."""
STYLES = ("Ashby", "Clifton", "Harlow", "Marlow")


class Source(NamedTuple):
    """A supplier's terms, and the past buyer's habits with it."""

    supplier: str
    lead_time_days: int
    currency: str
    duty_rate: float = np.nan
    deposit_share: float = np.nan
    payment_days: int = 30
    min_order_value: float = np.nan
    order_cost: float = np.nan
    load_volume_m3: float = np.nan
    load_weight_kg: float = np.nan
    load_pallets: float = np.nan
    load_cost: float = np.nan
    every_days: int = 21
    """Between two of the past orders."""
    last_days_ago: int = 21
    spare_days: int = 14
    """Of sales, which that buyer kept in reserve."""


class Range(NamedTuple):
    """A category. Each article has its price, its litres, its kilograms and its pack."""

    category: str
    source: Source
    articles: dict[str, tuple[float, float, float, int]]
    daily_value: float
    """The sales of an average product."""
    cost_share: float
    summer_lift: float = 0
    shelf_life_days: float = np.nan
    backorder_share: float = np.nan


# fmt: off
NINGBO = Source(
    "Ningbo Homeware", 70, "USD", duty_rate=0.06, deposit_share=0.3, payment_days=0,
    order_cost=250, load_volume_m3=67, load_weight_kg=26_000, load_cost=3_200, spare_days=24,
)
DA_NANG = Source(
    "Da Nang Furniture", 56, "USD", duty_rate=0.02, deposit_share=0.3, payment_days=0,
    load_volume_m3=67, load_cost=3_600, every_days=35, last_days_ago=16, spare_days=42,
)
OLIVETO = Source(
    "Oliveto Siciliano", 14, "EUR", load_pallets=26, load_weight_kg=18_000, load_cost=2_400,
    every_days=28, last_days_ago=34, spare_days=4,
)
PORTO = Source(
    "Porto Ceramics", 21, "EUR", min_order_value=4_000, order_cost=60, load_pallets=1,
    load_cost=95, every_days=14, last_days_ago=15, spare_days=10,
)
MIDLAND = Source("Midland Wholesale", 3, "GBP", min_order_value=300, order_cost=25)
"""A fast, dear second source."""
SOURCES = (NINGBO, DA_NANG, OLIVETO, PORTO, MIDLAND)

RANGES = (
    Range("Storage", NINGBO, {
        "Seagrass Basket": (9.5, 22, 0.9, 12), "Jewellery Box": (14, 3, 0.6, 24),
        "Laundry Hamper": (21, 60, 2.1, 4), "Glass Jar Set": (11, 8, 1.8, 12),
    }, 130, 0.38),
    Range("Lighting", NINGBO, {
        "Table Lamp": (32, 30, 2.2, 6), "Lantern": (12, 12, 1.1, 12),
        "String Lights": (7, 1.5, 0.3, 48), "Floor Lamp": (68, 75, 6.5, 2),
    }, 160, 0.38, summer_lift=-0.25),
    Range("Garden", DA_NANG, {
        "Folding Chair": (38, 55, 5, 4), "Bistro Table": (85, 110, 11, 1),
        "Garden Bench": (165, 240, 22, 1), "Planter": (24, 40, 4, 6),
    }, 115, 0.4, summer_lift=0.35, backorder_share=0.8),
    Range("Pantry", OLIVETO, {
        "Olive Oil 1 l": (7.8, 1.7, 1.3, 12), "Pesto 500 g": (4.2, 0.9, 0.75, 24),
        "Almond Biscuits": (2.9, 1.8, 0.3, 24), "Passata 700 g": (1.4, 1.2, 1.05, 24),
    }, 190, 0.55, shelf_life_days=240, backorder_share=0),
    Range("Tableware", PORTO, {
        "Dinner Plate": (6.5, 2.2, 0.8, 24), "Mug": (4.4, 1.4, 0.4, 36),
        "Serving Bowl": (15, 9, 1.5, 6), "Jug": (12, 5, 0.9, 12),
    }, 70, 0.45),
)
# fmt: on
PALLET_LITRES, PALLET_KG = 1_400, 700


def make_products(rng: np.random.Generator) -> pd.DataFrame:
    """Return each article in each style, with its range's traits and its supplier's terms."""
    products = pd.DataFrame(
        {**each._asdict(), **each.source._asdict(), "name": f"{style} {article}", "brand": style}
        | dict(zip(("price", "litres", "weight_kg", "pack_size"), figures, strict=True))
        for each in RANGES
        for article, figures in each.articles.items()
        for style in STYLES
    ).drop(columns=["articles", "source"])
    count, side_cm = len(products), 10 * np.cbrt(products.litres)
    price = (products.price * rng.uniform(0.9, 1.15, count)).round(2)
    per_pallet = np.minimum(PALLET_LITRES / products.litres, PALLET_KG / products.weight_kg)
    return products.assign(
        sku=(30_001 + products.index).astype(str),
        price=price,
        cost=price * products.cost_share * rng.uniform(0.92, 1.08, count),
        daily_units=products.daily_value / price * rng.lognormal(-0.18, 0.6, count),
        length_cm=(side_cm * 1.25).round(1),
        width_cm=side_cm.round(1),
        height_cm=(side_cm / 1.25).round(1),
        units_per_pallet=per_pallet // products.pack_size * products.pack_size,
    )


def suppliers_table() -> pd.DataFrame:
    """Return the `suppliers` table."""
    rows = pd.DataFrame(SOURCES)
    domain = rows.supplier.str.lower().str.replace(" ", "-")
    rows = rows.drop(columns=["currency", "duty_rate", "every_days", "last_days_ago", "spare_days"])
    return rows.assign(email="orders@" + domain + ".example.com")


def offers_table(products: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return each product's usual offer, and the second sources of some."""

    def from_source(rows: pd.DataFrame, source: Source, markup: float) -> pd.DataFrame:
        cost = rows.cost * markup * rng.uniform(0.95, 1.05, len(rows))
        terms = {name: getattr(source, name) for name in ("supplier", "currency", "duty_rate")}
        return rows.assign(cost=cost, **terms)

    offers = pd.concat([
        products,
        from_source(products[products.category == "Tableware"].iloc[:8], NINGBO, 0.92),
        from_source(products[products.supplier == NINGBO.supplier].iloc[::3], MIDLAND, 1.9),
    ])  # fmt: skip
    offers = offers.assign(
        unit_cost=(offers.cost / offers.currency.map(RATES)).round(2),
        supplier_sku=offers.supplier.str[:2].str.upper() + "-" + offers.sku.str[::-1],
    )
    columns = ["sku", "supplier", "unit_cost", "currency", "duty_rate", "pack_size", "supplier_sku"]
    return offers[columns].sort_values("sku", kind="stable", ignore_index=True)
