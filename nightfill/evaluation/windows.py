"""The folds of a rolling-origin cross-validation: windows of days, back to back."""

from dataclasses import dataclass
from datetime import date, timedelta

from nightfill.core.errors import InputError
from nightfill.data.lake.manifest import DateRange
from nightfill.runtime.runs import Run

FOLDS = 5  # Each costs a night's training, and fewer would leave the ranking to chance.
LEAST_HISTORY_DAYS = 28  # Before the first fold: four of each weekday.
USUAL_HORIZONS_DAYS = (28, 14, 7)  # Whole weeks, so that every window has the same weekdays.


@dataclass(frozen=True)
class Windows:
    """`count` windows of `days` each. The newest ends on `last`."""

    last: date
    days: int
    count: int

    @property
    def morning_after(self) -> date:
        """The first morning on which all of them are past."""
        return self.last + timedelta(1)

    @property
    def origins(self) -> list[date]:
        """The morning on which each is forecast, oldest first."""
        return [self.morning_after - timedelta(self.days * n) for n in range(self.count, 0, -1)]


def sales_range(run: Run) -> DateRange:
    """Return the first and the last whole day with sales."""
    span, eve = run.view.span("sales"), run.date - timedelta(1)
    if not span or span.first > eve:
        raise InputError(
            f"There are no sales before {run.date} to learn from. "
            f"Put them in {run.home.inputs / 'sales.csv'}."
        )
    return DateRange(span.first, min(span.last, eve))


def plan_windows(
    first_sale: date, last: date, count: int, period_days: int = 1, horizon_days: int | None = None
) -> Windows:
    """Return windows of whole periods: by default the longest usual ones that the sales allow."""
    if horizon_days and horizon_days % period_days:
        raise InputError(
            f"--horizon {horizon_days} is no whole number of periods of {period_days} days. "
            f"Give a multiple of {period_days}, or another --by."
        )
    usual = [days for days in USUAL_HORIZONS_DAYS if days % period_days == 0]
    lengths, known_days = [horizon_days] if horizon_days else usual, (last - first_sale).days + 1
    for days in lengths:
        if LEAST_HISTORY_DAYS + count * days <= known_days:
            return Windows(last, days, count)
    shortest = lengths[-1]
    remedy = "Bring in older sales"
    if shortest > USUAL_HORIZONS_DAYS[-1]:
        remedy += ", or choose a shorter --by or --horizon"
    raise InputError(
        f"The sales cover {known_days} days, from {first_sale} to {last}. {count} windows of "
        f"{shortest} days, after {LEAST_HISTORY_DAYS} to learn from, need "
        f"{LEAST_HISTORY_DAYS + count * shortest}. {remedy}."
    )
