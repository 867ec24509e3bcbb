"""Customers who wait for stock, at a cost for each day."""

import numpy as np
import pytest
from scipy import stats

from benchmarks import base_stock, zipkin
from nightfill.ordering.inventory.simulator import InventorySimulator
from tests.ordering.shop import order
from tests.ordering.test_warehouses import WEEKLY
from tests.plan.test_plan import weeks_of
from tests.risk.test_assessment import advice


def waiting(share, on_hand=0, rows=None, **costs):
    settings = {"costs": {"backorder_share": share, **costs}}
    series = [{"sells": 10, "on_hand": on_hand}]
    return order(series, suppliers=WEEKLY, settings=settings, **rows or {})


@pytest.mark.parametrize("penalty", zipkin.OPTIMA)
def test_the_policy_is_within_a_percent_of_the_optimal_base_stock(penalty):
    for lead_days in base_stock.LEAD_DAYS:
        optimum = base_stock.cost_by_position(penalty, lead_days).min()
        assert base_stock.long_run_cost(penalty, lead_days) <= 1.01 * optimum


@pytest.mark.parametrize("per_day", [0.001, 0.02, 0.5])
def test_a_weekly_order_is_within_a_percent_of_the_optimal_base_stock(per_day):
    counts, holding = np.arange(400), 10 * 0.25 / 365
    left = counts[:, None] - counts
    chances = sum(stats.poisson.pmf(counts, 10 * days) for days in range(15, 22))
    costs = (holding * left.clip(0) - 10 * per_day * left.clip(max=0)) @ chances
    assert costs[int(waiting(1, waiting_share_per_day=per_day).quantity)] <= 1.01 * costs.min()


@pytest.mark.parametrize(("share", "lost"), [(0, 140), (0.25, 105), (1, 0)])
def test_only_those_who_leave_are_not_ordered_for(share, lost):
    assert waiting(share).decision.lost_before_arrival == pytest.approx(lost, abs=2)


def test_a_products_share_wins_over_the_shops():
    outcome = waiting(0, rows={"products": [{"backorder_share": 1}]})
    assert outcome.quantity == waiting(1).quantity
    assert "100% of its customers would wait" in outcome.decision.reason


def test_nobody_waits_for_the_order_after_the_last():
    rows = {"products": [{"discontinued_on": 20}]}
    assert waiting(1, 180, rows).quantity == pytest.approx(waiting(0, 180, rows).quantity, abs=1)


def test_a_wait_puts_less_margin_at_risk_than_a_lost_sale():
    lost, waited = (advice(waiting(share, 40).proposal).iloc[0] for share in (0, 1))
    assert waited.units_at_risk == lost.units_at_risk
    assert waited.margin_at_risk == pytest.approx(lost.margin_at_risk * 0.02 * 5.5, rel=0.1)


def test_the_plan_sells_later_what_customers_wait_for():
    weeks = weeks_of({"sells": 10}, supplier=WEEKLY[0], settings={"costs": {"backorder_share": 1}})
    assert weeks.cash_in.tolist()[:4] == [0, 0, 210 * 20, 70 * 20]
    assert weeks.lost_value.sum() == 0
    assert weeks.ordered_units[1:].tolist() == pytest.approx([70] * 12, abs=1)


def test_the_simulator_serves_those_who_wait_first_and_loses_the_rest():
    shelves = InventorySimulator(np.array([2.0]), np.array([np.inf]), backorder_share=0.5)
    shelves.expect(np.array([0]), np.array([2]), np.array([7.0]))
    days = [shelves.trade(np.array([asked]), booked) for asked, booked in [(5, 0), (1, 4), (3, 0)]]
    assert [(day.sold[0], day.lost[0]) for day in days] == [(2, 1), (0, 1), (7, 1)]
    assert shelves.waiting == [1]
