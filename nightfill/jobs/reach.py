"""How far ahead the forecast must reach for the orders to be decided."""

from datetime import date

import numpy as np

from nightfill.data.lake import View
from nightfill.ordering.terms import days_until

CYCLE_DAYS = 7
"""Order days repeat weekly, so no supplier's cycle is longer unless it closes."""
LOOK_AHEAD_DAYS = 14
"""Beyond the cover, the forecast shows whether demand is about to fall."""
SHORTEST_DAYS, LONGEST_DAYS = 28, 365


def reach_days(view: View, day: date) -> int:
    """Return the longest lead time, cycle and closure, and a look beyond them."""
    lead_days = max(
        np.nanmax(view.read(table, columns=["lead_time_days"]).to_numpy(float), initial=0)
        for table in ("offers", "suppliers")
    )
    cover_days = lead_days + CYCLE_DAYS
    closures = view.read("closures")
    starts = days_until(closures.starts_on, day).clip(0)
    lengths = days_until(closures.ends_on, day) + 1 - starts
    closed_days = lengths[starts <= cover_days].max(initial=0)
    return int(np.clip(cover_days + closed_days + LOOK_AHEAD_DAYS, SHORTEST_DAYS, LONGEST_DAYS))
