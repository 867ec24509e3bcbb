"""A plan's daily figures, summed over any days and over the locations that a source buys for."""

import numpy as np

from nightfill.core.arrays import Floats, Ints
from nightfill.history.windows import adder
from nightfill.ordering.plan.start import PlanStart


def reach_of(start: PlanStart, days: int) -> Ints:
    """Return the network's `reach` from each of some days and the one after: day by series."""
    each_day = np.arange(days + 1)[:, None]
    if not start.network.supplies.any():
        return each_day
    return start.network.reach(each_day).clip(max=days)


class PlanTotals:
    """Running totals by series.

    As in the night's pooling, a source's total up to a day is what its stores sell until the goods
    that it receives on that day can `reach` them.
    """

    def __init__(self, start: PlanStart, daily: Floats, reach: Ints) -> None:
        self._start, self._reach = start, reach
        # Series mostly ask for the same days, so a day's totals are kept side by side.
        self._own = np.zeros((daily.shape[1] + 1, len(daily)))
        for day, values in enumerate(daily.T.copy()):
            np.add(self._own[day], values, out=self._own[day + 1])
        self._pooled = self._own.copy() if start.served else self._own
        for rows in start.served:
            sources, pools = np.unique(start.network.source[rows], return_inverse=True)
            self._pooled[:, sources] += (adder(pools) @ self._pooled[reach[:, rows], rows].T).T

    def before(self, days: Ints, rows: Ints) -> Floats:
        """Return the totals of some series from the start up to a day."""
        day = np.minimum(days, len(self._pooled) - 1)
        return np.asarray(self._pooled.take(day * self._pooled.shape[1] + rows))

    def gone(self, day: int) -> Floats:
        """Return what each series, with those that it buys for, has sold by a morning."""
        total: Floats = self._own[day]
        for rows in self._start.served:
            total = total + self._start.network.add_up(rows, total[rows])
        return total

    def reached(self, days: Ints, rows: Ints) -> Ints:
        """Return the day on which goods can be at some series, if their sources get them then."""
        return np.asarray(self._reach[np.minimum(days, len(self._reach) - 1), rows])
