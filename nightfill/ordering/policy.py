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
from nightfill.models.demand import Demand
from nightfill.ordering.curves import Curves
from nightfill.ordering.offers import Offers, in_packs
from nightfill.ordering.position import Supply
from nightfill.ordering.projection import Unmet
from nightfill.ordering.prospects import Prospects, Span, later_rate, prospects_of
from nightfill.settings.ordering import Costs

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


@dataclass(frozen=True)
class _Stakes:
    """What one unit costs, as columns: if it is lacking, held for a day, or written off."""

    shortage: Floats
    holding: Floats
    write_off: Floats


def value_units(
    offers: Offers, demand: Demand, supply: Supply, costs: Costs, premium: Floats | float = 0.0
) -> Valuation:
    """Value the units of an order. `premium` is what each costs more than it would later."""
    prospects = prospects_of(offers, demand, supply, costs.write_off_days)
    units, cost = prospects.units, offers["unit_cost"][:, None]
    stakes = _Stakes(
        # An offer that costs nothing is held, but its figures must stay finite.
        shortage=offers["shortage_cost"][:, None].clip(1e-9),
        holding=cost * costs.holding_rate / 365,
        write_off=cost * (1 - costs.salvage_share),
    )
    extra = np.reshape(premium, (-1, 1))
    in_cycle, implied_level = _value_in_cycle(offers, prospects, stakes)
    longer = [_value_over(span, prospects.last_day, stakes) for span in prospects.longer]
    spans = [Curves(units, value - extra) for value in (in_cycle, *longer)]

    target = offers["service_target"]
    to_target = Curves(units, prospects.cycle.chance - (1 - target[:, None])).last_positive()
    ideal = np.where(np.isnan(target), spans[0].last_positive(), to_target)
    in_life = longer[-1] - _cost_of_surplus(prospects, ideal, stakes)
    # No unit loses more than its cost, since it could be thrown away when it arrives.
    surplus = np.maximum(np.min([in_cycle, *longer, in_life], axis=0), -cost) - extra
    return Valuation(
        offers=offers,
        spans=spans,
        surplus=Curves(units, surplus),
        ideal=ideal,
        last_day=prospects.last_day,
        written_off=prospects.longer[-1].end == prospects.last_day,
        service_level=np.where(np.isnan(target), implied_level, target),
        unmet=prospects.unmet,
    )


def _value_in_cycle(offers: Offers, prospects: Prospects, stakes: _Stakes) -> tuple[Floats, Floats]:
    """Return the value of buying each unit now and not next time, and the service level implied.

    value = (shortage + holding saved by the sale) * P(sells) - cycle's holding / fresh share

    A perishable unit also bears the cycle's share of the risk that it spoils: only a share, as
    one bought next time would run the same risk.
    """
    arrival, cycle, life = offers.days("lead_time_days"), prospects.cycle, prospects.longer[-1]
    cycle_days, lead_days = (cycle.end - arrival)[:, None], arrival - offers.days("order_in_days")
    if_sold = stakes.shortage + stakes.holding * (cycle_days - prospects.wait_days)
    holding = stakes.holding * cycle_days
    holding = holding / _fresh_share(holding / if_sold, lead_days, cycle_days)

    perishes = arrival + offers["shelf_life_days"] <= prospects.last_day
    at_risk = perishes | (cycle.end == prospects.last_day)
    cycles_share = np.minimum(1, cycle_days / np.maximum(life.held_days, 1e-9))
    spoilage = stakes.write_off * (1 - life.chance) * cycles_share * at_risk[:, None]
    return if_sold * cycle.chance - holding - spoilage, (1 - holding / if_sold).clip(0)[:, 0]


def _value_over(span: Span, last_day: Ints, stakes: _Stakes) -> Floats:
    """Return the value of each unit up to the end of a span, were nothing more to be ordered."""
    waste = stakes.write_off * (1 - span.chance) * (span.end == last_day)[:, None]
    value: Floats = stakes.shortage * span.chance - stakes.holding * span.held_days - waste
    return value


def _cost_of_surplus(prospects: Prospects, ideal: Floats, stakes: _Stakes) -> Floats:
    """Return what each unit costs after the last span, until demand has made room for it."""
    demand, end = prospects.unmet.demand, prospects.longer[-1].end
    needed = ideal + demand.total_mean(end) - demand.total_mean(prospects.cycle.end)
    days = (prospects.units - needed[:, None]).clip(0) / later_rate(demand).clip(1e-9)[:, None]
    days_left = (prospects.last_day - end)[:, None]
    written_off = (days > days_left) & (days_left > 0)
    cost: Floats = stakes.holding * np.minimum(days, days_left) + stakes.write_off * written_off
    return cost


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
