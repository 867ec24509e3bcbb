"""An axis: from numbers or dates to pixels, with round ticks."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nightfill.core.arrays import Floats

DAY_STEPS = (1, 2, 7, 14, 28, 56, 91, 182, 364)
FIRST_MONDAY = 4
"""In days from 1 January 1970."""


def numbers(values: ArrayLike) -> Floats:
    """Return values as floats, and dates as days from 1970."""
    array = np.atleast_1d(values)
    return (array.astype("M8[D]") if are_dates(array) else array).astype(float)


def are_dates(values: ArrayLike) -> bool:
    """Tell NumPy's and Python's dates from numbers."""
    return np.asarray(values).dtype.kind in "MO"


@dataclass(frozen=True)
class Axis:
    """The values from `low` to `high`, laid over the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        """Return where the values lie."""
        share = (numbers(values) - self.low) / (self.high - self.low)
        return self.start + share * (self.end - self.start)


def span(values: Floats, margin: float) -> tuple[float, float]:
    """Return the range of the finite values, widened by a share of itself but not across 0."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
    room = margin * (high - low) if high > low else 1.0
    return (max(low - room, 0) if low >= 0 else low - room), high + room


def number_ticks(low: float, high: float, most: float) -> dict[float, str]:
    """Return multiples of 1, 2 or 5 times a power of ten, with their labels."""
    rough = (high - low) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    decimals = max(0, -math.floor(math.log10(step)))
    return {tick: f"{tick:z,.{decimals}f}" for tick in _multiples(low, high, step)}


def date_ticks(low: float, high: float, most: float) -> dict[float, str]:
    """Return days, or Mondays some weeks apart, with their labels."""
    step = next((days for days in DAY_STEPS if days * most >= high - low), DAY_STEPS[-1])
    ticks = [
        FIRST_MONDAY + day for day in _multiples(low - FIRST_MONDAY, high - FIRST_MONDAY, step)
    ]
    pattern = "%b %Y" if step > 56 else "%d %b"
    days = np.array(ticks, int).astype("M8[D]").tolist()
    return {tick: day.strftime(pattern).lstrip("0") for tick, day in zip(ticks, days, strict=True)}


def _multiples(low: float, high: float, step: float) -> list[float]:
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
