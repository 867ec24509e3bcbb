"""Which series exist, and how a table's rows find theirs."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from nightfill.core.arrays import Ints
from nightfill.history.days import Days, expand

Tables = Mapping[str, pd.DataFrame]
KEY = ["sku", "location"]
LAUNCH_DAYS = 28
"""For so long after `launched_on`, a product that has not sold is still being launched."""
RANGE_DAYS = 91
"""A location's range is what it sold in so many days."""


def positions(text: pd.Series, among: pd.Index) -> Ints:
    """Return where each value stands in an index, or -1. Only distinct values are looked up."""
    values = text.astype("category").cat
    return np.asarray(among.get_indexer(values.categories)[values.codes.to_numpy()])


class SeriesIndex:
    """A shard's series, sorted by sku and location."""

    def __init__(self, keys: pd.DataFrame) -> None:
        self.keys = keys[KEY].astype(str).drop_duplicates().sort_values(KEY, ignore_index=True)
        self.sku_code, self.skus = pd.factorize(self.keys.sku)
        self._location_code, self._locations = pd.factorize(self.keys.location)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def _grid(self) -> Ints:
        # The spare last row and column catch the -1 of an unknown sku or location.
        grid = np.full((len(self.skus) + 1, len(self._locations) + 1), -1, np.int32)
        grid[self.sku_code, self._location_code] = np.arange(len(self))
        return grid

    def find(self, rows: pd.DataFrame) -> Ints:
        """Return each row's series, or -1."""
        return self._grid[positions(rows.sku, self.skus), positions(rows.location, self._locations)]

    def match(self, rows: pd.DataFrame) -> tuple[Ints, Ints]:
        """Return (row, series) pairs, where a row without a location holds for all of its sku's.

        Those pairs come first, so that in an assignment a row with a location wins.
        """
        general = (rows.location == "").to_numpy()
        sku = positions(rows.sku, self.skus)
        wide = np.flatnonzero(general & (sku >= 0))
        counts = np.bincount(self.sku_code, minlength=len(self.skus))
        owner, step = expand(counts[sku[wide]])
        first_series = counts.cumsum() - counts
        series = self.find(rows)
        exact = np.flatnonzero(~general & (series >= 0))
        spread = first_series[sku[wide]][owner] + step
        return np.r_[wide[owner], exact], np.r_[spread, series[exact]]


def existing_series(
    tables: Tables, shops: pd.Index, new_shops: pd.Index, days: Days
) -> SeriesIndex:
    """Return the series that exist. An offer without a location does not create one.

    A launch reaches all the `shops`, and so does a `min_stock` on a sku that none of them has.
    One of the `new_shops` also gets those that half of the others sell.
    A location that supplies others has every sku that they have.
    """
    products, limits = tables["products"], tables["limits"]
    named = [distinct_keys(tables[name]) for name in ("sales", "stock")]
    named += [distinct_keys(rows[rows.location != ""]) for rows in (tables["offers"], limits)]
    if (booked := tables.get("sales_orders")) is not None:
        named.append(distinct_keys(booked[booked.status.isin(["open", "closed"])]))
    keys = pd.concat(named)
    required = limits.sku[limits.min_stock > 0].astype(str)
    launches = products.sku[is_launching(products.launched_on, days)].astype(str)
    everywhere = pd.concat([required[~required.isin(keys.sku.unique())], launches])
    common = (
        _common_skus(tables["sales"], shops.difference(new_shops), days) if len(new_shops) else []
    )
    spread = (
        pd.MultiIndex.from_product(pair, names=KEY)
        for pair in ([everywhere, shops], [common, new_shops])
    )
    keys = pd.concat([keys, *(index.to_frame() for index in spread)])
    keys = keys.reset_index(drop=True)
    successors = keys.merge(
        supersession_pairs(products), left_on="sku", right_on="predecessor", suffixes=("_", "")
    )
    return SeriesIndex(_with_sources(pd.concat([keys, successors[KEY]]), tables["locations"]))


def _common_skus(sales: pd.DataFrame, shops: pd.Index, days: Days) -> list[str]:
    recent = sales[(days.column(sales.date) >= days.past - RANGE_DAYS) & sales.location.isin(shops)]
    sellers = distinct_keys(recent).sku.value_counts()
    return list(sellers.index[sellers >= len(shops) / 2])


def _with_sources(keys: pd.DataFrame, locations: pd.DataFrame) -> pd.DataFrame:
    supplied = locations[locations.supplied_by != ""]
    source = dict(zip(supplied.location, supplied.supplied_by, strict=True))
    tiers = [keys]
    while len(below := tiers[-1][tiers[-1].location.isin(source)]):
        tiers.append(below.assign(location=below.location.map(source)).drop_duplicates())
    return pd.concat(tiers)


def is_launching(launched_on: pd.Series, days: Days) -> pd.Series:
    """Return whether each launch date is recent or ahead."""
    return launched_on >= pd.Timestamp(days.today) - pd.Timedelta(days=LAUNCH_DAYS)


def supersession_pairs(products: pd.DataFrame) -> pd.DataFrame:
    """Return (sku, predecessor) for every product that a sku replaces, directly or down a chain."""
    links = products.loc[products["replaces"] != "", ["sku", "replaces"]].astype(str)
    links = links.set_axis(["sku", "predecessor"], axis=1)
    parent = links.set_index("sku").predecessor
    pairs = links
    while True:
        older = pairs.assign(predecessor=pairs.predecessor.map(parent)).dropna().astype(str)
        longer = pd.concat([pairs, older]).drop_duplicates()
        if len(longer) == len(pairs):
            return pairs[pairs.sku != pairs.predecessor].sort_values(["sku", "predecessor"])
        pairs = longer


def distinct_keys(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each pair of sku and location that the rows name, once."""
    sku, location = rows.sku.astype("category").cat, rows.location.astype("category").cat
    width = max(len(location.categories), 1)
    codes = pd.unique(sku.codes.to_numpy(np.int64) * width + location.codes.to_numpy())
    return pd.DataFrame(
        {"sku": sku.categories[codes // width], "location": location.categories[codes % width]}
    ).astype(str)
