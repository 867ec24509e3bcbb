"""Which days of a backtest are nights, and which of those forecast anew."""

from dataclasses import dataclass

import numpy as np

from nightfill.core.errors import InputError
from nightfill.data.terms import read_terms
from nightfill.evaluation.backtest.options import Backtest
from nightfill.ordering.sourcing.calendars import on_weekdays, order_days
from nightfill.ordering.terms import look_up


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


def schedule_of(backtest: Backtest) -> Schedule:
    """Return a backtest's schedule, and refuse a period in which nothing can be bought."""
    terms = read_terms(backtest.run.view, backtest.run.settings)
    offers = terms.offers.supplier.value_counts()
    suppliers = look_up(terms.suppliers, offers.index.to_series())
    orderable = offers.to_numpy() @ on_weekdays(suppliers.order_days, backtest.first, backtest.days)
    if not orderable.any():
        raise InputError(
            f"No supplier takes orders from {backtest.first} to {backtest.last}. "
            "Give a longer period."
        )
    return Schedule(
        days=[
            (date - backtest.first).days
            for date in order_days(terms, backtest.first, backtest.last)
        ],
        buying_days=np.flatnonzero(orderable).tolist(),
        busiest_day=int(orderable.argmax()),
        forecast_every_days=backtest.options.forecast_every_days,
    )
