"""The demo shop's past, as run by a buyer who orders a few days of cover and looks no further."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.arrays import Bools, Ints
from nightfill.simulation.shelves import Shelves
from nightfill.simulation.shop.market import Calendar

RATE_MEMORY_DAYS = 21
SAFETY_SHARE = 0.35
SHORT_LINE_SHARE = 0.04
LONGEST_DELAY_DAYS = 14


@dataclass(frozen=True)
class Past:
    """What happened in the shop. The arrays are day by series."""

    sold: Ints
    closing: Ints
    lines: pd.DataFrame
    """Purchase lines: series, the days ordered, expected and arrives, quantity and delivered."""


def run_shop(
    demand: Ints,
    products: pd.DataFrame,
    locations: pd.DataFrame,
    calendar: Calendar,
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

    rate = products.daily_units.to_numpy()[product]
    opening = np.ceil(rate * cover_days) * (first_day <= 0)
    shelves = Shelves(opening, products.shelf_life_days.to_numpy()[product])
    sold, closing, lines = np.empty_like(demand), np.empty_like(demand), []
    for day, wanted in enumerate(demand):
        in_range = (first_day <= day + lead_time + 7) & (day + lead_time < last_day)
        shortfall = rate * cover_days - shelves.on_hand - shelves.on_order
        rows = np.flatnonzero(takes_orders[supplier, day] & in_range & (shortfall > 0))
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
    return Past(sold, closing, pd.DataFrame(np.concatenate(lines), columns=columns))


def _first_delivery_day(
    day: Ints, delivers: Bools, supplier: Ints, receives: Bools, location: Ints
) -> Ints:
    while (shut := ~(delivers[supplier, day] & receives[location, day])).any():
        day = day + shut
    return day
