"""The inventory position: net stock, plus what is on order, less what is booked or will expire."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import ByRow, Floats, Ints
from nightfill.history.series import KEY
from nightfill.ordering import schemas
from nightfill.ordering.inventory.bookings import Bookings
from nightfill.ordering.inventory.dated_stock import DatedStock
from nightfill.ordering.inventory.lots import Lots, lots_of
from nightfill.ordering.sourcing.lead_time_learning import MEDIAN, SupplierPerformance
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.terms import rows_of, totals_by_series

NEVER = 10**6
"""A day that no cover reaches."""


@dataclass(frozen=True)
class Supply(ByRow):
    """Each series' stock, the deliveries that are still to come, and customers' orders."""

    stock: Floats
    """Negative where more is owed than there is."""
    due_days: Ints
    """Series by delivery, padded with `NEVER`."""
    ordered: Floats
    """Series by delivery: the units outstanding."""
    expected: Floats
    """Series by delivery: the units that will come, given the supplier's short deliveries."""
    lots: Lots | None = None
    """The age of the stock, where it perishes and its deliveries are known."""
    dated: DatedStock | None = None
    """The part of the stock whose count gives its expiry. That wins over `lots`."""
    bookings: Bookings | None = None

    def on_order(self, days: Ints) -> Floats:
        """Return the units outstanding that are due within each series' first `days`."""
        return np.asarray((self.ordered * (self.due_days < days[:, None])).sum(axis=1).round(9))

    def position(self, days: Ints) -> Floats:
        """Return the inventory position for each series' first `days`."""
        return self.stock + self.on_order(days) - self.booked(days) - self.expiring(days)

    def booked(self, days: Ints) -> Floats:
        """Return the units that are due to customers within `days`."""
        return self.bookings.due_within(days) if self.bookings else np.zeros(days.shape)

    def claimed(self, days: Ints) -> Floats:
        """Return the booked units that count as demand within `days`: at least those due."""
        return self.bookings.claimed_within(days) if self.bookings else np.zeros(days.shape)

    def expiring(self, days: Ints) -> Floats:
        """Return the units of dated stock that are expected to expire unsold within `days`."""
        return self.dated.unsold_within(days) if self.dated else np.zeros(len(days))

    def available(self, days: Ints) -> Floats:
        """Return what is `delivered` within `days` and left for the demand that is not booked."""
        return self.delivered(days) - self.claimed(days)

    def delivered(self, days: Ints) -> Floats:
        """Return the stock plus the units expected within each series' first `days`."""
        units: Floats = (self.expected * (self.due_days < days[:, None])).sum(axis=1).round(9)
        return self.stock + units

    def with_delivery(self, due_days: Ints, ordered: Floats, expected: Floats) -> "Supply":
        """Return this supply with one more delivery for each series."""
        return replace(
            self,
            due_days=np.column_stack([self.due_days, np.where(ordered > 0, due_days, NEVER)]),
            ordered=np.column_stack([self.ordered, ordered]),
            expected=np.column_stack([self.expected, expected]),
        )

    def with_lines(self, lines: pd.DataFrame) -> "Supply":
        """Return this supply with lines of `row`, `lead_time_days`, `quantity` and `fill_rate`."""
        supply, figures = self, ["lead_time_days", "quantity", "fill_rate"]
        for _, layer in lines.groupby(lines.groupby("row").cumcount().to_numpy()):
            by_series = np.zeros((len(self.stock), len(figures)))
            by_series[layer.row.to_numpy(int)] = layer[figures]
            due_days, units, fill_rate = by_series.T
            supply = supply.with_delivery(due_days.astype(int), units, units * fill_rate)
        return supply


def supply_of(
    facts: pd.DataFrame,
    offers: Offers,
    stock: pd.DataFrame,
    purchases: pd.DataFrame,
    performance: SupplierPerformance,
) -> tuple[pd.DataFrame, Supply, pd.DataFrame]:
    """Return the parts of each series' net stock, its supply, and the open `DELIVERIES`.

    stock = max(on hand, 0) - expired - reserved - sales since the count
            + receipts since the count - what is `committed` to other locations
    """
    lines = purchases.assign(row=rows_of(facts, purchases)).query("row >= 0")
    # A receipt without a date is taken to have come when it was due.
    lines["received_day"] = lines.received_day.fillna(lines.due_day.where(lines.due_day < 0))
    since_count = lines.received_day > stock.count_day.to_numpy()[lines.row]
    parts = stock[["on_hand", "expired", "reserved", "sold_since_count", "committed"]].assign(
        received_since_count=totals_by_series(facts, lines[since_count], ["received"]).received
    )
    own = parts.on_hand.clip(lower=0) - parts.reserved - parts.sold_since_count - parts.committed
    own += parts.received_since_count - parts.expired
    # An estimate cannot have sold what was not there, and so leaves nothing owed.
    unsold = (-own).clip(0, parts.sold_since_count.clip(0)) * stock.estimated
    parts["sold_since_count"] -= unsold
    own = (own + unsold).to_numpy()

    coming = lines[(lines.outstanding > 0) & ~lines.lapsed]
    # A quote that has risen since does not hold up a line that was promised sooner.
    promised_days = coming.promised_days.where(coming.promised_days > 0)
    coming = coming.assign(quoted_days=np.fmin(coming.quoted_days, promised_days))
    listed = totals_by_series(facts, lines, ["outstanding"]).outstanding
    listed += parts.received_since_count
    if (unlisted := (stock.on_order - listed).round(9)).max() > 0:
        coming = pd.concat([coming, _as_lines(facts, offers, unlisted)], ignore_index=True)
    quoted_days = coming.quoted_days.to_numpy()
    usual_days = performance.lead_days(coming.supplier, quoted_days)[:, MEDIAN]
    likely_day = np.where(usual_days > quoted_days, coming.ordered_day + usual_days, 0)
    coming = coming.assign(
        promised_day=coming.due_day,
        ordered_sku=coming.sku,
        superseded_share=0.0,
        due_day=np.maximum(coming.due_day, likely_day).clip(0, NEVER).astype(int),
        expected=coming.outstanding * performance.fill_rate(coming.supplier),
    )
    lots = lots_of(own.round(9), facts.shelf_life_days.to_numpy(float), lines)
    return parts, replace(lay_out(own.round(9), coming), lots=lots), coming[schemas.DELIVERIES]


def _as_lines(facts: pd.DataFrame, offers: Offers, units: pd.Series) -> pd.DataFrame:
    """Return the units that only the count shows as on order, taken to be halfway here."""
    best = offers.table.sort_values(["general", "priority", "unit_cost", "supplier"])
    rows = np.flatnonzero(units > 0)
    best = best.drop_duplicates("row").set_index("row").reindex(rows)
    lead_days = best.quoted_days.fillna(0)
    due_day = np.ceil(lead_days / 2)
    return facts.loc[rows, KEY].assign(
        row=rows,
        order_id="",
        supplier=best.supplier.fillna(""),
        transfer=False,
        ordered_day=due_day - lead_days,
        due_day=due_day,
        quoted_days=lead_days,
        outstanding=units[rows],
        unit_cost=best.unit_cost.fillna(0),
    )


def lay_out(stock: Floats, deliveries: pd.DataFrame) -> Supply:
    """Return the supply from rows of `row`, `due_day`, `outstanding` and `expected`."""
    units = ["outstanding", "expected"]
    days = deliveries.groupby(["row", "due_day"], as_index=False)[units].sum().round(9)
    cell = days.row.to_numpy(int), days.groupby("row").cumcount().to_numpy()
    shape = len(stock), cell[1].max(initial=-1) + 1
    due_days, ordered, expected = np.full(shape, NEVER), np.zeros(shape), np.zeros(shape)
    due_days[cell], ordered[cell], expected[cell] = days.due_day, days.outstanding, days.expected
    return Supply(stock, due_days, ordered, expected)
