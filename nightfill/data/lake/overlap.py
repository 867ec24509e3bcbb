"""Deduplication: which rows count when several have the same key."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from nightfill.core.arrays import Bools, Ints
from nightfill.core.errors import InputError
from nightfill.data.lake.columns import codes, key_ids, whole
from nightfill.data.schema import TEXT, Table


def without_repeats(table: Table, rows: pa.Table) -> pa.Table:
    """In a table with one row a key, drop a file's repeated rows and refuse its contradictions."""
    if table.totals:
        return rows
    ids = key_ids(rows, [*table.key, "origin"])
    suspects = _sharing(ids)
    if not len(suspects):
        return rows
    values = _values(table, rows, suspects).assign(id=ids[suspects])
    is_repeat = values.duplicated()
    different = values[~is_repeat]
    conflicting = different[different.id.duplicated(keep=False)].sort_values("id", kind="stable")
    if len(conflicting):
        one, other = rows.take(conflicting.index[:2].to_numpy()).to_pylist()
        name = next(name for name in _compared(table) if one[name] != other[name])
        lines = f", rows {one['row']} and {other['row']}" if "row" in one else ""
        raise InputError(
            f"{one['origin']}{lines}, column {name}: {_key_in_words(table, one)} has both "
            f"{_show(one[name])} and {_show(other[name])}. Keep one of the two rows."
        )
    return rows.take(np.delete(np.arange(len(rows)), values.index[is_repeat]))


@dataclass(frozen=True)
class Overlap:
    """A source's rule for a key that two of its files hold."""

    table: Table
    rule: str
    by_order: bool = False
    """Whether the source names its orders, and so may have voids among its rows."""

    def superseded(self, rows: pa.Table, *, one_location: bool) -> Bools:
        """Mark the rows whose key a later file holds too, and stop if it must agree but does not.

        With `one_location`, a row that names the location matches one that leaves it out. A
        void is a line of an order that has no quantity: it supersedes, and never counts itself.
        """
        result = self._repeated(rows, one_location=one_location)
        return (
            result | np.asarray(rows["quantity"].is_null()) if self.table.keeps_orders else result
        )

    def _repeated(self, rows: pa.Table, *, one_location: bool) -> Bools:
        result = np.zeros(len(rows), bool)
        files = whole(rows, "origin").dictionary.to_pylist()
        if self.rule == "add" or len(files) < 2:
            return result
        ignores_location = one_location and not self.table.blank_location_is_all
        key = [name for name in self.table.key if name != "location" or not ignores_location]
        ids = key_ids(rows, key or self.table.key)
        if self.by_order:
            ids = split_by_order(ids, rows)
        suspects = _sharing(ids)
        name_ranks = np.argsort(np.argsort(files))[codes(rows, "origin")]
        orders = rows["precedence"].to_numpy().astype(np.int64) * len(files) + name_ranks
        frame = _values(self.table, rows, suspects).assign(id=ids[suspects], order=orders[suspects])
        result[suspects] = frame.order < frame.groupby("id").order.transform("max")
        if self.rule == "stop" and result.any():
            self._require_agreement(rows, frame)
        return result

    def _require_agreement(self, rows: pa.Table, frame: pd.DataFrame) -> None:
        totals = frame.groupby(["id", "order"]).sum(min_count=0 if self.table.totals else 1)
        values, ids = totals.to_numpy(), totals.index.get_level_values("id")
        differs = ~np.isclose(values[1:], values[:-1], rtol=1e-9, atol=1e-9, equal_nan=True)
        clashes = np.argwhere(differs & (ids[1:] == ids[:-1])[:, None])
        if not len(clashes):
            return
        position, column = clashes[0]
        name, sides = totals.columns[column], []
        for (key, order), total in totals[name].iloc[position : position + 2].items():
            index = frame.index[(frame.id == key) & (frame.order == order)][0]
            row = rows.slice(index, 1).to_pylist()[0]
            sides.append(f"{_show(total if self.table.totals else row[name])} in {row['origin']}")
        adding = ', or "add" if both count' if self.table.totals else ""
        raise InputError(
            f"Two files disagree on {_key_in_words(self.table, row)}: {name} is "
            f"{' and '.join(sides)}.\nMend one, or under [[sources.{self.table.name}]] set "
            f'overlap = "replace" if the newer file wins{adding}.'
        )


def split_by_order(ids: Ints, rows: pa.Table) -> Ints:
    """Give each order of a key its own id, unless some row of the key belongs to no known order."""
    is_whole = np.isin(ids, ids[np.asarray(rows["order"].is_null())])
    pairs = pa.table({"key": ids, "order": np.where(is_whole, -1, codes(rows, "order"))})
    return key_ids(pairs, ["key", "order"])


def _sharing(ids: Ints) -> Ints:
    """Return the positions of the ids that occur more than once."""
    ordered = np.sort(ids)  # Much quicker than hashing, and usually all that it takes.
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    return np.flatnonzero(pd.Index(ids).isin(repeated)) if len(repeated) else repeated


def _compared(table: Table) -> list[str]:
    return list(table.totals) or [name for name in table.by_name if name not in table.key]


def _values(table: Table, rows: pa.Table, positions: Ints) -> pd.DataFrame:
    """Return what is compared between rows, as numbers."""
    columns = {}
    for name in _compared(table):
        is_number = rows[name].type not in (TEXT, pa.date32())
        columns[name] = (rows[name].to_numpy() if is_number else codes(rows, name))[positions]
    return pd.DataFrame(columns, index=positions, dtype=float)


def _key_in_words(table: Table, row: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {_show(row[name])}" for name in table.key if row[name])


def _show(value: object) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    return f"{value:.12g}" if isinstance(value, float) else str(value or "nothing")
