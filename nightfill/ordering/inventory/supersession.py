"""Which product of a line is bought for which days.

A successor inherits its line's history, so until it has sold, it and the product that it replaces
are both forecast the same demand. Here every day's demand is given to one of them.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.windows import ratio
from nightfill.models.demand import Demand
from nightfill.ordering.inventory.position import NEVER, Supply
from nightfill.ordering.inventory.successor_chains import first_heirs, lineage
from nightfill.ordering.network.topology import Network
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.terms import days_until, look_up


@dataclass(frozen=True)
class Supersession:
    """Each series' turn: the days, counted from the run date, whose demand it is bought for."""

    starts: Floats
    ends: Floats
    """Infinite unless a successor takes over."""
    heirs: Ints
    """The successor that gets what each series has left at the end of its turn, or -1."""
    complete: Bools
    """Whether that successor stands for it from today, with all its demand and supply."""
    generation: Ints
    """How many series come before it in its line."""

    def demand_of(self, forecast: Demand) -> Demand:
        """Return the demand that falls in each series' turn."""
        if not (rows := np.flatnonzero(has_window(self.starts, self.ends))).size:
            return forecast
        daily, quantiles = forecast.daily_mean.copy(), forecast.quantiles.copy()
        ends = np.where(self.complete, 0, self.ends)
        daily[rows] *= in_turn(self.starts[rows], ends[rows], daily.shape[1])
        whole, running = forecast.take(rows), daily[rows].cumsum(axis=1, dtype=float)
        for rung, days in enumerate(forecast.horizons):
            quantiles[rows, rung] = _quantiles_around(running[:, days - 1], whole)
        return replace(forecast, daily_mean=daily, quantiles=quantiles)


def has_window(starts: Floats, ends: Floats) -> Bools:
    """Return whether each series leaves the demand of some days to another."""
    return (starts > 0) | np.isfinite(ends)


def in_turn(starts: Floats, ends: Floats, days: int) -> Bools:
    """Return series by day: whether the day falls in the series' turn."""
    return (starts[:, None] <= np.arange(days)) & (np.arange(days) < ends[:, None])


def supersession_of(
    network: Network, facts: pd.DataFrame, offers: Offers, supply: Supply, forecast: Demand
) -> Supersession:
    """Return the turns, given each series' own `supply` and its whole `forecast`."""
    count, pairs = len(facts), lineage(facts, network.terms.products)
    old, new = pairs.old.to_numpy(int), pairs.new.to_numpy(int)
    last_day, listed = facts.ends_in_days.to_numpy(float), (facts.max_stock != 0).to_numpy()
    arrival = np.where(listed, _first_arrival(offers, count)[network.root], np.inf)
    in_demand = np.asarray(forecast.daily_mean.any(axis=1))
    shares_demand = np.isin(np.arange(count), new[in_demand[old]])
    # Once a successor has sold, the forecast leaves its predecessors nothing.
    takes_over = _takeover_days(
        network, pairs, last_day, arrival, supply, in_demand & ~shares_demand
    )

    ends = _least(old, takes_over[new], count)
    for rows in reversed(network.tiers()):
        # A source goes on buying a product for as long as any of its locations depends on it.
        np.maximum.at(ends, network.source[rows[listed[rows]]], ends[rows[listed[rows]]])
    bought = arrival < ends
    heirs = first_heirs(pairs, bought, takes_over)
    alone = (takes_over <= arrival) & bought & ~np.isin(np.arange(count), new[bought[old]])
    # What is delisted is not sent, so at a source it is of no use to a successor.
    heirs[~listed & network.supplies] = -1
    return Supersession(
        starts=np.where(shares_demand & ~alone, takes_over, 0),
        ends=np.where(np.isfinite(ends), np.minimum(ends, last_day), np.inf),
        heirs=heirs,
        complete=(heirs >= 0) & alone[heirs],
        generation=np.bincount(new, minlength=count),
    )


def _takeover_days(
    network: Network,
    pairs: pd.DataFrame,
    last_day: Floats,
    arrival: Floats,
    supply: Supply,
    selling: Bools,
) -> Floats:
    """Return the day from which each series can stand for those before it. Infinite is never.

    That is its launch, or else the end of a predecessor that is still bought, but not before it
    can be had. Once all before it are discontinued, only its launch is waited for.
    """
    count, old, new = len(arrival), pairs.old.to_numpy(int), pairs.new.to_numpy(int)
    launched_on = look_up(network.terms.products, network.keys.sku).launched_on
    launch = days_until(launched_on, network.day)
    awaited = pairs.direct.to_numpy(bool) & np.isfinite(arrival + last_day.clip(0))[old]
    planned = np.zeros(count)
    planned[new[awaited]] = last_day[old[awaited]]
    ordered = np.maximum(arrival, np.where(np.isnan(launch), planned, 0))

    due = supply.due_days.min(axis=1, initial=NEVER)
    own = np.where(selling | (supply.stock > 0), 0, np.where(due < NEVER, due, np.inf))
    ready = np.minimum(ordered, _least(network.root, own, count)[network.root])
    ready = np.where(np.isfinite(arrival), ready, np.inf)
    all_ended = -_least(new, -last_day[old], count)
    day = np.fmax(launch, np.minimum(ready, all_ended)).clip(0)
    return np.where(day < last_day, day, np.inf)


def _first_arrival(offers: Offers, count: int) -> Floats:
    """Return the first day on which a supplier can deliver to each series. Infinite is never."""
    days = offers["lead_time_days"]
    possible = (days < offers["ends_in_days"]) & (offers["max_stock"] != 0)
    return _least(offers.days("row")[possible], days[possible], count)


def _least(rows: Ints, values: Floats, count: int) -> Floats:
    least = np.full(count, np.inf)
    np.minimum.at(least, rows, values)
    return least


def _quantiles_around(mean: Floats, demand: Demand) -> Floats:
    """Return the quantiles of a part of some demand, which has this `mean`.

    They are those of the first days in which as much is expected, with the variance in proportion:

        quantile = mean + (their quantile - their mean) * sqrt(mean / their mean)
    """
    running = demand.daily_mean.cumsum(axis=1, dtype=float)
    days = (running < mean[:, None] - 1e-6).sum(axis=1) + 1
    theirs = demand.total_mean(days)
    distance = demand.total_quantiles(days) - theirs[:, None]
    quantiles: Floats = mean[:, None] + distance * np.sqrt(ratio(mean, theirs, 0))[:, None]
    return np.maximum(quantiles, np.where(demand.whole_units, -0.5, 0)[:, None])
