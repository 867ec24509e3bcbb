"""One demand is bought once, whichever products of a line are forecast it."""

import pytest

from tests.ordering.shop import order
from tests.ordering.test_warehouses import WEEKLY, at, chain
from tests.plan.test_plan import CHAIN, DAYS, plan
from tests.risk.test_assessment import advice

# At the median, an order is the forecast for its cover less the position.
MEDIAN = {"settings": {"costs": {"service_level": 0.5}}}


def line(old=None, new=None):
    return [{"sku": "old"} | (old or {}), {"sku": "new", "replaces": "old"} | (new or {})]


def both(old=None, new=None, old_stock=0, new_stock=0, old_sells=10, **rows):
    """Order for 10 a day. An order arrives on day 14, and lasts until day 21."""
    series = [
        {"sku": "old", "sells": old_sells, "on_hand": old_stock},
        {"sku": "new", "sells": 10, "on_hand": new_stock},
    ]
    return order(series, products=line(old, new), suppliers=WEEKLY, **MEDIAN, **rows)


def bought(outcome):
    return pytest.approx(list(outcome.quantities.values()), abs=1)


@pytest.mark.parametrize(
    ("ends", "launch", "expected"),
    [
        (40, 40, [70, 0]), (None, 40, [70, 0]), (40, None, [70, 0]), (30, 40, [70, 0]),
        (None, 18, [40, 30]), (18, None, [40, 30]), (40, 18, [40, 30]), (16, 19, [20, 20]),
        (None, 10, [0, 70]), (None, -3, [0, 70]), (40, -3, [0, 70]), (None, None, [0, 70]),
        (10, None, [0, 70]), (400_000, None, [70, 0]), (-5, 18, [0, 30]), (-5, 40, [0, 0]),
    ],
)  # fmt: skip
def test_each_days_demand_is_bought_for_one_product(ends, launch, expected):
    assert expected == bought(both({"discontinued_on": ends}, {"launched_on": launch}))


def test_the_reasons_name_the_day_of_the_handover():
    old, new = both({"discontinued_on": 40}, {"launched_on": 40}).decisions.reason
    assert "only for the demand before 2026-07-11, as new replaces it" in old
    assert "takes over from the product that it replaces on 2026-07-11" in new
    assert "count for its successor, new" in both().decision.reason


@pytest.mark.parametrize(("offered", "expected"), [("old", [70, 0]), ("new", [0, 70])])
def test_the_product_that_has_an_offer_is_bought(offered, expected):
    outcome = both(offers=[{"sku": offered}])
    assert (expected, []) == (bought(outcome), outcome.kinds)


def test_the_old_product_is_bought_until_a_slow_successor_can_be_there():
    offers = [{"sku": "old"}, {"sku": "new", "lead_time_days": 28}]
    assert bought(both(offers=offers)) == [70, 70]
    due = [{"sku": "new", "quantity": 170, "expected_on": 18}]
    assert bought(both(offers=offers, purchase_orders=due)) == [40, 0]


def test_what_the_old_product_will_not_sell_in_its_turn_counts_for_the_successor():
    outcome = both(new={"launched_on": 18}, old_stock=200)
    assert (bought(outcome), outcome.at("", "new").predecessor_stock) == ([0, 10], 20)
    due = [{"sku": "old", "quantity": 100, "expected_on": 5}]
    outcome = both(new={"launched_on": 18}, old_stock=100, purchase_orders=due)
    assert (bought(outcome), outcome.at("", "new").on_order) == ([0, 10], 20)


def test_the_old_stock_counts_once_the_successor_has_sold():
    assert bought(both(old_sells=0, old_stock=150, new_stock=40)) == [0, 20]


@pytest.mark.parametrize(
    ("launches", "stock", "expected"),
    [((16, 19), 0, [20, 30, 20]), ((None, None), 0, [0, 0, 70]), ((-3, 40), 0, [0, 70, 0]),
     ((40, 18), 0, [40, 0, 30]), ((16, 19), 200, [0, 0, 10])],
)  # fmt: skip
def test_the_products_of_a_chain_take_turns(launches, stock, expected):
    outcome = order(
        [{"sku": sku, "sells": 10, "on_hand": stock * (sku == "A")} for sku in "ABC"],
        products=[
            {"sku": sku, "replaces": old, "launched_on": day}
            for sku, old, day in zip("BC", "AB", launches, strict=True)
        ],
        suppliers=WEEKLY,
        **MEDIAN,
    )
    assert expected == bought(outcome)


def stores(sku, in_warehouse=0):
    return at("DC", in_warehouse, sku=sku), at("North", sells=10, sku=sku)


@pytest.mark.parametrize(("launch", "buys"), [(40, "old"), (-3, "new"), (None, "new")])
def test_a_warehouse_buys_and_sends_as_for_one_product(launch, buys):
    alone = chain(*stores("A", 100))
    outcome = chain(*stores("old", 100), *stores("new"), products=line(new={"launched_on": launch}))
    assert outcome.orders[["sku", "quantity"]].to_numpy().tolist() == [[buys, alone.quantity]]
    assert outcome.sent == alone.sent


def test_a_warehouse_keeps_the_old_stock_that_its_stores_need():
    outcome = chain(*stores("old", 450), *stores("new"), products=line(new={"launched_on": 40}))
    assert outcome.at("DC", "new").predecessor_stock == 50


@pytest.mark.parametrize("launch", [40, -3])
def test_one_demand_is_at_risk_once(launch):
    [alone] = advice(order([{"sells": 10}], suppliers=WEEKLY, **MEDIAN).proposal).units_at_risk
    risks = advice(both(new={"launched_on": launch}).proposal)
    assert sorted(risks.units_at_risk) == pytest.approx([0, alone], abs=0.5)


@pytest.mark.parametrize(("launch", "old_stock"), [(40, 100), (40, 600), (None, 100)])
def test_the_plan_sells_and_buys_one_demand_once(launch, old_stock):
    series = *stores("old", old_stock), *stores("new")
    rows, _ = plan(*series, locations=CHAIN[:2], products=line(new={"launched_on": launch}))
    alone, _ = plan(*stores("A", old_stock), locations=CHAIN[:2])
    assert rows.sold_value.sum() + rows.lost_value.sum() == pytest.approx(DAYS * 10 * 10)
    assert rows.sold_value.sum() == pytest.approx(alone.sold_value.sum(), rel=0.03)
    assert rows.ordered_units.sum() == pytest.approx(alone.ordered_units.sum(), abs=60)
