"""What building whole containers saves an importer, against ordering each line alone.

It replays a real shop's daily sales twice. One supplier takes orders weekly, delivers after 70 days
and charges for each container. Once nightfill knows the container. Once it knows only each
product's landed cost, orders each line alone, and pays for the containers that those orders need.

    python benchmarks/containers.py FOLDER [--container-weeks 3] [--freight-share 0.1]

FOLDER holds sales.parquet, with sku, date, quantity and price. Sales do not say how large a product
is, so sizes are drawn by sku, and grow with the price. A product costs half of its usual price.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from nightfill.evaluation.backtest.morning import DECISIONS
from nightfill.evaluation.backtest.nights import simulated_nights
from nightfill.evaluation.backtest.options import NIGHTFILL, Backtest, BacktestOptions
from nightfill.evaluation.backtest.replay import run_backtest
from nightfill.home import Home
from nightfill.runtime.order_inputs import batches

LEAD_DAYS, LEARNING_DAYS, WARM_UP_DAYS = 70, 91, 77
CONTAINER_M3, COST_SHARE, PACK_SIZE = 67.0, 0.5, 12


def catalogue(sales: pd.DataFrame, container_weeks: float, freight_share: float) -> pd.DataFrame:
    """Return each sku's cost, and the share of a container and the freight of one unit."""
    rows = sales.groupby("sku").agg(price=("price", "median"), sold=("quantity", "sum"))
    weekly = rows.sold.clip(lower=0) * 7 / (sales.date.max() - sales.date.min()).days
    bulk = rows.price**0.7 * np.random.default_rng(0).lognormal(0, 0.6, len(rows))
    share, cost = bulk / (bulk @ weekly * container_weeks), rows.price * COST_SHARE
    load_cost = round(freight_share * (cost @ weekly) * container_weeks)
    return rows.assign(unit_cost=cost, share=share, load_cost=load_cost, freight=share * load_cost)


def replay(
    folder: Path, sales: pd.DataFrame, products: pd.DataFrame, *, in_loads: bool
) -> dict[str, float]:
    """Return nightfill's costs in a backtest, with the containers that its orders need."""
    first = sales.date.min() + pd.Timedelta(days=LEARNING_DAYS)
    load_cost = products.load_cost.iloc[0]
    supplier = {"supplier": "Factory", "lead_time_days": LEAD_DAYS, "order_days": f"{first:%a}"}
    loads = {"load_volume_m3": CONTAINER_M3, "load_cost": load_cost}
    side_cm = np.cbrt(products.share * CONTAINER_M3) * 100
    cost = products.unit_cost + (0 if in_loads else products.freight)
    tables = {
        "sales": sales,
        "suppliers": pd.DataFrame([supplier | (loads if in_loads else {})]),
        "offers": cost.rename("unit_cost")
        .reset_index()
        .assign(supplier="Factory", pack_size=PACK_SIZE),
        "products": pd.DataFrame(
            dict.fromkeys(["length_cm", "width_cm", "height_cm"], side_cm)
        ).reset_index(),
    }
    home = Home(folder)
    home.inputs.mkdir(parents=True)
    home.settings_file.touch()
    for name, table in tables.items():
        table.to_parquet(home.inputs / f"{name}.parquet", index=False)

    filled = []

    def note_orders(backtest: Backtest, day: int) -> None:
        night = simulated_nights(backtest, day)[NIGHTFILL]
        if day >= WARM_UP_DAYS and night.folder.exists():
            orders = pd.concat(DECISIONS.load(night, b.index)["orders"] for b in batches(night))
            filled.append(round(orders.quantity @ orders.sku.map(products.share), 6))

    options = BacktestOptions(first=first.date(), warm_up_days=WARM_UP_DAYS, impact=False)
    figures = run_backtest(home, options, note_orders).figures().loc[NIGHTFILL]
    containers = np.ceil(filled).sum()
    stock_costs = figures.total - figures.freight
    return {
        **figures[["holding", "shortage", "waste", "fill_rate"]],
        "containers": containers,
        "mean fill": sum(filled) / containers,
        "freight paid": containers * load_cost,
        "total with empty room": stock_costs + (containers - sum(filled)) * load_cost,
        "total with all freight": stock_costs + containers * load_cost,
    }


def main() -> None:
    """Print both replays' costs, and how they compare."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--container-weeks", type=float, default=3, help="of mean sales in one")
    parser.add_argument("--freight-share", type=float, default=0.1, help="of the goods' cost")
    args = parser.parse_args()

    sales = pd.read_parquet(
        args.folder / "sales.parquet", columns=["sku", "date", "quantity", "price"]
    )
    sales = sales[sales.groupby("sku").price.transform("median") > 0]
    sales = sales.astype({"sku": "str", "date": "datetime64[s]"})
    products = catalogue(sales, args.container_weeks, args.freight_share)
    with tempfile.TemporaryDirectory() as scratch:
        costs = pd.DataFrame(
            {
                name: replay(Path(scratch) / name, sales, products, in_loads=in_loads)
                for name, in_loads in (("alone", False), ("in loads", True))
            }
        )
    print(f"{len(products):,} products; a container costs {products.load_cost.iloc[0]:,}.")
    change = (costs["in loads"] / costs.alone - 1).map("{:+.1%}".format)
    print(costs.round(2).assign(change=change).to_string())


if __name__ == "__main__":
    main()
