"""Projected inventory: how much demand is left for today's order to meet.

Demand that finds no stock before the order arrives is lost, unless it is booked or its customer
waits, so the order need not cover it. That depends on when demand comes, and the forecast only
gives totals. So each of a fixed set of totals is split over the days between deliveries, as a
negative binomial process with that total would split it, and the stock is simulated through those
days.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightfill.core.arrays import Bools, ByRow, Floats, Ints
from nightfill.core.curves import Curves
from nightfill.models.demand import LEVEL_WEIGHTS, LEVELS, Demand
from nightfill.ordering.inventory.position import NEVER, Supply

# Scenarios crowd into the upper tail, as the levels do, and weigh less there.
_PARTS = np.where(LEVELS[:-1] < 0.8, 3, 6)
_BAND = np.repeat(np.arange(len(_PARTS)), _PARTS)
_WITHIN_BAND = np.concatenate([(np.arange(parts) + 0.5) / parts for parts in _PARTS])
SCENARIO_WEIGHTS = (np.diff(LEVELS) / _PARTS)[_BAND]
_SLOTS = np.pad(np.diff(LEVELS) / _PARTS, 1, mode="edge")
_WINDOWS = (LEVELS + np.outer([-1, 1], np.minimum(_SLOTS[:-1], _SLOTS[1:]))).clip(
    LEVELS[0], LEVELS[-1]
)
SERIES_AT_ONCE = 512
"""So many series' scenarios fit the processor's cache."""
# Roots of primes share no rational relation, so the draws of different spans are unrelated.
_STRIDES = np.sqrt([5, 2, 3, 7, 11, 13, 19, 23, 29, 31, 43, 47, 53, 59, 61, 71])


@dataclass(frozen=True)
class UnmetDemand(ByRow):
    """The demand, from an order's arrival on, that the other supply leaves unmet.

    It is negative by the stock that is left over. Unit q of the order sells if it exceeds q.
    """

    demand: Demand
    supply: Supply
    cover_days: Ints
    in_cover: Floats
    """Series by `LEVELS`: up to the end of the cover."""
    lost_earlier: Floats
    """Series by `LEVELS`: how much less that is than all demand less all supply."""

    def until(self, days: Ints) -> Floats:
        """Return its quantiles up to another day. What was lost before the arrival stays lost."""
        unmet = self.demand.total_quantiles(days) - self.supply.available(days)[:, None]
        unmet -= self.lost_earlier
        if self.supply.dated:
            unmet += (self.supply.expiring(days) - self.supply.expiring(self.cover_days))[:, None]
        later = (days >= self.cover_days)[:, None]
        unmet = np.where(later, np.maximum(unmet, self.in_cover), unmet)
        return np.maximum.accumulate(unmet, axis=1)


def project(
    demand: Demand,
    supply: Supply,
    arrival_days: Ints,
    cover_days: Ints,
    shelf_life_days: Floats,
    backorder_share: Floats | float = 0.0,
) -> UnmetDemand:
    """Return the demand left for an order that arrives after `arrival_days`."""
    waits = np.broadcast_to(backorder_share, len(demand))
    totals = demand.total_quantiles(cover_days)
    lumpiness = lumpiness_of(demand, totals, arrival_days, cover_days)
    lost = np.zeros(totals.shape)
    for start in range(0, len(totals), SERIES_AT_ONCE):
        rows = np.arange(start, min(start + SERIES_AT_ONCE, len(totals)))
        days = arrival_days[rows], cover_days[rows], shelf_life_days[rows]
        shelf = InventoryProjection(supply.take(rows), *days, waits[rows])
        lost[rows] = _lost_earlier(shelf, demand.take(rows), totals[rows], lumpiness[rows])
    available = supply.available(cover_days)[:, None]
    in_cover = np.maximum.accumulate(totals - available - lost, axis=1)
    # A gap before a late delivery is in `in_cover`, but does not carry on beyond that delivery.
    late = (supply.delivered(cover_days) > supply.delivered(arrival_days + 1))[:, None]
    return UnmetDemand(demand, supply, cover_days, in_cover, np.where(late, lost.clip(0), lost))


def chance_of_selling(unmet: Floats, units: Floats, demand: Demand) -> Floats:
    """Return the expected share of each of `units` that sells, given quantiles of unmet demand.

    A whole unit q sells when demand reaches q - 1/2. Of goods sold by weight a part may sell:
    the share is the integral of P(demand > x) from q - 1 to q.
    """
    beyond = np.broadcast_to(np.r_[1, 1 - LEVELS[1:-1], 0], unmet.shape)
    chance = Curves(unmet, np.ascontiguousarray(beyond))(units - 0.5 - 1e-9)
    if (weighed := ~demand.whole_units).any():
        curves = Curves(unmet[weighed], beyond[weighed])
        chance[weighed] = curves.integral(units[weighed]) - curves.integral(units[weighed] - 1)
    return chance


def variance(quantiles: Floats, demand: Demand) -> Floats:
    """Return the variance of totals, less the 1/12 that spreading whole counts out adds."""
    centred = quantiles - (quantiles * LEVEL_WEIGHTS).sum(axis=1, keepdims=True)
    spread: Floats = (centred**2 * LEVEL_WEIGHTS).sum(axis=1) - demand.whole_units / 12
    return spread.clip(0)


@dataclass(frozen=True)
class Stretch:
    """What some series' scenarios did between two events, such as deliveries."""

    rows: Ints
    day: Ints
    """The first day."""
    mean_before: Floats
    mean: Floats
    """The demand that is expected in it."""
    asked: Floats
    """Row by scenario."""
    stocked: Floats
    """Row by scenario: what could be sold."""
    gone: Floats
    """Row by scenario: all that has been sold, has spoiled or is owed by its end."""
    lost: Floats
    """Row by scenario: the demand that found no stock and did not wait."""
    overdrawn: Floats
    """Row by scenario: the booked units of its first day that found no stock."""

    @property
    def short(self) -> Floats:
        """Row by scenario: the demand that found no stock."""
        return np.asarray((self.asked - self.stocked).clip(0))


class InventoryProjection:
    """Stock that is sold first in, first out, up to the end of the protection interval."""

    def __init__(
        self,
        supply: Supply,
        arrival_days: Ints,
        cover_days: Ints,
        shelf_life_days: Floats,
        backorder_share: Floats | float = 0.0,
    ) -> None:
        self.backorder_share = np.broadcast_to(backorder_share, len(cover_days))
        self.supply, self.arrival_days, self.cover_days = supply, arrival_days, cover_days
        self.life_days = np.minimum(shelf_life_days, NEVER).astype(int)
        # Stock whose age is not known is taken to have come with the last delivery.
        cycle_days = cover_days - arrival_days
        self.stock_expiry = np.maximum(self.life_days - cycle_days + arrival_days % cycle_days, 1)
        self.lot_expiry = np.zeros((len(cycle_days), 0), int)
        if supply.lots:
            expiry = supply.lots.received_days + self.life_days[:, None]
            self.lot_expiry = np.nan_to_num(expiry, nan=NEVER).astype(int)
            is_known = ~np.isnan(expiry[:, 0])
            self.stock_expiry = np.where(is_known, self.lot_expiry[:, 0], self.stock_expiry)
        self.events = np.column_stack([
            supply.due_days, supply.due_days + self.life_days[:, None], self.stock_expiry,
            self.lot_expiry, arrival_days, cover_days,
            *([supply.dated.expiry_days] if supply.dated else []),
            *([supply.bookings.largest_days(cover_days)] if supply.bookings else []),
        ])  # fmt: skip

    def trade(
        self, demand: Demand, totals: Floats, lumpiness: Floats, days: Ints
    ) -> Iterator[Stretch]:
        """Simulate each series' first `days`, in scenarios whose demand adds up to `totals`."""
        to_come, gone = totals.copy(), np.zeros(totals.shape)
        day, mean_total, step = np.zeros(len(totals), int), demand.total_mean(days), 0
        taken: Floats = np.zeros(len(totals))
        while (rows := np.flatnonzero(day < days)).size:
            until = np.where(self.events > day[:, None], self.events, NEVER).min(axis=1)
            until = np.minimum(until, days)
            mean_before = demand.total_mean(day)
            mean, mean_left = demand.total_mean(until) - mean_before, mean_total - mean_before
            share = np.divide(mean, mean_left, out=np.ones(len(day)), where=mean_left > 1e-9)
            concentration = mean_left / lumpiness
            asked = _split(
                to_come[rows], share[rows], concentration[rows], demand.whole_units[rows], step
            )

            to_come[rows] -= asked

            used = np.maximum(gone[rows], self.expired(day)[rows, None])
            stocked = (self.supply.delivered(day + 1)[rows, None] - used).clip(0)
            leaving, overdrawn = (1 - self.backorder_share)[rows, None], np.zeros((len(rows), 1))
            if self.supply.bookings:
                # The first day's orders are served first. Later ones take their turn, and wait.
                claimed, earlier = self.supply.claimed(day + 1), taken
                taken = self.supply.claimed(until)
                first, later = (claimed - earlier)[rows, None], (taken - claimed)[rows, None]
                overdrawn, stocked = (first - stocked).clip(0), (stocked - first).clip(0)
                used, asked = used + first, asked + later
                leaving = leaving * (1 - later / np.maximum(asked, 1e-9))
            sold = np.minimum(asked, stocked)
            lost = (asked - sold) * leaving
            used += sold + (asked - sold - lost)
            span = rows, day[rows], mean_before[rows], mean[rows]
            yield Stretch(*span, asked, stocked, used, lost, overdrawn)
            gone[rows], day, step = used, until, step + 1

    def play(self, demand: Demand, totals: Floats, lumpiness: Floats) -> Floats:
        """Return what is lost from the arrival on or still owed, or else minus the stock left."""
        gone, lost = np.zeros(totals.shape), np.zeros(totals.shape)
        for stretch in self.trade(demand, totals, lumpiness, self.cover_days):
            arrived = stretch.day >= self.arrival_days[stretch.rows]
            lost[stretch.rows] += stretch.lost * arrived[:, None]
            gone[stretch.rows] = stretch.gone
        left = self.supply.delivered(self.cover_days)[:, None] - gone
        return np.where(lost > 1e-9, lost - left.clip(max=0), -left)

    def expired(self, day: Ints) -> Floats:
        """Return the units that are sold or spoiled by the morning of `day`."""
        supply, older = self.supply, np.zeros(len(day))
        if supply.lots:
            through_lot = supply.stock[:, None] - supply.lots.newer_units
            older = through_lot.max(axis=1, where=day[:, None] >= self.lot_expiry, initial=0)
        aged = supply.delivered(day + 1 - self.life_days)
        expired = np.where(day >= self.stock_expiry, aged, older)
        if not supply.dated:
            return expired
        stock, dated = supply.stock.clip(0), supply.dated.units.sum(axis=1)
        undated = (stock - dated).clip(0) * (day >= self.stock_expiry)
        of_stock = np.minimum(supply.dated.through_by(day) + undated, stock)
        return np.where(dated > 0, of_stock + aged - supply.stock, expired)


def daily_projection(shelf: InventoryProjection, demand: Demand, days: int) -> dict[str, Floats]:
    """Return one series' units on each of its first `days`, were demand to equal its mean.

    stock at the close = that of the day before + arriving - sold - spoiled

    The demand includes what is booked. That waits if it finds no stock, as some other demand may.
    """
    mornings = np.arange(days + 1)
    same = np.zeros(len(mornings), int)
    each_day = InventoryProjection(
        shelf.supply.take(same), shelf.arrival_days[same], shelf.cover_days[same],
        shelf.life_days[same].astype(float),
    )  # fmt: skip
    arrived, expired = each_day.supply.delivered(mornings), each_day.expired(mornings)
    asked = np.diff(demand.take(same).total_mean(mornings))
    booked = np.diff(each_day.supply.booked(mornings)[1:], prepend=0)
    sold, gone, waiting = np.zeros(days), np.zeros(days + 1), 0.0
    for day in range(days):
        start = max(gone[day], expired[day])
        waiting += booked[day]
        sold[day] = np.clip(arrived[day + 1] - start, 0, waiting + asked[day])
        short = waiting + asked[day] - sold[day]
        waiting = short - min(short, asked[day]) * (1 - shelf.backorder_share[0])
        gone[day + 1] = max(start + sold[day], expired[day + 1])
    return {
        "arriving": np.diff(arrived),
        "demand": asked + booked,
        "sold": sold,
        "spoiled": (np.diff(gone) - sold).round(9),
        "stock": (arrived - gone)[1:].clip(0).round(9),
    }


def scenarios_of(totals: Floats, demand: Demand) -> tuple[Floats, Floats]:
    """Return series by scenario: totals spread over the quantiles, and the same as counted."""
    scenarios = totals[:, _BAND] + np.diff(totals)[:, _BAND] * _WITHIN_BAND
    return scenarios, np.where(demand.whole_units[:, None], np.rint(scenarios), scenarios).clip(0)


def _lost_earlier(
    shelf: InventoryProjection, demand: Demand, totals: Floats, lumpiness: Floats
) -> Floats:
    """Return by how much each quantile of unmet demand is below that of demand less supply.

    Only this shift is taken from the scenarios. With ample stock it is exactly none, and the
    forecast's own quantiles come through untouched.
    """
    scenarios, counted = scenarios_of(totals, demand)
    unmet = shelf.play(demand, counted, lumpiness) + scenarios - counted
    plain = scenarios - shelf.supply.available(shelf.cover_days)[:, None]
    shift, moved = np.zeros(totals.shape), (abs(unmet - plain) > 1e-9).any(axis=1)
    shift[moved] = _quantiles(plain[moved]) - _quantiles(unmet[moved])
    return shift


def _split(totals: Floats, share: Floats, concentration: Floats, whole: Bools, step: int) -> Floats:
    """Return the part of each total that falls in a span with a `share` of the expected demand.

    variance = total * share * (1 - share) * (total + concentration) / (1 + concentration)

    That is the beta-binomial's. For goods sold by weight the counting noise drops out, which
    leaves the beta's. The draws come from a lattice: even, and the same for every series.
    """
    from scipy.special import ndtri

    turns, index = divmod(step, len(_STRIDES))
    lattice = (np.arange(totals.shape[1]) + 0.5) * _STRIDES[index] * (turns + 1) % 1
    draws = ndtri(lattice.clip(0.005, 0.995))
    scale = share * (1 - share).clip(0) / (1 + concentration)
    spread = np.sqrt(totals * (totals + (concentration * whole)[:, None]) * scale[:, None])
    part = totals * share[:, None] + spread * draws
    part[whole] = np.rint(part[whole])
    return np.asarray(np.clip(part, 0, totals))


def lumpiness_of(demand: Demand, totals: Floats, arrival_days: Ints, cover_days: Ints) -> Floats:
    """Return the variance per unit of mean that is neither counting noise nor error of level.

    variance / mean = counting noise + lumpiness + level error * mean, fitted on two spans
    """
    mean_short, mean_long = demand.total_mean(arrival_days), demand.total_mean(cover_days)
    long = variance(totals, demand) / np.maximum(mean_long, 1e-9)
    short = variance(demand.total_quantiles(arrival_days), demand) / np.maximum(mean_short, 1e-9)
    level_error = ((long - short) / np.maximum(mean_long - mean_short, 1e-9)).clip(0)
    noise = long - np.where(mean_short > 1e-9, level_error, 0) * mean_long
    return np.maximum(noise - demand.whole_units, 1e-6)


def _quantiles(scenarios: Floats) -> Floats:
    """Return the mean of the scenarios that fall in a narrow window of probability at each level.

    Unlike an interpolation between neighbours of unequal weight, that never rises when a scenario
    falls, so more stock cannot raise an order.
    """
    order = np.argsort(scenarios, axis=1, kind="stable")
    weights = SCENARIO_WEIGHTS[order]
    weighted = weights * np.take_along_axis(scenarios, order, axis=1)
    running = (np.pad(values.cumsum(axis=1), ((0, 0), (1, 0))) for values in (weights, weighted))
    ends = np.broadcast_to(_WINDOWS.ravel() - LEVELS[0], (len(scenarios), _WINDOWS.size))
    below, above = np.split(Curves(*running)(ends), 2, axis=1)
    return np.asarray((above - below) / (_WINDOWS[1] - _WINDOWS[0]))
