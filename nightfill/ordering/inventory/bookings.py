"""What customers have booked, as running totals by day: firm demand that waits if it must."""

from dataclasses import dataclass, replace

import numpy as np

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.ordering.network.topology import Network

LARGEST_ORDERS = 4
"""So many due days of a series are simulated exactly. The rest mix with the forecast's demand."""


@dataclass(frozen=True)
class Bookings:
    """Only the series that have orders have a row in the tables. The others share an empty one."""

    slot: Ints
    """Each series' row in the tables."""
    due: Floats
    """Slot by day: the units that are due before it. The last column holds from then on."""
    claimed: Floats
    """The same, but a unit that consumed an earlier day's forecast counts from that day."""
    early: Ints
    """Series by two days: what is due from the first to the second counts before the first."""

    @classmethod
    def of(cls, count: int, rows: Ints, due: Floats, claimed: Floats) -> "Bookings":
        """Return the bookings of `count` series, from running totals for some `rows`."""
        booked, place = np.unique(rows, return_inverse=True)
        slot, tables = np.zeros(count, int), np.zeros((2, len(booked) + 1, due.shape[1]))
        slot[booked] = np.arange(len(booked)) + 1
        for table, totals in zip(tables, (due, claimed), strict=True):
            np.add.at(table, place + 1, totals)
        return cls(slot, tables[0].round(9), tables[1].round(9), np.zeros((count, 2), int))

    def take(self, rows: Ints | Bools) -> "Bookings":
        """Return those of some series."""
        return replace(self, slot=self.slot[rows], early=self.early[rows])

    def due_within(self, days: Ints) -> Floats:
        """Return the units that are due in each series' first `days`."""
        return self._at(self.due, days)

    def claimed_within(self, days: Ints) -> Floats:
        """Return the units that count as demand in each series' first `days`."""
        return self._at(self.claimed, days)

    def allowing_for(self, cover_days: Ints, slowest_days: Ints) -> "Bookings":
        """Count within the cover what is due before the next order comes, should that be late."""
        return replace(self, early=np.column_stack([cover_days, slowest_days]))

    def largest_days(self, before: Ints) -> Ints:
        """Return series by a few days: those `before` a day on which most is due, or else 0."""
        rows, days = np.flatnonzero(self.slot), np.zeros((len(self.slot), LARGEST_ORDERS), int)
        units = np.diff(self.due[self.slot[rows], : before.max(initial=0) + 1])
        units *= np.arange(units.shape[1]) < before[rows, None]
        largest = np.argsort(-units, axis=1, kind="stable")[:, :LARGEST_ORDERS]
        days[rows, : largest.shape[1]] = largest * (np.take_along_axis(units, largest, axis=1) > 0)
        return days

    def pooled(self, network: Network) -> "Bookings":
        """Add each location's to its source's, due on the last day that still gets them there."""
        total, last = self, self.due.shape[1] - 1
        for tier in reversed(network.tiers()):
            rows, stores = np.flatnonzero(total.slot), tier[total.slot[tier] > 0]
            until = network.among(stores).reach(np.arange(last + 1)[:, None]).T.clip(max=last)
            due, claimed = (
                np.vstack([table[total.slot[rows]], table[total.slot[stores, None], until]])
                for table in (total.due, total.claimed)
            )
            total = Bookings.of(len(network), np.r_[rows, network.source[stores]], due, claimed)
        return total

    def _at(self, table: Floats, days: Ints) -> Floats:
        first, second = self.early.T
        days = np.where((days >= first) & (days < second), second, days)
        return np.asarray(table[self.slot, days.clip(0, table.shape[1] - 1)])
