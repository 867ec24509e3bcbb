"""Piecewise-linear functions, one a row, evaluated for all rows at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightfill.core.arrays import ByRow, Floats, Ints


@dataclass(frozen=True)
class Curves(ByRow):
    """Straight lines between the points (`x`, `y`), and flat beyond them. `x` never falls."""

    x: Floats
    y: Floats

    def __call__(self, at: Floats) -> Floats:
        """Return each row's function at that row of `at`."""
        return self._value(*self._locate(at))

    def integral(self, to: Floats) -> Floats:
        """Return the area under each row's function, from its first point to that row of `to`."""
        left, run = self._locate(to)
        trapezoid = run * (self.y.take(left) + self._value(left, run)) / 2
        return np.asarray(self._areas.take(left) + trapezoid)

    def unit_total(self, units: Floats) -> Floats:
        """Return f(1) + f(2) + ... + f(units), for curves whose `x` are whole numbers from 1.

        Between whole numbers the trapezoid rule is exact, so the sum is the integral plus half
        of the two ends.
        """
        whole = np.maximum(units, 1)
        total: Floats = self.integral(whole) + (self.y[:, :1] + self(whole)) / 2
        return total * np.minimum(units, 1)

    def last_positive(self) -> Floats:
        """Return the last whole `x` at which a falling curve is above zero, or 0."""
        count = np.logical_and.accumulate(self.y > 0, axis=1).sum(axis=1)
        rows, last = np.arange(len(count)), self.x.shape[1] - 1
        before, after = (rows, (count - 1).clip(0)), (rows, count.clip(0, last))
        drop = self.y[before] - self.y[after]
        share = np.divide(self.y[before], drop, out=np.ones(len(rows)), where=drop > 0)
        crossing = self.x[before] + share * (self.x[after] - self.x[before])
        return np.where(count > 0, np.ceil(crossing.round(6)) - 1, 0)

    @cached_property
    def _areas(self) -> Floats:
        areas = np.zeros(self.x.shape)
        np.cumsum(np.diff(self.x) * (self.y[:, 1:] + self.y[:, :-1]) / 2, axis=1, out=areas[:, 1:])
        return areas

    def _locate(self, at: Floats) -> tuple[Ints, Floats]:
        """Return the flat index of the last point not beyond `at`, and the distance from it.

        One bisection serves all rows. Unlike a search of the rows laid end to end, it rounds the
        same wherever a row stands, so results do not depend on the shards.
        """
        rows, width = self.x.shape
        left = np.broadcast_to(np.arange(rows)[:, None] * width, at.shape).copy()
        while width > 1:
            half = width // 2
            left += half * (self.x.take(left + half) <= at)
            width -= half
        return left, at - self.x.take(left)

    def _value(self, left: Ints, run: Floats) -> Floats:
        right = left + ((left + 1) % self.x.shape[1] > 0)
        span, start = self.x.take(right) - self.x.take(left), self.y.take(left)
        share = np.divide(run, span, out=np.zeros(run.shape), where=(span > 0) & (run > 0))
        value: Floats = start + share * (self.y.take(right) - start)
        return value
