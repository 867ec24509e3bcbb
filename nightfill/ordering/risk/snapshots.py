"""The stock-out model's training data: nightly snapshots of series, and what became of them."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.features.sampling import uniform
from nightfill.history.cleaning import History
from nightfill.history.series import KEY
from nightfill.history.shop import Shop
from nightfill.history.windows import RunningTotal
from nightfill.ordering.terms import days_until, rows_of

SALES_DAYS = (7, 28, 91)
FEATURES = [
    "probability", "lost_units", "stock", "days_of_cover", "min_stock", "shelf_life_days",
    "in_transit", "ordered_tonight", "due_in_time", "overdue", "first_promised_day",
    "first_likely_day", "horizon_days", "order_in_days", "lead_time_days", "quoted_days",
    "usual_days", "slowest_days", "fill_rate", "forecast", "forecast_7_days", "forecast_28_days",
    *(f"sold_{days}_days" for days in SALES_DAYS),
]  # fmt: skip
LEAST_SHARE_SEEN = 0.8
"""A stock-out between two rare counts would go unnoticed, and teach that there was none."""


def snapshots_of(day: date, risks: pd.DataFrame, sales: pd.DataFrame) -> pd.DataFrame:
    """Return the `FEATURES` of the series whose running out would show, and a `draw` for each.

    An empty shelf shows nothing, as demand that finds no stock leaves no record. Nor does the
    shelf of a location that supplies others, whose risk is that of them all.
    """
    rows = risks[risks.probability.notna() & (risks.stock > 0) & ~risks.supplies]
    age_days = -days_until(sales.date, day)
    recent = {f"sold_{days}_days": sales.quantity * (age_days <= days) for days in SALES_DAYS}
    sold = sales[KEY].assign(**recent).groupby(KEY, observed=True, as_index=False).sum()
    sold = sold.drop(columns=KEY).groupby(rows_of(rows, sold)).sum().round(6)
    rows = rows.join(sold.reindex(range(len(rows)), fill_value=0).set_axis(rows.index))
    keys = pd.util.hash_pandas_object(rows[KEY], index=False).to_numpy()
    features = rows[FEATURES].astype(np.float32).replace(np.inf, np.nan)
    return rows[[*KEY, "supplier"]].assign(
        date=np.datetime64(day, "s"), draw=uniform(keys, day.toordinal()), **features
    )


def outcomes(snapshots: pd.DataFrame, history: History, shop: Shop) -> Floats:
    """Return 1 where a snapshot's series ran out within its horizon, 0 if not, NaN if unknown.

    It ran out if a count found its shelf empty, or `availability` has it off sale for some time.
    Snapshots of series that the `history` does not hold are unknown.
    """
    panel, past = history.panel, shop.days.past
    # A count below 0 says nothing, and the cleaning takes a day that sold out for one in stock.
    out, seen = history.on_shelf < 1, ~np.isnan(history.on_shelf)
    if panel.closing_stock is not None:
        out, seen = out | (panel.closing_stock == 0), seen | (panel.closing_stock == 0)
    is_open = shop.is_open[panel.series.place, :past]

    row = rows_of(panel.series, snapshots)
    start = shop.days.column(snapshots.date)
    end = start + snapshots.horizon_days.to_numpy(int)
    over = np.flatnonzero((row >= 0) & (start >= 0) & (end <= past))
    days_open, days_seen, days_out = (
        RunningTotal(days & is_open).between(row[over], start[over], end[over])
        for days in (is_open, seen, out)
    )
    outcome = np.full(len(snapshots), np.nan)
    outcome[over] = np.where(days_seen >= LEAST_SHARE_SEEN * days_open, days_out > 0, np.nan)
    return outcome
