"""The night's budgets, brought up to date with the buyers' edits."""

from dataclasses import dataclass

from nightfill.desk.results import Results
from nightfill.orderbook.book import Reader
from nightfill.orderbook.editing import LINES
from nightfill.orderbook.schema import Status, lines, nights, orders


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


def budget_use(book: Reader, results: Results) -> list[BudgetUse]:
    """Return each budget's use: spent before + proposed + what edits and cancellations changed."""
    if results.budgets.empty:
        return []
    tonight = LINES.join(nights).where(nights.c.run_id == results.run.id)
    edited = book.rows(tonight.where(orders.c.edited_count > 0, lines.c.edited_by.is_not(None)))
    decisions = results.decided((line.sku, line.location) for line in edited)
    uses = []
    for budget, row in zip(results.run.settings.budgets, results.budgets.itertuples(), strict=True):
        change = sum(
            (line.quantity * (line.status != Status.CANCELLED) - line.proposed) * line.unit_cost
            for line, decision in zip(edited, decisions, strict=True)
            if budget.supplier in (None, line.supplier)
            and budget.location in (None, line.location)
            and budget.category in (None, decision and decision["category"])
        )
        used = row.spent + row.ordered + change
        uses.append(BudgetUse(row.name, row.period, budget.supplier, row.amount, used))
    return uses
