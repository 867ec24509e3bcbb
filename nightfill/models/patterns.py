"""What a night learns from all series together, before it looks at any one of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Floats, Ints
from nightfill.history.cleaning import History
from nightfill.history.series import positions
from nightfill.history.windows import ratio
from nightfill.models.lift import Lift
from nightfill.models.shape import Shape
from nightfill.models.totals import Totals, group_sum


@dataclass(frozen=True)
class Patterns:
    """The categories, their daily totals, and how days, prices and promotions move demand."""

    categories: pd.Index
    market: Totals
    lift: Lift
    shape: Shape


def category_of(history: History, categories: pd.Index) -> Ints:
    """Return each series' position among the categories."""
    return positions(history.panel.series.category, categories)


def market_totals(history: History, category: Ints, categories: int, locations: int) -> Totals:
    """Return one shard's part of the totals that features compare a series with."""
    prices, place = history.panel.prices, history.panel.series.place.to_numpy()
    listed = np.arange(prices.daily.shape[1]) >= history.start[:, None]
    rate = ratio(history.capped.sum(axis=1), history.exposure.sum(axis=1), 0)
    priced = prices.regular > 0
    by_category: dict[str, Floats | Bools] = {
        "category_demand": history.capped,
        "category_exposure": history.exposure,
        "category_listed": listed,
        "category_price_cut": -prices.log_ratio * listed,
        "category_series": np.ones(len(category)),
        "category_selling": rate > 0,
        "category_log_rate": np.log(np.where(rate > 0, rate, 1)),
        "category_priced": priced,
        "category_log_price": np.log(np.where(priced, prices.regular, 1)),
    }
    if prices.promoted is not None:
        by_category["category_promoted"] = prices.promoted & listed
    return {
        **{name: group_sum(values, category, categories) for name, values in by_category.items()},
        "location_demand": group_sum(history.capped, place, locations),
        "location_exposure": group_sum(history.exposure, place, locations),
    }
