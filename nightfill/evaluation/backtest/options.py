"""What a backtest is asked to do."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from nightfill.core.errors import InputError
from nightfill.evaluation.harness import ReplayRun
from nightfill.simulation.baseline_policies import BEST_TEXTBOOK, RULES

NIGHTFILL, NAIVE, ORACLE, PLACED = "nightfill", "Naive forecast", "Oracle", "Orders placed"
DEFAULT_DAYS, LONGEST_DAYS, LEAST_HISTORY_DAYS = 28, 366, 7
PLAN_DAYS = 91
"""The part of a forward plan that is held against what was then ordered."""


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


def plan_backtest(run: ReplayRun, options: BacktestOptions) -> Backtest:
    """Settle the period, and refuse what cannot be replayed."""
    sales = run.view.span("sales")
    if not sales or not run.view.rows("offers"):
        raise InputError(
            f"A backtest needs the tables sales and offers. Put them in {run.home.inputs}."
        )
    earliest = sales.first + timedelta(LEAST_HISTORY_DAYS)
    last = options.last or sales.last
    first = options.first or max(last - timedelta(DEFAULT_DAYS - 1), earliest)
    if not earliest <= first <= last <= sales.last:
        raise InputError(
            f"Cannot replay {first} to {last}. The sales run from {sales.first} to {sales.last}, "
            f"and the first night needs {LEAST_HISTORY_DAYS} days of them. Give --from and --to, "
            "in that order, within what is left."
        )
    days = (last - first).days + 1
    if days > LONGEST_DAYS:
        raise InputError(f"The period has {days} days. Replay at most {LONGEST_DAYS} at a time.")
    warm_up_days = days // 4 if options.warm_up_days is None else options.warm_up_days
    if warm_up_days >= days:
        raise InputError(
            f"--warm-up {warm_up_days} leaves none of the {days} days to score. Shorten it."
        )
    if options.opening_file and options.opening_days is not None:
        raise InputError("Give --opening-stock or --opening-days, not both.")
    backtest = Backtest(run, options, first, days, warm_up_days)
    names = [NIGHTFILL, NAIVE, ORACLE, PLACED, BEST_TEXTBOOK, *RULES, *backtest.files]
    if len(set(names)) < len(names):
        raise InputError(
            "A forecast is known by its file's name. Give each file a name of its own."
        )
    return backtest
