"""What a replayed night forecast, and the sales that it is scored against."""

from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats
from nightfill.data.lake import Shard
from nightfill.history.cleaning import History
from nightfill.history.series import SeriesIndex
from nightfill.runtime.artifacts import FORECAST, HISTORY, SHOP
from nightfill.runtime.runs import Run


class Observed(NamedTuple):
    """Sales, and the days on which they are the whole demand."""

    sold: Floats
    seen: Bools


def observed(history: History) -> Observed:
    """Return a history's sales. A day is seen if it was open, reported, and in stock throughout.

    A superseded product's sales are left out, as they are already part of its successor's.
    """
    own = ~history.panel.series[["superseded"]].to_numpy()
    sold = history.panel.sold
    whole = (history.exposure >= 1) & ~(history.on_shelf < 1) & ~(history.demand > sold)
    return Observed(sold * own, whole & own)


def outcome(after: Run, shard: Shard, series: pd.DataFrame, origin: date, days: int) -> Observed:
    """Return what some series of a shard sold from `origin` on, read from the later run `after`."""
    history = HISTORY.load(after, shard.index)
    start = SHOP.load(after).days.past - (after.date - origin).days
    row, whole = SeriesIndex(history.panel.series).find(series), observed(history)
    found = row >= 0
    sold, seen = np.zeros((len(series), days)), np.zeros((len(series), days), bool)
    sold[found], seen[found] = (values[row[found], start : start + days] for values in whole)
    return Observed(sold, seen)


def forecast_of(night: Run, shard: Shard, days: int) -> tuple[pd.DataFrame, Floats]:
    """Return a shard's series and their daily forecast, extended as the ordering extends it."""
    series, demand = FORECAST.load(night, shard.index)
    totals = np.column_stack([demand.total_mean(day) for day in range(1, days + 1)])
    return series, np.diff(totals, axis=1, prepend=0).clip(0)
