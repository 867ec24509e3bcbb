"""The night's budgets, brought up to date with the buyers' changes."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from nightfill.ordering.joint.budgets import spent_so_far
from nightfill.ordering.terms import days_until
from nightfill.runtime.book_view import BookView, pinned_view
from nightfill.runtime.runs import Run


@dataclass(frozen=True)
class BudgetUse:
    """How much of a period's budget is gone, with today's orders as they now stand."""

    name: str
    period: str
    supplier: str | None
    amount: float
    used: float

    @property
    def left(self) -> float:
        """What may still be ordered in the period. Negative when it is overspent."""
        return self.amount - self.used


def budget_use(
    run: Run,
    book: BookView | None,
    suppliers: pd.DataFrame,
    categories: Callable[[pd.Series], pd.Series],
) -> list[BudgetUse]:
    """Return each budget's use: the night's, with the changed products as the `book` has them."""
    budgets = pd.read_parquet(run.outputs / "budgets.parquet")

    def spending(view: BookView) -> pd.DataFrame:
        earlier, today = view.before_today().purchases, view.lines.query("kind == 'purchase'")
        earlier = earlier.assign(ordered_day=days_until(earlier.ordered_on, run.date))
        today = today.assign(ordered_day=0, value=today.quantity * today.unit_cost)
        rows = pd.concat([earlier, today], ignore_index=True)
        rows = rows[["sku", "location", "supplier", "ordered_day", "value"]]
        terms = suppliers.select_dtypes("number").reindex(rows.supplier).fillna(0)
        return rows.assign(category=categories(rows.sku), **terms.set_axis(rows.index))

    views = (book, pinned_view(run, book.skus)) if book and len(budgets) else ()
    now_and_then, uses = list(map(spending, views)), []
    for budget, row in zip(run.settings.budgets, budgets.itertuples(), strict=False):
        now, then = [spent_so_far(budget, run.date, rows) for rows in now_and_then] or (0, 0)
        used = row.spent + row.ordered + now - then
        uses.append(BudgetUse(row.name, row.period, budget.supplier, row.amount, used))
    return uses
