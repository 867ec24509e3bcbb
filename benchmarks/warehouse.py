"""What one warehouse saves M5's ten stores, and how well the forward plan holds.

It runs `nightfill backtest` twice on the last 16 weeks of Walmart's M5 sales: with a warehouse,
and with each store buying on its own. Suppliers take orders once a week, in packs of 12, and
deliver after 14 days. Transfers leave daily, in single units, and take 2 days.

    python benchmarks/warehouse.py FOLDER [--skus 300]

FOLDER holds sales_train_evaluation.parquet, sell_prices.parquet and calendar.csv.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import m5
import pandas as pd
from m5 import Tables

MARGIN = {"FOODS": 0.5677, "HOBBIES": 0.5037, "HOUSEHOLD": 0.4329}
SETTINGS = "[costs]\nholding_rate = {holding_rate}\nlost_margin_share = 0.5\n"
LEAD_DAYS, PACK_SIZE, TRANSFER_DAYS = 14, 12, 2
WARM_UP_DAYS, COSTED_DAYS = 21, 91
WAREHOUSE = "Warehouse"


def read_m5(folder: Path, skus: int | None, weeks_back: int) -> tuple[Tables, pd.Timestamp]:
    """Return the tables of ten stores that buy on their own, and the period's first day."""
    wide = m5.read_sales(folder)
    every = wide.index.unique("sku")
    drawn = pd.util.hash_pandas_object(every).sort_values().index[:skus]
    wide = wide[wide.index.isin(drawn, level="sku")].iloc[:, : wide.shape[1] - 7 * weeks_back]
    first, tables = wide.columns[-WARM_UP_DAYS - COSTED_DAYS], m5.tables(folder, wide)

    prices, products = tables["prices"], tables["products"].set_index("sku")
    opening = prices[prices.date > first - pd.Timedelta(days=7)].sort_values("date")
    price = opening.drop_duplicates(["sku", "location"]).groupby("sku").price.mean()
    # One supplier has one price, whichever store the goods are for.
    unit_cost = price * (1 - products.department.map(MARGIN))
    offers = pd.DataFrame({"supplier": products.category, "unit_cost": unit_cost})
    suppliers = pd.DataFrame({"supplier": products.category.unique()})
    return tables | {
        "availability": m5.on_sale(wide, pd.date_range(first, wide.columns[-1], freq="7D")),
        "suppliers": suppliers.assign(lead_time_days=LEAD_DAYS, order_days=f"{first:%a}"),
        "offers": offers.assign(pack_size=PACK_SIZE).reset_index(),
    }, first


def with_warehouse(tables: Tables) -> Tables:
    """Return the same shop with one warehouse that supplies every store."""
    stores = tables["locations"].assign(
        supplied_by=WAREHOUSE, lead_time_days=TRANSFER_DAYS, holds_stock="yes"
    )
    return tables | {"locations": pd.concat([stores, pd.DataFrame({"location": [WAREHOUSE]})])}


def backtest(home: Path, tables: Tables, first: pd.Timestamp, holding_rate: float) -> str:
    """Write a home, run its backtest, and return what that printed."""
    m5.write_home(home, tables, SETTINGS.format(holding_rate=holding_rate))
    options = ["--from", f"{first:%Y-%m-%d}", "--warm-up", str(WARM_UP_DAYS), "--no-impact"]
    command = [sys.executable, "-m", "nightfill", "backtest", "--home", str(home), *options]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    print(f"{home.name}\n{printed[printed.index('Costs from') :]}", flush=True)
    return printed


def total_cost(printed: str, rule: str) -> float:
    """Return a rule's total, which stands before its fill rate in the printed table."""
    row = re.search(rf"^{rule} .* ([\d,]+) +[\d.]+%", printed, re.MULTILINE)
    assert row, f"The backtest printed no costs for {rule}."
    return float(row[1].replace(",", ""))


def main() -> None:
    """Print both backtests' costs, and how they compare."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--skus", type=int, help="a sample of so many, by hash; default: all")
    parser.add_argument("--weeks-back", type=int, default=0, help="end so many weeks earlier")
    parser.add_argument("--holding-rate", type=float, default=0.1, help="a year, of unit cost")
    parser.add_argument("--keep", type=Path, help="a new folder for the homes and their reports")
    args = parser.parse_args()

    tables, first = read_m5(args.folder, args.skus, args.weeks_back)
    with tempfile.TemporaryDirectory() as scratch:
        homes = args.keep or Path(scratch)
        pooled = backtest(homes / "warehouse", with_warehouse(tables), first, args.holding_rate)
        alone = backtest(homes / "stores-alone", tables, first, args.holding_rate)

    ours = total_cost(pooled, "nightfill")
    rivals = {
        "ten stores buying on their own with nightfill": total_cost(alone, "nightfill"),
        "the best textbook rule at both levels": total_cost(pooled, "Best textbook"),
    }
    for name, cost in rivals.items():
        print(f"Cost against {name}: {ours / cost - 1:+.1%}")
    errors = re.findall(r"^The plan of .* (\S+%)\.$", pooled, re.MULTILINE)
    print(f"Each plan's purchases in 13 weeks against those ordered: {', '.join(errors)}")


if __name__ == "__main__":
    main()
