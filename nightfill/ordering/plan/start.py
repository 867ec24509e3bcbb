"""Where a plan starts: the forecast, the stock, what is under way, and the night's decisions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, ByRow, Floats, Ints
from nightfill.ordering.inventory.dated_stock import DatedStock
from nightfill.ordering.inventory.sales_orders import by_day, left_by
from nightfill.ordering.inventory.simulator import InventorySimulator
from nightfill.ordering.inventory.supersession import in_window
from nightfill.ordering.network.topology import Network
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.terms import look_up

GROUP = ["supplier", "category", "location"]


@dataclass(frozen=True)
class PlanForecast(ByRow):
    """The forecast by series and day, from the run date until the plan's last order is sold."""

    daily_mean: Floats
    lift: Floats
    """The factor that planned prices and promotions have in it."""
    log_price: Floats
    """log(planned price / regular price)."""


@dataclass(frozen=True)
class PlanStart:
    """Some series on the morning of a night's orders."""

    series: pd.DataFrame
    """As the proposal has them, with their root's regular `supplier`, its `unit_cost`, and the
    regular `price` without tax, or 0."""
    network: Network
    lines: Offers
    """Each series' regular purchase or transfer, with the night's figures for it."""
    deliveries: pd.DataFrame
    """The open lines, and tonight's from faster suppliers: `row`, `supplier`, `ordered_day`,
    `due_day`, the units `expected`, and whether it is a `transfer`."""
    extras: pd.DataFrame
    """Tonight's lines from faster suppliers."""
    moves: pd.DataFrame
    sales_orders: pd.DataFrame
    """The `BOOKED_LINES`."""
    dated: DatedStock | None

    @cached_property
    def rows(self) -> Ints:
        """Each line's series."""
        return self.lines.days("row")

    @cached_property
    def terms(self) -> Offers:
        """The lines with only the figures that bound a quantity, which are quicker to look up."""
        # The night has raised a source's maximum by what its stores held then.
        table = self.lines.table.assign(max_stock=self.series.max_stock.to_numpy()[self.rows])
        names = ["pack_size", "min_quantity", "max_stock", "fill_rate", "ends_in_days"]
        table = table[names].astype(float).set_axis(pd.Index(names, object), axis=1)
        # Under a maximum of 0, all that the position lacks is owed to customers.
        return replace(self.lines, table=table.assign(owed=np.inf))

    @cached_property
    def bought_for(self) -> Bools:
        """Whether each series is stocked, or has customers' orders to meet."""
        return np.asarray((self.series.max_stock != 0) | self._has_orders)

    @cached_property
    def served(self) -> list[Ints]:
        """The series that a source buys for, from the bottom up: web shops, then tier by tier."""
        listed = self.bought_for
        groups = np.flatnonzero(~self.network.holds_stock), *reversed(self.network.tiers())
        return [rows[listed[rows]] for rows in groups if listed[rows].any()]

    @cached_property
    def _has_orders(self) -> Bools:
        """Whether customers have booked at each series, or at one below it."""
        lines = np.bincount(self.sales_orders.row, minlength=len(self.series))
        return self.network.with_stores(lines.astype(float)) > 0

    @cached_property
    def sold_as(self) -> Ints:
        """The series that has each one's stock and demand: its successor, or itself."""
        successors = self.series.successor_row.to_numpy()
        return np.where(successors < 0, np.arange(len(successors)), successors)

    def on_sale(self, daily: Floats) -> Floats:
        """Return daily demand, without that after a product's end or outside its active window."""
        series, days = self.series, daily.shape[1]
        ends = np.minimum(series.ends_in_days + 1, series.active_until_days)
        ends = np.where((series.successor_row < 0) & ~series.to_order, ends, 0)
        return np.asarray(daily * in_window(series.active_from_days.to_numpy(float), ends, days))

    def with_sales_orders(self, daily: Floats) -> tuple[Floats, Floats | None]:
        """Return the daily demand that customers' orders leave, and those orders by day."""
        lines = self.sales_orders
        if lines.empty:
            return daily, None
        rows, daily, booked = np.unique(lines.row), daily.copy(), np.zeros_like(daily)
        daily[rows] = left_by(self.network.terms, lines, rows, daily[rows])[0]
        booked[rows] = by_day(lines, lines.unreserved, rows, daily.shape[1])
        return daily, booked

    def shelves(self) -> InventorySimulator:
        """Return the stock and the deliveries. A successor has those of what it replaces."""
        series, coming = self.series, self.deliveries
        on_hand = (series.own_stock - series.left_to_successor).clip(0).to_numpy(float)
        life_days = series.shelf_life_days.to_numpy(float)
        # What a successor goes on selling is not written off.
        last_day = series.ends_in_days.where(series.successor_row < 0).to_numpy(float)
        waits, sells_from = series.backorder_share.to_numpy(float), self.network.sells_from
        shelves = InventorySimulator(on_hand, life_days, last_day, sells_from, waits, self.dated)
        shelves.waiting = (-series.own_stock.to_numpy()).clip(0) * ((waits > 0) | self._has_orders)
        for expect, lines in (
            (shelves.expect, coming[~coming.transfer]),
            (shelves.expect_transfers, coming[coming.transfer]),
        ):
            expect(lines.row.to_numpy(int), lines.due_day.to_numpy(int), lines.expected.to_numpy())
        return shelves


def start_of(proposal: Proposal, price: pd.Series) -> PlanStart:
    """Return the start of the plan that follows from a final proposal, at regular prices."""
    series, network = proposal.series, proposal.network
    tax_rate = look_up(network.terms.products, series.sku).tax_rate.fillna(0)
    regular = proposal.lines[~proposal.lines.gap].sort_values("row")
    offers = proposal.offers.take(regular.index.to_numpy())
    lines = replace(offers, table=regular.reset_index(drop=True))
    bought = regular[~regular.transfer].set_index("row")
    of_root = bought[["supplier", "unit_cost"]].reindex(network.root).set_axis(series.index)

    extras = proposal.lines[proposal.lines.gap & (proposal.lines.quantity > 0)]
    expected = extras.quantity * extras.fill_rate
    tonights = extras.assign(ordered_day=0, due_day=extras.lead_time_days, expected=expected)
    kept = proposal.deliveries[proposal.deliveries.superseded_share < 1]
    open_lines = kept.assign(expected=kept.expected * (1 - kept.superseded_share))
    columns = ["row", "supplier", "ordered_day", "due_day", "expected", "transfer", "unit_cost"]
    return PlanStart(
        series.assign(
            supplier=of_root.supplier.fillna(""),
            unit_cost=of_root.unit_cost.fillna(series.stock_cost),
            price=price.fillna(0).to_numpy() / (1 + tax_rate),
        ),
        network,
        lines,
        pd.concat([open_lines[columns], tonights[columns]], ignore_index=True),
        extras,
        proposal.moves,
        proposal.sales_orders,
        proposal.supply.dated,
    )
