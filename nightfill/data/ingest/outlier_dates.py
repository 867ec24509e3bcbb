"""Find the days that a rewritten file covers in full, so that outlier dates erase no history."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools
from nightfill.data.ingest.comparison import Comparison, Pairing
from nightfill.data.lake.columns import day_number

_MOST_VOIDED_DAYS = 7  # A longer gap in an export is a mistyped date, not voided sales.
_FEW_ROWS = 20  # So many rows may be voided however small the export is.
_MANY_KEYS = 5  # Fewer changed keys in a day are ordinary corrections.
_SHARE_CORRECTED = 0.1
"""If more of a first day's keys shrink, the export starts in the middle of that day."""
_SHARE_OF_LATE_ROWS = 0.25  # A day with at most this share of its keys holds late bookings.


@dataclass(frozen=True)
class CoveredDays:
    """The days that new rows cover in full and replace, and the days that they only add to."""

    full: range
    """As days since 1970. Usually all of the reading's span."""
    late: frozenset[int] = frozenset()
    """The other days whose few new rows are late bookings, which add to the earlier rows."""
    continued: int | None = None
    """The day on which the last export ended and this one goes on. Both sets of rows count."""
    is_cut: bool = False
    """Whether the rows stop before the earlier ones did, and so may lack late bookings."""

    def stays(self, pairing: Pairing) -> Bools:
        """Mark the rows that stay on the days that are not given in full.

        A key whose rows grew takes its new rows. Otherwise its earlier rows stay, and a late row or
        a return is added to them, unless it is among them.
        """
        keys, is_new = pairing.keys, pairing.is_new
        is_anew = keys.new_keys & ~keys.shrunk & (keys.new_rows >= keys.old_rows)
        rows = pd.MultiIndex.from_arrays([pairing.key, pairing.amount])
        day = keys.day.to_numpy()[pairing.key]
        adds = (np.isin(day, list(self.late)) | (pairing.amount < 0)) & ~rows.isin(rows[~is_new])
        stays: Bools = np.where(is_anew.to_numpy()[pairing.key], is_new, ~is_new | adds)
        stays |= day == self.continued
        return stays


def find_covered_days(
    comparison: Comparison, eve: date, *, may_start_late: bool, continued: int | None
) -> CoveredDays:
    """Return the days that the new rows cover, where the lake has earlier rows in their span.

    It `may_start_late` if its rows have times of day and its first day has moved on.
    """
    first, last = map(day_number, comparison.span)
    days = comparison.cells.drop(columns="location").groupby("day").sum()
    given = _fullest_stretch(days, sorted({first, last, *days.index[days.new_keys > 0]}))
    if not comparison.has_flows:
        return CoveredDays(range(given[0], given[-1] + 1))
    days = days.reindex(days.index.union(sorted({first, last})), fill_value=0)
    is_less = days.new_amount < days.old_amount
    is_correction = (days.shrunk <= _SHARE_CORRECTED * days.old_keys) | (days.shrunk == 1) & (
        days.old_keys > 1
    )
    is_part = ~is_correction & (is_less | (days.shrunk >= _MANY_KEYS))
    # An export that lacks some products repeats the others. Rows booked late repeat nothing.
    is_outlier = (days.new_amount < days.old_amount / 2) & (days.same < days.new_keys / 2)
    is_outlier &= (days.index < last) | (days.new_amount < 0)
    repeats = days.same.sum() > days.lacks_rows.sum()
    is_cut = bool(repeats) and last < min(comparison.last_old_day, day_number(eve))
    if first < last:
        # Rows that were booked late may lie before the day on which the export starts.
        is_late_row = (days.same == 0) & (days.new_amount <= 0)
        start = next((day for day in given if not is_late_row[day]), last)
        is_less_at_start = is_part[start] or (may_start_late and days.shrunk[start] > 0)
        is_outlier[start] |= start < last and is_less_at_start and not _is_rescaled(days, start)
        # An export that stops before the eve was cut. One that reaches it may void a few sales.
        lacking = days.lacks_rows[last] if last < day_number(eve) else 0
        if (lacking or days.absent[last] >= _MANY_KEYS) and days.same[last]:
            is_outlier[last] = is_cut = True
    is_outlier[last] |= last < comparison.last_old_day and (is_part[last] or is_less[last])
    full = [day for day in given if not is_outlier[day] and day != continued]
    is_late = days.new_keys <= _SHARE_OF_LATE_ROWS * days.old_keys
    late = frozenset(days.index[is_late])
    return CoveredDays(range(full[0], full[-1] + 1) if full else range(0), late, continued, is_cut)


def _is_rescaled(days: pd.DataFrame, start: int) -> bool:
    """Whether a day keeps the same share as the next, as when doubled quantities are mended."""
    shares = (days.new_amount / days.old_amount)[days.old_amount > 0].loc[start:].to_numpy()
    return len(shares) > 1 and shares[1] < 1 and bool(np.isclose(shares[0], shares[1]))


def _fullest_stretch(days: pd.DataFrame, given: list[int]) -> list[int]:
    """Return those of the `given` days that lie in the stretch with the most rows.

    A gap between two of them voids the earlier rows in it, unless those are too many for a
    correction: over a week of days, or half as many rows as the reading has. Such gaps end a
    stretch.
    """
    new, old = (
        days.new_rows.reindex(given, fill_value=0),
        days.old_rows.drop(given, errors="ignore"),
    )
    voided = old.groupby(np.searchsorted(given, old.index)).agg(["size", "sum"])
    is_cut = (voided["size"] > _MOST_VOIDED_DAYS) | (voided["sum"] > max(_FEW_ROWS, new.sum() / 2))
    stretch = np.isin(np.arange(len(given)), voided.index[is_cut]).cumsum()
    return list(new.index[stretch == np.bincount(stretch, new).argmax()])
