"""The files that the shop's systems write each night, and the accidents that befall them."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, time

from tests.month.world import COST, LEAD_DAYS, LOCATIONS, PACK, PRICE, SERIES, SUPPLIER, on

HEADERS = {
    "sales": "sku,location,date,quantity,price",
    "stock": "sku,location,date,on_hand",
    "offers": "sku,supplier,currency,unit_cost,lead_time_days,pack_size",
    "purchase_orders": (
        "sku,location,supplier,order_id,reference,ordered_on,expected_on,quantity,received,"
        "received_on,status"
    ),
}


@dataclass(frozen=True)
class Habits:
    """How one shop's systems work."""

    sales_days: int | None
    """How many days of bookings an export has after the first night's. None is all."""
    starts_at_hour: int
    has_times: bool
    sorts_by_sku: bool
    dates_counts: bool
    lists_empty_shelves: bool
    keeps_reference: bool
    keeps_closed_lines: bool
    dates_orders_when_typed: bool
    most_days_to_list: int

    @classmethod
    def drawn(cls, random):
        days = random.choice([None, None, 7, 7, 1])
        hour = random.choice([0, 17, 17]) if days == 7 else 0
        return cls(days, hour, *(random.random() < 0.5 for _ in range(7)), random.choice([0, 2, 5]))


def tables_of(world, habits):
    """Return each table's rows as they truly are this morning."""
    eve = on(world.today - 1) if habits.dates_counts else ""
    return {
        "sales": _sales(world, habits),
        "stock": [
            [*series, eve, world.stock[series]]
            for series in SERIES
            if world.stock[series] or habits.lists_empty_shelves
        ],
        "offers": [
            [sku, name, "EUR", COST, LEAD_DAYS[name], PACK] for sku, name in SUPPLIER.items()
        ],
        "purchase_orders": [
            _purchase(line, habits)
            for line in world.lines
            if line.listed is not None and line.listed < world.today
            if line.outstanding or habits.keeps_closed_lines
        ],
    }


def _sales(world, habits):
    sales = world.sales
    if habits.sales_days and world.today:
        start = world.today - habits.sales_days, habits.starts_at_hour
        sales = [sale for sale in sales if (sale.booked, sale.hour) >= start]
    if habits.sorts_by_sku:
        sales = sorted(sales, key=lambda sale: sale.series)
    return [
        [*sale.series, f"{on(sale.day)}{f' {sale.hour}:00' * habits.has_times}", sale.units, PRICE]
        for sale in sales
    ]


def _purchase(line, habits):
    supplier = SUPPLIER[line.series[0]]
    return [
        *line.series,
        supplier,
        line.number,
        line.reference * habits.keeps_reference,
        on(line.listed if habits.dates_orders_when_typed else line.sent),
        on(line.sent + LEAD_DAYS[supplier]),
        line.units,
        line.received,
        on(line.received_on) if line.received else "",
        "cancelled" if line.cancelled else "open" if line.outstanding else "closed",
    ]


def write(home, tables, day, cut_last_row=None):
    home.inputs.mkdir(parents=True, exist_ok=True)
    written = datetime.combine(on(day), time(1), UTC).timestamp()
    for name, rows in tables.items():
        text = "\n".join([HEADERS[name], *(",".join(map(str, row)) for row in rows), ""])
        path = home.inputs / f"{name}.csv"
        path.write_text(text[: text.rindex(",") - 1] if name == cut_last_row else text)
        os.utime(path, (written, written))


def _cut(rows, random):
    return rows[: int(len(rows) * random.uniform(0.3, 0.75))]


def _without_a_location(rows, random):
    lacking = random.choice(LOCATIONS)
    return [row for row in rows if row[1] != lacking]


def _miscased(rows, random):
    first = random.choice([0, len(rows) // 2, len(rows) - 1])
    return [*rows[:first], *([row[0].lower(), *row[1:]] for row in rows[first:])]


def _in_cents(rows, random):
    supplier = random.choice(list(LEAD_DAYS))
    return [[*row[:3], row[3] * (100 if row[1] == supplier else 1), *row[4:]] for row in rows]


def _one_bad_offer(rows, random):
    at = random.randrange(len(rows))
    currency, cost = random.choice([("EUR", "#VALUE!"), ("EUR", "2,5"), ("EURO", COST)])
    return [*rows[:at], [*rows[at][:2], currency, cost, *rows[at][4:]], *rows[at + 1 :]]


ACCIDENTS = {
    "sales are cut": ("sales", _cut),
    "sales lack a location": ("sales", _without_a_location),
    "stock is cut": ("stock", _cut),
    "stock is miscased": ("stock", _miscased),
    "costs are in cents": ("offers", _in_cents),
    "one offer is bad": ("offers", _one_bad_offer),
    "purchases are emptied": ("purchase_orders", lambda rows, random: []),
    "purchases are cut": ("purchase_orders", _cut),
}
"""The table that each spoils, and how."""
