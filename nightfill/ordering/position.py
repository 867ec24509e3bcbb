"""The stock position: what is on the shelf, and what is on its way."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Floats, Ints
from nightfill.history.series import ancestry
from nightfill.history.shop import Shop
from nightfill.ordering.suppliers import MEDIAN, Record
from nightfill.ordering.terms import KEY, days_until, look_up, plain_text

NEVER = 10**6
"""A day that no cover reaches."""


@dataclass(frozen=True)
class Supply:
    """Each series' stock and the deliveries that are still to come."""

    stock: Floats
    """Negative where more is owed than there is."""
    due_days: Ints
    """Series by delivery, padded with `NEVER`."""
    ordered: Floats
    """Series by delivery: the units outstanding."""
    expected: Floats
    """Series by delivery: the units that will come, given the supplier's short deliveries."""

    def take(self, rows: Ints | Bools) -> "Supply":
        """Return the supply of some of the series."""
        return Supply(*(values[rows] for values in vars(self).values()))

    def on_order(self, days: Ints) -> Floats:
        """Return the units outstanding that are due within each series' first `days`."""
        units: Floats = (self.ordered * (self.due_days < days[:, None])).sum(axis=1).round(9)
        return units

    def available(self, days: Ints) -> Floats:
        """Return the stock plus the units expected within each series' first `days`."""
        units: Floats = (self.expected * (self.due_days < days[:, None])).sum(axis=1).round(9)
        return self.stock + units

    def followed_by(self, others: "Supply") -> "Supply":
        """Return the supply of these series and then of the others."""
        width = max(self.due_days.shape[1], others.due_days.shape[1])
        first, second = (vars(supply._widened(width)).values() for supply in (self, others))
        return Supply(*map(np.concatenate, zip(first, second, strict=True)))

    def _widened(self, width: int) -> "Supply":
        spare = (0, 0), (0, width - self.due_days.shape[1])
        due_days = np.pad(self.due_days, spare, constant_values=NEVER)
        return Supply(
            self.stock, due_days, np.pad(self.ordered, spare), np.pad(self.expected, spare)
        )

    def with_delivery(self, due_days: Ints, ordered: Floats, expected: Floats) -> "Supply":
        """Return this supply with one more delivery for each series."""
        return Supply(
            self.stock,
            np.column_stack([self.due_days, np.where(ordered > 0, due_days, NEVER)]),
            np.column_stack([self.ordered, ordered]),
            np.column_stack([self.expected, expected]),
        )


def latest_counts(shop: Shop, day: date, count_dates: pd.DataFrame) -> pd.DataFrame:
    """Return each location's last count before `day`: its `date`, and its `age` in trading days.

    As with sales, nobody is waiting for the count of a public holiday.
    """
    earlier = plain_text(count_dates[count_dates.date < pd.Timestamp(day)])
    counts = earlier.groupby("location", as_index=False).date.max()
    counts = counts[counts.location.isin(shop.locations)]
    trading = (shop.is_open & ~shop.calendar.holiday)[shop.locations.get_indexer(counts.location)]
    counted, columns = shop.days.column(counts.date), np.arange(len(shop.days))
    since = (columns > counted[:, None]) & (columns < (day - shop.days.first).days)
    return counts.assign(age=(trading & since).sum(axis=1) + (-1 - counted).clip(0))


def with_new_locations(counts: pd.DataFrame, shop: Shop) -> pd.DataFrame:
    """Return the counts with one without a date for each uncounted location that has yet to open.

    It started empty, so it has what it has received.
    """
    new = shop.locations[shop.opening_day >= shop.days.past].difference(counts.location)
    return pd.concat([counts, pd.DataFrame({"location": new, "age": 0})], ignore_index=True)


def with_web_shops(counts: pd.DataFrame, locations: pd.DataFrame) -> pd.DataFrame:
    """Return the counts with its source's for each location that holds no stock."""
    shops = plain_text(locations.loc[locations.holds_stock == 0, ["location", "supplied_by"]])
    drawn = shops.merge(counts.rename(columns={"location": "supplied_by"}), on="supplied_by")
    own = counts[~counts.location.isin(shops.location)]
    return pd.concat([own, drawn[counts.columns]], ignore_index=True)


def counted_stock(
    day: date, series: pd.DataFrame, counts: pd.DataFrame, stock: pd.DataFrame, sales: pd.DataFrame
) -> pd.DataFrame:
    """Return each series' last count, and its sales since. A sku that a count omits has none."""

    def days_after_count(rows: pd.DataFrame) -> Floats:
        counted_on = look_up(counts, rows.location.astype("str")).date
        return days_until(rows.date, day) - days_until(counted_on, day)

    count = _totals(series, stock[days_after_count(stock) == 0], ["on_hand", "reserved"])
    sold = _totals(series, sales[days_after_count(sales) > 0], ["quantity"])
    counted_on = look_up(counts, series.location.astype("str")).date
    started_empty = series.location.isin(counts.location[counts.date.isna()])
    count_day = np.where(started_empty, -NEVER, days_until(counted_on, day))
    return count.assign(sold_since_count=sold.quantity, count_day=count_day)


def supply_of(
    facts: pd.DataFrame, stock: pd.DataFrame, purchases: pd.DataFrame, record: Record
) -> tuple[pd.DataFrame, Supply, pd.DataFrame]:
    """Return the parts of each series' stock, its supply, and the lines that are still to come.

    stock = max(on hand, 0) - reserved - sales since the count + receipts since the count
            - what is `committed` to other locations
    """
    lines = purchases.assign(row=rows_of(facts, purchases)).query("row >= 0")
    # A receipt without a date is taken to have come when it was due.
    received_day = lines.received_day.fillna(lines.due_day.where(lines.due_day < 0))
    since_count = received_day > stock.count_day.to_numpy()[lines.row]
    parts = stock[["on_hand", "reserved", "sold_since_count", "committed"]].assign(
        received_since_count=_totals(facts, lines[since_count], ["received"]).received
    )
    own = parts.on_hand.clip(lower=0) - parts.reserved - parts.sold_since_count - parts.committed
    own = (own + parts.received_since_count).to_numpy()

    coming = lines[(lines.outstanding > 0) & ~lines.lapsed]
    quoted_days = coming.quoted_days.to_numpy()
    usual_days = record.lead_days(coming.supplier, quoted_days)[:, MEDIAN]
    likely_day = np.where(usual_days > quoted_days, coming.ordered_day + usual_days, 0)
    coming = coming.assign(
        promised_day=coming.due_day,
        due_day=np.maximum(coming.due_day, likely_day).clip(0, NEVER).astype(int),
        expected=coming.outstanding * record.fill_rate(coming.supplier),
    )
    return parts, lay_out(own.round(9), coming), coming


def lay_out(stock: Floats, deliveries: pd.DataFrame) -> Supply:
    """Return the supply from rows of `row`, `due_day`, `outstanding` and `expected`."""
    units = ["outstanding", "expected"]
    days = deliveries.groupby(["row", "due_day"], as_index=False)[units].sum().round(9)
    cell = days.row.to_numpy(int), days.groupby("row").cumcount().to_numpy()
    shape = len(stock), cell[1].max(initial=-1) + 1
    due_days, ordered, expected = np.full(shape, NEVER), np.zeros(shape), np.zeros(shape)
    due_days[cell], ordered[cell], expected[cell] = days.due_day, days.outstanding, days.expected
    return Supply(stock, due_days, ordered, expected)


def lineage(facts: pd.DataFrame, products: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of each `old` series and each `new` one that follows it at its location.

    It is `direct` where no other product comes between them.
    """
    if not (products["replaces"] != "").any():
        return pd.DataFrame(columns=["old", "new", "direct"], dtype=int)
    old = facts[KEY].rename(columns={"sku": "ancestor"}).assign(old=np.arange(len(facts)))
    pairs = old.merge(ancestry(products), on="ancestor", how="inner").sort_values("sku")
    direct = look_up(products, pairs.sku)["replaces"] == pairs.ancestor
    pairs = pairs.assign(new=rows_of(facts, pairs), direct=direct)
    return pairs.loc[pairs.new >= 0, ["old", "new", "direct"]]


def heirs_of(facts: pd.DataFrame, products: pd.DataFrame, bought: Bools) -> Ints:
    """Return, for each series that is no longer `bought`, the successor that is, or -1."""
    return np.where(bought, -1, first_heirs(lineage(facts, products), bought, np.zeros(len(facts))))


def first_heirs(pairs: pd.DataFrame, bought: Bools, first_day: Floats) -> Ints:
    """Return each series' first successor that is `bought`, or -1. `pairs` are a `lineage`."""
    pairs = pairs.assign(day=first_day[pairs.new])[bought[pairs.new]]
    first = pairs.sort_values("day", kind="stable").drop_duplicates("old")
    heirs = np.full(len(bought), -1)
    heirs[first.old] = first.new
    return heirs


def rows_of(series: pd.DataFrame, table: pd.DataFrame) -> Ints:
    """Return the position among `series` of each row's sku and location, or -1."""
    if table.empty:
        return np.zeros(0, int)
    codes = [
        pd.factorize(pd.concat([series[key].astype("str"), table[key].astype("str")]))[0]
        for key in KEY
    ]
    pairs = codes[0] * (codes[1].max() + 1) + codes[1]
    rows: Ints = pd.Index(pairs[: len(series)]).get_indexer(pairs[len(series) :])
    return rows


def _totals(series: pd.DataFrame, table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    totals = table[columns].groupby(rows_of(series, table)).sum().round(9)
    return totals.reindex(range(len(series)), fill_value=0.0)
