from itertools import islice

import pandas as pd
import pytest

from nightfill.cli.reruns import backfill, replay
from nightfill.core.errors import NightfillError
from nightfill.core.files import read_json
from nightfill.orderbook import sqlite_file
from nightfill.runtime.reruns import backfill_runs, orders_csv
from nightfill.runtime.runs import RunKind, list_runs, newest_live_run, published_run, start_run
from tests.support.homes import fingerprint, published_orders, run_all_jobs, run_night, write_home


@pytest.fixture(scope="module")
def home(grocer):
    """A home whose live night counted an order placed that very morning."""
    home = grocer.home()
    orders = pd.read_parquet(home.inputs / "purchase_orders.parquet")
    line = pd.read_csv(grocer.night.outputs / "orders.csv", dtype=str).iloc[0]
    today = pd.Timestamp(grocer.today)
    placed = {"order_id": "today", "ordered_on": today, "expected_on": today, "quantity": 500}
    placed = pd.DataFrame([{**line[["sku", "location", "supplier"]], **placed, "status": "open"}])
    write_home(home.path, purchase_orders=pd.concat([orders, placed]))
    assert orders_csv(run_night(home, grocer.today)) != grocer.orders
    return home


def test_a_backfill_drops_later_orders_and_leaves_the_book_and_the_models_alone(grocer, home):
    live = newest_live_run(home)
    before = fingerprint(home.state / "models"), sqlite_file(home).read_bytes()
    backfill(grocer.today, grocer.today, home)
    assert (home.backfills(grocer.today) / "orders.csv").read_bytes() == grocer.orders
    assert published_orders(home, grocer.today) == orders_csv(live)
    assert (fingerprint(home.state / "models"), sqlite_file(home).read_bytes()) == before
    assert newest_live_run(home) == live


def test_an_interrupted_backfill_resumes_and_a_finished_one_starts_over(grocer):
    home, first, last = grocer.home(), grocer.days_ago(3), grocer.days_ago(1)
    interrupted = [run.date for run in islice(backfill_runs(home, first, last), 2)]
    resumed = [run.date for run in backfill_runs(home, first, last)]
    assert interrupted == [first, grocer.days_ago(2)]
    assert resumed == [grocer.days_ago(2), last]
    assert next(backfill_runs(home, first, last)).date == first
    assert {run.kind for run in list_runs(home)} == {RunKind.BACKFILL}


def test_a_replay_is_exact_after_the_sources_settings_and_models_have_changed(grocer, home):
    original = newest_live_run(home)
    sales = pd.read_parquet(home.inputs / "sales.parquet")
    settings = home.settings_file.read_text() + "[costs]\nholding_rate = 2\n"
    write_home(home.path, settings, sales=sales.assign(quantity=sales.quantity * 3))
    run_all_jobs(start_run(home, kind=RunKind.TRAINING))
    assert read_json(home.state / "models/current.json")["version"] != original.id

    replay(grocer.today, home)
    again = published_run(home, grocer.today)
    assert again.replay_of == original.id
    assert published_orders(home, grocer.today) == orders_csv(original)
    assert read_json(again.outputs / "run.json")["models"]["version"] == original.id
    assert newest_live_run(home) == original


def test_a_replay_that_differs_says_so(grocer, home):
    (newest_live_run(home).outputs / "orders.csv").write_text("from another version")
    with pytest.raises(NightfillError, match="The orders differ"):
        replay(grocer.today, home)
