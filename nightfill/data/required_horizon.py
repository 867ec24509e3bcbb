"""How far ahead the forecast must reach for the orders to be decided."""

from datetime import date

import numpy as np

from nightfill.data.lake import View
from nightfill.ordering.terms import days_until, plain_text

CYCLE_DAYS = 7
"""Order days repeat weekly, so no supplier's cycle is longer unless it closes."""
LOOK_AHEAD_DAYS = 14
"""Beyond the protection interval, the forecast shows whether demand is about to fall."""
SHORTEST_DAYS, LONGEST_DAYS = 28, 365


def required_horizon_days(view: View, day: date) -> int:
    """Return the longest lead time, cycle, transfer and closure, and a look beyond them."""
    lead_days = max(
        np.nanmax(view.read(table, columns=["lead_time_days"]).to_numpy(float), initial=0)
        for table in ("offers", "suppliers")
    )
    cover_days = lead_days + CYCLE_DAYS + _transfer_days(view)
    closures = view.read("closures")
    starts = days_until(closures.starts_on, day).clip(0)
    lengths = days_until(closures.ends_on, day) + 1 - starts
    closed_days = lengths[starts <= cover_days].max(initial=0)
    return int(np.clip(cover_days + closed_days + LOOK_AHEAD_DAYS, SHORTEST_DAYS, LONGEST_DAYS))


def leads_are_whole_weeks(view: View) -> bool:
    """Whether every lead time is whole weeks. Then no order depends on a week's days."""
    tables = ("offers", "suppliers", "locations")
    leads = (view.read(table, columns=["lead_time_days"]).lead_time_days for table in tables)
    return not any((days % 7 > 0).any() for days in leads)


def _transfer_days(view: View) -> float:
    """Return the longest that goods take from the warehouse that buys them to a store."""
    places = plain_text(view.read("locations")).set_index("location")
    places = places[(places.supplied_by != "") & (places.holds_stock != 0)]
    hop_days = places.lead_time_days + np.where(places.order_days == "", 1, CYCLE_DAYS)
    days, source = hop_days, places.supplied_by
    while source.isin(places.index).any():
        days, source = days + source.map(hop_days).fillna(0), source.map(places.supplied_by)
    return float(np.nanmax(days.to_numpy(float), initial=0))
