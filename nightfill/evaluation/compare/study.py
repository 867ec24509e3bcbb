"""Past mornings again, through the night's own jobs, in runs that publish nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.core.errors import InputError, NightfillError
from nightfill.data.lake import Shard
from nightfill.data.lake.manifest import DateRange
from nightfill.evaluation.compare.cases import Observed, observed
from nightfill.evaluation.compare.windows import Windows
from nightfill.history.series import SeriesIndex
from nightfill.home import Home
from nightfill.runtime import spark
from nightfill.runtime.artifacts import HISTORY, SHOP, load_forecast
from nightfill.runtime.night import run_jobs
from nightfill.runtime.reruns import FORECASTING_JOBS, scratch_run
from nightfill.runtime.runs import Run
from nightfill.settings import Settings, load_settings
from nightfill.settings.forecast import LONGEST_HISTORY_DAYS


@dataclass(frozen=True)
class Study:
    """One version of the lake and of the settings, which all its nights share."""

    run: Run
    """It keeps that version from being deleted, and holds the study's scratch files."""
    settings: Settings
    """As `nightfill.toml` gives them, without tuned values."""

    @property
    def sales(self) -> DateRange:
        """The first and the last whole day with sales."""
        span, eve = self.run.view.span("sales"), self.run.date - timedelta(1)
        if not span or span.first > eve:
            raise InputError(
                f"There are no sales before {self.run.date} to learn from. "
                f"Put them in {self.run.home.inputs / 'sales.csv'}."
            )
        return DateRange(span.first, min(span.last, eve))

    @contextmanager
    def night(self, day: date, until: str, settings: Settings | None = None) -> Iterator[Run]:
        """Yield a backfill of `day` that has come as far as the job `until`."""
        with scratch_run(self.run.home, day, settings=settings or self.settings) as night:
            night.pin_view(self.run.view.version)
            try:
                run_jobs(night, ["check"])
            except NightfillError:
                # Stale sales hold the orders back, but a forecast can still be made and scored.
                if not SHOP.path(night).exists():
                    raise
            advance(night, until)
            yield night

    @contextmanager
    def hindsight(self, windows: Windows) -> Iterator[Run]:
        """Yield the morning after the windows, whose history says what happened in them."""
        forecast = self.settings.forecast
        days = min(forecast.history_days + windows.count * windows.days, LONGEST_HISTORY_DAYS)
        longer = {"forecast": forecast.model_copy(update={"history_days": days})}
        settings = self.settings.model_copy(update=longer)
        with self.night(windows.morning_after, "history", settings) as night:
            yield night


@contextmanager
def open_study(home: Home) -> Iterator[Study]:
    """Ingest what is new, and yield a study of it. Nothing else of it stays in the home."""
    home.require()
    settings = load_settings(home)
    with scratch_run(home, settings=settings) as run:
        spark.warm_up(settings.spark)
        run_jobs(run, ["ingest"])
        yield Study(run, settings)


def advance(night: Run, until: str) -> None:
    """Run the forecasting jobs that a night has not run yet, up to and with `until`."""
    names, done = FORECASTING_JOBS[: FORECASTING_JOBS.index(until) + 1], night.facts()
    run_jobs(night, [name for name in names if name not in done])


def outcome(after: Run, shard: Shard, series: pd.DataFrame, origin: date, days: int) -> Observed:
    """Return what some series of a shard sold from `origin` on, as a hindsight run knows it."""
    history = HISTORY.load(after, shard.index)
    start = SHOP.load(after).days.past - (after.date - origin).days
    row, whole = SeriesIndex(history.panel.series).find(series), observed(history)
    found = row >= 0
    sold, seen = np.zeros((len(series), days)), np.zeros((len(series), days), bool)
    sold[found], seen[found] = (values[row[found], start : start + days] for values in whole)
    return Observed(sold, seen)


def forecast_of(night: Run, shard: Shard, days: int) -> tuple[pd.DataFrame, Floats]:
    """Return a shard's series and their daily forecast, carried on as the orders would carry it."""
    series, demand = load_forecast(night, shard)
    totals = np.column_stack([demand.total_mean(day) for day in range(1, days + 1)])
    return series, np.diff(totals, axis=1, prepend=0).clip(0)
