"""Walmart's M5 sales as nightfill's tables, and the competition's score."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

KEYS = {"item_id": "sku", "store_id": "location"}
LEVELS = [
    [], ["state"], ["location"], ["department"], ["category"], ["state", "department"],
    ["state", "category"], ["location", "department"], ["location", "category"], ["sku"],
    ["sku", "state"], ["sku", "location"],
]  # fmt: skip

Tables = dict[str, pd.DataFrame]


def read_sales(folder: Path, name: str = "sales_train_evaluation") -> pd.DataFrame:
    """Return the units sold, by series and date."""
    wide = pd.read_parquet(folder / f"{name}.parquet").rename(columns=KEYS)
    wide = wide.astype(dict.fromkeys(KEYS.values(), str)).set_index([*KEYS.values()])
    wide = wide.filter(regex=r"^d_\d+$")
    return wide.set_axis(pd.Index(_calendar(folder).date[wide.columns], name="date"), axis=1)


def tables(folder: Path, wide: pd.DataFrame) -> Tables:
    """Return the sales with their prices, events, products and locations."""
    series, calendar = _hierarchy(wide.index), _calendar(folder)
    prices = pd.read_parquet(folder / "sell_prices.parquet")
    prices = prices.rename(columns={**KEYS, "sell_price": "price"})
    prices = prices.astype(dict.fromkeys(KEYS.values(), str)).merge(series[[*KEYS.values()]])
    prices["date"] = prices.pop("wm_yr_wk").map(calendar.groupby("wm_yr_wk").date.min())
    prices = prices[prices.date > wide.columns[0] - pd.Timedelta(days=7)]
    named = calendar.melt("date", ["event_name_1", "event_name_2"], value_name="name").dropna()
    food_stamps = (
        calendar.loc[calendar[f"snap_{state}"] == 1, ["date"]].assign(name="SNAP", region=state)
        for state in series.state.unique()
    )
    stores = series[["location", "state"]].drop_duplicates()
    return {
        "sales": long(wide[wide > 0], "quantity"),
        "prices": prices,
        "events": pd.concat([named[["date", "name"]], *food_stamps]),
        "products": series[["sku", "category", "department"]].drop_duplicates(),
        "locations": stores.rename(columns={"state": "region"}),
    }


def on_sale(wide: pd.DataFrame, mornings: Iterable[pd.Timestamp]) -> pd.DataFrame:
    """Return `availability`. Sales are taken for all of the demand, so no shelf was empty."""
    eves = pd.DataFrame({"date": mornings}) - pd.Timedelta(days=1)
    return wide.index.to_frame(index=False).merge(eves, how="cross").assign(in_stock=1.0)


def long(wide: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return a row for each value that is not missing."""
    row, day = np.nonzero(wide.notna().to_numpy())
    keys = wide.index.to_frame(index=False).astype("category").iloc[row]
    return keys.assign(date=wide.columns[day], **{name: wide.to_numpy()[row, day]})


def write_home(home: Path, inputs: Tables, settings: str) -> None:
    """Write a home with these inputs."""
    (home / "inputs").mkdir(parents=True)
    (home / "nightfill.toml").write_text(settings)
    for name, table in inputs.items():
        table.to_parquet(home / "inputs" / f"{name}.parquet", index=False)


def wrmsse(folder: Path, errors: pd.DataFrame) -> list[float]:
    """Return the score of daily errors at each of the 12 levels, with the first round's weights."""
    official = pd.read_parquet(folder / "scales_and_weights.parquet")
    series, scores = _hierarchy(errors.index).assign(total="Total", unused="X"), []
    for level, names in enumerate(LEVELS, 1):
        keys = [series[name].to_numpy() for name in [*(names or ["total"]), "unused"][:2]]
        squared = errors.groupby(keys).sum().pow(2).mean(axis=1)
        rows = official[official.level == level].set_index(["key1", "key2"]).loc[squared.index]
        scores.append(float(rows.weight_d1913 @ np.sqrt(squared / rows.scale_d1913.to_numpy())))
    return scores


def _hierarchy(index: pd.MultiIndex) -> pd.DataFrame:
    """Return what the keys spell out: FOODS_3_090 at CA_1."""
    series = index.to_frame(index=False)
    return series.assign(
        category=series.sku.str.rsplit("_", n=1).str[0],
        department=series.sku.str.split("_").str[0],
        state=series.location.str[:2],
    )


def _calendar(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "calendar.csv", parse_dates=["date"], index_col="d")
