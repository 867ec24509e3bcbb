"""Write parts, and read some buckets of them.

A part is sorted by bucket and cut into small row groups, so a shard reads little but its own rows.
It is named by the hash of its content, so a quarter that did not change is stored once.
"""

import hashlib
import uuid
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from nightfill.core.arrays import Ints
from nightfill.core.errors import NightfillError
from nightfill.data.lake.buckets import BUCKETS, Shard, buckets_of
from nightfill.data.lake.columns import (
    codes,
    combine,
    day_numbers,
    distinct,
    same_text,
    whole,
    without_unused_text,
)
from nightfill.data.lake.manifest import ALWAYS, DateRange, Part
from nightfill.data.lake.store import Store
from nightfill.data.schema import TEXT, Table

ROWS_IN_MEMORY = 3_000_000
"""About how many rows a thread of ingest holds at once, whatever the size of a table."""

DECIMAL_CODE = r"^\d+[.,]0+$"

_ROWS_IN_GROUP = 24_000  # Small, since a shard reads whole row groups to get at its own rows.
_DECIMAL_SKUS_KEPT = 3  # Examples for a warning. The manifest must stay small.


def stored_schema(table: Table) -> pa.Schema:
    """The columns of a part: each row's bucket, origin and precedence, then the table's own.

    `order` is a hash of the order's name, and null where the source names none.
    """
    own = [("bucket", pa.int16()), ("origin", TEXT), ("precedence", pa.int32())]
    return pa.schema([*own, *table.schema, *[("order", pa.int64())] * table.keeps_orders])


def read_rows(
    store: Store, table: Table, part: Part, buckets: range, columns: Sequence[str]
) -> pa.Table:
    """Read the rows of some buckets. A column that is newer than the part is blank."""
    rows = read_part(store, part, buckets, columns)
    for name in set(columns) - set(rows.column_names):
        kind = stored_schema(table).field(name).type
        blank = same_text("", len(rows)) if kind == TEXT else pa.nulls(len(rows), kind)
        rows = rows.append_column(name, blank)
    return rows.select(columns)


def open_part(store: Store, file: str) -> pa.NativeFile:
    """Open a file that a manifest names, or say how to recover from its loss."""
    try:
        return store.open(file)
    except FileNotFoundError:
        raise NightfillError(
            f"The lake at {store.url} has lost its file {file}. Restore that file from a backup. "
            "Without one, move the lake away and run again: the night then reads every source "
            "anew, and lacks only the history that they no longer hold."
        ) from None


def read_part(store: Store, part: Part, buckets: range, columns: Sequence[str]) -> pa.Table:
    """Read the rows of some buckets, with those of the columns that the part has."""
    with open_part(store, part.file) as source:
        file = pq.ParquetFile(source)
        if len(buckets) == BUCKETS:
            return file.read(columns)
        metadata, groups = file.metadata, range(file.num_row_groups)

        def bounds(group: int) -> pq.Statistics:
            return metadata.row_group(group).column(0).statistics

        start = bisect_left(groups, buckets.start, key=lambda group: bounds(group).max)
        stop = bisect_left(groups, buckets.stop, key=lambda group: bounds(group).min)
        names = list(dict.fromkeys(["bucket", *columns]))
        rows = file.read_row_groups(groups[start:stop], names, use_threads=False)
    start, stop = np.searchsorted(rows["bucket"].to_numpy(), [buckets.start, buckets.stop])
    return rows.slice(start, stop - start).select([n for n in columns if n in rows.column_names])


def steps_for(parts: Iterable[Part]) -> list[Shard]:
    """Split the buckets so that each step's rows of these parts fit in memory."""
    return Shard.split(min(BUCKETS, -(-sum(part.rows for part in parts) // ROWS_IN_MEMORY)))


@dataclass(frozen=True)
class Staging:
    """A folder in which new parts wait until every table has been accepted."""

    folder: Path
    store: Store
    roots: Mapping[str, str]

    def write(self, table: Table, rows: pa.Table) -> list[Part]:
        """Store combined rows, with `origin` and `precedence`, as one part for each quarter."""
        buckets: Ints = np.zeros(len(rows), np.int16)
        if "sku" in table.by_name:
            skus = whole(rows, "sku").dictionary.to_pylist()
            buckets = buckets_of(skus, self.roots)[codes(rows, "sku")]
        if table.keeps_orders and "order" not in rows.column_names:
            rows = rows.append_column("order", pa.nulls(len(rows), pa.int64()))
        rows = rows.append_column("bucket", pa.array(buckets)).select(stored_schema(table).names)
        quarters = _quarters(rows) if table.dated else np.zeros(len(rows), np.int16)
        parts = []
        for quarter in np.flatnonzero(np.bincount(quarters)):
            members = np.flatnonzero(quarters == quarter)
            writer = PartWriter(self.folder, table)
            writer.append(rows.take(members[np.argsort(buckets[members], kind="stable")]))
            parts += writer.close()
        return parts

    def read_in_steps(self, table: Table, parts: Sequence[Part]) -> Iterator[pa.Table]:
        """Yield the parts' rows together in the order of their buckets, some buckets at a time."""
        names = stored_schema(table).names
        for step in steps_for(parts):
            rows = combine(
                read_rows(self.store, table, part, step.buckets, names) for part in parts
            )
            yield rows.take(np.argsort(rows["bucket"].to_numpy(), kind="stable"))


class PartWriter:
    """Builds one part from rows that arrive in the order of their buckets."""

    def __init__(self, folder: Path, table: Table, *, counted: bool = True) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._table, self._counted = table, counted
        self._draft = folder / uuid.uuid4().hex
        schema = stored_schema(table)
        self._file = pq.ParquetWriter(
            self._draft,
            schema,
            compression="snappy",
            use_dictionary=[field.name for field in schema if field.type == TEXT],
            column_encoding={
                field.name: "DELTA_BINARY_PACKED"
                for field in schema
                if field.name in ("bucket", "precedence", "date")
            },
            write_statistics=["bucket"],
        )
        self._rows = 0
        self._origins: dict[str, DateRange] = {}
        self._locations: set[str] = set()
        self._decimal_skus: set[str] = set()
        self._count_dates: list[pa.Table] = []

    def append(self, rows: pa.Table) -> None:
        """Add combined rows whose buckets follow those added before."""
        for start in range(0, len(rows), _ROWS_IN_GROUP):
            self._file.write_table(without_unused_text(rows.slice(start, _ROWS_IN_GROUP)))
        self._rows += len(rows)
        for origin, span in _spans_by_origin(self._table, rows):
            self._origins[origin] = DateRange.around([span, self._origins.get(origin, span)])
        if "location" in self._table.by_name:
            self._locations.update(pc.unique(rows["location"]).to_pylist())
        if "sku" in self._table.by_name:
            skus = whole(rows, "sku").unique().dictionary_decode()
            self._decimal_skus.update(
                skus.filter(pc.match_substring_regex(skus, DECIMAL_CODE)).to_pylist()
            )
        if self._table.name == "stock":
            self._count_dates.append(distinct(rows, ["location", "date"]))

    def close(self) -> list[Part]:
        """Finish the file. Return its part, or none if it has no rows."""
        self._file.close()
        if not self._rows:
            self._draft.unlink()
            return []
        file, count_dates = _name_by_content(self._draft), None
        if self._count_dates:
            pq.write_table(combine(self._count_dates), self._draft)
            count_dates = _name_by_content(self._draft)
        part = Part(
            file=file,
            rows=self._rows,
            origins=self._origins,
            locations=tuple(sorted(self._locations)),
            counted=self._counted,
            count_dates=count_dates,
            decimal_skus=tuple(sorted(self._decimal_skus)[:_DECIMAL_SKUS_KEPT]),
        )
        return [part]


def quarter_of(day: date) -> int:
    """Return the number of calendar quarters before a day's."""
    return day.year * 4 + (day.month - 1) // 3


def _quarters(rows: pa.Table) -> Ints:
    days = day_numbers(rows)
    first = days.min()
    calendar = np.arange(first, days.max() + 1).astype("datetime64[D]").tolist()
    quarters: Ints = np.array([quarter_of(day) for day in calendar], np.int16)[days - first]
    return quarters


def _spans_by_origin(table: Table, rows: pa.Table) -> Iterable[tuple[str, DateRange]]:
    if not table.dated:
        return [(origin, ALWAYS) for origin in pc.unique(rows["origin"]).to_pylist()]
    days, origins = day_numbers(rows), whole(rows, "origin").dictionary.to_pylist()
    spans = pd.Series(days).groupby(codes(rows, "origin")).agg(["min", "max"])
    dates = spans.to_numpy().astype("datetime64[D]").tolist()
    return [
        (origins[code], DateRange(*ends)) for code, ends in zip(spans.index, dates, strict=True)
    ]


def _name_by_content(draft: Path) -> str:
    with draft.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return str(draft.replace(draft.with_name(f"{digest[:32]}.parquet")).absolute())
