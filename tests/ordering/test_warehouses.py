"""A warehouse and its stores: what is sent, what is bought, and who gets what when it is short."""

import pytest

from nightfill.ordering.explain.reasons import arithmetic
from tests.ordering.shop import on, order, poisson

WEEKLY = [{"lead_time_days": 14, "order_days": "Mon"}]


def chain(*series, places=None, **rows):
    """Order for series at DC and at stores, which DC supplies daily in two days."""
    stores = {one["location"]: {"supplied_by": "DC", "lead_time_days": 2} for one in series}
    locations = [
        {"location": name, "holds_stock": 1} | facts | (places or {}).get(name, {})
        for name, facts in (stores | {"DC": {}}).items()
    ]
    rows.setdefault("suppliers", WEEKLY)
    return order(series, locations=locations, **rows)


def at(location, on_hand=0, sells=0, **more):
    return {"location": location, "on_hand": on_hand, "sells": sells, **more}


def needs(**units):
    return [{"location": location, "min_stock": least} for location, least in units.items()]


def to(location, quantity, **more):
    return {"source": "DC", "location": location, "quantity": quantity, "shipped_on": -1} | more


def test_a_full_warehouse_sends_and_nobody_buys():
    outcome = chain(at("DC", 1000), at("N", sells=5), at("S", sells=5))
    assert outcome.orders.empty
    assert 5 < outcome.sent["N"] == outcome.sent["S"] < 35
    assert set(outcome.transfers.source) == {"DC"}
    assert set(outcome.transfers.expected_on.dt.date) == {on(2)}
    assert outcome.at("N").reason.startswith(f"Send {outcome.sent['N']:.0f} from DC.")
    assert (outcome.at("N").supplier, outcome.at("N").quantity) == ("", 0)


def test_the_warehouse_buys_what_its_stores_lack_in_one_pack():
    outcome = chain(
        at("DC", 7), at("N"), at("S"), limits=needs(N=5, S=5), offers=[{"pack_size": 12}]
    )
    assert outcome.sent == {"N": 4, "S": 3}
    assert outcome.orders[["location", "quantity"]].to_numpy().tolist() == [["DC", 12]]
    assert outcome.kinds == ["source_short"] * 2


def test_an_offer_that_names_a_store_is_delivered_there():
    offers = [{}, {"location": "N", "supplier": "Local", "unit_cost": 11, "lead_time_days": 20}]
    outcome = chain(at("DC", 100), at("N"), at("S"), limits=needs(N=5, S=5), offers=offers)
    assert outcome.sent == {"S": 5}
    assert outcome.orders[["supplier", "location", "quantity"]].to_numpy().tolist() == [
        ["Local", "N", 5]
    ]


def test_a_store_goes_back_to_its_warehouse_when_its_own_offer_expires():
    offers = [{}, {"location": "N", "supplier": "Local", "valid_to": -1}]
    assert chain(at("DC", 100), at("N"), limits=needs(N=5), offers=offers).sent == {"N": 5}


def test_a_transfer_under_way_is_supply():
    outcome = chain(at("DC", 100), at("N"), limits=needs(N=18), transfers=[to("N", 15)])
    assert outcome.sent == {"N": 3}
    assert outcome.at("DC").spare == 97


@pytest.mark.parametrize(("shipped_on", "sent"), [(None, 4), (0, 4), (-1, 10)])
def test_goods_that_had_not_left_by_the_count_are_not_sent_twice(shipped_on, sent):
    transfers = [to("N", 6, shipped_on=shipped_on)]
    outcome = chain(at("DC", 10), at("N"), at("S"), limits=needs(S=20), transfers=transfers)
    assert outcome.sent == {"S": sent}


@pytest.mark.parametrize(("shipped_on", "sent"), [(-5, 3), (-40, 18)])
def test_an_overdue_transfer_is_supply_for_a_while_and_an_exception(shipped_on, sent):
    transfers = [to("N", 15, shipped_on=shipped_on, ordered_on=None)]
    outcome = chain(at("DC", 100), at("N"), limits=needs(N=18), transfers=transfers)
    assert (outcome.sent, outcome.kinds) == ({"N": sent}, ["overdue"])


@pytest.mark.parametrize("location", ["DC", "Web"])
def test_a_transfer_within_one_stock_is_no_supply(location):
    series, places = (at("DC", 4), at("Web")), {"Web": {"holds_stock": 0}}
    outcome = chain(*series, places=places, limits=needs(DC=10), transfers=[to(location, 4)])
    assert outcome.quantity == 6


def test_what_is_due_at_the_warehouse_today_is_not_sent_today():
    due = [{"location": "DC", "quantity": 500, "expected_on": 0}]
    assert chain(at("DC", 3), at("N", sells=5), purchase_orders=due).sent == {"N": 3}


def test_reserved_stock_is_not_sent():
    assert chain(at("DC", 10, reserved=6), at("N", sells=5)).sent == {"N": 4}


def test_a_web_shop_draws_on_its_source():
    web = {"places": {"Web": {"holds_stock": 0, "lead_time_days": None}}, "stock": [at("DC", 50)]}
    sold = [{"location": "Web", "quantity": 8, "date": -1}]
    outcome = chain(at("DC"), at("Web", sells=5), **web)
    alone = order([{"sells": 5, "on_hand": 50}], suppliers=WEEKLY)
    assert outcome.transfers.empty
    assert not outcome.kinds
    assert outcome.orders.location.tolist() == ["DC"]
    assert outcome.quantity == pytest.approx(alone.quantity, abs=1)
    assert outcome.at("Web").rules == "draws_on_source"

    web["stock"] = [at("DC", 50, date=-2)]
    assert chain(at("DC"), at("Web", sells=5), sales=sold, **web).at("DC").position == 42


def test_a_web_shops_own_count_does_not_hide_a_receipt_since_its_sources():
    came = {"location": "Web", "quantity": 7, "ordered_on": -9, "received_on": -2}
    rows = {"stock": [at("DC", 50, date=-3), at("Web", date=-1)], "purchase_orders": [came]}
    outcome = chain(at("DC"), at("Web", sells=5), places={"Web": {"holds_stock": 0}}, **rows)
    assert outcome.at("DC").position == 57


def pooled(stores, correlation):
    series = [at(f"S{number}", 25, sells=5, correlation=correlation) for number in range(stores)]
    return chain(at("DC", 85 * stores, correlation=correlation), *series).at("DC")


def test_the_warehouse_covers_its_lead_time_its_cycle_and_the_transfer():
    assert pooled(4, 0.0).forecast == pytest.approx(4 * 5 * (14 + 7 + 3))


def test_pooled_safety_stock_grows_with_the_correlation_up_to_the_sum_of_the_stores():
    apart, some, alike = (pooled(9, rho).safety_stock for rho in (0.0, 0.3, 1.0))
    one = pooled(1, 0.0).safety_stock
    assert 3 * one < apart < some < alike
    assert apart < 0.55 * alike
    assert alike == pytest.approx(9 * one, rel=0.1)


def test_the_total_of_independent_web_shops_is_that_of_their_sum():
    places = {f"W{number}": {"holds_stock": 0} for number in range(8)}
    series = [at(name, sells=0.5, correlation=0.0) for name in places]
    total = chain(at("DC", correlation=0.0), *series, places=places).proposal.demand
    assert total.total_quantiles(21)[0, 4:-3] == pytest.approx(
        poisson([4]).total_quantiles(21)[0, 4:-3], abs=1.5
    )


def test_surplus_stuck_in_one_store_does_not_cover_another():
    outcome = chain(at("DC"), at("N", 5000, sells=1), at("S", 110, sells=5))
    assert outcome.at("DC").stuck_stock > 4950
    assert outcome.quantity == pytest.approx(
        chain(at("DC"), at("S", 110, sells=5)).quantity, rel=0.15
    )
    assert chain(at("DC"), at("N", 100), at("S"), limits=needs(S=5)).quantity == 5


def test_stock_that_a_store_will_sell_lowers_the_purchase():
    less, more = (chain(at("DC", 80), at("N", units, sells=5)).quantity for units in (40, 60))
    assert less - more == pytest.approx(20, abs=1)


def test_the_sum_shown_for_a_warehouse_adds_up():
    outcome = chain(
        at("DC", 60), at("N", 500, sells=1), at("S", 2, sells=5), transfers=[to("S", 4)]
    )
    labels, units = zip(*arithmetic(outcome.at("DC")), strict=True)
    position, wanted = labels.index("= Position"), labels.index("= Wanted")
    assert sum(units[:position]) == pytest.approx(units[position])
    assert sum(units[position + 1 : wanted]) == pytest.approx(units[wanted], abs=0.06)
    assert arithmetic(outcome.at("S"))[-1][1] == outcome.sent["S"]


def test_when_short_the_higher_margin_goes_first():
    outcome = chain(at("DC", 20), at("N", sells=5, price=12), at("S", sells=5, price=30))
    assert outcome.sent == {"S": 20}
    assert "source_short" in outcome.at("N").rules


def test_a_slightly_higher_price_does_not_take_the_last_stock_for_months():
    series = at("DC", 600), at("N", sells=5), at("S", sells=5, price=20.01)
    sent = chain(*series, offers=[{"valid_to": -1}]).sent
    assert sent["N"] == sent["S"] < 30


def test_when_short_the_store_that_will_sell_it_goes_first():
    outcome = chain(at("DC", 10), at("N", sells=0.05), at("S", sells=5), limits=needs(N=4))
    assert outcome.sent == {"S": 10}


def test_when_short_equal_stores_end_up_equal():
    assert chain(at("DC", 8), at("N", 24, sells=5), at("S", 20, sells=5)).sent == {"N": 2, "S": 6}


def test_a_slow_store_gets_no_safety_stock_that_the_others_will_miss():
    series = at("N", 1, sells=0.1), at("S", 40, sells=5)
    assert chain(at("DC", 500), *series).sent["N"] > 0
    assert chain(at("DC", 30), *series).sent == {}


def test_transfers_go_in_inner_packs():
    products = [{"inner_pack": 6}]
    outcome = chain(at("DC", 20), at("N", sells=5), at("S", sells=5), products=products)
    assert sorted(outcome.sent.values()) == [6, 12]


def test_the_warehouse_buys_whole_inner_packs_for_its_stores_needs():
    products = [{"inner_pack": 6}]
    outcome = chain(at("DC", 4), at("N"), at("S"), limits=needs(N=5, S=5), products=products)
    assert (outcome.sent, outcome.quantity) == ({}, 8)


def test_less_than_an_inner_pack_does_not_stop_the_buying():
    offers, products = [{"pack_size": 6}], [{"inner_pack": 6}]
    assert chain(at("DC", 5), at("N", sells=0.1), offers=offers, products=products).quantity == 6


def test_a_warehouse_that_sells_keeps_its_share():
    outcome = chain(at("DC", 40, sells=5, price=30), at("N", sells=5, price=15))
    assert outcome.sent == {}
    assert chain(at("DC", 400, sells=5, price=30), at("N", sells=5, price=15)).sent["N"] > 10


def test_a_store_gets_transfers_on_its_order_days_for_the_whole_week():
    places = {"N": {"order_days": "Mon"}, "S": {"order_days": "Thu"}}
    outcome = chain(at("DC", 1000), at("N", sells=5), at("S", sells=5), places=places)
    assert list(outcome.sent) == ["N"]
    assert outcome.at("N").cover_days == 9
    assert "Its next transfer leaves on Thu" in outcome.at("S").reason


def test_a_share_is_kept_for_the_store_whose_day_is_yet_to_come():
    places = {"N": {"order_days": "Mon"}, "S": {"order_days": "Tue"}}
    outcome = chain(at("DC", 40), at("N", sells=5), at("S", sells=5), places=places)
    assert 15 <= outcome.sent["N"] <= 25


def test_a_closed_warehouse_sends_nothing_and_sends_more_before():
    def closed(first, last):
        closures = [{"location": "DC", "starts_on": first, "ends_on": last}]
        return chain(at("DC", 1000), at("N", sells=5), closures=closures)

    assert closed(0, 3).sent == {}
    assert closed(1, 7).at("N").cover_days >= 10


def test_what_leaves_before_the_warehouse_closes_arrives_as_usual():
    closures = [{"location": "DC", "starts_on": 1, "ends_on": 7}]
    outcome = chain(at("DC", 1000), at("N", sells=5), closures=closures)
    assert outcome.transfers.expected_on.dt.date.tolist() == [on(2)]
    assert outcome.sent["N"] > 8 * 5


def test_a_closed_store_receives_when_it_opens():
    closures = [{"location": "N", "starts_on": 1, "ends_on": 4}]
    outcome = chain(at("DC", 1000), at("N", sells=5), closures=closures)
    assert outcome.transfers.expected_on.dt.date.tolist() == [on(5)]


def test_a_delisted_store_is_neither_sent_to_nor_bought_for():
    outcome = chain(at("DC", 10), at("N", sells=5), limits=[{"location": "N", "max_stock": 0}])
    assert outcome.transfers.empty
    assert outcome.orders.empty


def test_the_limits_of_a_warehouse_bound_its_own_stock():
    series = at("DC", 10), at("N", 60, sells=5)
    assert chain(*series, limits=[{"location": "DC", "max_stock": 30}]).quantity == 20
    assert chain(*series, limits=needs(DC=500)).quantity == 490


def test_a_stale_store_gets_nothing_and_a_stale_warehouse_sends_nothing():
    outcome = chain(at("DC", 100), at("N", sells=5, stale=True), at("S", sells=5))
    assert list(outcome.sent) == ["S"]
    assert outcome.at("DC").forecast == pytest.approx(2 * 5 * 24)
    outcome = chain(at("DC", 100, stale=True), at("S", sells=5))
    assert outcome.transfers.empty
    assert outcome.orders.empty
    assert "the data of DC is not up to date" in outcome.at("S").reason


def test_a_discontinued_product_is_sent_out_but_not_bought():
    outcome = chain(at("DC", 100), at("N", sells=5), products=[{"discontinued_on": 10}])
    assert outcome.orders.empty
    assert outcome.sent["N"] > 10
    assert chain(at("DC", 100), at("N", sells=5), products=[{"discontinued_on": 2}]).sent == {}


def test_without_an_offer_stock_is_still_sent_and_the_warehouse_raises_the_exception():
    outcome = chain(at("DC", 100), at("N", sells=5), offers=[{"sku": "other"}])
    assert outcome.sent["N"] > 5
    assert outcome.exceptions[["kind", "location"]].to_numpy().tolist() == [["no_offer", "DC"]]


def test_the_stock_of_a_replaced_product_goes_out_first():
    outcome = chain(
        at("DC", 4, sku="old"), at("N", sku="old"), at("DC", 100), at("N"),
        products=[{"replaces": "old"}, {"sku": "old", "discontinued_on": -5}],
        limits=needs(N=10),
    )  # fmt: skip
    assert outcome.transfers.set_index("sku").quantity.to_dict() == {"old": 4, "A": 6}


def test_the_days_on_the_way_shorten_the_shelf_life():
    fresh = {"products": [{"shelf_life_days": 6, "inner_pack": 24}]}
    assert chain(at("DC", 96), at("N", sells=3), **fresh).sent == {}
    assert chain(at("DC", 96), at("N", sells=8), **fresh).sent == {"N": 24}


def test_a_chain_passes_needs_up_and_goods_down():
    places = {"N": {"supplied_by": "Hub"}, "S": {"supplied_by": "Hub"}}
    series = at("DC", 6), at("Hub", 2), at("N"), at("S")
    outcome = chain(*series, places=places, limits=needs(N=5, S=5))
    assert outcome.sent == {"Hub": 6, "N": 1, "S": 1}
    assert outcome.orders[["location", "quantity"]].to_numpy().tolist() == [["DC", 2]]

    selling = chain(at("DC"), at("Hub"), at("N", sells=5), at("S", sells=5), places=places)
    assert selling.at("DC").forecast == pytest.approx(2 * 5 * (21 + 3 + 3))


def test_budgets_and_minimums_bind_purchases_and_not_transfers():
    series = at("DC", 30), at("N", sells=5)
    free = chain(*series)
    capped = chain(*series, settings={"budgets": [{"amount": 100, "period": "week"}]})
    assert (capped.quantity, capped.sent) == (10, free.sent)
    large = chain(*series, suppliers=[WEEKLY[0] | {"min_order_value": 1000}])
    assert large.quantity >= 100 > free.quantity
    assert large.sent == free.sent


def moving(cost, *series, **rows):
    return chain(at("DC"), *series, settings={"costs": {"move_cost": cost}}, **rows)


def test_stock_moves_between_stores_where_the_gain_exceeds_the_cost():
    series = at("N", 200, sells=1), at("S", sells=5)
    outcome = moving(1, *series)
    move = outcome.transfers.iloc[0]
    assert (move.source, move.location, move.kind) == ("N", "S", "move")
    assert move.gain / move.quantity == pytest.approx(10 + 2.5 * 195 / 365 - 1, rel=0.02)
    assert outcome.at("N").moved_out == outcome.at("S").moved_in == move.quantity
    assert moving(11.5, *series).transfers.empty
    assert moving(None, *series).transfers.empty


def test_a_store_gives_up_nothing_that_it_would_sell_as_well_or_must_keep():
    assert moving(1, at("N", 50, sells=5), at("S", sells=5)).transfers.empty
    assert moving(1, at("N", 12), at("S", sells=5), limits=needs(N=10)).sent == {"S": 2}


@pytest.mark.parametrize(("sells", "source"), [(0, "N"), (5, "DC"), ([0] * 28 + [9] * 28, "DC")])
def test_only_dead_stock_is_worth_moving_while_the_warehouse_has_some(sells, source):
    series = at("DC", 500), at("N", 200, sells=sells), at("S", sells=5)
    outcome = chain(*series, settings={"costs": {"move_cost": 1}})
    assert outcome.transfers.source.tolist() == [source]
    assert outcome.sent == chain(*series).sent
