"""The demand quantiles on many real shops and mornings, to judge a change of the forecast by.

    python benchmarks/shops.py FOLDER --save before.csv
    python benchmarks/shops.py FOLDER --against before.csv [--shops NAME ...] [--weeks-back 4]

FOLDER has a folder for each shop, with input tables as parquet files. An about.json may give the
shop's `country`. All nights run in this process, on one Spark context and one lake for each shop.

The loss is the pinball loss of a total, in money, as a share of what sold. `--against` gives its
geometric mean over spans and quantiles, as a ratio to an earlier run's on the same mornings.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from forecasts import KEY, exceeded, forecast, home_of, night_of

from nightfill.models.demand import LEVELS

SPANS_DAYS = (7, 28, 91)
SCORED_LEVELS = (0.5, 0.75, 0.95, 0.99)
TAILS = (0.95, 0.99, 0.999)
SHORTEST_HISTORY, GAP = pd.Timedelta(weeks=16), pd.Timedelta(weeks=9)
ACTIVE = pd.Timedelta(weeks=26)


def score_shop(folder: Path, mornings: int, weeks_back: int) -> Iterator[dict]:
    """Yield the sums of each morning and span."""
    tables = {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}
    sales = tables["sales"].assign(date=pd.to_datetime(tables["sales"].date))
    about = folder / "about.json"
    country = about.exists() and json.loads(about.read_text()).get("country")
    settings = "[checks]\nmax_age_days = 14\n" + (
        f'[shop]\ncountry = "{country}"' if country else ""
    )
    # Ten weeks to deliver make a night forecast the longest span.
    terms = {"supplier": "any", "unit_cost": 0.01, "lead_time_days": 70}
    tables["offers"] = sales[["sku"]].drop_duplicates().assign(**terms)
    priced = next((one for one in (tables.get("products", {}), sales) if "price" in one), None)
    prices = pd.Series() if priced is None else priced.groupby("sku").price.median()

    newest = sales.date.max() - pd.Timedelta(days=max(SPANS_DAYS) + 7 * weeks_back)
    days = pd.date_range(end=newest, periods=mornings, freq=GAP)
    with home_of(tables, settings) as home:
        for morning in days[days >= sales.date.min() + SHORTEST_HISTORY]:
            lately = sales[sales.date.between(morning - ACTIVE, morning, "left")]
            index = pd.MultiIndex.from_frame(lately[KEY].drop_duplicates())
            price = np.nan_to_num(index.get_level_values("sku").map(prices).to_numpy(float), nan=1)
            with night_of(home, morning) as run:
                daily = forecast(run, index)
                for span in SPANS_DAYS:
                    within = sales.date.between(morning, morning + pd.Timedelta(days=span), "left")
                    sold = sales[within].groupby(KEY).quantity.sum().reindex(index, fill_value=0)
                    mean, quantiles = daily[:, :span].sum(axis=1), forecast(run, index, span)
                    figures = sums(sold.clip(lower=0).to_numpy(), mean, quantiles, price)
                    yield {"shop": folder.name, "morning": f"{morning:%F}", "days": span, **figures}


def sums(sold: np.ndarray, mean: np.ndarray, quantiles: np.ndarray, price: np.ndarray) -> dict:
    """Return what adds up over mornings: values, pinball losses, and counts above the tails."""
    figures = {"series": len(sold), "sold": price @ sold, "mean": price @ mean}
    for level in SCORED_LEVELS:
        miss = sold - quantiles[:, LEVELS.searchsorted(level)].clip(0)
        figures[f"loss {level}"] = price @ (level * miss - miss.clip(max=0))
    return figures | {f"above {level}": exceeded(quantiles, sold, level).sum() for level in TAILS}


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    """Return by shop the loss, the bias, and the share of totals above each tail's quantile."""
    totals = scores.groupby(["shop", "days"]).sum(numeric_only=True)
    logs = np.log(totals.filter(like="loss").div(totals.sold, axis=0)).mean(axis=1)
    shops = totals.groupby("shop").sum()
    above = shops.filter(like="above").div(shops.series, axis=0)
    return above.assign(
        bias=shops["mean"] / shops.sold - 1, loss=np.exp(logs.groupby("shop").mean())
    )


def main() -> None:
    """Score the shops, and print their summary."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shops", nargs="+", help="default: all")
    parser.add_argument("--mornings", type=int, default=6, help="nine weeks apart")
    parser.add_argument("--weeks-back", type=int, default=0, help="move the mornings back")
    parser.add_argument("--save", type=Path, help="a CSV file for this run's scores")
    parser.add_argument("--against", type=Path, help="the scores of an earlier run")
    args = parser.parse_args()
    folders = [args.folder / name for name in args.shops or ()] or sorted(args.folder.glob("*/"))
    scores = pd.DataFrame(
        row for folder in folders for row in score_shop(folder, args.mornings, args.weeks_back)
    )
    if args.save:
        scores.to_csv(args.save, index=False)
    table = summary(scores)
    if args.against:
        earlier = pd.read_csv(args.against).merge(scores[["shop", "morning", "days"]])
        table["ratio"] = summary(scores.merge(earlier[["shop", "morning", "days"]])).loss
        table["ratio"] /= summary(earlier).loss
    print(table.round(4).to_string())
    if args.against:
        print(f"geometric mean of the ratios: {np.exp(np.log(table.ratio).mean()):.3f}")


if __name__ == "__main__":
    main()
