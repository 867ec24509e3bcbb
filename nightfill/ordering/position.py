"""The stock position: what is on the shelf, and what is on its way."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Floats, Ints
from nightfill.ordering.suppliers import MEDIAN, Record
from nightfill.ordering.terms import rows_of, totals_by_series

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
        received_since_count=totals_by_series(facts, lines[since_count], ["received"]).received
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
