"""The forecast on public sales: its error, its quantiles, hidden demand, and launches.

    python benchmarks/forecasts.py m5 FOLDER [--windows 0 1 2] [--settings FILE]
    python benchmarks/forecasts.py recovery FOLDER
    python benchmarks/forecasts.py launches FOLDER

FOLDER holds Walmart's M5 files. For `launches` it may also hold 1C's sales.parquet and
items.parquet. Window 0 is the last 28 days, and each next one is 28 days earlier.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import m5
import numpy as np
import pandas as pd
from scipy.stats import norm

from nightfill.home import Home
from nightfill.models.demand import LEVELS
from nightfill.runtime import night
from nightfill.runtime.artifacts import FORECAST, HISTORY, OUTLOOK
from nightfill.runtime.runs import Run, RunKind, start_run

JOBS = ["ingest", "check", "history", "features", "train", "forecast"]
KEY = ["sku", "location"]
DAYS = 28
TAILS = (0.95, 0.99, 0.999)
LOST_SHARE = 0.1


@contextmanager
def home_of(tables: m5.Tables, settings: str = "") -> Iterator[Home]:
    """Yield a scratch home with these inputs."""
    with tempfile.TemporaryDirectory() as folder:
        m5.write_home(Path(folder), tables, settings)
        yield Home(Path(folder))


@contextmanager
def night_of(home: Home, day: pd.Timestamp, jobs: list[str] = JOBS) -> Iterator[Run]:
    """Yield a run that knows the days before `day`."""
    run = start_run(home, day.date(), RunKind.BACKFILL)
    night.run_jobs(run, jobs)
    yield run
    shutil.rmtree(run.folder)


def aligned(parts: list[tuple[pd.DataFrame, np.ndarray]], index: pd.Index) -> np.ndarray:
    """Return the shards' rows in the order of `index`, with 0 for a series that they lack."""
    keys = pd.MultiIndex.from_frame(pd.concat(series[KEY] for series, _ in parts))
    rows = pd.DataFrame(np.concatenate([values for _, values in parts]), keys)
    return rows.reindex(index, fill_value=0).to_numpy(float)


def forecast(run: Run, index: pd.Index, days: int | None = None) -> np.ndarray:
    """Return the daily means or, for so many `days`, the quantiles of the total."""
    parts = [FORECAST.load(run, shard.index) for shard in run.shards]
    return aligned(
        [(series, one.total_quantiles(days) if days else one.daily_mean) for series, one in parts],
        index,
    )


def median(quantiles: np.ndarray) -> np.ndarray:
    """Return the median in whole units."""
    return np.floor(quantiles[:, LEVELS.searchsorted(0.5)] + 0.5)


def exceeded(quantiles: np.ndarray, sold: np.ndarray, level: float) -> np.ndarray:
    """Return how much of each count lies above a quantile. A count spans half a unit either way."""
    return (sold + 0.5 - quantiles[:, LEVELS.searchsorted(level)]).clip(0, 1)


def score_m5(args: argparse.Namespace) -> None:
    """Print each window's errors and how often demand passed the quantiles."""
    wide = m5.read_sales(args.folder)
    firsts = [wide.columns[-DAYS * (window + 1)] for window in args.windows]
    tables, rows = m5.tables(args.folder, wide), []
    for first in firsts:
        on_sale = m5.on_sale(wide, [first])
        settings = args.settings.read_text() if args.settings else ""
        with home_of(tables | {"availability": on_sale}, settings) as home:
            rows.append(score_window(args.folder, wide, home, first))
    table = pd.DataFrame(rows, args.windows)
    print(table.T.assign(mean=table.mean()).round(4).to_string())


def score_window(folder: Path, wide: pd.DataFrame, home: Home, first: pd.Timestamp) -> dict:
    """Return one window's figures."""
    start = wide.columns.get_loc(first)
    past, sold = wide.to_numpy()[:, :start], wide.to_numpy()[:, start : start + DAYS]
    with night_of(home, first) as run:
        outlooks = [OUTLOOK.load(run, shard.index) for shard in run.shards]
        means = {
            "nightfill": forecast(run, wide.index),
            "level x shape": aligned([(one.series, one.baseline) for one in outlooks], wide.index),
        }
        quantiles = {days: forecast(run, wide.index, days) for days in (7, DAYS)}
    figures = {}
    for name, mean in means.items():
        by_level = m5.wrmsse(folder, pd.DataFrame(mean[:, :DAYS] - sold, wide.index))
        figures |= {f"{name}: WRMSSE": np.mean(by_level), f"{name}: item-store": by_level[-1]}
        figures[f"{name}: bias"] = mean[:, :DAYS].sum() / sold.sum() - 1
    week, last_week = sold[:, :7].sum(axis=1), past[:, -7:].sum(axis=1)
    figures["weekly MAE / last week's"] = (
        abs(median(quantiles[7]) - week).sum() / abs(last_week - week).sum()
    )
    fast = past[:, -91:].mean(axis=1) >= 1
    for days, level in ((days, level) for days in quantiles for level in TAILS):
        above = exceeded(quantiles[days], sold[:, :days].sum(axis=1), level)
        figures[f"{days} days above q{100 * level:g}, fast"] = above[fast].mean()
        figures[f"{days} days above q{100 * level:g}, slow"] = above[
            ~fast & past.any(axis=1)
        ].mean()
    return figures


def score_recovery(args: argparse.Namespace) -> None:
    """Cap sales at a shelf that is refilled daily, and print how much demand is recovered."""
    wide = m5.read_sales(args.folder)
    wide = wide[wide.index.get_level_values("location").isin(args.stores)]
    demand, recent = wide.to_numpy(float), wide.T.rolling(56, min_periods=1)
    mean, deviation = (one.shift().bfill().T.to_numpy() for one in (recent.mean(), recent.std()))
    shelves = (np.ceil(mean + z * deviation).clip(1) for z in norm.ppf(np.arange(0.6, 1, 0.01)))
    shelf = next(
        one for one in shelves if (demand - one).clip(0).sum() <= LOST_SHARE * demand.sum()
    )
    sold = pd.DataFrame(np.minimum(demand, shelf), wide.index, wide.columns)
    counts = m5.tables(args.folder, sold) | {"stock": m5.long(shelf - sold, "on_hand")}
    timed = (shelf / pd.DataFrame(demand.clip(shelf + 1) + 1, wide.index, wide.columns))[
        sold == shelf
    ]
    print(f"sold: {sold.sum(axis=None) / demand.sum() - 1:+.1%} against true demand")
    cases = {
        "closing counts": counts,
        "counts and the time of selling out": counts | {"availability": m5.long(timed, "in_stock")},
    }
    for name, tables in cases.items():
        after = wide.columns[-1] + pd.Timedelta(days=1)
        with home_of(tables) as home, night_of(home, after, JOBS[:3]) as run:
            total = sum(
                HISTORY.load(run, shard.index).demand.sum(dtype=float) for shard in run.shards
            )
        print(f"recovered from {name}: {total / demand.sum() - 1:+.1%}")


def read_1c(folder: Path) -> tuple[pd.DataFrame, m5.Tables]:
    """Return 1C's sales by series and day, and its tables."""
    rows = pd.read_parquet(folder / "sales.parquet")
    rows = rows.assign(sku=rows.item_id.astype(str), location=rows.shop_id.astype(str))
    wide = rows.pivot_table("item_cnt_day", KEY, "date", aggfunc="sum", fill_value=0).clip(0)
    wide = wide.reindex(columns=pd.date_range(rows.date.min(), rows.date.max()), fill_value=0)
    items = pd.read_parquet(folder / "items.parquet").astype(str)
    products = pd.DataFrame({"sku": items.item_id, "category": items.item_category_name})
    # The first price paid stands in for the one that a shop would know before the launch.
    products["price"] = products.sku.map(rows.sort_values("date").groupby("sku").item_price.first())
    return wide, {"sales": m5.long(wide[wide > 0], "quantity"), "products": products}


def score_launches(args: argparse.Namespace) -> None:
    """Forecast each quarter's launches before it begins, and print their first weeks' error."""
    if (args.folder / "items.parquet").exists():
        wide, tables = read_1c(args.folder)
    else:
        wide = m5.read_sales(args.folder, "long_history_sample")
        tables = m5.tables(args.folder, wide)
    series, sold = wide.index.to_frame(index=False), wide.to_numpy(float)
    first_sale = pd.Series((sold > 0).argmax(axis=1))
    series["day"] = first_sale.groupby(series.sku).transform("min")
    series["category"] = series.sku.map(tables["products"].set_index("sku").category)
    series = series[(first_sale < series.day + DAYS) & series.day.between(32, sold.shape[1] - DAYS)]
    series["sold"] = [sold[row, day : day + DAYS].sum() for row, day in series.day.items()]
    # The trees have no part in the forecast of a product that has not sold, so few rows will do.
    settings = "[forecast]\nrows_per_model = 1000\n"
    cases = pd.concat(
        forecast_launches(wide, tables, series, start, settings)
        for start in range(364, sold.shape[1] - DAYS, 91)
    )
    errors = cases.filter(like=": ").sub(cases.sold, axis=0)
    table = pd.DataFrame({"MAE": errors.abs().mean(), "RMSE": errors.pow(2).mean() ** 0.5})
    print(f"{cases.sku.nunique()} products, {len(cases)} series")
    print((table / table.iloc[0]).assign(bias=errors.sum() / cases.sold.sum()).round(3))
    print(f"above q95: {cases.above_q95.mean():.1%}, below q05: {1 - cases.above_q05.mean():.1%}")


def forecast_launches(
    wide: pd.DataFrame, tables: m5.Tables, launches: pd.DataFrame, start: int, settings: str
) -> pd.DataFrame:
    """Return the forecasts of the quarter's launches, as if all were on its first day."""
    coming = launches[launches.day.between(start, start + 90)]
    earlier = launches[launches.day.between(start - 800, start - DAYS)]
    first, index = wide.columns[start], pd.MultiIndex.from_frame(coming[KEY])
    products = tables["products"].copy()
    products.loc[products.sku.isin(coming.sku), "launched_on"] = first
    if "prices" in tables:
        opening = tables["prices"].sort_values("date").groupby("sku").price.first()
        products["price"] = products.sku.map(opening)
    with home_of(tables | {"products": products}, settings) as home, night_of(home, first) as run:
        mean, quantiles = forecast(run, index)[:, :DAYS].sum(axis=1), forecast(run, index, DAYS)
    by_category, sold = earlier.groupby("category").sold, coming.sold.to_numpy()
    return coming.assign(
        **{
            "category: mean": coming.category.map(by_category.mean()).fillna(earlier.sold.mean()),
            "category: median": coming.category.map(by_category.median()).fillna(
                earlier.sold.median()
            ),
            "nightfill: mean": mean,
            "nightfill: median": median(quantiles),
        },
        above_q95=exceeded(quantiles, sold, 0.95),
        above_q05=exceeded(quantiles, sold, 0.05),
    )


def main() -> None:
    """Run one of the measurements."""
    tasks = {"m5": score_m5, "recovery": score_recovery, "launches": score_launches}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task", choices=tasks)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--windows", type=int, nargs="+", default=[0])
    parser.add_argument("--settings", type=Path, help="a nightfill.toml to use")
    parser.add_argument("--stores", nargs="+", default=["CA_1", "TX_2", "WI_3"])
    args = parser.parse_args()
    tasks[args.task](args)


if __name__ == "__main__":
    main()
