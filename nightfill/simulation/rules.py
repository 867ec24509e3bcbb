"""The rules of thumb that nightfill is compared with. Each returns the units that it wants."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nightfill.arrays import Floats

MEAN_DAYS, SPREAD_DAYS = 28, 112
Z_95 = 1.645


@dataclass(frozen=True)
class Morning:
    """What a buyer with a spreadsheet knows of each series."""

    sales: Floats
    """Series by day, up to the eve."""
    position: Floats
    """On hand and on order."""
    cover_days: Floats
    """Until the order after today's arrives: the lead time L and the review period T."""
    safety_days: Floats

    @property
    def daily_mean(self) -> Floats:
        """The mean of the last four weeks."""
        return recent_mean(self.sales)


def recent_mean(sales: Floats) -> Floats:
    """Return each series' daily mean over the last four weeks."""
    mean: Floats = sales[:, -MEAN_DAYS:].mean(axis=1, dtype=float)
    return mean


def days_of_cover(morning: Morning) -> Floats:
    """Order up to mean x (cover + safety days)."""
    return morning.daily_mean * (morning.cover_days + morning.safety_days) - morning.position


def min_max(morning: Morning) -> Floats:
    """Below min = mean x (cover + safety days), order up to max = min + mean x safety days."""
    below_min = days_of_cover(morning)
    return np.where(below_min > 0, below_min + morning.daily_mean * morning.safety_days, 0)


def textbook(morning: Morning) -> Floats:
    """Order up to S = mean x cover + z x deviation x sqrt(cover), with z for 95%."""
    deviation = morning.sales[:, -SPREAD_DAYS:].std(axis=1, dtype=float)
    safety: Floats = Z_95 * deviation * np.sqrt(morning.cover_days)
    return morning.daily_mean * morning.cover_days + safety - morning.position


RULES: dict[str, Callable[[Morning], Floats]] = {
    "Min/max": min_max,
    "Days of cover": days_of_cover,
    "Textbook (T, S)": textbook,
}
