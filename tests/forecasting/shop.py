"""Small shops for the forecast's tests, and the forecasting half of a night."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.runtime import night
from nightfill.runtime.runs import start_run

TODAY = date(2026, 6, 15)
JOBS = ["ingest", "check", "history", "features", "train", "forecast"]


def day(offset):
    return pd.Timestamp(TODAY) + pd.Timedelta(days=offset)


def daily(sku, values, column="quantity", location="A", keep_zeros=False):
    """Return a row a day, the last on the eve."""
    dates = pd.date_range(end=day(-1), periods=len(values))
    rows = pd.DataFrame({"sku": sku, "location": location, "date": dates, column: values})
    return rows if keep_zeros else rows[rows[column] != 0]


def poisson(rate, days, seed=0):
    return np.random.default_rng(seed).poisson(rate, days).astype(float)


def forecast_night(home, today=TODAY, kind=None, jobs=JOBS):
    run = start_run(home, today, kind)
    night.run_jobs(run, jobs)
    return run


def forecast_of(run, sku, location="A"):
    rows = pd.read_parquet(run.outputs / "forecast.parquet")
    return rows[(rows.sku == sku) & (rows.location == location)]["mean"].to_numpy()
