"""Joint replenishment in the plan: minimum order values, order costs, loads and budgets.

Tonight's rules rank packs by their value, which the plan does not have for later days. So it is
first rolled without these rules, and what the shop would spend each day tells how they bind.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats
from nightfill.history.windows import ratio
from nightfill.ordering.joint.budgets import counted, period_of, spent_so_far
from nightfill.ordering.joint.joint_replenishment import couples_lines
from nightfill.ordering.plan.start import GROUP, PlanStart
from nightfill.ordering.sourcing.basket_costs import economic_order_value
from nightfill.ordering.sourcing.timetable import Timetable
from nightfill.ordering.terms import BASKET, BASKET_TERMS, look_up
from nightfill.settings.ordering import Budget, Costs

SPARE_DAYS = 28
"""A timetable goes on for so long after the plan, to show how long its last orders must last."""
DUE_SHARE = 0.1
"""A load is due once this share of it is wanted. For less, the night's rules mostly wait."""


@dataclass(frozen=True)
class JointLimits:
    """What the whole shop's spending allows a shard. Its tables have a column for each day."""

    order_days: pd.DataFrame | None = None
    """By basket: whether it may be ordered. An absent basket may always be."""
    funded: pd.DataFrame | None = None
    """By `GROUP`: the multiple of its orders that the budgets can pay for."""
    fill: pd.Series | None = None
    """By basket: how full its loads usually are."""

    def fill_of(self, rows: pd.DataFrame) -> Floats:
        """Return the usual fill of each row's basket."""
        if self.fill is None:
            return np.ones(len(rows))
        return np.asarray(self.fill.reindex(pd.MultiIndex.from_frame(rows[BASKET]), fill_value=1.0))

    def thin_out(self, table: Timetable) -> Timetable:
        """Return a timetable with only the order days that are used. Tonight's stays as it is."""
        if self.order_days is None:
            return table
        baskets = pd.MultiIndex.from_frame(table.routes[BASKET])
        allowed = self.order_days.reindex(baskets, fill_value=True).to_numpy(bool).T
        allowed = allowed | table.routes.transfer.to_numpy(bool)
        days = np.arange(len(allowed))[:, None]
        used = np.where(allowed & (table.ordered == days), days, days[-1])
        order = np.minimum.accumulate(used[::-1])[::-1]
        following = np.take_along_axis(order, np.minimum(order + 1, days[-1]), axis=0)

        ordered, arrives, lasts_until = (
            np.take_along_axis(usual, order, axis=0)
            for usual in (table.ordered, table.arrives, table.lasts_until)
        )
        lasts_until = np.maximum(lasts_until, np.take_along_axis(table.arrives, following, axis=0))
        ordered[0], arrives[0] = table.ordered[0], table.arrives[0]
        lasts_until[0] = table.lasts_until[0]
        return replace(table, ordered=ordered, arrives=arrives, lasts_until=lasts_until)

    def most(self, start: PlanStart, wanted: Floats) -> Floats:
        """Return the most that each line can have of what is `wanted`: day by line."""
        assert self.funded is not None
        groups = pd.MultiIndex.from_frame(start.lines.table[GROUP])
        multiple = self.funded.reindex(groups, fill_value=np.inf).to_numpy(float).T
        free = np.isinf(multiple) | start.lines.table.transfer.to_numpy()
        return np.where(free, np.inf, np.where(free, 0, multiple) * wanted)


def limits_of(
    spending_under: Callable[[JointLimits], pd.DataFrame],
    day: date,
    suppliers: pd.DataFrame,
    costs: Costs,
    budgets: tuple[Budget, ...],
    so_far: pd.DataFrame,
) -> JointLimits:
    """Return a shop's limits. Baskets cost one more roll of the plan, and so do budgets.

    `spending_under` returns `table.daily_spending`, and `so_far` is the spending to date.
    """
    limits = JointLimits()
    if couples_lines(suppliers, ()):
        limits = _basket_limits(spending_under(limits), suppliers, costs.holding_rate)
    if budgets:
        spent = spending_under(limits)["value"]
        limits = replace(limits, funded=_funded(spent, day, suppliers, budgets, so_far))
    return limits


def _basket_limits(
    spent: pd.DataFrame, suppliers: pd.DataFrame, holding_rate: float
) -> JointLimits:
    """Return the days on which each basket is ordered, given what each `GROUP` wants on each day.

    An order takes in the following days' needs until it is worth the supplier's minimum, and about
    its economic order value. Freight raises that as far as one full load.
    """
    sums = spent.groupby(BASKET).sum()
    baskets, freight = sums["value"], sums["freight"].sum(axis=1).to_numpy()
    terms = look_up(suppliers, baskets.index.to_frame().supplier)
    wanted, days = baskets.to_numpy(), baskets.shape[1]
    minimum, order_cost, load_cost = terms[BASKET_TERMS].fillna(0).to_numpy(float).T
    economic, with_freight = (
        economic_order_value(cost, wanted.mean(axis=1), holding_rate)
        for cost in (order_cost, order_cost + load_cost)
    )
    load_value = ratio(load_cost * wanted.sum(axis=1), freight, 0)
    economic = np.maximum(economic, np.minimum(with_freight, load_value))
    lot = np.max(
        [minimum, economic, ratio(wanted.sum(axis=1), (wanted > 0).sum(axis=1), 0)], axis=0
    )
    shipped = np.minimum(lot, wanted.sum(axis=1))
    fill = pd.Series(ratio(shipped, load_value, 1).clip(max=1), baskets.index)

    wanted = np.hstack([wanted, wanted[:, -SPARE_DAYS:]])
    used: Bools = np.ones(wanted.shape, bool)
    value, due_value = np.full(len(wanted), np.inf), DUE_SHARE * lot * (load_value > 0)
    wanted_so_far = np.cumsum(wanted, axis=1) - wanted[:, :1]
    for day in range(1, days + SPARE_DAYS):
        full = (value >= minimum) & (value + wanted[:, day] / 2 >= economic)
        used[:, day] = full & (wanted[:, day] > 0) & (wanted_so_far[:, day] >= due_value)
        value = np.where(used[:, day], 0, value) + wanted[:, day]
    order_days = pd.DataFrame(used, baskets.index)[(minimum > 0) | (economic > 0)]
    return JointLimits(order_days, fill=fill[load_value > 0])


def _funded(
    spent: pd.DataFrame,
    first: date,
    suppliers: pd.DataFrame,
    budgets: tuple[Budget, ...],
    so_far: pd.DataFrame,
) -> pd.DataFrame | None:
    """Return the multiple of each `GROUP`'s orders on each day that its budgets can pay for.

    The period that the plan ends in has the share of its amount that is paced until then. A budget
    that never runs out limits nothing.
    """
    dates = [first + timedelta(day) for day in range(spent.shape[1])]
    funded = np.full(spent.shape, np.inf)
    groups = spent.index.to_frame(index=False)
    groups["deposit_share"] = look_up(suppliers, groups.supplier).deposit_share.fillna(0)
    for budget in budgets:
        share = counted(budget, groups).to_numpy()
        own, daily = share > 0, share @ spent.to_numpy()
        gone_days, period_days = np.array([period_of(budget, day) for day in dates]).T
        period = np.r_[0, np.cumsum(gone_days[1:] == 0)]
        left = np.full(period[-1] + 1, budget.amount)
        left[-1] *= (gone_days[-1] + 1) / period_days[-1]
        left[0] -= spent_so_far(budget, first, so_far) + daily[0]
        wanted = np.bincount(period[1:], daily[1:], len(left))
        multiple = np.divide(left.clip(0), wanted, out=np.ones(len(left)), where=wanted > 0)
        if (multiple < 1).any():
            funded[own] = np.minimum(funded[own], multiple[period])
    return None if np.isinf(funded).all() else pd.DataFrame(funded, spent.index)
