"""Which supplier a series is bought from."""

import numpy as np

from nightfill.arrays import Floats, Ints
from nightfill.models.demand import Demand
from nightfill.ordering.offers import Offers
from nightfill.ordering.projection import variance
from nightfill.ordering.suppliers import LEAD_WEIGHTS
from nightfill.settings.ordering import Costs

LONGEST_WAIT_DAYS = 28
"""A supplier that takes no order for longer than this is passed over, if there is another."""


def regular_offers(offers: Offers, demand: Demand, need: Floats, costs: Costs) -> Ints:
    """Return each series' regular offer, in the order of the series.

    Among the offers that can deliver, one that names the location wins, then the lowest priority,
    then the lowest total cost. The choice does not depend on whose order day it is, or the dearest
    supplier would get its turn.
    `need` is what each offer's series lacks of its `min_stock`.
    """
    rows = offers.days("row")
    contested = np.bincount(rows)[rows] > 1
    if not contested.any():
        return np.arange(len(offers))
    cost = np.zeros(len(offers))
    cost[contested] = total_unit_cost(
        offers.take(contested), demand.take(rows[contested]), need[contested], costs
    )
    too_late = offers["lead_time_days"] >= offers["ends_in_days"]
    too_large = offers.round_up(np.ones(len(offers))) > offers["max_stock"]
    closed = offers["order_in_days"] > LONGEST_WAIT_DAYS
    preferences = (offers["general"], offers["priority"], cost.round(9), offers["lead_time_days"])
    order = np.lexsort((rows, too_late, too_large, closed, *preferences)[::-1])
    return order[np.unique(rows[order], return_index=True)[1]]


def total_unit_cost(offers: Offers, demand: Demand, need: Floats, costs: Costs) -> Floats:
    """Return what a unit costs in the long run, at the offer's best tier.

    cost = price * lot / usable part of the lot      what spoils or never sells is paid for too
         + holding * usable lot / (2 * daily demand)
         + (shortage + holding * cycle) * phi(z) * sigma / (daily demand * cycle)

    The last term is the newsvendor's cost of safety stock and lost sales. Sigma is the deviation
    of demand over lead time and cycle, and grows with the spread of the lead time.
    """
    from scipy.special import ndtri

    rate = demand.daily_mean.mean(axis=1, dtype=float)
    per_day = np.divide(1, rate, out=np.zeros(len(rate)), where=rate > 1e-9)
    cycle_days = offers["cover_days"] - offers["lead_time_days"]
    holding = offers["unit_cost"] * costs.holding_rate / 365

    wanted = np.maximum(rate * cycle_days, need).clip(1)
    lots = np.column_stack(
        [offers.round_up(np.maximum(wanted, tier)) for tier in offers.tier_units.T]
    )
    life_days = np.minimum(offers["shelf_life_days"], costs.write_off_days)
    usable = np.minimum(lots, np.maximum(rate * life_days, need).clip(1)[:, None])
    buying = offers.unit_cost(lots) * lots / usable + (holding * per_day)[:, None] * usable / 2

    covers = offers.covers - (offers.covers * LEAD_WEIGHTS).sum(axis=1, keepdims=True)
    spread = variance(
        demand.total_quantiles(offers.days("cover_days") - offers.days("order_in_days")), demand
    )
    spread += rate**2 * (covers**2 * LEAD_WEIGHTS).sum(axis=1)
    spread += (rate * cycle_days) ** 2 * offers["fill_rate"] * (1 - offers["fill_rate"])
    stake = offers["shortage_cost"] + holding * cycle_days
    z = ndtri(
        np.divide(offers["shortage_cost"], stake, out=np.full(len(rate), 0.5), where=stake > 0)
    )
    risk = stake * np.exp(-(z**2) / 2) * np.sqrt(spread / (2 * np.pi)) * per_day / cycle_days
    cost: Floats = buying.min(axis=1) + risk
    return cost
