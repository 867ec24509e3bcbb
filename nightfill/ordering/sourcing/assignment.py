"""Which supplier gets which of a location's lines, where whole orders have costs of their own.

    minimise  sum of the lines' premiums + sum over the suppliers of the cost of their basket

This is facility location with economies of scale, solved by local search. A move shifts one line,
or the first of a run of lines, as a small basket may pay only once it is emptied or filled.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from nightfill.core.arrays import Floats, Ints

BasketCost = Callable[[Ints, Floats], Floats]
"""Of some suppliers, each with a row of summed `Candidates.volume`."""
_SINGLE_MOVES = 3  # In a round. Runs shift many lines, so these only mend what runs leave.


@dataclass(frozen=True)
class Candidates:
    """The offers that lines could be bought under, by ascending `line`, which counts from 0."""

    line: Ints
    supplier: Ints
    premium: Floats
    """What the line would cost above its cheapest offer."""
    volume: Floats
    """Offer by the figures that add up to a basket. The first is the line's cost."""


class Assignment:
    """A search that starts from each line's `chosen` offer."""

    def __init__(self, offers: Candidates, chosen: Ints, cost_of: BasketCost) -> None:
        self._offers, self._cost_of, self._chosen = offers, cost_of, chosen.copy()
        self._baskets = np.zeros((offers.supplier.max() + 1, offers.volume.shape[1]))
        np.add.at(self._baskets, offers.supplier[chosen], offers.volume[chosen])

    def improved(self, least_saving: float) -> Ints:
        """Return each line's offer, once no move saves that share of the cost that it shifts."""
        settled = False
        while not settled:
            settled = True
            for run in self._runs():
                new = run[self._chosen[self._offers.line[run]] != run]
                surplus = np.cumsum(self._savings(new) - least_saving * self._offers.volume[new, 0])
                if surplus.max(initial=0) > 1e-9:
                    self._move(new[: surplus.argmax() + 1])
                    settled = False
        return self._chosen

    def _runs(self) -> Iterator[Ints]:
        """Yield lists of offers to switch to, the most promising first."""
        offers = self._offers
        line, supplier, cost = offers.line, offers.supplier, offers.volume[:, 0].clip(1e-12)
        others = np.flatnonzero(self._chosen[line] != np.arange(len(line)))
        old = self._chosen[line[others]]
        dearer = (offers.premium[others] - offers.premium[old]) / cost[others]
        alone = -self._savings(others, one_by_one=True) / cost[others]
        in_use = self._baskets[supplier[others], 0] > 1e-9
        sources, targets = supplier[old], supplier[others]
        for key in (dearer, alone):
            order = np.argsort(key, kind="stable")
            # Fill a basket from one other or from all. Empty one into any, or into those in use.
            for group in (sources * len(self._baskets) + targets, targets, sources):
                yield from _split(others[order], group[order], line)
            order = order[in_use[order]]
            yield from _split(others[order], sources[order], line)
        yield from others[np.argsort(alone * cost[others])[:_SINGLE_MOVES], None]

    def _savings(self, new: Ints, *, one_by_one: bool = False) -> Floats:
        """Return what each switch saves: after those before it, or else on its own."""
        offers, old = self._offers, self._chosen[self._offers.line[new]]
        suppliers = offers.supplier[np.column_stack([old, new]).ravel()]
        changes = np.stack([-offers.volume[old], offers.volume[new]], axis=1)
        changes = changes.reshape(len(suppliers), offers.volume.shape[1])
        after = self._baskets[suppliers] + (changes if one_by_one else _running(changes, suppliers))
        added = self._cost_of(suppliers, after) - self._cost_of(suppliers, after - changes)
        return np.asarray(offers.premium[old] - offers.premium[new] - added[::2] - added[1::2])

    def _move(self, new: Ints) -> None:
        offers, old = self._offers, self._chosen[self._offers.line[new]]
        np.subtract.at(self._baskets, offers.supplier[old], offers.volume[old])
        np.add.at(self._baskets, offers.supplier[new], offers.volume[new])
        self._chosen[offers.line[new]] = new


def _split(offers: Ints, group: Ints, line: Ints) -> Iterator[Ints]:
    """Yield the offers of each group in their order, with only the first for each line."""
    order = np.argsort(group, kind="stable")
    for run in np.split(offers[order], np.flatnonzero(np.diff(group[order])) + 1):
        yield run[np.sort(np.unique(line[run], return_index=True)[1])]


def _running(values: Floats, group: Ints) -> Floats:
    """Return the running total of each row within its group."""
    order = np.argsort(group, kind="stable")
    totals = np.cumsum(values[order], axis=0)
    first = np.searchsorted(group[order], group[order])
    running = np.empty_like(values)
    running[order] = totals - (totals - values[order])[first]
    return running
