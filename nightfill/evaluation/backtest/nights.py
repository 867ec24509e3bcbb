"""Runs that exist only inside a backtest, and the altered tables that they are shown."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from nightfill.data.lake import Shard, View
from nightfill.evaluation.backtest.options import Backtest
from nightfill.ordering.terms import plain_text
from nightfill.runtime.artifact_store import Artifact
from nightfill.runtime.artifacts import SHOP
from nightfill.runtime.runs import Run
from nightfill.settings import Settings

_N = TypeVar("_N", bound="Night")

SIMULATED_TABLES = ("stock", "purchase_orders", "transfers")
SIMULATED = Artifact[dict[str, pd.DataFrame]]("simulated")
"""A shard's rows of those tables on one morning, under one forecast."""


@dataclass(frozen=True, kw_only=True)
class Night(Run):
    """A backfill of one date, kept in the backtest's scratch folder."""

    backtest: Backtest

    @property
    def folder(self) -> Path:
        """The only place where the night's jobs write."""
        return self.backtest.run.folder / "work" / self.id

    @property
    def settings(self) -> Settings:
        """The backtest's settings."""
        return self.backtest.run.settings

    @property
    def view(self) -> View:
        """The tables as the backtest pinned them."""
        return self.backtest.run.view


class SimulatedNight(Night):
    """A night that orders for a simulated shop: the real one, with other stock and orders."""

    @property
    def view(self) -> View:
        """The tables, with the simulated ones in place of the shop's."""
        return _SimulatedView(**_fields(self.backtest.run.view), night=self)


class Hindsight(Night):
    """The morning after the period, from which all of its sales can be seen and cleaned."""

    @property
    def settings(self) -> Settings:
        """The backtest's settings, with a history that reaches as far back as the first night's."""
        settings = self.backtest.run.settings
        longer = {"history_days": settings.forecast.history_days + self.backtest.days}
        return settings.model_copy(update={"forecast": settings.forecast.model_copy(update=longer)})

    @property
    def view(self) -> View:
        """The tables, in which no product inherits another's sales: those would count twice."""
        return _UnlinkedView(**_fields(self.backtest.run.view))


def night_of(backtest: Backtest, day: int) -> Night:
    """Return the run that forecasts on a day of the period."""
    return _make(Night, backtest, day, "forecast")


def simulated_nights(backtest: Backtest, day: int) -> dict[str, SimulatedNight]:
    """Return, for each forecast, the run that orders from it on a day of the period."""
    return {
        name: _make(SimulatedNight, backtest, day, f"orders-{number}")
        for number, name in enumerate(backtest.forecasts)
    }


def hindsight(backtest: Backtest) -> Night:
    """Return the run that looks back on the period."""
    return _make(Hindsight, backtest, backtest.days, "hindsight")


def _make(kind: type[_N], backtest: Backtest, day: int, purpose: str) -> _N:
    date = backtest.date(day)
    return kind(
        **{**_fields(backtest.run), "id": f"{date}-{purpose}", "date": date}, backtest=backtest
    )


def _fields(instance: Run | View) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}


class _UnlinkedView(View):
    def read(self, table: str, shard: Shard | None = None, **which: Any) -> pd.DataFrame:
        rows = super().read(table, shard, **which)
        return rows.assign(replaces="") if "replaces" in rows else rows


@dataclass(frozen=True)
class _SimulatedView(View):
    night: Night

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
            parts.append(
                plain_text(real[real.ordered_on < pd.Timestamp(self.night.backtest.first)])
            )
        rows = pd.concat(parts, ignore_index=True)
        return rows[list(columns)] if columns else rows

    def _simulated(self, table: str, shard: Shard | None) -> list[pd.DataFrame]:
        # The order jobs read several neighbouring shards as one.
        buckets = (shard or Shard(0, 1)).buckets
        shards = [each for each in self.night.shards if each.buckets.start in buckets]
        return [SIMULATED.load(self.night, each.index)[table] for each in shards]
