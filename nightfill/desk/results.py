"""One run's results, held in memory so that no page has to scan a file."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nightfill.desk.listing import Listing
from nightfill.desk.what_if import read_tax_rates
from nightfill.jobs import proposed
from nightfill.jobs.order_lookup import LineLookup
from nightfill.lookup import SeriesLookup
from nightfill.runs import Run

SERIES_KEPT = 256


class Results:
    """A run's decisions and exceptions, and lookups for the series that buyers open."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.notes = proposed.notes(run)
        self.suppliers = proposed.read_suppliers(run)
        self.tax_rates = read_tax_rates(run)
        self.budgets = pd.read_parquet(run.outputs / "budgets.parquet")
        self.freshness = {table: self._last_day(table) for table in ("sales", "stock")}
        self.series = lru_cache(SERIES_KEPT)(partial(SeriesLookup, run))
        self.line = lru_cache(SERIES_KEPT)(partial(LineLookup, run))

        decisions = pq.read_table(run.outputs / "decisions.parquet")
        text = ["sku", "name", "location", "supplier", "category"]
        figures = ["position", "forecast", "safety_stock", "quantity", "value"]
        self.decisions = Listing(decisions, searched=text, sortable=[*text, *figures])
        self._rows = {key: row for row, key in enumerate(_keys(decisions))}

        exceptions = pq.read_table(run.outputs / "exceptions.parquet")
        rows = pa.array([self._rows.get(key) for key in _keys(exceptions)], pa.int64())
        exceptions = exceptions.append_column(
            "name", self.decisions.table["name"].take(rows).fill_null("")
        )
        exceptions = exceptions.append_column("is_series", rows.is_valid())
        text = ["sku", "name", "location", "supplier", "kind"]
        self.exceptions = Listing(exceptions, searched=text, sortable=[*text, "money_at_risk"])
        self.kinds: dict[str, int] = exceptions["kind"].to_pandas().value_counts().to_dict()
        self.money_at_risk: float = pc.sum(exceptions["money_at_risk"], min_count=0).as_py()

    def _last_day(self, table: str) -> date | None:
        span = self.run.view.span(table)
        return min(span[1], self.run.date - timedelta(1)) if span else None

    def decided(self, keys: Iterable[tuple[str, str]]) -> list[dict[str, Any] | None]:
        """Return the decision for each sku and location, or None if the run has no such series."""
        rows = [self._rows.get(key) for key in keys]
        found = self.decisions.table.take(pa.array(rows, pa.int64())).to_pylist()
        return [None if row is None else each for row, each in zip(rows, found, strict=True)]

    def exceptions_with(self, **values: Sequence[str]) -> list[dict[str, Any]]:
        """Return the exceptions that have one of these values in each of these columns."""
        table = self.exceptions.table
        rows = np.arange(len(table))
        for name, allowed in values.items():
            found = pc.is_in(table[name].take(rows), pa.array(allowed, pa.string()))
            rows = rows[found.to_numpy()]
        return list(table.take(rows).to_pylist())


def _keys(table: pa.Table) -> Iterable[tuple[str, str]]:
    return zip(table["sku"].to_pylist(), table["location"].to_pylist(), strict=True)
