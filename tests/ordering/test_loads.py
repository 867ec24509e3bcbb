"""Trucks, pallets and containers, landed cost and deposits. A unit costs 10 and sells for 20."""

import random
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfill.core.errors import InputError
from tests.ordering.shop import order
from tests.ordering.test_properties import broken_rules, random_shop
from tests.ordering.test_sales_orders import line
from tests.plan.test_plan import weeks_of

LITRES_100 = {"length_cm": 100, "width_cm": 100, "height_cm": 10}
SIZES = LITRES_100 | {"weight_kg": 20, "units_per_pallet": 10}
PAIR = [{"sku": "fast", "sells": 8}, {"sku": "slow", "sells": 2}]


def weekly(**terms):
    return [{"lead_time_days": 2, "order_days": "Mon"} | terms]


def in_trucks(series=PAIR, terms=None, **rows):
    """Order from a supplier whose truck holds 200 units and costs 400, unless told otherwise."""
    rows.setdefault("products", [{"sku": one.get("sku", "A")} | SIZES for one in series])
    rows.setdefault("suppliers", weekly(**{"load_volume_m3": 20, "load_cost": 400} | (terms or {})))
    return order(series, **rows)


@pytest.mark.parametrize(
    ("limit", "units"),
    [({}, 200), ({"load_weight_kg": 3000}, 150), ({"load_pallets": 12}, 120)],
    ids=["volume", "weight", "pallets"],
)
def test_a_load_is_filled_to_the_first_of_its_limits(limit, units):
    assert order(PAIR, suppliers=weekly()).quantity < 120
    outcome = in_trucks(terms=limit)
    assert outcome.quantity == units
    assert outcome.decision.rules == "load"
    assert "as its packs earn the spare room" in outcome.decision.reason


def test_spare_room_is_shared_so_that_the_products_last_about_equally_long():
    products = [{"sku": "fast"} | SIZES | {"height_cm": 2}, {"sku": "slow"} | SIZES]
    quantities = in_trucks(products=products, terms={"load_volume_m3": 14}).quantities
    assert quantities["fast"] / 8 == pytest.approx(quantities["slow"] / 2, rel=0.35)


def test_an_order_that_can_wait_does_not_pay_for_a_load():
    outcome = in_trucks([{"sells": 1, "on_hand": 15}])
    assert outcome.decision.ideal_quantity > 0
    assert (outcome.quantity, outcome.kinds) == (0, [])
    assert "It waits" in outcome.decision.reason


def test_a_little_more_than_a_load_is_cut_where_packs_earn_least():
    series = [{"sku": "rich", "sells": 12, "price": 60}, {"sku": "thin", "sells": 12, "price": 13}]
    free = in_trucks(series, {"load_cost": 1e-6}).decisions.set_index("sku").ideal_quantity
    outcome = in_trucks(series, {"load_volume_m3": (free.sum() - 4) / 10})
    assert outcome.quantity <= free.sum() - 4
    assert outcome.quantities["rich"] > outcome.quantities["thin"] > 0


def test_a_large_need_takes_several_whole_loads():
    assert in_trucks([{"sells": 100}]).quantity in (800, 1000)


def test_a_load_of_years_of_sales_leaves_partly_empty():
    outcome = in_trucks([{"sells": 2, "price": 60}], {"load_volume_m3": 500})
    assert 100 < outcome.quantity < 2 * 365


def test_spare_room_is_not_filled_with_what_will_not_sell():
    series = [{"sku": "fast", "sells": 8}, {"sku": "fresh", "sells": 2}, {"sku": "dead"}]
    products = [{"sku": one["sku"]} | SIZES for one in series]
    products[1]["shelf_life_days"] = 7
    limits = [{"sku": "fast", "max_stock": 120}]
    quantities = in_trucks(series, products=products, limits=limits).quantities
    assert (quantities["fast"], quantities["dead"]) == (120, 0)
    assert quantities["fresh"] <= 16


def test_a_load_also_reaches_the_minimum_order_value():
    assert in_trucks(terms={"min_order_value": 2500}).orders.value.sum() >= 2500


def test_a_cut_keeps_a_line_in_its_price_tier():
    offers = [{"unit_cost": 10}, {"unit_cost": 9, "from_quantity": 95}]
    limits = [{"min_stock": 90}]
    outcome = in_trucks(
        [{}], {"load_volume_m3": 9.2, "load_cost": 40}, offers=offers, limits=limits
    )
    assert outcome.decision[["quantity", "unit_cost"]].tolist() == [95, 9]


def test_a_min_stock_that_is_not_worth_a_load_is_an_exception():
    outcome = in_trucks([{}], limits=[{"min_stock": 2}])
    assert (outcome.quantity, outcome.kinds) == (0, ["load_cost"])
    assert in_trucks([{}], limits=[{"min_stock": 150}]).quantity == 150


def test_a_customers_order_that_is_not_worth_a_load_says_so():
    outcome = in_trucks([{}], sales_orders=[line(205, 5)])
    assert (outcome.quantity, outcome.kinds) == (200, ["load_cost", "late_sales_order"])


@pytest.mark.parametrize("max_stock", [None, 0])
def test_spare_room_takes_the_customers_orders_of_the_next_six_weeks(max_stock):
    lines = [line(30, 5), line(50, 12), line(70, 45, sku="B"), line(20, 60, sku="B")]
    limits = [{"sku": sku, "max_stock": max_stock} for sku in "AB"]
    outcome = in_trucks([{}, {"sku": "B"}], sales_orders=lines, limits=limits)
    assert (outcome.quantities, outcome.kinds, len(outcome.unusual)) == ({"A": 80, "B": 70}, [], 0)


@pytest.mark.parametrize(
    ("rows", "quantity"),
    [
        ({"purchase_orders": [{"quantity": 40, "expected_on": 15}]}, 40),
        ({"products": [SIZES | {"shelf_life_days": 10}]}, 30),
        ({"limits": [{"max_stock": 20}]}, 50),
    ],
)
def test_a_later_order_is_no_filler_if_it_is_bought_would_spoil_or_has_no_room(rows, quantity):
    assert in_trucks([{}], sales_orders=[line(30, 5), line(50, 20)], **rows).quantity == quantity


def test_later_orders_alone_send_no_load():
    assert in_trucks([{}], sales_orders=[line(200, 12)]).quantity == 0


def test_the_plan_pays_the_whole_freight_of_a_lone_load_that_is_half_empty():
    suppliers = weekly(load_volume_m3=20, load_cost=400)
    weeks = weeks_of({}, suppliers=suppliers, products=[SIZES], sales_orders=[line(100, 5)])
    assert weeks.cash_out.sum() == pytest.approx(100 * 10 + 400)


def test_what_a_budget_leaves_of_a_load_is_shipped_only_if_it_is_worth_the_freight():
    def under(amount):
        return in_trucks(settings={"budgets": [{"amount": amount, "period": "week"}]}).quantity

    assert (under(100), under(1500), under(5000)) == (0, 150, 200)


def test_a_load_may_have_the_budget_of_the_days_that_it_lasts():
    # A week of this budget is 770, and the truck's 2,000 last for 20 days.
    assert in_trucks(settings={"budgets": [{"amount": 3300, "period": "month"}]}).quantity == 200


def test_one_container_serves_all_the_locations_behind_a_warehouse():
    stores = [{"location": name, "sells": 5} for name in ("North", "South")]
    locations = [{"location": "DC", "holds_stock": 1}] + [
        {"location": one["location"], "supplied_by": "DC", "lead_time_days": 1, "holds_stock": 1}
        for one in stores
    ]
    outcome = in_trucks([{"location": "DC"}, *stores], products=[SIZES], locations=locations)
    assert outcome.orders[["location", "quantity"]].to_numpy().tolist() == [["DC", 200]]


def test_duty_and_freight_lower_the_margin_and_raise_the_holding_cost():
    outcome = in_trucks([{"sells": 10}], offers=[{"duty_rate": 0.2}])
    assert outcome.decision[["unit_cost", "landed_cost", "shortage_cost"]].tolist() == [10, 14, 6]
    dear = order([{"sells": 10}], suppliers=weekly(), offers=[{"unit_cost": 14}])
    figures = ["safety_stock", "service_level", "ideal_quantity"]
    assert outcome.decision[figures].tolist() == pytest.approx(dear.decision[figures].tolist())


def test_a_price_tier_without_a_duty_rate_has_that_of_its_offer():
    offers = [{"duty_rate": 0.5}, {"unit_cost": 8, "from_quantity": 50}]
    assert order([{"sells": 100}], offers=offers).decision.landed_cost == 12


def two_suppliers(series, abroad, duty_rate=None):
    """Return who gets each sku: Acme at 10, or Bolt at 8 on its terms."""
    skus = [one["sku"] for one in series]
    offers = [{"sku": sku} for sku in skus]
    offers += [
        {"sku": sku, "supplier": "Bolt", "unit_cost": 8, "duty_rate": duty_rate} for sku in skus
    ]
    suppliers = weekly() + weekly(supplier="Bolt", **abroad)
    return in_trucks(series, offers=offers, suppliers=suppliers).decisions.supplier.tolist()


def test_the_supplier_is_chosen_on_landed_cost():
    series, truck = [{"sku": "A", "sells": 30}], {"load_volume_m3": 20}
    assert two_suppliers(series, truck | {"load_cost": 200}) == ["Bolt"]
    assert two_suppliers(series, truck | {"load_cost": 200}, duty_rate=0.2) == ["Acme"]
    assert two_suppliers(series, truck | {"load_cost": 600}) == ["Acme"]


def test_a_container_that_one_product_cannot_fill_is_worth_it_for_many():
    container = {"load_volume_m3": 200, "load_cost": 2000}
    series = [{"sku": sku, "sells": 1} for sku in "ABCDEFGHIJKLMNOP"]
    assert two_suppliers(series[:1], container) == ["Acme"]
    assert set(two_suppliers(series, container)) == {"Bolt"}


def test_a_line_that_joins_a_slow_container_is_bought_nearby_until_that_comes():
    series = [{"sku": "A", "sells": 3}, {"sku": "B", "sells": 3}]
    offers = [{"sku": "A"}, *({"sku": sku, "supplier": "Bolt", "unit_cost": 8.2} for sku in "AB")]
    far = {"supplier": "Bolt", "lead_time_days": 30, "load_volume_m3": 100, "load_cost": 2000}
    decision = in_trucks(series, offers=offers, suppliers=weekly() + weekly(**far)).decision
    assert (decision.supplier, decision.gap_supplier) == ("Bolt", "Acme")
    assert "Acme is cheaper" in decision.reason


@pytest.mark.parametrize(
    ("limit", "product", "column"),
    [
        ({}, {"height_cm": 0}, "length_cm, width_cm and height_cm"),
        ({"load_weight_kg": 3000}, {"weight_kg": None}, "weight_kg"),
        ({"load_pallets": 12}, {"units_per_pallet": None}, "units_per_pallet"),
    ],
)
def test_a_load_limit_needs_the_products_sizes(limit, product, column):
    sizeless = {"sku": "slow"} | SIZES | product
    problem = f'products, {column}: blank or 0 for sku slow.*"Acme"'
    with pytest.raises(InputError, match=problem):
        in_trucks(PAIR[1:], limit, products=[sizeless])

    # Among sound products it holds only its own line.
    outcome = in_trucks(terms=limit, products=[{"sku": "fast"} | SIZES, sizeless])
    assert outcome.quantities["fast"] > outcome.quantities["slow"] == 0
    assert re.match(problem, outcome.exceptions.set_index("kind").message["bad_row"])


def test_a_product_that_is_only_on_the_price_list_needs_no_size():
    assert in_trucks(offers=[{"sku": sku} for sku in ("fast", "slow", "never")]).quantity == 200


def test_a_pack_larger_than_a_load_is_an_error():
    with pytest.raises(
        InputError, match=r"pack_size: a pack of sku A .* 300 of A take 1\.50 times"
    ):
        in_trucks([{"sells": 5}], offers=[{"pack_size": 300}])


def test_a_load_cost_needs_a_limit():
    with pytest.raises(InputError, match="nothing says what a load holds"):
        in_trucks(terms={"load_volume_m3": None})


def test_a_budget_counts_the_whole_order_or_only_its_deposit():
    placed = [{"quantity": 30, "ordered_on": 0, "expected_on": 40}]

    def under(**budget):
        return order(
            [{"sells": 50}],
            suppliers=weekly(deposit_share=0.25),
            purchase_orders=placed,
            settings={"budgets": [{"amount": 500, "period": "week"} | budget]},
        )

    assert under().quantity == 20
    outcome = under(counts="deposits")
    assert outcome.quantity == 170
    assert outcome.budgets[["spent", "allowed", "ordered"]].iloc[0].tolist() == [75, 425, 425]


def with_sizes(shop, draw):
    products = [
        row
        | {name: draw.choice([5, 20, 40]) for name in ("length_cm", "width_cm", "height_cm")}
        | {"weight_kg": draw.choice([0.1, 2, 9]), "units_per_pallet": draw.choice([60, 400])}
        for row in shop["products"]
    ]
    return shop | {"products": products}


def with_loads(seed):
    draw = random.Random(seed)
    shop = with_sizes(random_shop(seed), draw)
    limits = {"load_volume_m3": 4, "load_weight_kg": 900, "load_pallets": 3}
    for row in shop["suppliers"]:
        row |= dict(draw.sample(sorted(limits.items()), draw.choice([1, 2, 3])))
        row |= {"load_cost": draw.choice([None, 30, 300]), "deposit_share": draw.choice([0, 0.3])}
    return shop


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_orders_in_loads_obey_every_hard_rule(seed):
    shop = with_loads(seed)
    assert list(broken_rules(shop, order(**shop))) == []


@settings(max_examples=2)
@given(st.integers(0, 2**32))
def test_row_order_changes_no_load(seed):
    shop, draw = with_loads(seed), random.Random(seed)
    shuffled = {n: draw.sample(rows, len(rows)) for n, rows in shop.items() if n != "settings"}
    first, second = (
        order(**rows).decisions.sort_values(["sku", "location"], ignore_index=True)
        for rows in (shop, shop | shuffled)
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_sizes_limits_and_deposits_change_no_order_unless_loads_or_duty_cost_money(seed):
    plain, free = random_shop(seed), with_loads(seed)
    free["suppliers"] = [row | {"load_cost": 0} for row in free["suppliers"]]
    free["offers"] = [row | {"duty_rate": 0} for row in free["offers"]]
    first, second = order(**plain), order(**free)
    pd.testing.assert_frame_equal(first.decisions, second.decisions, check_exact=True)
    assert np.array_equal(first.decisions.landed_cost, first.decisions.unit_cost, equal_nan=True)
