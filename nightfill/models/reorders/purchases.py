"""From order lines to purchases: one row for each customer, product and day."""

import numpy as np
import pandas as pd

PAIR = ["customer", "sku"]


def net_purchases(lines: pd.DataFrame) -> pd.DataFrame:
    """Return `customer`, `sku`, `day` (since 1970) and `units`, net of cancellations.

    Lines have no time of day, so a customer's orders of one day are one order. Repeated lines add
    up, and a blank quantity is 1. A negative line is taken from the customer's latest purchase of
    the product, and a purchase with nothing left never happened.
    """
    day = lines.date.to_numpy("datetime64[D]").astype(np.int32)
    daily = (
        lines[PAIR]
        .assign(day=day, units=lines.quantity.fillna(1))
        .groupby([*PAIR, "day"], observed=True, as_index=False)
        .sum()
    )
    # Float noise must not leave a remainder of a cancelled purchase.
    is_purchase = daily.units.round(6) > 0
    is_new_pair = daily.groupby(PAIR, observed=True).ngroup().diff() != 0
    left = daily.units.groupby((is_purchase | is_new_pair).cumsum()).transform("sum").round(6)
    return daily.assign(units=left)[is_purchase & (left > 0)]
