"""A night's targets rolled forward, day by day, through the simulator that backtests use."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.arrays import Floats, Ints
from nightfill.plan.ahead import Ahead
from nightfill.plan.limits import SPARE_DAYS, Limits
from nightfill.plan.prebuying import days_closed, prebought
from nightfill.plan.start import Start
from nightfill.plan.targets import Targets
from nightfill.simulation.rationing import fair_shares
from nightfill.simulation.shelves import Shelves
from nightfill.simulation.timetable import timetable_of

FLOWS = ("transferred_in", "transferred_out", "sold", "lost", "wasted", "stock", "paid_for")


@dataclass(frozen=True)
class Course:
    """What is expected to happen."""

    orders: pd.DataFrame
    """Purchases from the regular suppliers, tonight's included: the start's `line`, the days
    `ordered` and `arrives`, `quantity` and `unit_cost`. Each takes the line's cover from the day
    up to which it was `covered` to the day `until`."""
    weeks: Mapping[str, Floats]
    """The units of each of `FLOWS`, week by series. The stock is that at the week's end, and
    `paid_for` is the units sold, each weighed by its planned price against the regular one."""


class Roller:
    """Lives through a plan's days, with demand at its mean."""

    def __init__(self, start: Start, ahead: Ahead, days: int, limits: Limits) -> None:
        self._start, self._ahead, self._days, self._limits = start, ahead, days, limits
        self._daily, network = start.on_sale(ahead.daily_mean), start.network
        self._usual = timetable_of(network.terms, network.day, days + SPARE_DAYS, start.lines.table)
        self._used = limits.thin_out(self._usual)
        self._targets = Targets(start, self._daily, self._used)
        self._is_transfer = start.lines.table.transfer.to_numpy(bool)

    def roll(self) -> Course:
        """Return the course. Under a budget that binds, it is lived twice: without it, and with."""
        course = self._live(np.full((self._days, 1), np.inf))
        if self._limits.funded is None:
            return course
        orders, wanted = course.orders, np.zeros((self._days, len(self._start.lines)))
        wanted[orders.ordered, orders.line] = orders.quantity
        return self._live(self._limits.most(self._start, wanted))

    def causes(self, course: Course) -> pd.DataFrame:
        """Return the share of each of a course's orders that is pre-buying, by its cause."""
        closed_days = days_closed(self._start, course.orders, self._usual, self._used)
        return prebought(self._start, course.orders, self._daily, self._ahead.lift, closed_days)

    def _live(self, most: Floats) -> Course:
        start, shelves, orders = self._start, self._start.shelves(), []
        weeks = {name: np.zeros((self._days // 7, len(start.series))) for name in FLOWS}
        covered, _ = self._targets.span(0)
        demands = np.ascontiguousarray(self._daily[:, : self._days].T, float)
        prices = np.exp(self._ahead.log_price[:, : self._days].T)
        for day, (demand, price) in enumerate(zip(demands, prices, strict=True)):
            before, today = shelves.on_hand, self._used.is_order_day(day)
            if day == 0 or today.any():
                arrives, until = self._targets.span(day)
                quantity = self._order(shelves, arrives, until, most[day])
                orders.append(self._purchases(shelves, quantity, covered, until))
                covered = np.where(today, until, covered)
            sent = before - shelves.on_hand
            trade = shelves.trade(demand)
            flows = {
                "transferred_in": trade.transferred_in,
                "transferred_out": sent,
                "sold": trade.sold,
                "lost": demand - trade.sold,
                "wasted": trade.wasted,
                "paid_for": trade.sold * price,
            }
            for name, units in flows.items():
                weeks[name][day // 7] += units
            weeks["stock"][day // 7] = shelves.on_hand
        columns = {name: np.concatenate([each[name] for each in orders]) for name in orders[0]}
        return Course(pd.DataFrame(columns, copy=False), weeks)

    def _order(self, shelves: Shelves, arrives: Ints, until: Ints, most: Floats) -> Floats:
        """Send the morning's transfers, and return what each line buys. Tonight is decided."""
        start, day = self._start, shelves.day
        if day == 0:
            quantity = start.lines["quantity"]
            stores = np.flatnonzero(self._is_transfer & (quantity > 0))
            self._send(shelves, stores, quantity[stores])
            donors, rows, days = start.moves[["donor_row", "row", "lead_time_days"]].to_numpy(int).T
            shelves.send(donors, rows, days, start.moves.quantity.to_numpy(float))
        else:
            quantity, position = self._targets.orders(shelves, arrives, until)
            quantity = np.minimum(quantity, most)
            if (stores := np.flatnonzero(self._is_transfer & (quantity > 0))).size:
                sources, has = start.network.source[start.rows[stores]], position[stores]
                packs = start.terms["pack_size"][stores]
                shares = fair_shares(sources, shelves.on_hand, has + quantity[stores], has, packs)
                self._send(shelves, stores, shares)
        return np.where(self._is_transfer, 0.0, quantity)

    def _send(self, shelves: Shelves, lines: Ints, units: Floats) -> None:
        rows, arrives = self._start.rows[lines], self._used.arrives[shelves.day]
        shelves.send(
            self._start.network.source[rows], rows, arrives[self._used.route[lines]], units
        )

    def _purchases(
        self, shelves: Shelves, quantity: Floats, covered: Ints, until: Ints
    ) -> dict[str, np.ndarray]:
        """Place the morning's purchases, and return their columns of `Course.orders`."""
        lines, day, bought = self._start.terms, shelves.day, np.flatnonzero(quantity > 0)
        arrives = self._used.arrives[day][self._used.route[bought]]
        shelves.expect(self._start.rows[bought], arrives, (quantity * lines["fill_rate"])[bought])
        return {
            "line": bought,
            "ordered": np.full(len(bought), day),
            "arrives": arrives,
            "quantity": quantity[bought],
            "unit_cost": lines.unit_cost(quantity[:, None])[bought, 0],
            "covered": covered[bought],
            "until": until[bought],
        }
