"""Sell-through: each unit's chance of selling and its time on the shelf, up to its write-off."""

from dataclasses import dataclass

import numpy as np

from nightfill.core.arrays import Floats, Ints
from nightfill.history.windows import ratio
from nightfill.models.demand import LEVELS, Demand
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.inventory.projection import UnmetDemand, chance_of_selling, project
from nightfill.ordering.policy.due_dates import booked_ahead
from nightfill.ordering.policy.waiting import days_waited
from nightfill.ordering.sourcing.lead_time_learning import LEAD_WEIGHTS
from nightfill.ordering.sourcing.offers import Offers

LIFE_STEPS = 6
"""A unit is followed to days that grow in equal ratios, from one more cycle to its last day."""
DEPTH_LEVELS = np.searchsorted(LEVELS, [0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.975, 0.99, 0.999])
"""The service levels at which the last unit of the stock is followed too."""
SURPLUS_SHARES = np.array([0.02, 0.08, 0.25, 0.6, 1.0])
"""Units far beyond the need are valued at these shares of what sells before a write-off."""
UNITS_FOR_LATENESS = 10  # Points on the curve among the units that only a late order would need.


@dataclass(frozen=True)
class Span:
    """What becomes of each unit from its arrival up to a day."""

    end: Ints
    chance: Floats
    """Offer by unit: that it sells."""
    held_days: Floats
    """Offer by unit: the nights that it is expected to spend on the shelf."""

    def continued(self, end: Ints, chance: Floats) -> "Span":
        """Return the span up to a later day, by which each unit has this `chance` of selling."""
        chance = np.maximum(self.chance, chance)
        unsold_days = (1 - (self.chance + chance) / 2) * (end - self.end)[:, None]
        return Span(end, chance, self.held_days + unsold_days)


@dataclass(frozen=True)
class SellThrough:
    """The sell-through of the units of an order, for each of some offers."""

    units: Floats
    """Offer by unit: the number in the order of each unit that is worked out."""
    cycle: Span
    """Until the next order arrives."""
    life: Span
    """Until the last day."""
    depths: Floats
    """Offer by `DEPTH_LEVELS`: the unit that would reach each. Below 1 it is already in stock."""
    life_at_depths: Span
    wait_days: Floats
    """The nights on the shelf of a unit that sells in its cycle."""
    last_day: Ints
    """The day on which what is unsold spoils, is discontinued or is written off."""
    unmet: UnmetDemand
    backorder_share: Floats
    """None wait where no order follows."""
    backorder_days: tuple[Floats, Floats]
    """For the `units` and the `depths`: the days that a customer who asks for it would wait."""


def sell_through_of(
    offers: Offers, demand: Demand, supply: Supply, write_off_days: int
) -> SellThrough:
    """Return the sell-through of an order placed on each offer's next order day."""
    arrival = offers.days("lead_time_days")
    expiry = np.minimum(arrival + offers["shelf_life_days"], offers["ends_in_days"])
    last_day = np.clip(expiry, arrival + 1, arrival + write_off_days).astype(int)
    covers = np.minimum(offers.covers, last_day[:, None])
    cover = np.minimum(offers.days("cover_days"), last_day)
    later_days = np.geomspace(cover - arrival, np.maximum(last_day - cover, 1), LIFE_STEPS)
    ends = np.minimum(cover + np.maximum.accumulate(later_days.round().astype(int)), last_day)

    share = offers.backorder_share
    unmet = project(demand, supply, arrival, cover, offers["shelf_life_days"], share)
    by_end = [unmet.until(end) for end in ends]
    if_late = unmet.until(covers[:, -1])
    beyond = by_end[-1][:, -1:].clip(0) + np.outer(
        demand.later_rate * write_off_days, SURPLUS_SHARES
    )
    if (ahead := booked_ahead(offers, supply)).any():
        # The last booked unit is sure to sell, and the next may never.
        last_booked = ahead + (-supply.position(cover)).clip(0)
        beyond[:, 0] = np.where(ahead > 0, last_booked - 1, beyond[:, 0])
    units = _unit_numbers(unmet.in_cover, if_late, by_end[-1], beyond)

    cycle_days, wait_days = (cover - arrival)[:, None], _wait_days(demand, arrival, cover)[:, None]

    def follow(numbers: Floats) -> tuple[Span, Span]:
        chance = _chance_in_cover(unmet, covers, numbers)
        cycle = life = Span(cover, chance, cycle_days - chance * (cycle_days - wait_days))
        for end, quantiles in zip(ends, by_end, strict=True):
            life = life.continued(end, chance_of_selling(quantiles, numbers, demand))
        return cycle, life

    depths = unmet.in_cover[:, DEPTH_LEVELS] + 0.5
    (cycle, life), at_depths = follow(units), follow(depths)
    share = share * (offers["cover_days"] < offers["ends_in_days"])
    waited = np.ones((len(units), units.shape[1] + depths.shape[1]))
    if (rows := np.flatnonzero(share)).size:
        numbers = np.hstack([units, depths])[rows]
        days = days_waited(unmet.take(rows), arrival[rows], covers[rows], numbers)
        waited[rows] = ratio(days, np.hstack([cycle.chance, at_depths[0].chance])[rows], 1).clip(1)
    backorder_days = waited[:, : units.shape[1]], waited[:, units.shape[1] :]
    return SellThrough(
        units, cycle, life, depths, at_depths[1], wait_days, last_day, unmet, share, backorder_days
    )


def _wait_days(demand: Demand, arrival: Ints, cover: Ints) -> Floats:
    """Return the nights that a unit which sells in its cycle spends on the shelf, on average."""
    nights = np.arange(demand.daily_mean.shape[1]) - arrival[:, None]
    sales = demand.daily_mean * ((nights >= 0) & (nights < (cover - arrival)[:, None]))
    total, evenly = sales.sum(axis=1, dtype=float), (cover - arrival - 1) / 2
    return np.asarray(np.divide((sales * nights).sum(axis=1), total, out=evenly, where=total > 0))


def _unit_numbers(in_cover: Floats, if_late: Floats, in_life: Floats, beyond: Floats) -> Floats:
    """Return the units whose value is worked out: densest where the chance of selling falls."""
    marks = np.column_stack([
        in_cover[:, (LEVELS > 0.7) | (np.arange(len(LEVELS)) % 2 == 0)],
        # The tail bends sharply. With its corners cut, a rerun could add a declined pack.
        in_cover[:, LEVELS > 0.98] - 1,
        np.linspace(in_cover[:, -1], if_late[:, -1], UNITS_FOR_LATENESS, axis=1),
        in_life[:, 3::4],
        beyond,
    ])  # fmt: skip
    # The first unit past each quantile: up to the next one, the chance falls in a straight line.
    marks = np.ceil(np.sort(marks, axis=1) + 0.5).clip(1)
    marks = np.pad(marks, ((0, 0), (1, 0)), constant_values=1)
    rank = np.arange(marks.shape[1])
    return np.asarray(np.maximum.accumulate(marks - rank, axis=1) + rank)


def _chance_in_cover(unmet: UnmetDemand, covers: Ints, units: Floats) -> Floats:
    """Return the chance that each unit sells before the next order comes, however late that is."""
    chance = chance_of_selling(unmet.in_cover, units, unmet.demand)
    rows = np.flatnonzero(covers[:, 0] < covers[:, -1])
    if rows.size:
        uncertain = unmet.take(rows)
        chance[rows] = sum(
            weight * chance_of_selling(uncertain.until(days), units[rows], uncertain.demand)
            for weight, days in zip(LEAD_WEIGHTS, covers[rows].T, strict=True)
        )
    return chance
