"""The tasks that the DAGs are made of. Each is a `nightfill` command, and holds no logic."""

import shlex
import sys
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.sensors.bash import BashSensor
from airflow.sdk import BaseOperatorLink, TaskGroup, chain
from airflow.timetables.trigger import CronTriggerTimetable

from nightfill.dags.alerts import task_failed
from nightfill.dags.shop import load_shop
from nightfill.data.tables import TABLES
from nightfill.runtime.night import SUPPLY_READERS, Job

HOME, SETTINGS = load_shop()
RUN = "--run {{ quote(ti.xcom_pull(task_ids='start')) }}"
RETRY_DELAY = timedelta(minutes=5)  # Time for a database or a disk to come back.
POKE_INTERVAL = timedelta(minutes=5)  # Each look reads the sources, so it is not done more often.


def local_date(dag_run: Any) -> date:
    """Return the shop's date for a run. Airflow's `ds` is UTC's, and a manual run has none."""
    moment: datetime = dag_run.logical_date or dag_run.run_after
    return moment.astimezone(ZoneInfo(SETTINGS.shop.timezone)).date()


def dag_arguments(cron: str | None) -> dict[str, Any]:
    """Return what the DAGs have in common. Without a schedule, a DAG runs only when triggered."""
    return {
        "schedule": CronTriggerTimetable(cron, timezone=SETTINGS.shop.timezone) if cron else None,
        "catchup": False,
        "max_active_runs": 1,
        "tags": ["nightfill"],
        "user_defined_macros": {"local_date": local_date, "quote": shlex.quote},
        "default_args": {
            "owner": "nightfill",
            "retries": SETTINGS.airflow.retries,
            "retry_delay": RETRY_DELAY,
            "execution_timeout": timedelta(minutes=SETTINGS.airflow.timeout_minutes),
            "on_failure_callback": task_failed,
            # The wait for data ends as skipped when the data never comes.
            "trigger_rule": "none_failed",
        },
    }


class OrdersLink(BaseOperatorLink):
    """A button on the task's page that opens the night's orders."""

    name = "Orders"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        """Return the address in the settings, for the run's date."""
        day = local_date(ti_key.get_template_context()["dag_run"])
        return SETTINGS.airflow.results_url.replace("{date}", day.isoformat())


class PublishOperator(BashOperator):
    """The task that has the results."""

    operator_extra_links = (OrdersLink(),)


def _command(arguments: str) -> str:
    # The home is not named: it comes from the worker's $NIGHTFILL_HOME.
    return f"exec {shlex.quote(sys.executable)} -m nightfill {arguments}"


def start_task(options: str) -> BashOperator:
    """Return the task that opens the run. The other tasks take its last line as the run's id."""
    return BashOperator(
        task_id="start",
        bash_command=_command(f"start {options}"),
        doc_md="Open a run, and pin the settings that all its tasks use.",
    )


def wait_task() -> BashSensor:
    """Return the task that waits for late data, without holding a worker."""
    return BashSensor(
        task_id="wait_for_data",
        bash_command=_command(f"arrived {RUN}"),
        mode="reschedule",
        poke_interval=POKE_INTERVAL,
        timeout=timedelta(minutes=SETTINGS.airflow.wait_minutes),
        retry_exit_code=1,
        soft_fail=True,
        doc_md="Wait for yesterday's sales and stock. Without them, `check` judges the age.",
    )


def tune_task() -> BashOperator:
    """Return the task that tunes. It has its budget on top of any task's time."""
    minutes = SETTINGS.tuning.minutes + SETTINGS.airflow.timeout_minutes
    return BashOperator(
        task_id="tune",
        bash_command=_command("tune"),
        execution_timeout=timedelta(minutes=minutes),
        doc_md="Search for better model settings, and adopt the best if it wins.",
    )


def source_tasks() -> TaskGroup:
    """Return a task for each table that the shop has, side by side."""
    names = {path.name.split(".")[0] for path in HOME.inputs.glob("*")} | set(SETTINGS.sources)
    with TaskGroup("sources", tooltip="Read what changed, one table a task") as group:
        for name, table in TABLES.items():
            if name in names or name == "sales":
                command = _command(f"pull {name} {RUN}")
                BashOperator(task_id=name, bash_command=command, doc_md=table.doc)
    return group


def job_tasks(jobs: Iterable[Job]) -> list[TaskGroup]:
    """Return a group for each stage, with its jobs in order."""
    groups = []
    for stage, members in groupby(jobs, key=lambda job: job.group):
        with TaskGroup(stage.value) as group:
            chain(*map(_job_task, members))
        groups.append(group)
    return groups


def _job_task(job: Job) -> BashOperator:
    operator = PublishOperator if job.name == "publish" else BashOperator
    command = _command(f"job {job.name} {RUN}")
    note = f" If buyers have changed orders, it runs these again: {', '.join(SUPPLY_READERS)}."
    return operator(task_id=job.name, bash_command=command, doc_md=job.doc + note * job.reruns)
