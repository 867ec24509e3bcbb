"""A believable grocer, generated from a seed: every input table, and the demand behind them."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from nightfill.core.arrays import Ints
from nightfill.simulation.shop import assortment, market, terms
from nightfill.simulation.shop.assortment import Size
from nightfill.simulation.shop.buyer import run_shop
from nightfill.simulation.shop.market import COUNTRY
from nightfill.simulation.shop.records import Records
from nightfill.simulation.shop.warehouse import warehouse_tables

__all__ = ["COUNTRY", "GeneratedShop", "Size", "generate_shop"]

PLANNED_DAYS = 56


@dataclass(frozen=True)
class GeneratedShop:
    """A generated shop, as it stands on the morning of its run date."""

    tables: dict[str, pd.DataFrame]
    series: pd.DataFrame
    """The sku and location of each row of `demand`."""
    dates: pd.DatetimeIndex
    """The history, then eight weeks from the run date."""
    demand: Ints
    """What shoppers wanted or will want, whether or not it is in stock: series by date."""


def generate_shop(today: date, *, seed: int = 0, size: Size | None = None) -> GeneratedShop:
    """Return a shop whose history ends on the eve of `today`."""
    size, rng = size or Size(), np.random.default_rng(seed)
    dates = pd.date_range(today - timedelta(size.days), periods=size.days + PLANNED_DAYS, unit="s")
    locations = assortment.make_locations(size.locations, rng)
    if size.warehouse:
        locations = assortment.with_warehouse(locations)
    product_count = -(-size.series // size.locations)
    categories = assortment.make_categories(min(size.categories, product_count))
    products = assortment.make_products(product_count, categories, size.days, rng)
    suppliers = assortment.make_suppliers(categories)

    calendar = market.make_calendar(dates, rng)
    weeks = market.make_weeks(products, calendar, size.days, rng)
    demand = market.draw_demand(products, locations, calendar, weeks, rng).reshape(len(dates), -1)
    past = run_shop(demand[: size.days], products, locations, calendar, rng)

    records = Records(products, locations, calendar, weeks, past)
    tables = {
        "sales": records.sales(),
        "stock": records.stock(),
        "availability": records.availability(demand[: size.days]),
        "prices": records.prices(),
        "competitor_prices": records.competitor_prices(),
        "traffic": records.traffic(rng),
        "events": records.events(),
        "weather": records.weather(),
        "baskets": records.baskets(rng),
        "offers": terms.offers_table(products),
        "suppliers": suppliers,
        "purchase_orders": records.purchase_orders(),
        "products": terms.products_table(products, calendar),
        "locations": locations.drop(columns="footfall"),
        "limits": terms.limits_table(products),
        "promotions": records.promotions(),
        "closures": terms.closures_table(suppliers, locations, calendar, dates[size.days]),
    }
    if size.warehouse:
        tables |= warehouse_tables(tables, records)
    terms.add_mistakes(tables, dates[size.days])
    return GeneratedShop(tables, records.keys(np.arange(demand.shape[1])), dates, demand.T)
