"""Fast operations on Arrow tables whose text is dictionary-encoded."""

from collections.abc import Iterable, Sequence
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightfill.core.arrays import Bools, Ints
from nightfill.data.lake.manifest import DateRange
from nightfill.data.schema import TEXT

_EPOCH = date(1970, 1, 1)


def combine(tables: Iterable[pa.Table]) -> pa.Table:
    """Join tables end to end, into one chunk with one dictionary for each text column."""
    return pa.concat_tables(tables).unify_dictionaries().combine_chunks()


def whole(rows: pa.Table, name: str) -> pa.Array:
    """Return a column of a combined table as one array."""
    column = rows[name]
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def codes(rows: pa.Table, name: str) -> Ints:
    """Return small integers that are equal where the column's values are."""
    values = whole(rows, name)
    if values.type != TEXT:
        values = pc.dictionary_encode(values, null_encoding="encode")
    return np.asarray(values.indices)


def key_ids(rows: pa.Table, key: Sequence[str]) -> Ints:
    """Return one integer a row, equal where all columns of the key are."""
    ids = np.zeros(len(rows), np.int64)
    for name in key:
        digits = codes(rows, name)
        base = int(digits.max(initial=0)) + 1
        if (int(ids.max(initial=0)) + 1) * base >= 2**63:
            ids = np.unique(ids, return_inverse=True)[1]
        ids = ids * base + digits
    return ids


def day_number(day: date) -> int:
    """Return a date as days since 1970."""
    return (day - _EPOCH).days


def day_numbers(rows: pa.Table) -> Ints:
    """Return the `date` column as days since 1970."""
    return np.asarray(whole(rows, "date").view(pa.int32()))


def is_within(rows: pa.Table, span: DateRange) -> Bools:
    """Mark the rows whose `date` is in the span."""
    days = day_numbers(rows)
    return (days >= day_number(span.first)) & (days <= day_number(span.last))


def last_of_each(ids: Ints) -> Ints:
    """Return the position of the last of each id."""
    return np.flatnonzero(~pd.Index(ids).duplicated(keep="last"))


def distinct(rows: pa.Table, columns: list[str]) -> pa.Table:
    """Return the distinct combinations of some columns."""
    return without_unused_text(rows.select(columns).take(last_of_each(key_ids(rows, columns))))


def same_text(text: str, length: int) -> pa.Array:
    """Return a text column that repeats one value."""
    return pa.DictionaryArray.from_arrays(np.zeros(length, np.int32), pa.array([text]))


def without_unused_text(rows: pa.Table) -> pa.Table:
    """Cut each dictionary down to the values that these rows use."""
    for position, name in enumerate(rows.column_names):
        if rows[name].type == TEXT and len((text := whole(rows, name)).dictionary) > 1:
            rows = rows.set_column(position, name, trimmed(text))
    return rows


def trimmed(column: pa.DictionaryArray) -> pa.DictionaryArray:
    """Return a column whose dictionary has only the values in use, in the order of their use."""
    used = pc.dictionary_encode(column.indices)
    values = column.dictionary.take(used.dictionary)
    return pa.DictionaryArray.from_arrays(used.indices, values, safe=False)
