"""One run's results, held in memory so that no page has to scan a file."""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import date, timedelta
from functools import cached_property, lru_cache, partial
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightfill.data.lake.quality_issue import QualityIssue
from nightfill.desk.listing import Listing
from nightfill.history.series import KEY
from nightfill.ordering.plan.start import GROUP
from nightfill.runtime import proposed_orders
from nightfill.runtime.held_lines import issues_of
from nightfill.runtime.line_lookup import LineLookup
from nightfill.runtime.output_migration import read_migrated
from nightfill.runtime.runs import Run
from nightfill.runtime.series_lookup import SeriesLookup
from nightfill.runtime.what_if import read_tax_rates

SERIES_KEPT = 256  # Bounds the cache of the series that buyers have opened.


class Results:
    """A run's outputs, and lookups for the series that buyers open."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.notes = proposed_orders.notes(run)
        self.suppliers = proposed_orders.read_suppliers(run)
        self.tax_rates = read_tax_rates(run)
        self.budgets = pd.read_parquet(run.outputs / "budgets.parquet")
        self.freshness = {table: self._last_day(table) for table in ("sales", "stock")}
        self.series = lru_cache(SERIES_KEPT)(partial(SeriesLookup, run))
        self.line = lru_cache(SERIES_KEPT)(partial(LineLookup, run))

        read = partial(read_migrated, run.outputs)
        decisions = read("decisions")
        # Where a series' goods come from and how many, whether they are bought or transferred.
        supplier = decisions["supplier"]
        origin = pc.if_else(pc.equal(supplier, ""), decisions["source"], supplier)
        decisions = decisions.append_column("origin", origin)
        decisions = decisions.append_column("codes", _supplier_codes(run, decisions["sku"]))
        text = ["sku", "name", "location", "origin", "category", "codes"]
        figures = ["position", "forecast", "safety_stock", "incoming", "value"]
        self.decisions = Listing(decisions, text, figures)

        self.exceptions = self._exceptions("exceptions")
        self.exception_lines = self._exceptions("exception_lines")

        self.bundle_notes = partial(proposed_orders.bundle_notes, run.view)
        self.supplied = proposed_orders.read_supplied(run)
        text = ["sku", "name", "source", "location"]
        self.transfers = self._listing("transfers", text, ["quantity", "value", "gain"])
        text = ["sku", "name", "location", "action_supplier", "action_order_id"]
        self.risks = self._listing("risks", text, ["probability", "runs_out_on", "margin_at_risk"])
        plan = proposed_orders.read_output(run, "plan")
        self.plan = None if plan is None else plan.astype(dict.fromkeys(GROUP, "category"))
        pa.default_memory_pool().release_unused()

    @cached_property
    def gains_of_moves(self) -> dict[tuple[str, str], float]:
        """What the night's moves are expected to gain, by source and destination."""
        if self.transfers is None:
            return {}
        moves = self.transfers.table.filter(pc.field("kind") == "move")
        totals = moves.group_by(["source", "location"]).aggregate([("gain", "sum")]).to_pylist()
        return {(row["source"], row["location"]): row["gain_sum"] for row in totals}

    @cached_property
    def quality_issues(self) -> dict[str, QualityIssue]:
        """What a person can confirm, by the message of its exception."""
        return {issue.message: issue for issue in issues_of(self.run)}

    @cached_property
    def categories_by_supplier(self) -> pd.DataFrame:
        """Each `supplier` with each `category` of which it is some product's regular one."""
        return self.decisions.table.group_by(["supplier", "category"]).aggregate([]).to_pandas()

    @cached_property
    def pinned(self) -> pd.DataFrame:
        """The book's open lines as the night counted them, by id."""
        path = self.run.folder / "book" / "lines.parquet"
        columns = ["id", "quantity", "expected_on"]
        rows = pd.read_parquet(path, columns=columns) if path.exists() else None
        return pd.DataFrame(rows, columns=columns).astype({"expected_on": "M8[s]"}).set_index("id")

    def _last_day(self, table: str) -> date | None:
        span = self.run.view.span(table)
        return min(span[1], self.run.date - timedelta(1)) if span else None

    def decided(self, keys: Iterable[tuple[str, str]]) -> list[dict[str, Any] | None]:
        """Return the decision for each sku and location, or None if the run has no such series."""
        rows = list(map(self._row_of, keys))
        found = self.decisions.table.take(pa.array(rows, pa.int64())).to_pylist()
        return [None if row is None else each for row, each in zip(rows, found, strict=True)]

    def spare_units(self, sku: str, source: str) -> float:
        """Return what a location could send in all: the night's transfers, and what they leave."""
        (decision,) = self.decided([(sku, source)])
        proposed = self.transfers.having(sku=[sku], source=[source]) if self.transfers else []
        left = decision["spare"] if decision else 0
        return float(sum(row["quantity"] for row in proposed) + left)

    def _row_of(self, key: tuple[str, str]) -> int | None:
        """Find a series among the decisions, which are sorted by sku and location."""
        skus, locations = (self.decisions.table[name] for name in KEY)

        def key_at(row: int) -> tuple[str, str]:
            return skus[row].as_py(), locations[row].as_py()

        row = bisect_left(range(len(skus)), key, key=key_at)
        return row if row < len(skus) and key_at(row) == key else None

    def _listing(self, name: str, text: list[str], figures: list[str]) -> Listing | None:
        """Return an output, or None if the night did not write it."""
        if not (self.run.outputs / f"{name}.parquet").exists():
            return None
        return Listing(self._named(read_migrated(self.run.outputs, name)), text, figures)

    def _exceptions(self, name: str) -> Listing:
        """Return exceptions, each with its `row`, and the `reference` of an order that it names."""
        table = self._named(read_migrated(self.run.outputs, name), "category", "origin")
        parts = (table[name].cast(pa.string()).fill_null("") for name in ("cause", "message"))
        text = pc.binary_join_element_wise(*parts, " ")
        named = pc.extract_regex(text, r"(?P<reference>NF-\d{8}-\d+)")
        table = table.append_column("reference", pc.struct_field(named, "reference").fill_null(""))
        table = table.append_column("row", pa.arange(0, len(table)))
        searched = ["sku", "name", "location", "supplier", "kind", "cause", "reference"]
        return Listing(table, searched, ["money_at_risk"])

    def _named(self, table: pa.Table, *more: str) -> pa.Table:
        """Add each row's product `name` and `more`, and whether it `is_series` of the decisions."""
        rows = pc.index_in(_keys(table), _keys(self.decisions.table))
        for name in ("name", *more):
            table = table.append_column(name, self.decisions.table[name].take(rows).fill_null(""))
        return table.append_column("is_series", rows.is_valid())


def _supplier_codes(run: Run, skus: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return, for each of some skus, its suppliers' own codes as one text."""
    offers = run.view.read("offers", columns=["sku", "supplier_sku"]).drop_duplicates()
    table = pa.Table.from_pandas(offers.astype("str"), preserve_index=False)
    table = table.cast(pa.schema(dict.fromkeys(offers.columns, pa.string())))
    codes = table.group_by("sku").aggregate([("supplier_sku", "list")])
    joined = pc.binary_join(codes["supplier_sku_list"], " ")
    return joined.take(pc.index_in(skus, codes["sku"])).fill_null("")


def _keys(table: pa.Table) -> pa.ChunkedArray:
    """Join each row's sku and location by a line break, which neither may hold."""
    return pc.binary_join_element_wise(*(table[name].cast(pa.string()) for name in KEY), "\n")
