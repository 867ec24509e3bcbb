"""The DAGs as Airflow loads them, without a scheduler."""

import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

import nightfill.dags
from nightfill.core.errors import InputError
from nightfill.runtime import night
from nightfill.runtime.runs import RunKind, start_run
from tests.support.homes import nightfill as run_command
from tests.support.homes import write_home
from tests.support.smtp import smtp_server

SHOP = '[shop]\ntimezone = "{}"\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Return a function that loads the DAGs folder for a home with the given settings."""
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setenv("NIGHTFILL_HOME", str(tmp_path / "shop"))

    def load(settings, names=("nightly", "training")):
        from airflow.dag_processing.dagbag import DagBag

        (write_home(tmp_path / "shop", settings).inputs / "stock.csv.gz").touch()
        sys.modules.pop("nightfill.dags.tasks", None)
        vars(nightfill.dags).pop("tasks", None)
        bag = DagBag(Path(nightfill.dags.__file__).parent)
        assert not bag.import_errors
        return [bag.dags[f"nightfill_{name}"] for name in names]

    return load


def start_command(dag, logical_date, run_after=None, run_type="scheduled"):
    dag_run = SimpleNamespace(logical_date=logical_date, run_after=run_after, run_type=run_type)
    template = dag.get_template_env().from_string(dag.get_task("start").bash_command)
    return template.render(dag_run=dag_run).partition("nightfill start ")[2]


def test_every_job_and_source_is_a_documented_task_with_retries_and_a_timeout(load):
    nightly, training = load('[[sources.offers]]\npath = "prices.csv"')
    sources = {task for task in nightly.task_ids if task.startswith("sources.")}
    assert sources == {"sources.sales", "sources.stock", "sources.offers"}
    assert len(nightly.tasks) >= 15
    for task in [*nightly.tasks, *training.tasks]:
        assert all([task.doc_md, task.retries, task.execution_timeout, task.on_failure_callback])
    assert [task.task_id for task in training.leaves] == ["forecasting.train"]


def test_the_tasks_follow_each_other_as_the_jobs_of_a_run_do(load):
    nightly, _ = load("")
    upstream = {"sources.sales", "sources.stock"}
    for job in night.NIGHT:
        task = nightly.get_task(f"{job.group}.{job.name}")
        assert task.upstream_task_ids == upstream
        upstream = {task.task_id}


def test_a_run_is_for_the_shops_date_however_it_was_started(load):
    nightly, _ = load(SHOP.format("Pacific/Auckland"))
    one_at_night = datetime(2026, 6, 9, 13, tzinfo=UTC)
    assert start_command(nightly, one_at_night) == "--date 2026-06-10"
    assert start_command(nightly, None, one_at_night, "manual") == "--date 2026-06-10"
    assert start_command(nightly, one_at_night, None, "backfill") == "--date 2026-06-10 --backfill"


@pytest.mark.parametrize("eve", [date(2026, 3, 28), date(2026, 10, 24)])
def test_each_day_has_one_night_when_the_clocks_change(load, eve):
    from airflow.timetables.base import TimeRestriction
    from pendulum import datetime as moment

    nightly, _ = load(SHOP.format("Europe/Berlin"))
    since = TimeRestriction(moment(eve.year, eve.month, eve.day, tz="Europe/Berlin"), None, True)
    interval, commands = None, []
    for _ in range(3):
        info = nightly.timetable.next_dagrun_info(
            last_automated_data_interval=interval, restriction=since
        )
        interval = info.data_interval
        commands.append(start_command(nightly, info.logical_date))
    assert commands == [f"--date {eve.replace(day=eve.day + days)}" for days in range(3)]


def test_tuning_runs_only_when_asked_and_may_outlast_its_budget(load):
    [unscheduled] = load("[tuning]\nminutes = 600", ["tuning"])
    [task] = unscheduled.tasks
    assert unscheduled.schedule is None
    assert task.bash_command.endswith("nightfill tune")
    assert task.retries
    assert task.execution_timeout == timedelta(minutes=720)
    [monthly] = load('[airflow]\ntuning = "0 12 1 * *"', ["tuning"])
    assert monthly.timetable.summary == "0 12 1 * *"


def failure_context(run_id):
    task = SimpleNamespace(
        dag_id="nightly", task_id="data.ingest", run_id="r", log_url="http://log"
    )
    task.xcom_pull = lambda task_ids: run_id
    return {"task_instance": task, "exception": "exit code 2"}


def test_a_mistake_in_the_settings_leaves_the_dag_loaded_and_is_named_in_the_alert(load, tmp_path):
    nightly, _ = load("[costs]\nholding_rat = 1")
    nightly.get_task("start").on_failure_callback[0](failure_context(None))
    [alert] = (tmp_path / "shop/outbox").glob("alert-*.eml")
    assert "holding_rat" in alert.read_text()


def test_a_failed_task_mails_its_reason_to_the_operators(load, tmp_path):
    with smtp_server() as inbox:
        mail = "\n".join(f"{key} = {value!r}" for key, value in inbox.settings.items())
        nightly, _ = load(f'[airflow]\nalert_to = ["ops@shop.test"]\n[mail]\n{mail}')
        home = write_home(tmp_path / "shop")
        (home.inputs / "sales.csv").write_text("sku,date,quantity\nA,2024-06-01,many\n")
        run = start_run(home)
        with pytest.raises(InputError):
            night.run_jobs(run, ["ingest"])
        nightly.get_task("data.ingest").on_failure_callback[0](failure_context(run.id))
    assert inbox.recipients == [["ops@shop.test"]]
    assert "sales.csv, row 2, column quantity" in inbox.messages[0].get_content()


def test_nobody_is_told_that_a_backfill_is_late(load, tmp_path):
    from nightfill.dags.alerts import orders_late

    load("")
    orders_late({"dag_run": {"run_type": "backfill"}})
    assert not (tmp_path / "shop/outbox").exists()


def test_a_live_night_waits_for_the_eves_sales_and_a_backfill_does_not(tmp_path):
    home = write_home(tmp_path)
    sales = home.inputs / "sales.csv"
    sales.write_text("sku,date,quantity\nA,2024-06-01,1\n")

    def arrived(run):
        return run_command("arrived", "--home", home.path, "--run", run.id).returncode

    live = start_run(home, date(2024, 6, 3))
    assert (arrived(live), arrived(start_run(home, live.date, RunKind.BACKFILL))) == (1, 0)
    sales.write_text("sku,date,quantity\nA,2024-06-01,1\nA,2024-06-02,1\n")
    assert arrived(live) == 0
