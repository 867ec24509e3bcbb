"""Lots with an expiry date. The product sells 10 a day, and the cover is 21 days."""

import numpy as np
import pytest

from nightfill.ordering.explain.reasons import arithmetic
from nightfill.ordering.inventory.simulator import InventorySimulator
from tests.ordering.shop import order
from tests.ordering.test_sales_orders import late, line
from tests.ordering.test_warehouses import WEEKLY, at, chain
from tests.plan.test_plan import weeks_of
from tests.risk.test_assessment import advice


def lots(*pairs, **more):
    return [{"on_hand": units, "expires_on": last_day} | more for units, last_day in pairs]


def holding(*pairs, sells=10, **rows):
    return order([{"sells": sells}], **{"suppliers": WEEKLY, "stock": lots(*pairs)} | rows)


def test_what_will_expire_unsold_is_no_supply():
    outcome = holding((1000, 15))
    assert outcome.decision.expiring == 1000 - 160
    assert outcome.quantity == pytest.approx(holding().quantity - 20, abs=5)
    assert outcome.kinds == ["expiring_stock"]
    assert dict(arithmetic(outcome.decision))["Will expire unsold"] == -840
    assert abs(outcome.decision.lost_before_arrival) < 2


def test_the_first_lot_to_expire_sells_first():
    outcome = holding((100, 30), (50, 9), (30, None))
    assert (outcome.quantity, outcome.kinds) == (holding((180, None)).quantity, [])


@pytest.mark.parametrize("reserved", [0, 70])
def test_what_has_expired_is_no_stock(reserved):
    outcome = holding(stock=lots((70, -1), reserved=reserved) + lots((180, None)))
    assert (outcome.decision.expired, outcome.decision.position) == (70, 180)
    assert outcome.kinds == ["expired_stock"]


def test_a_lot_sells_on_its_last_day():
    assert holding((70, 0)).decision[["expired", "expiring"]].tolist() == [0, 60]


def test_sales_since_the_count_came_from_the_first_lot():
    stock, sales = lots((30, -1), (180, 90), date=-3), [{"date": -2, "quantity": 20}]
    decision = holding(stock=stock, sales=sales).decision
    assert (decision.expired, decision.position) == (10, 180)


@pytest.mark.parametrize("last_day", [-46_000, -20_605, 2_900_000])
def test_a_placeholder_is_no_expiry_date(last_day):
    assert holding((180, last_day)).quantity == holding((180, None)).quantity


def test_a_lots_own_date_wins_over_the_shelf_life():
    products = [{"shelf_life_days": 15}]
    assert holding((400, None), products=products).quantity > 0
    assert holding((400, 60), products=products).quantity == 0


def test_expiring_stock_keeps_no_min_stock_and_fills_no_max_stock():
    limits = [{"min_stock": 10, "max_stock": 12}]
    assert holding((500, 5), sells=0, limits=limits).quantity == 10


def test_a_lot_that_expires_before_a_customers_order_does_not_serve_it():
    rows = {"sells": 0, "limits": [{"max_stock": 0}]}
    assert holding((100, 19), sales_orders=[line(100, 19)], **rows).quantity == 0
    assert holding((100, 18), sales_orders=[line(100, 19)], **rows).quantity == 100
    assert len(late(holding((100, 9), sales_orders=[line(100, 12)]))) == 1


def test_a_warehouse_neither_sends_nor_counts_on_what_will_expire():
    series, empty = (at("DC"), at("N", sells=10)), lots((0, None), location="N")
    plain = chain(*series).quantity
    outcome = chain(*series, stock=lots((900, 1), location="DC") + empty)
    assert (outcome.sent, outcome.quantity) == ({}, pytest.approx(plain, abs=2))
    outcome = chain(*series, stock=lots((900, 3), location="N") + lots((0, None), location="DC"))
    assert outcome.quantity == pytest.approx(plain, abs=2)


def test_the_risk_is_of_the_day_after_the_last():
    risk = advice(holding((1000, 5)).proposal).iloc[0]
    assert (risk.probability, risk.runs_out_on.day) == (1, 7)
    assert risk.units_at_risk == pytest.approx(80, abs=2)


def test_the_plan_writes_a_lot_off_and_has_its_successor_there_in_time():
    weeks = weeks_of({"sells": 10}, supplier=WEEKLY[0], stock=lots((1000, 39)))
    assert weeks.wasted_value[5] == weeks.wasted_value.sum() == 600 * 10
    assert weeks.lost_value.sum() == 0


def test_the_simulator_knows_what_is_left_of_each_lot():
    dated = holding((10, 1), (20, 5), (5, None)).proposal.supply.dated
    shelves = InventorySimulator(np.array([35.0]), np.array([np.inf]), dated=dated)
    assert [shelves.trade(np.array([4.0])).wasted[0] for _ in range(3)] == [0, 2, 0]
    assert [each.tolist() for each in shelves.lots()] == [[0], [5], [16]]


@pytest.mark.parametrize(("lines", "quantity"), [([18], 100), ([10], 0), ([5, 18], 50)])
def test_a_reserved_lot_serves_no_order_that_is_due_after_it_expires(lines, quantity):
    stock = [{"on_hand": 100, "reserved": 100, "expires_on": 10}]
    lines = [line(100 / len(lines), due_on) for due_on in lines]
    assert order(suppliers=WEEKLY, stock=stock, sales_orders=lines).quantity == quantity
