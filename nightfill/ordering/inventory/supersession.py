"""Supersession: which product of a chain of successors is bought for which days.

A successor inherits its predecessor's history, so until it has sold, both are forecast the same
demand. Here each day's demand is given to one of them. A product's days are its active window.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.series import KEY, supersession_pairs
from nightfill.history.windows import ratio
from nightfill.models.demand import Demand
from nightfill.ordering.inventory.position import NEVER, Supply
from nightfill.ordering.network.topology import Network
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.terms import days_until, look_up, rows_of


@dataclass(frozen=True)
class Supersession:
    """Each series' active window: the days, from the run date, whose demand it is bought for."""

    starts: Floats
    ends: Floats
    """Infinite unless a successor takes over."""
    successors: Ints
    """The successor that gets what each series has left when its window ends, or -1."""
    complete: Bools
    """Whether that successor has taken over all its demand and supply as of today."""
    generation: Ints
    """How many predecessors it has."""

    def demand_of(self, forecast: Demand) -> Demand:
        """Return the demand that falls in each series' active window."""
        if not (rows := np.flatnonzero(has_window(self.starts, self.ends))).size:
            return forecast
        daily, quantiles = forecast.daily_mean.copy(), forecast.quantiles.copy()
        ends = np.where(self.complete, 0, self.ends)
        daily[rows] *= in_window(self.starts[rows], ends[rows], daily.shape[1])
        whole, running = forecast.take(rows), daily[rows].cumsum(axis=1, dtype=float)
        for column, days in enumerate(forecast.horizons):
            quantiles[rows, column] = _quantiles_around(running[:, days - 1], whole)
        return replace(forecast, daily_mean=daily, quantiles=quantiles)


def has_window(starts: Floats, ends: Floats) -> Bools:
    """Return whether each series leaves the demand of some days to another."""
    return (starts > 0) | np.isfinite(ends)


def in_window(starts: Floats, ends: Floats, days: int) -> Bools:
    """Return series by day: whether the day falls in the series' active window."""
    return (starts[:, None] <= np.arange(days)) & (np.arange(days) < ends[:, None])


def supersession_of(
    network: Network, facts: pd.DataFrame, offers: Offers, supply: Supply, forecast: Demand
) -> Supersession:
    """Return the active windows, given each series' own `supply` and its whole `forecast`."""
    count, pairs = len(facts), _chains(facts, network.terms.products)
    old, new = pairs.old.to_numpy(int), pairs.new.to_numpy(int)
    last_day, listed = facts.ends_in_days.to_numpy(float), (facts.max_stock != 0).to_numpy()
    arrival = np.where(listed, _first_arrival(offers, count)[network.root], np.inf)
    in_demand = np.asarray(forecast.daily_mean.any(axis=1))
    shares_demand = np.isin(np.arange(count), new[in_demand[old]])
    # Once a successor has sold, the forecast leaves its predecessors nothing.
    selling = in_demand & ~shares_demand
    takes_over = _takeover_days(network, pairs, last_day, arrival, supply, selling)

    ends = _least(old, takes_over[new], count)
    for rows in reversed(network.tiers()):
        # A source goes on buying a product for as long as any of its locations depends on it.
        np.maximum.at(ends, network.source[rows[listed[rows]]], ends[rows[listed[rows]]])
    bought = arrival < ends
    successors = _first_successors(pairs, bought, takes_over)
    alone = (takes_over <= arrival) & bought & ~np.isin(np.arange(count), new[bought[old]])
    # What is delisted is not sent, so at a source it is of no use to a successor.
    successors[~listed & network.supplies] = -1
    return Supersession(
        starts=np.where(shares_demand & ~alone, takes_over, 0),
        ends=np.where(np.isfinite(ends), np.minimum(ends, last_day), np.inf),
        successors=successors,
        complete=(successors >= 0) & alone[successors],
        generation=np.bincount(new, minlength=count),
    )


def _chains(facts: pd.DataFrame, products: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of each `old` series and each `new` one that follows it at its location.

    It is `direct` where no other product comes between them.
    """
    if not (products["replaces"] != "").any():
        return pd.DataFrame(columns=["old", "new", "direct"], dtype=int)
    old = facts[KEY].rename(columns={"sku": "predecessor"}).assign(old=np.arange(len(facts)))
    pairs = old.merge(supersession_pairs(products), on="predecessor", how="inner")
    pairs = pairs.sort_values("sku")
    direct = look_up(products, pairs.sku)["replaces"] == pairs.predecessor
    pairs = pairs.assign(new=rows_of(facts, pairs), direct=direct)
    return pairs.loc[pairs.new >= 0, ["old", "new", "direct"]]


def successors_of(facts: pd.DataFrame, products: pd.DataFrame, bought: Bools) -> Ints:
    """Return, for each series that is no longer `bought`, the successor that is, or -1."""
    first = _first_successors(_chains(facts, products), bought, np.zeros(len(facts)))
    return np.where(bought, -1, first)


def _first_successors(pairs: pd.DataFrame, bought: Bools, first_day: Floats) -> Ints:
    """Return each series' first successor that is `bought`, or -1. `pairs` are from `_chains`."""
    pairs = pairs.assign(day=first_day[pairs.new])[bought[pairs.new]]
    first = pairs.sort_values("day", kind="stable").drop_duplicates("old")
    successors = np.full(len(bought), -1)
    successors[first.old] = first.new
    return successors


def _takeover_days(
    network: Network,
    pairs: pd.DataFrame,
    last_day: Floats,
    arrival: Floats,
    supply: Supply,
    selling: Bools,
) -> Floats:
    """Return the day on which each series can take over from its predecessors, or infinity.

    That is its launch, or else the end of a predecessor that is still bought, but not before it
    can be delivered. Once all its predecessors are discontinued, only its launch counts.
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
