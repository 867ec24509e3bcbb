"""The commands. Those after `cold` need the night that it leaves."""

import tempfile
from collections.abc import Callable, Iterator
from datetime import timedelta

import pandas as pd

from benchmarks.speed.meter import Usage, measure
from benchmarks.speed.shops import SNAPSHOTS, Subject

Step = Callable[[Subject], Iterator[tuple[str, Usage]]]
"""It yields what it measured, with a word on each figure where there are several."""

COMMANDS = {
    "help": "--help",
    "init": "init --home {scratch}",
    "demo": "demo {scratch} --date {day}",
    "check": "check --home {home} --date {day}",
    "cold": "run --home {home} --date {day}",
    "warm": "run --home {home} --date {day}",
    "replay": "replay --home {home} --date {day}",
    "explain": "explain {sku} --home {home} --date {day}",
    "what-if": "what-if {sku} --home {home} --location {location}",
    "plan": "plan --home {home} --date {day}",
    "users": "users list --home {home}",
    "reorders": "reorders --home {home} --date {day}",
    "backorders": "backorders --train {snapshots} --score {snapshots} --ignore location "
    "--out {scratch}/scores.csv",
    "backfill": "backfill --home {home} --from {eve} --to {eve}",
    "backtest": "backtest --home {home} --from {week_ago} --to {eve}",
    "compare": "compare --home {home}",
    "tune": "tune --home {home} --trials 2",
}
FROM_NOTHING = ("check", "cold")


def command(name: str) -> Step:
    """Return the step that times one of `COMMANDS`."""

    def step(shop: Subject) -> Iterator[tuple[str, Usage]]:
        if name in FROM_NOTHING:
            shop.forget()
        with tempfile.TemporaryDirectory() as scratch:
            values = {
                "home": shop.home.path,
                "day": shop.day,
                "eve": shop.day - timedelta(1),
                "week_ago": shop.day - timedelta(7),
                "scratch": scratch,
                "snapshots": shop.home.path / SNAPSHOTS,
                **(_first_line(shop) if "{sku}" in COMMANDS[name] else {}),
            }
            yield "", measure(*(word.format(**values) for word in COMMANDS[name].split()))

    return step


def _first_line(shop: Subject) -> dict[str, str]:
    lines = pd.read_parquet(shop.home.outputs(shop.day) / "orders.parquet")
    return lines[["sku", "location"]].iloc[0].to_dict()
