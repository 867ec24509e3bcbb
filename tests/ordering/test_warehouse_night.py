"""A night on Spark for a warehouse that sells nothing, its stores and a web shop."""

import numpy as np
import pandas as pd
import pytest

from nightfill.ordering.policy.quotes import Line
from nightfill.runtime.artifacts import FORECAST
from nightfill.runtime.line_lookup import LineLookup
from tests.ordering.shop import MONDAY, on, table
from tests.support.homes import nightfill, read_orders, run_night, write_home

STORES = ("north", "south")


def tables():
    random = np.random.default_rng(0)
    rows = {
        "sales": [
            {"sku": sku, "location": place, "date": day, "quantity": 1 + random.poisson(2)}
            for sku in ("tea", "never-stocked")
            for place in (*STORES, "web")
            for day in range(-70, 0)
        ],
        "stock": [
            {"sku": "tea", "location": place, "on_hand": units}
            for place, units in {"DC": 120, "north": 2, "south": 400}.items()
        ]
        + [{"sku": "=need", "location": "DC", "on_hand": 50}],
        "offers": [{"sku": sku, "pack_size": 12} for sku in ("tea", "never-stocked", "=need")],
        "suppliers": [{"lead_time_days": 14, "order_days": "Mon"}],
        "products": [{"sku": sku, "price": 20} for sku in ("tea", "never-stocked")],
        "limits": [{"sku": "=need", "location": "north", "min_stock": 18}],
        "locations": [
            {"location": "DC"},
            {"location": "web", "supplied_by": "DC"},
            *({"location": place, "supplied_by": "DC", "lead_time_days": 2} for place in STORES),
        ],
        "transfers": [
            {"source": "DC", "location": "north", "sku": "=need", "quantity": 15, "shipped_on": -1}
        ],
    }
    return {name: table(name, given) for name, given in rows.items()}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return run_night(write_home(tmp_path_factory.mktemp("shop"), **tables()), MONDAY)


def test_the_stores_needs_are_transfers(run):
    transfers = pd.read_csv(run.outputs / "transfers.csv")
    assert list(transfers)[:5] == ["source", "location", "sku", "quantity", "expected_on"]
    assert transfers[["source", "location", "sku"]].to_numpy().tolist() == [
        ["DC", "north", "'=need"],
        ["DC", "north", "tea"],
    ]
    assert (transfers.quantity[0], transfers.expected_on[0]) == (3, str(on(2)))


def test_the_warehouse_alone_buys_even_what_it_never_held(run):
    orders = read_orders(run)
    assert orders[["location", "sku"]].to_numpy().tolist() == [
        ["DC", "never-stocked"],
        ["DC", "tea"],
    ]


def test_neither_a_warehouse_without_sales_nor_a_web_shop_without_stock_is_stale(run):
    assert run.facts()["order"]["held"] == 0
    assert not pd.read_csv(run.outputs / "exceptions.csv").kind.str.startswith("stale").any()


@pytest.fixture(scope="module")
def second_run(tmp_path_factory):
    """With a new warehouse, south last counted ten days ago, and a store that opens next week."""
    shop = tables()
    shop["stock"].loc[shop["stock"].location == "south", "date"] = pd.Timestamp(on(-10))
    shop["locations"].loc[0, "opened_on"] = pd.Timestamp(on(-1))
    arrived = {"shipped_on": -5, "received_on": -3}
    more = {
        "locations": {"supplied_by": "DC", "lead_time_days": 2, "opened_on": 7},
        "limits": {"sku": "=need", "min_stock": 20},
        "transfers": {"source": "DC", "sku": "=need", "quantity": 8, **arrived},
    }
    for name, row in more.items():
        shop[name] = pd.concat([shop[name], table(name, [row | {"location": "new"}])])
    return run_night(write_home(tmp_path_factory.mktemp("shop"), **shop), MONDAY)


@pytest.fixture
def decisions(second_run):
    return pd.read_parquet(second_run.outputs / "decisions.parquet").set_index(["sku", "location"])


def test_a_store_that_has_yet_to_open_is_stocked_without_a_count(decisions):
    assert decisions.transfer_quantity["=need", "new"] == 20 - 8


def test_a_new_warehouse_is_not_forecast_as_a_store(second_run):
    forecast = pd.read_parquet(second_run.outputs / "forecast.parquet")
    assert not forecast.query("location == 'DC'")["mean"].any()


def test_the_warehouse_buys_from_what_is_left_of_a_stale_stores_count(decisions):
    sold = tables()["sales"].query("sku == 'tea' and location == 'south'").quantity[-9:].sum()
    assert decisions.rules["tea", "south"] == "held"
    assert decisions.position["tea", "south"] == 400 - sold


def test_an_edit_of_the_warehouses_order_is_priced_against_all_its_demand(run):
    series, demand = FORECAST.load(run, 0)
    own = demand.take(((series.sku == "tea") & (series.location == "DC")).to_numpy())
    line = LineLookup(run, "tea", "DC")
    best = max(range(0, 240, 12), key=lambda quantity: line.gain(own, Line(quantity)))
    assert best == read_orders(run).set_index("sku").quantity["tea"]


def test_explain_shows_the_transfer_and_the_pooled_position(run):
    shown = nightfill("explain", "tea", "--home", run.home.path).stdout
    for part in ("It leaves DC today", "Cannot be used where it is", "It holds no stock"):
        assert part in shown
