"""Fold newly read rows into a source's parts. Only the quarters that they touch are rewritten."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pyarrow as pa

from nightfill.core.arrays import Bools
from nightfill.data.lake.buckets import buckets_of
from nightfill.data.lake.columns import codes, combine, is_within, whole
from nightfill.data.lake.manifest import DateRange, Part
from nightfill.data.lake.overlap import Overlap, without_repeats
from nightfill.data.lake.parts import PartWriter, Staging, quarter_of, read_part
from nightfill.data.schema import Table

Replaced = Mapping[str, Sequence[DateRange]]
"""For each file that was read again, the days on which its earlier rows no longer count."""

_MOST_PARTS_IN_QUARTER = 6
"""More are compacted into one, as each is a file for every shard to open."""


def merge(
    staging: Staging, overlap: Overlap, old: Sequence[Part], new: Sequence[Part], replaced: Replaced
) -> tuple[Part, ...]:
    """Return a source's parts, with the replaced rows gone and the new ones settled in."""
    quarters: dict[int, tuple[list[Part], list[Part]]] = defaultdict(lambda: ([], []))
    for age, parts in enumerate((old, new)):
        for part in parts:
            quarters[quarter_of(part.span.first)][age].append(part)
    return tuple(
        part
        for _, (earlier, later) in sorted(quarters.items())
        for part in _merge_quarter(staging, overlap, earlier, later, replaced)
    )


def rebucket(staging: Staging, table: Table, part: Part, earlier: Mapping[str, str]) -> list[Part]:
    """Sort a part again, if it holds a sku whose root is not what it was `earlier`."""
    moved = {sku for sku, _ in earlier.items() ^ staging.roots.items()}
    if not moved or "sku" not in table.by_name:
        return [part]
    buckets = buckets_of(moved, earlier)
    skus = read_part(staging.store, part, range(buckets.min(), buckets.max() + 1), ["sku"])
    if moved.isdisjoint(whole(combine([skus]), "sku").unique().to_pylist()):
        return [part]
    steps = (rows.drop_columns("bucket") for rows in staging.read_in_steps(table, [part]))
    pieces = [piece for rows in steps for piece in staging.write(table, rows)]
    writer = PartWriter(staging.folder, table, counted=part.counted)
    for rows in staging.read_in_steps(table, pieces):
        writer.append(rows)
    return writer.close()


def _merge_quarter(
    staging: Staging, overlap: Overlap, old: list[Part], new: list[Part], replaced: Replaced
) -> list[Part]:
    if not new and not any(_loses_rows(part, replaced) for part in old):
        return old
    table = overlap.table
    old = [part for part in old if not _loses_every_row(part, replaced)]
    if (
        len(old + new) <= _MOST_PARTS_IN_QUARTER
        and not overlap.by_order  # Voids must be set aside.
        and all(part.counted and not _loses_rows(part, replaced) for part in old)
        and not any(_may_share_keys(table, *pair) for pair in combinations(old + new, 2))
    ):
        return old + new
    parts = [rest for part in old for rest in _without_replaced(staging, table, part, replaced)]
    parts += new
    one_location = len({name for part in parts for name in part.locations} - {""}) == 1
    counted = PartWriter(staging.folder, table)
    set_aside = PartWriter(staging.folder, table, counted=False)
    for step in staging.read_in_steps(table, parts):
        rows = without_repeats(table, step)
        superseded = overlap.superseded(rows, one_location=one_location)
        counted.append(rows.filter(~superseded))
        set_aside.append(rows.filter(superseded))
    return counted.close() + set_aside.close()


def _may_share_keys(table: Table, one: Part, other: Part) -> bool:
    """Pieces of one file may share keys freely where the rows of a key add up."""
    is_one_file = len(one.origins.keys() | other.origins.keys()) == 1
    return one.span.meets(other.span) and not (is_one_file and table.totals)


def _loses_rows(part: Part, replaced: Replaced) -> bool:
    spans = part.origins.items()
    return any(gone.meets(span) for origin, span in spans for gone in replaced.get(origin, ()))


def _loses_every_row(part: Part, replaced: Replaced) -> bool:
    spans = part.origins.items()
    return all(any(gone.holds(span) for gone in replaced.get(origin, ())) for origin, span in spans)


def _without_replaced(staging: Staging, table: Table, part: Part, replaced: Replaced) -> list[Part]:
    if not _loses_rows(part, replaced):
        return [part]
    writer = PartWriter(staging.folder, table)
    for rows in staging.read_in_steps(table, [part]):
        writer.append(rows.filter(~_is_replaced(rows, replaced)))
    return writer.close()


def _is_replaced(rows: pa.Table, replaced: Replaced) -> Bools:
    origins = codes(rows, "origin")
    result = np.zeros(len(rows), bool)
    for code, origin in enumerate(whole(rows, "origin").dictionary.to_pylist()):
        for span in replaced.get(origin, ()):
            result |= (origins == code) & is_within(rows, span)
    return result
