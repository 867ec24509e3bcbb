"""Echelon stock: how much of its stores' stock a warehouse can count on."""

from typing import NamedTuple

import numpy as np

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.windows import ratio
from nightfill.models.demand import Demand, quantile_at
from nightfill.ordering.inventory.bookings import Bookings
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.network.topology import Network
from nightfill.ordering.sourcing.offers import in_packs, whole_packs


class Downstream(NamedTuple):
    """Sums over the locations below each series, in units."""

    stock: Floats
    """On hand, or due in time."""
    usable: Floats
    """The part of it that its own location can be expected to need."""
    lacking: Floats
    """What they must be sent to keep their `min_stock`. NaN where none has one."""

    def least(self, min_stock: Floats) -> Floats:
        """Return the position that each series must have itself, for all the minimums to hold."""
        return np.where(np.isnan(self.lacking), min_stock, np.nan_to_num(min_stock) + self.lacking)


def downstream_of(
    network: Network,
    depth: int,
    demand: Demand,
    supply: Supply,
    limits: tuple[Floats, Floats],
    cover_days: Ints,
    level: Floats,
    pooled: Bookings | None,
) -> Downstream:
    """Return what lies below the series of a `depth`, which order for `cover_days` to a `level`.

    The `pooled` bookings, like the demand, include those of the locations below each series.
    """
    tiers, days, level = network.tiers(depth), cover_days.copy(), level.copy()
    mean, safety = np.zeros((2, len(network)))
    top = np.flatnonzero((network.depth == depth) & network.supplies)
    mean[top], safety[top] = _needs(demand.take(top), days[top], level[top])
    for rows in tiers:
        source = network.source[rows]
        days[rows], level[rows] = network.reach(days[network.source])[rows], level[source]
        mean[rows], alone = _needs(demand.take(rows), days[rows], level[rows])
        safety[rows] = alone * ratio(safety, network.add_up(rows, alone), 0).clip(max=1)[source]
    own = supply.position(days) + supply.booked(days)
    booked = pooled.due_within(days) if pooled else 0.0
    return counted_on(network, tiers, own, mean, safety, limits, booked)


def counted_on(
    network: Network,
    tiers: list[Ints],
    own: Floats,
    mean: Floats,
    safety: Floats,
    limits: tuple[Floats, Floats],
    booked: Floats | float,
) -> Downstream:
    """Add up the `own` positions of some tiers, given their forecasts and shares of safety stock.

    A store's stock covers its own forecast and its share of the pooled safety stock, and no more:
    the rest cannot serve another store. Nor does a `min_stock` beyond that share, as it stays.

        usable = min(forecast + booked + share, stock - max(0, min_stock - share))
    """
    least, max_stock = np.nan_to_num(limits[0]), limits[1]
    stock, usable, lacking, passed_on, minimums = np.zeros((5, len(network)))
    counts = (max_stock != 0) | (own < 0) | (booked > 0)
    # Where a product is delisted, only what is booked is bought for.
    is_forecast = (max_stock != 0) | (booked == 0)
    mean, safety = mean * is_forecast + booked, safety * is_forecast
    for rows in (tier[counts[tier]] for tier in reversed(tiers)):
        held = own + usable
        free = np.maximum(held - (least - safety).clip(0), held.clip(max=0))
        stock += network.add_up(rows, (own + stock)[rows])
        usable += network.add_up(rows, np.minimum(mean + safety, free)[rows])
        short = (least + mean - passed_on + lacking - own).clip(0)
        lacking += network.add_up(rows, in_packs(short, network.inner_pack)[rows])
        passed_on += network.add_up(rows, mean[rows])
        minimums += network.add_up(rows, (least + minimums)[rows])
    return Downstream(stock, usable.round(6), np.where(minimums > 0, lacking.round(6), np.nan))


def loose_units(network: Network, stock: Floats, sells: Bools) -> Floats:
    """Return the units that a source can neither sell nor send: less than an inner pack."""
    stock = stock.clip(0)
    return np.where(network.supplies & ~sells, stock - whole_packs(stock, network.inner_pack), 0)


def _needs(demand: Demand, days: Ints, level: Floats) -> tuple[Floats, Floats]:
    """Return the forecast over some days, and the safety stock for a level."""
    mean = demand.total_mean(days)
    units = quantile_at(demand.total_quantiles(days), level)
    return mean, (np.where(demand.whole_units & (units < 0.5), 0, units) - mean).clip(0)
