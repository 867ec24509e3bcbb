import pytest

from tests.ordering.shop import needing, order

PAIR = [{"sku": "fast", "sells": 8}, {"sku": "slow", "sells": 0.1}]
MARGINS = [{"sku": "rich", "sells": 10, "price": 40}, {"sku": "thin", "sells": 10, "price": 11}]


def weekly(**terms):
    return [{"lead_time_days": 2, "order_days": "Mon"} | terms]


def budget(amount, period="week", **scope):
    return {"budgets": [{"amount": amount, "period": period, **scope}]}


def test_a_suppliers_minimum_is_a_choice_to_top_up():
    free, bound = (
        order(PAIR, suppliers=weekly()),
        order(PAIR, suppliers=weekly(min_order_value=1000)),
    )
    assert free.orders.value.sum() < 850
    assert bound.orders.value.sum() == 1000
    assert bound.quantities["slow"] <= free.quantities["slow"] + 1
    assert "topped up" in bound.decision.reason


def test_a_suppliers_minimum_is_a_choice_to_wait():
    nearly_full = [{"sells": 1, "on_hand": 17}]
    assert order(nearly_full, suppliers=weekly()).quantity > 0
    outcome = order(nearly_full, suppliers=weekly(min_order_value=1000))
    assert (outcome.quantity, outcome.kinds) == (0, [])
    assert "It waits" in outcome.decision.reason


def test_a_min_stock_is_topped_up_if_it_is_most_of_the_minimum_and_else_waits():
    assert needing(80, suppliers=weekly(min_order_value=1000)).quantity == 100
    outcome = needing(2, suppliers=weekly(min_order_value=1000))
    assert (outcome.quantity, outcome.kinds) == (0, ["supplier_minimum"])


def test_a_top_up_keeps_to_the_maximum():
    outcome = needing(80, max_stock=90, suppliers=weekly(min_order_value=1000))
    assert (outcome.quantity, outcome.kinds) == (0, ["supplier_minimum"])


def test_a_top_up_that_reaches_a_tier_still_reaches_the_minimum():
    offers = [{"unit_cost": 10}, {"unit_cost": 8, "from_quantity": 95}]
    outcome = needing(60, offers=offers, suppliers=weekly(min_order_value=960))
    assert outcome.decision[["quantity", "unit_cost"]].tolist() == [120, 8]


def test_a_minimum_applies_to_each_location():
    series = [{"location": place, "sells": 8} for place in ("north", "south")]
    assert order(series, suppliers=weekly(min_order_value=1000)).orders.value.tolist() == [
        1000,
        1000,
    ]


def test_an_order_cost_gives_about_the_economic_order_quantity():
    outcome = order(
        [{"sells": 10, "on_hand": 20}], suppliers=[{"lead_time_days": 2, "order_cost": 50}]
    )
    assert outcome.quantity == pytest.approx((2 * 50 * 10 * 365 / 2.5) ** 0.5, rel=0.25)


def test_an_order_cost_is_not_paid_for_a_trifle():
    series = [{"sells": 10, "on_hand": 45}]
    assert order(series).quantity > 0
    outcome = order(series, suppliers=[{"lead_time_days": 2, "order_cost": 50}])
    assert (outcome.quantity, outcome.decision.rules) == (0, "order_cost")


def test_an_order_cost_does_not_stop_a_min_stock():
    assert needing(2, suppliers=weekly(order_cost=500)).quantity == 2


def test_a_budget_buys_the_best_units_first():
    free = order(MARGINS, suppliers=weekly())
    half = free.orders.value.sum() / 2
    outcome = order(MARGINS, suppliers=weekly(), settings=budget(half))
    assert half - 10 < outcome.orders.value.sum() <= half
    assert outcome.quantities["rich"] > 75 > 15 > outcome.quantities["thin"]
    assert outcome.exceptions.set_index("sku").kind["thin"] == "budget"


def test_orders_already_placed_use_the_budget_of_their_own_period():
    placed = [
        {"sku": "rich", "quantity": 30, "ordered_on": day, "expected_on": 40} for day in (-1, 0)
    ]
    outcome = order(MARGINS, suppliers=weekly(), settings=budget(800), purchase_orders=placed)
    assert outcome.budgets[["spent", "allowed", "ordered"]].iloc[0].tolist() == [300, 500, 500]


@pytest.mark.parametrize(
    ("order_days", "period", "day", "allowed"),
    [
        ("", "week", 0, 300),
        ("", "week", 2, 900),
        ("Mon", "month", 0, 490),
        ("Mon", "month", 28, 2100),
    ],
)
def test_a_budget_is_paced_over_its_period(order_days, period, day, allowed):
    suppliers = weekly(order_days=order_days)
    outcome = order([{"sells": 500}], suppliers=suppliers, settings=budget(2100, period), day=day)
    assert outcome.orders.value.sum() == allowed


def test_a_categorys_budget_leaves_the_others_alone():
    products = [{"sku": "rich", "category": "Wine"}]
    outcome = order(
        MARGINS, suppliers=weekly(), products=products, settings=budget(100, category="Wine")
    )
    assert outcome.quantities == order(MARGINS, suppliers=weekly()).quantities | {"rich": 10}


def test_a_pack_too_dear_for_the_budget_does_not_stop_cheaper_ones():
    offers = [{"sku": "rich", "pack_size": 60}, {"sku": "thin"}]
    outcome = order(MARGINS, suppliers=weekly(), offers=offers, settings=budget(300))
    assert outcome.quantities == {"rich": 0, "thin": 30}


def test_a_budget_funds_one_whole_minimum_and_not_two_halves():
    offers = [{"sku": "rich"}, {"sku": "thin", "supplier": "Bolt"}]
    suppliers = weekly(min_order_value=1000) + weekly(min_order_value=1000, supplier="Bolt")
    outcome = order(MARGINS, suppliers=suppliers, offers=offers, settings=budget(1500))
    assert outcome.quantities == {"rich": 100, "thin": 0}


def test_a_budget_wins_over_a_min_stock_and_the_tier_follows():
    offers = [{"unit_cost": 10}, {"unit_cost": 9, "from_quantity": 100}]
    outcome = needing(95, offers=offers, suppliers=weekly(), settings=budget(500))
    assert outcome.decision[["quantity", "unit_cost"]].tolist() == [50, 10]
    assert outcome.kinds == ["budget"]
