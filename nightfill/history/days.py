"""The days that a night looks at, numbered as the columns of every array."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Ints


@dataclass(frozen=True)
class Days:
    """`past` days up to the eve, then `ahead` days from the run date. Column `past` is today."""

    today: date
    past: int
    ahead: int

    def __len__(self) -> int:
        return self.past + self.ahead

    @property
    def first(self) -> date:
        """The date of column 0."""
        return self.today - timedelta(self.past)

    @property
    def eve(self) -> date:
        """The last day of which facts are known."""
        return self.today - timedelta(1)

    @property
    def last(self) -> date:
        """The last day that is forecast."""
        return self.today + timedelta(self.ahead - 1)

    @property
    def dates(self) -> pd.DatetimeIndex:
        """The date of every column."""
        return pd.date_range(self.first, self.last)

    def column(self, dates: pd.Series) -> Ints:
        """Return the column of each date, which may lie outside the arrays."""
        seconds = dates.to_numpy("datetime64[s]").view(np.int64)
        return np.asarray(seconds // 86_400 - np.datetime64(self.first, "D").astype(np.int64))

    def spans(self, starts_on: pd.Series, ends_on: pd.Series) -> tuple[Ints, Ints]:
        """Return (span, column) for each day of some spans of dates, both ends included."""
        start = self.column(starts_on).clip(0, len(self))
        lengths = ((self.column(ends_on) + 1).clip(0, len(self)) - start).clip(0)
        span, step = expand(lengths)
        return span, start[span] + step


def expand(lengths: Ints) -> tuple[Ints, Ints]:
    """Return (i, j) for every j below lengths[i]."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) - (lengths.cumsum() - lengths)[owner]


def latest(happened: Bools) -> Ints:
    """Return, for each row and day, the latest column up to it that is true, or -1."""
    columns = np.arange(1, happened.shape[1] + 1, dtype=np.int16)
    return np.asarray(np.maximum.accumulate(happened * columns, axis=1) - 1)


def first_true(happened: Bools) -> Ints:
    """Return each row's first true column, or the number of columns where none is."""
    return np.asarray(np.where(happened.any(axis=1), happened.argmax(axis=1), happened.shape[1]))
