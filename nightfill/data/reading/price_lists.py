"""A price list with a few bad rows: each holds its own line, and the others are ordered from."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from nightfill.core.arrays import Bools, Ints
from nightfill.core.errors import InputError
from nightfill.data.lake.columns import codes, key_ids, same_text
from nightfill.data.lake.overlap import without_repeats
from nightfill.data.schema import Table
from nightfill.ordering.terms import are_few

_COSTS = ["unit_cost", "price_per"]
_NEEDED = ["supplier", "lead_time_days", "currency"]
"""An offer that lacked one of these could stop the ordering."""
_EXAMPLES = 3  # Enough to see a pattern.


def with_bad_rows_held(
    table: Table, name: str, rows: pa.Table, is_bad: Bools
) -> tuple[pa.Table, list[str]] | None:
    """Give a cost of 0, which holds a line, to the bad rows and to those that contradict.

    Return the rows and some of the contradictions, or None if too many rows are at fault.
    """
    ids = key_ids(rows, table.key)
    costs = pd.DataFrame({"id": ids, **{cost: rows[cost].to_numpy() for cost in _COSTS}})
    distinct = costs[~is_bad & costs.id.duplicated(keep=False)].drop_duplicates()
    conflicting = distinct[distinct.id.duplicated(keep=False)]
    is_held = np.isin(ids, np.r_[ids[is_bad], conflicting.id])
    if not is_held.any():
        return rows, []
    is_nameless = np.asarray(rows["sku"].to_pandas() == "")
    skus = np.where(is_nameless, -1 - np.arange(len(rows)), codes(rows, "sku"))
    if not are_few(len(pd.unique(skus[is_held])), len(pd.unique(skus))):
        return None
    pairs = (group.index[:2].to_numpy() for _, group in conflicting.groupby("id", sort=False))
    problems = list(_contradictions(table, name, rows, islice(pairs, _EXAMPLES)))
    held = rows.filter(is_held & ~is_nameless).to_pandas().astype(object)
    held = held.assign(unit_cost=0.0, price_per=None)
    sound = rows.filter(~is_held)
    for column in _NEEDED:
        for usual in sound[column].to_pandas().mode()[:1]:
            held[column] = held[column].mask(held[column].isna() | (held[column] == ""), usual)
    placeholders = pa.Table.from_pandas(held, rows.schema, preserve_index=False)
    return pa.concat_tables([sound, placeholders.replace_schema_metadata()]), problems


def _contradictions(
    table: Table, name: str, rows: pa.Table, pairs: Iterator[Ints]
) -> Iterator[str]:
    for pair in pairs:
        try:
            without_repeats(table, rows.take(pair).append_column("origin", same_text(name, 2)))
        except InputError as error:
            yield str(error)
