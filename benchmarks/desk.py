"""How fast the desk's pages answer over HTTP, on a generated shop with a warehouse.

The first call generates the shop in FOLDER and runs its night; later calls reuse it. Every line's
page is of a series that has not been opened before, so no cache of answers helps.

    python benchmarks/desk.py FOLDER [--series 300000] [--requests 100]
"""

import argparse
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd
import psutil

from nightfill.cli.demo import write_home
from nightfill.cli.night import run_and_report
from nightfill.desk.formats import line_address
from nightfill.home import Home
from nightfill.runs import newest_live_run, start_run
from nightfill.simulation.shop import Size, generate_shop

LOCATIONS, HISTORY_DAYS = 20, 100


@contextmanager
def signed_in(home: Home) -> Iterator[httpx2.Client]:
    """Start the desk, and follow the link that it prints."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = ["-m", "nightfill", "desk", "--home", str(home.path), "--port", str(port)]
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as desk:
        try:
            link = re.findall(r"http://\S+", desk.stdout.readline())[0]
            with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as client:
                client.get(link)
                yield client
            print(f"The desk holds {psutil.Process(desk.pid).memory_info().rss / 2**20:,.0f} MiB.")
        finally:
            desk.terminate()


def pages(lines: pd.DataFrame, transfers: pd.DataFrame, count: int) -> dict[str, list[str]]:
    """Return `count` addresses of each kind of page."""
    rng = np.random.default_rng(0)
    picked = list(lines.sample(count, random_state=0).itertuples())
    sent = list(transfers.sample(count, random_state=0).itertuples())
    orders = len(lines[["supplier", "location"]].drop_duplicates())
    routes = len(transfers[["source", "location"]].drop_duplicates())

    def some(template: str, *choices: list[object]) -> list[str]:
        return [template.format(*(rng.choice(each) for each in choices)) for _ in range(count)]

    skus, places = [line.sku for line in picked], [line.location for line in sent]
    quotes = [httpx2.QueryParams(supplier=line.supplier, quantity=24) for line in picked]
    return {
        "morning": ["/"] * count,
        "morning, searched": some("/?q={}&sort={}", places, ["-value", "supplier"]),
        "exceptions": some("/exceptions?page={}&sort={}", [1, 2, 3], ["", "name", "kind"]),
        "products, sorted": some("/products?page={}&sort={}", [1, 50], ["", "name", "-value"]),
        "products, searched": some("/products?q={} {}", skus, places),
        "order": some("/orders/{}", list(range(1, orders + 1))),
        "transfers": ["/transfers"] * count,
        "transfer": some("/orders/{}", list(range(orders + 1, orders + routes + 1))),
        "transfer lines": some("/transfers/lines?q={}&sort={}", ["", *places], ["", "name"]),
        "risks": some("/risks?show={}&q={}", ["", "all"], ["", *places]),
        "plan": some("/plan?show={}&location={}", ["", "supplier", "category"], ["", *places]),
        "line at a store": [line_address(line.sku, line.location) for line in sent],
        "line at a warehouse": [line_address(line.sku, line.source) for line in sent],
        "line": [line_address(line.sku, line.location) for line in picked],
        "cost of an edit": [
            f"{line_address(line.sku, line.location, '/quote')}&{quote}"
            for line, quote in zip(picked, quotes, strict=True)
        ],
        "price what-if": [line_address(line.sku, line.location, "/prices") for line in picked],
    }


def milliseconds(client: httpx2.Client, address: str) -> float:
    """Return how long a page takes to arrive whole."""
    started = time.perf_counter()
    client.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def main() -> None:
    """Print each page's median and 95th percentile."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--series", type=int, default=300_000)
    parser.add_argument("--requests", type=int, default=100)
    options = parser.parse_args()
    home, today = Home(options.folder.resolve()), datetime.now(UTC).date()
    if not home.inputs.exists():
        size = Size(series=options.series, locations=LOCATIONS, days=HISTORY_DAYS, warehouse=True)
        write_home(home, generate_shop(today, seed=0, size=size))
    run = newest_live_run(home)
    if run is None:
        run_and_report(run := start_run(home, today))

    facts = run.facts()["order"]
    print("{rows:,} decisions, {lines:,} order lines, {exceptions:,} exceptions".format(**facts))
    lines = pd.read_parquet(run.outputs / "orders.parquet")
    transfers = pd.read_parquet(run.outputs / "transfers.parquet")
    print(f"{len(transfers):,} transfer lines")
    with signed_in(home) as client:
        print(f"{'page':<20}{'median':>8}{'p95':>8}  ms")
        for name, addresses in pages(lines, transfers, options.requests).items():
            median, slow = np.percentile(
                [milliseconds(client, each) for each in addresses], [50, 95]
            )
            print(f"{name:<20}{median:>8.0f}{slow:>8.0f}", flush=True)


if __name__ == "__main__":
    main()
