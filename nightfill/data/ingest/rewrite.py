"""Check the new rows of a dated file or query before they replace its earlier ones."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import partial

import numpy as np

from nightfill.core.arrays import Bools
from nightfill.data.ingest.comparison import Comparison, Pairing
from nightfill.data.ingest.losses import find_losses
from nightfill.data.ingest.outlier_dates import CoveredDays, find_covered_days
from nightfill.data.ingest.reading import Changes, Notice, Reading
from nightfill.data.lake.columns import day_number
from nightfill.data.lake.manifest import DateRange, Origin
from nightfill.data.lake.overlap import split_by_order
from nightfill.data.lake.quality_issue import QualityIssue


def replace_span(
    comparison: Comparison,
    known: Origin | None,
    changes: Changes,
    eve: date,
    confirmed: Sequence[QualityIssue],
) -> list[Notice]:
    """Replace the days that the new rows cover in full, and keep the history that they lack."""
    name, span, reading = comparison.origin, comparison.span, changes.rewritten[comparison.origin]
    changes.replaced[name] = [*changes.replaced[name], span]
    if comparison.cells.empty:
        return []
    whole = range(day_number(span.first), day_number(span.last) + 1)
    covered = (
        CoveredDays(whole) if reading.window else _covered_days(comparison, known, reading, eve)
    )
    losses = find_losses(comparison, covered.full, eve, confirmed)
    if covered.full != whole or covered.is_cut or losses:
        places = [place for _, places in losses for place in places]
        settled = comparison.settled(partial(_stays, covered, places, comparison.last_old_day))
        changes.parts = [part for part in changes.parts if part not in comparison.new] + settled
    update: dict[str, object] = {"doubts": tuple(issue for issue, _ in losses)}
    if reading.window:
        changes.origins[name] = changes.origins[name].model_copy(update=update)
        return []
    ends = [span.first + timedelta(day - whole.start) for day in covered.full]
    full = DateRange(ends[0], ends[-1]) if ends else None
    changes.origins[name] = changes.origins[name].model_copy(update={**update, "span": full})
    return _notices(comparison, known, full, is_cut=covered.is_cut)


def replace_orders(comparison: Comparison, changes: Changes) -> None:
    """Replace the orders that the new rows have, and keep all others."""

    def stays(pairing: Pairing) -> Bools:
        ids = split_by_order(pairing.key, pairing.rows)
        return pairing.is_new | ~np.isin(ids, ids[pairing.is_new])

    name = comparison.origin
    changes.replaced[name] = [*changes.replaced[name], comparison.span]
    if not comparison.cells.empty:
        settled = comparison.settled(stays, by_order=True)
        changes.parts = [part for part in changes.parts if part not in comparison.new] + settled


def _covered_days(
    comparison: Comparison, known: Origin | None, reading: Reading, eve: date
) -> CoveredDays:
    ended, continued = known and known.last_moment, None
    if ended and ended.date() in reading.moments and reading.moments[ended.date()][0] > ended:
        continued = day_number(ended.date())
    has_moved = not (known and known.span and known.span.first == comparison.span.first)
    return find_covered_days(
        comparison, eve, may_start_late=bool(reading.moments) and has_moved, continued=continued
    )


def _stays(covered: CoveredDays, suspect: list[str], last_old_day: int, pairing: Pairing) -> Bools:
    """Mark the rows to keep: on full days the new ones, but for what a faulty export loses."""
    keys = pairing.keys
    is_full = keys.day.between(covered.full.start, covered.full.stop - 1).to_numpy()
    is_unheard_of = ~keys.old_keys & (keys.day < last_old_day)
    is_doubted = keys.location.isin(suspect) & (keys.shrunk | keys.lacks_rows | is_unheard_of)
    is_refused = (is_doubted | keys.lacks_rows & covered.is_cut).to_numpy()
    replacing = pairing.is_new != is_refused[pairing.key]
    adding = covered.stays(pairing) & (replacing | ~pairing.is_new)
    stays: Bools = np.where(is_full[pairing.key], replacing, adding)
    return stays


def _notices(
    comparison: Comparison, known: Origin | None, full: DateRange | None, *, is_cut: bool
) -> list[Notice]:
    """Warn of a cut export or outlier dates. A partial first day is normal in a rolling export."""
    name, span, table = comparison.origin, comparison.span, comparison.table.name
    reached = span.last + timedelta(comparison.last_old_day - day_number(span.last))
    if known and known.span and span.first <= known.span.last and (is_cut or span.last < reached):
        lack = f"reached {reached} before" if span.last < reached else "had more rows of that day"
        message = (
            f"{name} ends on {span.last}, but {lack}. The earlier {table} that it lacks stay. "
            "If it was cut short, export it again, up to the newest day."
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
