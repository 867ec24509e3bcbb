"""The ordering's output files: written in parts by tasks, then sorted into one file each."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nightfill.core.csv_text import as_csv
from nightfill.ordering import schemas
from nightfill.ordering.explain.shared_causes import by_cause
from nightfill.runtime.runs import Run

ROWS_PER_GROUP = 8_192
"""Small enough that the desk finds one series without reading much else."""
_ARROW = {"str": pa.string(), "float64": pa.float64(), "datetime64[s]": pa.date32()}
_EXCEPTIONS = ("exceptions", "exception_lines")
_LARGEST_FIRST = "money_at_risk desc, kind, sku, location, supplier, message"
_FILES = {
    "orders": (schemas.ORDERS, "supplier, location, sku, expected_on"),
    "transfers": (schemas.TRANSFERS, "source, location, sku"),
    "decisions": (schemas.DECISIONS, "sku, location"),
    "risks": (schemas.RISKS, "sku, location"),
    **dict.fromkeys(_EXCEPTIONS, (schemas.EXCEPTIONS, _LARGEST_FIRST)),
    "offers": ([], "sku, location, regular desc, supplier, unit_cost, lead_time_days, pack_size"),
}
"""Each file's published columns, if it is published, and the order of its rows."""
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
        rows = as_arrow(rows, _FILES[name][0])
    path = part_path(run, name, part)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, path, compression="lz4", use_dictionary=False, write_statistics=False)


def gather(run: Run, shards: int) -> dict[str, int]:
    """Write each file from its parts, and return the files' numbers of rows.

    The exceptions have one more part, for the whole shop, and those that other jobs have left.
    """
    names = ["orders", "transfers", "decisions", "risks", *(["offers"] if shards else [])]
    parts = {name: [part_path(run, name, part) for part in range(shards)] for name in names}
    parts["exception_lines"] = [part_path(run, "exceptions", part) for part in range(shards + 1)]
    parts["exception_lines"] += sorted(run.folder.glob("exceptions/*.parquet"))
    rows = {name: _write_sorted(run, name, paths) for name, paths in parts.items()}
    causes = by_cause(pd.read_parquet(run.outputs / "exception_lines.parquet"))
    write_part(run, "causes", 0, as_arrow(causes, schemas.EXCEPTIONS))
    return rows | {"exceptions": _write_sorted(run, "exceptions", [part_path(run, "causes", 0)])}


def _write_sorted(run: Run, name: str, parts: list[Path]) -> int:
    """Write the parts as one sorted file, and return its rows. Memory does not grow with them."""
    published, order = _FILES[name]
    schema = arrow_schema(published) if published else pq.read_schema(parts[0])
    path = run.outputs / f"{name}.parquet" if published else offers_path(run)
    rows = 0
    with ExitStack() as files:
        writer = files.enter_context(pq.ParquetWriter(path, schema))
        csv = None
        if name in _ALSO_AS_CSV:
            csv_path = path.with_suffix(".csv")
            csv = files.enter_context(csv_path.open("w", encoding="utf-8", newline=""))
            csv.write(",".join(schema.names) + "\n")
        for batch in _sorted(run, parts, schema, order):
            rows += len(batch)
            writer.write_batch(batch)
            if csv:
                csv.write(as_csv(batch.to_pandas(), header=False))
    return rows


def _sorted(run: Run, parts: list[Path], schema: pa.Schema, order: str) -> Iterator[pa.RecordBatch]:
    import duckdb
    import pyarrow.dataset

    spill = {"memory_limit": "1GB", "temp_directory": str(run.folder / "work" / "sorting")}
    with duckdb.connect(config=dict(spill)) as db:
        query = db.from_arrow(pyarrow.dataset.dataset(parts, schema, "parquet")).order(order)
        for batch in query.to_arrow_reader(ROWS_PER_GROUP):
            yield batch.cast(schema)


def arrow_schema(table: list[str]) -> pa.Schema:
    """Return the Arrow types of a published table of `schemas`."""
    return pa.schema([(name, _ARROW[schemas.COLUMNS[name].dtype]) for name in table])


def as_arrow(rows: pd.DataFrame, table: list[str]) -> pa.Table:
    """Return the columns of a published table in their Arrow types."""
    return pa.Table.from_pandas(rows[table], preserve_index=False).cast(arrow_schema(table))
