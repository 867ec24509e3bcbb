"""Which of the customers' orders today's order must bring, and which it may."""

from dataclasses import replace

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.terms import BASKET_TERMS

AHEAD_DAYS = 42  # Bought any earlier, an order would too often have changed by its due date.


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


def booked_ahead(offers: Offers, supply: Supply) -> Floats:
    """Return the units that could top up a basket: due soon after the cover, and without supply.

    Only the regular supplier gets them, as its line is sized before any other is topped up.
    """
    if not supply.bookings:
        return np.zeros(len(offers))
    cover = offers.days("cover_days")
    keeps_until = offers["lead_time_days"] + offers["shelf_life_days"]
    until = np.clip(keeps_until, cover, cover + AHEAD_DAYS).astype(int)
    now, then = ((-supply.position(days)).clip(0) for days in (cover, until))
    ahead = np.minimum(then - now, supply.booked(until) - supply.booked(cover)).round(9).clip(0)
    tops_up = sum(offers[name] for name in BASKET_TERMS) > 0
    return np.asarray(ahead * tops_up * offers["regular"] * (1 - offers["transfer"]))
