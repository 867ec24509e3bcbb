"""Dual sourcing: a faster supplier bridges the wait for the regular one, where that pays."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.models.demand import Demand
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.policy.constraints import decide
from nightfill.ordering.policy.safety_stock import Valuation, value_units
from nightfill.ordering.sourcing.landed_cost import landed_cost
from nightfill.ordering.sourcing.offers import Offers
from nightfill.settings.ordering import Costs


def faster_offers(offers: Offers, regular: Ints) -> Bools:
    """Return which offers can be ordered today and arrive before their series' `regular` offer."""
    arrival = offers["lead_time_days"]
    return np.asarray((offers["order_in_days"] == 0) & (arrival < arrival[regular]))


def delivered_on(offers: Offers, days: Ints) -> Offers:
    """Return the offers as ordered today, for delivery after so many days.

    An extra order, ahead of the next order day's, has to last only until that one arrives.
    """
    is_extra = (offers["order_in_days"] > 0) & (days < offers["lead_time_days"])
    regular_day, shortest = offers.days("lead_time_days"), days + 1
    table = offers.table.assign(
        order_day=True,
        order_in_days=0,
        lead_time_days=days,
        cover_days=np.where(is_extra, regular_day, np.maximum(offers.days("cover_days"), shortest)),
        regular=offers.table.regular & ~is_extra,
    )
    covers = np.maximum(offers.covers, shortest[:, None])
    return replace(
        offers, table=table, covers=np.where(is_extra[:, None], regular_day[:, None], covers)
    )


def cover_gaps(
    offers: Offers, regular: Offers, demand: Demand, supply: Supply, costs: Costs
) -> tuple[Valuation, pd.DataFrame]:
    """Return a line for each of some faster offers. Of a series' lines, the best is its `gap`."""
    valuation = value_instead(offers, regular, demand, supply, costs)
    # A supplier that the shop ranks lower only comes in where the regular one is not in time.
    arrival = regular.days("lead_time_days")
    in_time = demand.total_mean(arrival) <= supply.available(arrival) - supply.expiring(arrival)
    ranks_lower = offers["general"] > regular["general"]
    ranks_lower |= offers["priority"] > regular["priority"]
    lines = decide(valuation, held=in_time & ranks_lower)
    paying = lines[(lines.quantity > 0) & (lines.gain > 0)]
    best = paying.sort_values("gain", ascending=False, kind="stable").drop_duplicates("row")
    return valuation, lines.assign(gap=lines.index.isin(best.index))


def value_instead(
    offers: Offers, regular: Offers, demand: Demand, supply: Supply, costs: Costs
) -> Valuation:
    """Value orders that stand in for the `regular` offers until those can deliver.

    Each unit bears what it costs more than the regular supplier's. The `max_stock` still
    holds for all that is due within the regular supplier's cover.
    """
    until = regular.days("lead_time_days")
    until = np.where(offers["lead_time_days"] < until, until, offers.covers[:, -1])
    cover = np.minimum(offers.days("cover_days"), until)
    due_later = supply.on_order(regular.days("cover_days")) - supply.on_order(cover)
    premium = (landed_cost(offers) - landed_cost(regular)).clip(0)
    urgent: Floats = np.zeros(len(offers))
    if supply.bookings:
        # The position shows just those booked units that this supplier is to bring.
        urgent, position = _urgent(offers, regular, demand, supply), supply.position(cover)
        change = np.where(urgent > 0, -urgent, position.clip(0)) - position
        supply = replace(supply, stock=supply.stock + change * (supply.booked(until) > 0))
    table = offers.table.assign(
        cover_days=cover,
        max_stock=offers["max_stock"] - due_later.clip(0) * (offers["max_stock"] != 0),
        shortage_cost=regular["shortage_cost"],
        service_target=np.nan,
        min_stock=np.nan,
        owed=urgent * (premium < regular["shortage_cost"]),
    )
    shortened = replace(offers, table=table, covers=np.minimum(offers.covers, until[:, None]))
    return value_units(shortened, demand, supply, costs, premium)


def _urgent(offers: Offers, regular: Offers, demand: Demand, supply: Supply) -> Floats:
    """Return the booked units that lack supply before the regular supplier can deliver.

    Those that are on order and only late count as far as other demand would take what then comes,
    so that nothing is bought twice.
    """
    arrival, cover = regular.days("lead_time_days"), regular.days("cover_days")
    lacking = np.zeros(len(offers))
    for day in (*np.minimum(supply.due_days, arrival[:, None]).T, arrival):
        short = np.minimum(-supply.position(day), supply.booked(day))
        lacking = np.maximum(lacking, short * (day > offers["lead_time_days"]))
    room = np.floor(demand.total_mean(cover)) - supply.position(cover)
    return np.asarray(np.minimum(lacking, room).clip(0))
