import pytest

from nightfill.core.errors import InputError
from tests.ordering.shop import needing, on, order

TIERS = [{"unit_cost": 10}, {"unit_cost": 9, "from_quantity": 100}]


@pytest.mark.parametrize(
    ("need", "pack", "quantity"), [(60, 25, 75), (200, 12, 204), (40, 10, 40), (0.9, 0.3, 0.9)]
)
def test_packs_round_up_once(need, pack, quantity):
    assert needing(need, offers=[{"pack_size": pack}]).quantity == quantity


def test_a_minimum_and_a_pack_both_hold():
    outcome = needing(45, offers=[{"pack_size": 12, "min_quantity": 50}])
    assert (outcome.quantity, outcome.decision.rules) == (60, "min_stock,pack,min_quantity")


def test_beyond_a_need_a_pack_is_bought_only_if_it_pays():
    outcome = order([{"sells": 0.02, "on_hand": 1}], offers=[{"pack_size": 500}])
    assert outcome.quantity == 0
    assert order([{"sells": 2}], offers=[{"pack_size": 500}]).quantity == 500


def test_a_maximum_is_hard():
    outcome = needing(5, max_stock=10, offers=[{"pack_size": 24}])
    assert (outcome.quantity, outcome.kinds) == (0, ["max_stock"])
    assert "pack size of 24" in outcome.exceptions.message.iloc[0]
    assert "max_stock of 10" in outcome.exceptions.message.iloc[0]


def test_a_maximum_wins_over_a_min_stock_and_says_so():
    outcome = needing(10, max_stock=11, offers=[{"pack_size": 4}])
    assert (outcome.quantity, outcome.kinds) == (8, ["max_stock"])


def test_a_maximum_of_0_delists_without_an_exception():
    outcome = order([{"sells": 10}], limits=[{"max_stock": 0}])
    assert (outcome.quantity, outcome.kinds) == (0, [])


def test_a_row_with_a_location_wins():
    outcome = order(
        [{"location": "north"}, {"location": "south"}],
        limits=[{"min_stock": 5}, {"location": "south", "min_stock": 2}],
        offers=[{"unit_cost": 8}, {"location": "south", "unit_cost": 11}],
    )
    assert outcome.orders[["quantity", "unit_cost"]].to_numpy().tolist() == [[5, 8], [2, 11]]


@pytest.mark.parametrize(
    ("terms", "supplier"),
    [({}, "Bolt"), ({"valid_to": -1}, "Acme"), ({"pack_size": 24}, "Acme")],
    ids=["usable", "expired", "over the maximum"],
)
def test_another_suppliers_general_offer_stands_in_where_the_locations_own_fails(terms, supplier):
    own = {"supplier": "Bolt", "location": "south", "unit_cost": 12, "lead_time_days": 2} | terms
    offers = [{"priority": 1}, own]
    outcome = needing(5, max_stock=10, series=[{"location": "south"}], offers=offers)
    assert outcome.orders.supplier.tolist() == [supplier]


@pytest.mark.parametrize(("need", "line"), [(95, [104, 9]), (105, [112, 9]), (3, [16, 10])])
def test_a_price_tier_keeps_the_terms_that_it_leaves_blank(need, line):
    terms = {"pack_size": 8, "min_quantity": 10, "lead_time_days": 5, "priority": 1}
    offers = [TIERS[1], TIERS[0] | terms | {"supplier_sku": "x1"}]
    ordered = needing(need, offers=offers, suppliers=[]).orders.iloc[0]
    assert ordered[["quantity", "unit_cost", "supplier_sku"]].tolist() == [*line, "x1"]
    assert ordered.expected_on.date() == on(5)


def test_a_price_tier_takes_no_terms_from_an_expired_offer():
    assert needing(101, offers=[{"pack_size": 8, "valid_to": -1}, TIERS[1]]).quantity == 101


@pytest.mark.parametrize("tiers", [TIERS, TIERS[::-1]])
@pytest.mark.parametrize(
    ("need", "line"), [(95, [100, 9]), (91, [100, 9]), (60, [60, 10]), (130, [130, 9])]
)
def test_the_price_tier_follows_the_final_quantity(tiers, need, line):
    assert needing(need, offers=tiers).decision[["quantity", "unit_cost"]].tolist() == line


def test_a_tier_beyond_the_maximum_is_not_reached():
    outcome = needing(95, max_stock=99, offers=TIERS)
    assert outcome.decision[["quantity", "unit_cost"]].tolist() == [95, 10]


def test_a_tier_is_worth_reaching_only_where_the_extra_units_sell_soon():
    assert order([{"sells": 5}], offers=TIERS).quantity == 100
    assert 0 < order([{"sells": 0.05}], offers=TIERS).quantity < 5


def test_a_cost_of_0_is_a_mistake():
    outcome = order([{"sells": 10}], offers=[{"unit_cost": 0}])
    assert (outcome.quantity, outcome.kinds) == (0, ["zero_cost"])


def test_an_offer_is_used_whole_and_only_while_valid():
    expired = {"unit_cost": 5, "pack_size": 10, "lead_time_days": 1, "valid_to": -1}
    not_yet = {"unit_cost": 4, "valid_from": 1}
    other = {"supplier": "Bolt", "unit_cost": 12, "pack_size": 6, "lead_time_days": 9}
    line = needing(5, offers=[expired, not_yet, other]).orders.iloc[0]
    assert line[["supplier", "unit_cost", "quantity"]].tolist() == ["Bolt", 12, 6]
    assert line.expected_on.date() == on(9)
    alone = needing(5, offers=[expired])
    assert (alone.quantity, alone.kinds) == (0, ["no_offer"])
    assert needing(5, offers=[expired | {"valid_to": 0}]).quantity == 10


def test_of_two_valid_prices_the_newer_holds():
    offers = [{"unit_cost": 10, "valid_from": -300}, {"unit_cost": 11, "valid_from": -3}]
    assert needing(5, offers=offers).decision.unit_cost == 11


def test_no_supplier_is_not_no_need():
    series = [{"sku": "slow", "sells": 1}, {"sku": "fast", "sells": 9}, {"sku": "dead"}]
    exceptions = order(series, offers=[]).exceptions.set_index("sku")
    assert exceptions.kind.to_dict() == {"slow": "no_offer", "fast": "no_offer"}
    assert exceptions.money_at_risk.fast == 9 * exceptions.money_at_risk.slow > 0


def test_a_product_without_an_offer_still_shows_its_forecast():
    decision = order([{"sells": 2}], offers=[]).decision
    assert decision[["forecast", "cover_days"]].tolist() == [56, 28]


def test_costs_are_converted_to_the_shops_currency():
    settings = {"currencies": {"shop": "EUR", "rates": {"USD": 0.8}}}
    offers = [{"unit_cost": 12, "currency": "USD"}, {"supplier": "Bolt", "lead_time_days": 2}]
    line = needing(5, offers=offers, settings=settings).orders.iloc[0]
    assert line[["currency", "supplier_unit_cost", "unit_cost", "value"]].tolist() == [
        "USD",
        12,
        9.6,
        48,
    ]


def test_a_currency_without_a_rate_is_refused():
    with pytest.raises(InputError, match='no rate for "USD"'):
        order(offers=[{"currency": "USD"}])


def test_an_offer_without_a_lead_time_is_refused():
    with pytest.raises(InputError, match='"Acme" has no lead time for sku "A"'):
        order(suppliers=[])


def test_tax_is_no_part_of_the_margin():
    outcome = order([{"price": 24}], products=[{"tax_rate": 0.2}])
    assert outcome.decision.shortage_cost == 10


def test_a_loss_leader_is_still_bought():
    promoted = order([{"sells": 30, "price": 20, "planned_price": 6}])
    assert promoted.quantity == order([{"sells": 30}]).quantity > 30
