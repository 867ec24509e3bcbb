"""The ordering's output files: written in parts by tasks, then sorted into one file each."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nightfill.core.csv_text import as_csv
from nightfill.ordering.decisions import DECISION_COLUMNS, ORDER_COLUMNS, TRANSFER_COLUMNS
from nightfill.ordering.explain import exception_rules
from nightfill.ordering.explain.shared_causes import by_cause
from nightfill.ordering.risk import actions
from nightfill.runtime.runs import Run

ROWS_PER_GROUP = 8_192
"""Small enough that the desk finds one series without reading much else."""
_TEXT = {
    "kind", "sku", "location", "supplier", "gap_supplier", "supplier_sku", "currency", "name",
    "category", "rules", "reason", "message", "method", "action", "action_supplier",
    "action_order_id", "advice", "source", "cause",
}  # fmt: skip
_EXCEPTIONS = ("exceptions", "exception_lines")
_ORDER = {
    "orders": "supplier, location, sku, expected_on",
    "transfers": "source, location, sku",
    "decisions": "sku, location",
    "risks": "sku, location",
    **dict.fromkeys(_EXCEPTIONS, "money_at_risk desc, kind, sku, location, supplier, message"),
    "offers": "sku, location, regular desc, supplier, unit_cost, lead_time_days, pack_size",
}
_PUBLISHED = {
    "orders": ORDER_COLUMNS,
    "transfers": [*TRANSFER_COLUMNS, "reason"],
    "decisions": DECISION_COLUMNS,
    "risks": actions.COLUMNS,
    **dict.fromkeys(_EXCEPTIONS, exception_rules.WITH_CAUSE),
}
_ALSO_AS_CSV = ("orders", "transfers", *_EXCEPTIONS)


def part_path(run: Run, name: str, part: int) -> Path:
    """Return where a task leaves its rows of a file."""
    return run.folder / "work" / name / f"{part}.parquet"


def offers_path(run: Run) -> Path:
    """Return where a run keeps every series' offers and supply, for pricing a buyer's edits."""
    return run.folder / "offers.parquet"


def write_part(run: Run, name: str, part: int, rows: pd.DataFrame | pa.Table) -> None:
    """Store a task's rows of a file."""
    if isinstance(rows, pd.DataFrame):
        rows = rows.assign(cause=rows.get("cause", "")) if name in _EXCEPTIONS else rows
        rows = pa.Table.from_pandas(rows, preserve_index=False).cast(_schema(name))
    path = part_path(run, name, part)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, path, compression="lz4", use_dictionary=False, write_statistics=False)


def gather(run: Run, name: str, parts: list[Path]) -> int:
    """Write the parts as one sorted file, and return its rows. Memory does not grow with them."""
    published = name in _PUBLISHED
    schema = _schema(name) if published else pq.read_schema(parts[0])
    path = run.outputs / f"{name}.parquet" if published else offers_path(run)
    rows = 0
    with ExitStack() as files:
        writer = files.enter_context(pq.ParquetWriter(path, schema))
        csv = None
        if name in _ALSO_AS_CSV:
            csv = files.enter_context(
                path.with_suffix(".csv").open("w", encoding="utf-8", newline="")
            )
            csv.write(",".join(schema.names) + "\n")
        for batch in _sorted(run, parts, schema, _ORDER[name]):
            rows += len(batch)
            writer.write_batch(batch)
            if csv:
                csv.write(as_csv(batch.to_pandas(), header=False))
    return rows


def gather_exceptions(run: Run, parts: list[Path]) -> int:
    """Write the exceptions line by line, and then one for each cause. Return how many those are."""
    gather(run, "exception_lines", parts)
    lines = pd.read_parquet(run.outputs / "exception_lines.parquet")
    write_part(run, "causes", 0, pa.Table.from_pandas(by_cause(lines), _schema("exceptions")))
    return gather(run, "exceptions", [part_path(run, "causes", 0)])


def _sorted(run: Run, parts: list[Path], schema: pa.Schema, order: str) -> Iterator[pa.RecordBatch]:
    import duckdb
    import pyarrow.dataset

    spill = {"memory_limit": "1GB", "temp_directory": str(run.folder / "work" / "sorting")}
    with duckdb.connect(config=dict(spill)) as db:
        query = db.from_arrow(pyarrow.dataset.dataset(parts, schema, "parquet")).order(order)
        for batch in query.to_arrow_reader(ROWS_PER_GROUP):
            yield batch.cast(schema)


def _schema(name: str) -> pa.Schema:
    kinds = {**dict.fromkeys(_TEXT, pa.string()), "expected_on": pa.date32()}
    kinds["runs_out_on"] = pa.date32()
    return pa.schema([(column, kinds.get(column, pa.float64())) for column in _PUBLISHED[name]])
