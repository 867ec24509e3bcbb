"""The baseline policies of a backtest: min/max, days of cover, and the textbook (T, S) policy."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from nightfill.core.arrays import Bools, Floats

MEAN_DAYS, SPREAD_DAYS = 28, 112  # Whole weeks. A deviation needs more days than a mean.
Z_95 = 1.645  # The safety factor of a 95% cycle service level.


@dataclass(frozen=True)
class SpreadsheetView:
    """What a buyer with a spreadsheet knows of each series. A source sells what its stores do."""

    daily_mean: Floats
    """Of the last `MEAN_DAYS`."""
    deviation: Floats
    """Of the last `SPREAD_DAYS`."""
    cover_days: Floats
    """The protection interval: the lead time L plus the review period T."""
    safety_days: Floats
    supplies: Bools
    """Whether it is the source of another."""


class BaselinePolicy(Protocol):
    """A way to order, at the stores and at their sources alike."""

    @property
    def echelon(self) -> bool:
        """Whether a source also counts what its stores have above or below their levels."""

    def level(self, morning: SpreadsheetView, position: Floats) -> Floats:
        """Return the position to order up to."""


@dataclass(frozen=True)
class DaysOfCover:
    """Order up to mean x (cover + safety days)."""

    echelon: bool = False

    def level(self, morning: SpreadsheetView, position: Floats) -> Floats:
        """Return the position to order up to."""
        return morning.daily_mean * (morning.cover_days + morning.safety_days)


@dataclass(frozen=True)
class MinMax(DaysOfCover):
    """Below min = mean x (cover + safety days), order up to max = min + mean x safety days."""

    def level(self, morning: SpreadsheetView, position: Floats) -> Floats:
        """Return the position to order up to."""
        least = super().level(morning, position)
        return least + (position < least) * morning.daily_mean * morning.safety_days


@dataclass(frozen=True)
class Textbook:
    """Order up to S = mean x cover + z x deviation x sqrt(cover)."""

    z: float = Z_95
    source_z: float = Z_95
    echelon: bool = False

    def level(self, morning: SpreadsheetView, position: Floats) -> Floats:
        """Return the position to order up to."""
        z = np.where(morning.supplies, self.source_z, self.z)
        safety: Floats = z * morning.deviation * np.sqrt(morning.cover_days)
        return morning.daily_mean * morning.cover_days + safety


def recent_mean(sales: Floats) -> Floats:
    """Return each series' daily mean over the last four weeks."""
    return np.asarray(sales[:, -MEAN_DAYS:].mean(axis=1, dtype=float))


BEST_TEXTBOOK = "Best textbook"
RULES: dict[str, BaselinePolicy] = {
    "Min/max": MinMax(),
    "Days of cover": DaysOfCover(),
    "Textbook (T, S)": Textbook(),
}
