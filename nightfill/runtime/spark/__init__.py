"""Spark, as the jobs use it: one task per item, on this machine or on a cluster.

A task reads its own files and computes in NumPy, so the JVM only schedules. That needs no SQL
session, whose start would double the wait. A process has one context, started on first use.
"""

from __future__ import annotations

import functools
import math
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from nightfill.core.errors import NightfillError

if TYPE_CHECKING:
    from pyspark import SparkContext

    from nightfill.settings.operations import Spark

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PARTIAL_RESULTS_PER_SLOT = 16  # Enough tasks to keep each core busy until the end.
FIRST_PAUSE_SECONDS = 0.25  # Before a task's retry. It doubles each time.

_settings: Spark | None = None
_context: Future[SparkContext] | None = None


def configure(settings: Spark) -> None:
    """Say how to start Spark, should a task be submitted."""
    global _settings
    _settings = settings


def warm_up(settings: Spark) -> None:
    """Start Spark and its workers in the background, while this process does other work."""
    configure(settings)
    _started()


def slots() -> int:
    """Return how many tasks run at once."""
    return _started().result().defaultParallelism


def map_tasks(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return `function(item)` for each item, in order, each computed by a Spark task."""
    from py4j.protocol import Py4JError

    from nightfill.runtime.spark.context import ATTEMPTS, reason_of

    items = list(items)
    if not items:
        return []
    context = _started().result()
    try:
        attempt = functools.partial(_attempt, function, int(context.getConf().get(ATTEMPTS) or 1))
        outcomes = context.parallelize(items, len(items)).map(attempt).collect()
    except Py4JError as error:
        raise NightfillError(f"Spark lost a task: {reason_of(error)}") from error
    results = []
    for outcome in outcomes:
        if isinstance(outcome, _Failure):
            raise outcome.error
        results.append(outcome)
    return results


def map_if_several(function: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    """Do as `map_tasks`, but compute a single item here: it is not worth starting Spark for."""
    return map_tasks(function, items) if len(items) > 1 else [*map(function, items)]


def reduce_tasks(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    combine: Callable[[Result, Result], Result],
) -> Result:
    """Return the items' results, combined in the order of the items.

    Where there are many, each task combines a stretch of them, so that what the driver collects
    does not grow with the shop.
    """
    items = list(items)
    size = math.ceil(len(items) / (MOST_PARTIAL_RESULTS_PER_SLOT * slots()))
    stretches = [items[start : start + size] for start in range(0, len(items), size)]
    partials = map_tasks(functools.partial(_reduce, function, combine), stretches)
    return functools.reduce(combine, partials)


def _reduce(
    function: Callable[[Item], Result],
    combine: Callable[[Result, Result], Result],
    items: list[Item],
) -> Result:
    return functools.reduce(combine, map(function, items))


@dataclass(frozen=True)
class _Failure:
    """A task's error, returned as a value: raised, it would be buried in a Java stack trace."""

    error: Exception


def _attempt(function: Callable[[Item], Result], attempts: int, item: Item) -> Result | _Failure:
    from pyspark import TaskContext

    try:
        return function(item)
    except NightfillError as error:
        return _Failure(error)
    except OSError as error:
        # A disk or a network may be back in a moment, and Spark repeats only a task that raises.
        task = TaskContext.get()
        if task is None or task.attemptNumber() + 1 >= attempts:
            return _Failure(error)
        time.sleep(FIRST_PAUSE_SECONDS * 2 ** min(task.attemptNumber(), 6))
        raise
    except Exception:
        return _Failure(RuntimeError(f"A Spark task failed.\n{traceback.format_exc()}"))


def _started() -> Future[SparkContext]:
    global _context
    if _context is None:
        _context = Future()
        threading.Thread(target=_start, args=[_context], daemon=True).start()
    return _context


def _start(future: Future[SparkContext]) -> None:
    from nightfill.runtime.spark.context import start_context
    from nightfill.settings.operations import Spark

    try:
        context = start_context(_settings or Spark())
        # An empty task makes the workers load their libraries now.
        context.parallelize([0], 1).map(abs).collect()
        future.set_result(context)
    except Exception as error:
        future.set_exception(error)
