"""A month in the life of a small shop, from an empty home, with an accident on many nights.

Each seed draws the shop's habits, its buyer's actions and the order of the accidents.
`NIGHTFILL_MONTHS=40` plays so many seeds. A failure prints the month's diary.
"""

import os
import re
from random import Random

import pytest

from nightfill.cli.confirm import confirm
from nightfill.core.errors import NightfillError
from nightfill.home import Home
from nightfill.runtime.runs import RunKind, newest_live_run
from nightfill.settings.shop import ShopSettings
from tests.month import exports
from tests.month.buyer import Buyer
from tests.month.promises import Morning, wrong_sales
from tests.month.world import World, on
from tests.support.homes import fingerprint, run_night

NIGHTS = 30
CUT_ROW, LOST_BOOK = "a last row is cut", "the book is deleted"
SETTINGS = '[shop]\ntimezone = "UTC"\n'


class Month:
    """The shop's operator, who runs the nights and does what their messages say."""

    def __init__(self, path, seed):
        self.random = Random(seed)
        self.home, self.habits = Home(path), exports.Habits.drawn(self.random)
        self.world = World(self.random)
        self.buyer = Buyer(self.home, self.world, self.habits, self.diary)
        self.home.settings_file.write_text(SETTINGS)
        self.diary(self.habits)

    def diary(self, entry):
        print(f"Day {self.world.today}: {entry}")

    def play(self):
        for accidents in self._accidents():
            morning = self._morning(accidents)
            self.buyer.work(morning.run)
            if self._chance(0.1):
                self.buyer.work(self._night(accidents & exports.ACCIDENTS.keys()).run)
            if self._chance(0.07):
                self._backfill()
            if self._chance(0.3):
                self.buyer.telephone()
            if self._chance(0.3):
                self.world.take_back()
            self.world.trade()

    def _accidents(self):
        """Return each night's. Every kind happens, some together, and some for two nights."""
        nights = [set() for _ in range(NIGHTS)]
        for name in [*exports.ACCIDENTS, CUT_ROW, LOST_BOOK]:
            # Nothing can be compared with the first night's exports, or with a single day's sales.
            first = self.random.randrange(1, NIGHTS)
            if name.startswith("sales") and self.habits.sales_days == 1:
                continue
            lasts = 1 + (name in exports.ACCIDENTS and self._chance(0.3))
            for night in nights[first : first + lasts]:
                night.add(name)
        return nights

    def _morning(self, accidents):
        if CUT_ROW in accidents:
            self._cut_a_last_row()
        if LOST_BOOK in accidents:
            self._lose_the_book()
        spoiling = accidents & exports.ACCIDENTS.keys()
        morning = self._night(spoiling)
        if spoiling and self._chance(0.4):
            if self._chance(0.5):
                self.buyer.work(morning.run)
            morning, spoiling = self._night(), None
        if not spoiling:
            self._tidy_up(morning)
        return morning

    def _export(self, accidents=(), cut_last_row=None):
        tables = exports.tables_of(self.world, self.habits)
        for name in sorted(accidents):
            table, spoil = exports.ACCIDENTS[name]
            tables[table] = spoil(tables[table], self.random)
        exports.write(self.home, tables, self.world.today, cut_last_row)
        return {row[3] for row in tables["purchase_orders"]}

    def _night(self, accidents=()):
        self.diary(f"night, {' and '.join(sorted(accidents)) or 'all is sound'}")
        listed = self._export(accidents)
        morning = Morning(run_night(self.home, on(self.world.today)), self.world)
        self.diary(f"{len(morning.orders)} lines, {sorted(set(morning.exceptions.kind))}")
        false = morning.miscounted | {series for series, _ in morning.missold}
        for line in self.world.lines:
            line.exported |= line.number in listed
            line.blurred = line.series in false or (line.blurred and line.number not in listed)
        morning.the_lake_has_what_sold_or_the_night_says_where_not()
        morning.every_unit_on_order_counts_once(listed)
        morning.no_order_comes_from_false_data()
        if not accidents:
            morning.sound_data_holds_nothing()
        return morning

    def _tidy_up(self, morning):
        """With whole exports, lines that the ERP lacks were cancelled, or came unseen."""
        if vanished := morning.said("vanished_orders"):
            assert any(
                line.cancelled or (line.blurred and line.received and line.number in vanished)
                for line in self.world.lines
                if line.exported
            ), vanished
            self._confirm(vanished)
        # A line cancelled today is missed only after the next count.
        self.world.lines = [
            line
            for line in self.world.lines
            if not line.cancelled
            or self.habits.keeps_closed_lines
            or (line.cancelled_on == self.world.today and line.number not in vanished)
        ]
        unseen = (line for line in self.world.lines if not line.exported and line.reference)
        self.buyer.write_off([line for line in unseen if line.received == line.units])

    def _cut_a_last_row(self):
        self.diary(CUT_ROW)
        self._export(cut_last_row=self.random.choice(["sales", "stock", "offers"]))
        self._stops("cut short")

    def _lose_the_book(self):
        if all(line.cancelled or not line.reference for line in self.world.lines):
            return
        self.diary(LOST_BOOK)
        copy = {path: path.read_bytes() for path in self.home.state.glob("orderbook.db*")}
        for path in copy:
            path.unlink()
        self._export()
        message = self._stops("order book is missing")
        if self._chance(0.5):
            self.diary("the book is restored")
            for path, content in copy.items():
                path.write_bytes(content)
            return
        # What was sent is typed into the ERP. What was only approved is lost with the book.
        self.world.lines = [line for line in self.world.lines if line.sent is not None]
        for line in self.world.lines:
            if line.listed is not None:
                line.listed = min(line.listed, self.world.today - 1)
            line.forgotten = True
            line.reference *= line.exported or line.outstanding > 0
        self._confirm(message)

    def _stops(self, saying):
        before = fingerprint(self.home.path / "outputs")
        with pytest.raises(NightfillError, match=saying) as raised:
            run_night(self.home, on(self.world.today))
        assert fingerprint(self.home.path / "outputs") == before
        return str(raised.value)

    def _confirm(self, message):
        confirm(re.findall(r"nightfill confirm (\w+)", message), self.home)

    def _backfill(self):
        today = on(self.world.today)
        day = on(self.world.today - self.random.randint(0, min(3, self.world.today)))
        self.diary(f"backfill of {day}")
        files = fingerprint(self.home.outputs(today))
        missold = wrong_sales(newest_live_run(self.home).view, self.world)
        assert wrong_sales(run_night(self.home, day, RunKind.BACKFILL).view, self.world) == missold
        assert fingerprint(self.home.outputs(today)) == files

    def _chance(self, probability):
        return self.random.random() < probability


@pytest.mark.parametrize("seed", range(int(os.environ.get("NIGHTFILL_MONTHS", "1"))))
def test_a_month_of_accidents_loses_no_sale_and_doubles_no_order(tmp_path, monkeypatch, seed):
    month = Month(tmp_path, seed)
    monkeypatch.setattr(ShopSettings, "today", lambda _: on(month.world.today))
    month.play()
