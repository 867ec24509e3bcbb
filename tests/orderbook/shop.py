"""A book driven as the night and a buyer drive it, with the night's wishes given by the test."""

from datetime import date, timedelta

import pandas as pd
import sqlalchemy as sa

from nightfill.orderbook import approval, editing, sending, supply
from nightfill.orderbook.book import NIGHT
from nightfill.orderbook.proposal import ProposedOrders, propose
from nightfill.orderbook.schema import events, lines, orders
from nightfill.settings.desk import Desk, Mail

MONDAY = date(2026, 6, 1)
LINE = {
    "supplier": "acme", "sku": "tea", "location": "north", "quantity": 12.0, "name": "Tea",
    "supplier_sku": "T-1", "pack_size": 1.0, "min_quantity": 0.0, "unit_cost": 2.0, "price": 2.0,
    "price_per": 1.0, "currency": "EUR", "flagged": False, "tiered": True, "kind": "purchase",
}  # fmt: skip
ERP_LINE = {
    "order_id": "4711", "supplier": "acme", "sku": "tea", "location": "north", "quantity": 12.0,
    "unit_size": float("nan"), "ordered_on": MONDAY, "status": "open", "reference": "",
    "received_on": None,
}  # fmt: skip


def day(number):
    return MONDAY + timedelta(number)


def table(defaults, rows):
    return pd.DataFrame([defaults | row for row in [{}, *rows]]).iloc[1:]


def erp(*rows):
    return table(ERP_LINE, rows).astype(
        dict.fromkeys(["ordered_on", "received_on"], "datetime64[s]")
    )


class Shop:
    def __init__(self, book):
        self.book = book
        self.run_id = ""

    def pin(self, on=0, purchase_orders=None):
        with self.book.read() as reader:
            listed = erp() if purchase_orders is None else purchase_orders
            return supply.pin_against_erp(reader, supply.open_lines(reader), day(on), listed)

    def night(self, *wishes, on=0, pin=None, minimum=0.0, unusual=False):
        wanted = table(LINE, wishes).assign(expected_on=pd.Timestamp(day(on + 2)))
        baskets = wanted[["kind", "supplier", "location"]].drop_duplicates()
        baskets = baskets.assign(min_order_value=minimum, unusual=unusual)
        self.run_id += "r"
        proposal = ProposedOrders(self.run_id, day(on), wanted, baskets, pin or self.pin(on))
        with self.book.change(NIGHT) as change:
            return propose(change, proposal, reprice=lambda netted: netted.assign(unit_cost=3.0))

    def rows(self, query):
        with self.book.read() as reader:
            return reader.rows(query)

    def revision(self):
        with self.book.read() as reader:
            return reader.revision()

    def orders(self, status=None):
        found = self.rows(sa.select(orders).order_by(orders.c.id))
        return [order for order in found if status in (None, order.status)]

    def statuses(self):
        return [order.status for order in self.orders()]

    def lines(self, status="proposed"):
        return self.rows(editing.LINES.where(orders.c.status == status).order_by(lines.c.sku))

    def quantities(self, status="proposed"):
        return [line.quantity for line in self.lines(status)]

    def trail(self):
        return self.rows(sa.select(*events.c["who", "what", "why"]).order_by(events.c.id))

    def act(self, action, *arguments, who="ana"):
        with self.book.change(who) as change:
            return action(change, *arguments)

    def approve(self, seen=None):
        self.act(approval.approve, approval.APPROVABLE, seen or self.revision(), self.run_id)

    def edit(self, line, quantity, seen=None, who="ana"):
        seen = seen or self.revision()
        with self.book.change(who) as change:
            current = editing.line_as_seen(change, line.id, seen)
            editing.set_quantity(change, current, quantity, {}, "Shelf is small.")

    def send(self, inbox=None, emails=None, wait_seconds=0, seen=None, **desk):
        settings = Mail(**inbox.settings) if inbox else Mail()
        emails = emails or {o.supplier: f"orders@{o.supplier}.test" for o in self.orders()}
        if turn := sending.take_sending_lock(self.book, wait_seconds):
            seen, desk = seen or self.revision(), Desk(company="Corner", **desk)
            sending.send_approved(self.book, turn, "ana", seen, emails, desk, settings)
