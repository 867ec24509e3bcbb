"""A daily simulation of inventory with lost sales, backorders, shelf lives and transfers."""

from typing import NamedTuple

import numpy as np

from nightfill.core.arrays import Floats, Ints
from nightfill.ordering.inventory.dated_stock import DatedStock
from nightfill.ordering.inventory.scheduled_quantities import ScheduledQuantities
from nightfill.ordering.network.rationing import units_before


class Trade(NamedTuple):
    """The units that moved on one day, per series."""

    received: Floats
    """From suppliers."""
    transferred_in: Floats
    sold: Floats
    wasted: Floats
    lost: Floats


class InventorySimulator:
    """Stock on hand and on its way. A day goes: send, receive, sell, throw away what has expired.

    The first units to expire go first. Demand that finds no stock is lost, unless it is booked or
    its customer waits. A unit with a shelf life of n days can be sold on the day that a supplier
    brings it and on the n - 1 days after, wherever it is sent. Opening stock without an expiry
    date counts as arriving on day 0.
    """

    def __init__(
        self,
        on_hand: Floats,
        shelf_life_days: Floats,
        last_day: Floats | float = np.nan,
        sells_from: Ints | None = None,
        backorder_share: Floats | float = 0.0,
        dated: DatedStock | None = None,
    ) -> None:
        """Open the shop. What is left after a series' `last_day` is waste. NaN sets no limit.

        `sells_from` is the series whose stock each one sells: its own, unless it has none.
        """
        self.on_hand: Floats = np.asarray(on_hand, dtype=float)
        self.day, count = 0, len(on_hand)
        self._shelf_life_days = shelf_life_days
        self._last_day = np.broadcast_to(last_day, count)
        self._sells_from = np.arange(count) if sells_from is None else sells_from
        self._inbound, self._transit = ScheduledQuantities(count), ScheduledQuantities(count)
        self._expiries = ScheduledQuantities(count)
        self._still_in_date: Floats = np.zeros(count)
        self.waiting: Floats = np.zeros(count)
        """The units that each series' customers are waiting for."""
        self._backorder_share, self._part_waiting = backorder_share, np.zeros(count)
        undated = self.on_hand
        if dated:
            through = np.minimum(dated.units.cumsum(axis=1), self.on_hand[:, None])
            units, undated = np.diff(through, prepend=0), self.on_hand - through[:, -1]
            rows, lot = np.nonzero(units)
            last_days = np.fmin(dated.expiry_days[rows, lot] - 1, self._last_day[rows])
            self._still_in_date += through[:, -1]
            self._expiries.add(rows, last_days, units[rows, lot])
        self._date_stamp(np.arange(count), undated, np.nan)

    @property
    def on_order(self) -> Floats:
        """The units that suppliers have yet to bring."""
        return self._inbound.total()

    @property
    def in_transit(self) -> Floats:
        """The units on their way to each series from another location."""
        return self._transit.total()

    @property
    def owed(self) -> Floats:
        """The units that customers are waiting for, by the series whose stock they will get."""
        return np.bincount(self._sells_from, self.waiting, len(self.waiting)).astype(float)

    def lots(self) -> tuple[Ints, Floats, Floats]:
        """Return the series, the last day and the units of each lot on hand that will expire."""
        entries = self._expiries.in_order()
        rows, units = entries["row"], entries["units"]
        later = self._still_in_date[rows] - units_before(rows, units) - units
        left = np.clip((self.on_hand[rows] - later).round(9), 0, units)
        return rows[left > 0], entries["day"][left > 0], left[left > 0]

    def expect(self, rows: Ints, arrival_days: Ints, units: Floats) -> None:
        """Note deliveries. One whose day has passed arrives on the next day traded."""
        self._inbound.add(rows, arrival_days, units)

    def expect_transfers(self, rows: Ints, arrival_days: Ints, units: Floats) -> None:
        """Note transfers that left before the shop opened. They count as fresh."""
        self._transit.add(rows, arrival_days, units)

    def send(self, sources: Ints, rows: Ints, arrival_days: Ints, units: Floats) -> Floats:
        """Send stock to other series, in the order given and while it lasts. Return what left.

        A transfer has one expiry date, that of its middle unit.
        """
        left = self.on_hand[sources] - units_before(sources, units)
        sent: Floats = np.clip(left.round(9), 0, units)
        last_days = self._expiries.day_of(sources, left - sent / 2)
        self._transit.add(rows, arrival_days, sent, last_days)
        self.on_hand = (self.on_hand - np.bincount(sources, sent, len(self.on_hand))).clip(0)
        return sent

    def trade(self, demand: Floats, booked: Floats | float = 0.0) -> Trade:
        """Simulate the rest of a day: receipts, sales and waste.

        Those who wait, and what is `booked` for the day besides the `demand`, are served first.
        """
        received, transferred = self._receive(self._inbound), self._receive(self._transit)
        available: Floats = self.on_hand + received + transferred
        served: Floats | float = 0.0
        if (waiting := self.waiting + booked).any():
            served, available = self._sell(waiting, available)
        sold, left = self._sell(demand, available)
        joining = self._joining(demand - sold)
        waiting = (waiting - served + joining).round(9)
        # Nobody waits for a product that has ended.
        self.waiting = waiting * ~(self.day >= self._last_day)
        lost = demand - sold - joining + (waiting - self.waiting)

        # As the oldest go first, what is left is the newest. So lots need no tracking: only
        # what exceeds all the deliveries that are still in date can have expired.
        self._still_in_date -= self._expiries.by_series(self._expiries.pop(self.day))
        wasted = np.maximum(left - self._still_in_date, 0).round(9)
        self.on_hand = np.maximum(left - wasted, 0)
        self.day += 1
        return Trade(received, transferred, sold + served, wasted, lost)

    def _sell(self, demand: Floats, available: Floats) -> tuple[Floats, Floats]:
        """Return what each series sells, and the stock that is left."""
        asked = np.bincount(self._sells_from, demand, len(demand))
        taken = np.minimum(available, asked)
        # Series that sell from one stock share its shortage in proportion.
        share = demand / np.maximum(asked[self._sells_from], 1e-300)
        return taken[self._sells_from] * share, available - taken

    def _joining(self, short: Floats) -> Floats | float:
        """Return the part of a shortage that waits. Whole units stay whole, and wait in turn."""
        if not np.any(self._backorder_share):
            return 0.0
        short = short.round(9)
        due = short * self._backorder_share + self._part_waiting
        joining = np.where(short % 1 == 0, np.floor(due + 0.5), due).clip(0, short)
        self._part_waiting = due - joining
        return np.asarray(joining)

    def _receive(self, scheduled: ScheduledQuantities) -> Floats:
        due = scheduled.pop(self.day)
        self._date_stamp(due["row"], due["units"], due["last_day"])
        return scheduled.by_series(due)

    def _date_stamp(self, rows: Ints, units: Floats, last_days: Floats | float) -> None:
        self._still_in_date += np.bincount(rows, units, len(self.on_hand))
        if_fresh = np.fmin(self.day + self._shelf_life_days[rows] - 1, self._last_day[rows])
        expiry = np.fmin(if_fresh, last_days)
        dated = (units > 0) & np.isfinite(expiry)
        self._expiries.add(rows[dated], expiry[dated], units[dated])
