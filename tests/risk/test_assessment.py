"""The chance of running out by the distributions, and what the buyer is told to do."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from nightfill.ordering import schemas
from nightfill.ordering.inventory.purchases import purchases_on
from nightfill.ordering.risk import actions
from nightfill.ordering.risk.assessment import assess
from nightfill.ordering.sourcing.lead_time_learning import observe
from tests.ordering.shop import MONDAY, check, deliveries, on, order, poisson, table

NEXT_IN_10_DAYS = [{"lead_time_days": 9, "order_days": "Tue"}]
QUICK = {"supplier": "Quick", "unit_cost": 12, "lead_time_days": 2, "pack_size": 6, "priority": 2}
TWO_OFFERS = [{"priority": 1}, QUICK]
CHAIN = [
    {"location": "DC", "holds_stock": 1},
    {"location": "N", "holds_stock": 1, "supplied_by": "DC", "lead_time_days": 2},
]


def risks(*series, **rows):
    """Assess series that sell 10 a day at a margin of 10, with no order possible tonight."""
    rows.setdefault("suppliers", NEXT_IN_10_DAYS)
    proposal = order([{"sells": 10} | one for one in series], **rows).proposal
    return advice(proposal, rows.get("purchase_orders", ()))


def advice(proposal, purchase_orders=()):
    terms = proposal.network.terms
    purchases = purchases_on(terms, MONDAY, table("purchase_orders", purchase_orders))
    record = observe(terms, MONDAY, purchases).performance(terms.ordering.quote_weight)
    assessment = assess(proposal, record)
    check(assessment.risks, schemas.ASSESSED_SERIES)
    check(assessment.deliveries, schemas.ARRIVALS)
    return check(actions.advise(assessment, proposal, 0.3), schemas.RISKS)


def withheld(proposal):
    """Return the proposal as a spent budget leaves it."""
    return replace(proposal, lines=proposal.lines.assign(quantity=0.0))


def risk(on_hand, **rows):
    return risks({"on_hand": on_hand}, **rows).iloc[0]


def due(day, quantity=200, ordered_on=None):
    ordered_on = day - 9 if ordered_on is None else ordered_on
    return {"order_id": "PO-7", "ordered_on": ordered_on, "expected_on": day, "quantity": quantity}


def test_with_nothing_under_way_the_chance_is_that_of_selling_the_whole_stock():
    stocks = np.array([80, 95, 100, 110, 120, 130])
    rows = risks(*({"sku": str(stock), "on_hand": stock} for stock in stocks))

    assert set(rows.horizon_days) == {10}
    np.testing.assert_allclose(rows.probability, stats.poisson.sf(stocks - 1, 100), atol=0.01)
    lost = [stats.poisson.expect(lambda n, s=s: np.maximum(n - s, 0), (100,)) for s in stocks]
    np.testing.assert_allclose(rows.margin_at_risk, 10 * np.array(lost), rtol=0.05, atol=0.5)


def test_a_wait_shorter_than_the_forecasts_first_week_has_its_share_of_the_weeks_sales():
    sells, stocks = np.array([0.02, 0.05, 0.1, 0.3, 10]), np.array([1, 1, 1, 2, 33])
    full = poisson(sells)
    weeks = full.horizons >= 7
    rows = risks(
        *({"sku": str(sku), "on_hand": stock} for sku, stock in enumerate(stocks)),
        demand=replace(full, horizons=full.horizons[weeks], quantiles=full.quantiles[:, weeks]),
        suppliers=[{"lead_time_days": 2, "order_days": "Tue"}],
    )
    assert set(rows.horizon_days) == {3}
    np.testing.assert_allclose(rows.probability, stats.poisson.sf(stocks - 1, 3 * sells), atol=0.03)


def test_running_out_before_a_delivery_and_after_it_both_count():
    demand = np.random.default_rng(0).poisson(10, (100_000, 10)).cumsum(axis=1)
    simulated = ((demand[:, 3] >= 45) | (demand[:, 9] >= 107)).mean()

    row = risk(45, purchase_orders=[due(4, quantity=62)])
    assert row.probability == pytest.approx(simulated, abs=0.04)


def test_ample_stock_has_no_risk_no_date_and_no_action():
    rows = risks({"on_hand": 1_000})

    assert (rows.probability[0], rows.margin_at_risk[0], rows.action[0]) == (0, 0, "")
    assert rows.runs_out_on.isna().all()
    assert actions.exceptions(rows).empty


def test_an_empty_shelf_that_nobody_asks_for_does_not_run_out():
    assert risks({"sells": 0}).probability[0] == 0


def test_the_date_follows_the_days_on_which_it_sells():
    assert risk(35).runs_out_on.date() == on(3)
    weekend = {"on_hand": 35, "sells": [0, 0, 0, 0, 0, 70, 0]}
    assert risks(weekend).runs_out_on[0].date() == on(5)


def test_stock_that_spoils_runs_out_however_much_there_is():
    row = risk(1_000, products=[{"shelf_life_days": 8}])

    assert row.probability == pytest.approx(1)
    assert "It spoils after 8 days." in row.advice


def test_a_supplier_that_has_been_late_raises_the_risk_of_the_same_open_order():
    punctual, erratic = (
        risk(50, purchase_orders=[due(2), *deliveries(days)]).probability
        for days in ([9] * 20, [9, 9, 9, 15, 16] * 4)
    )
    assert punctual < 0.01
    assert 0.25 < erratic < 0.55


def test_the_longer_an_order_is_overdue_the_less_it_is_counted_on():
    chances = [risk(45, purchase_orders=[due(day)]).probability for day in (0, -2, -10)]

    assert chances[0] == 0
    assert 0.03 < chances[1] < 0.3 < chances[2]


def test_tonights_order_is_supply_but_may_be_late():
    weekly = [{"lead_time_days": 4, "order_days": "Mon"}]
    punctual, erratic = (
        risk(65, suppliers=weekly, purchase_orders=deliveries(days))
        for days in ([4] * 20, [4, 4, 4, 4, 9] * 4)
    )
    assert (punctual.horizon_days, erratic.horizon_days) == (4, 11)
    assert punctual.probability < 0.01
    assert 0.1 < erratic.probability < 0.35


def test_an_order_that_comes_too_late_is_named_for_expediting():
    rows = risks({"on_hand": 25}, purchase_orders=[due(7)])

    row, [exception] = rows.iloc[0], actions.exceptions(rows).itertuples()
    assert (row.action, row.action_supplier, row.action_order_id) == ("expedite", "Acme", "PO-7")
    assert row.units_at_risk == pytest.approx(45, abs=1)
    assert (exception.kind, exception.money_at_risk) == ("backorder_risk", row.margin_at_risk)
    assert exception.message == (
        "The chance of running out is 100%, most likely on 2026-06-03, and 45 units of sales are "
        "at risk. Expedite order PO-7 from Acme: its 200 are due on 2026-06-08."
    )


def test_an_order_that_comes_in_time_is_not_the_one_to_expedite():
    lines = [due(1, quantity=10) | {"order_id": "PO-1"}, due(8)]
    assert risk(35, purchase_orders=lines).action_order_id == "PO-7"


def test_an_order_too_small_to_matter_is_not_the_one_to_expedite():
    crumb = due(3, quantity=1) | {"order_id": "PO-1"}
    alone, beside = (risk(25, purchase_orders=lines) for lines in ([crumb], [crumb, due(8)]))

    assert (alone.action, alone.action_order_id) == ("order", "")
    assert (beside.action, beside.action_order_id) == ("expedite", "PO-7")


def bridged(on_hand, **rows):
    rows = {"offers": TWO_OFFERS, "suppliers": NEXT_IN_10_DAYS} | rows
    return order([{"sells": 10, "on_hand": on_hand}], **rows).proposal


def test_a_faster_supplier_that_the_policy_would_not_buy_from_today_is_no_remedy():
    proposal = bridged(55)
    assert not proposal.lines.gap.any()
    assert advice(proposal).action[0] != "buy"
    far_off = advice(bridged(150, suppliers=[{"lead_time_days": 30}])).iloc[0]
    assert (far_off.action, "A faster supplier can wait" in far_off.advice) == ("", True)


def test_a_faster_supplier_that_was_withheld_is_named_with_its_price_and_whole_packs():
    proposal = bridged(5)
    (gap,) = proposal.lines.quantity[proposal.lines.gap]
    row = advice(withheld(proposal)).iloc[0]

    assert (row.action, row.action_supplier, row.action_quantity) == ("buy", "Quick", gap)
    assert gap % 12 == 0 < gap
    assert "it can deliver on 2026-06-03, at 12 a unit against 10" in row.advice


def test_what_tonights_orders_already_buy_from_a_faster_supplier_is_not_bought_twice():
    row = risk(0, offers=TWO_OFFERS)

    assert (row.action != "buy", "Quick" in row.advice) == (True, False)


def test_a_faster_supplier_is_asked_only_for_what_is_wanted_after_it_has_come():
    # Of the 75 units at risk, 10 are wanted before tomorrow's order from it could come.
    offers = [{"priority": 1}, QUICK | {"lead_time_days": 8}]
    proposal = order(
        [{"sells": 10, "on_hand": 25}], offers=offers, suppliers=NEXT_IN_10_DAYS
    ).proposal
    row = advice(withheld(proposal)).iloc[0]

    assert (row.units_at_risk, row.action_quantity) == (pytest.approx(75, abs=0.1), 12)


@pytest.mark.parametrize(
    ("offer", "rows"),
    [
        ({"unit_cost": 25}, {}),
        ({"min_quantity": 6_000}, {}),
        ({}, {"limits": [{"max_stock": 57}]}),
        ({"lead_time_days": 15}, {"purchase_orders": [due(25, ordered_on=-1)]}),
    ],
    ids=["dearer than a lost sale", "huge minimum", "no room for a pack", "after the next order"],
)
def test_another_supplier_is_not_named_where_it_would_not_help_or_pay(offer, rows):
    row = risk(55, offers=[{"priority": 1}, QUICK | offer], **rows)

    assert row.action != "buy"
    assert "Quick" not in row.advice


def test_with_weeks_of_notice_expediting_comes_before_paying_more():
    slow = [{"lead_time_days": 30, "order_days": "Tue"}]
    lines = [due(25, ordered_on=-5)]
    soon, later = (
        advice(withheld(bridged(stock, suppliers=slow, purchase_orders=lines)), lines).iloc[0]
        for stock in (10, 150)
    )
    assert (soon.action, later.action) == ("buy", "expedite")
    assert "Or expedite order PO-7" in soon.advice


def test_the_quantity_to_buy_keeps_to_the_max_stock():
    rows = risks(
        {"on_hand": 55},
        {"sku": "B", "on_hand": 70},
        limits=[{"sku": sku, "max_stock": 70} for sku in "AB"],
        suppliers=[{"lead_time_days": 4, "order_days": "Sun"}],
    )

    assert list(rows.action_quantity) == [15, 0]
    assert list(rows.action) == ["order", ""]


def test_nobody_is_told_to_expedite_an_order_that_is_not_placed():
    rows = risks({"on_hand": 25}, suppliers=[{"lead_time_days": 70}])

    assert (rows.probability[0], rows.action[0]) == (pytest.approx(1), "")
    assert actions.exceptions(rows).empty


def test_an_extra_order_is_advised_for_the_sales_that_it_would_come_in_time_for():
    row = risk(5, suppliers=[{"lead_time_days": 4, "order_days": "Thu"}])

    assert (row.action, f"{row.action_due_on:%F}") == ("order", "2026-06-05")
    assert 30 <= row.action_quantity < 60, "three days' sales, and their safety stock"
    assert row.advice.endswith(
        "arrive on 2026-06-05, and the next regular one comes on 2026-06-08."
    )


def test_a_closed_supplier_is_asked_for_no_extra_delivery():
    closed = [{"supplier": "Acme", "starts_on": 0, "ends_on": 20}]
    assert risk(5, suppliers=[{"lead_time_days": 2}], closures=closed).action == ""


def test_a_risk_within_the_service_level_that_was_set_is_accepted():
    rows = {"purchase_orders": [due(7)]}
    lax, strict = (risk(70, limits=[{"service_level": level}], **rows) for level in (0.3, 0.95))
    assert lax.probability == strict.probability > 0.3
    assert (lax.action, strict.action) == ("", "expedite")


def test_the_stores_that_wait_for_a_warehouses_order_add_nothing_to_its_exception():
    series = {"location": "DC", "sells": 0}, {"location": "N", "on_hand": 5}
    rows = risks(*series, locations=CHAIN, purchase_orders=[due(6) | {"location": "DC"}])

    assert list(rows.action_order_id) == ["PO-7", "PO-7"]
    assert list(actions.exceptions(rows).location) == ["DC"]


@pytest.mark.parametrize(
    "rows",
    [{"offers": []}, {"limits": [{"max_stock": 0}]}, {"products": [{"discontinued_on": 8}]}],
    ids=["no offer", "delisted", "discontinued"],
)
def test_what_cannot_or_should_not_be_bought_has_its_risk_but_no_action(rows):
    row = risk(5, **rows)
    assert (row.probability, row.action) == (pytest.approx(1), "")


def test_a_stale_location_has_no_probability():
    assert risks({"stale": True}).probability.isna().all()


def test_a_store_whose_warehouse_is_empty_waits_for_the_warehouses_delivery():
    def store(in_warehouse):
        series = (
            {"location": "DC", "sells": 0, "on_hand": in_warehouse},
            {"location": "N", "on_hand": 45},
        )
        return risks(*series, locations=CHAIN, purchase_orders=[due(6) | {"location": "DC"}]).iloc[
            1
        ]

    supplied, starved = store(1_000), store(0)
    assert (supplied.horizon_days, supplied.action) == (2, "")
    assert (starved.horizon_days, starved.action_order_id) == (9, "PO-7")
    assert "DC has none left to send" in starved.advice
    assert starved.advice.endswith("Send it on as soon as it comes.")


def test_a_replaced_product_that_is_sent_in_its_successors_place_is_supply():
    rows = risks(
        {"sku": "New", "location": "DC", "sells": 0},
        {"sku": "New", "location": "N", "on_hand": 45},
        {"sku": "Old", "location": "DC", "sells": 0, "on_hand": 1_000},
        {"sku": "Old", "location": "N", "sells": 0},
        locations=CHAIN,
        offers=[{"sku": "New"}],
        products=[{"sku": "New", "replaces": "Old"}, {"sku": "Old", "discontinued_on": -5}],
    )
    assert (rows.horizon_days[1], rows.probability[1], rows.action[1]) == (2, 0, "")


def test_a_transfer_without_a_number_is_named_by_its_source():
    rows = risks(
        {"location": "DC", "sells": 0, "on_hand": 1_000},
        {"location": "N", "on_hand": 5},
        locations=CHAIN,
        transfers=[{"source": "DC", "location": "N", "quantity": 30, "expected_on": 1}],
    )
    assert "Expedite the transfer from DC: its 30 are due on 2026-06-02." in rows.advice[1]


@settings(max_examples=3)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 150)), min_size=2, max_size=5))
def test_a_series_risk_does_not_depend_on_its_neighbours(figures):
    series = [{"sku": f"S{n}", "sells": a, "on_hand": b} for n, (a, b) in enumerate(figures)]
    lines = [due(3, 20) | {"sku": one["sku"]} for one in series]

    together = risks(*series, purchase_orders=lines)
    alone = risks(series[-1], purchase_orders=lines)
    assert together[-1:].reset_index(drop=True).equals(alone)
    assert together.probability.between(0, 1).all()
