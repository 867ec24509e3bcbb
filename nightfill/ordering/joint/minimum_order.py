"""Minimum order values and fixed order costs: top up a supplier's basket, or wait."""

import numpy as np
import pandas as pd

from nightfill.ordering.joint.pack_steps import ranked, split_at
from nightfill.ordering.terms import BASKET_TERMS


def fill_baskets(lines: pd.DataFrame, steps: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the `STEPS` of packs that are ordered, and how each basket was decided.

    A basket is topped up to its minimum with the units that cost least to hold. Further units
    are added while they lower (order cost + top-up's holding) / value, which is the economic
    order quantity of all its products together. Waiting a cycle loses the proposal's gain, and
    puts that cost off by one of the cycles that the basket lasts. So it is ordered if

        gain >= (order cost + top-up's holding) / cycles
    """
    baskets = describe_baskets(lines)
    extra = ranked(steps[steps.extra & (steps.basket.map(baskets.proposed_value) > 0)])
    extra = split_at(extra, baskets.minimum - baskets.proposed_value)
    extra["loss"] = -extra.gain_rate * extra.units * extra.unit_cost

    before = extra.groupby("basket")[["money", "loss"]].cumsum() - extra[["money", "loss"]]
    value = extra.basket.map(baskets.proposed_value) + before.money
    cost_rate = (extra.basket.map(baskets.order_cost) + before.loss) / value
    pays = -extra.gain_rate < cost_rate
    # A cheaper tier must not take the basket back below its minimum.
    pays &= value + extra.money >= extra.basket.map(baskets.minimum)
    pays &= extra.basket.map(baskets.order_cost) > 0
    is_added = (extra.within | pays).groupby(extra.basket).cummin().astype(bool)
    # Customers' orders that are left behind must be able to reach the minimum again.
    left = (extra.money * ~is_added).groupby(extra.basket).transform("sum")
    top_up = extra[is_added | (extra.for_orders & (left < extra.basket.map(baskets.minimum)))]

    added = top_up.groupby("basket")[["money", "loss"]].sum().reindex(baskets.index, fill_value=0)
    value = (baskets.proposed_value + added.money).round(6)
    cycles = (value / baskets.cycle_value).where(baskets.cycle_value > 0, 1).clip(lower=1)
    # An order cost is no reason to stay below a `min_stock`.
    fixed = baskets.order_cost * (baskets.need_value == 0)
    baskets = baskets.assign(
        topped_up_value=value,
        ordering_cost=((fixed + added.loss) / cycles).round(6),
        waiting_cost=(baskets.gain + baskets.need_value).round(6),
    )
    worth_it = (baskets.waiting_cost >= baskets.ordering_cost) | (baskets.ordering_cost == 0)
    baskets["ordered"] = worth_it & (value >= baskets.minimum)
    kept = pd.concat([steps[~steps.extra], top_up[steps.columns]], ignore_index=True)
    return kept[baskets.ordered.reindex(kept.basket).to_numpy()], baskets


def describe_baskets(lines: pd.DataFrame) -> pd.DataFrame:
    """Return each basket's terms, the sums of its proposal, and the `cycles` that this lasts."""
    cycle_days = lines.cover_days - lines.lead_time_days
    money = lines.assign(
        proposed_value=lines.quantity * lines.unit_cost,
        need_value=np.minimum(lines.need, lines.quantity) * lines.unit_cost,
        cycle_value=lines.daily_demand * cycle_days * lines.unit_cost,
    ).groupby("basket")
    sums = money[["proposed_value", "need_value", "cycle_value", "gain"]].sum().round(6)
    terms = money[BASKET_TERMS].first().rename(columns={"min_order_value": "minimum"})
    cycles = (sums.proposed_value / sums.cycle_value).where(sums.cycle_value > 0, 0)
    return sums.join(terms).assign(cycles=cycles)
