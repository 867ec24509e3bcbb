"""The generated shops. All but the one with the giant supplier have a budget that binds."""

import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pandas as pd

from benchmarks.speed.meter import nightfill
from nightfill.cli.demo import write_home
from nightfill.home import Home
from nightfill.settings import load_settings
from nightfill.simulation.shop import GeneratedShop, Size, generate_shop

DAY = date(2026, 6, 1)
USUAL = Size(series=30_000, locations=10, days=365, categories=13)
SIZES = {
    "300": replace(USUAL, series=300),
    "3k": replace(USUAL, series=3_000),
    "30k": USUAL,
    "150k": replace(USUAL, series=150_000),
    "300k": replace(USUAL, series=300_000),
    "1500k": replace(USUAL, series=1_500_000),
    "1-location": replace(USUAL, locations=1),
    "500-locations": replace(USUAL, locations=500),
    "3-months": replace(USUAL, days=91),
    "5-years": replace(USUAL, days=1826),
    "1-category": replace(USUAL, categories=1),
    "2000-categories": replace(USUAL, categories=2000),
    "1-supplier": USUAL,
    "warehouse": replace(USUAL, warehouse=True),
}
SNAPSHOTS = "snapshots.parquet"
BUDGETED_DAYS = 5
"""The month's budget is the cost of so many days' sales, which is less than a night would order."""


@dataclass(frozen=True)
class Subject:
    """A shop under test: a home that the steps may change, and the date of its night."""

    home: Home
    day: date

    def start(self, *flags: str) -> str:
        """Open a run of its night, and return the run's id."""
        command = nightfill("start", "--home", self.home.path, "--date", self.day, *flags)
        return subprocess.check_output(command, text=True).split()[-1]

    def forget(self) -> None:
        """Delete all that nights have left."""
        for folder in (self.home.state, self.home.path / "outputs"):
            shutil.rmtree(folder, ignore_errors=True)


def generated(name: str, folder: Path) -> Subject:
    """Return one of `SIZES`, generating it unless `folder` has it from an earlier call."""
    home = Home(folder / name)
    if not home.path.exists():
        # In a process of its own, the generator gives its memory back before anything is timed.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(_write, home, name).result()
    if not (home.path / SNAPSHOTS).exists():
        sys.exit(f"{home.path} is not a generated shop, and the steps would delete its nights.")
    return Subject(home, DAY)


def copied(source: Home, day: date, folder: Path) -> Subject:
    """Return a copy of a real shop's inputs and settings, in a `folder` that lacks one."""
    settings = load_settings(source)
    shared = {
        "lake.url": settings.lake.url,
        "desk.database_url": settings.desk.database_url,
        "mail.morning_summary": settings.mail.morning_summary,
        "airflow.alert_to": settings.airflow.alert_to,
    }
    if names := [name for name, value in shared.items() if value]:
        sys.exit(f"A copy's nights would reach the real shop through {', '.join(names)}.")
    home = Home(folder / source.path.name)
    shutil.copytree(source.inputs, home.inputs)
    shutil.copy(source.settings_file, home.settings_file)
    return Subject(home, day)


def _write(home: Home, name: str) -> None:
    shop = generate_shop(DAY, size=SIZES[name])
    if name == "1-supplier":
        _merge_suppliers(shop.tables)
    write_home(home, shop)
    _snapshots(shop).to_parquet(home.path / SNAPSHOTS, index=False)
    if name != "1-supplier":
        amount = shop.tables["offers"].unit_cost.mean() * shop.demand[:, -BUDGETED_DAYS:].sum()
        with home.settings_file.open("a") as settings:
            settings.write(f'\n[[budgets]]\namount = {amount:.0f}\nperiod = "month"\n')


def _merge_suppliers(tables: dict[str, pd.DataFrame]) -> None:
    """Give all but the second sources' lines to a supplier with a minimum, who is open that day."""
    usual = tables["suppliers"][:-1]
    is_open = usual.order_days.str.contains(f"{DAY:%a}")
    giant = usual.supplier[usual.min_order_value[is_open].idxmax()]
    for name in ("offers", "purchase_orders"):
        supplier = tables[name].supplier.astype(str)
        tables[name]["supplier"] = supplier.mask(supplier.isin(usual.supplier), giant)


def _snapshots(shop: GeneratedShop) -> pd.DataFrame:
    """Return a row a series for `backorders`: whether the next week's demand exceeds its stock."""
    today, stock = shop.dates.get_loc(pd.Timestamp(DAY)), shop.tables["stock"]
    counts = stock[stock.date == stock.date.max()].drop(columns="date")
    rows = shop.series.merge(counts, how="left").fillna({"on_hand": 0})
    sold = {f"sold_{n}": shop.demand[:, today - n : today].sum(axis=1) for n in (7, 28, 56, 91)}
    coming = shop.demand[:, today : today + 7].sum(axis=1)
    return rows.assign(**sold, went_on_backorder=coming > rows.on_hand)
