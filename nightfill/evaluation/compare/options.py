"""What a comparison is asked to do."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

DEFAULT_SAMPLE, LARGEST_SAMPLE = 100, 2_000  # The slow methods fit each unit on its own.
LONGEST_HORIZON_DAYS = 84  # Twelve weeks: three periods of `--by month`.


class By(StrEnum):
    """The period whose total is one case."""

    DAY = "day"
    WEEK = "week"
    MONTH = "month"

    @property
    def days(self) -> int:
        """The period's length. A month is four weeks, so that each has the same weekdays."""
        return {By.DAY: 1, By.WEEK: 7, By.MONTH: 28}[self]


class Per(StrEnum):
    """The unit whose sales are forecast as one."""

    SERIES = "series"
    PRODUCT = "product"
    CATEGORY = "category"
    TOTAL = "total"

    @property
    def columns(self) -> list[str]:
        """What the series of one unit have in common."""
        return {
            Per.SERIES: ["category", "sku", "location"],
            Per.PRODUCT: ["category", "sku"],
            Per.CATEGORY: ["category"],
            Per.TOTAL: [],
        }[self]


@dataclass(frozen=True)
class ComparisonOptions:
    """The user's choices. None leaves a choice to the comparison."""

    by: By = By.WEEK
    per: Per = Per.SERIES
    last: date | None = None
    horizon_days: int | None = None
    sample: int = DEFAULT_SAMPLE
