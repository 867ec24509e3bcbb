"""The backtest is the production night, and sees only the past."""

from datetime import date, timedelta

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from nightfill.core.errors import InputError, NightfillError
from nightfill.evaluation.backtest.morning import DECISIONS
from nightfill.evaluation.backtest.nights import SIMULATED, simulated_nights
from nightfill.evaluation.backtest.options import BacktestOptions
from nightfill.evaluation.backtest.replay import run_backtest
from nightfill.evaluation.backtest.report import render
from nightfill.jobs.check import run as check
from nightfill.runtime.runs import RunKind, list_runs
from nightfill.simulation.shop import Size, generate_shop
from tests.support.homes import fingerprint, nightfill, run_night, write_home

FIRST, LAST = date(2026, 6, 1), date(2026, 6, 4)
SETTINGS = "[forecast]\nretrain_days = 2\n[[budgets]]\namount = 6000\nperiod = 'week'\n"
SHOP = generate_shop(LAST + timedelta(1), size=Size(series=40, locations=2, days=120, categories=3))
EVE = pd.Timestamp(LAST - timedelta(1))
# With its availability stated, the eve's count tells the forecast nothing, whatever the stock.
AVAILABILITY = pd.concat([SHOP.tables["availability"], SHOP.series.assign(date=EVE, in_stock=1.0)])
TABLES = SHOP.tables | {"availability": AVAILABILITY.drop_duplicates(["sku", "location", "date"])}
LINE = ["supplier", "sku", "location", "quantity", "unit_cost"]


class Replay:
    """A backtest, with nightfill's orders and its simulated tables on each morning."""

    def __init__(self, folder, settings=SETTINGS, last=LAST, **tables):
        self.home = write_home(folder, settings, **TABLES | tables)
        self.orders, self.tables = [], []
        options = BacktestOptions(FIRST, last, forecast_every_days=1, impact=False)
        self.result = run_backtest(self.home, options, self._watch)

    def _watch(self, plan, day):
        night = simulated_nights(plan, day)["nightfill"]
        orders = DECISIONS.load(night, 0)["orders"][LINE]
        self.orders.append(orders.sort_values(["supplier", "location", "sku"], ignore_index=True))
        self.tables.append(SIMULATED.load(night, 0))


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    return Replay(tmp_path_factory.mktemp("grocer"))


def test_its_orders_are_those_of_a_night_run_on_the_same_state(replay, tmp_path):
    simulated, real = replay.tables[-1], SHOP.tables["purchase_orders"]
    purchases = pd.concat(
        [real[real.ordered_on < pd.Timestamp(FIRST)], simulated["purchase_orders"]]
    )
    stock = pd.concat([SHOP.tables["stock"].query("date < @EVE"), simulated["stock"]])
    state = {"stock": stock, "purchase_orders": purchases}
    home = write_home(tmp_path, SETTINGS, **TABLES | state)
    orders = pd.read_parquet(run_night(home, LAST, RunKind.BACKFILL).outputs / "orders.parquet")
    assert len(orders) > 3
    assert_frame_equal(orders[LINE], replay.orders[-1], check_dtype=False)


def test_it_retrains_when_production_would(replay):
    assert replay.result.nights.trained.tolist() == [True, False, False, True]


def test_it_leaves_no_run_model_output_or_order_book(replay):
    assert list_runs(replay.home) == []
    assert not (replay.home.path / "outputs").exists()
    assert not any(replay.home.state.glob("models/*"))
    assert not any(replay.home.state.glob("*.db"))


def test_changing_the_future_changes_no_order(replay, tmp_path):
    morning = pd.Timestamp(FIRST + timedelta(1))

    def changed(name, column, factor):
        rows = SHOP.tables[name]
        return rows.assign(
            **{column: rows[column].mask(rows.date >= morning, rows[column] * factor)}
        )

    lines = SHOP.tables["purchase_orders"]
    other = Replay(
        tmp_path,
        last=FIRST + timedelta(2),
        sales=changed("sales", "quantity", 3),
        stock=changed("stock", "on_hand", 0),
        traffic=changed("traffic", "views", 9),
        competitor_prices=changed("competitor_prices", "price", 2),
        purchase_orders=lines.assign(quantity=lines.quantity.mask(lines.ordered_on >= morning, 1)),
    )
    assert_frame_equal(pd.concat(other.orders[:2]), pd.concat(replay.orders[:2]))
    assert not other.orders[2].equals(replay.orders[2])


def test_the_number_of_shards_changes_nothing(replay, tmp_path):
    sharded = Replay(tmp_path, SETTINGS + "[spark]\nshards = 4\n").result
    assert_frame_equal(sharded.figures("category"), replay.result.figures("category"))
    assert_frame_equal(sharded.errors, replay.result.errors)
    assert sharded.best_textbook == replay.result.best_textbook


def test_a_shop_with_only_sales_and_offers_orders_nothing_on_a_stale_night(tmp_path):
    days = pd.date_range(end=FIRST + timedelta(1), periods=60)
    sales = pd.DataFrame({"date": days.delete([-5, -4, -3]), "quantity": 7.5})
    skus = pd.DataFrame({"sku": [f"{number:04}" for number in range(12)]})
    offers = skus[:1].assign(supplier="Mill", unit_cost=2, lead_time_days=0)
    home = write_home(
        tmp_path, "[spark]\nshards = 8", sales=skus.merge(sales, how="cross"), offers=offers
    )
    result = run_backtest(home, BacktestOptions(FIRST, opening_days=0), lambda *_: None)
    assert result.nights.ran.tolist() == [False, True]
    assert result.figures().lost_units["Oracle"] == 7.5
    assert (result.counts.series, result.counts.series_left_out) == (1, 11)
    assert f"The sales were stale on {FIRST}" in render(result)


def test_a_lost_worker_stops_a_backtest_and_does_not_pass_for_stale_sales(replay, monkeypatch):
    def lose_a_worker(run):
        if run.date == FIRST:
            raise NightfillError("Spark lost a task: its Java process has gone.")
        return check(run)

    monkeypatch.setattr("nightfill.jobs.check.run", lose_a_worker)
    with pytest.raises(NightfillError, match="Spark lost a task"):
        run_backtest(replay.home, BacktestOptions(FIRST, LAST), print)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (BacktestOptions(LAST, FIRST), "in that order"),
        (
            BacktestOptions(FIRST, LAST + timedelta(1)),
            "The sales run from 2026-02-05 to 2026-06-04",
        ),
        (BacktestOptions(date(2026, 2, 6)), "needs 7 days"),
        (BacktestOptions(FIRST, warm_up_days=4), "leaves none of the 4 days"),
    ],
)
def test_a_period_that_cannot_be_replayed_is_refused(replay, options, message):
    with pytest.raises(InputError, match=message):
        run_backtest(replay.home, options, print)
    assert list_runs(replay.home) == []


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("10001,Online,2026-06-01,many", "row 2, column mean"),
        ("10001,Online,2026-06-01,1\n10001,Online,2026-06-01,2", "row 3: an earlier row"),
        ("10001,Mars,2026-06-01,1", "no row names a series"),
        ("", "found no rows"),
    ],
)
def test_a_bad_forecast_file_is_refused_with_its_place(replay, tmp_path, rows, message):
    path = tmp_path / "theirs.csv"
    path.write_text(f"sku,location,date,mean\n{rows}\n")
    with pytest.raises(InputError, match=message):
        run_backtest(replay.home, BacktestOptions(FIRST, forecast_files=(path,)), print)


def test_the_command_starts_from_a_given_stock_and_writes_the_report(replay, tmp_path):
    opening, inputs = tmp_path / "opening.csv", fingerprint(replay.home.inputs)
    opening.write_text("sku,location,on_hand\n10001,Online,5000\n")
    done = nightfill(
        "backtest", "--home", replay.home.path, "--from", LAST, "--opening-stock", opening
    )
    assert done.returncode == 0, done.stderr
    report = replay.home.path / "backtests" / f"{LAST}_{LAST}.html"
    assert str(report) in done.stdout
    assert "From opening.csv" in report.read_text(encoding="utf-8")
    assert fingerprint(replay.home.inputs) == inputs
