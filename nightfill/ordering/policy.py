"""What each further unit of an order is worth, in money.

A unit that sells before the next delivery saves a lost sale. One that does not costs a cycle of
holding, and then takes the place of a unit of the next order. That fails when demand falls or
ends, because no next order is wanted. So a unit must also pay over each longer span, up to the
day on which it spoils or is written off:

    value(q, t) = shortage cost * P(q sells by t) - holding until it sells or t - write-off at t

A pack is bought if its units together pay over every one of these spans.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightfill.arrays import Bools, Floats, Ints
from nightfill.models.demand import LEVELS, Demand
from nightfill.ordering.curves import Curves
from nightfill.ordering.offers import Offers, in_packs
from nightfill.ordering.position import Supply
from nightfill.ordering.projection import Unmet, chance_of_selling, project
from nightfill.ordering.suppliers import LEAD_WEIGHTS
from nightfill.settings.ordering import Costs

LOOK_AHEAD_CYCLES = (1, 3, 9)
"""The longer spans end when so many more cycles' worth of demand is expected to have come."""
SURPLUS_SHARES = np.array([0.02, 0.08, 0.25, 0.6, 1.0])
"""Units far beyond the need are valued at these shares of what sells before a write-off."""
MOST_OVERLAPPING_ORDERS = 64


@dataclass(frozen=True)
class Valuation:
    """The value of each unit that an offer could deliver, by the unit's number in the order."""

    offers: Offers
    spans: list[Curves]
    """Over the cover, over each longer span, and last over the unit's life."""
    surplus: Curves
    """Of a unit that is bought before it is needed, and held until it is."""
    ideal: Floats
    """The units that pay, or that meet the service level, were there no packs."""
    last_day: Ints
    """The day on which what is unsold spoils, is discontinued or is written off."""
    written_off: Bools
    """Whether the last span reaches that day."""
    service_level: Floats
    unmet: Unmet

    def take(self, rows: Ints) -> "Valuation":
        """Return the valuation of some of the offers."""
        spans = [span.take(rows) for span in self.spans]
        return Valuation(
            self.offers.take(rows),
            spans,
            self.surplus.take(rows),
            self.ideal[rows],
            self.last_day[rows],
            self.written_off[rows],
            self.service_level[rows],
            self.unmet.take(rows),
        )

    @cached_property
    def quantity(self) -> Floats:
        """The best quantity that the supplier accepts."""
        by_cost = np.min([self._paying_packs(span) for span in self.spans], axis=0)
        to_target = self.offers.round_up(self.ideal / self.offers["fill_rate"])
        to_target = np.where(
            self.written_off, np.minimum(to_target, self._paying_packs(self.spans[-1])), to_target
        )
        return np.where(np.isnan(self.offers["service_target"]), by_cost, to_target)

    def gain(self, quantities: Floats) -> Floats:
        """Return the money expected to be saved against ordering nothing: offer by quantity."""
        fill_rate = self.offers["fill_rate"][:, None]
        units, best = quantities * fill_rate, self.quantity[:, None] * fill_rate
        needed = np.min([span.unit_total(np.minimum(units, best)) for span in self.spans], axis=0)
        early = self.surplus.unit_total(np.maximum(units, best)) - self.surplus.unit_total(best)
        gain: Floats = needed + early
        return gain

    def _paying_packs(self, span: Curves) -> Floats:
        """Return the quantity with the highest total value: one of the two around the last unit."""
        pack, fill_rate = self.offers["pack_size"], self.offers["fill_rate"]
        above = self.offers.round_up(span.last_positive() / fill_rate)
        below = (above - pack).round(9)
        below = np.where(below >= in_packs(self.offers["min_quantity"], pack), below, 0)
        totals = span.unit_total(np.column_stack([below, above]) * fill_rate[:, None])
        return np.where(totals[:, 1] > totals[:, 0], above, below)


def value_units(
    offers: Offers, demand: Demand, supply: Supply, costs: Costs, premium: Floats | float = 0.0
) -> Valuation:
    """Value the units of an order. `premium` is what each costs more than it would later."""
    arrival, cost = offers.days("lead_time_days"), offers["unit_cost"][:, None]
    expiry = np.minimum(arrival + offers["shelf_life_days"], offers["ends_in_days"])
    last_day = np.clip(expiry, arrival + 1, arrival + costs.write_off_days).astype(int)
    covers = np.minimum(offers.covers, last_day[:, None])
    cover = np.minimum(offers.days("cover_days"), last_day)
    ends = [np.minimum(end, last_day) for end in _span_ends(demand, arrival, cover, costs)]
    ends.append(np.where(expiry <= last_day, last_day, ends[-1]))

    unmet = project(demand, supply, arrival, cover, offers["shelf_life_days"])
    longer = [unmet.until(end) for end in ends]
    units = _unit_numbers(unmet.in_cover, longer[-1], _later_rate(demand) * costs.write_off_days)
    in_cover = _chance_in_cover(unmet, covers, units)

    # An offer that costs nothing is held, but its figures must stay finite.
    shortage, holding = offers["shortage_cost"][:, None].clip(1e-9), cost * costs.holding_rate / 365
    write_off, premium = cost * (1 - costs.salvage_share), np.reshape(premium, (-1, 1))
    cycle_days, wait_days = (cover - arrival)[:, None], _wait_days(demand, arrival, cover)[:, None]
    chance, day, held_days = in_cover, cover, cycle_days - in_cover * (cycle_days - wait_days)
    values = []
    for end, quantiles in zip(ends, longer, strict=True):
        by_end = np.maximum(chance, chance_of_selling(quantiles, units, demand))
        held_days = held_days + (1 - (chance + by_end) / 2) * (end - day)[:, None]
        chance, day = by_end, end
        waste = write_off * (1 - chance) * (end == last_day)[:, None]
        values.append(shortage * chance - holding * held_days - waste - premium)

    # Selling gains the shortage cost and the rest of the cycle's holding. A perishable unit also
    # bears this cycle's share of the risk that it spoils: its replacement will run the same risk.
    stake = shortage + holding * (cycle_days - wait_days)
    carrying = holding * cycle_days
    carrying = carrying / _fresh_share(
        carrying / stake, arrival - offers.days("order_in_days"), cycle_days
    )
    spoils = (expiry < offers["ends_in_days"]) | (cover == last_day)
    spoilage = waste * spoils[:, None] * np.minimum(1, cycle_days / np.maximum(held_days, 1e-9))
    values.insert(0, stake * in_cover - carrying - spoilage - premium)
    spans = [Curves(units, value) for value in values]

    target = offers["service_target"]
    to_target = Curves(units, in_cover - (1 - target[:, None])).last_positive()
    ideal = np.where(np.isnan(target), spans[0].last_positive(), to_target)
    service_level = np.where(np.isnan(target), (1 - carrying / stake).clip(0)[:, 0], target)

    # Beyond the last span, a surplus unit waits until demand has brought the stock down to it.
    ahead = (units - (ideal + demand.total_mean(day) - demand.total_mean(cover))[:, None]).clip(0)
    days_left = (last_day - day)[:, None]
    days_more = ahead / np.maximum(_later_rate(demand), 1e-9)[:, None] * (days_left > 0)
    lifetime = values[-1] - holding * np.minimum(days_more, days_left)
    lifetime -= write_off * (days_more > days_left)
    # No unit loses more than its cost, since it could be thrown away when it arrives.
    surplus = np.maximum(np.min([*values, lifetime], axis=0), -cost - premium)
    return Valuation(
        offers,
        spans,
        Curves(units, surplus),
        ideal,
        last_day,
        day == last_day,
        service_level,
        unmet,
    )


def _fresh_share(risk: Floats, lead_days: Ints, cycle_days: Ints) -> Floats:
    """Return the share of stock-outs that an extra unit prevents, rather than puts off.

    Orders already under way cannot make up for a run of high demand, so stock-outs come in runs,
    and a unit that sells in one cycle is missed in the next. With the covers of orders k cycles
    apart overlapping by r = 1 - k * cycle / (lead time + cycle), and z the normal score of `risk`:

        P(k) = P(stock-out k cycles after one) = Phi(-z * sqrt((1 - r) / (1 + r)))
        share = product over k of ((1 - P(k)) / (1 - risk)) ** (1 / k)

    With one order under way that is the chance of escaping a second stock-out, against the usual
    chance. The weights 1 / k are those of Spitzer's formula for a random walk's escape.
    """
    from scipy.special import ndtr, ndtri

    risk = risk.clip(1e-9, 0.5)
    cycles = (lead_days[:, None] + cycle_days) / cycle_days
    k = np.arange(1, min(MOST_OVERLAPPING_ORDERS, np.ceil(cycles.max(initial=1))))
    overlap = (1 - k / cycles).clip(0)
    again = ndtr(ndtri(risk) * np.sqrt((1 - overlap) / (1 + overlap)))
    share: Floats = (((1 - again) / (1 - risk)) ** (1 / k)).prod(axis=1, keepdims=True)
    return share.round(9)


def _span_ends(demand: Demand, arrival: Ints, cover: Ints, costs: Costs) -> list[Ints]:
    """Return the days by which some more cycles' demand is expected. The less sells, the later.

    Steady demand never gets as far as a write-off, however slow it is.
    """
    running, so_far = demand.daily_mean.cumsum(axis=1, dtype=float), demand.total_mean(cover)
    ends = []
    for cycles in LOOK_AHEAD_CYCLES:
        steady_days = np.minimum(cycles * (cover - arrival), costs.write_off_days // 4)
        wanted = so_far * (1 + steady_days / cover) * (1 - 1e-6) + 1e-9
        known_days = np.minimum((running < wanted[:, None]).sum(axis=1) + 1, running.shape[1])
        later_days = (wanted - running[:, -1]).clip(0) / np.maximum(_later_rate(demand), 1e-15)
        days = known_days + np.ceil(later_days.clip(max=costs.write_off_days + cover))
        ends.append(np.maximum(days.astype(int), cover))
    return ends


def _later_rate(demand: Demand) -> Floats:
    """Return the daily demand beyond the forecast's last day."""
    days = demand.daily_mean.shape[1]
    return demand.total_mean(days + 1) - demand.total_mean(days)


def _wait_days(demand: Demand, arrival: Ints, cover: Ints) -> Floats:
    """Return the nights that a unit which sells in its cycle spends on the shelf, on average."""
    nights = np.arange(demand.daily_mean.shape[1]) - arrival[:, None]
    sales = demand.daily_mean * ((nights >= 0) & (nights < (cover - arrival)[:, None]))
    total, evenly = sales.sum(axis=1, dtype=float), (cover - arrival - 1) / 2
    waited: Floats = np.divide((sales * nights).sum(axis=1), total, out=evenly, where=total > 0)
    return waited


def _unit_numbers(in_cover: Floats, in_life: Floats, sold_until_write_off: Floats) -> Floats:
    """Return the units whose value is worked out: densest where the chance of selling falls."""
    top = in_life[:, -1:].clip(0)
    marks = np.column_stack([
        in_cover[:, (LEVELS > 0.7) | (np.arange(len(LEVELS)) % 2 == 0)],
        in_life[:, 3::4],
        top + sold_until_write_off[:, None] * SURPLUS_SHARES,
    ])  # fmt: skip
    marks = np.pad(np.rint(np.sort(marks, axis=1)).clip(1), ((0, 0), (1, 0)), constant_values=1)
    rank = np.arange(marks.shape[1])
    distinct: Floats = np.maximum.accumulate(marks - rank, axis=1) + rank
    return distinct


def _chance_in_cover(unmet: Unmet, covers: Ints, units: Floats) -> Floats:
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
