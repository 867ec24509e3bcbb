"""The nights of a backtest, and the altered tables that they read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import date, timedelta
from typing import Any

import pandas as pd

from nightfill.data.lake import Shard, View
from nightfill.evaluation.backtest.options import Backtest
from nightfill.evaluation.harness import ReplayRun
from nightfill.ordering.terms import plain_text
from nightfill.runtime.artifact_store import Artifact
from nightfill.runtime.artifacts import SHOP

SIMULATED_TABLES = ("stock", "purchase_orders", "transfers", "sales_orders")
SIMULATED = Artifact[dict[str, pd.DataFrame]]("simulated")
"""A shard's rows of those tables on one morning, under one forecast."""


def night_of(backtest: Backtest, day: int) -> ReplayRun:
    """Return the run that forecasts on a day of the period."""
    return backtest.run.night(backtest.date(day), "forecast")


def simulated_nights(backtest: Backtest, day: int) -> dict[str, ReplayRun]:
    """Return, for each forecast, the run that orders from it, on simulated stock and orders."""
    nights = {}
    for number, name in enumerate(backtest.forecasts):
        night = backtest.run.night(backtest.date(day), f"orders-{number}")
        view = _SimulatedView(**_fields(night.view), night=night, first=backtest.first)
        nights[name] = replace(night, own_view=view)
    return nights


def actuals_night(backtest: Backtest) -> ReplayRun:
    """Return the run that cleans the period's sales. Supersession is off, so none count twice."""
    night = backtest.run.night_after(backtest.date(backtest.days), backtest.days)
    return replace(night, own_view=_UnlinkedView(**_fields(night.view)))


def _fields(view: View) -> dict[str, Any]:
    return {field.name: getattr(view, field.name) for field in fields(view)}


class _UnlinkedView(View):
    def read(self, table: str, shard: Shard | None = None, **which: Any) -> pd.DataFrame:
        rows = super().read(table, shard, **which)
        return rows.assign(replaces="") if "replaces" in rows else rows


@dataclass(frozen=True)
class _SimulatedView(View):
    night: ReplayRun
    first: date

    def has(self, table: str) -> bool:
        return table in SIMULATED_TABLES or super().has(table)

    def count_dates(self) -> pd.DataFrame:
        locations = SHOP.load(self.night).locations
        eve = pd.Timestamp(self.night.date - timedelta(1))
        return pd.DataFrame({"location": locations, "date": eve})

    def read(
        self,
        table: str,
        shard: Shard | None = None,
        *,
        columns: Sequence[str] | None = None,
        **dates: Any,
    ) -> pd.DataFrame:
        if table not in SIMULATED_TABLES:
            return super().read(table, shard, columns=columns, **dates)
        parts = self._simulated(table, shard)
        if table == "purchase_orders":
            real = super().read(table, shard)
            parts.append(plain_text(real[real.ordered_on < pd.Timestamp(self.first)]))
        if table == "sales_orders":
            # What was due before this morning has been served or still waits, in the simulation.
            real, morning = super().read(table, shard), pd.Timestamp(self.night.date)
            parts.append(plain_text(real[(real.ordered_on < morning) & (real.due_on >= morning)]))
        rows = pd.concat(parts, ignore_index=True)
        return rows[list(columns)] if columns else rows

    def _simulated(self, table: str, shard: Shard | None) -> list[pd.DataFrame]:
        # The order jobs read several neighbouring shards as one.
        buckets = (shard or Shard(0, 1)).buckets
        shards = [each for each in self.night.shards if each.buckets.start in buckets]
        return [SIMULATED.load(self.night, each.index)[table] for each in shards]
