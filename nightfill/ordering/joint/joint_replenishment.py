"""Joint replenishment: minimum order values, order costs and budgets, which tie lines together."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.ordering import schemas
from nightfill.ordering.joint.budgets import allowances, covered, keep_to_budgets
from nightfill.ordering.joint.minimum_order import fill_baskets
from nightfill.ordering.policy.constraints import Rule
from nightfill.ordering.terms import BASKET
from nightfill.settings.ordering import Budget


def as_settled(lines: pd.DataFrame, changes: pd.DataFrame) -> pd.DataFrame:
    """Return `lines` with the `changes` from `settle`, which may concern only some of them."""
    changes = changes.reindex(lines.index)
    revised = {
        column: changes[column].fillna(lines[column]).astype(lines[column].dtype)
        for column in changes.columns
    }
    return lines.assign(**revised)


def couples_lines(suppliers: pd.DataFrame, budgets: tuple[Budget, ...]) -> bool:
    """Return whether a shop has any minimum order value, order cost or budget."""
    return bool(budgets or (suppliers[["min_order_value", "order_cost"]] > 0).any(axis=None))


def coupled(lines: pd.DataFrame, budgets: tuple[Budget, ...]) -> pd.Series:
    """Return whether each line's quantity may depend on those of others."""
    has_terms = (lines.min_order_value > 0) | (lines.order_cost > 0)
    return (lines.most > 0) & ~lines.transfer & (has_terms | bool(budgets))


def settle(
    day: date,
    lines: pd.DataFrame,
    steps: pd.DataFrame,
    budgets: tuple[Budget, ...],
    spending: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Meet minimums and budgets by ranking packs. `lines` must hold whole baskets and budgets.

    Return each line's new quantity, cost, gain, rules and `BASKET_FIGURES`, and the `BUDGETS`.
    """
    lines = lines[schemas.COUPLED_LINES].sort_values([*BASKET, "sku", "gap"])
    names = lines.index
    lines = lines.reset_index(drop=True).assign(basket=lambda rows: rows.groupby(BASKET).ngroup())
    steps = steps.assign(line=names.get_indexer(steps.line)).query("line >= 0")
    steps = steps.assign(basket=lines.basket.to_numpy()[steps.line])

    filled, baskets = fill_baskets(lines, steps)
    allowance = allowances(budgets, day, lines, spending)
    funded = keep_to_budgets(budgets, allowance.allowed.to_numpy(), lines, filled)

    before_budget, quantity = (_total(kept.units, kept, lines) for kept in (filled, funded))
    basket = baskets.iloc[lines.basket].set_axis(lines.index)
    moved = (before_budget < lines.quantity) | (quantity > lines.quantity)
    too_small = basket.proposed_value < basket.minimum
    last_step = funded.sort_values("step").groupby("line").unit_cost.last()
    changes = basket[schemas.BASKET_FIGURES].assign(
        quantity=quantity,
        unit_cost=last_step.reindex(lines.index).fillna(lines.unit_cost),
        gain=_total(funded.gain_rate * funded.units * funded.unit_cost, funded, lines),
        rule_flags=lines.rule_flags
        | Rule.SUPPLIER_MINIMUM.where(moved & too_small)
        | Rule.ORDER_COST.where(moved & ~too_small)
        | Rule.BUDGET.where(quantity < np.minimum(before_budget, lines.quantity)),
    )
    ordered = [
        funded.money[covered(budget, lines).to_numpy()[funded.line]].sum() for budget in budgets
    ]
    return changes.set_axis(names), allowance.assign(ordered=np.round(ordered, 6))


def _total(values: pd.Series, steps: pd.DataFrame, lines: pd.DataFrame) -> pd.Series:
    return values.groupby(steps.line).sum().round(6).reindex(lines.index, fill_value=0.0)
