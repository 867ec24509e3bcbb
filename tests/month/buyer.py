"""A buyer who does at random what the desk allows, and tells the world what was ordered."""

from nightfill.orderbook import approval, editing, sending
from nightfill.orderbook.book import OrderBook
from nightfill.orderbook.schema import lines, orders
from tests.month.world import PACK, SERIES, Line
from tests.orderbook.shop import Shop


class Buyer:
    def __init__(self, home, world, habits, diary):
        self.home, self.world, self.habits, self.diary = home, world, habits, diary
        self.random = world.random

    def work(self, run):
        with OrderBook(self.home, None) as book:
            self.desk = Shop(book)
            for order in self.desk.orders("proposed"):
                self._review(order, run)
            for order in self.desk.orders("approved"):
                self._follow_up(order, run)
            if self._chance(0.15):
                waiting = self.desk.orders("approved")
                self.desk.send()
                self._note_sent("sends", *waiting)
            for order in self.desk.orders("sent"):
                if self._chance(0.01) and not any(line.received for line in self._lines(order)):
                    self._cancel(order)

    def telephone(self):
        """Order past the desk, but nothing that an ERP could mistake for an order of the desk."""
        unlisted = {line.series for line in self.world.lines if not line.exported}
        if (series := self.random.choice(SERIES)) not in unlisted:
            self.world.telephone(series, PACK + 7)
            self.diary(f"telephones for {series}")

    def write_off(self, gone):
        """Stop awaiting lines whose goods came before any export listed them."""
        with OrderBook(self.home, None) as book:
            desk = Shop(book)
            for line in gone:
                query = editing.LINES.where(
                    orders.c.reference == line.reference, lines.c.sku == line.series[0]
                )
                for row in desk.rows(query.where(lines.c.supply == "open")):
                    desk.act(editing.write_off, row, "It has come.")
                line.exported = True
                self.diary(f"writes off {line}")

    def _review(self, order, run):
        rows = self._rows(order)
        if rows and self._chance(0.2):
            self.desk.edit(row := self.random.choice(rows), row.quantity + PACK)
        if rows and self._chance(0.7):
            which = orders.c.id == order.id
            self.desk.act(approval.approve, which, self.desk.revision(), run.id)
            for row in self._rows(order):
                ordered = (row.sku, row.location), int(row.quantity), order.reference
                days = self.world.today, (row.expected_on - order.day).days
                self.world.lines.append(Line(*ordered, *days))
            self.diary(f"approves {order.reference}")
        elif self._chance(0.2):
            self._cancel(order)

    def _follow_up(self, order, run):
        with self.desk.book.read() as reader:
            can_withdraw = order.night_id == reader.night().id
        if can_withdraw and self._chance(0.1):
            self.desk.act(approval.withdraw_approval, order.id, self.desk.revision())
            self.world.lines = [one for one in self.world.lines if one.reference != order.reference]
            self.diary(f"withdraws {order.reference}")
        elif self._chance(0.05):
            self._cancel(order)
        elif self._chance(0.5) or (run.date - order.day).days >= 5:
            self.desk.act(sending.mark_sent, order.id, self.desk.revision(), "By telephone.")
            self._note_sent("marks as sent", order)

    def _cancel(self, order):
        self.desk.act(approval.cancel, order.id, self.desk.revision(), "Not wanted.")
        for line in self._lines(order):
            line.cancelled_on = self.world.today
            if not line.exported:
                line.listed = None
        self.diary(f"cancels {order.reference}")

    def _note_sent(self, how, *sent):
        for order in sent:
            days_to_list = self.random.randint(0, self.habits.most_days_to_list)
            for line in self._lines(order):
                self.world.send(line, days_to_list)
            self.diary(f"{how} {order.reference}")

    def _rows(self, order):
        return self.desk.rows(editing.LINES.where(orders.c.id == order.id, lines.c.quantity > 0))

    def _lines(self, order):
        return [line for line in self.world.lines if line.reference == order.reference]

    def _chance(self, probability):
        return self.random.random() < probability
