"""How much worse the forecast gets when an optional table is lost after training.

Trains on a generated shop, then forecasts the same night again without each table in turn.
"""

import argparse
import shutil
import tempfile
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd

from nightfill.cli.demo import write_home
from nightfill.home import Home
from nightfill.runtime import night
from nightfill.runtime.runs import start_run
from nightfill.simulation.shop import Size, generate_shop

DAY = date(2026, 6, 1)
JOBS = ["ingest", "check", "history", "features", "train", "forecast"]
OPTIONAL = ["traffic", "competitor_prices", "weather", "events", "promotions", "prices"]


def weekly_wape(shop, folder, models=None):
    """Return the error of each series' next four weekly totals against its true demand."""
    home = Home(folder)
    write_home(home, shop)
    if models:
        shutil.copytree(models, home.state / "models")
    run = start_run(home, DAY)
    night.run_jobs(run, JOBS)
    assert run.facts()["train"]["models"]["trained"] == (models is None)
    rows = pd.read_parquet(run.outputs / "forecast.parquet")
    daily = rows.pivot(index=["sku", "location"], columns="date", values="mean")
    daily = daily.reindex(pd.MultiIndex.from_frame(shop.series.astype(str))).fillna(0).to_numpy()
    today = shop.dates.get_loc(pd.Timestamp(DAY))
    actual = shop.demand[:, today : today + 28]
    return abs((daily[:, :28] - actual).reshape(-1, 7).sum(axis=1)).sum() / actual.sum()


def main():
    """Print the error with every table, and without each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=1_500)
    shop = generate_shop(DAY, size=Size(series=parser.parse_args().series, days=420))
    with tempfile.TemporaryDirectory() as scratch:
        whole = Path(scratch) / "whole"
        print(f"every table: WAPE {weekly_wape(shop, whole):.4f}")
        for lost in OPTIONAL:
            tables = {name: rows for name, rows in shop.tables.items() if name != lost}
            folder, models = Path(scratch) / lost, Home(whole).state / "models"
            print(
                f"without {lost}: {weekly_wape(replace(shop, tables=tables), folder, models):.4f}"
            )


if __name__ == "__main__":
    main()
