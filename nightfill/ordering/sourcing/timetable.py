"""When some lines can be ordered and when they arrive, laid out for every day of a period."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Ints
from nightfill.ordering.network.topology import as_routes
from nightfill.ordering.sourcing.calendars import DeliveryCalendar
from nightfill.ordering.terms import Terms

ROUTE = ["supplier", "location", "transfer", "usual_days"]
"""Lines that agree in these keep the same days."""


@dataclass(frozen=True)
class Timetable:
    """The arrays are day by route. Off its order days, a route shows its next order."""

    route: Ints
    """Each line's row in `routes`."""
    routes: pd.DataFrame
    ordered: Ints
    arrives: Ints
    lasts_until: Ints
    """The day on which the order after it arrives."""

    def is_order_day(self, day: int) -> Bools:
        """Return whether each line can be ordered on a day."""
        return np.asarray((self.ordered[day] == day)[self.route])


def timetable_of(terms: Terms, first: date, days: int, lines: pd.DataFrame) -> Timetable:
    """Return the timetable of lines that have the columns of `ROUTE`. Days count from `first`."""
    route = lines.groupby(ROUTE, sort=False).ngroup().to_numpy()
    routes = lines[ROUTE].drop_duplicates(ignore_index=True)
    laid_out, transfer = np.zeros((3, days, len(routes)), int), routes.transfer.to_numpy(bool)
    laid_out[:, :, ~transfer] = _lay_out(terms, first, days, routes[~transfer])
    if transfer.any():
        ways = routes[transfer].assign(supplier=routes.location[transfer])
        laid_out[:, :, transfer] = _lay_out(as_routes(terms), first, days, ways)
    return Timetable(route, routes, *laid_out)


def _lay_out(terms: Terms, first: date, days: int, routes: pd.DataFrame) -> Ints:
    lead_days = routes.usual_days.to_numpy(int)
    calendar = DeliveryCalendar(terms, first, routes, days + int(lead_days.max(initial=0)))
    ordered, arrives, following = calendar.review_cycle(np.arange(days)[:, None], lead_days)
    return np.array([ordered, arrives, calendar.protected_until(arrives, following, lead_days)])
