"""The stock of a lost-sales shop, moved on one day at a time."""

from typing import NamedTuple

import numpy as np

from nightfill.arrays import Floats, Ints


class Trade(NamedTuple):
    """The units that moved on one day, per series."""

    received: Floats
    sold: Floats
    wasted: Floats


class _Diary:
    """Units that fall due on given days."""

    def __init__(self, series: int) -> None:
        self._series = series
        self._rows: Ints = np.empty(0, int)
        self._days: Floats = np.empty(0)
        self._units: Floats = np.empty(0)

    def add(self, rows: Ints, days: Ints | Floats, units: Floats) -> None:
        self._rows = np.append(self._rows, rows)
        self._days = np.append(self._days, days)
        self._units = np.append(self._units, units)

    def total(self) -> Floats:
        return np.bincount(self._rows, self._units, self._series).astype(float)

    def pop(self, day: int) -> Floats:
        due = self._days <= day
        units = np.bincount(self._rows[due], self._units[due], self._series).astype(float)
        self._rows, self._days, self._units = self._rows[~due], self._days[~due], self._units[~due]
        return units


class Shelves:
    """Stock on hand and on its way. A day goes: receive, sell, throw away what has expired.

    The oldest units sell first, and demand that finds no stock is lost. A unit with a shelf life
    of n days can be sold on the day that it arrives and on the n - 1 days after. The opening
    stock counts as arriving on day 0.
    """

    def __init__(
        self, on_hand: Floats, shelf_life_days: Floats, last_day: Floats | float = np.nan
    ) -> None:
        """Open the shop. What is left after a series' `last_day` is waste. NaN sets no limit."""
        self.on_hand: Floats = np.asarray(on_hand, dtype=float)
        self.day = 0
        self._shelf_life_days, self._last_day = shelf_life_days, last_day
        self._inbound = _Diary(len(on_hand))
        self._expiries = _Diary(len(on_hand))
        self._still_in_date: Floats = np.zeros(len(on_hand))
        self._date_stamp(self.on_hand)

    @property
    def on_order(self) -> Floats:
        """The units that have yet to arrive."""
        return self._inbound.total()

    def expect(self, rows: Ints, arrival_days: Ints, units: Floats) -> None:
        """Note deliveries. One whose day has passed arrives on the next day traded."""
        self._inbound.add(rows, arrival_days, units)

    def trade(self, demand: Floats) -> Trade:
        """Live through one day."""
        received = self._inbound.pop(self.day)
        self._date_stamp(received)
        sold = np.minimum(self.on_hand + received, demand)
        left = self.on_hand + received - sold

        # As the oldest sell first, what is left is the newest. So lots need no tracking: only
        # what exceeds all the deliveries that are still in date can have expired.
        self._still_in_date = self._still_in_date - self._expiries.pop(self.day)
        wasted = np.maximum(left - self._still_in_date, 0).round(9)
        self.on_hand = np.maximum(left - wasted, 0)
        self.day += 1
        return Trade(received, sold, wasted)

    def _date_stamp(self, units: Floats) -> None:
        self._still_in_date = self._still_in_date + units
        expiry = np.fmin(self.day + self._shelf_life_days - 1, self._last_day)
        rows = np.flatnonzero((units > 0) & np.isfinite(expiry))
        self._expiries.add(rows, expiry[rows], units[rows])
