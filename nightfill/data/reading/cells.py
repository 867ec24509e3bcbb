"""Raw cells, in the one form that every reader gives them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightfill.arrays import Bools, Ints
from nightfill.data.lake.columns import trimmed

_FEW_VALUES = 50_000


@dataclass(frozen=True)
class Unreadable:
    """A cell that has no value, and must not pass for a blank."""

    reason: str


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
        codes, values = pd.factorize(column)
        return Cells([*values, None], np.where(codes < 0, len(values), codes))

    @staticmethod
    def of_arrow(column: pa.Array) -> "Cells":
        """Encode an Arrow array."""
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


def as_text(value: Any) -> str:
    """Return a cell as text. A whole number has no decimals, and a missing value is ""."""
    if isinstance(value, str):
        return value.strip()
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="replace").strip() if isinstance(value, bytes) else str(value)
