"""The kinds of feature. A feature's name, description and values all follow from its fields."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from typing_extensions import override

from nightfill.core.arrays import Floats
from nightfill.features.context import FeatureContext, Scope
from nightfill.features.origins import ForecastOrigins
from nightfill.features.season import cluster_change, own_level
from nightfill.features.signals import SALES, SEEN, SHAPE, SQUARES, Signal
from nightfill.history.windows import ratio

YEAR = 364
"""Days in 52 weeks, so that a year ago was the same weekday."""
HorizonBucket = tuple[int, int]
"""The days that one model forecasts: from the first offset up to, not including, the second."""


class Feature(ABC):
    """One column of the models' input."""

    @abstractmethod
    def label(self) -> tuple[str, str]:
        """Return the column's name, and what it measures."""

    @abstractmethod
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        """Return its value at each origin."""

    @property
    def name(self) -> str:
        """The column's name."""
        return self.label()[0]

    @property
    def doc(self) -> str:
        """What it measures."""
        return self.label()[1]

    @property
    def parts(self) -> tuple["Feature | Signal", ...]:
        """Itself, and the features and signals that it is made from."""
        fields = vars(self).values()
        nested = (part for field in fields if isinstance(field, Feature) for part in field.parts)
        return (self, *(field for field in fields if isinstance(field, Signal)), *nested)

    @property
    def tables(self) -> set[str]:
        """The input tables that it needs."""
        named = {part.table for part in self.parts if isinstance(part, Signal | Formula)}
        return named or {"sales"}

    @property
    def shop_wide(self) -> bool:
        """Whether it moves with the date alone, for many series at once."""
        scopes = {part.scope for part in self.parts if isinstance(part, Signal | Formula)}
        return bool(scopes) and "series" not in scopes

    @property
    def follows_date(self) -> bool:
        """Whether any part of it is common to many series, or looks a year back."""
        return self.looks_a_year_back or any(
            part is SHAPE or getattr(part, "scope", "series") != "series" for part in self.parts
        )

    @property
    def looks_a_year_back(self) -> bool:
        """Whether it is missing for the history's first year."""
        return any(
            getattr(part, "year_ago", False) or getattr(part, "lag", 0) > YEAR / 2
            for part in self.parts
        )

    @property
    def by_bucket(self) -> bool:
        """Whether it describes the days being forecast, and so differs between horizons."""
        return any(
            isinstance(part, Ahead | Before | SameWeekday | SeasonAhead | OwnSeasonAhead)
            for part in self.parts
        )


def _window(days: int, lag: int = 0) -> str:
    if lag:
        return f"the {days} days up to {lag} days before the eve"
    return "the eve" if days == 1 else f"the last {days} days"


@dataclass(frozen=True)
class Mean(Feature):
    """A signal's mean over the `days` that end `lag` days before the eve."""

    signal: Signal
    days: int
    lag: int = 0

    @override
    def label(self) -> tuple[str, str]:
        name = f"{self.signal.name}_{self.days}d" + (f"_lag{self.lag}" if self.lag else "")
        return name, f"{self.signal.doc}, over {_window(self.days, self.lag)}"

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        return origins.mean(self.signal, -self.days - self.lag, -self.lag)


@dataclass(frozen=True)
class Ahead(Feature):
    """A plan's mean over the days being forecast, or any signal's over the same days a year ago."""

    signal: Signal
    year_ago: bool = False

    @override
    def label(self) -> tuple[str, str]:
        name, doc = f"{self.signal.name}_ahead", f"{self.signal.doc}, over the days forecast"
        return (f"{name}_year_ago", f"{doc}, a year ago") if self.year_ago else (name, doc)

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        start, end = (min(day - YEAR, 0) for day in bucket) if self.year_ago else bucket
        return origins.mean(self.signal, start, end)


@dataclass(frozen=True)
class Before(Feature):
    """A plan's mean over the `days` before those being forecast."""

    signal: Signal
    days: int

    @override
    def label(self) -> tuple[str, str]:
        doc = f"{self.signal.doc}, over the {self.days} days before those forecast"
        return f"{self.signal.name}_{self.days}d_before", doc

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        return origins.mean(self.signal, bucket[0] - self.days, bucket[0])


@dataclass(frozen=True)
class SameWeekday(Feature):
    """A signal's mean on the weekday that is being forecast."""

    signal: Signal
    weeks: int

    @override
    def label(self) -> tuple[str, str]:
        doc = f"{self.signal.doc}, on the same weekday of the last {self.weeks} weeks"
        return f"{self.signal.name}_same_weekday_{self.weeks}w", doc

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        days = range(bucket[0] % 7 - 7 * self.weeks, 0, 7)
        totals, weights = _blocks(origins, self.signal, days, length=1)
        return ratio(totals.sum(axis=0), weights.sum(axis=0))


@dataclass(frozen=True)
class SeasonAhead(Feature):
    """What the sku's cluster does between the last weeks and the days being forecast."""

    @override
    def label(self) -> tuple[str, str]:
        return "season_ahead", "log(its cluster's season over the days forecast / in recent weeks)"

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        return cluster_change(origins, *bucket)


@dataclass(frozen=True)
class OwnSeasonAhead(Feature):
    """The level over the days being forecast, if the sku repeats its earlier years."""

    year_ago = True

    @override
    def label(self) -> tuple[str, str]:
        return "own_season_ahead", "the level over the days forecast, by the sku's own season"

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        level, known = own_level(origins, *bucket)
        return np.where(known > 0, level, np.nan)


@dataclass(frozen=True)
class Slope(Feature):
    """A signal's change a day: the weighted least-squares line through seven equal parts."""

    signal: Signal
    days: int

    @override
    def label(self) -> tuple[str, str]:
        doc = f"the daily change in {self.signal.doc}, over {_window(self.days)}"
        return f"{self.signal.name}_slope_{self.days}d", doc

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        starts = range(-self.days, 0, self.days // 7)
        totals, weights = _blocks(origins, self.signal, starts)
        day = np.array(starts)[:, None]
        distance = day - ratio((weights * day).sum(axis=0), weights.sum(axis=0))
        return ratio((totals * distance).sum(axis=0), (weights * distance**2).sum(axis=0))


@dataclass(frozen=True)
class Highest(Feature):
    """A signal's peak, by the day or by the week."""

    signal: Signal
    days: int
    weekly: bool = False

    @override
    def label(self) -> tuple[str, str]:
        period = "week" if self.weekly else "day"
        doc = f"{self.signal.doc}, in the best {period} of {_window(self.days)}"
        return f"{self.signal.name}_top_{period}_{self.days}d", doc

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        summed = 7 if self.weekly else 1
        return origins.highest(self.signal, self.days, summed) / summed


@dataclass(frozen=True)
class Dispersion(Feature):
    """Variance over mean, which is 1 where buyers come one by one and at a steady rate."""

    days: int
    weekly: bool = False

    @override
    def label(self) -> tuple[str, str]:
        period = "weekly" if self.weekly else "daily"
        doc = f"variance over mean of {period} units, over {_window(self.days)}"
        return f"{period}_dispersion_{self.days}d", doc

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        sold = origins.total(SALES, -self.days, 0)
        if not self.weekly:
            mean = ratio(sold, origins.total(SEEN, -self.days, 0))
            return ratio(origins.total(SQUARES, -self.days, 0), sold) - mean
        totals, weights = _blocks(origins, SALES, range(-self.days, 0, 7))
        error = np.square(totals - origins.mean(SALES, -self.days, 0) * weights).sum(axis=0)
        weeks = (weights > 0).sum(axis=0)
        return ratio(error * weeks, sold * (weeks - 1))


def _blocks(
    origins: ForecastOrigins, signal: Signal, starts: range, length: int = 0
) -> tuple[Floats, Floats]:
    """Return a signal's totals and weights by span and origin. Spans default to back to back."""
    spans = [(start, start + (length or starts.step)) for start in starts]
    return (
        np.array([origins.total(signal, *span) for span in spans]),
        np.array([origins.weight(signal, *span) for span in spans]),
    )


@dataclass(frozen=True)
class Since(Feature):
    """How long ago something last happened, counting only days on which demand could be seen."""

    signal: Signal

    @override
    def label(self) -> tuple[str, str]:
        return f"days_since_{self.signal.name}", f"days seen since {self.signal.doc} was above 0"

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        return origins.since(self.signal, SEEN)


@dataclass(frozen=True)
class Versus(Feature):
    """A ratio of two features, as (a - b) / (a + b): from -1 to 1, and 0 where they agree."""

    a: Feature
    b: Feature

    @override
    def label(self) -> tuple[str, str]:
        return f"{self.a.name}_vs_{self.b.name}", f"{self.a.doc}; against {self.b.doc}"

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        a, b = self.a.compute(origins, bucket), self.b.compute(origins, bucket)
        return ratio(a - b, abs(a) + abs(b))


def as_ratio(versus: Floats) -> Floats:
    """Return a / b, given the values of a `Versus`. Where those are missing, it is 1."""
    return np.asarray(np.nan_to_num((1 + versus) / (1 - versus + 1e-6), nan=1))


@dataclass(frozen=True)
class Less(Feature):
    """One feature minus another. Of logarithms, that is their ratio."""

    a: Feature
    b: Feature

    @override
    def label(self) -> tuple[str, str]:
        return f"{self.a.name}_less_{self.b.name}", f"{self.a.doc}; less {self.b.doc}"

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        return self.a.compute(origins, bucket) - self.b.compute(origins, bucket)


@dataclass(frozen=True)
class Formula(Feature):
    """Any other function of the origins."""

    title: str
    meaning: str
    formula: Callable[[ForecastOrigins], Floats]
    table: str = "sales"
    scope: Scope = "series"

    @override
    def label(self) -> tuple[str, str]:
        return self.title, self.meaning

    @override
    def compute(self, origins: ForecastOrigins, bucket: HorizonBucket) -> Floats:
        return self.formula(origins)


def attribute(
    name: str, doc: str, of: Callable[[FeatureContext], Floats], table: str = "products"
) -> Feature:
    """Return a feature that is the same for a series on every day."""
    return Formula(name, doc, lambda origins: of(origins.context)[origins.series], table)


def of_date(name: str, doc: str, of: Callable[[pd.DatetimeIndex], Floats]) -> Feature:
    """Return a feature of the morning's date."""

    def values(origins: ForecastOrigins) -> Floats:
        return np.asarray(of(origins.context.shop.days.dates))[origins.day]

    return Formula(name, doc, values, scope="region")
