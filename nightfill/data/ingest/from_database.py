"""Read a source's query: whole, or those slices of dates that the lake lacks or must refresh."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from nightfill.data.ingest.reading import Changes, Occasion, replaced_spans, span_of, stage
from nightfill.data.lake.manifest import ALWAYS, Holding, Origin, Part, Span
from nightfill.data.lake.parts import Staging
from nightfill.data.reading.convert import Clock, Conversion
from nightfill.data.reading.database import Query
from nightfill.data.reading.header import Layout

ORIGIN = "the query"
_PLAN_AHEAD = timedelta(731)
_DAY = timedelta(1)


def read_database(
    layout: Layout, held: Holding, staging: Staging, occasion: Occasion, *, is_reconfigured: bool
) -> Changes:
    """Read what the query gives that is new, or may have been corrected."""
    table, source = layout.table, layout.source
    query = Query.of(source, table.name, occasion.home.path)
    changes = Changes(dict(held.origins) if table.dated else {}, read=[str(source.url)])
    known = held.origins.get(ORIGIN)
    oldest = occasion.day - timedelta(source.history_days)
    looks_ahead = table.has_plans or not table.dated
    wanted = Span(oldest, occasion.today + (_PLAN_AHEAD if looks_ahead else timedelta()))
    if table.dated and query.takes_dates:
        covered = known.span if known and not is_reconfigured else None
        windows = _windows(wanted, covered, occasion.day, source.look_back_days)
        slices = [piece for window in windows for piece in _slices(window, source.slice_days)]
        read = partial(_read_slice, query, layout, staging, occasion.clock)
        changes.parts = [part for parts in occasion.map_slices(read, slices) for part in parts]
        if not changes.parts:
            # More likely a table that is being reloaded than a week in which all was voided.
            return changes
        changes.replaced = {ORIGIN: windows}
        span: Span | None = Span.around([Span(oldest, occasion.day), *filter(None, [covered])])
        provisional = False
    else:
        with query.open(*wanted) as sheet:
            conversion = Conversion(sheet, layout, occasion.clock)
            changes.parts = stage(staging, table, ORIGIN, conversion.rows())
        span, provisional = span_of(changes.parts), conversion.is_undated and occasion.is_trial
        withdrawn = known.span if known and known.provisional else None
        dated = {ORIGIN: replaced_spans(span, occasion.today, withdrawn)}
        changes.replaced = dated if table.dated else {name: [ALWAYS] for name in held.origins}
    is_last = known and known.order == changes.next_order() - 1
    order = known.order if known and is_last else changes.next_order()
    changes.origins[ORIGIN] = Origin(order=order, span=span, provisional=provisional)
    return changes


def _windows(wanted: Span, covered: Span | None, day: date, look_back_days: int) -> list[Span]:
    """Return the days to read: any before those covered, and all from the look-back on."""
    if covered is None:
        return [wanted]
    recent = min(covered.last, day) - timedelta(max(look_back_days, 1))
    if wanted.first >= covered.first:
        return [Span(recent, wanted.last)]
    return [Span(wanted.first, min(covered.first, recent) - _DAY), Span(recent, wanted.last)]


def _slices(window: Span, days: int) -> Iterator[Span]:
    for offset in range(0, (window.last - window.first).days + 1, days):
        first = window.first + timedelta(offset)
        yield Span(first, min(first + timedelta(days - 1), window.last))


def _read_slice(
    query: Query, layout: Layout, staging: Staging, clock: Clock, days: Span
) -> list[Part]:
    """Stage the rows of some shop dates.

    The query is asked for a little more. A timestamp's shop date can differ from its own by a
    day, and `between :first and :last` ends at the last day's first instant.
    """
    is_within = (pc.field("date") >= pa.scalar(days.first)) & (
        pc.field("date") <= pa.scalar(days.last)
    )
    with query.open(days.first - _DAY, days.last + 2 * _DAY) as sheet:
        batches = (rows.filter(is_within) for rows in Conversion(sheet, layout, clock).rows())
        return stage(staging, layout.table, ORIGIN, batches)
