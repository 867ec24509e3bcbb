"""Spark, as the jobs use it: one task per item, on this machine or on a cluster.

A task reads its own files and computes in NumPy, so the JVM only schedules. That needs no SQL
session, whose start would double the wait. A process has one context, started on first use.
"""

from __future__ import annotations

import atexit
import functools
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import TYPE_CHECKING, TypeVar

from nightfill.errors import NightfillError

if TYPE_CHECKING:
    from pyspark import SparkContext

    from nightfill.settings.operations import Spark

Item = TypeVar("Item")
Result = TypeVar("Result")

_settings: Spark | None = None
_context: Future[SparkContext] | None = None


def configure(settings: Spark) -> None:
    """Say how to start Spark, should a task be submitted."""
    global _settings
    _settings = settings


def warm_up(settings: Spark) -> None:
    """Start Spark in the background, so that its start overlaps with other work."""
    configure(settings)
    _started()


def slots() -> int:
    """Return how many tasks run at once."""
    return _started().result().defaultParallelism


def map_tasks(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function(item)` for each item, in order, each computed by a Spark task."""
    items = list(items)
    if not items:
        return []
    tasks = _started().result().parallelize(items, len(items))
    results = []
    for outcome in tasks.map(functools.partial(_attempt, function)).collect():
        if isinstance(outcome, NightfillError):
            raise outcome
        results.append(outcome)
    return results


def reduce_tasks(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    combine: Callable[[Result, Result], Result],
) -> Result:
    """Return the tasks' results combined in the order of the items."""
    return functools.reduce(combine, map_tasks(function, items))


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | NightfillError:
    # Raised inside a task, the error would be retried and then buried in a Java stack trace.
    try:
        return function(item)
    except NightfillError as error:
        return error


def _started() -> Future[SparkContext]:
    global _context
    if _context is None:
        _context = Future()
        threading.Thread(target=_start, args=[_context], daemon=True).start()
    return _context


def _start(future: Future[SparkContext]) -> None:
    try:
        import os
        import sys

        from pyspark import SparkConf, SparkContext

        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        conf = SparkConf().setMaster(_settings.master if _settings else "local[*]")
        conf.set("spark.ui.enabled", "false").set("spark.log.level", "ERROR")
        conf.set("spark.ui.showConsoleProgress", "false")
        conf.set("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        context = SparkContext(appName="nightfill", conf=conf)
        atexit.register(context.stop)
        future.set_result(context)
    except Exception as error:
        future.set_exception(error)
