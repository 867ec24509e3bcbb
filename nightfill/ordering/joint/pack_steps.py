"""Each line split into steps of packs, so that minimums and budgets can rank them across lines."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.ordering import schemas
from nightfill.ordering.policy.constraints import gain_of
from nightfill.ordering.policy.due_dates import booked_ahead
from nightfill.ordering.policy.safety_stock import Valuation
from nightfill.ordering.sourcing.offers import in_packs

STEPS_UP_TO_PROPOSAL, STEPS_BEYOND_PROPOSAL = 10, 14  # So a line of any size has few rows to rank.
TOP_UP_DAYS = 365  # An order cost or a load never makes an order last more than a further year.


def steps_of(valuation: Valuation, lines: pd.DataFrame) -> pd.DataFrame:
    """Return the `STEPS` of `lines`, up to each one's quantity and on to a possible top-up.

    A line's `gain_rate` never rises, so ranking keeps its steps in order.
    """
    offers = valuation.offers
    pack, quantity = offers["pack_size"][:, None], lines.quantity.to_numpy()[:, None]
    smallest = offers.round_up(np.full(len(offers), 1e-6))[:, None]
    ahead = booked_ahead(offers, valuation.unmet.supply)
    all_booked = np.where(ahead > 0, offers.round_up(lines.need.to_numpy() + ahead), 0)[:, None]
    top = quantity + _most_extra(lines, offers.tier_costs.min(axis=1), ahead)[:, None]
    top = np.minimum(in_packs(top, pack), lines.most.to_numpy()[:, None])
    growth = np.linspace(0, 1, STEPS_BEYOND_PROPOSAL)
    tiers = in_packs(offers.tier_units, pack)
    edges = np.column_stack([
        smallest,
        lines.need,
        np.minimum(all_booked, top),
        quantity * np.linspace(0, 1, STEPS_UP_TO_PROPOSAL + 1),
        quantity + pack * np.maximum((top - quantity) / pack, 1) ** growth,
        # The pack that reaches a tier reprices the whole line, so it is a step of its own.
        tiers - pack,
        tiers,
    ])  # fmt: skip
    edges = in_packs(edges, pack)
    edges = np.sort(np.where((edges >= smallest) & (edges <= top), edges, 0), axis=1)

    unit_cost = offers.unit_cost(edges)
    units, money = np.diff(edges), np.diff(edges * unit_cost)
    gain = np.diff(gain_of(valuation, lines.need.to_numpy(), edges))
    real, extra = units > 0, edges[:, 1:] > quantity
    rate = np.divide(gain, units * unit_cost[:, 1:], out=np.full(units.shape, np.inf), where=real)
    rate = np.minimum.accumulate(np.where(extra & real, rate.clip(max=0), rate), axis=1)
    row, step = np.nonzero(real)
    return pd.DataFrame(
        {
            "line": lines.index.to_numpy()[row],
            "step": step,
            "units": units[real],
            "part": np.where(edges[:, :-1] == 0, units, pack)[real],
            "unit_cost": unit_cost[:, 1:][real],
            "money": money[real].round(6),
            "gain_rate": rate[real].round(9),
            "extra": extra[real],
            "for_orders": (edges[:, 1:] <= all_booked)[real],
        }
    )[schemas.STEPS]


def ranked(steps: pd.DataFrame) -> pd.DataFrame:
    """Return steps with the best first. Lines must be numbered in the order of their keys."""
    return steps.sort_values(["gain_rate", "line", "step"], ascending=[False, True, True])


def split_at(steps: pd.DataFrame, target: pd.Series) -> pd.DataFrame:
    """Mark as `within` the first steps of each `basket`, until their money reaches its target.

    The step that gets there is split in two, so that no more of it is marked than is needed.
    """
    lacking = steps.basket.map(target) - steps.groupby("basket").money.cumsum() + steps.money
    lacking = lacking.round(6)
    reached = (lacking <= 0).groupby(steps.basket).cummax()
    parts = (steps.units / steps.part).round()
    needed = np.ceil((lacking / steps.money * parts).round(6)).clip(0, parts)
    needed = needed.where(lacking < steps.money, parts).mask(reached, 0)
    within, beyond = portion(steps, needed / parts), portion(steps, 1 - needed / parts)
    beyond = beyond.assign(within=False, step=beyond.step + 0.5 * beyond.index.isin(within.index))
    both = pd.concat([within.assign(within=True), beyond], ignore_index=True)
    return ranked(both)


def portion(steps: pd.DataFrame, shares: Floats) -> pd.DataFrame:
    """Return a share of each step, leaving out those of which nothing remains."""
    scaled = steps.assign(units=(steps.units * shares).round(9), money=steps.money * shares)
    return scaled[scaled.units > 0]


def _most_extra(lines: pd.DataFrame, lowest_cost: Floats, ahead: Floats) -> Floats:
    """Return the most that a top-up could add: the whole minimum, or a year's demand.

    What is booked `ahead` comes on top of that demand.
    """
    for_minimum = lines.min_order_value / lowest_cost.clip(1e-9)
    for_fixed_cost = lines.daily_demand * TOP_UP_DAYS * (lines.order_cost + lines.load_cost > 0)
    extra = np.maximum(for_minimum, for_fixed_cost + ahead)
    extra = np.maximum(extra, lines.min_quantity * (extra > 0))
    # A gap line that could not fill its own load would call for another one a few days later.
    may_grow = ~lines.gap | (lines.load_cost > 0)
    in_use = ((lines.daily_demand > 0) | (lines.quantity > 0) | (ahead > 0)) & may_grow
    return np.asarray(extra.where(in_use, 0))
