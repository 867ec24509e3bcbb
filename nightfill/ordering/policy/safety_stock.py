"""Safety stock and the order-up-to level: a newsvendor's marginal analysis.

A unit that sells before the next delivery saves a lost sale, or a customer's wait. One that does
not costs a cycle of holding, and then takes the place of a unit of the next order. That fails when
demand falls or ends, which is just when the unit is left over. So each unit is followed through
its whole life:

    life cost = holding * nights on the shelf + write-off * P(unsold on its last day)

Its cost of obsolescence is the life cost less the holding at today's rate of sale, and it bears a
share of that in each cycle. A pack is bought if its units together pay over their cycle, and also
over their life if nothing more were ordered. The last unit that pays sets the order-up-to level.
Safety stock is that level less the forecast, and the critical ratio is the service level there.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightfill.core.arrays import ByRow, Floats, Ints
from nightfill.core.curves import Curves
from nightfill.history.windows import ratio
from nightfill.models.demand import LEVELS, Demand
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.inventory.projection import UnmetDemand, variance
from nightfill.ordering.policy.sell_through import DEPTH_LEVELS, SellThrough, Span, sell_through_of
from nightfill.ordering.sourcing.landed_cost import landed_cost
from nightfill.ordering.sourcing.offers import Offers, in_packs
from nightfill.settings.ordering import Costs

OBSOLESCENCE_DAYS = 15 * 364
"""Each day a unit bears its cost of obsolescence times its nights on the shelf, over this.

The longer a unit waits, the likelier it is that the need for it has gone before it sells. The
figure was chosen on many shops and periods. Half of it cost more where stock is cheap to hold,
and twice it raised the mean cost by 4%.
"""
CHANCE_MARGIN = 1.25
"""Counts whose variance is within this multiple of their mean vary by chance alone."""
RUN_DAYS = 7  # A surge of demand is taken to empty the shelf for up to a week.
MOST_OVERLAPPING_ORDERS = 64  # Bounds the work. The k-th order weighs only 1 / k.


@dataclass(frozen=True)
class Valuation(ByRow):
    """The value of each unit that an offer could deliver, by the unit's number in the order."""

    offers: Offers
    in_cycle: Curves
    """Of buying the unit now, and not with the next order."""
    in_life: Curves
    """Of the unit up to its last day, were nothing more to be ordered."""
    surplus: Curves
    """Of a unit that is bought before it is needed, and held until it is."""
    ideal: Floats
    """The units that pay, or that meet the service level, were there no packs."""
    last_day: Ints
    """The day on which what is unsold spoils, is discontinued or is written off."""
    service_level: Floats
    unmet: UnmetDemand

    @cached_property
    def quantity(self) -> Floats:
        """The best quantity that the supplier accepts."""
        to_target = self.offers.round_up(self.ideal / self.offers["fill_rate"])
        by_cost = np.isnan(self.offers["service_target"])
        wanted = np.where(by_cost, self._paying_packs(self.in_cycle), to_target)
        return np.asarray(np.minimum(wanted, self._paying_packs(self.in_life)))

    def gain(self, quantities: Floats) -> Floats:
        """Return the money expected to be saved against ordering nothing: offer by quantity."""
        fill_rate = self.offers["fill_rate"][:, None]
        units, best = quantities * fill_rate, self.quantity[:, None] * fill_rate
        spans = self.in_cycle, self.in_life
        needed = np.min([span.unit_total(np.minimum(units, best)) for span in spans], axis=0)
        early = self.surplus.unit_total(np.maximum(units, best)) - self.surplus.unit_total(best)
        return np.asarray(needed + early)

    def _paying_packs(self, span: Curves) -> Floats:
        """Return the quantity with the highest total value: one of the two around the last unit."""
        pack, fill_rate = self.offers["pack_size"], self.offers["fill_rate"]
        above = self.offers.round_up(span.last_positive() / fill_rate)
        below = (above - pack).round(9)
        below = np.where(below >= in_packs(self.offers["min_quantity"], pack), below, 0)
        totals = span.unit_total(np.column_stack([below, above]) * fill_rate[:, None])
        return np.where(totals[:, 1] > totals[:, 0], above, below)


@dataclass(frozen=True)
class UnitCosts:
    """What one unit costs, as columns: if it is lost, awaited or held for a day, or written off."""

    shortage: Floats
    waiting: Floats
    holding: Floats
    write_off: Floats

    def of_life(self, life: Span) -> Floats:
        """Return what each unit costs until it sells or is written off."""
        return self.holding * life.held_days + self.write_off * (1 - life.chance)


def value_units(
    offers: Offers, demand: Demand, supply: Supply, costs: Costs, premium: Floats | float = 0.0
) -> Valuation:
    """Value the units of an order. `premium` is what each costs more than it would later."""
    sell_through = sell_through_of(offers, demand, supply, costs.write_off_days)
    units, cost = sell_through.units, landed_cost(offers)[:, None]
    # An offer that costs nothing is held, but its figures must stay finite.
    shortage = offers["shortage_cost"][:, None].clip(1e-9)
    unit_costs = UnitCosts(
        shortage=shortage,
        waiting=shortage * costs.waiting_share_per_day,
        holding=cost * costs.holding_rate / 365,
        write_off=cost * (1 - costs.salvage_share),
    )
    extra = np.reshape(premium, (-1, 1))
    in_cycle, implied_level = _value_in_cycle(offers, sell_through, unit_costs)
    life_cost = unit_costs.of_life(sell_through.life)
    in_life = unit_costs.shortage * sell_through.life.chance - life_cost

    target = offers["service_target"]
    to_target = Curves(units, sell_through.cycle.chance - (1 - target[:, None])).last_positive()
    ideal = np.where(np.isnan(target), Curves(units, in_cycle - extra).last_positive(), to_target)
    early_cost = life_cost - Curves(units, life_cost)(ideal[:, None])
    early = unit_costs.shortage * sell_through.cycle.chance - early_cost
    # No unit loses more than its cost, since it could be thrown away when it arrives.
    surplus = np.maximum(np.min([in_cycle, in_life, early], axis=0), -cost) - extra
    return Valuation(
        offers=offers,
        in_cycle=Curves(units, in_cycle - extra),
        in_life=Curves(units, in_life - extra),
        surplus=Curves(units, surplus),
        ideal=ideal,
        last_day=sell_through.last_day,
        service_level=np.where(np.isnan(target), implied_level, target),
        unmet=sell_through.unmet,
    )


def _obsolescence(
    offers: Offers, sell_through: SellThrough, unit_costs: UnitCosts, units: Floats, life: Span
) -> Floats:
    """Return each unit's daily cost of obsolescence: of the risk that its demand goes away."""
    unmet, arrival = sell_through.unmet, offers.days("lead_time_days")
    cover = unmet.cover_days
    rate = np.maximum(unmet.demand.total_mean(cover) / cover, 1e-9)
    ahead_of_it = (unmet.supply.available(cover) - rate * arrival).clip(0)
    steady_days = (ahead_of_it[:, None] + units) / rate[:, None]
    steady_days = steady_days.clip(*((end - arrival)[:, None] for end in (cover, life.end)))
    excess = (unit_costs.of_life(life) - unit_costs.holding * steady_days).clip(0)
    return np.asarray(excess * life.held_days / OBSOLESCENCE_DAYS)


def _value_in_cycle(
    offers: Offers, sell_through: SellThrough, unit_costs: UnitCosts
) -> tuple[Floats, Floats]:
    """Return the value of buying each unit now and not next time, and the service level implied.

    value = (shortage + holding saved by the sale) * P(sells)
          - cycle's holding and obsolescence / share of stock-outs that it prevents

    A perishable unit also bears the cycle's share of the risk that it spoils: only a share, as
    one bought next time would run the same risk. For the customers who wait, the sale saves the
    days of their wait, and no stock-out is put off: their demand is never lost.
    """
    arrival, cycle, life = offers.days("lead_time_days"), sell_through.cycle, sell_through.life
    cycle_days, lead_days = (cycle.end - arrival)[:, None], arrival - offers.days("order_in_days")
    if_sold = unit_costs.shortage + unit_costs.holding * (cycle_days - sell_through.wait_days)
    waits, per_day = sell_through.backorder_share[:, None], unit_costs.waiting + unit_costs.holding
    if_sold, if_sold_at_depths = (
        (1 - waits) * if_sold + waits * per_day * days for days in sell_through.backorder_days
    )
    carrying, at_depths = (
        (unit_costs.holding + _obsolescence(offers, sell_through, unit_costs, *units)) * cycle_days
        for units in (
            (sell_through.units, life),
            (sell_through.depths, sell_through.life_at_depths),
        )
    )
    bearable = at_depths / if_sold_at_depths
    prevented_share = _prevented_share(_risk_taken(bearable), lead_days, cycle_days)
    prevented_share = _with_runs(prevented_share, sell_through.unmet, lead_days, cycle_days)
    prevented_share += waits * (1 - prevented_share)

    perishes = arrival + offers["shelf_life_days"] <= sell_through.last_day
    at_risk = perishes | (cycle.end == sell_through.last_day)
    cycles_share = np.minimum(1, cycle_days / np.maximum(life.held_days, 1e-9))
    spoilage = unit_costs.write_off * (1 - life.chance) * cycles_share * at_risk[:, None]
    level = (1 - _risk_taken(bearable / prevented_share)).clip(0)[:, 0]
    gain, carrying = if_sold * cycle.chance - spoilage, carrying / prevented_share
    # The rest of a pack comes with it whenever it is bought, so waiting saves no more on those
    # units than on the first one that does not pay. Their value over their life judges them.
    at_margin = np.minimum.accumulate(np.where(gain <= carrying, carrying, np.inf), axis=1)
    return gain - np.minimum(carrying, at_margin), level


def _with_runs(share: Floats, unmet: UnmetDemand, lead_days: Ints, cycle_days: Ints) -> Floats:
    """Lower the prevented share for overdispersed demand, whose stock-outs last several days.

    A bulk order or a rise of the level empties the shelf for `RUN_DAYS` on end, or until what was
    ordered since has come. A unit of safety stock saves one sale in all those days. If it counted
    once a day, a shop that orders daily would hold more than one that orders weekly.
    """
    demand, cover = unmet.demand, unmet.cover_days
    by_chance = CHANCE_MARGIN * demand.total_mean(cover) * demand.whole_units
    by_chance = ratio(by_chance, variance(demand.total_quantiles(cover), demand), 1).clip(max=1)
    run_days = np.minimum(RUN_DAYS, share * (lead_days[:, None] + cycle_days))
    return np.asarray(share * (cycle_days / run_days).clip(max=1) ** (1 - by_chance[:, None]))


def _risk_taken(bearable: Floats) -> Floats:
    """Return 1 - the critical ratio, given overage cost / underage cost at each depth of stock.

    The deeper the stock, the more its last unit costs. So the ratio is read at the depth where it
    equals the chance of a stock-out.
    """
    shortfall = np.maximum.accumulate(bearable - (1 - LEVELS[DEPTH_LEVELS]), axis=1)
    return Curves(shortfall, bearable)(np.zeros((len(bearable), 1)))


def _prevented_share(risk: Floats, lead_days: Ints, cycle_days: Ints) -> Floats:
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
