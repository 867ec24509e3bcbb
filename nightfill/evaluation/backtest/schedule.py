"""A backtest's period, the days on which a night runs, and those on which it forecasts anew."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from nightfill.core.errors import InputError
from nightfill.data.terms import read_terms
from nightfill.evaluation.backtest.options import RESERVED_NAMES, Backtest, BacktestOptions
from nightfill.evaluation.harness import ReplayRun
from nightfill.ordering.sourcing.calendars import on_weekdays, order_days
from nightfill.ordering.terms import look_up

DEFAULT_DAYS, LONGEST_DAYS, LEAST_HISTORY_DAYS = 28, 366, 7  # Four weeks, a year, a week.
PLAN_DAYS = 91
"""The part of a forward plan that is compared with what was then ordered: a quarter."""


@dataclass(frozen=True)
class Schedule:
    """Days count from the period's first."""

    days: list[int]
    """Those on which a supplier takes orders or a transfer leaves."""
    buying_days: list[int]
    busiest_day: int
    """The first day on which most offers can be ordered. A forecast falls due on it."""
    forecast_every_days: int

    def needs_forecast(self, day: int, made: int | None) -> bool:
        """Return whether a forecast has fallen due since the day on which the last was `made`."""
        return made is None or self._round(day) > self._round(made)

    def _round(self, day: int) -> int:
        return (day - self.busiest_day) // self.forecast_every_days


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
    names = [*RESERVED_NAMES, *backtest.files]
    if len(set(names)) < len(names):
        raise InputError(
            "A forecast is known by its file's name. Give each file a name of its own."
        )
    return backtest


def schedule_of(backtest: Backtest) -> Schedule:
    """Return a backtest's schedule, and refuse a period in which nothing can be bought."""
    first, last = backtest.first, backtest.last
    terms = read_terms(backtest.run.view, backtest.run.settings)
    offers = terms.offers.supplier.value_counts()
    suppliers = look_up(terms.suppliers, offers.index.to_series())
    orderable = offers.to_numpy() @ on_weekdays(suppliers.order_days, backtest.first, backtest.days)
    if not orderable.any():
        raise InputError(f"No supplier takes orders from {first} to {last}. Give a longer period.")
    return Schedule(
        days=[(date - first).days for date in order_days(terms, first, last)],
        buying_days=np.flatnonzero(orderable).tolist(),
        busiest_day=int(orderable.argmax()),
        forecast_every_days=backtest.options.forecast_every_days,
    )
