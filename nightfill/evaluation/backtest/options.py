"""What a backtest is asked to do."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from nightfill.evaluation.harness import ReplayRun
from nightfill.simulation.baseline_policies import BEST_TEXTBOOK, RULES

NIGHTFILL, NAIVE, ORACLE, PLACED = "nightfill", "Naive forecast", "Oracle", "Orders placed"
RESERVED_NAMES = (NIGHTFILL, NAIVE, ORACLE, PLACED, BEST_TEXTBOOK, *RULES)


@dataclass(frozen=True)
class BacktestOptions:
    """The user's choices. None leaves a choice to the backtest."""

    first: date | None = None
    last: date | None = None
    warm_up_days: int | None = None
    opening_days: float | None = None
    opening_file: Path | None = None
    forecast_files: tuple[Path, ...] = ()
    safety_days: float = 7
    order_cost_share: float = 0
    forecast_every_days: int = 7
    impact: bool = True
    """Whether the naive forecast and the oracle are replayed too, for the Decision Impact."""


@dataclass(frozen=True)
class Backtest:
    """A backtest under way. All that it writes lies in the scratch folder of `run`."""

    run: ReplayRun
    options: BacktestOptions
    first: date
    days: int
    warm_up_days: int

    @property
    def last(self) -> date:
        """The period's last day."""
        return self.date(self.days - 1)

    @property
    def files(self) -> list[str]:
        """The names under which the user's forecasts compete."""
        return [path.name for path in self.options.forecast_files]

    @property
    def forecasts(self) -> list[str]:
        """The forecasts that nightfill's ordering is run on."""
        return [NIGHTFILL, *(NAIVE, ORACLE) * self.options.impact, *self.files]

    def date(self, day: int) -> date:
        """Return the date of a day of the period."""
        return self.first + timedelta(day)
