"""Stock counts: each location's last one, and what has sold since."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.history.series import positions
from nightfill.history.shop import Shop
from nightfill.models.demand import Demand
from nightfill.ordering import schemas
from nightfill.ordering.inventory.position import NEVER
from nightfill.ordering.terms import days_until, look_up, plain_text, rows_of, totals_by_series

COUNTED = ["on_hand", "reserved", "on_order"]
FIRST_EXPIRY = pd.Timestamp(2000, 1, 2)
"""An earlier date is how an ERP writes that there is none, as with 1900-01-01 or 1970-01-01."""
RATE_DAYS = 28  # Whole weeks of the forecast, so that weekdays even out.


def last_count_dates(day: date, count_dates: pd.DataFrame) -> pd.DataFrame:
    """Return each `location` that was counted before `day`, and the last such `date`."""
    earlier = plain_text(count_dates[count_dates.date < pd.Timestamp(day)])
    return earlier.groupby("location", as_index=False).date.max()


def latest_counts(shop: Shop, day: date, count_dates: pd.DataFrame) -> pd.DataFrame:
    """Return each location's last count before `day`: its `date`, and its `age` in trading days.

    As with sales, nobody is waiting for the count of an idle day, such as a public holiday.
    """
    counts = last_count_dates(day, count_dates)
    counts = counts[counts.location.isin(shop.locations)]
    counted, columns = shop.days.column(counts.date), np.arange(shop.days.past)
    trading = (shop.is_open[:, columns] & ~shop.idle)[shop.locations.get_indexer(counts.location)]
    since = (columns > counted[:, None]) & (columns < (day - shop.days.first).days)
    return counts.assign(age=(trading & since).sum(axis=1) + (-1 - counted).clip(0))


def with_new_locations(counts: pd.DataFrame, shop: Shop) -> pd.DataFrame:
    """Return the counts with one without a date for each uncounted location that has yet to open.

    It started empty, so it has what it has received.
    """
    new = shop.locations[shop.opening_day >= shop.days.past].difference(counts.location)
    return pd.concat([counts, pd.DataFrame({"location": new, "age": 0})], ignore_index=True)


def with_web_shops(counts: pd.DataFrame, locations: pd.DataFrame) -> pd.DataFrame:
    """Return the counts, in which each location that holds no stock has its source's."""
    shops = plain_text(locations.loc[locations.holds_stock == 0, ["location", "supplied_by"]])
    drawn = shops.merge(counts.rename(columns={"location": "supplied_by"}), on="supplied_by")
    own = counts[~counts.location.isin(shops.location)]
    return pd.concat([own, drawn[counts.columns]], ignore_index=True)


def counted_stock(
    day: date, series: pd.DataFrame, counts: pd.DataFrame, stock: pd.DataFrame, sales: pd.DataFrame
) -> pd.DataFrame:
    """Return each series' last count, and its sales since. A sku that a count omits has none."""
    count = totals_by_series(series, stock[_days_after_count(day, counts, stock) == 0], COUNTED)
    sold = totals_by_series(series, sales[_days_after_count(day, counts, sales) > 0], ["quantity"])
    counted_on = look_up(counts, series.location.astype("str")).date
    started_empty = series.location.isin(counts.location[counts.date.isna()])
    count_day = np.where(started_empty, -NEVER, days_until(counted_on, day))
    count = count.assign(sold_since_count=sold.quantity, count_day=count_day, estimated=False)
    return count[schemas.STOCK_COUNTS]


def counted_lots(
    day: date, series: pd.DataFrame, counts: pd.DataFrame, stock: pd.DataFrame
) -> pd.DataFrame:
    """Return the `COUNTED_LOTS`: the last counts' rows with an expiry, and their free `units`."""
    rows = stock[(stock.expires_on >= FIRST_EXPIRY) & (stock.on_hand > 0)]
    rows = rows[_days_after_count(day, counts, rows) == 0]
    reserved = rows.reserved.fillna(0).clip(upper=rows.on_hand)
    lots = rows.assign(
        row=rows_of(series, rows),
        last_day=days_until(rows.expires_on, day),
        units=rows.on_hand - reserved,
        reserved=reserved,
    )
    return lots.loc[lots.row >= 0, schemas.COUNTED_LOTS].reset_index(drop=True)


def _days_after_count(day: date, counts: pd.DataFrame, rows: pd.DataFrame) -> Floats:
    counted_on = look_up(counts, rows.location.astype("str")).date
    return days_until(rows.date, day) - days_until(counted_on, day)


def with_estimated_sales(
    stock: pd.DataFrame, series: pd.DataFrame, demand: Demand, shop: Shop
) -> pd.DataFrame:
    """Where sales come as totals, let the forecast say what has sold since the count."""
    periods, place = shop.periods, positions(series.location, shop.locations)
    since = np.where(stock.count_day > -NEVER, -1 - stock.count_day, 0).astype(int)
    is_dealt = periods.covered[place, -1]
    # A total that stays on its date has come off the count, unless it is still awaited.
    awaited = np.pad(shop.missing[:, ::-1].cumsum(axis=1), ((0, 0), (1, 0)))
    weeks = awaited[place, since.clip(max=shop.days.past)] * periods.kept_weekly[place]
    units = demand.daily_mean[:, :RATE_DAYS].mean(axis=1) * np.where(is_dealt, since, 7 * weeks)
    units = np.where(demand.whole_units, np.rint(units), units)
    return stock.assign(
        sold_since_count=stock.sold_since_count * ~is_dealt + units, estimated=units > 0
    )
