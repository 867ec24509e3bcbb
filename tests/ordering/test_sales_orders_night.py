"""Customers' orders, lots and waiting customers, from the input files to a night and a backtest."""

import pandas as pd
import pytest

from nightfill.cli.home import check
from nightfill.core.errors import InputError
from nightfill.evaluation.backtest.options import BacktestOptions
from nightfill.evaluation.backtest.replay import run_backtest
from nightfill.ordering.policy.quotes import Line
from nightfill.runtime.artifacts import FORECAST
from nightfill.runtime.line_lookup import LineLookup
from nightfill.runtime.night import run_jobs
from nightfill.runtime.runs import start_run
from tests.ordering.shop import MONDAY, on, table
from tests.ordering.test_sales_orders import line
from tests.support.homes import read_orders, run_night, write_home


def home_of(path, settings="", **rows):
    rows = {
        "offers": [{"sku": sku} for sku in "ABC"],
        "suppliers": [{"lead_time_days": 2}],
        "products": [{"sku": sku, "price": 20} for sku in "ABC"],
        "stock": [{"on_hand": 0}],
    } | rows
    return write_home(path, settings, **{name: table(name, each) for name, each in rows.items()})


def steady(last=0):
    return [{"sku": sku, "date": day, "quantity": 10} for sku in "AB" for day in range(-60, last)]


def test_a_shop_without_any_sales_buys_to_order(tmp_path):
    lines = [line(40, 2), line(5, 2, sku="kit"), line(9, 1, sku="C"), line(70, 40)]
    bundles = [{"bundle": "kit", "sku": "B", "quantity": 3}]
    run = run_night(home_of(tmp_path, sales_orders=lines, bundles=bundles), MONDAY)
    assert read_orders(run).set_index("sku").quantity.to_dict() == {"A": 40, "B": 15, "C": 9}
    exceptions = pd.read_csv(run.outputs / "exceptions.csv")
    assert exceptions[["kind", "sku"]].to_numpy().tolist() == [["late_sales_order", "C"]]
    assert pd.read_csv(run.outputs / "plan.csv").ordered_units.sum() == 134


def test_a_shop_with_neither_sales_nor_orders_is_told_so(tmp_path):
    with pytest.raises(InputError, match="There are no sales"):
        run_night(home_of(tmp_path, sales_orders=[]), MONDAY)


def test_a_delivered_order_is_not_bought_again_for_stock_until_it_repeats(tmp_path):
    def bought(day, sold_on, lines):
        sales = steady(day) + [{"sku": "C", "date": one, "quantity": 600} for one in sold_on]
        stock = [{"date": day - 1, "on_hand": 0}]
        run = run_night(home_of(tmp_path, sales=sales, stock=stock, sales_orders=lines), on(day))
        planned = pd.read_parquet(run.outputs / "plan_orders.parquet").query("sku == 'C'")
        return read_orders(run).query("sku == 'C'").quantity.sum(), planned.quantity.sum()

    assert bought(0, [], [line(600, 2, sku="C")]) == (600, 600)
    assert bought(3, [2], []) == (0, 0)
    assert min(bought(17, [2, 9, 16], [])) > 0


def test_a_buyers_edit_is_priced_with_the_orders_and_lots_that_the_night_saw(tmp_path):
    stock = [{"on_hand": 500, "expires_on": 0}, {"sku": "B", "on_hand": 30}]
    lines = [line(300, 2), line(8, 2, sku="C")]
    run = run_night(home_of(tmp_path, sales=steady(), stock=stock, sales_orders=lines), MONDAY)
    decisions = pd.read_parquet(run.outputs / "decisions.parquet").set_index("sku")
    assert decisions.quantity["A"] >= 300
    assert decisions.quantity["C"] == 8
    series, demand = FORECAST.load(run, 0)
    for sku, decision in decisions.iterrows():
        own = demand.take((series.sku == sku).to_numpy())
        gain = LineLookup(run, sku, "").gain(own, Line(decision.quantity))
        assert gain == pytest.approx(decision.gain, rel=1e-4, abs=1e-4)


def test_lines_that_are_all_delivered_change_no_order(tmp_path):
    lines = [line(300, 2, status="closed"), line(8, 2, sku="B", delivered=8)]
    homes = (
        home_of(tmp_path / "a", sales=steady()),
        home_of(tmp_path / "b", sales=steady(), sales_orders=lines),
    )
    pd.testing.assert_frame_equal(*(read_orders(run_night(home, MONDAY)) for home in homes))


def test_a_lot_that_is_thrown_away_is_no_lost_stock(tmp_path):
    stock = [{"date": -2, "on_hand": 900, "expires_on": -2}]
    stock += [{"sku": "B", "date": day, "on_hand": 30} for day in (-2, -1)]
    run = start_run(home_of(tmp_path, sales=steady(), stock=stock), MONDAY)
    run_jobs(run, ["ingest"])
    assert "lost_stock" not in (run.folder / "doubts" / "ingest.json").read_text()


def test_an_order_for_an_unknown_sku_is_named_and_fails_the_check_but_stops_no_other(tmp_path):
    lines = [line(1, 9, sku="Apple-1"), line(1, 9, sku="old", status="closed"), line(1, 9, sku="D")]
    rows = {"products": [{"sku": "Apple1"}], "stock": [{"sku": "D", "on_hand": 1}]}
    home = home_of(tmp_path, sales=steady(), sales_orders=lines, **rows)
    run = run_night(home, MONDAY)
    assert list(read_orders(run).sku) == ["A", "B"]
    (problem,) = pd.read_csv(run.outputs / "exceptions.csv").query("kind == 'bad_row'").message
    assert 'sales_orders.parquet, order "SO-1", column sku: "Apple-1" is in none of' in problem
    assert 'Did you mean "Apple1"? Correct the sku, or add it to products.' in problem
    with pytest.raises(InputError, match="Apple-1"):
        check(home, MONDAY)


def test_orders_for_many_unknown_skus_stop_the_night(tmp_path):
    home = home_of(tmp_path, sales_orders=[line(1, 9, sku=sku) for sku in "VWXYZ"])
    with pytest.raises(InputError, match="2 more skus are unknown"):
        run_jobs(start_run(home, MONDAY), ["ingest"])


def test_the_check_wants_the_size_of_a_product_that_is_booked_and_never_sold(tmp_path):
    suppliers = [{"lead_time_days": 2, "load_pallets": 1}]
    with pytest.raises(InputError, match="units_per_pallet: blank or 0 for sku A,"):
        check(home_of(tmp_path, suppliers=suppliers, sales_orders=[line(5, 9)]), MONDAY)


def test_a_backtest_buys_for_orders_once_they_are_taken_and_charges_for_waiting(tmp_path):
    sales = [*steady(6), {"sku": "C", "date": 4, "quantity": 200}]
    lines = [line(200, 4, sku="C", ordered_on=0, delivered=200, status="closed")]
    stock = [{"on_hand": 500, "expires_on": 0}]
    settings = "[costs]\nbackorder_share = 1\n"
    home = home_of(tmp_path, settings, sales=sales, stock=stock, sales_orders=lines)
    options = BacktestOptions(MONDAY, on(5), forecast_every_days=1, impact=False, warm_up_days=0)
    sums = run_backtest(home, options, lambda *_: None).sums.loc["nightfill"].sum()
    assert (sums.sold_units, sums.lost_units, sums.waste) == (320, 0, 490 * 10)
    # Until the first delivery, A's customers wait for 10 units a night, and B's for 10 and 20.
    assert sums.shortage == pytest.approx(40 * 10 * 0.02)
