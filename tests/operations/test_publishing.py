"""Runs, publishing and retention. These runs publish one file and skip the forecasting."""

import shutil
from datetime import date, timedelta

import pytest
from hypothesis import given, strategies

from nightfill.core import files
from nightfill.core.errors import InputError, NightfillError
from nightfill.home import Home
from nightfill.runtime import night
from nightfill.runtime.runs import (
    RunKind,
    list_runs,
    load_run,
    newest_live_run,
    outputs_acted_on,
    published_run,
    shard_count,
    start_run,
)
from tests.support.homes import write_home

MONDAY = date(2024, 6, 3)
DAY = timedelta(days=1)


@pytest.fixture
def home(tmp_path):
    return write_home(tmp_path / "shop", "[retention]\nnights = 4")


def publish(run, orders="orders"):
    (run.outputs / "orders.csv").write_text(orders)
    (run.folder / "work").mkdir()
    night.run_jobs(run, ["publish", "housekeep"])
    return run


def test_the_date_decides_what_kind_a_run_is(home):
    today = start_run(home).date
    assert publish(start_run(home, MONDAY)).kind is RunKind.LIVE
    kinds = [start_run(home, day).kind for day in (MONDAY - DAY, MONDAY, today, today + DAY)]
    assert kinds == [RunKind.BACKFILL, RunKind.LIVE, RunKind.LIVE, RunKind.PREVIEW]


def test_a_preview_a_backfill_or_a_failed_night_is_never_the_newest_live_night(home):
    live = publish(start_run(home, MONDAY))
    publish(start_run(home, start_run(home).date + DAY))
    publish(start_run(home, MONDAY, RunKind.BACKFILL))
    start_run(home, MONDAY + DAY)
    assert newest_live_run(home) == live


def test_a_backfill_leaves_the_files_that_buyers_order_from(home):
    live = publish(start_run(home, MONDAY), "live")
    today = start_run(home).date
    for day in (MONDAY, MONDAY, today):
        backfill = publish(start_run(home, day, RunKind.BACKFILL), "without the book")
        assert backfill.published_in == home.backfills(day)
        assert (home.backfills(day) / "orders.csv").read_text() == "without the book"
    assert (home.outputs(MONDAY) / "orders.csv").read_text() == "live"
    assert published_run(home, MONDAY) == live
    assert not home.outputs(today).exists()


def test_a_backfill_over_an_earlier_night_is_not_taken_for_what_was_acted_on(home):
    live = publish(start_run(home, MONDAY))
    publish(start_run(home, MONDAY + DAY))
    backfill = publish(start_run(home, MONDAY, RunKind.BACKFILL))
    assert published_run(home, MONDAY) == backfill
    assert outputs_acted_on(home, MONDAY) == live.outputs


def test_a_run_keeps_the_settings_that_it_started_with(home):
    run = start_run(home, MONDAY)
    home.settings_file.write_text("[retention]\nnights = 9")
    assert load_run(home, run.id).settings.retention.nights == 4


def test_a_home_can_be_moved(home, tmp_path):
    run = publish(start_run(home, MONDAY))
    moved = Home(shutil.move(home.path, tmp_path / "elsewhere"))
    assert newest_live_run(moved).outputs == moved.state / "runs" / run.id / "outputs"


def test_a_run_id_is_not_a_path(home):
    run = start_run(home, MONDAY)
    with pytest.raises(InputError, match="no run"):
        load_run(home, f"../runs/{run.id}")


@pytest.mark.parametrize("can_swap", [True, False])
def test_a_rerun_replaces_the_outputs_whole_and_keeps_the_earlier_ones(home, monkeypatch, can_swap):
    if not can_swap:
        monkeypatch.setattr(files, "_RENAME_EXCHANGE", 1 << 20)
    first = publish(start_run(home, MONDAY), "first")
    (home.outputs(MONDAY) / "notes.txt").write_text("a buyer's own file")
    publish(start_run(home, MONDAY), "second")
    assert {path.name for path in home.outputs(MONDAY).iterdir()} == {"orders.csv", "run.json"}
    assert (home.outputs(MONDAY) / "orders.csv").read_text() == "second"
    earlier = home.path / "outputs" / ".earlier" / first.id
    assert (earlier / "orders.csv").read_text() == "first"
    assert (earlier / "notes.txt").exists()


def test_a_slow_night_does_not_replace_the_orders_of_one_that_started_later(home):
    slow = start_run(home, MONDAY)
    publish(start_run(home, MONDAY), "newer")
    with pytest.raises(NightfillError, match="its orders stand"):
        publish(slow, "older")
    assert (home.outputs(MONDAY) / "orders.csv").read_text() == "newer"


def test_a_published_run_cannot_be_rewritten_but_its_later_jobs_can_be_retried(home):
    run = publish(start_run(home, MONDAY))
    for job in night.NIGHT:
        run.record(job.name, {"started_at": run.started_at})
    night.require_ready(run, night.find_job("propose"))
    with pytest.raises(InputError, match="is published"):
        night.require_ready(run, night.find_job("order"))


def test_only_the_newest_nights_are_kept_but_no_output_is_deleted(home):
    runs = [publish(start_run(home, MONDAY + days * DAY)) for days in range(6)]
    assert list_runs(home) == runs[2:]
    assert [(run.folder / "work").exists() for run in runs[2:]] == [False, True, True, True]
    assert all((home.outputs(run.date) / "orders.csv").exists() for run in runs)


def test_a_long_backfill_evicts_no_live_night_and_no_run_under_way(home):
    live, under_way = publish(start_run(home, MONDAY)), start_run(home, MONDAY + DAY)
    backfills = [publish(start_run(home, MONDAY - days * DAY)) for days in range(1, 7)]
    assert list_runs(home) == [live, under_way, *backfills[2:]]
    assert (live.folder / "work").exists()


def test_a_run_that_never_finished_goes_after_some_days(home):
    failed = start_run(home, MONDAY)
    record = files.read_json(failed.folder / "start.json")
    long_ago = failed.started_at - 4 * DAY
    files.write_json(failed.folder / "start.json", {**record, "started_at": long_ago})
    run = publish(start_run(home, MONDAY))
    assert list_runs(home) == [run]


@given(strategies.integers(0, 2_000_000))
def test_a_shard_holds_at_most_four_thousand_series(series):
    assert series / shard_count(series) <= 4_000
