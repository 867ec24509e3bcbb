"""Lot sizing: one line's quantity after packs, minimum order quantity, price tiers and limits.

Where rules collide the earlier wins: end of life, `max_stock`, pack and minimum, `min_stock`.
The guard cuts only what goes beyond all of these.
"""

from enum import IntFlag, auto

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.models.demand import LEVEL_WEIGHTS, quantile_at
from nightfill.ordering import schemas
from nightfill.ordering.policy.due_dates import booked_ahead
from nightfill.ordering.policy.guard import guard_room
from nightfill.ordering.policy.safety_stock import Valuation
from nightfill.ordering.sourcing.offers import Offers, in_packs, whole_packs

LEAST_FURTHER_GAIN = 1e-4
"""The share of its value that a series' second order on one day must gain."""


class Rule(IntFlag):
    """What can move a quantity away from forecast + safety stock - position."""

    NO_OFFER = auto()
    HELD = auto()
    NOT_ORDER_DAY = auto()
    END_OF_LIFE = auto()
    SERVICE_LEVEL = auto()
    SHELF_LIFE = auto()
    SLOW_TO_SELL = auto()
    SHORT_DELIVERIES = auto()
    GAP_COVER = auto()
    MIN_STOCK = auto()
    PACK = auto()
    MIN_QUANTITY = auto()
    PRICE_TIER = auto()
    MAX_STOCK = auto()
    SUPPLIER_MINIMUM = auto()
    ORDER_COST = auto()
    BUDGET = auto()
    DRAWS_ON_SOURCE = auto()
    OLD_STOCK_FIRST = auto()
    SOURCE_SHORT = auto()
    GUARD = auto()
    OWED = auto()
    LOAD = auto()

    def where(self, applies: Bools | pd.Series) -> Ints:
        """Return this flag where it applies, and 0 elsewhere."""
        return np.where(applies, self.value, 0)

    def moved(self, lines: pd.DataFrame) -> pd.Series:
        """Return whether this rule, or any of these, moved each line."""
        return lines.rule_flags & self.value > 0


def decide(valuation: Valuation, held: Bools) -> pd.DataFrame:
    """Return `LINES`: each offer's quantity, and the figures behind it."""
    offers, supply = valuation.offers, valuation.unmet.supply
    cover = offers.days("cover_days")
    position = supply.position(cover)
    need = offers.need(position)
    ended = offers["lead_time_days"] >= offers["ends_in_days"]
    can_order = offers.table.order_day.to_numpy() & ~held & ~ended

    paying = valuation.quantity * ~_is_negligible_repeat(valuation)
    wanted = np.maximum(paying, offers.round_up(need))
    room = np.where(can_order, largest_order(offers, position, offers["lead_time_days"]), 0)
    guard = guard_room(offers, supply, need)
    most = np.minimum(room, guard)
    allowed = np.minimum(wanted, most)
    guard_cut = (np.minimum(wanted, room) - allowed).round(9)
    quantity = _best_tier(valuation, allowed, most)

    ahead = booked_ahead(offers, supply)
    topped_up = largest_order(offers, position, offers["lead_time_days"], ahead)
    topped_up = np.where(can_order, np.minimum(topped_up, offers.round_up(guard + ahead)), 0)

    lines = offers.table.assign(
        need=need, wanted=wanted, most=topped_up, quantity=quantity,
        proposed=quantity, ended=ended, guard_cut=guard_cut, gap=False,
        **dict.fromkeys(schemas.BASKET_FIGURES, np.nan),
        unit_cost=offers.unit_cost(quantity[:, None])[:, 0],
        gain=gain_of(valuation, need, quantity[:, None])[:, 0],
        daily_demand=valuation.unmet.demand.total_mean(cover) / cover,
        booked=supply.booked(cover), expiring=supply.expiring(cover),
        **_arithmetic(valuation, position),
    )  # fmt: skip
    moved = _rules(valuation, need, wanted) | Rule.MAX_STOCK.where((most == room) & (room < wanted))
    moved |= Rule.PRICE_TIER.where(quantity > allowed) | Rule.GUARD.where(guard_cut > 0)
    barred = Rule.HELD.where(held) | Rule.END_OF_LIFE.where(ended)
    barred |= Rule.NOT_ORDER_DAY.where(~offers.table.order_day)
    return lines.assign(rule_flags=np.where(can_order, moved, barred))[schemas.LINES]


def _is_negligible_repeat(valuation: Valuation) -> Bools:
    """Return where today's order is already placed, and a second would gain next to nothing.

    A last pack that the first run only just declined could otherwise come back in a rerun.
    """
    offers, quantity = valuation.offers, valuation.quantity
    is_placed = offers.table.ordered_today.to_numpy() & np.isnan(offers["service_target"])
    if not is_placed.any():
        return np.zeros(len(offers), bool)
    least = LEAST_FURTHER_GAIN * quantity * offers["unit_cost"]
    return np.asarray(is_placed & (valuation.gain(quantity[:, None])[:, 0] < least))


def largest_order(
    offers: Offers, position: Floats, arrival_days: Floats | Ints, ahead: Floats | float = 0.0
) -> Floats:
    """Return the most that a line may have: tonight, in a buyer's edit, or in the plan."""
    most = whole_packs(headroom(offers, position, ahead).clip(0), offers["pack_size"])
    in_life = arrival_days < offers["ends_in_days"]
    return np.where(in_life & (most >= offers["min_quantity"]), most, 0)


def headroom(offers: Offers, position: Floats, ahead: Floats | float) -> Floats:
    """Return the units that `max_stock` allows. One of 0 allows what is owed or booked `ahead`."""
    room = np.nan_to_num(offers["max_stock"] - position, nan=np.inf, posinf=np.inf)
    return np.where(offers["max_stock"] == 0, offers.owed(position) + ahead, room)


def gain_of(valuation: Valuation, need: Floats, quantities: Floats) -> Floats:
    """Return the gain of some quantities. Each unit of the `need` counts as a lost sale."""
    offers = valuation.offers
    required = np.minimum(quantities, offers.round_up(need)[:, None])
    for_demand = valuation.gain(required)
    for_need = np.minimum(quantities, need[:, None]) * offers["shortage_cost"][:, None]
    return np.asarray(valuation.gain(quantities) + (for_need - for_demand).clip(0))


def _best_tier(valuation: Valuation, quantity: Floats, most: Floats) -> Floats:
    """Raise a quantity to a cheaper tier, where the saving exceeds the cost of the extra units."""
    offers = valuation.offers
    if offers.tier_units.shape[1] == 1:
        return quantity
    tiers = np.maximum(in_packs(offers.tier_units, offers["pack_size"][:, None]), quantity[:, None])
    options = np.where((tiers <= most[:, None]) & (quantity[:, None] > 0), tiers, quantity[:, None])
    prices = offers.unit_cost(options) * (1 + offers["duty_rate"][:, None])
    extra = options - quantity[:, None]
    gains = valuation.gain(options)
    holding = np.minimum(gains[:, :1] - gains, extra * prices[:, :1]).clip(0)
    best = np.argmax((options * (prices[:, :1] - prices) - holding).round(9), axis=1)
    return np.asarray(options[np.arange(len(options)), best])


def _arithmetic(valuation: Valuation, position: Floats) -> dict[str, Floats]:
    """Return the policy's result in a buyer's terms.

    ideal quantity = forecast + safety stock - position - demand lost before the arrival
    """
    unmet, supply = valuation.unmet, valuation.unmet.supply
    # The forecast that later orders have consumed still belongs to these days.
    consumed = supply.claimed(unmet.cover_days) - supply.booked(unmet.cover_days)
    forecast = unmet.demand.total_mean(unmet.cover_days) + consumed
    # This mean leans on the far tail, which the forecast does not. No more is lost than is asked.
    asked = unmet.demand.total_mean(valuation.offers.days("lead_time_days"))
    lost = (unmet.lost_earlier * LEVEL_WEIGHTS).sum(axis=1) + supply.expiring(unmet.cover_days)
    lost = np.minimum(lost, asked).round(2)
    at_level = quantile_at(unmet.in_cover, valuation.service_level)
    at_level = np.where(unmet.demand.whole_units, np.rint(at_level), at_level)
    shortfall = np.where(valuation.ideal > 0, valuation.ideal, at_level.clip(max=0))
    return {
        "position": position,
        "forecast": forecast,
        "forecast_days": unmet.cover_days,
        "safety_stock": shortfall + position + lost - forecast,
        "lost_before_arrival": lost,
        "ideal_quantity": valuation.ideal,
        "service_level": valuation.service_level,
    }


def _rules(valuation: Valuation, need: Floats, wanted: Floats) -> Ints:
    """Return the rules that lead from the ideal quantity to the one `wanted`."""
    offers: Offers = valuation.offers
    scaled = valuation.ideal / offers["fill_rate"]
    units = np.maximum(scaled, need)
    in_life = valuation.in_life.last_positive()
    by_target = ~np.isnan(offers["service_target"])
    cut = (in_life < valuation.ideal) & (wanted < scaled)

    ends = offers["ends_in_days"] <= valuation.last_day
    perishes = ~ends & (offers["lead_time_days"] + offers["shelf_life_days"] <= valuation.last_day)
    # A pack is refused for its waste if it would spoil in part, however well its first units sell.
    refused = (wanted == 0) & (valuation.ideal > 0) & (in_life < offers.round_up(units))
    rounded = ~np.isclose(wanted, np.where(cut, np.maximum(in_life, need), units), atol=0.999)
    for_need, supply = offers.round_up(need) > valuation.quantity, valuation.unmet.supply
    is_owed = need <= offers.owed(supply.position(offers.days("cover_days")))
    too_few = (units > 0) & (in_packs(units, offers["pack_size"]) < offers["min_quantity"])
    return (
        Rule.SERVICE_LEVEL.where(by_target & (valuation.ideal > 0))
        | Rule.SHELF_LIFE.where(perishes & (cut | refused))
        | Rule.END_OF_LIFE.where(ends & (cut | refused))
        | Rule.SLOW_TO_SELL.where(cut & ~perishes & ~ends)
        | Rule.SHORT_DELIVERIES.where((scaled >= valuation.ideal + 1) & (scaled > need))
        | Rule.MIN_STOCK.where(for_need & ~is_owed)
        | Rule.OWED.where(for_need & is_owed)
        | Rule.PACK.where(rounded & (offers["pack_size"] != 1))
        | Rule.MIN_QUANTITY.where(too_few)
    )
