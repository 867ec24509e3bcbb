"""The kinds of feature. A feature's name, description and values all follow from its fields."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.arrays import Floats
from nightfill.features.moments import Moments
from nightfill.features.signals import OPPORTUNITY, SALES, SEEN, SQUARES, Scene, Signal
from nightfill.history.windows import ratio

YEAR = 364
"""Days in 52 weeks, so that a year ago was the same weekday."""
Band = tuple[int, int]
"""The days that one model forecasts: from the first offset up to, not including, the second."""


class Feature(ABC):
    """One column of the models' input."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The column's name."""

    @property
    @abstractmethod
    def doc(self) -> str:
        """What it measures."""

    @abstractmethod
    def compute(self, moments: Moments, band: Band) -> Floats:
        """Return its value at each moment."""

    @property
    def signals(self) -> tuple[Signal, ...]:
        """The signals that it is made from."""
        fields = vars(self).values()
        nested = (
            signal for field in fields if isinstance(field, Feature) for signal in field.signals
        )
        return (*(field for field in fields if isinstance(field, Signal)), *nested)

    @property
    def tables(self) -> set[str]:
        """The input tables that it needs."""
        return {signal.table for signal in self.signals} or {"sales"}

    @property
    def shop_wide(self) -> bool:
        """Whether it moves with the date alone, for many series at once."""
        return bool(self.signals) and all(signal.scope != "series" for signal in self.signals)

    @property
    def by_band(self) -> bool:
        """Whether it describes the days being forecast, and so differs between horizons."""
        return any(field.by_band for field in vars(self).values() if isinstance(field, Feature))


def _window(days: int, lag: int) -> str:
    span = "the day" if days == 1 else f"the {days} days"
    return (
        f"{span} up to {lag} days before the eve"
        if lag
        else "the eve"
        if days == 1
        else f"the last {days} days"
    )


@dataclass(frozen=True)
class Mean(Feature):
    """A signal's mean over the `days` that end `lag` days before the eve."""

    signal: Signal
    days: int
    lag: int = 0

    @property
    def name(self) -> str:
        return f"{self.signal.name}_{self.days}d" + (f"_lag{self.lag}" if self.lag else "")

    @property
    def doc(self) -> str:
        return f"{self.signal.doc}, over {_window(self.days, self.lag)}"

    def compute(self, moments: Moments, band: Band) -> Floats:
        return moments.mean(self.signal, -self.days - self.lag, -self.lag)


@dataclass(frozen=True)
class Ahead(Feature):
    """A plan's mean over the days being forecast, or any signal's over the same days a year ago."""

    signal: Signal
    year_ago: bool = False

    @property
    def name(self) -> str:
        return f"{self.signal.name}_ahead" + ("_year_ago" if self.year_ago else "")

    @property
    def doc(self) -> str:
        return f"{self.signal.doc}, over the days forecast" + (
            ", a year ago" if self.year_ago else ""
        )

    @property
    def by_band(self) -> bool:
        return True

    def compute(self, moments: Moments, band: Band) -> Floats:
        start, end = (min(day - YEAR, 0) for day in band) if self.year_ago else band
        return moments.mean(self.signal, start, end)


@dataclass(frozen=True)
class Slope(Feature):
    """A signal's trend."""

    signal: Signal
    days: int

    @property
    def name(self) -> str:
        return f"{self.signal.name}_slope_{self.days}d"

    @property
    def doc(self) -> str:
        return f"the daily change in {self.signal.doc}, over {_window(self.days, 0)}"

    def compute(self, moments: Moments, band: Band) -> Floats:
        return moments.slope(self.signal, self.days)


@dataclass(frozen=True)
class Highest(Feature):
    """A signal's peak, by the day or by the week."""

    signal: Signal
    days: int
    weekly: bool = False

    @property
    def name(self) -> str:
        return f"{self.signal.name}_top_{'week' if self.weekly else 'day'}_{self.days}d"

    @property
    def doc(self) -> str:
        return f"{self.signal.doc}: the best {'week' if self.weekly else 'day'} of {_window(self.days, 0)}"

    def compute(self, moments: Moments, band: Band) -> Floats:
        summed = 7 if self.weekly else 1
        return moments.highest(self.signal, self.days, summed) / summed


@dataclass(frozen=True)
class Dispersion(Feature):
    """Variance over mean, which is 1 where buyers come one by one and at a steady rate."""

    days: int
    weekly: bool = False

    @property
    def name(self) -> str:
        return f"{'weekly' if self.weekly else 'daily'}_dispersion_{self.days}d"

    @property
    def doc(self) -> str:
        return f"variance over mean of {'weekly' if self.weekly else 'daily'} units, in {_window(self.days, 0)}"

    def compute(self, moments: Moments, band: Band) -> Floats:
        sold = moments.total(SALES, -self.days, 0)
        if not self.weekly:
            mean = ratio(sold, moments.total(SEEN, -self.days, 0))
            return ratio(moments.total(SQUARES, -self.days, 0), sold) - mean
        rate, error, weeks = (
            moments.mean(SALES, -self.days, 0),
            np.zeros(len(moments)),
            np.zeros(len(moments)),
        )
        for start in range(-self.days, 0, 7):
            opportunity = moments.total(OPPORTUNITY, start, start + 7)
            error += np.square(moments.total(SALES, start, start + 7) - rate * opportunity)
            weeks += opportunity > 0
        return ratio(error * weeks, sold * (weeks - 1))


@dataclass(frozen=True)
class Since(Feature):
    """How long ago something last happened, in days that said something of demand."""

    signal: Signal

    @property
    def name(self) -> str:
        return f"days_since_{self.signal.name}"

    @property
    def doc(self) -> str:
        return f"days seen since {self.signal.doc} was last above 0"

    def compute(self, moments: Moments, band: Band) -> Floats:
        return moments.since(self.signal, SEEN)


@dataclass(frozen=True)
class Versus(Feature):
    """One feature against another, as (a - b) / (a + b): from -1 to 1, and 0 where they agree."""

    a: Feature
    b: Feature

    @property
    def name(self) -> str:
        return f"{self.a.name}_vs_{self.b.name}"

    @property
    def doc(self) -> str:
        return f"{self.a.doc}; against {self.b.doc}"

    def compute(self, moments: Moments, band: Band) -> Floats:
        a, b = self.a.compute(moments, band), self.b.compute(moments, band)
        return ratio(a - b, abs(a) + abs(b))


@dataclass(frozen=True)
class Less(Versus):
    """One feature minus another. Of logarithms, that is their ratio."""

    @property
    def name(self) -> str:
        return f"{self.a.name}_less_{self.b.name}"

    @property
    def doc(self) -> str:
        return f"{self.a.doc}; less {self.b.doc}"

    def compute(self, moments: Moments, band: Band) -> Floats:
        return self.a.compute(moments, band) - self.b.compute(moments, band)


@dataclass(frozen=True)
class Formula(Feature):
    """Any other function of the moments."""

    title: str
    meaning: str
    formula: Callable[[Moments], Floats]
    table: str = "sales"
    of_the_date: bool = False

    @property
    def name(self) -> str:
        return self.title

    @property
    def shop_wide(self) -> bool:
        return self.of_the_date

    @property
    def doc(self) -> str:
        return self.meaning

    @property
    def tables(self) -> set[str]:
        return {self.table}

    def compute(self, moments: Moments, band: Band) -> Floats:
        return self.formula(moments)


def attribute(
    name: str, doc: str, of: Callable[[Scene], Floats], table: str = "products"
) -> Feature:
    """Return a feature that is the same for a series on every day."""
    return Formula(name, doc, lambda moments: of(moments.scene)[moments.series], table)


def of_date(name: str, doc: str, of: Callable[[pd.DatetimeIndex], Floats]) -> Feature:
    """Return a feature of the morning's date."""

    def values(moments: Moments) -> Floats:
        return np.asarray(of(moments.scene.shop.days.dates))[moments.day]

    return Formula(name, doc, values, of_the_date=True)
