"""Raw cells, in the one form that every reader gives them."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightfill.core.arrays import Bools, Ints
from nightfill.data.lake.columns import trimmed

_FEW_VALUES = 50_000  # A smaller dictionary is not worth trimming.


@dataclass(frozen=True)
class Unreadable:
    """A cell that has no value, and must not pass for a blank."""

    reason: str


class Nested(str):
    """A JSON value, list or struct that holds several values, as JSON text."""


@dataclass(frozen=True)
class Cells:
    """A column as its distinct values, and for each row the position of its own.

    Values repeat heavily, so each is understood once, with care, and millions of rows stay cheap.
    """

    values: list[Any]
    codes: Ints

    @staticmethod
    def of_objects(objects: Sequence[Any] | np.ndarray) -> "Cells":
        """Encode Python values."""
        column = np.fromiter(objects, object, len(objects))
        try:
            codes, values = pd.factorize(column)
        except TypeError:  # Lists and dictionaries cannot be hashed.
            codes, values = pd.factorize(np.fromiter(map(_flat, column), object, len(column)))
        return Cells([*values, None], np.where(codes < 0, len(values), codes))

    @staticmethod
    def of_arrow(column: pa.Array) -> "Cells":
        """Encode an Arrow array."""
        if pa.types.is_nested(column.type):
            return Cells.of_objects(column.to_pylist(maps_as_pydicts="lossy"))
        if pa.types.is_timestamp(column.type):
            # Every zone's midnight falls on a quarter of an hour, so no date changes.
            column = pc.floor_temporal(
                column.cast(pa.timestamp(column.type.unit)), 15, "minute"
            ).cast(column.type)
        if pa.types.is_null(column.type):
            return Cells.repeating(None, len(column))
        column = pc.dictionary_encode(column)
        if len(column.dictionary) > _FEW_VALUES:
            column = trimmed(column)  # A parquet file's dictionary may be that of the whole table.
        values = column.dictionary
        if pa.types.is_float32(values.type):
            values = values.cast(pa.string()).cast(pa.float64())  # So 0.1 is not 0.100000001.
        codes = column.indices.cast(pa.int32()).fill_null(len(values))
        return Cells([*values.to_pylist(), None], np.asarray(codes))

    @staticmethod
    def repeating(value: Any, length: int) -> "Cells":
        """One value on every row."""
        return Cells([value], np.zeros(length, np.int32))

    @staticmethod
    def interleaved(columns: "Sequence[Cells]") -> "Cells":
        """Join columns into one: the cells of the first row, then those of the second."""
        joined = Cells.joined(columns)
        return Cells(joined.values, joined.codes.reshape(len(columns), -1).T.ravel())

    @staticmethod
    def joined(columns: "Sequence[Cells]") -> "Cells":
        """Join columns end to end."""
        starts = np.cumsum([0, *(len(column.values) for column in columns[:-1])])
        codes = np.hstack([each.codes + start for each, start in zip(columns, starts, strict=True)])
        merged = Cells.of_objects([value for column in columns for value in column.values])
        return Cells(merged.values, merged.codes[codes])

    def where(self, test: Callable[[Any], object]) -> Bools:
        """Mark the rows whose value passes a test."""
        return np.array([bool(test(value)) for value in self.values], bool)[self.codes]

    def take(self, rows: Ints) -> "Cells":
        """Keep some rows, and only the values that they use."""
        codes, used = pd.factorize(self.codes[rows])
        return Cells([self.values[code] for code in used], codes)


@dataclass(frozen=True)
class Batch:
    """Some rows of a source: cells by the position of their column, and the rows' numbers."""

    cells: dict[int, Cells]
    row_numbers: Ints

    @staticmethod
    def joined(batches: "Sequence[Batch]") -> "Batch":
        """Join batches of the same columns end to end."""
        cells = {at: Cells.joined([each.cells[at] for each in batches]) for at in batches[0].cells}
        return Batch(cells, np.hstack([batch.row_numbers for batch in batches]))

    def keep(self, mask: Bools) -> "Batch":
        """Keep the marked rows."""
        if mask.all():
            return self
        rows = np.flatnonzero(mask)
        cells = {position: column.take(rows) for position, column in self.cells.items()}
        return Batch(cells, self.row_numbers[rows])


@dataclass(frozen=True)
class Sheet:
    """A grid of cells under a header, whichever format it came in."""

    name: str
    """How messages refer to it."""
    header: list[str]
    batches: Callable[[list[int]], Iterator[Batch]]
    """Streams the columns at these positions."""
    point_is_decimal: bool = True
    """Whether the format suggests that 1.234 is less than two."""
    typed_by_people: bool = False
    """Whether blank rows, totals and repeated headers may lie among the rows."""
    serial_offset_days: int = 0
    """What a date's serial number lacks of Excel's usual one, in a workbook of the 1904 system."""
    across: int | None = None
    """For a sheet that was wide, the column that gives the heading of each value."""
    damaged: dict[int, str] = field(default_factory=dict)
    """What is wrong with whole rows, by number, where each may hold its own line. It fills as the
    batches are streamed."""


def _flat(value: Any) -> Any:
    """Return the one value that a JSON value holds, such as a name in one language, or its text."""
    if not isinstance(value, dict | list):
        return value
    inner = [_flat(each) for each in (value.values() if isinstance(value, dict) else value)]
    if len(set(inner)) > 1:
        return Nested(json.dumps(value, ensure_ascii=False, default=str))
    return inner[0] if inner else None


def as_text(value: Any) -> str:
    """Return a cell as text. A whole number has no decimals, and a missing value is ""."""
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="replace").strip() if isinstance(value, bytes) else str(value)
