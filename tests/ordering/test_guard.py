"""The guard and the evidence, where the forecast is wrong on purpose."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfill.ordering.explain.reasons import evidence
from tests.ordering.shop import order
from tests.ordering.test_position import perishable
from tests.ordering.test_properties import random_shop
from tests.ordering.test_warehouses import at, chain

ABSURD = {"sells": 1_000, "sold": [7] * 56}
"""It sells one a day, so its limit is 5 * 14 + 7 + 3."""
LIMIT = 80


def test_a_line_far_beyond_its_sales_is_cut_and_the_exception_has_both_figures():
    free = order([ABSURD], settings={"ordering": {"guard_factor": 0}})
    cut = order([ABSURD])

    assert (free.quantity > 900, free.kinds) == (True, [])
    assert (cut.quantity, cut.kinds, cut.decision.rules) == (LIMIT, ["guard"], "guard")
    assert cut.decision.guard_cut == free.quantity - LIMIT
    for words in (cut.exceptions.message.iloc[0], cut.decision.reason):
        assert f"{free.quantity:,.0f}" in words
        assert f"to {LIMIT}" in words


def test_a_stock_of_trifling_worth_is_no_case_for_the_guard():
    cheap = {"sells": 5, "sold": [1, *[0] * 12]}
    assert order([cheap]).kinds[0] == "guard"
    assert "guard" not in order([cheap | {"shops_weekly": 200}]).kinds


def test_daily_orders_cannot_creep_past_the_limit():
    earlier = [{"quantity": 30, "ordered_on": -1, "expected_on": 1}]
    assert order([ABSURD | {"on_hand": 45}], purchase_orders=earlier).quantity == LIMIT - 75


def test_a_large_delivery_that_comes_later_does_not_block_the_days_before_it():
    weekly = [{"lead_time_days": 2, "order_days": "Mon"}]
    late = [{"quantity": 5_000, "expected_on": 8}]
    outcome = order([{"sells": 10}], suppliers=weekly, purchase_orders=late)
    assert (outcome.quantity, outcome.kinds) == (pytest.approx(60, abs=2), [])


@pytest.mark.parametrize(
    ("sold", "most"),
    [([23, *[0] * 43], 35), ([1, *[0] * 14, 1, *[0] * 13], 5)],
    ids=["one sale of 23", "two units in 200 days"],
)
def test_a_rare_product_is_not_bought_by_the_hundred(sold, most):
    assert order([{"sells": 200, "sold": sold}]).quantity <= most


@pytest.mark.parametrize(
    "series",
    [
        {"sells": 0.05, "sold": [1, *[0] * 20, 1, *[0] * 15]},
        {"sells": 30, "sold": [0] * 4 + [210] * 8 + [0] * 44},
        {"sells": 30, "sold": [0] * 8 + [210] * 2 + [0] * 46},
        {"sells": 30, "sold": [70] * 30 + [0] * 12},
        {"sells": 30, "sold": [90], "age_days": 3},
        {"sells": 12, "sold": [7] * 56, "promoted_in_days": 3},
        {"sells": 12, "sold": [7] * 56, "growth": 4},
        {"sells": 100, "sold": [], "override_units": 900},
        {"sells": 30, "sold": [], "peers_weekly": 70, "promoted_in_days": 0},
    ],
    ids=[
        "slow", "back in season", "an early season", "long sold out", "new", "promotion", "growth",
        "override", "launch",
    ],
)  # fmt: skip
def test_what_sales_or_plans_support_is_not_cut(series):
    weekly = [{"lead_time_days": 2, "order_days": "Mon"}]
    outcome = order([series], suppliers=weekly)
    assert (outcome.quantity > 0, outcome.decision.guard_cut) == (True, 0)


def test_a_clearance_is_not_carried_over_a_lead_time_of_months():
    cleared = {"sells": 5_000, "sold": [1] * 24 + [200]}
    assert order([cleared], offers=[{"lead_time_days": 120}]).quantity == 5 * 224 + 200 + 3


def test_a_heap_that_spoils_tomorrow_blocks_no_order():
    outcome = perishable(2_000, (-29, 2_145))
    assert (outcome.quantity > 5, outcome.kinds) == (True, [])


def test_a_promotion_months_away_lifts_no_limit():
    assert order([ABSURD | {"promoted_in_days": 60}]).quantity == LIMIT


@pytest.mark.parametrize(
    ("offer", "quantity"), [({"pack_size": 48}, 96), ({"min_quantity": 500}, 500)]
)
def test_a_cut_line_keeps_to_the_pack_and_the_minimum(offer, quantity):
    assert order([ABSURD], offers=[offer]).quantity == quantity


def test_units_that_are_owed_come_on_top():
    assert order([ABSURD | {"reserved": 400}]).quantity >= 400 + LIMIT


def test_neither_a_top_up_nor_a_tier_gets_past_the_guard():
    honest = [{"sells": 1}]
    tiers = [{"unit_cost": 10}, {"unit_cost": 0.001, "from_quantity": 1_000}]
    assert 0 < order(honest, offers=tiers).quantity < LIMIT
    dear = order([ABSURD], suppliers=[{"lead_time_days": 2, "min_order_value": 5_000}])
    assert (dear.quantity, "supplier_minimum" in dear.kinds) == (0, True)


def test_a_minimum_worth_a_few_months_sales_can_still_be_met():
    terms = [{"lead_time_days": 2, "order_days": "Mon", "min_order_value": 1_000}]
    assert order([{"sells": 1}], suppliers=terms).quantity == 100


def test_a_faster_suppliers_line_shares_the_limit():
    offers = [{"lead_time_days": 9}, {"supplier": "Quick", "lead_time_days": 1, "unit_cost": 11}]
    outcome = order([ABSURD], offers=[offers[0] | {"priority": 1}, offers[1]])
    assert (outcome.decision.gap_quantity, outcome.quantity) == (LIMIT, LIMIT)
    assert outcome.kinds == ["guard"]


def test_transfers_are_guarded_and_a_warehouse_has_the_evidence_of_its_stores():
    outcome = chain(at("DC", 5_000, sold=[]), at("N", **ABSURD), at("S", sells=2))

    assert outcome.sent["N"] == LIMIT
    assert outcome.at("DC")[["sold_28_days", "sold_91_days"]].tolist() == [3 * 28, 3 * 91]
    assert outcome.at("DC").quantity == 0


def test_the_evidence_is_the_sales_of_28_and_91_days_and_of_the_covers_weeks_last_year():
    sold = [0] * 4 + [100, 200, 400] + [0] * 36 + [10] * 9 + [20] * 4
    weekly = [{"lead_time_days": 2, "order_days": "Mon"}]
    outcome = order([{"sells": 3, "on_hand": 10, "sold": sold}], suppliers=weekly)

    assert evidence(outcome.decision) == [
        ("Sold in the last 28 days", 80),
        ("Sold in the last 91 days", 170),
        ("Sold in the coming 2 weeks last year", 300),
        ("Weeks of cover after today's lines", (10 + outcome.quantity) / 20),
    ]


def test_what_is_not_known_is_blank_and_not_zero():
    decision = order([{"sold": [np.nan] * 40 + [0] * 16}]).decision
    assert [units for _, units in evidence(decision)] == [0, 0]


def test_no_more_is_lost_before_the_arrival_than_is_forecast():
    demand = order([{"sells": 0.5}]).proposal.demand
    demand.quantiles[:, :, -4:] = 100_000
    line = order(demand=demand, suppliers=[{"lead_time_days": 14}]).decision
    assert 0 < line.lost_before_arrival <= 7


@settings(max_examples=5)
@given(st.integers(0, 2**32))
def test_whatever_the_forecast_and_the_terms_no_line_goes_a_pack_beyond_its_limit(seed):
    shop = random_shop(seed)
    shop["series"] = [one | {"sells": 500, "sold": [one["sells"]] * 56} for one in shop["series"]]
    lines = order(**shop).orders
    # At most 30 a week sell, a cover is 6 weeks at most, a min_stock is 90 and 5 are owed.
    limit = 5 * (30 * 6 + 90 + 5) + 30 + 3 + 5
    assert (lines.quantity < limit + np.maximum(lines.pack_size, lines.min_quantity)).all()
