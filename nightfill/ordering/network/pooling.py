"""Risk pooling: the demand of all the locations that a warehouse supplies, as one distribution.

A unit that reaches the warehouse on day t reaches a store some days later. So the warehouse's
demand "up to day t" is what its stores sell until then. Until the last transfer leaves, a good
week in one store is met from the bad week of another, and only the total matters. Over the days
after it each store is on its own, and their safety stocks add up (Eppen and Schrage).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.history.windows import adder, ratio
from nightfill.models.demand import LEVEL_WEIGHTS, LEVELS, Demand
from nightfill.ordering.network.topology import Network

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Pools:
    """Each series' demand, with that of others added. One that supplies none keeps its own."""

    local: Demand
    """What is sold straight from its shelf: its own demand, and that of its web shops."""
    total: Demand
    """That, and the demand of every location below it."""


def pool(
    network: Network, demand: Demand, correlation: Floats, counts: Bools, ends_in_days: Floats
) -> Pools:
    """Add up the demand of the series that `counts` marks, up to the day on which each one ends."""
    if not network.supplies.any():
        return Pools(demand, demand)
    days = np.arange(demand.daily_mean.shape[1] + 1)[:, None]
    until = reached_by(network, days, ends_in_days).T
    web_shops = np.flatnonzero(~network.holds_stock & counts)
    local, shared = _add(network, web_shops, demand, correlation, until)
    total = local
    for rows in reversed(network.tiers()):
        total, shared = _add(network, rows[counts[rows]], total, shared, until)
    return Pools(local, total)


def reached_by(network: Network, days: Ints, ends_in_days: ArrayLike) -> Ints:
    """Return the day up to which each series' demand counts in its source's for so many `days`."""
    return np.asarray(np.minimum(network.reach(days), np.clip(ends_in_days, 0, None)), int)


def pooled_prices(network: Network, demand: Demand, price: Floats) -> tuple[Floats, Floats]:
    """Return the mean price of what each series' `local` and `total` demand will buy."""
    if not network.supplies.any():
        return price, price
    # Where nothing is expected to sell, the locations that have a price count alike.
    weight = (demand.daily_mean.sum(axis=1, dtype=float) + 1e-5) * ~np.isnan(price)
    money, means = np.nan_to_num(price) * weight, []
    for rows in (np.flatnonzero(~network.holds_stock), *reversed(network.tiers())):
        money, weight = (sums + network.add_up(rows, sums[rows]) for sums in (money, weight))
        means.append(np.where(network.supplies, ratio(money, weight).round(6), price))
    return means[0], means[-1]


@dataclass(frozen=True)
class _Members:
    """The series that make up some pools. Each pool's own series is one of its members."""

    adder: "csr_array"
    """Adds members' rows up by pool."""
    demand: Demand
    shared: Floats
    """The share of each one's variance that moves with the sku as a whole."""
    until: Ints
    """Member by the pool's day: the member's day that it stands for."""


def _add(
    network: Network, rows: Ints, demand: Demand, shared: Floats, until: Ints
) -> tuple[Demand, Floats]:
    """Return the demand with that of `rows` added to their sources', and the `shared` variance."""
    if not rows.size:
        return demand, shared
    sources, pools = np.unique(network.source[rows], return_inverse=True)
    everyone = np.r_[rows, sources]
    own_days = np.tile(np.arange(until.shape[1]), (len(sources), 1))
    members = _Members(
        adder(np.r_[pools, np.arange(len(sources))]),
        demand.take(everyone),
        shared[everyone],
        np.vstack([until[rows], own_days]),
    )
    daily, quantiles = demand.daily_mean.copy(), demand.quantiles.copy()
    whole, shared = demand.whole_units.copy(), shared.copy()
    running = members.adder @ members.demand.total_mean(members.until[:, 1:].T).T
    daily[sources] = np.diff(running, prepend=0).clip(0)
    whole[sources] = members.adder @ ~members.demand.whole_units == 0
    for column, days in enumerate(demand.horizons):
        quantiles[sources, column], shared[sources] = _total(members, days)
    # A product that ends does so everywhere, so pooling does nothing for that risk.
    courses, dispersion = demand.courses.copy(), demand.dispersion.copy()
    weight = members.demand.later_rate + 1e-9
    weight /= members.adder.T @ (members.adder @ weight)
    courses[sources] = members.adder @ (members.demand.courses * weight[:, None])
    dispersion[sources] = members.adder @ (members.demand.dispersion * weight)
    return Demand(daily, demand.horizons, quantiles, whole, courses, dispersion), shared


def _total(members: _Members, days: int) -> tuple[Floats, Floats]:
    """Return the quantiles of each pool's total up to a day, and the shared part of its variance.

    With d a member's quantile less its mean, and a the share of its demand that comes after the
    last transfer has left:

        quantile = mean + sqrt((sum of d * sqrt(a)) ** 2 + pooled(d * sqrt(1 - a)) ** 2)
    """
    demand, until = members.demand, members.until[:, days]
    mean, quantiles = demand.total_mean(until), demand.total_quantiles(until)
    # Spreading a count of 0 over a span must not add up to a sale across many idle stores.
    distance = np.where(demand.whole_units[:, None] & (quantiles < 0.5), 0, quantiles)
    distance -= mean[:, None]
    after = ratio(mean - demand.total_mean(days), mean, 0).clip(0, 1)[:, None]
    apart = members.adder @ (distance * np.sqrt(after))
    together, shared_variance = _pooled(members, distance * np.sqrt(1 - after))
    squared = apart * abs(apart) + together * abs(together)
    distance = np.maximum.accumulate(np.sign(squared) * np.sqrt(abs(squared)), axis=1)
    shared = ratio(shared_variance, _variance(distance), 0).clip(0, 1)
    return ((members.adder @ mean)[:, None] + distance).clip(0), shared


def _pooled(members: _Members, distance: Floats) -> tuple[Floats, Floats]:
    """Return how far each quantile of a sum lies from its mean, and the variance that is shared.

    Members of deviation s share one cause, which explains a part c of their variance. A sum is
    less skewed than its parts, so its shape lies between theirs and the normal z (Cornish-Fisher):

        variance = (sum of s * sqrt(c)) ** 2 + sum of s ** 2 * (1 - c)
        skew kept = ((sum of s * sqrt(c)) ** 3 + sum of s ** 3 * (1 - c ** 1.5)) / variance ** 1.5
        distance = sqrt(variance) * (z + skew kept * (sum of distances / sum of s - z))
    """
    from scipy.special import ndtri

    add, deviation, shared = members.adder, np.sqrt(_variance(distance)), members.shared
    common = add @ (deviation * np.sqrt(shared))
    variance = common**2 + add @ (deviation**2 * (1 - shared))
    skew_kept = ratio(common**3 + add @ (deviation**3 * (1 - shared**1.5)), variance**1.5, 1)
    shape, z = ratio(add @ distance, (add @ deviation)[:, None], 0), ndtri(LEVELS)
    return np.sqrt(variance)[:, None] * (z + skew_kept[:, None] * (shape - z)), common**2


def _variance(distance: Floats) -> Floats:
    return np.asarray((distance**2 * LEVEL_WEIGHTS).sum(axis=1))
