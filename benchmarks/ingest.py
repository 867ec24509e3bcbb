"""Time the ingest of generated sales: cold, unchanged, and with one more day."""

import argparse
import resource
import sqlite3
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from nightfill.data.ingest import ingest
from nightfill.data.lake import Lake, Shard
from nightfill.home import Home
from nightfill.settings import load_settings

DAY, DAYS, LOCATIONS, ROWS_A_SERIES = date(2024, 4, 1), 420, 10, 180
SOURCE = """[[sources.sales]]
url = "sqlite:///sales.db"
query = "select * from sales where date between :first and :last"
"""


def write_sales(home: Home, kind: str, rows: int, skus: int, first: date, days: int) -> None:
    """Add sales in random order. Those of kind `timestamps` have a time to the second."""
    random = np.random.default_rng(0)
    seconds = np.datetime64(first, "s") + random.integers(0, days * 86_400, rows)
    sales = pd.DataFrame(
        {
            "sku": pd.Categorical(random.integers(0, skus, rows)).rename_categories("A-{}".format),
            "location": pd.Categorical(random.integers(0, LOCATIONS, rows)),
            "date": seconds if kind == "timestamps" else seconds.astype("datetime64[D]"),
            "quantity": random.geometric(0.4, rows),
        }
    )
    path = home.inputs / "sales" / str(first)
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "sqlite":
        home.settings_file.write_text(SOURCE)
        sales.to_sql("sales", sqlite3.connect(home.path / "sales.db"), if_exists="append")
    elif kind == "parquet":
        sales.to_parquet(path.with_suffix(".parquet"))
    elif kind == "xlsx":
        sales.to_excel(path.with_suffix(".xlsx"), index=False)
    else:
        sales.to_csv(path.with_suffix(".csv"), index=False)


def timed(name: str, action: Callable[[], object]) -> None:
    """Print an action's wall and CPU time, and the process's peak memory so far."""
    wall, cpu = time.perf_counter(), time.process_time()
    action()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{name:<14}{wall:7.2f} s{cpu:7.2f} CPU s{peak_mb:6} MB")


def main() -> None:
    """Run the benchmark that the arguments describe."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["parquet", "csv", "timestamps", "xlsx", "sqlite"])
    parser.add_argument("rows", type=int)
    args = parser.parse_args()
    skus = max(1, args.rows // ROWS_A_SERIES // LOCATIONS)
    shard = Shard(0, max(1, round(skus * LOCATIONS / 4000)))
    # Another process generates the data, so that the peak memory is ingest's own.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        home = Home(Path(folder))
        first = DAY - timedelta(DAYS)
        pool.submit(write_sales, home, args.kind, args.rows, skus, first, DAYS).result()
        settings = load_settings(home)
        timed("cold", lambda: ingest(home, settings, DAY))
        timed("unchanged", lambda: ingest(home, settings, DAY))
        pool.submit(write_sales, home, args.kind, args.rows // DAYS, skus, DAY, 1).result()
        timed("one more day", lambda: ingest(home, settings, DAY + timedelta(1)))
        view = Lake(home, settings.lake).view()
        timed(f"shard of {shard.count}", lambda: view.read("sales", shard))


if __name__ == "__main__":
    main()
