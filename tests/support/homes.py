"""Small homes, and nights run on them."""

import subprocess
import sys

import pandas as pd

from nightfill.home import Home
from nightfill.runtime import night
from nightfill.runtime.runs import start_run
from nightfill.simulation.shop import Size, generate_shop


def write_home(path, settings=None, **tables):
    """Write each DataFrame as an input table. A second call replaces only what it is given."""
    home = Home(path)
    home.inputs.mkdir(parents=True, exist_ok=True)
    if settings is not None:
        home.settings_file.write_text(settings, encoding="utf-8")
    for name, table in tables.items():
        table.to_parquet(home.inputs / f"{name}.parquet", index=False)
    return home


def run_all_jobs(run):
    night.run_jobs(run, [job.name for job in night.jobs_of(run)])


def run_night(home, day, kind=None):
    """Run a night in this process, on the Spark context that all tests share."""
    run = start_run(home, pd.Timestamp(day).date(), kind)
    run_all_jobs(run)
    return run


def read_orders(run):
    keys = {"supplier": str, "sku": str, "location": str}
    return pd.read_csv(run.outputs / "orders.csv", dtype=keys, keep_default_na=False)


def command(*args):
    return [sys.executable, "-m", "nightfill", *map(str, args)]


def nightfill(*args, **options):
    """Run the command as a user would, in a process of its own."""
    return subprocess.run(command(*args), capture_output=True, text=True, timeout=600, **options)


def write_grocer(path, day, settings="", tables=None):
    """Write a generated shop just large enough to train on, as it stands on `day`."""
    shop = generate_shop(day, size=Size(series=160, locations=2, days=200, categories=3))
    return write_home(path, settings, **{name: shop.tables[name] for name in tables or shop.tables})


def published_orders(home, day):
    return (home.outputs(day) / "orders.csv").read_bytes()


def fingerprint(folder):
    """Return the content of every file under a folder."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
