"""The guard: no line lifts the stock far beyond what sales and stated plans support.

It reads no forecast, so a fault in the models cannot get past it:

    limit = factor * (sales over the cover * plans + stated units) + largest week + a few units

`plans` is the factor for planned growth and promotions. The stated units are a `min_stock`, what is
owed to customers, and a buyer's override.
"""

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.history.sales_record import FEAST_WEEKS, YEAR_WEEKS, SalesRecord
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.inventory.projection import InventoryProjection
from nightfill.ordering.network.topology import Network
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.terms import BASKET_TERMS

RECENT_WEEKS = (1, 4, 13, YEAR_WEEKS)  # The fastest rate counts, so a rise or a lull cuts no order.
SHORTEST_COVER_WEEKS = 2  # Over fewer days, safety stock is large beside the sales.
TOP_UP_WEEKS = 6
"""The shortest cover where a minimum, an order cost or a load makes orders last longer."""
PROMOTION_LIFT = 3  # A flat allowance, since the guard may not ask the models for the lift.
LOOK_AHEAD_WEEKS = 2
"""A promotion so soon after the cover counts, as a warehouse has yet to send the goods on."""
FEW_UNITS, TRIFLING_WEEKS = 3, 0.5
"""Any shelf may hold so many units, or the worth of so many weeks of an average series' sales."""


def stock_limits(network: Network, sales: SalesRecord, stated_units: Floats) -> Floats:
    """Return the most stock that is allowed: series by weeks of cover, from 1 to a year."""
    factor = network.terms.ordering.guard_factor
    weeks = np.arange(1, YEAR_WEEKS + 1).clip(SHORTEST_COVER_WEEKS)
    rate = np.max([sales.weekly_rate(span) for span in RECENT_WEEKS], axis=0)
    # A few good weeks, such as a clearance, say little about a cover of months.
    in_a_year = sales.sold(YEAR_WEEKS)[:, None]
    ceiling = np.maximum(in_a_year, sales.weekly_rate(YEAR_WEEKS)[:, None] * weeks)
    sold = np.minimum(rate[:, None] * weeks, ceiling)
    sold = np.maximum(sold, sales.peers_weekly[:, None] * weeks)
    for shift in range(-FEAST_WEEKS, FEAST_WEEKS + 1):
        sold = np.maximum(sold, sales.last_year(weeks, shift))
    promoted = sales.promoted_in_days[:, None] < 7 * (weeks + LOOK_AHEAD_WEEKS)
    plans = sales.growth[:, None] * np.where(promoted, PROMOTION_LIFT, 1)
    largest_week = np.nan_to_num(np.fmax.reduce(sales.weekly[:, -YEAR_WEEKS:], axis=1))
    few_units = np.maximum(FEW_UNITS, TRIFLING_WEEKS * sales.shops_weekly)
    besides = factor * stated_units + largest_week + few_units
    limits = factor * sold * plans + besides[:, None]
    return network.with_stores(limits) if factor else np.full(limits.shape, np.inf)


def guarded(offers: Offers, limits: Floats) -> Offers:
    """Return the offers, each with the `guard_limit` for its protection interval."""
    weeks = np.ceil(offers["cover_days"] / 7).astype(int)
    tops_up = (offers.table[BASKET_TERMS] > 0).any(axis=1).to_numpy()
    weeks = np.maximum(weeks, TOP_UP_WEEKS * tops_up)
    limit = limits[offers.days("row"), weeks.clip(1, YEAR_WEEKS) - 1]
    return offers.changed(guard_limit=np.floor(limit * np.maximum(1, weeks / YEAR_WEEKS)))


def guard_room(offers: Offers, supply: Supply, need: Floats) -> Floats:
    """Return the largest order, rounded up to a pack and the supplier's minimum.

    All that comes before it counts as stock, so that small orders cannot add up past the limit.
    What spoils or is due to customers within the cover does not.
    """
    arrival, cover = offers.days("lead_time_days"), offers.days("cover_days")
    projection = InventoryProjection(supply, arrival, cover, offers["shelf_life_days"])
    spoiled = projection.expired(cover).clip(0)
    booked = supply.booked(cover) / offers["fill_rate"]
    stock = supply.stock + supply.on_order(arrival + 1) - spoiled - booked
    return offers.round_up(np.maximum(offers["guard_limit"] - stock, need))
