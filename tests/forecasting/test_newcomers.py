"""New locations and products, and what only looks like them. One small shop holds every case."""

import numpy as np
import pandas as pd
import pytest

from nightfill.runtime.artifacts import HISTORY
from nightfill.runtime.series_lookup import SeriesLookup
from tests.forecasting.shop import daily, day, forecast_night, forecast_of
from tests.support.homes import write_home

DAYS = 100
PRICES = {f"tool {k}": 2.0 ** (k % 4) for k in range(24)}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A depot supplies the store A. Tools sell 40 / price a day, and tea 20."""
    sales = [daily(sku, np.full(DAYS, 40 / price)) for sku, price in PRICES.items()]
    sales += [
        daily("tea", np.full(DAYS, 20)),
        daily("tea", [20], location="Just open"),
        daily("old model", [10] * (DAYS - 5) + [0] * 5),
        daily("new model", [10] * 5),
        daily("comeback", [5] * 10 + [0] * 130 + [5] * 10),
        daily("saffron", np.full(DAYS, 0.05)),
        daily("newcomer", [5] * 10),
        daily("tool 0", [40] * DAYS, location="Old"),
        daily("tool 1", [20], location="Old"),
    ]
    coming = {"free": 0, "unpriced": None, "cheap novelty": 1, "dear novelty": 8}
    products = pd.DataFrame({"price": PRICES | coming | {"tea": 2, "new model": 4}})
    products = products.reset_index(names="sku")
    products["category"] = np.where(products.sku.str.contains("novelty"), "new", "tools")
    products["launched_on"] = np.where(products.sku.isin(coming), day(0), None)
    products["replaces"] = products.sku.map({"new model": "old model"})
    locations = [
        ("Depot", None, None),
        ("A", "Depot", None),
        ("Old", "Depot", day(-3_000)),
        ("Just open", "Depot", day(-1)),
        ("Silent", "Depot", day(-4)),
        ("New depot", None, day(2)),
        ("Coming", "New depot", day(7)),
    ]
    home = write_home(
        tmp_path_factory.mktemp("newcomers"),
        f"[forecast]\nhistory_days = {DAYS}\nmembers = ['smoothing']\n",
        sales=pd.concat(sales),
        stock=daily("tea", np.full(DAYS, 500), "on_hand", location="Depot"),
        products=products,
        locations=pd.DataFrame(locations, columns=["location", "supplied_by", "opened_on"]),
    )
    return forecast_night(home)


def test_a_new_warehouse_has_no_demand_of_its_own(run):
    assert list(forecast_of(run, "tea", "New depot")) == [0] * 28


def test_stock_in_a_warehouse_does_not_lower_what_a_new_store_expects(run):
    assert forecast_of(run, "tea", "Coming")[7:] == pytest.approx(20, rel=0.15)


def test_a_new_store_that_has_reported_no_sale_yet_keeps_its_forecast(run):
    assert forecast_of(run, "tea", "Silent") == pytest.approx(20, rel=0.15)


def test_an_opening_day_counts_as_one_day(run):
    assert forecast_of(run, "tea", "Just open") == pytest.approx(20, rel=0.1)


def test_a_new_store_gets_the_successor_and_not_what_it_replaced(run):
    assert forecast_of(run, "new model", "Coming")[7:] == pytest.approx(10, rel=0.15)
    assert list(forecast_of(run, "old model", "Coming")) == [0] * 28


def test_what_sells_by_weight_does_so_in_a_new_store(run):
    assert list(SeriesLookup(run, "saffron", "Coming").demand().whole_units) == [False]
    assert list(SeriesLookup(run, "tea", "Coming").demand().whole_units) == [True]


def test_a_product_that_comes_back_is_no_launch(run):
    launch_days = {}
    for shard in run.shards:
        history = HISTORY.load(run, shard.index)
        launch_days |= dict(zip(history.panel.series.sku, history.launch_day, strict=True))
    assert launch_days["newcomer"] == DAYS - 10
    assert np.isnan(launch_days["comeback"])


def test_an_opening_long_ago_says_nothing_of_when_a_product_was_ranged(run):
    assert forecast_of(run, "tool 1", "Old").mean() > 3


def test_a_price_of_zero_is_no_price_cut(run):
    assert forecast_of(run, "free") == pytest.approx(forecast_of(run, "unpriced"))


def test_a_launch_in_a_new_category_still_follows_its_price(run):
    cheap, dear = (forecast_of(run, f"{kind} novelty").mean() for kind in ("cheap", "dear"))
    # Tools show eightfold, and so few of them are only partly believed.
    assert 4 < cheap / dear < 8


def test_fresh_sales_of_a_new_store_keep_the_night_going(tmp_path):
    sales = [daily("tea", [20] * 50 + [0] * 10), daily("tea", [20] * 12, location="New")]
    locations = pd.DataFrame({"location": ["A", "New"], "opened_on": [None, day(-12)]})
    home = write_home(tmp_path, sales=pd.concat(sales), locations=locations)
    run = forecast_night(home, jobs=["ingest", "check"])
    assert run.facts()["check"]["checks"][0]["stale"] == ["A"]


def test_a_misspelt_growth_plan_is_reported(tmp_path):
    plan = pd.DataFrame({"category": ["drnks", None], "location": [None, "A"], "growth": 0.5})
    plan = plan.assign(starts_on=day(0), ends_on=day(9))
    home = write_home(tmp_path, sales=daily("tea", np.full(400, 10)), growth=plan)
    run = forecast_night(home, jobs=["ingest", "check", "history"])
    assert run.facts()["history"]["warnings"] == [
        'The growth plan for category "drnks" changes nothing: the shop has no such category.'
    ]


def test_a_growth_plan_is_named_as_the_driver(tmp_path):
    plan = pd.DataFrame({"starts_on": [day(0)], "ends_on": day(0), "growth": 0.5})
    run = forecast_night(write_home(tmp_path, sales=daily("tea", np.full(60, 10)), growth=plan))
    drivers = dict(SeriesLookup(run, "tea", "A").drivers())
    assert drivers == pytest.approx({"Launch and growth plan": 1.5}, rel=0.01)
