"""Whether what a night calls excess stays unsold, and whether cancelling as advised pays.

    python benchmarks/excess.py FOLDER MORNING [MORNING ...]

FOLDER holds a shop's sales.parquet (sku, location, date, quantity, price) and products.parquet.
Up to each morning a plain rule buys: once a week, up to 12 weeks of the last 8 weeks' sales. That
leaves the stock and the open orders that the night sees. The real sales that followed are then
played twice under the same rule: with the open orders as they were, and cut as advised.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from forecasts import JOBS, KEY, home_of, night_of

from nightfill.settings.ordering import Costs

LEAD_DAYS, COVER_DAYS, AVERAGED_DAYS, WARM_UP_DAYS = 28, 84, 56, 182
COST_SHARE = 0.6  # Of the usual price.


@dataclass
class Shelves:
    """Each series' stock, and what arrives on each day of the history."""

    stock: np.ndarray
    due: np.ndarray

    def play(self, demand: np.ndarray, days: range, morning: int) -> tuple[np.ndarray, np.ndarray]:
        """Trade under the plain rule, and return the units sold and in stock: series by day."""
        sold, held = np.zeros((2, len(demand), len(days)))
        for step, day in enumerate(days):
            self.stock = self.stock + self.due[:, day]
            if (day - morning) % 7 == 3:
                rate = demand[:, max(day - AVERAGED_DAYS, 0) : day].sum(axis=1) / AVERAGED_DAYS
                position = self.stock + self.due[:, day + 1 :].sum(axis=1)
                self.due[:, day + LEAD_DAYS] += np.rint(rate * COVER_DAYS - position).clip(0)
            sold[:, step] = np.minimum(self.stock, demand[:, day])
            held[:, step] = self.stock = self.stock - sold[:, step]
        return sold, held


def inputs(
    sales: pd.DataFrame, series: pd.DataFrame, shelves: Shelves, dates: pd.DatetimeIndex, day: int
) -> dict[str, pd.DataFrame]:
    """Return the tables as they stand on the morning of a day."""
    row, days = np.nonzero(shelves.due[:, day:])
    due_on = dates[day] + pd.to_timedelta(days, "D")
    lines = series[KEY].iloc[row].assign(
        order_id=days.astype(str),
        supplier="Supplier",
        quantity=shelves.due[row, day + days],
        ordered_on=due_on - pd.Timedelta(days=LEAD_DAYS),
        expected_on=due_on,
    )  # fmt: skip
    known = series[series.first_sold < dates[day]]
    offers = known.drop_duplicates("sku")[["sku", "unit_cost"]]
    return {
        "sales": sales[sales.date < dates[day]],
        "stock": series[KEY].assign(date=dates[day - 1], on_hand=shelves.stock).loc[known.index],
        "purchase_orders": lines,
        "offers": offers.assign(supplier="Supplier", lead_time_days=LEAD_DAYS),
    }


def unsold(excess: pd.DataFrame, shelves: Shelves, demand: np.ndarray, day: int) -> np.ndarray:
    """Return how much of each row was unsold at its horizon, first in, first out.

    All demand counts against it, even what came before its delivery and would have been lost.
    """
    row, until = excess.row.to_numpy(), day + excess.horizon_days.to_numpy(int)
    asked = np.pad(demand.cumsum(axis=1), ((0, 0), (1, 0)))
    arrived = np.pad(shelves.due[:, day:].cumsum(axis=1), ((0, 0), (1, 0)))
    through = shelves.stock[row] + arrived[row, excess.due_day.to_numpy() + 1]
    return np.clip(through - (asked[row, until] - asked[row, day]), 0, excess.quantity)


def cost(
    shelves: Shelves, series: pd.DataFrame, demand: np.ndarray, day: int, last: int
) -> dict[str, float]:
    """Return the holding and the lost margin up to the `last` day, and the stock then left."""
    sold, held = shelves.play(demand, range(day, last), day)
    lost = (demand[:, day:last] - sold).sum(axis=1)
    return {
        "holding": held.sum(axis=1) @ series.unit_cost * Costs().holding_rate / 365,
        "lost margin": lost @ series.unit_cost * (1 / COST_SHARE - 1),
        "closing stock": held[:, -1] @ series.unit_cost,
    }


def judge(folder: Path, morning: pd.Timestamp) -> None:
    """Print one morning's figures."""
    sales = pd.read_parquet(folder / "sales.parquet").astype({"date": "datetime64[s]"})
    dates = pd.date_range(sales.date.min(), sales.date.max())
    wide = sales.groupby([*KEY, "date"]).quantity.sum().unstack(fill_value=0)
    wide, day = wide.reindex(columns=dates, fill_value=0), dates.get_loc(morning)
    demand, series = wide.to_numpy(float).clip(0), wide.index.to_frame(index=False)
    # The later prices serve only for products that had not sold yet.
    prices = sales[sales.date < morning].groupby("sku").price.median()
    prices = prices.combine_first(sales.groupby("sku").price.median())
    series["unit_cost"] = series.sku.map(prices) * COST_SHARE
    series["first_sold"] = dates[(demand > 0).argmax(axis=1)]
    shelves = Shelves(np.zeros(len(series)), np.zeros((len(series), len(dates) + LEAD_DAYS)))
    shelves.play(demand, range(max(day - WARM_UP_DAYS, 0), day), day)

    tables = inputs(sales, series, shelves, dates, day)
    products = pd.read_parquet(folder / "products.parquet").drop(columns="price", errors="ignore")
    tables["products"] = products[products.sku.isin(tables["offers"].sku)]
    with home_of(tables) as home, night_of(home, morning, [*JOBS, "suppliers", "order"]) as run:
        excess = pd.read_parquet(run.outputs / "excess.parquet")
    excess = excess.merge(series[KEY].reset_index(names="row"))
    excess["due_day"] = excess.order_id.replace("", "-1").astype(int)
    last = day + int(excess.horizon_days.max())
    if last > len(dates):
        raise SystemExit(f"Choose a morning at least {last - day} days before the last sale.")

    excess["unsold"] = unsold(excess, shelves, demand, day) / excess.quantity * excess.value
    by_kind = excess.groupby("kind").agg(
        rows=("sku", "size"), value=("value", "sum"), unsold=("unsold", "sum")
    )
    by_kind.loc["all"] = by_kind.sum()
    owned = (shelves.stock + shelves.due[:, day:].sum(axis=1)) @ series.unit_cost
    print(f"\n{folder.name}, {morning:%Y-%m-%d}: {owned:,.0f} in stock and on order")
    print(by_kind.assign(share=(by_kind.unsold / by_kind.value).map("{:.1%}".format)).round())
    print(excess.action.value_counts().to_dict())

    cuts, advised = excess[excess.action.isin(["cancel", "cut"])], shelves.due.copy()
    advised[cuts.row, day + cuts.due_day] -= cuts.quantity
    ways = {"left": shelves.due, "cancelled": advised}
    costs = pd.DataFrame(
        {
            name: cost(Shelves(shelves.stock, due), series, demand, day, last)
            for name, due in ways.items()
        }
    )
    costs.loc["cost"] = costs.loc["holding"] + costs.loc["lost margin"]
    print(f"{len(cuts):,} lines worth {cuts.value.sum():,.0f} to cancel or cut; {last - day} days:")
    print(costs.assign(change=costs.cancelled - costs.left).round(), flush=True)


def main() -> None:
    """Judge each morning."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("mornings", type=pd.Timestamp, nargs="+")
    args = parser.parse_args()
    pd.set_option("display.float_format", "{:,.0f}".format)
    for morning in args.mornings:
        judge(args.folder, morning)


if __name__ == "__main__":
    main()
