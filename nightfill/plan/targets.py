"""What the night's policy would order on a later morning, going by its own targets.

The policy has worked out each line's safety stock from the costs and the whole distribution of
demand. That is the dear part, and it changes slowly, so the plan carries it forward:

    target = demand over the cover + tonight's safety stock * (that demand / tonight's) ** 0.7
    order  = target - position - demand that is lost before the arrival

The order is then held to the line's rules by the functions that hold tonight's to them.
"""

import numpy as np

from nightfill.arrays import Floats, Ints
from nightfill.ordering.lines import room_for
from nightfill.ordering.position import NEVER
from nightfill.plan.start import Start
from nightfill.simulation.forecasts import spread_growth
from nightfill.simulation.shelves import Shelves
from nightfill.simulation.timetable import Timetable


class Totals:
    """Daily figures of a start's lines, summed over any days. A source's include its stores'."""

    def __init__(self, start: Start, daily: Floats) -> None:
        by_day = start.network.with_stores(daily)[start.rows].T.copy()
        # Lines mostly ask for the same days, so a day's totals are kept side by side.
        self._running = np.zeros((len(by_day) + 1, len(start.rows)))
        for day, values in enumerate(by_day):
            np.add(self._running[day], values, out=self._running[day + 1])
        self._lines = np.arange(len(start.rows))

    def before(self, days: Ints | int, lines: Ints | None = None) -> Floats:
        """Return each line's total, or that of some `lines`, from the start up to a day."""
        day = np.minimum(days, len(self._running) - 1)
        cell = day * len(self._lines) + (self._lines if lines is None else lines)
        totals: Floats = self._running.take(cell)
        return totals


class Targets:
    """The targets of a start's lines."""

    def __init__(self, start: Start, daily: Floats, timetable: Timetable) -> None:
        """Take the safety stocks from the night."""
        self._start, self._demand, self._timetable = start, Totals(start, daily), timetable
        lines, network, coming = start.lines, start.network, start.deliveries
        self._line = np.full(len(network), -1)
        self._line[start.rows] = np.arange(len(lines))
        self._tiers = [rows[self._line[rows] >= 0] for rows in reversed(network.tiers())]
        self._due = self._line[coming.row], coming.due_day.to_numpy(), coming.expected.to_numpy()
        self._onward_days = self._days_to_the_stores()
        self._life_days = np.minimum(lines["shelf_life_days"], NEVER).astype(int)
        self._ends_in_days = lines["ends_in_days"]
        # The position is fractional, as demand is its mean. Half a unit short is a unit short.
        self._slack = np.minimum(lines["pack_size"], 1) / 2

        _, until = self.span(0)
        self._tonights_demand = self._demand.before(until)
        # Units that the policy declined, as their pack does not pay, are no part of its target.
        safety = lines["safety_stock"] - (lines["ideal_quantity"] - lines["wanted"]).clip(0)
        # Counted from the plan's own position, a source's target leaves the night's shortfall.
        shortfall = lines["forecast"] + safety - lines["position"]
        pooled = shortfall + self._position(start.shelves(), until, safety) - self._tonights_demand
        self._safety = np.where(network.supplies[start.rows], pooled, safety)

    def span(self, day: int) -> tuple[Ints, Ints]:
        """Return the days from and until which each line's next order is sold."""
        table = self._timetable
        arrives, until = table.arrives[day][table.route], table.lasts_until[day][table.route]
        until = np.minimum(until, arrives + self._life_days)
        return arrives + self._onward_days, until + self._onward_days

    def orders(self, shelves: Shelves, arrives: Ints, until: Ints) -> tuple[Floats, Floats]:
        """Return each line's quantity for this morning's `span`, and its position before it."""
        day, lines, gone = shelves.day, self._start.terms, self._demand.before(shelves.day)
        demand = self._demand.before(until) - gone
        safety = self._safety * spread_growth(self._tonights_demand, demand)
        # What is left when a product ends is written off, so its last order keeps no reserve.
        safety = np.where(until >= self._ends_in_days, safety.clip(max=0), safety)
        position = self._position(shelves, until, safety)

        lacking = demand + safety - np.maximum(position, self._demand.before(arrives) - gone)
        wanted = np.maximum(lacking / lines["fill_rate"], lines.need(position))
        allowed = np.minimum(lines.round_up(wanted - self._slack), room_for(lines, position))
        can_order = self._timetable.is_order_day(day) & (arrives < self._ends_in_days)
        return allowed * can_order, position

    def _position(self, shelves: Shelves, until: Ints, safety: Floats) -> Floats:
        """Return what each line has or gets in time. A source adds what its stores can use."""
        start, network = self._start, self._start.network
        position = (shelves.on_hand + shelves.on_order + shelves.in_transit)[start.rows]
        line, due_day, units = self._due
        late = (line >= 0) & (due_day >= until[line])
        position -= np.bincount(line[late], units[late], len(position))
        for rows in self._tiers:
            store, source = self._line[rows], self._line[network.source[rows]]
            horizon = until.copy()
            horizon[store] = until[source]
            demand = self._demand.before(horizon) - self._demand.before(shelves.day)
            can_use = np.fmax(demand + safety, start.terms["min_stock"])
            usable = np.minimum(position, can_use.clip(0))[store] * (source >= 0)
            position += np.bincount(source.clip(0), usable, len(position))
        return position

    def _days_to_the_stores(self) -> Ints:
        """Return the days that goods take from each line's series to the farthest of its stores."""
        network = self._start.network
        days = np.zeros(len(network), int)
        for rows in self._tiers:
            np.maximum.at(days, network.source[rows], days[rows] + network.lead_days[rows] + 1)
        return days[self._start.rows]
