"""Units that fall due on given days."""

import numpy as np

from nightfill.core.arrays import Floats, Ints

_ENTRY = np.dtype([("row", int), ("day", float), ("units", float), ("last_day", float)])


class ScheduledQuantities:
    """Entries of a series' `row`, a `day`, `units`, and the `last_day` on which those can sell."""

    def __init__(self, series: int) -> None:
        self._series = series
        self._entries = np.empty(0, _ENTRY)

    def add(
        self, rows: Ints, days: Ints | Floats, units: Floats, last_days: Floats | float = np.nan
    ) -> None:
        """Note some units."""
        if len(rows):
            new = np.empty(len(rows), _ENTRY)
            new["row"], new["day"], new["units"], new["last_day"] = rows, days, units, last_days
            self._entries = np.concatenate([self._entries, new])

    def total(self) -> Floats:
        """Return each series' units."""
        return self.by_series(self._entries)

    def in_order(self) -> np.ndarray:
        """Return the entries by row and day."""
        return np.sort(self._entries, order=["row", "day"])

    def pop(self, day: int) -> np.ndarray:
        """Remove and return the entries that are due by a day."""
        is_due = self._entries["day"] <= day
        due, self._entries = self._entries.compress(is_due), self._entries.compress(~is_due)
        return due

    def by_series(self, entries: np.ndarray) -> Floats:
        """Add up some entries' units."""
        return np.bincount(entries["row"], entries["units"], self._series).astype(float)

    def day_of(self, rows: Ints, units_later: Floats) -> Floats:
        """Return the day of the unit that has so many of its series' units due after it.

        It is NaN where the series has no such unit.
        """
        entries = self._entries[np.lexsort((-self._entries["day"], self._entries["row"]))]
        running = np.append(0, entries["units"].cumsum())
        first = np.searchsorted(entries["row"], rows)
        found = np.searchsorted(running, running[first] + units_later + 1e-6) - 1
        own = found < np.searchsorted(entries["row"], rows, side="right")
        return np.where(own, np.append(entries["day"], np.nan)[found], np.nan)
