import numpy as np
import pandas as pd
import pytest

from nightfill.ordering.sourcing.lead_time_learning import ratio_quantiles
from tests.ordering.shop import deliveries, needing, order

SELLING = [{"sells": 10, "on_hand": 200}]
QUOTING_7 = [{"lead_time_days": 7, "order_days": "Mon"}]


def two_offers(acme, bolt):
    return [{"lead_time_days": 2} | acme, {"supplier": "Bolt", "lead_time_days": 2} | bolt]


def regular(acme, bolt, series=({"sells": 2},), **shop):
    return order(series, offers=two_offers(acme, bolt), **shop).decision.supplier


def test_suppliers_are_as_late_as_they_have_been():
    late = order(SELLING, suppliers=QUOTING_7, purchase_orders=deliveries([12, 13, 14, 15, 16] * 4))
    steady = order(SELLING, suppliers=[{"lead_time_days": 14, "order_days": "Mon"}])
    assert late.decision.cover_days == steady.decision.cover_days == 21
    assert steady.quantity + 5 < late.quantity < steady.quantity + 50
    assert "quoted as 7 days, is usually 14 and may reach" in late.decision.reason


def test_a_rare_delay_is_covered_for_its_days_and_no_more():
    def quantity(days_taken):
        history = deliveries(days_taken)
        return order([{"sells": 50}], suppliers=QUOTING_7, purchase_orders=history).quantity

    assert 2 * 50 < quantity(([7] * 19 + [11]) * 6) - quantity([7]) < 4 * 50 + 20


def test_one_late_delivery_widens_the_cover_but_does_not_replace_the_quote():
    outcome = order(SELLING, suppliers=QUOTING_7, purchase_orders=deliveries([16]))
    assert outcome.decision.lead_time_days == 7
    assert outcome.quantity > order(SELLING, suppliers=QUOTING_7).quantity


def test_the_lines_of_one_order_are_one_observation():
    outcome = order(SELLING, suppliers=QUOTING_7, purchase_orders=deliveries([16]) * 40)
    assert outcome.decision.lead_time_days == 7


def test_overdue_orders_count_as_late_before_they_arrive():
    overdue = [{"sku": "B", "quantity": 1, "ordered_on": -days} for days in (15, 16, 17)]
    assert (
        order(SELLING, suppliers=QUOTING_7, purchase_orders=overdue).decision.lead_time_days == 17
    )


def test_an_order_placed_for_a_later_date_is_not_late():
    ahead = [{"quantity": 1, "ordered_on": -days, "expected_on": 40} for days in (15, 16, 17)]
    assert order(SELLING, suppliers=QUOTING_7, purchase_orders=ahead).decision.lead_time_days == 7


def test_orders_that_are_not_due_yet_keep_the_quick_ones_from_setting_the_pace():
    ahead = [{"quantity": 1, "ordered_on": -days, "expected_on": 40} for days in range(15, 21)]
    history = deliveries([7, 7, 16, 16]) + ahead
    assert (
        order(SELLING, suppliers=QUOTING_7, purchase_orders=history).decision.lead_time_days == 16
    )


def test_a_past_closure_is_no_delay():
    closure = {"supplier": "Acme", "starts_on": -26, "ends_on": -18}
    outcome = order(
        SELLING, suppliers=QUOTING_7, purchase_orders=deliveries([16]), closures=[closure]
    )
    assert outcome.quantity == order(SELLING, suppliers=QUOTING_7).quantity


def test_the_quantiles_are_kaplan_meiers():
    # P(ratio > 1) = 4/5, P(ratio > 3) = 4/5 * 2/3, P(ratio > 4) = 4/15.
    seen = {"ratio": [1, 2, 3, 4, 5], "arrived": [True, False, True, True, True]}
    observations = pd.DataFrame(seen).assign(supplier="Acme", weight=1.0)
    quantiles = ratio_quantiles(observations, np.array([0.19, 0.21, 0.46, 0.47, 0.73, 0.74]))
    assert quantiles.loc["Acme"].tolist() == [1, 3, 3, 4, 4, 5]


def test_a_supplier_that_delivers_short_gets_a_larger_order():
    short = order([{"sells": 100}], purchase_orders=deliveries([2] * 30, received=80))
    assert short.quantity == pytest.approx(order([{"sells": 100}]).quantity / 0.82, rel=0.02)
    assert "delivers 82% of what is ordered" in short.decision.reason


def test_the_cheaper_of_two_like_offers_wins():
    assert regular({}, {"unit_cost": 9.9}) == "Bolt"


def test_a_lower_priority_wins_over_a_lower_cost():
    stocked = [{"sells": 2, "on_hand": 5}]
    outcome = order(
        stocked,
        offers=two_offers({"priority": 1}, {"priority": 2, "unit_cost": 5, "lead_time_days": 1}),
    )
    assert outcome.orders.supplier.tolist() == ["Acme"]


def test_priority_does_not_keep_a_shelf_empty():
    offers = two_offers({"priority": 1, "lead_time_days": 30}, {"priority": 2})
    assert "Bolt" in order([{"sells": 5}], offers=offers).orders.supplier.tolist()


def test_a_small_saving_does_not_pay_for_a_huge_pack():
    assert regular({}, {"unit_cost": 9.9, "pack_size": 500}) == "Acme"
    offers = two_offers({}, {"unit_cost": 9, "min_quantity": 50})
    assert needing(5, offers=offers).decision.supplier == "Acme"


def test_a_small_saving_does_not_pay_for_a_long_or_an_unreliable_lead_time():
    assert regular({}, {"unit_cost": 9.98, "lead_time_days": 50}) == "Acme"
    assert regular({"unit_cost": 9.98}, {}, purchase_orders=deliveries([2, 2, 20] * 5)) == "Bolt"


def test_a_dearer_supplier_does_not_get_the_order_because_it_is_its_day():
    suppliers = [{"order_days": "Thu"}, {"supplier": "Bolt"}]
    offers = two_offers({}, {"unit_cost": 12})
    assert order([{"sells": 10, "on_hand": 60}], offers=offers, suppliers=suppliers).quantity == 0


@pytest.mark.parametrize(("cost", "covers"), [(12, True), (21, False)])
def test_a_faster_dearer_supplier_covers_a_gap_when_that_pays(cost, covers):
    suppliers = [{"order_days": "Mon"}, {"supplier": "Bolt", "order_days": "Mon"}]
    offers = two_offers({"lead_time_days": 8}, {"unit_cost": cost})
    outcome = order([{"sells": 10}], offers=offers, suppliers=suppliers)
    assert outcome.decision.supplier == "Acme"
    assert 70 < outcome.decision.quantity < 100
    assert (55 < outcome.decision.gap_quantity < 75) == covers
    assert ("Bolt covers the gap" in outcome.decision.reason) == covers


def test_waiting_for_a_delivery_day_is_not_lateness():
    # Ordered on Mondays and quoted 2 days, it can only come on Friday, and always has.
    supplier = {"lead_time_days": 2, "delivery_days": "Fri"}
    outcome = order([{"sells": 10}], suppliers=[supplier], purchase_orders=deliveries([4] * 20))

    line = outcome.proposal.lines.iloc[0]
    assert (line.usual_days, line.slowest_days, line.lead_time_days) == (2, 2, 4)


def promised(days, taken, **more):
    """Return weekly deliveries that were promised in `days`, or had no date if that is None."""
    lines = deliveries(taken, **more)
    return [
        line | {"expected_on": None if days is None else line["ordered_on"] + days}
        for line in lines
    ]


def lead_days(quote, history, **rows):
    """Return the usual and the slowest lead time."""
    suppliers = [{"lead_time_days": quote}]
    line = order(SELLING, suppliers=suppliers, purchase_orders=history, **rows).proposal.lines
    return line.usual_days.iloc[0], line.slowest_days.iloc[0]


@pytest.mark.parametrize("promise", [7, None])
def test_one_products_shorter_quote_does_not_make_its_supplier_late(promise):
    skus = list("ABCDEFGH")
    history = [line for sku in skus for line in promised(promise, [7] * 20, sku=sku)]

    def others(quote):
        offers = [{"sku": sku, "lead_time_days": quote if sku == "A" else 7} for sku in skus]
        series = [{"sku": sku, "sells": 10} for sku in skus]
        return list(order(series, offers=offers, purchase_orders=history).decisions.quantity[1:])

    assert others(3) == others(7)


@pytest.mark.parametrize(("promise", "quote"), [(7, 21), (None, 21), (7, 3), (0, 7)])
def test_a_supplier_that_kept_its_word_is_believed_when_its_quote_changes(promise, quote):
    assert lead_days(quote, promised(promise, [7] * 20)) == (quote, quote)


def test_a_line_is_judged_by_the_offer_under_which_it_was_ordered():
    offers = [{"lead_time_days": 7, "valid_to": -2}, {"lead_time_days": 3, "valid_from": -1}]
    assert lead_days(3, deliveries([7] * 20), offers=offers) == (3, 3)
    assert lead_days(3, deliveries([15] * 20), offers=offers)[0] == 7


def test_lateness_against_an_earlier_promise_carries_over_to_a_shorter_quote():
    assert lead_days(3, promised(7, [15] * 20))[0] == 7


def test_dates_that_allow_for_lateness_do_not_hide_it():
    padded, first = promised(14, [14] * 24)[:20], promised(7, [14] * 24)[20:]
    assert lead_days(7, padded + first)[0] == 14


def test_dates_that_were_entered_on_arrival_do_not_hide_lateness():
    history = deliveries([12, 13, 14, 15, 16] * 4)
    revised = [line | {"expected_on": line["received_on"]} for line in history]
    assert lead_days(7, revised) == lead_days(7, history)


def with_minimum(terms, skus="A", other=None, series=None, **rows):
    """Order where Bolt is 4% cheaper than Acme, on some terms."""
    offers = [
        line for sku in skus for line in two_offers({"sku": sku}, {"sku": sku, "unit_cost": 9.6})
    ]
    suppliers = [other or {}, {"supplier": "Bolt"} | terms]
    series = [{"sku": sku} | (series or {"sells": 3}) for sku in skus]
    return order(series, offers=offers, suppliers=suppliers, **rows)


@pytest.mark.parametrize("terms", [{"min_order_value": 20_000}, {"order_cost": 500}])
def test_a_small_saving_does_not_pay_for_a_large_minimum_or_order_cost(terms):
    outcome = with_minimum(terms)
    assert outcome.orders.supplier.tolist() == ["Acme"]
    assert outcome.quantity == order([{"sells": 3}]).quantity
    assert "Bolt is cheaper, but not with its minimum" in outcome.decision.reason


def test_a_need_is_not_bought_up_to_a_cheaper_suppliers_minimum():
    outcome = with_minimum(
        {"min_order_value": 20_000}, series={"sells": 0}, limits=[{"min_stock": 22}]
    )
    assert outcome.orders[["supplier", "quantity"]].to_numpy().tolist() == [["Acme", 22]]


def test_a_minimum_that_the_products_reach_together_is_no_obstacle():
    assert set(with_minimum({"min_order_value": 6000}).orders.supplier) == {"Acme"}
    assert set(with_minimum({"min_order_value": 6000}, "ABCDEFGHIJ").orders.supplier) == {"Bolt"}


def test_two_small_baskets_join_and_do_not_change_places():
    offers = two_offers({}, {"unit_cost": 9.99}) + two_offers(
        {"sku": "B", "unit_cost": 9.99}, {"sku": "B"}
    )
    suppliers = [{"supplier": name, "min_order_value": 2500} for name in ("Acme", "Bolt")]
    series = [{"sku": sku, "sells": 3} for sku in "AB"]
    assert order(series, offers=offers, suppliers=suppliers).decisions.supplier.nunique() == 1
