"""Compare the rows just read from a file or a query with its earlier rows, key by key."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.data.lake.buckets import Shard
from nightfill.data.lake.columns import (
    combine,
    day_number,
    day_numbers,
    is_within,
    key_ids,
    last_of_each,
)
from nightfill.data.lake.manifest import DateRange, Part
from nightfill.data.lake.overlap import split_by_order
from nightfill.data.lake.parts import Staging, read_rows, steps_for, stored_schema
from nightfill.data.schema import Table

Choice = Callable[["Pairing"], Bools]
"""A function that marks the rows to keep."""


@dataclass(frozen=True)
class Pairing:
    """The earlier and the new rows of some buckets."""

    rows: pa.Table
    is_new: Bools
    key: Ints
    """Each row's position in `keys`."""
    amount: Floats
    keys: pd.DataFrame
    """Each key's `sku`, `location` and `day`, its `old_rows`, `new_rows`, `old_amount` and
    `new_amount`, and whether it is `absent` from the new reading, or `shrunk`, or the `same`.
    It is `halved` as when a day that was loaded twice is mended. Otherwise it `lacks_rows` if it
    has fewer rows and another amount, which is larger if a return is gone."""


@dataclass(frozen=True)
class Comparison:
    """The new rows of one file or query, and the parts that hold its earlier rows."""

    staging: Staging
    table: Table
    origin: str
    old: Sequence[Part]
    new: Sequence[Part]
    span: DateRange
    """The days that the new reading would replace."""
    cancelled: Sequence[DateRange]
    """The days on which the earlier rows go, whatever the new reading holds."""
    only_location: str

    @property
    def has_flows(self) -> bool:
        """Whether rows add up in the course of a day, as sales do and counts do not."""
        return bool(self.table.totals) and self.table.name != "stock"

    @cached_property
    def last_old_day(self) -> int:
        """The last day of the earlier readings."""
        spans = [part.origins[self.origin] for part in self.old if self.origin in part.origins]
        return day_number(max((span.last for span in spans), default=self.span.first))

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The sums of `Pairing.keys` by location and day. Empty if nothing is replaced."""
        sums = [
            pairing.keys.drop(columns="sku").groupby(["location", "day"], observed=True).sum()
            for pairing in self.pairings()
        ]
        return pd.concat(sums).groupby(level=[0, 1]).sum().reset_index() if sums else pd.DataFrame()

    def pairings(self, columns: Sequence[str] | None = None) -> Iterator[Pairing]:
        """Yield the rows in the span, some buckets at a time, but not the parts that are equal."""
        old, new = self._changed
        columns = columns or ["origin", *self.table.key, *self.table.totals[:1]]
        for shard in steps_for([*old, *new] if old else []):
            earlier, later = (self._read(parts, shard, columns) for parts in (old, new))
            counts = np.asarray(pc.equal(earlier["origin"], self.origin))
            counts = counts & is_within(earlier, self.span)
            for span in self.cancelled:
                counts &= ~is_within(earlier, span)
            rows = combine([earlier.filter(counts), later])
            if len(rows):
                yield self._paired(rows, np.arange(len(rows)) >= counts.sum())

    def settled(self, stays: Choice, *, by_order: bool = False) -> list[Part]:
        """Return the parts that take the place of the span: the earlier and new rows that stay."""
        parts = [part for part in self.new if part not in self._changed[1]]
        for pairing in self.pairings(stored_schema(self.table).names[1:]):
            # Among several files, the rows of a key, or of an order in it, win or lose together.
            ids = split_by_order(pairing.key, pairing.rows) if by_order else pairing.key
            precedence = pd.Series(pairing.rows["precedence"]).groupby(ids).transform("max")
            rows = pairing.rows.drop_columns("precedence")
            rows = rows.append_column("precedence", pa.array(precedence)).filter(stays(pairing))
            parts += self.staging.write(self.table, combine([rows])) if len(rows) else []
        return parts

    @cached_property
    def _changed(self) -> tuple[list[Part], list[Part]]:
        """The old and new parts that differ. Equal parts have equal names, and are not read."""
        spans = ((part, part.origins.get(self.origin)) for part in self.old)
        old = [
            part
            for part, span in spans
            if span
            and span.meets(self.span)
            and not any(gone.holds(span) for gone in self.cancelled)
        ]
        equal = {_name(part) for part in old} & {_name(part) for part in self.new}
        return (
            [part for part in old if _name(part) not in equal],
            [part for part in self.new if _name(part) not in equal],
        )

    @cached_property
    def _blank_location(self) -> str:
        """What a row without a location means: an export may gain or lose that column."""
        named = {name for part in (*self.old, *self.new) for name in part.locations} - {""}
        return named.pop() if len(named) == 1 else self.only_location

    def _read(self, parts: Sequence[Part], shard: Shard, columns: Sequence[str]) -> pa.Table:
        store, nothing = self.staging.store, stored_schema(self.table).empty_table().select(columns)
        rows = (read_rows(store, self.table, part, shard.buckets, columns) for part in parts)
        return combine([nothing, *rows])

    def _paired(self, rows: pa.Table, is_new: Bools) -> Pairing:
        named = rows.select(self.table.key)
        if "location" in self.table.key and not self.table.blank_location_is_all:
            text = named["location"].chunk(0)
            words = pc.if_else(pc.equal(text.dictionary, ""), self._blank_location, text.dictionary)
            location = pc.dictionary_encode(words).take(text.indices)
            named = named.drop_columns("location").append_column("location", location)
        ids = key_ids(named, self.table.key)
        examples = last_of_each(ids)
        key, named = pd.Index(ids[examples]).get_indexer(ids), combine([named.take(examples)])
        amount = np.ones(len(rows))
        if self.has_flows:
            amount = np.nan_to_num(rows[self.table.totals[0]].to_numpy())
        keys = named.to_pandas().reindex(columns=["sku", "location"], fill_value="")
        for age, own in (("old", ~is_new), ("new", is_new)):
            keys[f"{age}_rows"] = np.bincount(key, own)
            total = np.bincount(key, amount * own).round(6)
            keys[f"{age}_amount"] = total if self.has_flows else total.clip(max=1)
        was, now = keys.old_rows > 0, keys.new_rows > 0
        shrunk = was & (~now | (keys.new_amount < keys.old_amount))
        same = was & now & (keys.new_amount == keys.old_amount)
        halved = shrunk & (2 * keys.new_amount == keys.old_amount)
        keys = keys.assign(
            day=day_numbers(named),
            old_keys=was,
            new_keys=now,
            absent=was & ~now,
            shrunk=shrunk,
            same=same,
            halved=halved,
            lacks_rows=(keys.new_rows < keys.old_rows) & ~same & ~halved,
        )
        return Pairing(rows, is_new, key, amount, keys)


def _name(part: Part) -> str:
    return Path(part.file).name
