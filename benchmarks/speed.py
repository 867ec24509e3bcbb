"""Wall time, CPU time and peak memory of the commands, on generated shops with every input table.

    python benchmarks/speed.py --series 300 30000 --locations 1 500 --commands cold warm

Each combination of the sizes given is one shop. A command is measured with all the processes that
it starts, the JVM and Spark's workers included. Linux only.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import psutil

from nightfill.cli.demo import write_home
from nightfill.home import Home
from nightfill.simulation.shop import Size, generate_shop

DAY = date(2026, 6, 1)
SAMPLE_SECONDS = 0.2
COMMANDS = {
    "help": "--help",
    "check": f"check --date {DAY}",
    "cold": f"run --date {DAY}",
    "warm": f"run --date {DAY}",
    "replay": f"replay --date {DAY}",
    "explain": f"explain 10001 --location Online --date {DAY}",
    "what-if": "what-if 10001 --location Online",
    "backtest": f"backtest --from {DAY - timedelta(7)}",
}
"""In running order. `cold` ingests everything and trains; those after it need what it leaves."""


class Usage(NamedTuple):
    """What a command took."""

    wall_seconds: float
    cpu_seconds: float
    peak_gib: float


def measure(command: list[str]) -> Usage:
    """Run a command, and sample it and its descendants until it ends.

    Memory is the sum of proportional set sizes, so pages that forked workers share count once.
    CPU time is each process' at its last sample, since nobody waits for the JVM's account.
    """
    cpu_seconds: dict[psutil.Process, float] = {}
    peak_bytes, started = 0, time.perf_counter()
    parent = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while parent.poll() is None:
        held_bytes = 0
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                cpu_seconds[process] = sum(process.cpu_times()[:2])
                held_bytes += process.memory_full_info().pss
        peak_bytes = max(peak_bytes, held_bytes)
        # A short command is sampled more often, or its first sample would be its last.
        with suppress(psutil.TimeoutExpired):
            parent.wait(min(SAMPLE_SECONDS, (time.perf_counter() - started) / 10))
    if parent.returncode:
        sys.exit(f"{' '.join(command)} ended with exit code {parent.returncode}.")
    return Usage(time.perf_counter() - started, sum(cpu_seconds.values()), peak_bytes / 2**30)


def make_home(folder: Path, size: Size) -> None:
    """Write a generated shop."""
    write_home(Home(folder), generate_shop(DAY, size=size))


def main() -> None:
    """Print a Markdown table with a row for each shop and command."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    dimensions = asdict(Size())
    for name, default in dimensions.items():
        parser.add_argument(f"--{name}", type=int, nargs="+", default=[default])
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    arguments = parser.parse_args()

    header = [*dimensions, "command", "wall s", "CPU s", "peak GiB"]
    print_row(*header)
    print_row(*["---"] * len(header))
    for shape in itertools.product(*(getattr(arguments, name) for name in dimensions)):
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, the generator gives its memory back before anything is timed.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(make_home, Path(folder), Size(*shape)).result()
            for name in filter(arguments.commands.__contains__, COMMANDS):
                home = [] if name == "help" else ["--home", folder]
                command = [sys.executable, "-m", "nightfill", *COMMANDS[name].split(), *home]
                print_row(*shape, name, *(f"{figure:.2f}" for figure in measure(command)))


def print_row(*cells: object) -> None:
    """Print one row of the table, as soon as it is known."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
