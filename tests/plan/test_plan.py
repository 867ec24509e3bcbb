"""The forward plan of shops whose demand is known. Unless told otherwise, a unit costs 10."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nightfill.ordering.plan.forward_buy import CAUSES
from nightfill.ordering.plan.limits import limits_of
from nightfill.ordering.plan.roll import PlanSimulator
from nightfill.ordering.plan.start import PlanForecast, start_of
from nightfill.ordering.plan.table import daily_spending, weekly_figures
from nightfill.ordering.sourcing.lead_time_learning import SupplierPerformance
from tests.ordering.shop import MONDAY, order

DAYS, REACH = 91, 147
WEEKLY = {"lead_time_days": 2, "order_days": "Mon"}
CHAIN = [
    {"location": "DC", "holds_stock": 1},
    {"location": "North", "supplied_by": "DC", "lead_time_days": 2, "holds_stock": 1},
    {"location": "South", "supplied_by": "DC", "lead_time_days": 1, "holds_stock": 1},
    {"location": "Web", "supplied_by": "DC", "holds_stock": 0},
]


def raised(first, end, usual=10.0, then=30.0):
    day = np.arange(REACH)
    return np.where((first <= day) & (day < end), then, usual)


def plan(*series, lift=1.0, supplier=WEEKLY, **rows):
    """Return the plan's rows, and the night that it follows from."""
    night = order(series, **{"suppliers": [supplier], **rows})
    daily = np.array([np.resize(np.array(one.get("sells", 0), float), REACH) for one in series])
    ahead = PlanForecast(daily, np.broadcast_to(lift, daily.shape), np.zeros(daily.shape))
    start = start_of(night.proposal, pd.Series(20.0, range(len(series))))
    terms = start.network.terms

    def spending(limits):
        return daily_spending(start, PlanSimulator(start, ahead, DAYS, limits).roll(), DAYS)

    shop = terms.suppliers, terms.costs, terms.budgets, SupplierPerformance().spending
    limits = limits_of(spending, MONDAY, *shop)
    roller = PlanSimulator(start, ahead, DAYS, limits)
    course = roller.roll()
    return weekly_figures(start, course, roller.causes(course), start.deliveries[:0], limits), night


def weeks_of(*series, **rows):
    return plan(*series, **rows)[0].groupby("week").sum(numeric_only=True)


def test_the_plan_starts_with_tonights_order_and_then_replaces_what_sells():
    rows, night = plan({"sells": 10, "on_hand": 40})
    assert rows.ordered_units.tolist() == [night.quantity] + [70] * 12
    assert rows.cash_in.tolist() == [70 * 20] * 13
    assert not rows[["lost_value", *CAUSES]].any(axis=None)


def test_it_orders_what_the_policy_does_when_it_is_asked_every_week():
    sells, offers = raised(30, 60), [{"pack_size": 12}]
    on_hand, ordered = 40, []
    for day in range(0, DAYS, 7):
        series = [{"sells": sells[day:], "on_hand": on_hand}]
        ordered.append(order(series, day=day, suppliers=[WEEKLY], offers=offers).quantity)
        on_hand += ordered[-1] - sells[day : day + 7].sum()
    planned = weeks_of({"sells": sells, "on_hand": 40}, offers=offers).ordered_units
    assert_allclose(planned.cumsum(), np.cumsum(ordered), rtol=0.05)
    assert (planned % 12 == 0).all()


def test_a_deposit_is_paid_on_ordering_duty_on_delivery_and_the_rest_when_due():
    supplier = WEEKLY | {"lead_time_days": 14, "payment_days": 14, "deposit_share": 0.3}
    weeks = weeks_of({"sells": 10, "on_hand": 200}, supplier=supplier, offers=[{"duty_rate": 0.1}])
    ordered, received = weeks.ordered_value, weeks.received_value
    due = 0.3 * ordered + 0.1 * received + 0.7 * received.shift(2, fill_value=0)
    assert_allclose(weeks.cash_out, due)
    assert weeks.cash_out[0] > 0 == received[0]


def test_the_plan_waits_for_a_load_and_pays_its_freight():
    supplier = WEEKLY | {"load_weight_kg": 210, "load_cost": 420}
    weeks = weeks_of({"sells": 10}, supplier=supplier, products=[{"weight_kg": 1}])
    orders = weeks.ordered_units[weeks.ordered_units > 0]
    assert len(orders) == 5  # Of 13 order days, as a load lasts three weeks.
    assert_allclose(orders, 210, atol=70)
    assert weeks.cash_out.sum() == pytest.approx(12 * weeks.received_units.sum(), rel=0.02)


def test_a_promotion_is_bought_a_lead_time_ahead():
    weeks = weeks_of(
        {"sells": raised(35, 42), "on_hand": 300},
        lift=raised(35, 42, 1, 3),
        supplier=WEEKLY | {"lead_time_days": 14},
    )
    assert weeks.ordered_units.idxmax() == 3
    assert weeks.for_promotions.to_numpy().nonzero()[0].tolist() == [3]
    assert weeks.for_promotions[3] == pytest.approx(weeks.ordered_value[3] * 2 / 3)
    assert not weeks[["for_seasons", "lost_value"]].any(axis=None)


def test_a_season_is_bought_a_lead_time_ahead():
    weeks = weeks_of(
        {"sells": raised(56, 77), "on_hand": 200}, supplier=WEEKLY | {"lead_time_days": 14}
    )
    assert weeks.for_seasons.to_numpy().nonzero()[0].tolist() == [6, 7, 8]
    assert not weeks[["for_promotions", "lost_value"]].any(axis=None)


def test_the_last_order_before_a_closure_lasts_through_it():
    closures = [{"supplier": "Acme", "starts_on": 35, "ends_on": 48}]
    weeks = weeks_of({"sells": 10, "on_hand": 40}, closures=closures)
    assert weeks.ordered_units[4] > 3 * 70
    assert weeks.ordered_units[[5, 6]].tolist() == [0, 0]
    assert weeks.for_closures.to_numpy().nonzero()[0].tolist() == [4]
    assert weeks.for_closures[4] == pytest.approx(weeks.ordered_value[4] * 2 / 3)
    assert not weeks.lost_value.any()


def test_buying_ends_with_the_product():
    weeks = weeks_of({"sells": 10, "on_hand": 40}, products=[{"discontinued_on": 40}])
    assert not weeks.ordered_units[6:].any()
    assert weeks.wasted_value.sum() < 100
    assert not weeks.stock_units[5:].any()


def test_limits_hold_in_every_week():
    capped = weeks_of({"sells": 10, "on_hand": 40}, limits=[{"max_stock": 60}])
    assert capped.ordered_units.max() <= 60
    assert capped.lost_value[1:].min() > 0
    shown = weeks_of({"sells": 1, "on_hand": 40}, limits=[{"min_stock": 50}])
    assert shown.stock_units.tolist() == [43] * 13


def test_an_open_order_is_received_and_then_paid_on_the_suppliers_terms():
    weeks = weeks_of(
        {"sells": 0},
        supplier=WEEKLY | {"payment_days": 30},
        purchase_orders=[{"quantity": 50, "expected_on": 8}],
    )
    assert weeks.received_value[weeks.received_value > 0].to_dict() == {1: 500}
    assert weeks.cash_out[weeks.cash_out > 0].to_dict() == {5: 500}


def test_a_basket_skips_order_days_until_it_is_worth_the_minimum():
    weeks = weeks_of({"sells": 10, "on_hand": 150}, supplier=WEEKLY | {"min_order_value": 2000})
    assert weeks.ordered_value[weeks.ordered_value > 0].min() >= 2000
    assert not weeks.lost_value.any()


def test_no_week_spends_more_than_its_budget_and_later_weeks_catch_up():
    series = {"sells": raised(35, 42), "on_hand": 100}
    free = weeks_of(series)
    held = weeks_of(series, settings={"budgets": [{"amount": 1200, "period": "week"}]})
    assert free.ordered_value.max() > 1200
    assert held.ordered_value.max() == pytest.approx(1200)
    assert held.stock_units[12] == pytest.approx(free.stock_units[12], abs=1)


def chain(sells=(10, 5, 2), on_hand=(400, 50, 30), order_days=None, **rows):
    stores = zip(CHAIN[1:], sells, (*on_hand[1:], 0), strict=True)
    series = [{"location": one["location"], "sells": s, "on_hand": n} for one, s, n in stores]
    supplier = WEEKLY | {"lead_time_days": 14}
    warehouse = {"location": "DC", "on_hand": on_hand[0]}
    places = [place | {"order_days": order_days} for place in CHAIN]
    return plan(warehouse, *series, supplier=supplier, locations=places, **rows)[0]


def at_the_warehouse(**shop):
    return chain(**shop).query("location == 'DC'").set_index("week")


def test_only_the_warehouse_buys_and_it_buys_for_all():
    rows = chain()
    assert set(rows.supplier) == {"Acme"}
    late = rows[rows.week >= 5].groupby("location").mean(numeric_only=True)
    assert late.ordered_units.to_dict() == {"DC": 7 * 17, "North": 0, "South": 0, "Web": 0}
    assert late.transferred_in_value.to_dict() == {"DC": 0, "North": 700, "South": 350, "Web": 0}
    assert not rows.lost_value.any()


def test_a_delisted_store_is_not_bought_for_but_the_others_are():
    weeks = at_the_warehouse(limits=[{"location": "North", "max_stock": 0}])
    assert weeks.ordered_units[8:].tolist() == [7 * (5 + 2)] * 5


def test_a_warehouses_limits_bound_its_own_position_whatever_its_stores_held_tonight():
    shop = {"sells": (10, 0, 0), "on_hand": (400, 300, 0)}
    weeks = at_the_warehouse(**shop, limits=[{"location": "DC", "min_stock": 600}])
    # Two weeks' orders are under way, and the other six days of the week take 60.
    assert weeks.stock_units[12] == pytest.approx(600 - 2 * 70 - 60, abs=1)


def test_a_promotion_is_bought_in_time_for_the_stores_transfer_day():
    rows = chain((raised(42, 49), 0, 0), (400, 120, 0), order_days="Mon")
    assert not rows.lost_value.any()


def test_stores_are_stocked_for_their_warehouses_closure():
    closures = [{"location": "DC", "starts_on": 30, "ends_on": 40}]
    assert not chain((10, 5, 0), closures=closures).lost_value.any()


def test_a_replaced_products_stock_and_demand_are_planned_once():
    series = [
        {"sku": sku, "location": place, "sells": 10 * (place == "North"), "on_hand": units}
        for sku, counts in {"old": (500, 20), "A": (0, 0)}.items()
        for place, units in zip(("DC", "North"), counts, strict=True)
    ]
    products = [{"replaces": "old"}, {"sku": "old", "discontinued_on": -5}]
    rows, _ = plan(*series, locations=CHAIN[:2], products=products)
    assert rows.sold_value.sum() == pytest.approx(DAYS * 10 * 10)
    assert not rows.lost_value.any()


@settings(max_examples=6)
@given(
    st.tuples(*[st.sampled_from([0, 0.3, 4, 25])] * 3),
    st.tuples(*[st.integers(0, 200)] * 3),
    st.sampled_from([None, 20]),
)
def test_the_plan_creates_and_loses_no_unit(sells, on_hand, shelf_life_days):
    rows = chain(sells, on_hand, products=[{"shelf_life_days": shelf_life_days, "inner_pack": 3}])
    weeks = rows.groupby("week").sum(numeric_only=True)
    came = weeks.received_value + weeks.transferred_in_value
    went = weeks.sold_value + weeks.wasted_value + weeks.transferred_out_value
    assert_allclose(10 * sum(on_hand) + (came - went).cumsum(), weeks.stock_value, atol=1e-4)
    assert_allclose(weeks.sold_value + weeks.lost_value, 70 * sum(sells))
    assert (weeks.transferred_out_value.cumsum() >= weeks.transferred_in_value.cumsum()).all()
