"""Keep one stray date in a rewritten file from erasing the history between it and the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nightfill.arrays import Bools, Ints
from nightfill.data.lake.buckets import BUCKETS
from nightfill.data.lake.columns import combine, day_numbers, is_within, key_ids
from nightfill.data.lake.manifest import Part, Span
from nightfill.data.lake.parts import Staging, read_part
from nightfill.data.schema import Table

_MOST_VOIDED_DAYS = 7
_FEW_ROWS = 20


@dataclass(frozen=True)
class Rewrite:
    """A new reading of a file or a query, and the parts that hold its earlier readings."""

    staging: Staging
    table: Table
    origin: str
    old: Sequence[Part]
    new: Sequence[Part]
    cancelled: Sequence[Span]
    """The days on which the earlier rows go, whatever the new reading holds."""

    @cached_property
    def span(self) -> Span:
        """From the new reading's first date to its last."""
        return Span.around([part.span for part in self.new])

    def main_stretch(self) -> Span:
        """Return the days that the new reading gives in full. Usually that is all of its span.

        A gap between its dates voids the earlier rows in it, unless those are too many for a
        correction: over a week of days, or half as many rows as the reading has. Such gaps cut
        the span into stretches, and the one with the most rows is the main one.
        """
        if not any(self._holds_earlier(part, self.span) for part in self.old):
            return self.span
        new = self._rows_by_day(self.new, ())
        days = new.index.to_numpy()
        gaps = [_span(days[at] + 1, days[at + 1] - 1) for at in np.flatnonzero(np.diff(days) > 1)]
        parts = [part for part in self.old if any(self._holds_earlier(part, gap) for gap in gaps)]
        old = self._rows_by_day(parts, self.cancelled).drop(days, errors="ignore")
        voided = old.groupby(np.searchsorted(days, old.index)).agg(["size", "sum"])
        is_cut = (voided["size"] > _MOST_VOIDED_DAYS) | (
            voided["sum"] > max(_FEW_ROWS, new.sum() / 2)
        )
        stretch = np.isin(np.arange(len(days)), voided.index[is_cut]).cumsum()
        main = days[stretch == np.bincount(stretch, new).argmax()]
        return _span(main[0], main[-1])

    def survivors(self, main: Span) -> Iterator[Part]:
        """Stage again the earlier rows outside the main stretch whose key the reading lacks."""
        for part in self.old:
            if not self._holds_earlier(part, self.span) or main.holds(part.span):
                continue
            rivals = [new for new in self.new if new.span.meets(part.span)]
            key = list(self.table.key)
            for buckets, rows in self.staging.read_by_buckets(self.table, [part]):
                rows = rows.filter(self._counts(rows, [main, *self.cancelled]))
                newer = (read_part(self.staging.store, new, buckets, key) for new in rivals)
                ids = key_ids(combine([rows.select(key), *newer]), key)
                rows = rows.filter(~np.isin(ids[: len(rows)], ids[len(rows) :]))
                if len(rows):
                    yield from self.staging.write(self.table, rows.drop_columns("bucket"))

    def _holds_earlier(self, part: Part, span: Span) -> bool:
        return self.origin in part.origins and part.origins[self.origin].meets(span)

    def _counts(self, rows: pa.Table, except_on: Sequence[Span]) -> Bools:
        """Mark the origin's rows within the span."""
        marked: Bools = np.asarray(pc.equal(rows["origin"], self.origin)) & is_within(
            rows, self.span
        )
        for span in except_on:
            marked &= ~is_within(rows, span)
        return marked

    def _rows_by_day(self, parts: Sequence[Part], except_on: Sequence[Span]) -> pd.Series:
        counts = [pd.Series([], pd.Index([], dtype=int), dtype=int)]
        for part in parts:
            read = read_part(self.staging.store, part, range(BUCKETS), ["origin", "date"])
            rows = combine([read])
            counts.append(
                pd.Series(day_numbers(rows)[self._counts(rows, except_on)]).value_counts()
            )
        return pd.concat(counts).groupby(level=0).sum()


def _span(first_day: Ints, last_day: Ints) -> Span:
    return Span(*np.array([first_day, last_day], "datetime64[D]").tolist())
