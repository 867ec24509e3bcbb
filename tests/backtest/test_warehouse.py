"""One backtest of a warehouse so plain that its flows can be worked out by hand.

North sells 10 a day, South 4 and the web shop, which has no stock, 1. A unit costs 1 and sells
for 3. The supplier takes orders on Mondays and needs 3 days. Transfers take 2 days.
"""

import pandas as pd
import pytest

from nightfill.evaluation.backtest.options import BacktestOptions
from nightfill.evaluation.backtest.replay import run_backtest
from nightfill.evaluation.backtest.report import render
from nightfill.ordering.risk import scoring
from nightfill.simulation.baseline_policies import Textbook
from nightfill.simulation.textbook_search import best_textbook
from tests.support.homes import write_home

FIRST, DAYS = pd.Timestamp("2026-03-02"), 14
SELLS = {"North": 10, "South": 4, "Web": 1}
PLACED = "Orders placed"


def day(number):
    return FIRST + pd.Timedelta(days=number)


def transfer(location, shipped, quantity):
    dates = {"shipped_on": day(shipped), "received_on": day(shipped + 2)}
    return {"sku": "A", "source": "DC", "location": location, "quantity": quantity, **dates}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    sells = pd.Series(SELLS).rename_axis("location").reset_index(name="quantity")
    dates = pd.DataFrame({"date": map(day, range(-120, DAYS))})
    stores = sells[["location"]].assign(supplied_by="DC", lead_time_days=[2, 2, None])
    stock = pd.DataFrame({"location": ["DC", "North", "South"], "on_hand": [120, 30, 20]})
    line = {"order_id": "1", "sku": "A", "supplier": "Mill", "location": "DC", "quantity": 60}
    home = write_home(
        tmp_path_factory.mktemp("chain"),
        "[costs]\nholding_rate = 3.65",
        sales=sells.merge(dates, how="cross").assign(sku="A"),
        stock=stock.assign(sku="A", date=day(-2)),
        products=pd.DataFrame({"sku": ["A"], "price": 3.0}),
        locations=pd.concat([pd.DataFrame({"location": ["DC"]}), stores]),
        suppliers=pd.DataFrame({"supplier": ["Mill"], "lead_time_days": 3, "order_days": "Mon"}),
        offers=pd.DataFrame({"sku": ["A"], "supplier": "Mill", "unit_cost": 1.0, "pack_size": 12}),
        purchase_orders=pd.DataFrame([line | {"ordered_on": day(7), "received_on": day(10)}]),
        transfers=pd.DataFrame([transfer("North", -1, 20), transfer("South", 3, 500)]),
    )
    options = BacktestOptions(FIRST.date(), warm_up_days=0, impact=False)
    return run_backtest(home, options, lambda *_: None)


def test_every_day_is_a_night_but_the_forecast_is_made_weekly(result):
    assert result.nights.ran.tolist() == [True] * DAYS
    assert result.nights.query("forecast").index.tolist() == [day(0).date(), day(7).date()]


def test_the_shops_own_transfers_take_no_more_than_the_warehouse_has(result):
    # Since the count, 20 have left and the web shop has sold 1. It sells 3 more by day 3.
    placed = result.figures().loc[PLACED]
    assert (placed.sent_units, placed.unsent_units) == (96, 404)
    # North has 20 and 20 on the road, South misses day 4, and the web shop waits until day 10.
    assert placed.lost_units == (140 - 40) + 4 + 7


def test_goods_on_the_road_cost_holding(result):
    # At the close of day 3, South's 96 are all that is left anywhere.
    assert result.stock_value[PLACED][3] == 96
    assert result.figures().holding[PLACED] == pytest.approx(result.stock_value[PLACED].sum() / 100)


def test_no_rule_asks_its_warehouse_for_more_than_it_has(result):
    figures = result.figures().drop(PLACED)
    assert (figures.sent_units > 100).all()
    assert not figures.unsent_units.any()
    assert (figures.sold_units + figures.lost_units).tolist() == pytest.approx([15 * DAYS] * 5)


def test_nightfill_keeps_its_stores_in_stock_from_the_warehouse(result):
    ours = result.figures().loc["nightfill"]
    assert ours.fill_rate > 0.98
    assert (ours.orders, ours.stock_at_sources > 0) == (2, True)


def test_the_plan_is_held_against_what_was_then_ordered(result):
    (plan,) = result.plan_errors().itertuples()
    assert (plan.Index, plan.weeks) == (FIRST.date(), 2)
    assert abs(plan.error) < 0.1
    assert result.planned.planned[0] == result.planned.ordered[0] > 0


def test_the_report_shows_transfers_the_plan_and_the_risk(result):
    page = render(result)
    assert "404 units were not sent" in page
    assert "Planned and ordered" in page
    assert scoring.totals(result.risk).cases > 0
    assert "Decision Impact" not in page


def test_hindsight_finds_each_levels_z_and_the_better_kind_of_stock():
    def costs_of(rules):
        return [
            (rule.z - 4.25) ** 2 + (rule.z + rule.source_z - 3.5) ** 2 + (not rule.echelon)
            for rule in rules
        ]

    assert best_textbook(costs_of, has_sources=True) == Textbook(4.25, -0.75, echelon=True)
