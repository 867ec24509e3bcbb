"""Echelons: a source and all the locations below it, as one demand, stock and set of limits."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.ordering.inventory.bookings import Bookings
from nightfill.ordering.inventory.position import NEVER, Supply
from nightfill.ordering.inventory.projection import chance_of_selling
from nightfill.ordering.network.allocation import Scarcity, own_claims
from nightfill.ordering.network.downstream_stock import Downstream, downstream_of, loose_units
from nightfill.ordering.network.marginal_value import MarginalValues
from nightfill.ordering.network.pooling import Pools
from nightfill.ordering.network.topology import Network
from nightfill.ordering.sourcing.landed_cost import landed_cost
from nightfill.ordering.sourcing.offers import DEFAULT_SERVICE_LEVEL, Offers, lost_sale_cost
from nightfill.ordering.terms import OUTLOOK_DAYS


@dataclass(frozen=True)
class Echelons:
    """The facts of a network's series that do not change while its transfers are decided."""

    network: Network
    facts: pd.DataFrame
    """As `Proposal.series` has them before any transfer."""
    pools: Pools
    regular: Offers
    """The offer or the transfer by which each series is usually supplied, if it has one."""
    bookings: Bookings | None
    """With those of all the locations below each series."""

    def as_whole(
        self, depth: int, offers: Offers, supply: Supply
    ) -> tuple[Offers, Supply, Downstream]:
        """Return the offers and the supply of the series at a depth, in terms of echelon stock.

        A source's limits bound its own position, so they rise by the stock that it counts on.
        """
        cover_days = self._usual.cover_days.to_numpy(int)
        below = self._below(depth, supply, cover_days)
        sells = np.asarray(self.pools.local.daily_mean.any(axis=1))
        below = below._replace(usable=below.usable - loose_units(self.network, supply.stock, sells))
        rows = offers.days("row")
        usable, most = below.usable[rows], offers["max_stock"]
        # A source that does not sell can do nothing with less than an inner pack.
        inner_pack = np.where(self.network.supplies & ~sells, self.network.inner_pack, 0)[rows]
        own = supply.position(cover_days)
        to_fill = (inner_pack - loose_units(self.network, own, sells)[rows]).round(9)
        is_raised = to_fill > np.maximum(offers["min_quantity"], offers["pack_size"])
        whole = replace(supply, stock=supply.stock + below.usable, bookings=self.bookings)
        # What the stores lack of their minimums already allows for what they have booked.
        theirs = (whole.booked(cover_days) - supply.booked(cover_days))[rows]
        offers = offers.changed(
            min_quantity=np.where(is_raised, to_fill, offers["min_quantity"]),
            for_inner_pack=is_raised,
            min_stock=below.least(self.facts.min_stock.to_numpy(float))[rows] + usable - theirs,
            max_stock=np.where(most == 0, 0, most + usable),
            shelf_life_days=(offers["shelf_life_days"] - self._age_days[rows]).clip(1),
        )
        return offers, whole, below

    @property
    def holding_cost(self) -> Floats:
        """What holding a unit of each series costs a day."""
        return np.asarray(self.facts.stock_cost * self.network.terms.costs.holding_rate / 365)

    @cached_property
    def goes_on(self) -> Bools:
        """Whether each series can still be supplied."""
        usual = self._usual
        return np.asarray((usual.lead_time_days < usual.ends_in_days) & (usual.max_stock != 0))

    def relief_days(self, supply: Supply) -> Ints:
        """Return the day of each series' next supply: what is under way, or else its next order."""
        never = self.network.terms.costs.write_off_days
        ordered = self._usual.lead_time_days.where(self.goes_on, never)
        days: Ints = np.minimum(supply.due_days.min(axis=1, initial=NEVER), ordered.to_numpy(int))
        return days

    def scarcity(self, depth: int, supply: Supply, spare: Floats) -> Scarcity:
        """Return how short the sources of a depth are until their next supply."""
        network, days = self.network, self.relief_days(supply).clip(1)
        rows = np.flatnonzero(network.supplies & (network.depth == depth))
        booked = replace(supply, bookings=self.bookings).claimed(days)
        stock = (supply.stock + self._below(depth, supply, days).usable - booked)[rows, None]
        total, unit_value = self.pools.total.take(rows), np.zeros(len(network))
        unit_value[rows] = chance_of_selling(total.total_quantiles(days[rows]), stock, total)[:, 0]
        pooled_cost, local_cost = (
            lost_sale_cost(self.facts[price], self.facts.stock_cost, network.terms.costs)
            for price in ("net_price", "local_price")
        )
        local = self.pools.local.take(rows)
        unmet, holding = local.total_quantiles(days[rows]), self.holding_cost[rows]
        values = MarginalValues(local, days[rows], unmet, local_cost[rows], holding)
        return Scarcity(unit_value * pooled_cost, own_claims(rows, values, spare[rows]))

    def _below(self, depth: int, supply: Supply, days: Ints) -> Downstream:
        limits = self.facts.min_stock.to_numpy(float), self.facts.max_stock.to_numpy(float)
        level = self._usual.level.to_numpy(float)
        network, demand = self.network, self.pools.total
        return downstream_of(network, depth, demand, supply, limits, days, level, self.bookings)

    @cached_property
    def _usual(self) -> pd.DataFrame:
        """Each series' regular offer, with about the service `level` that it is ordered to."""
        usual = self.regular.table.set_index("row").reindex(self.facts.index)
        cycle_years = (usual.cover_days - usual.lead_time_days) / 365
        holding = landed_cost(usual) * self.network.terms.costs.holding_rate * cycle_years
        level = usual.service_target.fillna(usual.shortage_cost / (usual.shortage_cost + holding))
        return usual.assign(
            level=level.fillna(DEFAULT_SERVICE_LEVEL),
            cover_days=usual.cover_days.fillna(OUTLOOK_DAYS),
        )

    @cached_property
    def _age_days(self) -> Floats:
        """The days of its shelf life that a unit loses on its way from the supplier to a shelf."""
        network = self.network
        age, oldest = np.zeros((2, len(network)))
        for rows in network.tiers():
            age[rows] = age[network.source[rows]] + 1 + network.lead_days[rows]
        np.maximum.at(oldest, network.root, age)
        return np.where(network.supplies, oldest[network.root], age)
