"""Which series follows which, where one product replaces another."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.series import KEY, supersession_pairs
from nightfill.ordering.terms import look_up, rows_of


def lineage(facts: pd.DataFrame, products: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of each `old` series and each `new` one that follows it at its location.

    It is `direct` where no other product comes between them.
    """
    if not (products["replaces"] != "").any():
        return pd.DataFrame(columns=["old", "new", "direct"], dtype=int)
    old = facts[KEY].rename(columns={"sku": "predecessor"}).assign(old=np.arange(len(facts)))
    pairs = old.merge(supersession_pairs(products), on="predecessor", how="inner").sort_values(
        "sku"
    )
    direct = look_up(products, pairs.sku)["replaces"] == pairs.predecessor
    pairs = pairs.assign(new=rows_of(facts, pairs), direct=direct)
    return pairs.loc[pairs.new >= 0, ["old", "new", "direct"]]


def heirs_of(facts: pd.DataFrame, products: pd.DataFrame, bought: Bools) -> Ints:
    """Return, for each series that is no longer `bought`, the successor that is, or -1."""
    return np.where(bought, -1, first_heirs(lineage(facts, products), bought, np.zeros(len(facts))))


def first_heirs(pairs: pd.DataFrame, bought: Bools, first_day: Floats) -> Ints:
    """Return each series' first successor that is `bought`, or -1. `pairs` are a `lineage`."""
    pairs = pairs.assign(day=first_day[pairs.new])[bought[pairs.new]]
    first = pairs.sort_values("day", kind="stable").drop_duplicates("old")
    heirs = np.full(len(bought), -1)
    heirs[first.old] = first.new
    return heirs
