"""What the expected reorders add to the forecast of a shop whose sales all come from its baskets.

    python benchmarks/reorder_features.py LINES.parquet 2011-07-18 2011-09-12

Each date is forecast twice from the same sales: with the table `baskets`, and without it.
"""

import argparse
import tempfile
from datetime import date
from pathlib import Path

import pandas as pd

from nightfill.home import Home
from nightfill.runtime import night
from nightfill.runtime.runs import RunKind, start_run

JOBS = ["ingest", "check", "history", "features", "train", "forecast"]
HORIZONS_DAYS = [7, 28]


def errors(home: Home, day: date, sales: pd.DataFrame) -> pd.Series:
    """Return the WAPE of each product's total, by horizon."""
    run = start_run(home, day, RunKind.BACKFILL)
    night.run_jobs(run, JOBS)
    totals = pd.read_parquet(run.outputs / "demand.parquet")
    forecast = totals.pivot_table("mean", "sku", "horizon_days")[HORIZONS_DAYS]
    days_ahead = (sales.date - pd.Timestamp(day)).dt.days
    sold = {
        days: sales[days_ahead.between(0, days - 1)].groupby("sku").quantity.sum()
        for days in HORIZONS_DAYS
    }
    actual = pd.DataFrame(sold).reindex(forecast.index).fillna(0).clip(lower=0)
    return (forecast - actual).abs().sum() / actual.sum()


def main() -> None:
    """Print both errors for each date, and their means."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("retail", type=Path, help="customer_id, invoice, time, sku and quantity")
    parser.add_argument("days", type=date.fromisoformat, nargs="+")
    arguments = parser.parse_args()
    lines = pd.read_parquet(arguments.retail)
    sales = lines[["sku", "quantity"]].assign(date=lines.time.dt.normalize())
    baskets = sales.assign(customer=lines.customer_id.astype(str), order_id=lines.invoice)
    shops = {"without": {"sales": sales}, "with": {"sales": sales, "baskets": baskets}}
    found = {}
    for name, tables in shops.items():
        with tempfile.TemporaryDirectory() as folder:
            home = Home(Path(folder))
            home.inputs.mkdir()
            home.settings_file.write_text(f"[forecast]\nhorizons_days = {HORIZONS_DAYS}\n")
            for table, rows in tables.items():
                rows.to_parquet(home.inputs / f"{table}.parquet")
            found[name] = pd.DataFrame({day: errors(home, day, sales) for day in arguments.days})
    table = pd.concat(found).swaplevel().sort_index()
    print(table.assign(mean=table.mean(axis=1)).round(4))


if __name__ == "__main__":
    main()
