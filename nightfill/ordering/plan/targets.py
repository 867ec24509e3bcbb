"""Order-up-to levels for the plan's later mornings, carried forward from tonight's policy.

Valuing every unit again for each planned day would take many times as long as the night. The
safety stock that it yields changes slowly, so the plan scales tonight's to the later demand:

    level = demand over the cover + tonight's safety stock * (that demand / tonight's) ** 0.7
    order = level + what is booked for the cover - position - demand that is lost before the arrival

The calendar, packs, limits and echelon stock come from the same functions as tonight's do.
"""

import numpy as np

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.windows import ratio
from nightfill.models.adjustments import SPREAD_POWER, spread_growth
from nightfill.ordering.inventory.position import NEVER
from nightfill.ordering.inventory.simulator import InventorySimulator
from nightfill.ordering.network.downstream_stock import Downstream, counted_on, loose_units
from nightfill.ordering.plan.start import PlanStart
from nightfill.ordering.plan.totals import PlanTotals
from nightfill.ordering.policy.constraints import largest_order
from nightfill.ordering.sourcing.timetable import Timetable


class OrderUpToLevels:
    """The order-up-to levels of a plan's lines, and the orders that reach them."""

    def __init__(
        self,
        start: PlanStart,
        demand: PlanTotals,
        booked: PlanTotals | None,
        sells: Bools,
        timetable: Timetable,
    ) -> None:
        """Take the safety stocks from the night. `sells` marks the shelves that have demand."""
        self._start, self._demand, self._sells, self._timetable = start, demand, sells, timetable
        lines, network, coming = start.lines, start.network, start.deliveries
        line = np.full(len(network), -1)
        line[start.rows] = np.arange(len(lines))
        self._due = line[coming.row], coming.due_day.to_numpy(), coming.expected.to_numpy()
        series, self._booked, self._leaving = start.series, booked, 1 - lines.backorder_share
        self._expiring = np.flatnonzero(start.dated.unsold[start.rows, -1] if start.dated else [])
        self._dated = start.dated and start.dated.take(start.rows[self._expiring])
        self._limits = series.min_stock.to_numpy(float), series.max_stock.to_numpy(float)
        self._life_days = np.minimum(lines["shelf_life_days"], NEVER).astype(int)
        ends = lines["ends_in_days"]
        to_the_end = demand.before(ends.clip(0, NEVER).astype(int), start.rows)
        self._all_demand = np.where(np.isfinite(ends), to_the_end, np.inf)
        # The position is fractional, as demand is its mean. Half a unit short is a unit short.
        self._slack = np.minimum(lines["pack_size"], 1) / 2
        self._tonights_demand = demand.before(self.span(0)[1], start.rows)
        # Units that the policy declined, as their pack does not pay, are no part of its target.
        # Nor are those that the guard cut.
        declined = (lines["ideal_quantity"] - lines["wanted"]).clip(0) + lines["guard_cut"]
        self._safety = lines["safety_stock"] - declined

    def span(self, day: int) -> tuple[Ints, Ints]:
        """Return the day on which each line's next order arrives, and until which it must last."""
        table = self._timetable
        arrives, until = table.arrives[day][table.route], table.lasts_until[day][table.route]
        return arrives, np.minimum(until, arrives + self._life_days)

    def orders(self, shelves: InventorySimulator, among: Bools) -> tuple[Floats, Floats]:
        """Return this morning's quantity of the lines `among`, and their position before it."""
        lines, rows, network = self._start.terms, self._start.rows, self._start.network
        (arrives, until), gone = self.span(shelves.day), self._demand.gone(shelves.day)
        covered = self._demand.before(until, rows)
        demand = covered - gone[rows]
        safety = self._safety * spread_growth(self._tonights_demand, demand)
        # What is left when a product ends is written off, so its last order keeps no reserve.
        safety = np.where(covered >= self._all_demand, safety.clip(max=0), safety)

        own = self._own_position(shelves, until)
        position, least = own, self._limits[0][rows]
        for depth in np.unique(network.depth[rows[among & network.supplies[rows]]]):
            below = self._below(depth, own, until, safety, shelves.day)
            usable = below.usable - loose_units(network, shelves.on_hand, self._sells)
            in_tier = network.depth[rows] == depth
            position = position + usable[rows] * in_tier
            least = np.where(in_tier, below.least(self._limits[0])[rows], least)

        firm, firm_before = (self._firm(shelves.day, days, rows) for days in (until, arrives))
        before_arrival = self._demand.before(arrives, rows) - gone[rows]
        lost = (before_arrival + firm_before - position).clip(0, before_arrival) * self._leaving
        lacking = demand + firm + safety - position - lost
        # What a source's stores lack of their minimums already allows for what they have booked.
        least = least + firm * ~network.supplies[rows]
        owed = (firm - position).clip(0)
        wanted = np.fmax(np.maximum(lacking / lines["fill_rate"], owed), least - own)
        most = largest_order(lines, np.where(owed > 0, position, own) - firm, arrives)
        return np.minimum(lines.round_up(wanted - self._slack), most) * among, position

    def _firm(self, day: int, until: Ints, rows: Ints) -> Floats:
        """Return what is booked at some series and below them, from a morning up to a day."""
        if not self._booked:
            return np.zeros(len(rows))
        return np.asarray(self._booked.before(until, rows) - self._booked.gone(day)[rows])

    def _own_position(self, shelves: InventorySimulator, until: Ints) -> Floats:
        """Return what each line has or gets in time, less what it owes and what will expire."""
        position = shelves.on_hand + shelves.on_order + shelves.in_transit - shelves.owed
        position = position[self._start.rows]
        if dated := self._dated:
            rows = self._expiring
            gone = dated.unsold_within(np.full(len(rows), shelves.day + 1))
            position[rows] -= dated.unsold_within(until[rows]) - gone
        line, due_day, units = self._due
        late = (line >= 0) & (due_day >= until[line])
        return position - np.bincount(line[late], units[late], len(position))

    def _below(self, depth: int, own: Floats, until: Ints, safety: Floats, day: int) -> Downstream:
        """Return what the sources of a depth can count on. Stores share their safety stock."""
        network, lines = self._start.network, self._start.rows
        days, (held, mean, share, firm) = np.zeros(len(network), int), np.zeros((4, len(network)))
        gone = self._demand.gone(day)
        days[lines], held[lines], share[lines] = until, own, safety.clip(0)
        tiers = [rows[self._start.bought_for[rows]] for rows in network.tiers(depth)]
        for rows in tiers:
            source = network.source[rows]
            days[rows] = self._demand.reached(days[source], rows)
            mean[rows] = (self._demand.before(days[rows], rows) - gone[rows]).clip(0)
            firm[rows] = self._firm(day, days[rows], rows)
            spread = mean[rows] ** SPREAD_POWER
            share[rows] = spread * ratio(share, network.add_up(rows, spread), 0)[source]
        return counted_on(network, tiers, held, mean, share, self._limits, firm)
