"""What loads, landed cost, customers' orders, lots and waiting customers add to a night.

    python -m benchmarks.speed.importing [--shop 30k] [--rounds 3] [--keep FOLDER]

One generated shop runs warm nights with and without all of them, in turns. It compares the CPU
time of nightfill's own processes, which other work on the machine disturbs less than wall time.
"""

import argparse
import shutil
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.meter import own_cpu_seconds
from benchmarks.speed.shops import SIZES, Subject, generated
from nightfill.home import Home

DAY = pd.Timedelta(1, "D")
LOAD_DAYS, FREIGHT_SHARE = 5, 0.05
"""A load holds so many days of a location's sales of a supplier's goods, at this share of cost."""
BOOKED_SHARE = 0.1  # Of the series, which have a customer's order.


def as_importer(plain: Subject, folder: Path) -> Subject:
    """Return a copy in which every supplier ships in loads, and every perishable has lots."""
    home, rng, today = Home(folder), np.random.default_rng(0), pd.Timestamp(plain.day)
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(plain.home.inputs, home.inputs)
    settings = plain.home.settings_file.read_text()
    home.settings_file.write_text(settings.replace("[costs]\n", "[costs]\nbackorder_share = 0.3\n"))
    sales = _read(home, "sales")
    offers, suppliers, products, stock = (
        _read(home, name, remove=True) for name in ("offers", "suppliers", "products", "stock")
    )

    days = (sales.date.max() - sales.date.min()).days * sales.location.nunique()
    goods = offers.drop_duplicates("sku").merge(products, on="sku")
    goods["units"] = goods.sku.map(sales.groupby("sku").quantity.sum()) * LOAD_DAYS / days
    goods["m3"] = goods.length_cm * goods.width_cm * goods.height_cm / 1e6
    loads = goods[["m3", "weight_kg", "unit_cost"]].mul(goods.units, axis=0)
    loads = loads.groupby(goods.supplier).sum().reindex(suppliers.supplier)
    loads = loads.fillna(loads.mean()).set_axis(suppliers.index)

    booked = stock[["sku", "location"]].drop_duplicates().sample(frac=BOOKED_SHARE, random_state=0)
    life_days = stock.sku.map(products.set_index("sku").shelf_life_days)
    older = stock.assign(on_hand=stock.on_hand // 2, expires_on=stock.date + life_days // 2 * DAY)
    newer = stock.assign(
        on_hand=stock.on_hand - older.on_hand, expires_on=stock.date + life_days * DAY
    )
    tables = {
        "offers": offers.assign(duty_rate=0.04),
        "products": products,
        "suppliers": suppliers.assign(
            load_volume_m3=loads.m3.clip(lower=1),
            load_weight_kg=loads.weight_kg.clip(lower=500),
            load_cost=(loads.unit_cost * FREIGHT_SHARE).round(),
            deposit_share=0.3,
        ),
        "stock": pd.concat(
            [stock[life_days.isna()], *(s[life_days.notna()] for s in (older, newer))]
        ),
        "sales_orders": booked.assign(
            quantity=rng.integers(1, 20, len(booked)),
            due_on=today + rng.integers(0, 60, len(booked)) * DAY,
        ),
    }
    for name, table in tables.items():
        table.to_parquet(home.inputs / f"{name}.parquet", index=False)
    return replace(plain, home=home)


def _read(home: Home, name: str, *, remove: bool = False) -> pd.DataFrame:
    (path,) = home.inputs.glob(f"{name}.*")
    codes = dict.fromkeys(["sku", "location", "supplier", "replaces", "supplier_sku"], "str")
    rows = pd.read_csv(path, dtype=codes) if path.suffix == ".csv" else pd.read_parquet(path)
    if remove:
        path.unlink()
    kinds = codes | {"date": "datetime64[s]"}
    return rows.astype({column: kind for column, kind in kinds.items() if column in rows})


def main() -> None:
    """Print each night's CPU seconds, and how the medians compare."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--shop", choices=SIZES, default="30k")
    parser.add_argument("--rounds", type=int, default=3, help="warm nights of each")
    parser.add_argument("--keep", type=Path, help="keep the generated shop here, for the next call")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        plain = generated(args.shop, folder)
        shops = {"plain": plain, "importer": as_importer(plain, folder / f"{args.shop}-importer")}
        plain.forget()
        seconds: dict[str, list[float]] = {name: [] for name in shops}
        for night in range(1 + args.rounds):
            for name, shop in shops.items():
                taken = own_cpu_seconds("run", "--home", shop.home.path, "--date", shop.day)
                seconds[name].append(taken)
                print(f"{name}, {'warm' if night else 'cold'}: {taken:.1f} CPU s", flush=True)
    without, with_all = (statistics.median(each[1:]) for each in seconds.values())
    print(f"A warm night takes {with_all / without - 1:+.1%}.")


if __name__ == "__main__":
    main()
