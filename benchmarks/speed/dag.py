"""The nightly DAG, from its trigger to its end, with all of Airflow's processes."""

import json
import os
import subprocess
import time
from collections.abc import Iterator

import httpx2
import psutil

from benchmarks.speed.meter import Usage, watch
from benchmarks.speed.servers import serving
from benchmarks.speed.shops import Subject

DAG = "/api/v2/dags/nightfill_nightly"
PAUSE_SECONDS = 1.0
"""Asking more often would slow Airflow down."""


def dag(shop: Subject) -> Iterator[tuple[str, Usage]]:
    """Time a night that needs no training."""
    unscheduled = {**os.environ, "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "False"}
    with serving("airflow", shop.home, unscheduled) as (airflow, client, _):
        passwords = json.loads((shop.home.state / "airflow" / "passwords.json").read_text())
        login = {"username": "admin", "password": passwords["admin"]}
        token = client.post("/auth/token", json=login).json()["access_token"]
        client.headers["Authorization"] = f"Bearer {token}"
        while client.get(DAG).is_error:
            time.sleep(PAUSE_SECONDS)
        run = {"dag_run_id": "benchmark", "logical_date": f"{shop.day}T12:00:00Z"}
        client.delete(f"{DAG}/dagRuns/benchmark")
        client.post(f"{DAG}/dagRuns", json=run).raise_for_status()
        yield "", watch(psutil.Process(airflow.pid), lambda _: _has_ended(client, airflow))


def _has_ended(client: httpx2.Client, airflow: subprocess.Popen[str]) -> bool:
    time.sleep(PAUSE_SECONDS)
    state = client.get(f"{DAG}/dagRuns/benchmark").json()["state"]
    if state == "failed":
        raise subprocess.CalledProcessError(1, airflow.args)
    return state == "success"
