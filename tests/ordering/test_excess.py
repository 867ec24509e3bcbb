"""Stock and open orders beyond the need."""

import numpy as np
import pandas as pd
import pytest

from nightfill.ordering import schemas
from nightfill.ordering.decisions import by_series
from nightfill.ordering.excess.advice import excess_of
from nightfill.ordering.excess.remedies import PriceEvidence
from tests.ordering.shop import check, on, order

STORES = [{"location": name, "supplied_by": "Hub", "lead_time_days": 1} for name in ("N", "S")]


def excess(series, *, lowest=20.0, elasticity=-3.0, planned=None, **rows):
    """Return the excess of some series, whose price of 20 has been as low as `lowest`."""
    return of(order(series, **rows).proposal, lowest, elasticity, planned)


def of(proposal, lowest=20.0, elasticity=-3.0, planned=None):
    figures = (np.full(len(proposal.series), x) for x in (20.0, 20.0, lowest, elasticity, 1.0))
    own = proposal.demand.daily_mean * ~proposal.network.supplies[:, None]
    planned = own if planned is None else np.array([planned], float)
    rows = excess_of(proposal, by_series(proposal), planned, PriceEvidence(*figures))
    check(rows, schemas.EXCESS)
    return rows


def due(quantity, days=10, **more):
    return {"quantity": quantity, "expected_on": days, **more}


def test_an_order_on_top_of_years_of_stock_is_cancelled():
    rows = excess([{"sells": 68, "on_hand": 30_000}], purchase_orders=[due(20_000)])
    line, stock = rows.set_index("kind").loc[["open_order", "overstock"]].itertuples()
    assert (line.action, line.quantity, line.value) == ("cancel", 20_000, 200_000)
    assert line.message.startswith("Please cancel the open 20,000 units of A on our order PO-1")
    assert (line.horizon_days, stock.horizon_days) == (101, 91)
    assert 22_000 < stock.quantity < 30_000 - 68 * 91


def test_what_arrives_after_the_end_of_life_is_cancelled_and_would_be_written_off():
    rows = excess(
        [{"sells": 50}], purchase_orders=[due(5000, 30)], products=[{"discontinued_on": 20}]
    )
    [line] = rows.itertuples()
    assert (line.action, line.quantity, line.cost_of_leaving) == ("cancel", 5000, 50_000)
    assert "discontinued as of 2026-06-21" in line.advice


def test_dead_stock_costs_its_holding_and_its_write_off():
    [row] = excess([{"on_hand": 10}], settings={"costs": {"salvage_share": 0.4}}).itertuples()
    assert (row.kind, row.action, row.quantity, row.value) == ("dead", "sell_off", 10, 100)
    assert row.cost_of_leaving == pytest.approx(100 * 0.25 + 100 * 0.6, rel=0.01)


def test_customers_orders_and_a_min_stock_are_no_excess():
    booked = [{"quantity": 60, "due_on": 200}]
    rows = excess([{"on_hand": 100}], sales_orders=booked, limits=[{"min_stock": 15}])
    assert list(rows.quantity) == [25]


def test_a_cut_leaves_whole_packs_and_the_next_line_is_judged_after_it():
    lines = [due(2400), due(2400, 60, order_id="PO-2")]
    rows = excess([{"sells": 10}], purchase_orders=lines, offers=[{"pack_size": 24}])
    first, second = 2400 - rows.sort_values("order_id").quantity
    assert set(rows.action) == {"cut"}
    assert first % 24 == second % 24 == 0
    assert first >= 10 * 101
    assert first + second >= 10 * 151


def test_a_cut_that_would_lose_a_price_tier_is_not_advised():
    offers = [{}, {"from_quantity": 1400, "unit_cost": 8}]
    assert excess([{"sells": 10}], purchase_orders=[due(1400)], offers=offers).empty
    assert len(excess([{"sells": 10}], purchase_orders=[due(1400)])) == 1


def test_a_line_that_is_needed_but_not_yet_is_postponed():
    [line] = excess([{"sells": 10, "on_hand": 700}], purchase_orders=[due(200)]).itertuples()
    assert line.action == "postpone"
    assert 10 + 28 <= line.horizon_days < 70
    assert line.gain == pytest.approx(2000 * 0.25 * (line.horizon_days - 10) / 365, abs=0.01)


def test_goods_for_a_season_beyond_the_forecasts_horizon_are_no_excess():
    given = {"series": [{"sells": 1}], "purchase_orders": [due(900, 50)]}
    assert len(excess(**given)) == 1
    assert excess(**given, planned=[1] * 70 + [30] * 30).empty


def test_a_first_order_of_a_product_that_never_sold_is_left_alone():
    assert excess([{}], purchase_orders=[due(100)]).empty


def test_stale_stock_is_not_judged():
    assert excess([{"on_hand": 500, "stale": True}]).empty


def test_a_lot_that_outlasts_its_date_expires():
    lots = [{"on_hand": 100, "expires_on": 9}, {"on_hand": 50, "expires_on": 300}]
    [row] = excess([{"sells": 2}], stock=lots).itertuples()
    assert (row.kind, row.horizon_on.date()) == ("expiring", on(10))
    assert 70 <= row.quantity < 80
    assert row.cost_of_leaving == pytest.approx(row.value, rel=0.02)


def test_a_markdown_stays_within_the_prices_seen_and_must_pay():
    series = [{"sells": 2, "on_hand": 5000}]
    assert list(excess(series).action) == ["sell_off"]
    assert list(excess(series, lowest=5, elasticity=-0.5).action) == ["sell_off"]
    [row] = excess(series, lowest=15.5).itertuples()
    assert (row.action, row.markdown, row.price) == ("mark_down", 0.2, 16)


def test_excess_moves_to_where_it_sells_and_no_room_is_given_twice():
    series = [{"location": "N", "on_hand": 60}, {"location": "W", "on_hand": 50}]
    series.append({"location": "S", "sells": 1})
    rows = excess(series)
    assert set(zip(rows.action, rows.move_to, strict=True)) == {("move", "S")}
    assert 60 < rows.moved.sum() < 91
    assert set(excess(series, settings={"costs": {"move_cost": 15}}).action) == {"sell_off"}


def test_a_warehouse_keeps_what_its_stores_will_sell():
    stores = [{"location": name, "sells": 5, "on_hand": 20} for name in ("N", "S")]
    assert excess([{"location": "Hub", "on_hand": 800}, *stores], locations=STORES).empty
    [row] = excess([{"location": "Hub", "on_hand": 3000}, *stores], locations=STORES).itertuples()
    assert (row.location, row.kind) == ("Hub", "overstock")
    assert 1500 < row.quantity < 3000 - 870


def test_an_order_of_a_replaced_product_is_cut_under_its_own_code():
    series = [{"sku": "old"}, {"sku": "new", "sells": 1}]
    products = [{"sku": "old"}, {"sku": "new", "replaces": "old"}]
    [line] = excess(series, products=products, purchase_orders=[due(900, sku="old")]).itertuples()
    assert (line.sku, line.action) == ("old", "cut")
    assert 700 < line.quantity < 800


@pytest.mark.parametrize("seed", range(3))
def test_what_the_policy_has_just_ordered_is_not_cancelled(seed):
    rng, skus = np.random.default_rng(seed), [f"P{n}" for n in range(60)]
    series = [{"sku": s, "sells": rng.lognormal(-1, 2), "on_hand": rng.integers(9)} for s in skus]
    offers = [
        {"sku": s, "pack_size": rng.choice([1, 6, 48]), "lead_time_days": rng.choice([2, 14, 40])}
        for s in skus
    ]
    products = [{"sku": s, "shelf_life_days": rng.choice([5, 30, np.nan])} for s in skus]
    given = {"offers": offers, "products": products}
    placed = order(series, **given).orders
    lines = [
        due(line.quantity, (line.expected_on - pd.Timestamp(on(0))).days, sku=line.sku)
        for line in placed.itertuples()
    ]
    rows = excess(series, purchase_orders=lines, **given)
    assert len(lines) > 20
    assert rows[rows.action.isin(["cancel", "cut"])].empty
