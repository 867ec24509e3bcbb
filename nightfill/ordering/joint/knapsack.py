"""Which packs go into how many loads: a knapsack with several capacities and a minimum value.

    maximise    sum(value * packs) - load cost * loads
    subject to  sum(size * packs) <= loads, by volume, by weight and by pallets
                sum(money * packs) >= minimum

Packs are ranked by value for their room. The best go in and the worst stay out, and only the core
of the ranking, around the point where the loads are full, is left to an integer program.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightfill.core.arrays import Bools, ByRow, Floats, Ints

CORE_STEPS = 60
MOST_NODES = 200  # Bounds the solver's work by a count, so that a rerun gives the same order.
CLOSE_ENOUGH = 0.01
"""The share of an order's net gain that may be given up to stop the search."""
_ROUNDS = 12
_SLACK = 1e-9


@dataclass(frozen=True)
class Packs(ByRow):
    """Steps of like packs, by ascending `line`. A line's steps are taken in order."""

    line: Ints
    count: Floats
    value: Floats
    """Of one pack, as are `money` and `size`."""
    money: Floats
    size: Floats
    """Step by capacity: the share of a load."""

    def ranking(self, merit: Floats) -> Ints:
        """Return the steps by falling merit, but none ahead of an earlier step of its line."""
        place = np.empty(len(merit), int)
        place[np.argsort(-merit, kind="stable")] = np.arange(len(merit))
        place = np.maximum.accumulate(place + self._offsets) - self._offsets
        return np.argsort(place, kind="stable")

    def leading(self, holds: Bools) -> Bools:
        """Return where something holds for a step and all the earlier ones of its line."""
        return np.asarray(np.maximum.accumulate(~holds + self._offsets * 2) == self._offsets * 2)

    @cached_property
    def _offsets(self) -> Ints:
        return self.line.astype(np.int64) * len(self.line)


class Knapsack:
    """One basket's packs, and their best stowage in any number of loads."""

    def __init__(self, packs: Packs, minimum: float, load_cost: float, order_cost: float) -> None:
        self._packs, self._minimum = packs, minimum
        self._load_cost, self._order_cost = load_cost, order_cost
        self._stowed: dict[int, Floats | None] = {0: np.zeros(len(packs.line))}

    def best_loads(self) -> int:
        """Return the number of loads with the highest net gain. It may be 0."""
        packs = self._packs
        pays = packs.leading(packs.value > self._load_cost * packs.size.max(axis=1))
        start = max(1, _loads_for(packs.count * pays, packs))
        most = _loads_for(packs.count, packs)
        if np.cumsum(packs.count * packs.money).max(initial=0) < self._minimum:
            return 0
        while start < most and self.stowed(start) is None:
            start += 1
        best = start
        for direction in (1, -1):
            while 1 <= best + direction <= most and self.gain(best + direction) > self.gain(best):
                best += direction
        return best if self.gain(best) > 0 else 0

    def gain(self, loads: int) -> float:
        """Return the net gain of so many loads: minus infinity if they cannot hold the minimum."""
        taken = self.stowed(loads)
        return -np.inf if taken is None else float(taken @ self._packs.value) - self._cost(loads)

    def stowed(self, loads: int) -> Floats | None:
        """Return the packs that are taken of each step, or None if none reach the minimum."""
        if loads not in self._stowed:
            self._stowed[loads] = self._stow(loads)
        return self._stowed[loads]

    def _cost(self, loads: int) -> float:
        return self._load_cost * loads + self._order_cost * (loads > 0)

    def _stow(self, loads: int) -> Floats | None:
        packs = self._packs
        order, taken, bound = _greedy(packs, packs.value, loads)
        if taken @ packs.money < self._minimum:
            order, taken = self._towards_minimum(loads)
        feasible = taken if taken @ packs.money >= self._minimum - _SLACK else None
        at_most = bound - self._cost(loads)
        to_beat = max(map(self.gain, self._stowed))
        found = float(taken @ packs.value) - self._cost(loads)
        enough = max(to_beat, found + CLOSE_ENOUGH * at_most)
        if feasible is not None and at_most <= enough:
            return feasible

        edge = int(np.cumprod(taken[order] == packs.count[order]).sum())
        first = max(0, min(edge - CORE_STEPS // 2, len(order) - CORE_STEPS))
        settled = np.zeros(len(order))
        settled[order[:first]] = packs.count[order[:first]]
        core = np.sort(order[first : first + CORE_STEPS])
        room, lacking = loads - settled @ packs.size, self._minimum - float(settled @ packs.money)
        offset = float(settled @ packs.value) - self._cost(loads)
        if (exact := _solve(packs.take(core), room, lacking, offset)) is None:
            return feasible
        settled[core] = exact
        is_better = feasible is None or settled @ packs.value > feasible @ packs.value
        return settled if is_better else feasible

    def _towards_minimum(self, loads: int) -> tuple[Ints, Floats]:
        """Rank again with a bonus on money: the least that brings the packs up to the minimum."""
        packs = self._packs
        worth = packs.money.clip(0)
        low, high = -14.0, 14.0
        order, taken, _ = _greedy(packs, packs.value + np.exp(high) * worth, loads)
        for _ in range(_ROUNDS if taken @ packs.money >= self._minimum else 0):
            middle = (low + high) / 2
            tried = _greedy(packs, packs.value + np.exp(middle) * worth, loads)[:2]
            if tried[1] @ packs.money >= self._minimum:
                high, (order, taken) = middle, tried
            else:
                low = middle
        return order, taken


def _loads_for(taken: Floats, packs: Packs) -> int:
    return int(np.ceil((taken @ packs.size).max() - _SLACK))


def _greedy(packs: Packs, value: Floats, loads: int) -> tuple[Ints, Floats, float]:
    """Return a ranking, what fits of it, and a bound on what any stowage is worth.

    Several capacities are ranked as one, with weights that rise for those that fill first.
    """
    wanted = packs.count * packs.leading(value > 0)
    tight = wanted @ packs.size > loads
    weights, bound = tight + 0.0, float(packs.count @ value.clip(0))
    if not tight.any():
        return packs.ranking(value / packs.size.max(axis=1)), wanted, bound
    tries = []
    for attempt in range(_ROUNDS if tight.sum() > 1 else 1):
        room = packs.size @ weights / weights.sum()
        order = packs.ranking(value / room)
        taken = _take_while_it_fits(packs, order, wanted, loads)
        tries.append((order, taken))
        # At any price of room, the packs that pay for theirs and the room's own worth are a bound.
        filled = int(np.searchsorted(np.cumsum((wanted * room)[order]), loads))
        price = max((value / room)[order[min(filled, len(order) - 1)]], 0)
        bound = min(bound, float(packs.count @ (value - price * room).clip(0) + price * loads))
        used = taken @ packs.size
        weights = weights * np.exp((2.0 * (used == used.max()) - 1) / (1 + attempt / 2))
    return *max(tries, key=lambda each: each[1] @ value), bound


def _take_while_it_fits(packs: Packs, order: Ints, wanted: Floats, loads: int) -> Floats:
    used = np.cumsum((wanted[:, None] * packs.size)[order], axis=0)
    whole = int((used.max(axis=1) <= loads + _SLACK).sum())
    taken = np.zeros(len(order))
    taken[order[:whole]] = wanted[order[:whole]]
    for step in order[whole : whole + 1]:
        left = loads + _SLACK - taken @ packs.size
        taken[step] = np.floor((left / packs.size[step]).min().clip(0))
    return taken


def _solve(packs: Packs, room: Floats, lacking: float, offset: float) -> Floats | None:
    """Return the best packs of a few steps. `offset` makes the solver's gap one of the net gain."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    steps, count = np.eye(len(packs.line)), packs.count[:, None]
    # No step is further along than the one before it, so a minimum quantity or a tier comes whole.
    in_order = (steps[:-1] * count[1:] - steps[1:] * count[:-1])[np.diff(packs.line) == 0]
    # The solver's tolerances are absolute, and a pack can be a millionth of a load.
    scale = 1 / packs.size.min(axis=0)
    rows = np.vstack([-(packs.size * scale).T, packs.money, in_order])
    least = np.r_[-(room + _SLACK) * scale, lacking - _SLACK, np.zeros(len(in_order))]
    result = milp(
        -np.r_[packs.value, offset],
        integrality=np.ones(len(steps) + 1),
        bounds=Bounds(np.r_[np.zeros(len(steps)), 1], np.r_[packs.count, 1]),
        constraints=LinearConstraint(np.pad(rows, ((0, 0), (0, 1))), least, np.inf),
        options={"mip_rel_gap": CLOSE_ENOUGH, "node_limit": MOST_NODES},
    )
    if result.x is None:
        return None
    packs_of_line = np.bincount(packs.line, result.x[:-1].round())[packs.line]
    before = np.cumsum(packs.count) - packs.count
    before -= before[np.searchsorted(packs.line, packs.line)]
    taken: Floats = (packs_of_line - before).clip(0, packs.count)
    fits = (taken @ packs.size <= room + 2 * _SLACK).all()
    return taken if fits and taken @ packs.money >= lacking - 2 * _SLACK else None
