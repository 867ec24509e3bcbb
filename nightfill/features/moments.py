"""The kernels: statistics of signals, as they stood on given mornings.

Training asks for many past mornings and forecasting for today's, through the same code.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from nightfill.arrays import Floats, Ints
from nightfill.features.signals import (
    CATEGORY_SALES,
    MISSED_OPPORTUNITY,
    SALE_SIZE,
    SALES,
    SALES_ELSEWHERE,
    SELLING,
    Daily,
    Scene,
    Signal,
)
from nightfill.history.days import latest
from nightfill.history.windows import RunningTotal, ratio, trailing_max

T = TypeVar("T")

LEVEL_WEIGHTS = {7: 0.4, 14: 0.3, 28: 0.2, 56: 0.07, 112: 0.025, 364: 0.005}
"""The weight of each trailing window in the level. The last week's days lie in all of them."""
LONGEST_LIKELY_STOCK_OUT_DAYS = 56
"""A longer silence is taken for the end of demand, until a sale shows otherwise."""
PRIOR_SALES = 0.3
"""How many sales' worth of evidence the level takes from similar series."""


class AbsentError(Exception):
    """A signal's table is absent, so the features made from it are missing."""


class Moments:
    """Pairs of a series and a morning. Offsets are days from that morning: -1 is the eve."""

    def __init__(self, scene: Scene, series: Ints, day: Ints) -> None:
        self.scene, self.series, self.day = scene, series, day
        self._memory: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.series)

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Return what `compute` gives, computing it once per key."""
        if key not in self._memory:
            self._memory[key] = compute()
        value: T = self._memory[key]
        return value

    def total(self, signal: Signal, start: int, end: int) -> Floats:
        """Return the signal's total from offset `start` up to, not including, `end`."""
        total = self._span(signal, "values", lambda: self._filled(signal), start, end)
        if signal.hindsight:
            running = self._totals(signal)
            told = self.remember(
                (signal, "told"), lambda: running.between(self.series, self._settled_day, self.day)
            )
            return (total - told).clip(0)
        return total

    def ahead(self, signal: Signal, missed: Signal, start: int, end: int) -> Floats:
        """Return the total of a measure of the chance to sell, over days that follow the morning.

        A past morning counts only the days that have been seen since, less those `missed` in a
        likely stock-out that it could not foresee and that has ended. So the models learn demand,
        not supply. A silence that had begun, or never ended, counts: that is how products die.
        """
        past = self.scene.shop.days.past
        seen_until = np.where(self.day < past, past, self.day + end)
        history = self.scene.history
        begun = self._on_eve(SALES, history.likely_out) & ~self._on_eve(SALES, history.hindsight)
        resumed_until = np.where(begun, 0, self._last_sales[self.series, -1])

        def until(one: Signal, limit: Ints) -> Floats:
            ends = (np.minimum(self.day + offset, limit) for offset in (start, end))
            return self._totals(one).between(self.series, *ends)

        return (until(signal, seen_until) - until(missed, resumed_until)).round(6)

    def stocked_weight(self, days: int) -> Floats:
        """Return the opportunity to sell in the last `days`, likely stock-outs aside."""
        return self.weight(SALES, -days, 0) - self.total(MISSED_OPPORTUNITY, -days, 0)

    def weight(self, signal: Signal, start: int, end: int) -> Floats:
        """Return what the signal's total over these days is divided by to give its mean."""
        if signal.per:
            return self.total(signal.per, start, end)
        values = self.values(signal)
        if self._has_gaps(signal):
            return self._span(signal, "known", lambda: ~np.isnan(values), start, end)
        days = values.shape[1]
        return ((self.day + end).clip(0, days) - (self.day + start).clip(0, days)).astype(float)

    def mean(self, signal: Signal, start: int, end: int) -> Floats:
        """Return the signal's mean over these days, or NaN where nothing was seen of it."""
        return ratio(self.total(signal, start, end), self.weight(signal, start, end))

    def mean_until_last_sale(self, signal: Signal, days: int) -> Floats:
        """Return the mean, of a signal with a `per`, over the `days` that end with the last sale."""
        assert signal.per, "a mean needs the weight of each day"
        end = self._latest(SELLING) + 1
        total, weight = (
            self._totals(one).between(self.series, end - days, end) for one in (signal, signal.per)
        )
        return ratio(total, weight)

    def slope(self, signal: Signal, days: int) -> Floats:
        """Return the least-squares change a day over the last `days`, of a signal with a `per`."""
        assert signal.per, "a slope needs the weight of each day"
        timed, timed_weight, twice_timed = (
            self._span(
                one, f"t^{power}", lambda one=one, power=power: self._timed(one, power), -days, 0
            )  # type: ignore[misc]
            for one, power in ((signal, 1), (signal.per, 1), (signal.per, 2))
        )
        centre = ratio(timed_weight, self.weight(signal, -days, 0))
        spread = twice_timed - centre * timed_weight
        return ratio(
            timed - centre * self.total(signal, -days, 0), np.where(spread > 0.01, spread, 0)
        )

    def highest(self, signal: Signal, days: int, summed_days: int = 1) -> Floats:
        """Return the highest total of `summed_days` in a row that ended in the last `days`."""
        key = (signal, "highest", summed_days)
        covered, maxima = self._memory.get(key, (days + 1, None))
        if covered > days:
            covered, maxima = 1, self._trailing_totals(signal, summed_days)
        maxima = trailing_max(maxima, days, covered=covered)
        self._memory[key] = days, maxima
        return np.where(self.weight(signal, -days, 0) > 0, self._on_eve(signal, maxima), np.nan)

    def since(self, signal: Signal, counting: Signal) -> Floats:
        """Return the total of `counting` since the last day on which the signal was above 0."""
        last = self._latest(signal)
        running = self._totals(counting)
        total = running.between(self._rows(counting), last + 1, self.day)
        return np.where((last >= 0) & (self.day > 0), total, np.nan)

    def values(self, signal: Signal) -> Daily:
        """Return the signal by row and day."""
        values = self.remember(signal.values, lambda: signal.values(self.scene))
        if values is None:
            raise AbsentError(signal.name)
        return values

    @cached_property
    def level(self) -> Floats:
        """Demand on a usual day: recent days count most, and a new series leans on similar ones.

        level = (weighted demand + a) / (weighted opportunity + a / prior)
        """
        sold, opportunity = self._level_evidence
        prior = np.nan_to_num(self.mean(CATEGORY_SALES, -91, 0))
        if len(self.scene.shop.locations) > 1:
            elsewhere = self.mean(SALES_ELSEWHERE, -28, 0)
            prior = np.where(elsewhere > 0, elsewhere, prior)
        level = ratio(
            sold + self._prior_units, opportunity + self._prior_units / prior.clip(1e-4), 0
        )
        # What has not been on sale for a year is gone, not new.
        gone = (sold == 0) & (self._latest(SELLING) >= 0)
        return np.where(gone & (opportunity < 1e-6), 0, level)

    @cached_property
    def level_units(self) -> Floats:
        """How many units of evidence the level rests on."""
        return self._level_evidence[0] + self._prior_units

    @cached_property
    def _prior_units(self) -> Floats:
        return PRIOR_SALES * np.fmin(self.mean(SALE_SIZE, -364, 0), 1)

    @cached_property
    def _level_evidence(self) -> tuple[Floats, Floats]:
        sold, opportunity = np.zeros(len(self)), np.zeros(len(self))
        for days, weight in LEVEL_WEIGHTS.items():
            sold += weight * self.total(SALES, -days, 0)
            opportunity += weight * self.stocked_weight(days)
        return sold, opportunity

    @cached_property
    def _settled_day(self) -> Ints:
        """The day up to which each moment takes implausible zeros for stock-outs."""
        silent_since = self._latest(SELLING) + 1
        too_early = self._on_eve(SALES, self.scene.history.hindsight)
        too_long = self.day - silent_since > LONGEST_LIKELY_STOCK_OUT_DAYS
        return np.where(too_early | too_long, silent_since, self.day)

    @property
    def _last_sales(self) -> Ints:
        return self.remember((SELLING, "latest"), lambda: latest(self.values(SELLING) > 0))

    def _latest(self, signal: Signal) -> Ints:
        days = self.remember((signal, "latest"), lambda: latest(self.values(signal) > 0))
        return self.remember((signal, "latest by moment"), lambda: self._on_eve(signal, days))

    def _rows(self, signal: Signal) -> Ints:
        return self.remember(signal.scope, lambda: self.scene.rows(signal.scope)[self.series])

    def _has_gaps(self, signal: Signal) -> bool:
        return self.remember(
            (signal.values, "gaps"), lambda: bool(np.isnan(self.values(signal)).any())
        )

    def _filled(self, signal: Signal) -> Daily:
        values = self.values(signal)
        return np.where(np.isnan(values), 0, values) if self._has_gaps(signal) else values

    def _timed(self, signal: Signal, power: int) -> Floats:
        values = self._filled(signal)
        return (
            values * (np.arange(values.shape[1], dtype=float) - self.scene.shop.days.past) ** power
        )

    def _running(self, signal: Signal, kind: str, values: Callable[[], Daily]) -> RunningTotal:
        return self.remember((signal.values, kind), lambda: RunningTotal(values()))

    def _totals(self, signal: Signal) -> RunningTotal:
        return self._running(signal, "values", lambda: self._filled(signal))

    def _span(
        self, signal: Signal, kind: str, values: Callable[[], Daily], start: int, end: int
    ) -> Floats:
        running, rows = self._running(signal, kind, values), self._rows(signal)

        def before(offset: int) -> Floats:
            return self.remember(
                (signal.values, kind, offset), lambda: running.before(rows, self.day + offset)
            )

        return before(end) - before(start)

    def _trailing_totals(self, signal: Signal, days: int) -> Floats:
        if days == 1:
            return self._filled(signal).astype(np.float32, copy=False)
        sums = self._totals(signal).sums
        totals = sums[:, 1:].astype(np.float32)
        totals[:, days - 1 :] = sums[:, days:] - sums[:, :-days]
        return totals

    def _on_eve(self, signal: Signal, values: Any) -> Any:
        return values[self._rows(signal), (self.day - 1).clip(0)]
