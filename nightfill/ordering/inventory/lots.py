"""The age of perishable stock. It sells first in, first out, so the newest lots are left."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import ByRow, Floats

LIVES_FOLLOWED = 2
"""A delivery older than so many shelf lives is not on the shelf: later ones went unrecorded."""


@dataclass(frozen=True)
class Lots(ByRow):
    """The deliveries that each series' stock is left from: series by lot, the newest first."""

    received_days: Floats
    """Before the run date, so negative. Padded with NaN."""
    newer_units: Floats
    """The units that came after each."""


def lots_of(stock: Floats, shelf_life_days: Floats, lines: pd.DataFrame) -> Lots | None:
    """Return the lots, from lines with their `row`, `received`, `received_day` and `outstanding`.

    A series without a finished line has none: its ERP may list only the open ones.
    """
    life_days = shelf_life_days[lines.row.to_numpy(int)]
    is_recent = np.isfinite(life_days) & (lines.received_day >= -LIVES_FOLLOWED * life_days)
    lines = lines[is_recent & (lines.received > 0)]
    lines = lines[lines.row.isin(lines.row[lines.outstanding == 0])]
    lots = lines.groupby(["row", "received_day"], as_index=False).received.sum()[::-1]
    lots = lots.assign(newer=(lots.groupby("row").received.cumsum() - lots.received).round(9))
    lots = lots[lots.newer < stock[lots.row.to_numpy(int)]]
    if lots.empty:
        return None
    cell = lots.row.to_numpy(int), lots.groupby("row").cumcount().to_numpy()
    days, newer = np.full((2, len(stock), cell[1].max() + 1), np.nan)
    days[cell], newer[cell] = lots.received_day, lots.newer
    return Lots(days, newer)
