"""What a process takes, with all that it starts: the JVM and Spark's workers too. Linux only."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil

LONGEST_PAUSE_SECONDS = 0.5


class Usage(NamedTuple):
    """What a step took."""

    wall_seconds: float
    cpu_seconds: float
    peak_gib: float


def nightfill(*arguments: object) -> list[str]:
    """Return a command line of this environment's nightfill."""
    return [sys.executable, "-m", "nightfill", *map(str, arguments)]


def watch(parent: psutil.Process, ends_within: Callable[[float], bool]) -> Usage:
    """Sample a process and its descendants until the work ends within one of the pauses.

    Memory is the sum of proportional set sizes, so pages that forked workers share count once.
    CPU time is the whole machine's less this process', as nobody waits for the JVM's account.
    """
    started, cpu_before, peak_bytes = time.perf_counter(), _others_cpu_seconds(), 0
    # A short command is sampled more often, or its first sample would be its last.
    while not ends_within(min(LONGEST_PAUSE_SECONDS, (time.perf_counter() - started) / 10)):
        peak_bytes = max(peak_bytes, held_bytes(parent))
    wall_seconds = time.perf_counter() - started
    return Usage(wall_seconds, _others_cpu_seconds() - cpu_before, peak_bytes / 2**30)


def measure(*arguments: object) -> Usage:
    """Run `nightfill` with these arguments."""
    command = nightfill(*arguments)
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    usage = watch(process, lambda pause: not psutil.wait_procs([process], pause)[1])
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage


def own_cpu_seconds(*arguments: object) -> float:
    """Run `nightfill`, and return the CPU time of it and its descendants as they were last seen."""
    command, seconds = nightfill(*arguments), {}
    parent = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while psutil.wait_procs([parent], LONGEST_PAUSE_SECONDS / 5)[1]:
        with suppress(psutil.NoSuchProcess):
            for process in (parent, *parent.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    seconds[process.pid] = sum(process.cpu_times()[:2])
    if parent.returncode:
        raise subprocess.CalledProcessError(parent.returncode, command)
    return float(sum(seconds.values()))


def held_bytes(parent: psutil.Process) -> int:
    """Return the memory that a process and its descendants hold now."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
    return total


def _others_cpu_seconds() -> float:
    machine = psutil.cpu_times()
    return machine.user + machine.nice + machine.system - time.process_time()
