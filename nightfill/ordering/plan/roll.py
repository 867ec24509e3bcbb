"""The plan's order-up-to levels rolled forward, day by day, in the backtest's simulator."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.ordering.inventory.simulator import InventorySimulator
from nightfill.ordering.network.rationing import fair_shares
from nightfill.ordering.plan.forward_buy import days_closed, forward_buy_shares
from nightfill.ordering.plan.limits import SPARE_DAYS, JointLimits
from nightfill.ordering.plan.start import PlanForecast, PlanStart
from nightfill.ordering.plan.targets import OrderUpToLevels
from nightfill.ordering.plan.totals import PlanTotals, reach_of
from nightfill.ordering.sourcing.timetable import timetable_of

FLOWS = ("transferred_in", "transferred_out", "sold", "lost", "wasted", "stock", "paid_for")


@dataclass(frozen=True)
class PlannedFlows:
    """What is expected to happen."""

    orders: pd.DataFrame
    """Purchases from the regular suppliers, tonight's included: the start's `line`, the days
    `ordered` and `arrives`, `quantity` and `unit_cost`. Each takes the line's cover from the day
    up to which it was `covered` to the day `until`."""
    weeks: Mapping[str, Floats]
    """The units of each of `FLOWS`, week by series. The stock is that at the week's end, and
    `paid_for` is the units sold, each weighed by its planned price against the regular one."""


class PlanSimulator:
    """Simulates a plan's days, with demand at its mean."""

    def __init__(
        self, start: PlanStart, ahead: PlanForecast, days: int, limits: JointLimits
    ) -> None:
        self._start, self._ahead, self._days, self._limits = start, ahead, days, limits
        self._daily, self._booked = start.with_sales_orders(start.on_sale(ahead.daily_mean))
        network = start.network
        self._usual = timetable_of(network.terms, network.day, days + SPARE_DAYS, start.lines.table)
        self._used = limits.thin_out(self._usual)
        self._reach = reach_of(start, self._daily.shape[1])
        sells = np.isin(np.arange(len(network)), network.sells_from[self._daily.any(axis=1)])
        totals = PlanTotals(start, self._daily, self._reach)
        booked = None if self._booked is None else PlanTotals(start, self._booked, self._reach)
        self._firm, self._levels = booked, OrderUpToLevels(start, totals, booked, sells, self._used)
        self._is_transfer = start.lines.table.transfer.to_numpy(bool)

    def roll(self) -> PlannedFlows:
        """Return the flows. Under a binding budget it simulates twice: without it, then with it."""
        course = self._live(np.full((self._days, 1), np.inf))
        if self._limits.funded is None:
            return course
        orders, wanted = course.orders, np.zeros((self._days, len(self._start.lines)))
        wanted[orders.ordered, orders.line] = orders.quantity
        return self._live(self._limits.most(self._start, wanted))

    def causes(self, course: PlannedFlows) -> pd.DataFrame:
        """Return the share of each planned order that is a forward buy, by its cause."""
        closed_days = days_closed(self._start, course.orders, self._usual, self._used)
        demand = self._daily, self._ahead.lift, self._reach
        return forward_buy_shares(self._start, course.orders, *demand, closed_days, self._firm)

    def _live(self, most: Floats) -> PlannedFlows:
        start, shelves, orders = self._start, self._start.shelves(), []
        weeks = {name: np.zeros((self._days // 7, len(start.series))) for name in FLOWS}
        covered, _ = self._levels.span(0)
        demands = np.ascontiguousarray(self._daily[:, : self._days].T, float)
        prices = np.exp(self._ahead.log_price[:, : self._days].T)
        for day, (demand, price) in enumerate(zip(demands, prices, strict=True)):
            before, today = shelves.on_hand, self._used.is_order_day(day)
            if day == 0 or today.any():
                _, until = self._levels.span(day)
                quantity = self._order(shelves, today, most[day]) if day else self._tonight(shelves)
                orders.append(self._purchases(shelves, quantity, covered, until))
                covered = np.where(today, until, covered)
            sent = before - shelves.on_hand
            trade = shelves.trade(demand, 0.0 if self._booked is None else self._booked[:, day])
            flows = {
                "transferred_in": trade.transferred_in,
                "transferred_out": sent,
                "sold": trade.sold,
                "lost": trade.lost,
                "wasted": trade.wasted,
                "paid_for": trade.sold * price,
            }
            for name, units in flows.items():
                weeks[name][day // 7] += units
            weeks["stock"][day // 7] = shelves.on_hand
        columns = {name: np.concatenate([each[name] for each in orders]) for name in orders[0]}
        return PlannedFlows(pd.DataFrame(columns, copy=False), weeks)

    def _tonight(self, shelves: InventorySimulator) -> Floats:
        """Send the night's own transfers and moves, and return what each line buys."""
        start, quantity = self._start, self._start.lines["quantity"]
        stores = np.flatnonzero(self._is_transfer & (quantity > 0))
        self._send(shelves, stores, quantity[stores])
        donors, rows, days = start.moves[["donor_row", "row", "lead_time_days"]].to_numpy(int).T
        units = start.moves.quantity.to_numpy(float)
        shelves.send(start.sold_as[donors], start.sold_as[rows], days, units)
        return np.where(self._is_transfer, 0.0, quantity)

    def _order(self, shelves: InventorySimulator, today: Bools, most: Floats) -> Floats:
        """Send a later morning's transfers, and then return what each line buys."""
        start, draws, buys = self._start, today & self._is_transfer, today & ~self._is_transfer
        if draws.any():
            wanted, position = self._levels.orders(shelves, draws)
            stores = np.flatnonzero(wanted > 0)
            sources, has = start.network.source[start.rows[stores]], position[stores]
            packs = start.terms["pack_size"][stores]
            shares = fair_shares(sources, shelves.on_hand, has + wanted[stores], has, packs)
            self._send(shelves, stores, shares)
        if not buys.any():
            return np.zeros(len(today))
        return np.minimum(self._levels.orders(shelves, buys)[0], most)

    def _send(self, shelves: InventorySimulator, lines: Ints, units: Floats) -> None:
        start, arrives = self._start, self._used.arrives[shelves.day][self._used.route[lines]]
        rows = start.rows[lines]
        shelves.send(start.sold_as[start.network.source[rows]], start.sold_as[rows], arrives, units)

    def _purchases(
        self, shelves: InventorySimulator, quantity: Floats, covered: Ints, until: Ints
    ) -> dict[str, np.ndarray]:
        """Place the morning's purchases, and return their columns of `PlannedFlows.orders`."""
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
