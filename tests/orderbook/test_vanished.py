"""Lines that leave the ERP's export. These nights stop after the job `book`."""

from itertools import count

import numpy as np
import pandas as pd
import pytest

from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.runtime import night
from nightfill.runtime.held_lines import issues_of, record_issues
from nightfill.runtime.runs import start_run
from tests.support.homes import write_home

MONDAY = pd.Timestamp("2026-06-01")
LINE = {
    "order_id": "1", "sku": "tea", "supplier": "Acme", "location": "north", "quantity": 100.0,
    "ordered_on": -35, "expected_on": 10, "received": 0.0, "status": "open",
}  # fmt: skip
OTHER = {"order_id": "2", "sku": "jam", "ordered_on": -2}
CLOSED = [{"order_id": f"old {n}", "received": 100.0, "status": "closed"} for n in range(5)]


def on(days):
    return MONDAY + pd.to_timedelta(days, unit="D")


class Shop:
    """It sells 5 of tea a day, and starts with 300."""

    def __init__(self, path, table="purchase_orders"):
        self.path, self.table, self.days, self.stock = path, table, count(), {-40: 300}
        self.sales = [(day, 5) for day in range(-60, -1)]

    def night(self, *listed, came=0, counted=True, rerun=False, doubted=False):
        """Return the units that are carried over, and whether the night raises an issue."""
        self.day = day = self.day if rerun else next(self.days)
        self.sales += [(day - 1, 5)] * (not rerun)
        last, (days, sold) = max(self.stock), zip(*self.sales, strict=True)
        if counted:
            self.stock[day - 1] = self.stock[last] - 5 * (day - 1 - last) + came
        rows = pd.DataFrame([LINE | line for line in [{}, *listed]])[1:]
        rows = rows.assign(ordered_on=on(rows.ordered_on), expected_on=on(rows.expected_on))
        if self.table == "transfers":
            rows = rows.drop(columns="order_id").rename(columns={"supplier": "source"})
        tea = {"sku": "tea", "location": "north"}
        home = write_home(
            self.path,
            sales=pd.DataFrame({**tea, "date": on(list(days)), "quantity": sold}),
            stock=pd.DataFrame({**tea, "date": on([*self.stock]), "on_hand": self.stock.values()}),
            **{self.table: rows},
        )
        run = start_run(home, on(day).date())
        night.run_jobs(run, ["ingest", "book"])
        if doubted:
            doubt = QualityIssue(
                kind="lost_stock", table="stock", day=run.date, finding="", skus=["tea"]
            )
            record_issues(run, "ingest", [doubt])
        run.record("publish", {"started_at": run.started_at})
        name = "transfers" if self.table == "transfers" else "supply"
        carried = pd.read_parquet(run.folder / "book" / f"{name}.parquet")
        return (carried.quantity - carried.received).sum(), bool(issues_of(run))


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


@pytest.mark.parametrize("table", ["purchase_orders", "transfers"])
def test_an_export_with_only_its_header_drops_no_supply(tmp_path, table):
    shop = Shop(tmp_path, table)
    shop.night({"received": 30.0})
    assert shop.night() == shop.night(rerun=True) == shop.night() == (70, True)
    assert shop.night({"received": 30.0}) == (0, False)


@pytest.mark.parametrize("history", [[], CLOSED], ids=["open lines", "all lines"])
@pytest.mark.parametrize("due", [10, -3], ids=["not due", "overdue"])
def test_an_export_of_the_last_month_drops_no_older_open_line(shop, history, due):
    shop.night({"expected_on": due}, OTHER, *history)
    assert shop.night(OTHER) == (100, True)
    assert shop.night(OTHER, came=100) == (0, False)


@pytest.mark.parametrize(("due", "came"), [(0, 100), (0, 20), (10, 90)])
def test_a_line_that_arrives_leaves_an_export_of_open_lines_in_silence(shop, due, came):
    shop.night({"expected_on": due})
    assert shop.night(came=came) == (0, False)


def test_a_line_that_is_closed_days_after_its_goods_came_leaves_in_silence(shop):
    shop.night({"expected_on": -3}, came=100)
    assert shop.night() == (0, False)


def test_a_due_line_is_not_closed_by_the_goods_of_one_that_left_earlier(shop):
    ours, other = {"expected_on": 1}, {"order_id": "2", "ordered_on": -36, "expected_on": -9}
    shop.night(ours, other)
    assert shop.night(ours, came=100) == shop.night(ours) == (0, False)
    assert shop.night() == (100, True)


@pytest.mark.parametrize("whose", ["its own", "another line's"])
def test_a_due_line_is_not_closed_by_receipts_that_the_erp_lists(shop, whose):
    part = {"received": 60.0, "expected_on": -3}
    other = {"order_id": "2", "ordered_on": -5} | (part if whose != "its own" else OTHER)
    shop.night(part if whose == "its own" else {"expected_on": -3}, other, came=60)
    assert shop.night(other) == (40 if whose == "its own" else 100, True)


def test_overlapping_lines_that_are_each_closed_late_leave_in_silence(shop):
    first, second = {"expected_on": -1}, {"order_id": "2", "ordered_on": 0, "expected_on": 1}
    shop.night(first, came=100)
    assert shop.night(second) == shop.night(second, came=100) == shop.night() == (0, False)


def test_a_part_delivery_closes_no_line_on_a_night_when_others_leave_without_goods(shop):
    shop.night({"expected_on": 0}, OTHER, {"order_id": "3", "sku": "oil"})
    assert shop.night(OTHER, came=60) == (140, True)


def test_a_return_that_bears_the_date_of_its_sale_is_no_part_of_a_delivery(shop):
    shop.night({}, OTHER, *CLOSED)
    assert shop.night(OTHER, came=60) == (40, True)
    shop.sales.append((-9, -1))
    assert shop.night(OTHER, came=1) == shop.night(OTHER) == (40, True)


def test_goods_that_came_since_the_last_count_are_supply_until_the_next(shop):
    shop.night({"expected_on": 0}, OTHER)
    assert shop.night(OTHER, counted=False) == (100, False)
    assert shop.night(OTHER, came=100) == (0, False)


@pytest.mark.parametrize("earlier", [[], CLOSED])
def test_a_first_open_line_raises_no_doubt(shop, earlier):
    shop.night(*earlier)
    assert shop.night({}) == (0, False)


def test_a_count_that_is_replaced_during_the_day_shows_the_delivery(shop):
    shop.night({}, OTHER)
    assert shop.night(OTHER, came=100, rerun=True) == (0, False)


def test_neither_a_return_nor_another_lines_delivery_is_the_missing_one(shop):
    shop.night({}, {"order_id": "2", "ordered_on": -5})
    received = {"order_id": "2", "ordered_on": -5, "received": 100.0}
    assert shop.night(received, came=102) == (100, True)


def test_a_part_delivery_of_a_vanished_line_leaves_the_rest_on_order(shop):
    shop.night({"expected_on": 0}, OTHER, *CLOSED)
    assert shop.night(OTHER, came=60) == shop.night(OTHER) == (40, True)
    assert shop.night(OTHER, came=40) == (0, False)


def test_an_emptied_export_does_not_close_the_rest_of_a_part_delivery(shop):
    shop.night({"expected_on": -3, "received": 60.0}, came=60)
    assert shop.night() == (40, True)


def test_a_delivery_passes_to_the_other_line_when_one_is_listed_again(shop):
    overdue, due = {"expected_on": -1}, {"order_id": "2", "expected_on": 1, "ordered_on": -5}
    shop.night(overdue, due)
    assert shop.night(came=100) == (100, True)
    assert shop.night(overdue) == (0, False)


def test_a_count_that_comes_right_again_is_no_delivery(shop):
    shop.night({})
    assert shop.night(came=-200) == shop.night(came=200) == (100, True)


def test_a_count_in_doubt_is_nothing_to_measure_a_delivery_from(shop):
    shop.night({})
    assert shop.night({}, came=-290, doubted=True) == (0, True)
    assert shop.night(came=290) == (100, True)


def test_an_export_that_drops_many_lines_early_closes_no_overdue_one(shop):
    pending = [{"order_id": str(n), "ordered_on": -n} for n in (3, 4, 5)]
    shop.night({"expected_on": -3}, OTHER, *pending, came=50)
    assert shop.night(OTHER) == (400, True)


@pytest.mark.parametrize("change", [{"status": "cancelled"}, {"order_id": "PO-1"}])
def test_a_line_that_is_cancelled_or_renumbered_has_not_vanished(shop, change):
    shop.night({})
    assert shop.night(change) == (0, False)


@pytest.mark.parametrize("seed", range(2))
def test_every_unit_on_order_counts_once_whichever_nights_the_export_is_empty(shop, seed):
    random = np.random.default_rng(seed)
    lines = [
        {"order_id": str(n), "ordered_on": -9 - n, "expected_on": int(due), "quantity": 40.0 + n}
        for n, due in enumerate(random.integers(0, 8, 5))
    ]
    for day in range(9):
        coming = [line for line in lines if line["expected_on"] >= day]
        came = sum(line["quantity"] for line in lines if line["expected_on"] == day - 1)
        listed = coming if day == 0 or random.random() < 0.5 else []
        missing = sum(line["quantity"] for line in coming if line not in listed)
        assert shop.night(*listed, came=came) == (missing, missing > 0)


def test_a_count_that_is_mended_after_two_false_nights_is_no_delivery(shop):
    shop.night({})
    shop.night({}, came=-90, doubted=True)
    assert shop.night(doubted=True) == (100, True)
    assert shop.night(came=90) == (100, True)
    assert shop.night(came=100) == (0, False)
