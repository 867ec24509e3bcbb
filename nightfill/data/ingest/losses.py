"""Data quality check: an export that lacks a location or products, and would erase history."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from nightfill.core.spelling import some
from nightfill.data.ingest.comparison import Comparison
from nightfill.data.lake.quality_issue import QualityIssue

GUARDED_TABLES = ("sales", "stock", "availability")
CONFIRMED_DAYS = 7
"""A confirmation covers later exports with the same loss for this long, as they roll forward."""

_KEYS_OF_EMPTIED_DAYS = 5  # Fewer keys lost from half-emptied days may be voided sales.
_DAYS_OF_A_SERIES = 8  # A correction does not remove over a week of one series.
_DAYS_OF_A_VANISHED_SERIES = 3  # Fewer suffice where none of the series is left.
_SHRUNK_KEYS, _SHRUNK_SHARE = 10, 0.2  # Both must hold, so that a small shop can correct a few.


def find_losses(
    comparison: Comparison, days: range, eve: date, confirmed: Sequence[QualityIssue]
) -> list[tuple[QualityIssue, list[str]]]:
    """Return what a reading would erase on some days, if that is too much for a correction.

    Each issue comes with the locations at which the earlier rows must stay.
    """
    cells = comparison.cells
    newest = cells[cells.day == comparison.last_old_day]
    # The newest day may be exported again with its codes spelled right.
    is_respelled = newest.new_keys.sum() >= newest.old_keys.sum() and not newest.same.any()
    days = range(days.start, min(days.stop, comparison.last_old_day + (not is_respelled)))
    cells = cells[cells.day.between(days.start, days.stop - 1)]
    if comparison.table.name not in GUARDED_TABLES or not cells.shrunk.any():
        return []
    series = _by_series(comparison, days)
    is_lost = series.absent >= _DAYS_OF_A_SERIES
    is_lost |= (series.absent >= _DAYS_OF_A_VANISHED_SERIES) & (series.new_keys == 0)
    emptied = cells.absent.where(cells.absent > cells.old_keys / 2, 0)
    places = cells.assign(emptied=emptied).astype({"location": str}).groupby("location").sum()
    shrunk = (series.shrunk - series.halved).groupby(series.location).sum().reindex(places.index)
    is_suspect = (places.emptied >= _KEYS_OF_EMPTIED_DAYS) | places.index.isin(
        series.location[is_lost]
    )
    is_suspect |= (shrunk >= _SHRUNK_KEYS) & (shrunk > _SHRUNK_SHARE * places.old_keys)

    gone = list(places.index[is_suspect & (places.new_keys == 0)])
    losses = [(_issue(comparison, eve, name, None), [name]) for name in gone]
    if is_suspect.sum() > len(gone):
        # Once products are lacking at one location, no other's loss passes for a correction.
        thinned = sorted(set(series.location) - set(gone))
        skus = tuple(sorted(set(series.sku[series.location.isin(thinned)])))
        location = thinned[0] if len(thinned) == 1 else None
        losses.append((_issue(comparison, eve, location, skus), thinned))
    return [loss for loss in losses if not loss[0].is_among(confirmed, CONFIRMED_DAYS)]


def _by_series(comparison: Comparison, days: range) -> pd.DataFrame:
    """Count the keys of each series that has lost anything."""
    sums = []
    for pairing in comparison.pairings():
        keys = pairing.keys[pairing.keys.day.between(days.start, days.stop - 1)]
        counts = keys.groupby(["sku", "location"], observed=True)[
            ["new_keys", "absent", "shrunk", "halved"]
        ].sum()
        sums.append(counts[counts.shrunk > 0].reset_index().astype({"sku": str, "location": str}))
    return pd.concat(sums, ignore_index=True)


def _issue(
    comparison: Comparison, eve: date, location: str | None, skus: tuple[str, ...] | None
) -> QualityIssue:
    table = comparison.table.name
    subject = " at ".join(filter(None, [some(skus or ()), location])) or "whole days"
    finding = (
        f"The newest reading of {comparison.origin} lacks {table} of {subject} that it had before, "
        "so the earlier rows stay. Export it again, whole."
    )
    return QualityIssue(
        kind="lost_history", table=table, day=eve, finding=finding, location=location, skus=skus
    )
