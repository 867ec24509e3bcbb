"""Feature rows: what the models see of some moments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nightfill.arrays import Bools, Floats, Ints
from nightfill.features.catalogue import DAILY, FEATURES
from nightfill.features.kinds import YEAR, Band, Feature
from nightfill.features.level import level
from nightfill.features.moments import AbsentError, Moments
from nightfill.features.sampling import held_out, moment_keys
from nightfill.features.season import season_change
from nightfill.features.signals import (
    INTERRUPTED,
    INTERRUPTED_OPPORTUNITY,
    OPPORTUNITY,
    SALES,
    SEEN,
    UNITS,
    Signal,
)

WEEK = 7
ALL = slice(None)
MORNING = tuple(feature for feature in FEATURES if not feature.by_band)
BY_BAND = tuple(feature for feature in FEATURES if feature.by_band)


@dataclass(frozen=True)
class Rows:
    """One row per moment. The last axis of the arrays by band follows the ladder of horizons."""

    key: Ints
    """A hash of the series and the date, which orders and samples rows without regard to shards."""
    series_key: Ints
    days_ago: Ints
    """How long before the run date the morning was."""
    held_out: Bools
    whole_units: Bools
    morning: Floats
    """Row by feature."""
    by_band: Floats
    """Row by feature by band."""
    baseline: Floats
    """The level times the band's opportunity: row by band."""
    capped: Floats
    """What was then demanded, without bulk sales: row by band."""
    demand: Floats
    seen_days: Floats
    """On how many of the band's days demand could be seen."""
    year_demand: Floats
    """What was demanded in the year from the morning, as far as that has been seen."""
    year_days: Floats
    """On how many of those days demand could be seen. A silence counts, whatever followed it."""
    by_day: Floats
    """Row by feature of `DAILY` by day of the first week, if the shop `plans_by_day`."""
    daily_baseline: Floats
    daily_capped: Floats

    def __len__(self) -> int:
        return len(self.morning)

    def take(self, rows: Ints | Bools) -> "Rows":
        """Return some of the rows."""
        return Rows(*(values[rows] for values in vars(self).values()))

    @classmethod
    def stack(cls, parts: Sequence["Rows"]) -> "Rows":
        """Return the rows of several tables."""
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def matrix(self, band: int, among: Bools | slice = ALL) -> Floats:
        """Return the input of one band's model, in the order of `FEATURES`."""
        return np.hstack([self.morning[among], self.by_band[among, :, band]])

    def column(self, feature: Feature) -> Floats:
        """Return one feature of the morning."""
        return self.morning[:, MORNING.index(feature)]


def bands(horizons: Sequence[int]) -> list[Band]:
    """Return the spans of days between the rungs of a ladder."""
    return list(pairwise((0, *horizons)))


def feature_rows(moments: Moments, horizons: Sequence[int]) -> Rows:
    """Return the features of each moment, and what followed it."""
    spans = bands(horizons)

    days = bands(range(1, WEEK + 1)) if moments.scene.patterns.plans_by_day else []

    def over(spans: list[Band], total: Callable[..., Floats], *signals: Signal) -> Floats:
        columns = np.array([total(*signals, *span) for span in spans], np.float32)
        return columns.reshape(len(spans), len(moments)).T.copy()

    def baseline(start: int, end: int) -> Floats:
        opportunity = moments.ahead(OPPORTUNITY, INTERRUPTED_OPPORTUNITY, start, end)
        return level(moments) * opportunity * np.exp(season_change(moments, start, end))

    return Rows(
        key=moment_keys(moments.scene, moments.series, moments.day),
        series_key=moments.scene.history.panel.series.key.to_numpy()[moments.series],
        days_ago=moments.scene.shop.days.past - moments.day,
        held_out=held_out(moments.scene)[moments.series],
        whole_units=moments.scene.history.panel.whole_units[moments.series],
        morning=_compute(MORNING, moments, spans[0]),
        by_band=_by_span(BY_BAND, moments, spans),
        baseline=over(spans, baseline),
        capped=over(spans, moments.total, SALES),
        demand=over(spans, moments.total, UNITS),
        seen_days=over(spans, moments.ahead, SEEN, INTERRUPTED),
        year_demand=moments.total(UNITS, 0, YEAR),
        year_days=moments.total(SEEN, 0, YEAR),
        by_day=_by_span(DAILY, moments, days),
        daily_baseline=over(days, baseline),
        daily_capped=over(days, moments.total, SALES),
    )


def _by_span(features: Sequence[Feature], moments: Moments, spans: list[Band]) -> Floats:
    values = np.empty((len(moments), len(features), len(spans)), np.float32)
    for position, span in enumerate(spans):
        values[:, :, position] = _compute(features, moments, span)
    return values


def _compute(features: Sequence[Feature], moments: Moments, band: Band) -> Floats:
    columns = np.empty((len(features), len(moments)), np.float32)
    for column, feature in zip(columns, features, strict=True):
        try:
            column[:] = feature.compute(moments, band)
        except AbsentError:
            column[:] = np.nan
    return np.ascontiguousarray(columns.T)
