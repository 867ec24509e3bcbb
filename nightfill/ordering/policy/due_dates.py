"""Which of the customers' orders today's order must bring."""

from dataclasses import replace

import numpy as np

from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.sourcing.offers import Offers


def with_bookings(offers: Offers, supply: Supply) -> tuple[Offers, Supply]:
    """Return offers that owe what is booked, and their supply.

    A customer's order is bought now if the next order, at its slowest, would come too late for it,
    and if the goods keep until then.
    """
    if not supply.bookings:
        return offers, supply
    cover = offers.days("cover_days")
    slowest = np.minimum(offers.covers[:, -1], offers["lead_time_days"] + offers["shelf_life_days"])
    supply = replace(supply, bookings=supply.bookings.allowing_for(cover, slowest.astype(int)))
    return offers.changed(owed=offers["owed"] + supply.booked(cover)), supply
