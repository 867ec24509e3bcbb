"""Demand, revenue and profit across prices, for the line's page and for `nightfill what-if`."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from nightfill.core.errors import InputError
from nightfill.runtime.line_lookup import LineLookup
from nightfill.runtime.runs import Run
from nightfill.runtime.series_lookup import SeriesLookup

HIGHEST_PRICE = 10**12
STEPS = np.arange(70, 131, 5) / 100  # Multiples of today's price, up to 30% either way.


def read_tax_rates(run: Run) -> pd.Series:
    """Return the tax included in the selling price, for each sku that has one."""
    products = run.view.read("products", columns=["sku", "tax_rate"]).dropna()
    return products.astype({"sku": "str"}).set_index("sku").tax_rate


def regular_cost(
    line: Callable[[str, str], LineLookup], sources: pd.Series, sku: str, location: str
) -> float:
    """Return the regular offer's landed cost where a location's goods are bought, or else NaN."""
    while (offers := line(sku, location).offers).empty and location in sources:
        location = sources[location]
    return float(offers.landed_cost.iloc[0]) if len(offers) else math.nan


def price_table(
    series: SeriesLookup, unit_cost: float, tax_rate: float, prices: Sequence[float] = ()
) -> pd.DataFrame:
    """Return the next 28 days at each price: by default, 30% either side of today's.

    revenue = units * price on each day / (1 + tax rate)
    profit = revenue - units * unit cost
    `seen` marks the prices within the range that history has; the others are extrapolated.
    """
    if not series.price > 0:
        raise InputError("No selling price is known for this product. Give one in `prices`.")
    tried = np.unique(
        prices
        if len(prices)
        else np.where(STEPS == 1, series.price, (series.price * STEPS).round(2))
    )
    table = series.what_if(tried)
    revenue = table.takings / (1 + tax_rate)
    history = series.prices_seen()
    lowest, highest = history.min(initial=np.inf), history.max(initial=0)
    return table.assign(
        change=table.price / series.price - 1,
        revenue=revenue,
        profit=revenue - table.units * unit_cost,
        seen=table.price.between(lowest - 0.005, highest + 0.005),
    )
