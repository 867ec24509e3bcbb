"""The ingest of a shop's sales from each kind of source: all of them, then one more day."""

import os
import tempfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import sqlalchemy

from benchmarks.speed.commands import Step
from benchmarks.speed.meter import Usage, measure
from benchmarks.speed.shops import Subject
from nightfill.home import Home

MOST_ROWS = {"parquet": 5_000_000, "csv": 5_000_000, "xlsx": 100_000, "database": 5_000_000}
DATABASE = os.environ.get("BENCHMARK_DATABASE")
"""The address of a database whose table `benchmark_sales` may be replaced. Default: SQLite."""
SOURCE = """[[sources.sales]]
url = "{url}"
query = "select * from benchmark_sales where date between :first and :last"
"""


def source(kind: str) -> Step:
    """Return the step that times one of `MOST_ROWS`, on the shop's latest sales."""

    def step(shop: Subject) -> Iterator[tuple[str, Usage]]:
        sales = pd.read_parquet(shop.home.inputs / "sales.parquet").sort_values("date")
        sales, eve = sales.tail(MOST_ROWS[kind]), shop.day - timedelta(1)
        last = sales.date == pd.Timestamp(eve)
        with tempfile.TemporaryDirectory() as folder:
            home = Home(Path(folder))
            (home.inputs / "sales").mkdir(parents=True)
            _add(home, kind, "past", sales[~last])
            yield f"{(~last).sum():,} rows", _ingest(home, eve)
            _add(home, kind, "eve", sales[last])
            yield "one more day", _ingest(home, shop.day)

    return step


def _add(home: Home, kind: str, name: str, sales: pd.DataFrame) -> None:
    path = home.inputs / "sales" / f"{name}.{kind}"
    if kind == "database":
        url = DATABASE or f"sqlite:///{home.path / 'sales.db'}"
        home.settings_file.write_text(SOURCE.format(url=url))
        table = sales.set_index(sales.pop("date").dt.date)
        mode = "replace" if name == "past" else "append"
        table.to_sql("benchmark_sales", sqlalchemy.create_engine(url), if_exists=mode)
    else:
        getattr(sales, "to_excel" if kind == "xlsx" else f"to_{kind}")(path, index=False)


def _ingest(home: Home, day: date) -> Usage:
    return measure("job", "ingest", "--home", home.path, "--run", Subject(home, day).start())
