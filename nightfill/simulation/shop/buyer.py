"""The demo shop's past, as run by a buyer who orders a few days of cover and looks no further."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.ordering.inventory.simulator import InventorySimulator
from nightfill.ordering.network.rationing import fair_shares
from nightfill.simulation.shop.market import DemoCalendar

RATE_MEMORY_DAYS = 21  # The made-up buyer's rule and suppliers. They shape only the demo's past.
SAFETY_SHARE = 0.35
STORE_SAFETY_DAYS = 3
SHORT_LINE_SHARE = 0.04
LONGEST_DELAY_DAYS = 14


@dataclass(frozen=True)
class Past:
    """What happened in the shop. The arrays are day by series."""

    sold: Ints
    closing: Ints
    lines: pd.DataFrame
    """Purchase lines: series, the days ordered, expected and arrives, quantity and delivered."""
    transfers: pd.DataFrame
    """From the warehouse: series, the days shipped and arrives, and quantity."""


def run_shop(
    demand: Ints,
    products: pd.DataFrame,
    locations: pd.DataFrame,
    calendar: DemoCalendar,
    rng: np.random.Generator,
) -> Past:
    """Trade through every day of `demand` (day by series, a product's locations together)."""
    product, location = np.divmod(np.arange(demand.shape[1]), len(locations))
    supplier = products.category_row.to_numpy()[product]
    terms = products.groupby("category_row").first().reindex(range(supplier.max() + 1))
    takes_orders = calendar.falls_on(terms.order_days)
    delivers, receives = calendar.falls_on(terms.delivery_days), calendar.trading_days(locations)
    lead_time, pack, first_day, last_day = (
        products[["lead_time_days", "pack_size", "first_day", "last_day"]].to_numpy(int)[product].T
    )
    cover_days = (lead_time + 1 / takes_orders.mean(axis=1).clip(1 / 7)[supplier]) + 1
    cover_days *= 1 + SAFETY_SHARE

    warehouse = _Warehouse(products, locations, calendar)
    cover_days[warehouse.stores] = warehouse.cover_days
    buys = ~np.isin(np.arange(len(product)), warehouse.stores)

    rate = products.daily_units.to_numpy()[product] * (locations.footfall.to_numpy()[location] > 0)
    opening = np.ceil(warehouse.pooled(rate) * cover_days) * (first_day <= 0)
    shelves = InventorySimulator(opening, products.shelf_life_days.to_numpy()[product])
    sold, closing, lines = np.empty_like(demand), np.empty_like(demand), []
    for day, wanted in enumerate(demand):
        in_range = (first_day <= day + lead_time + 7) & (day + lead_time < last_day)
        level = warehouse.pooled(rate) * cover_days
        warehouse.send(shelves, level)
        shortfall = level - shelves.on_hand - shelves.on_order
        rows = np.flatnonzero(takes_orders[supplier, day] & buys & in_range & (shortfall > 0))
        packs = np.ceil(shortfall[rows] / pack[rows])
        short = rng.random(len(rows)) < SHORT_LINE_SHARE
        delivered = np.where(short, np.ceil(packs / 2), packs) * pack[rows]
        delay = rng.poisson(terms.mean_delay_days.fillna(0)).clip(max=LONGEST_DELAY_DAYS)
        route = (delivers, supplier[rows], receives, location[rows])
        expected = _first_delivery_day(day + lead_time[rows], *route)
        arrives = _first_delivery_day(expected + delay[supplier[rows]], *route)
        shelves.expect(rows, arrives, delivered)
        ordered = np.full(len(rows), day)
        line = (rows, ordered, expected, arrives, packs * pack[rows], delivered)
        lines.append(np.column_stack(line).astype(np.int32))

        sold[day] = shelves.trade(wanted).sold
        closing[day] = shelves.on_hand
        # The buyer's flaw: a day with an empty shelf counts as a day of low demand.
        rate = rate + (sold[day] - rate) * (first_day <= day) / RATE_MEMORY_DAYS
    columns = ["series", "ordered", "expected", "arrives", "quantity", "delivered"]
    purchases = pd.DataFrame(np.concatenate(lines), columns=columns)
    return Past(sold, closing, purchases, warehouse.transfers())


class _Warehouse:
    """The first location, if it supplies the others. Fresh goods pass it by."""

    def __init__(
        self, products: pd.DataFrame, locations: pd.DataFrame, calendar: DemoCalendar
    ) -> None:
        routes = locations.reindex(columns=["lead_time_days", "order_days"])
        keeps, supplied = products.shelf_life_days.isna(), routes.lead_time_days.notna()
        product, location = np.nonzero(np.outer(keeps, supplied))
        self.stores = product * len(locations) + location
        self._sources = self.stores - location
        self._inner_pack = products.inner_pack.to_numpy(float)[product]
        self._lead_days = routes.lead_time_days.fillna(0).to_numpy(int)[location]
        self._leaves = calendar.falls_on(routes.order_days.astype(str).fillna(""))[location]
        self._sent: list[Ints] = []

    @property
    def cover_days(self) -> Floats:
        return np.asarray(self._lead_days + 1 / self._leaves.mean(axis=1) + STORE_SAFETY_DAYS)

    def pooled(self, rate: Floats) -> Floats:
        return rate + np.bincount(self._sources, rate[self.stores], len(rate))

    def send(self, shelves: InventorySimulator, level: Floats) -> None:
        today = self._leaves[:, shelves.day]
        sources, rows = self._sources[today], self.stores[today]
        position = (shelves.on_hand + shelves.in_transit)[rows]
        units = fair_shares(
            sources, shelves.on_hand, level[rows], position, self._inner_pack[today]
        )
        arrives = shelves.day + self._lead_days[today]
        shelves.send(sources, rows, arrives, units)
        lines = np.column_stack([rows, np.full(len(rows), shelves.day), arrives, units])
        self._sent.append(lines[units > 0].astype(np.int32))

    def transfers(self) -> pd.DataFrame:
        columns = ["series", "shipped", "arrives", "quantity"]
        return pd.DataFrame(np.concatenate(self._sent), columns=columns)


def _first_delivery_day(
    day: Ints, delivers: Bools, supplier: Ints, receives: Bools, location: Ints
) -> Ints:
    while (shut := ~(delivers[supplier, day] & receives[location, day])).any():
        day = day + shut
    return day
