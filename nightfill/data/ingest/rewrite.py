"""Judge a new reading of a dated file or query before it replaces the earlier ones."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial

import numpy as np

from nightfill.core.arrays import Bools
from nightfill.data.ingest.comparison import Comparison, Pairing
from nightfill.data.ingest.losses import find_losses
from nightfill.data.ingest.outlier_dates import CoveredDays, find_stretch
from nightfill.data.ingest.reading import Changes, Notice, Reading
from nightfill.data.lake.columns import day_number
from nightfill.data.lake.manifest import DateRange, Origin
from nightfill.data.lake.quality_issue import QualityIssue


def replace_span(
    comparison: Comparison,
    known: Origin | None,
    changes: Changes,
    eve: date,
    confirmed: Sequence[QualityIssue],
) -> list[Notice]:
    """Let a reading replace the days that it gives in full, but not erase what it lacks."""
    name, span, reading = comparison.origin, comparison.span, changes.rewritten[comparison.origin]
    changes.replaced[name] = [*changes.replaced[name], span]
    if comparison.cells.empty:
        return []
    whole = range(day_number(span.first), day_number(span.last) + 1)
    stretch = CoveredDays(whole) if reading.window else _stretch(comparison, known, reading, eve)
    losses = find_losses(comparison, stretch.full, eve, confirmed)
    if stretch.full != whole or losses:
        places = [place for _, places in losses for place in places]
        settled = comparison.settled(partial(_stays, stretch, places, comparison.last_old_day))
        changes.parts = [part for part in changes.parts if part not in comparison.new] + settled
    update: dict[str, object] = {"doubts": tuple(doubt for doubt, _ in losses)}
    if reading.window:
        changes.origins[name] = changes.origins[name].model_copy(update=update)
        return []
    ends = [span.first + timedelta(day - whole.start) for day in stretch.full]
    full = DateRange(ends[0], ends[-1]) if ends else None
    changes.origins[name] = changes.origins[name].model_copy(update={**update, "span": full})
    return _notices(comparison, known, full)


def _stretch(
    comparison: Comparison, known: Origin | None, reading: Reading, eve: date
) -> CoveredDays:
    ended, continued = known and known.last_moment, None
    if ended and ended.date() in reading.moments and reading.moments[ended.date()][0] > ended:
        continued = day_number(ended.date())
    has_moved = not (known and known.span and known.span.first == comparison.span.first)
    return find_stretch(
        comparison, eve, may_start_late=bool(reading.moments) and has_moved, continued=continued
    )


def _stays(stretch: CoveredDays, doubted: list[str], last_old_day: int, pairing: Pairing) -> Bools:
    """On the full days the new rows stay. A location in doubt takes only what adds to its past."""
    keys = pairing.keys
    is_full = keys.day.between(stretch.full.start, stretch.full.stop - 1).to_numpy()
    is_unheard_of = ~keys.old_keys & (keys.day < last_old_day)
    is_refused = (keys.location.isin(doubted) & (keys.shrunk | is_unheard_of)).to_numpy()
    replacing = pairing.is_new != is_refused[pairing.key]
    adding = stretch.stays(pairing) & (replacing | ~pairing.is_new)
    stays: Bools = np.where(is_full[pairing.key], replacing, adding)
    return stays


def _notices(comparison: Comparison, known: Origin | None, full: DateRange | None) -> list[Notice]:
    """A first day that is given in part is what a rolling export does each night."""
    name, span, table = comparison.origin, comparison.span, comparison.table.name
    reached = span.last + timedelta(comparison.last_old_day - day_number(span.last))
    if known and known.span and span.first <= known.span.last and span.last < reached:
        message = (
            f"{name} ends on {span.last}, but reached {reached} before. Its earlier "
            f"{table} of those days stay. If it was cut short, export it again."
        )
        return [Notice(kind="cut_short", message=message)]
    if full and full.last == span.last and (full.first - span.first).days <= 1:
        return []
    replaced = f"from {full.first} to {full.last}" if full else "of no day"
    message = (
        f"{name} has rows from {span.first} to {span.last}, but lacks much of what it had on some "
        f"of those days. It replaced its {table} {replaced}; on other days its earlier rows stay, "
        "and late rows are added to them. Look for a mistyped date."
    )
    return [Notice(kind="stray_dates", message=message)]
