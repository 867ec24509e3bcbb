"""`nightfill airflow` for real: one scheduler, which the tests use in turn and the last stops."""

import os
import subprocess
import sys
from datetime import datetime, time, timedelta

import httpx
import pytest

from nightfill.runtime.runs import RunKind, newest_live_run, published_run
from tests.support.airflow import NIGHTLY, nightfill_airflow
from tests.support.homes import nightfill, published_orders
from tests.support.processes import family_of, listening_addresses, living, wait_until


@pytest.fixture(scope="module")
def home(grocer):
    """A shop whose night was due five minutes ago, and is already past its deadline."""
    due = datetime.now(grocer.zone) - timedelta(minutes=5)
    return grocer.home(f"""
        [airflow]
        nightly = "{due.minute} {due.hour} * * *"
        training = "0 0 29 2 *"
        deadline_minutes = 1
        retries = 0
        results_url = "http://127.0.0.1/outputs/{{date}}/"
    """)


@pytest.fixture(scope="module")
def started(home):
    with nightfill_airflow(home) as started:
        yield started


@pytest.fixture(scope="module")
def airflow(started):
    return started[2]


def test_it_says_how_to_log_in_and_lets_nobody_else_in(home, started):
    process, greeting, airflow = started
    assert airflow.url in greeting
    assert str(home.state / "airflow/passwords.json") in greeting
    assert (home.state / "airflow").stat().st_mode & 0o077 == 0
    anonymous = httpx.get(f"{airflow.url}/api/v2/dags", trust_env=False, timeout=120)
    assert anonymous.status_code == 401
    assert listening_addresses(family_of(process)) == {"127.0.0.1"}


def test_a_second_airflow_on_the_same_home_is_refused(home, started):
    result = nightfill("airflow", "--home", home.path)
    assert (result.returncode, "already running" in result.stderr) == (2, True)


def test_a_scheduled_night_gives_the_orders_of_nightfill_run(grocer, home, airflow):
    [run] = airflow.finished_runs("scheduled")
    assert {task["state"] for task in airflow.tasks(run)["task_instances"]} == {"success"}
    assert published_orders(home, grocer.today) == grocer.orders
    assert newest_live_run(home).date == grocer.today
    links = airflow.tasks(run, "/delivery.publish/links")["extra_links"]
    assert links == {"Orders": f"http://127.0.0.1/outputs/{grocer.today}/"}


def test_a_night_that_misses_its_deadline_raises_an_alert(home, airflow):
    [alert] = wait_until(lambda: list(home.path.glob("outbox/alert-*.eml")))
    assert "the orders are not ready" in alert.read_text()


@pytest.mark.slow
def test_a_manual_night_and_a_three_day_backfill_run_side_by_side(grocer, home, airflow):
    airflow.finished_runs("scheduled")
    scheduled, days = newest_live_run(home), [grocer.days_ago(days) for days in (3, 2, 1)]
    airflow.request("POST", f"dags/{NIGHTLY}/dagRuns", {"logical_date": None})
    first = datetime.combine(days[0], time.min, grocer.zone).isoformat()
    last = datetime.combine(days[-1], time(23, 59), grocer.zone).isoformat()
    backfill = f"airflow backfill create --dag-id {NIGHTLY} --from-date {first} --to-date {last}"
    environment = {**os.environ, "AIRFLOW_HOME": str(home.state / "airflow")}
    subprocess.run([sys.executable, "-m", *backfill.split()], env=environment, check=True)
    runs = [*airflow.finished_runs("manual"), *airflow.finished_runs("backfill", 3)]
    assert [run["state"] for run in runs] == ["success"] * 4
    assert [published_run(home, day).kind for day in days] == [RunKind.BACKFILL] * 3
    assert published_run(home, grocer.today) == newest_live_run(home) != scheduled
    assert published_orders(home, grocer.today) == grocer.orders
    assert len(list(home.path.glob("outbox/alert-*.eml"))) == 1


def test_stopping_it_during_a_training_leaves_no_process(started):
    process, _, airflow = started
    airflow.request("POST", "dags/nightfill_training/dagRuns", {"logical_date": None})

    def runs_spark():
        return any(member.name() == "java" for member in living(family_of(process)))

    wait_until(runs_spark)
    family = family_of(process)
    process.terminate()
    assert process.wait() == 0
    wait_until(lambda: not living(family), seconds=10)
