"""Trucks, pallets and containers: a basket is ordered in whole loads, or it waits.

A pack that is ordered now need not be shipped later, so it earns its gain and its share of what
shipping costs in the long run. That cost is read from the basket's economic lot:

    lot's cost = order cost + its loads + the holding of its top-up

The lot's packs share it by value, at the holding rate of the last one added, and the rest by room.
So a top-up lasts about equally long for every product, and a tight load favours the dense ones.
Waiting a cycle puts the lot's empty room, order cost and holding off by one of the cycles that it
lasts, so each load must gain that much too. `knapsack` then chooses the packs and the loads.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats
from nightfill.ordering import schemas
from nightfill.ordering.joint.knapsack import Knapsack, Packs
from nightfill.ordering.joint.minimum_order import describe_baskets
from nightfill.ordering.joint.pack_steps import portion
from nightfill.ordering.sourcing.landed_cost import landed_cost, whole_loads

DEAD_STOCK_LOSS = 0.5
"""A pack that is expected to lose this share of its cost takes the place of no later shipment."""


class _Lot(NamedTuple):
    """What shipping costs in the long run."""

    per_money: float
    per_room: Floats
    """By capacity. Only the one that binds has a price."""
    per_load: float
    """What waiting a cycle saves on each load."""


@dataclass(frozen=True)
class _Basket:
    """One supplier's steps for one location. The packs' `value` is their gain."""

    packs: Packs
    worth: Floats
    """Of a pack, at landed cost."""
    extra: Bools
    minimum: float
    order_cost: float
    load_cost: float
    cycles: float
    """How many cycles the proposal lasts."""

    @property
    def proposed(self) -> Floats:
        return np.asarray(self.packs.count * ~self.extra)

    @property
    def sells(self) -> Bools:
        return self.packs.leading(self.packs.value > -DEAD_STOCK_LOSS * self.worth)


class LoadBuilder:
    """Builds the loads of the baskets that have a load cost."""

    def __init__(self, lines: pd.DataFrame, steps: pd.DataFrame) -> None:
        """Take all the steps of those baskets, which price their room."""
        self._lines, self._baskets = lines, describe_baskets(lines)
        self._steps = _with_tiers_whole(steps.sort_values(["line", "step"]))
        self._lots: dict[int, _Lot] = {}

    def build(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the `STEPS` that are ordered, and how each basket was decided."""
        steps, figures = self._stow(self._steps)
        return steps, self._baskets.assign(**figures)

    def build_again(self, funded: pd.DataFrame) -> pd.DataFrame:
        """Return what is still worth shipping of the steps that a budget has left."""
        return self._stow(funded.sort_values(["line", "step"]))[0]

    def _stow(self, steps: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        packs, worth = _as_packs(self._lines, steps)
        taken, figures, extra = np.zeros(len(steps)), {}, steps.extra.to_numpy(bool)
        terms = self._baskets[["minimum", "order_cost", "load_cost", "cycles"]]
        terms_of = dict(zip(terms.index, terms.to_numpy(float), strict=True))
        for number, rows in steps.groupby("basket").indices.items():
            if extra[rows].all():
                continue
            own = packs.take(rows)
            own = replace(own, line=own.line - own.line[0], size=own.size[:, own.size.any(axis=0)])
            basket = _Basket(own, worth[rows], extra[rows], *terms_of[number])
            if number not in self._lots:
                self._lots[number] = _economic_lot(basket)
            taken[rows], figures[number] = _decide(basket, self._lots[number])
        columns = ["topped_up_value", "ordering_cost", "waiting_cost", *schemas.LOAD_FIGURES]
        table = pd.DataFrame.from_dict(figures, "index", float, columns)
        return portion(steps, taken / packs.count), table.round(6)


def _with_tiers_whole(steps: pd.DataFrame) -> pd.DataFrame:
    """Join each line's proposed steps up to its price tier, as a cut there would reprice it."""
    final_cost = steps.unit_cost.mask(steps.extra).groupby(steps.line).transform("last")
    joins = (steps.unit_cost != final_cost) & ~steps.extra
    if not joins.any():
        return steps
    is_new = ~joins.groupby(steps.line).shift(fill_value=False)
    gain = steps.gain_rate * steps.units * steps.unit_cost
    groups = steps.assign(gain=gain).groupby(is_new.cumsum())
    joined = groups.last().assign(**groups[["units", "money", "gain"]].sum())
    return joined.assign(
        part=joined.part.where(groups.size() == 1, joined.units),
        gain_rate=joined.gain / (joined.units * joined.unit_cost),
    )[steps.columns]


def _as_packs(lines: pd.DataFrame, steps: pd.DataFrame) -> tuple[Packs, Floats]:
    """Return the steps as packs, and the landed cost of each pack."""
    columns = ["need", "duty_rate", "unit_freight", *schemas.LOAD_SHARES]
    steps = steps.join(lines[columns], on="line")
    count = (steps.units / steps.part).round().to_numpy()
    earlier = steps.groupby("line").units.cumsum() - steps.units
    needed = (steps.need - earlier).clip(0, steps.units)
    # The policy has its reasons for a proposed pack that does not pay, such as a service level.
    rate = steps.gain_rate.where(steps.extra, steps.gain_rate.clip(lower=0))
    gain = (rate * steps.units + needed) * steps.unit_cost
    packs = Packs(
        line=steps.line.to_numpy(),
        count=count,
        value=gain.to_numpy() / count,
        money=steps.money.to_numpy() / count,
        size=steps[schemas.LOAD_SHARES].to_numpy() * steps[["part"]].to_numpy(),
    )
    return packs, landed_cost(steps) * steps.part.to_numpy()


def _economic_lot(basket: _Basket) -> _Lot:
    """Top the proposal up, in the order of least holding, to the lowest cost for its value."""
    packs, proposed = basket.packs, basket.proposed
    size = proposed @ packs.size
    # A first order fills the pipeline too. Those loads are no part of the usual lot.
    per_cycle = size.max() / max(basket.cycles, 1e-9)
    pipeline = max(whole_loads(size) - max(np.ceil(per_cycle), 1), 0) if basket.cycles else 0
    share = 1 - pipeline / size.max()

    order = packs.ranking(packs.value / basket.worth)
    order = order[(basket.extra & basket.sells)[order]]

    def summed(start: Floats | float, each: Floats) -> Floats:
        added = (packs.count[order] * each[order].T).T
        return np.cumsum(np.insert(added, 0, start, axis=0), axis=0)

    sizes = summed(size, packs.size)
    ends = sizes.max(axis=1) - pipeline
    room = np.r_[ends, np.arange(np.ceil(ends[0]), ends[-1])]
    loss, worth, money = (
        np.asarray(np.interp(room, ends, summed(start, each)))
        for start, each in (
            (0.0, -packs.value),
            (share * proposed @ basket.worth, basket.worth),
            (proposed @ packs.money, packs.money),
        )
    )
    loads = np.ceil(room.round(6)).clip(1)
    avoidable = basket.order_cost + basket.load_cost * (loads - room) + loss
    best = np.lexsort((avoidable / worth, (basket.minimum - money).clip(0)))[0]

    last = min(int(np.searchsorted(ends, room[best])), len(order))
    cost = avoidable[best] + basket.load_cost * room[best]
    marginal = -(packs.value / basket.worth)[order[last - 1]] if last else 0.0
    per_money = min(marginal, cost / worth[best])
    binds = np.arange(len(size)) == sizes[last].argmax()
    cycles = max(basket.cycles * worth[best] / (proposed @ basket.worth), 1)
    return _Lot(
        per_money=per_money,
        per_room=binds * (cost - per_money * worth[best]) / room[best],
        per_load=avoidable[best] / cycles / loads[best],
    )


def _decide(basket: _Basket, lot: _Lot) -> tuple[Floats, list[float]]:
    """Return the packs to order, and the figures of the choice about the proposal's last load."""
    packs, proposed = basket.packs, basket.proposed
    shipping = lot.per_money * basket.worth + packs.size @ lot.per_room
    priced = replace(packs, value=packs.value + shipping * basket.sells)
    knapsack = Knapsack(priced, basket.minimum, basket.load_cost + lot.per_load, basket.order_cost)
    loads, holds_all = knapsack.best_loads(), int(whole_loads(proposed @ packs.size))

    more = loads if loads >= holds_all else loads + 1
    while knapsack.stowed(more) is None and more < whole_loads(packs.count @ packs.size):
        more += 1
    fewer = min(loads, holds_all - 1)
    fewer *= knapsack.stowed(fewer) is not None
    taken, larger, smaller = (knapsack.stowed(each) for each in (loads, more, fewer))
    assert taken is not None
    assert smaller is not None
    if larger is None:
        larger, balance = proposed, np.nan
    else:
        balance = knapsack.gain(more) - knapsack.gain(fewer)
    at_stake = float((larger - smaller) @ (packs.value * ~basket.extra))
    ordering = max(at_stake - balance, lot.per_load, -balance)
    room = (proposed @ packs.size).max()
    return taken, [float(larger @ packs.money), ordering, ordering + balance, room, loads]
