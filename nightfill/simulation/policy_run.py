"""The shop as it would have run under one rule."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.series import KEY
from nightfill.ordering.inventory.scheduled_quantities import ScheduledQuantities
from nightfill.ordering.inventory.simulator import InventorySimulator
from nightfill.simulation.scenario import BacktestScenario
from nightfill.simulation.schemas import LINE, TRANSFER

_UNITS = ("held", "sold", "lost", "waited", "wasted", "sent", "unsent", "moved")


class PolicyRun:
    """One rule's stock and orders, and what has come of them since the warm-up."""

    def __init__(self, scenario: BacktestScenario, opening: Floats, warm_up_days: int) -> None:
        """Open with some stock, and with the shop's own orders and transfers that are under way."""
        series, real, count = scenario.series, scenario.purchases, len(scenario.series)
        limits = series[["shelf_life_days", "last_day"]].to_numpy(float).T
        sells_from, waits = scenario.network.sells_from, series.backorder_share.to_numpy(float)
        self.shelves = InventorySimulator(
            opening, limits[0], limits[1], sells_from, waits, scenario.dated
        )
        self.opening, self.warm_up_days = opening, warm_up_days
        self.units: dict[str, Floats] = {name: np.zeros(count) for name in _UNITS}
        """Per series. A unit counts as `held` once for each close of a day that it stays or is on
        its way from another location, and as `waited` for each that a customer waits for it. Of
        the transfers to it, some are `moved` from a store that is not its source, and those
        `unsent` were more than the sender had."""
        self.units_by_week: list[dict[str, Floats]] = []
        """The `units` as they stood at the end of each whole week since the warm-up."""
        self.stock_value = np.zeros(scenario.days)
        """At the close of each day, the warm-up's included."""
        self.sold_out: Bools = np.zeros((count, scenario.days), bool)
        """Series by day: whether demand took the last unit, or found none."""
        self._usual_source = scenario.network.source
        self._lines, self._promised = [real[:0]], ScheduledQuantities(count)
        self.place(real[(real.ordered < 0) & (real.arrives >= 0)])
        on_the_road = scenario.transfers.query("leaves < 0 <= arrives")[TRANSFER].to_numpy(float).T
        self._transfers: Floats = on_the_road
        _, rows, _, arrives, units = on_the_road
        self.shelves.expect_transfers(rows.astype(int), arrives.astype(int), units)

    @property
    def lines(self) -> pd.DataFrame:
        """The purchase lines so far."""
        return pd.concat(self._lines, ignore_index=True)[LINE]

    def place(self, lines: pd.DataFrame) -> None:
        """Add purchase lines, with the columns of `LINE`."""
        self._lines.append(lines)
        rows, arrives = lines.row.to_numpy(int), lines.arrives.to_numpy(int)
        self.shelves.expect(rows, arrives, lines.delivered.to_numpy(float))
        self._promised.add(rows, arrives, lines.quantity.to_numpy(float))

    def send(self, sources: Ints, rows: Ints, arrives: Ints, units: Floats) -> None:
        """Send this morning's transfers, as far as their sources have the stock."""
        today, sent = self.shelves.day, self.shelves.send(sources, rows, arrives, units)
        still_coming = self._transfers[:, self._transfers[TRANSFER.index("arrives")] >= today]
        new = np.array([sources, rows, np.full(len(rows), today), arrives, sent])
        self._transfers = np.hstack([still_coming, new])
        if today >= self.warm_up_days:
            moved = sent * (sources != self._usual_source[rows])
            for name, each in {"sent": sent, "unsent": units - sent, "moved": moved}.items():
                self.units[name] += np.bincount(rows, each, len(self.opening))

    def send_lines(self, lines: pd.DataFrame) -> None:
        """Send transfers, with the columns of `TRANSFER`."""
        sources, rows, arrives = lines[["source_row", "row", "arrives"]].to_numpy(int).T
        self.send(sources, rows, arrives, lines.quantity.to_numpy(float))

    def position(self) -> Floats:
        """Return the units on hand and on order less those owed. Short lines are not known yet."""
        self._promised.pop(self.shelves.day - 1)
        shelves = self.shelves
        return shelves.on_hand + shelves.in_transit + self._promised.total() - shelves.owed

    def trade_until(self, scenario: BacktestScenario, end: int) -> None:
        """Simulate the days before `end`."""
        shelves, unit_cost = self.shelves, scenario.series.unit_cost.to_numpy()
        for day in range(shelves.day, end):
            booked = 0.0 if scenario.booked is None else scenario.booked[:, day]
            demand = self._old_stock_first(
                scenario.series.successor.to_numpy(), scenario.demand[:, day] - booked
            )
            trade = shelves.trade(demand, booked)
            held = shelves.on_hand + shelves.in_transit
            self.stock_value[day] = held @ unit_cost
            left = (shelves.on_hand + trade.wasted)[scenario.network.sells_from]
            self.sold_out[:, day] = ((demand > 0) | (booked > 0) & (shelves.waiting > 0)) & (
                left < 1e-9
            )
            if day >= self.warm_up_days:
                self.units["held"] += held
                self.units["sold"] += trade.sold
                self.units["lost"] += trade.lost
                self.units["waited"] += shelves.waiting
                self.units["wasted"] += trade.wasted
                if (day - self.warm_up_days) % 7 == 6:
                    self.units_by_week.append({name: it.copy() for name, it in self.units.items()})

    def stock_table(self, scenario: BacktestScenario) -> pd.DataFrame:
        """Return the eve's count as the `stock` table. A series that opened with lots has them."""
        on_hand, keys = self.shelves.on_hand, scenario.series[KEY]
        parts = []
        if scenario.dated:
            row, last_day, units = self.shelves.lots()
            own = scenario.dated.units[row].any(axis=1)
            expires_on = _dates(scenario.first, pd.Series(last_day[own])).to_numpy()
            parts.append(keys.iloc[row[own]].assign(on_hand=units[own], expires_on=expires_on))
            on_hand = (on_hand - np.bincount(row[own], units[own], len(on_hand))).round(9)
        undated = keys.assign(on_hand=on_hand, expires_on=np.datetime64("NaT", "s"))
        rows = pd.concat([undated[scenario.network.holds_stock], *parts], ignore_index=True)
        eve = np.datetime64(scenario.date(self.shelves.day - 1), "s")
        return rows.assign(date=eve, reserved=np.nan, on_order=np.nan)

    def backorder_table(self, scenario: BacktestScenario) -> pd.DataFrame:
        """Return what customers are waiting for, as overdue lines of the `sales_orders` table."""
        waiting, eve = self.shelves.waiting, np.datetime64(scenario.date(self.shelves.day - 1), "s")
        rows = scenario.series[KEY].assign(quantity=waiting)[waiting > 0]
        unknown = {"order_id": "", "customer": "", "delivered": np.nan}
        return rows.assign(ordered_on=eve, due_on=eve, status="open", **unknown)

    def purchase_table(self, scenario: BacktestScenario, *, with_closed: bool) -> pd.DataFrame:
        """Return the rule's own lines as an ERP would list them this morning."""
        today, lines = self.shelves.day, self.lines
        lines = lines[(lines.ordered >= 0) & (with_closed | (lines.arrives >= today))]
        closed = lines.arrives < today
        keys = scenario.series[KEY].iloc[lines.row].set_axis(lines.index)
        return keys.assign(
            order_id=lines.ordered.astype(str),
            supplier=lines.supplier,
            ordered_on=_dates(scenario.first, lines.ordered),
            quantity=lines.quantity,
            expected_on=_dates(scenario.first, lines.expected),
            received=lines.delivered.where(closed),
            received_on=_dates(scenario.first, lines.arrives).where(closed),
            status=np.where(closed, "closed", "open"),
            reference="",
            unit_size=np.nan,
        )

    def transfer_table(self, scenario: BacktestScenario) -> pd.DataFrame:
        """Return the transfers that are on their way, in the columns of the `transfers` table."""
        lines = pd.DataFrame(self._transfers.T, columns=TRANSFER)
        lines = lines[(lines.arrives >= self.shelves.day) & (lines.quantity > 0)]
        keys = scenario.series[KEY].iloc[lines.row.astype(int)].set_axis(lines.index)
        left_on = _dates(scenario.first, lines.leaves)
        return keys.assign(
            transfer_id="",
            source=scenario.series.location.array.take(lines.source_row.to_numpy(int)),
            ordered_on=left_on,
            shipped_on=left_on,
            quantity=lines.quantity,
            expected_on=_dates(scenario.first, lines.arrives),
            received=np.nan,
            received_on=np.datetime64("NaT", "s"),
            status="open",
            reference="",
            unit_size=np.nan,
        )

    def _old_stock_first(self, successor: Ints, demand: Floats) -> Floats:
        """Let a successor's customers take what is left of the product that it replaces."""
        left_over = np.flatnonzero((successor >= 0) & (self.shelves.on_hand > demand))
        new, first = np.unique(successor[left_over], return_index=True)
        old = left_over[first]
        moved = np.minimum(self.shelves.on_hand[old] - demand[old], demand[new])
        demand = demand.copy()
        demand[old] += moved
        demand[new] -= moved
        return demand


def _dates(first: date, days: pd.Series) -> pd.Series:
    return pd.Series(np.datetime64(first, "s") + days.to_numpy(int).astype("m8[D]"), days.index)
