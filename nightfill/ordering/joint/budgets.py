"""Budgets: paced over their period, and spent on the packs that earn most for the money."""

import calendar
from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.ordering import schemas
from nightfill.ordering.joint.pack_steps import portion, ranked, split_at
from nightfill.settings.ordering import Budget

SCOPES = ("category", "supplier", "location")


def covered(budget: Budget, rows: pd.DataFrame) -> pd.Series:
    """Return whether each row falls under a budget."""
    return (rows[list(scope := scope_of(budget))] == list(scope.values())).all(axis=1)


def counted(budget: Budget, rows: pd.DataFrame) -> pd.Series:
    """Return the share of each row's value that a budget counts."""
    return covered(budget, rows) * (rows.deposit_share if budget.counts == "deposits" else 1.0)


def spent_so_far(budget: Budget, day: date, spending: pd.DataFrame) -> float:
    """Return the value ordered under a budget in its current period."""
    in_period = spending.ordered_day >= -period_of(budget, day)[0]
    return float((spending.value * counted(budget, spending))[in_period].sum())


def allowances(
    budgets: tuple[Budget, ...], day: date, lines: pd.DataFrame, spending: pd.DataFrame
) -> pd.DataFrame:
    """Return what each budget has `spent` in its period, and what it has `allowed` today.

    allowed = amount * share of the period gone by the next chance to order - spent

    So a supplier with one order day a week gets the week's money on that day.
    """
    rows = []
    for budget in budgets:
        gone_days, period_days = period_of(budget, day)
        spent = spent_so_far(budget, day, spending)
        value = lines.quantity * lines.unit_cost * counted(budget, lines)
        until = np.minimum(gone_days + lines.next_order_days, period_days)
        paced_days = np.average(until, weights=value) if value.sum() > 0 else gone_days + 1
        allowed = max(budget.amount * paced_days / period_days - spent, 0)
        name = ", ".join(f"{key} {text}" for key, text in scope_of(budget).items()) or "the shop"
        name += " (deposits)" * (budget.counts == "deposits")
        rows.append((name, budget.period, budget.amount, round(spent, 6), round(allowed, 6), 0.0))
    return pd.DataFrame(rows, columns=schemas.BUDGETS).astype(schemas.empty(schemas.BUDGETS).dtypes)


def keep_to_budgets(
    budgets: tuple[Budget, ...], allowed: Floats, lines: pd.DataFrame, steps: pd.DataFrame
) -> pd.DataFrame:
    """Return the steps that fit every budget and leave no basket under its minimum."""
    minimum = lines.groupby("basket").min_order_value.first()
    shares = [counted(budget, lines).to_numpy() for budget in budgets]
    # The narrow budgets go first, so that a wide one does not fund what they would cut.
    order = np.argsort([(share > 0).sum() for share in shares], kind="stable")
    settled = False
    # A cut can take a line out of its price tier, which costs money in a budget already met.
    while not settled:
        settled = True
        for index in order:
            share = shares[index][steps.line]
            if round(steps.money @ share, 6) > allowed[index]:
                others = steps[share == 0]
                lacking = minimum.sub(others.groupby("basket").money.sum(), fill_value=0)
                under = steps[share > 0]
                lacking *= pd.Series(shares[index]).groupby(lines.basket).max()
                funded = _bundled(_scaled(under, shares[index]), lacking)
                funded = _scaled(_best_within(funded, allowed[index]), shares[index], -1)
                steps = pd.concat([others, funded[steps.columns]], ignore_index=True)
                value = steps.groupby("basket").money.transform("sum").round(6)
                steps, settled = steps[value >= steps.basket.map(minimum)], False
    return steps


def _scaled(steps: pd.DataFrame, shares: Floats, power: int = 1) -> pd.DataFrame:
    """Return steps in the money that a budget counts of each line. A power of -1 undoes that."""
    share = shares[steps.line] ** power
    return steps.assign(money=steps.money * share, gain_rate=steps.gain_rate / share)


def _bundled(steps: pd.DataFrame, minimum: pd.Series) -> pd.DataFrame:
    """Rank steps, with the best of each basket up to its minimum as one that cannot be split."""
    steps = split_at(ranked(steps), minimum)
    worth = steps.units * steps.unit_cost * steps.within
    gain, price = worth * steps.gain_rate, steps.money * steps.within
    bundle = steps.assign(worth=worth, gain=gain, price=price)
    bundle = bundle.groupby("basket")[["worth", "gain", "price"]].transform("sum")
    steps = steps.assign(
        rank=(bundle.gain / bundle.worth + 1e-9).round(9).where(steps.within, steps.gain_rate),
        least=bundle.price.where(steps.within, steps.money * steps.part / steps.units),
        bundle=steps.basket.where(steps.within, -1),
    )
    order = ["rank", "bundle", "line", "step"]
    return steps.sort_values(order, ascending=[False, False, True, True], ignore_index=True)


def _best_within(steps: pd.DataFrame, money: float) -> pd.DataFrame:
    """Take ranked steps while the money lasts, passing over those that are too dear."""
    taken = [steps[:0]]
    while True:
        too_dear = steps.least > money + 1e-9
        blocked = too_dear.groupby(steps.line).cummax()
        blocked |= (too_dear & steps.within).groupby(steps.basket).transform("any")
        steps = steps[~blocked]
        over = (steps.money.cumsum() > money + 1e-9).cummax()
        if not over.any():
            return pd.concat([*taken, steps])
        first = steps[over].iloc[0]
        shares = 1.0 - over
        if first.within:
            in_bundle = steps.bundle == first.bundle
            # On the way to a cheaper tier, a bundle may pass the money that it ends up within.
            fits = steps.money[~over & ~in_bundle].sum() + first.least <= money + 1e-9
            shares[in_bundle] = float(fits)
        else:
            left = money - steps.money[~over].sum()
            shares[first.name] = np.floor(left / first.least + 1e-9) * first.part / first.units
        taken.append(portion(steps, shares))
        money -= taken[-1].money.sum()
        steps = portion(steps, 1 - shares)


def scope_of(budget: Budget) -> dict[str, str]:
    """Return the category, supplier and location that a budget names."""
    return budget.model_dump(include=set(SCOPES), exclude_none=True)


def unknown_scopes(budgets: tuple[Budget, ...], known: dict[str, set[str]]) -> list[str]:
    """Warn of budgets that name something unknown, as a misspelt one would limit nothing."""
    return [
        f'The budget for {scope} "{name}" limits nothing: the shop has no such {scope}.'
        for budget in budgets
        for scope, name in scope_of(budget).items()
        if name not in known[scope]
    ]


def period_of(budget: Budget, day: date) -> tuple[int, int]:
    """Return the days of the budget's period before `day`, and all its days."""
    if budget.period == "week":
        return day.weekday(), 7
    return day.day - 1, calendar.monthrange(day.year, day.month)[1]
