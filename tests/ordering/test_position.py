from dataclasses import replace

import numpy as np
import pytest

from tests.ordering.shop import needing, order, poisson


def test_open_orders_are_supply():
    assert needing(18, purchase_orders=[{"quantity": 15, "expected_on": 1}]).quantity == 3


@pytest.mark.parametrize("status", ["draft", "cancelled", "closed"])
def test_only_an_open_line_is_supply(status):
    line = {"quantity": 15, "expected_on": 1, "status": status}
    assert needing(18, purchase_orders=[line]).quantity == 18


def test_a_line_without_a_date_is_due_after_its_lead_time():
    outcome = needing(18, purchase_orders=[{"quantity": 15}])
    assert (outcome.quantity, outcome.kinds) == (3, [])


@pytest.mark.parametrize(("days_overdue", "quantity"), [(7, 3), (16, 3), (17, 18)])
def test_late_is_not_cancelled(days_overdue, quantity):
    line = {"quantity": 15, "ordered_on": -days_overdue - 2, "expected_on": -days_overdue}
    outcome = needing(18, purchase_orders=[line])
    assert (outcome.quantity, outcome.kinds) == (quantity, ["overdue"])
    assert ("no longer" in outcome.exceptions.message.iloc[0]) == (quantity == 18)


@pytest.mark.parametrize(("received_on", "position"), [(-1, 19), (-2, 4)])
@pytest.mark.parametrize("status", ["open", "closed"])
def test_a_receipt_is_counted_once(received_on, position, status):
    line = {"ordered_on": -4, "quantity": 15, "received": 15, "received_on": received_on}
    outcome = order(stock=[{"date": -2, "on_hand": 4}], purchase_orders=[line | {"status": status}])
    assert outcome.decision.position == position


def test_sales_since_the_count_and_reserved_units_leave_the_position():
    stock = [{"date": -3, "on_hand": 12, "reserved": 2}, {"date": -3, "on_hand": 8}]
    sales = [{"date": day, "quantity": 3} for day in (-3, -2, -1)]
    assert order(stock=stock, sales=sales).decision.position == 12


def test_sold_out_is_not_unchanged():
    stock = [{"date": -2, "on_hand": 6}, {"date": -1, "sku": "other", "on_hand": 1}]
    assert needing(10, stock=stock).quantity == 10


def test_negative_stock_is_a_counting_error():
    outcome = needing(10, series=[{"on_hand": -4}])
    assert (outcome.quantity, outcome.kinds) == (10, ["negative_stock"])


def test_units_are_converted_once():
    outcome = needing(
        125,
        offers=[{"unit_cost": 250, "price_per": 100}],
        purchase_orders=[{"quantity": 10, "unit_size": 12, "expected_on": 1}],
    )
    assert outcome.decision[["on_order", "quantity", "unit_cost"]].tolist() == [120, 5, 2.5]


def test_what_is_still_to_arrive_is_counted_per_line():
    over_received = {"quantity": 10, "received": 16, "ordered_on": -9, "received_on": -7}
    untouched = {"order_id": "PO-2", "quantity": 10, "expected_on": 1}
    assert order(purchase_orders=[over_received, untouched]).decision.position == 10


def test_supply_that_comes_too_late_does_not_cover_the_gap():
    outcome = order([{"sells": 10}], purchase_orders=[{"quantity": 500, "expected_on": 60}])
    assert outcome.quantity == order([{"sells": 10}]).quantity > 10
    assert outcome.decision.on_order == 0


def test_supply_late_in_the_cover_leaves_the_days_before_it_to_fill():
    outcome = order(
        [{"sells": 10}],
        suppliers=[{"lead_time_days": 2, "order_days": "Mon"}],
        purchase_orders=[{"quantity": 500, "expected_on": 7}],
    )
    assert 50 <= outcome.quantity <= 75


def test_a_live_run_counts_todays_orders_and_a_backfill_drops_them():
    today = [{"quantity": 15, "ordered_on": 0, "expected_on": 2}]
    assert needing(18, purchase_orders=today).quantity == 3
    assert needing(18, purchase_orders=today, rewind=True).quantity == 18


def test_a_backfill_reopens_the_lines_received_since():
    line = {"quantity": 15, "expected_on": 1, "received": 9, "received_on": 30, "status": "closed"}
    assert needing(18, purchase_orders=[line], rewind=True).quantity == 3


def test_the_old_stock_counts_against_a_successors_need():
    outcome = order(
        [{"sku": "new"}, {"sku": "old", "on_hand": 4}, {"sku": "older", "on_hand": 3}],
        products=[
            {"sku": "new", "replaces": "old"},
            {"sku": "old", "replaces": "older", "discontinued_on": 1},
            {"sku": "older", "discontinued_on": -90},
        ],
        limits=[{"sku": "new", "min_stock": 10}],
    )
    assert outcome.quantities == {"new": 3, "old": 0, "older": 0}
    assert "the product that it replaces" in outcome.decision.reason


def test_a_stale_line_is_held():
    outcome = order([{"sells": 10, "stale": True}])
    assert (outcome.quantity, outcome.decision.rules) == (0, "held")


def test_what_arrived_before_a_line_was_cancelled_is_in_the_position():
    line = {"quantity": 40, "received": 15, "ordered_on": -3, "received_on": -1}
    outcome = needing(
        18, stock=[{"on_hand": 0, "date": -2}], purchase_orders=[line | {"status": "cancelled"}]
    )
    assert (outcome.quantity, outcome.kinds) == (3, [])


@pytest.mark.parametrize("owed", [1, 3, 30])
@pytest.mark.parametrize(
    "limits", [[], [{"min_stock": 0, "max_stock": 0}]], ids=["free", "to order"]
)
def test_units_owed_to_customers_are_bought_in_full(owed, limits):
    outcome = order([{"reserved": owed}], limits=limits)
    assert (outcome.quantity, outcome.kinds) == (owed, [])


def test_a_delisted_product_that_outsold_its_count_is_not_bought():
    miscounted = {"stock": [{"date": -2, "on_hand": 1}], "sales": [{"quantity": 4}]}
    assert order(limits=[{"max_stock": 0}], **miscounted).quantity == 0


@pytest.mark.parametrize(
    "obstacle",
    [
        {"offers": [{"sku": "other"}]},
        {"products": [{"discontinued_on": -1}]},
        {"offers": [{"pack_size": 6}], "limits": [{"max_stock": 0}]},
    ],
)
def test_owed_units_that_cannot_be_bought_need_a_person(obstacle):
    outcome = order([{"reserved": 3}], **obstacle)
    assert (outcome.quantity, outcome.kinds[0]) == (0, "owed_uncovered")
    assert outcome.exceptions.message.iloc[0].startswith("Customers are owed 3 more")


@pytest.mark.parametrize(("listed", "expected"), [(0, 8), (5, 8), (15, 5)])
def test_units_that_the_count_shows_on_order_count_once(listed, expected):
    lines = [{"quantity": listed}] * bool(listed)
    assert (
        needing(20, stock=[{"on_hand": 0, "on_order": 12}], purchase_orders=lines).quantity
        == expected
    )


def perishable(on_hand, *receipts):
    lines = [
        {"ordered_on": day - 2, "received_on": day, "quantity": units, "status": "closed"}
        for day, units in receipts
    ]
    series = [{"sells": 5, "on_hand": on_hand}]
    return order(series, products=[{"shelf_life_days": 30}], purchase_orders=lines)


def test_stock_that_spoils_before_the_delivery_does_not_count():
    assert perishable(100, (-29, 245)).quantity == pytest.approx(perishable(0).quantity, abs=1)
    assert perishable(0).quantity > 5


def test_the_stock_on_hand_is_what_came_last():
    assert perishable(100, (-29, 245), (-5, 100)).quantity == 0
    partly_old = perishable(100, (-29, 245), (-5, 12)).quantity
    assert perishable(20, (-5, 20)).quantity <= partly_old < perishable(0).quantity
    assert partly_old > 0


def test_stock_long_after_the_last_known_delivery_is_not_taken_for_spoiled():
    assert perishable(100, (-90, 245)).quantity == 0


DEPOT = [{"location": "depot"}, {"location": "shop", "supplied_by": "depot", "lead_time_days": 1}]


@pytest.mark.parametrize("limits", [[], [{"location": "shop", "max_stock": 0}]])
def test_a_warehouse_buys_what_its_stores_owe(limits):
    series = [{"location": "depot"}, {"location": "shop", "reserved": 3}]
    assert order(series, locations=DEPOT, limits=limits).quantity == 3


@pytest.mark.parametrize(("on_hand", "expected"), [(0, 12), (5, 7)])
def test_a_warehouse_buys_enough_to_send_an_inner_pack(on_hand, expected):
    series = [{"location": "depot", "on_hand": on_hand}, {"location": "shop", "sells": 0.3}]
    outcome = order(series, locations=DEPOT, products=[{"inner_pack": 12}])
    assert outcome.quantity == expected
    assert f"It takes {expected} to fill an inner pack." in outcome.at("depot").reason


def test_the_last_unit_owed_is_certain_to_sell_where_no_demand_is_forecast():
    none = poisson([0])
    none = replace(none, quantiles=np.full_like(none.quantiles, -0.5))
    decision = order([{"reserved": 3}], demand=none).decision
    assert (decision.ideal_quantity, decision.safety_stock) == (3, 0)


def test_a_pack_that_gains_next_to_nothing_is_not_added_to_todays_order():
    series = [{"sku": str(n), "sells": 7 + n / 100, "on_hand": 20} for n in range(300)]
    offers = [{"sku": one["sku"], "pack_size": 10} for one in series]

    def further(ordered_on):
        line = {"quantity": 15, "ordered_on": ordered_on, "expected_on": 2}
        lines = [line | {"sku": one["sku"]} for one in series]
        return order(series, offers=offers, purchase_orders=lines).decisions

    earlier, today = further(-1), further(0)
    slight = (earlier.quantity > 0) & (earlier.gain < 1e-4 * earlier.value)
    assert 0 < slight.sum() < (earlier.quantity > 0).sum()
    assert today.quantity.tolist() == earlier.quantity.mask(slight, 0).tolist()
