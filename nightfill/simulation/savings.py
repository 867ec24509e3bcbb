"""What one rule saved against another, and how sure that is."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from nightfill.core.arrays import Floats

CONFIDENCE = 0.9
FEWEST_WEEKS = 3  # Two weeks' difference says next to nothing about their spread.


@dataclass(frozen=True)
class Saving:
    """The other rule's cost less ours, over so many `days`."""

    weekly: Floats
    """The last week may be a part of one."""
    days: int

    @property
    def total(self) -> float:
        """The saving over all the days."""
        return float(self.weekly.sum())

    @property
    def whole_weeks(self) -> Floats:
        """The savings of the weeks that have seven days."""
        return self.weekly[: self.days // 7]

    @property
    def interval(self) -> tuple[float, float] | None:
        """Where the mean saving of such a period lies with `CONFIDENCE`, given enough weeks.

        It is Student's interval, but stock carries over, so n weeks tell only as much as
        n (1 - r) / (1 + r) independent ones. r is the correlation of each week with the next. Its
        estimate is too low by about (1 + 3r) / n, which is added back.
        """
        count = len(self.whole_weeks)
        if count < FEWEST_WEEKS:
            return None
        off = self.whole_weeks - self.whole_weeks.mean()
        squares = off @ off
        measured = off[1:] @ off[:-1] / squares if squares else 0
        r = max(measured + (1 + 3 * measured) / count, 0)
        freedom = max(count * (1 - r) / (1 + r), FEWEST_WEEKS) - 1
        t = stats.t.ppf((1 + CONFIDENCE) / 2, freedom)
        margin = float(t * np.sqrt(squares / count / freedom) * self.days / 7)
        return self.total - margin, self.total + margin
