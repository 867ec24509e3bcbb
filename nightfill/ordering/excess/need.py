"""How much each series may still need, and what the units beyond that cost until they are gone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import ByRow, Floats, Ints
from nightfill.models.demand import LEVELS, Demand
from nightfill.models.life_cycle import LEVEL_DEVIATION
from nightfill.ordering import schemas
from nightfill.ordering.inventory.bookings import Bookings
from nightfill.ordering.inventory.position import NEVER
from nightfill.ordering.inventory.projection import chance_of_selling
from nightfill.ordering.policy.safety_stock import UnitCosts
from nightfill.ordering.policy.sell_through import Span
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.sourcing.offers import in_packs, lost_sale_cost
from nightfill.settings.ordering import Costs

SURE = 0.9
"""A unit is excess if it has at least this chance of being unsold at the horizon."""
_UNITS = (np.arange(8) + 0.5) / 8  # The points of a quantity at which units are valued.
_DAYS = (np.arange(1, 9) / 8) ** 2  # The points of a life: closer at first, where most sells.


@dataclass(frozen=True)
class Need(ByRow):
    """Each series' demand, with its seasons and promotions beyond the longest horizon."""

    demand: Demand
    planned: Floats
    """Series by day: the plan's forecast before that day."""
    bookings: Bookings | None

    def forecast(self, days: Ints) -> Floats:
        """Return the quantiles of the demand in the first `days` that nobody has booked.

        Beyond its longest horizon `demand` goes on at a flat rate. Where the plan expects more, as
        before a season, that is added, and so goods that were bought for it are no excess.
        """
        from scipy.special import ndtri

        days = days.clip(0)
        known = days.clip(max=self.planned.shape[1] - 1)
        more = self.planned[np.arange(len(days)), known] - self.demand.total_mean(known)
        more = more.clip(0) * (days > self.demand.horizons[-1])
        spread = (1 + LEVEL_DEVIATION * ndtri(LEVELS)).clip(0)
        return np.asarray(self.demand.total_quantiles(days) + more[:, None] * spread)

    def booked(self, days: Ints | int = NEVER) -> Floats:
        """Return what customers have ordered for the first `days`, or for any day."""
        until = np.broadcast_to(days, len(self.demand))
        return self.bookings.claimed_within(until) if self.bookings else np.zeros(len(until))

    def sells(self, days: Ints, level: float = SURE) -> Floats:
        """Return the units that the first `days` sell at most, with the chance `level`."""
        units = self.forecast(days)[:, LEVELS.searchsorted(level)].clip(0)
        return np.asarray(np.where(self.demand.whole_units, np.rint(units), units.round(3)))

    def left_over(
        self, rows: pd.DataFrame, ahead: Floats, quantity: Floats, start: Ints, last_day: Ints
    ) -> tuple[Floats, Floats]:
        """Return a unit's mean cost from `start` to its `last_day`, and its chance of selling.

        It is the policy's life cost, of a `quantity` that sells after the units `ahead` of it.
        """
        units = ahead[:, None] + quantity[:, None] * _UNITS + 0.5
        life = Span(start, np.zeros(units.shape), np.zeros(units.shape))
        for share in np.r_[0, _DAYS]:
            end = start + np.rint(share * (last_day - start).clip(0)).astype(int)
            asked = self.forecast(end) + self.booked(end)[:, None]
            chance = chance_of_selling(asked, units, self.demand) * (last_day > start)[:, None]
            life = life.continued(end, chance)
        columns = (rows[[name]].to_numpy(float) for name in ("margin", "holding", "write_off"))
        margin, holding, write_off = columns
        costs = UnitCosts(margin, np.zeros(margin.shape), holding, write_off)
        return costs.of_life(life).mean(axis=1), life.chance.mean(axis=1)


def need_of(proposal: Proposal, planned_daily: Floats) -> Need:
    """Return the need, given the plan's daily forecast. A source's is that of all below it."""
    series, network = proposal.series, proposal.network
    own = planned_daily * ~series.to_order.to_numpy(bool)[:, None]
    planned = network.with_stores(np.pad(own.cumsum(axis=1, dtype=float), ((0, 0), (1, 0))))
    return Need(proposal.demand, planned, proposal.supply.bookings)


def unit_figures(rows: pd.DataFrame, unit_cost: pd.Series, costs: Costs) -> pd.DataFrame:
    """Return the rows with the money of a unit that costs so much."""
    return rows.assign(
        unit_cost=unit_cost,
        margin=lost_sale_cost(rows.net_price, unit_cost, costs) * ~(rows.net_price <= unit_cost),
        holding=unit_cost * costs.holding_rate / 365,
        write_off=unit_cost * (1 - costs.salvage_share),
    )


def stocked_series(proposal: Proposal, decided: pd.DataFrame) -> pd.DataFrame:
    """Return the `STOCKED_SERIES`, given the `SERIES_DECISIONS`."""
    series, network, terms = proposal.series, proposal.network, proposal.network.terms
    gone = series.left_to_successor + series.moved_out
    selling_days = (series.ends_in_days + 1).clip(0, NEVER)
    horizon = np.fmax(terms.ordering.excess_days, decided.cover_days)
    is_bought = (decided.supplier != "") & (series.max_stock != 0) & ~decided.clearance
    restocked = is_bought & (selling_days > horizon)
    smallest = in_packs(np.fmax(decided.min_quantity, decided.pack_size), decided.pack_size)
    buffer = np.fmax(decided.safety_stock * restocked, decided.min_position)
    rows = series.assign(
        row=np.arange(len(series)),
        stock=series.stock - gone,
        spare=(series.spare + series.predecessor_stock - series.left_to_successor).clip(lower=0),
        incoming=decided.incoming,
        selling_days=selling_days.astype(int),
        horizon_days=np.minimum(horizon, selling_days).astype(int),
        restocked=restocked,
        buffer=np.ceil(buffer.fillna(0).clip(lower=0).round(6)) * (selling_days > horizon),
        smallest_order=np.where(restocked, smallest, 0),
        sold_91_days=decided.sold_91_days,
        sold_in_year=network.with_stores(proposal.sales.sold(52)),
        cleared=decided.cleared,
    )
    return unit_figures(rows, series.stock_cost, terms.costs)[schemas.STOCKED_SERIES]
