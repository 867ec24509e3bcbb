"""The night's budgets, brought up to date with the buyers' edits."""

from dataclasses import dataclass

from nightfill.desk.results import Results
from nightfill.history.series import KEY
from nightfill.orderbook.book import Reader
from nightfill.orderbook.schema import IS_PURCHASE, Status, lines, nights, orders, select_lines
from nightfill.ordering.joint.budgets import counted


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
    query = select_lines(*KEY, "supplier", "status", "quantity", "proposed", "unit_cost")
    query = query.join(nights, nights.c.id == orders.c.night_id)
    is_edited = (orders.c.edited_count > 0) & lines.c.edited_by.is_not(None)
    edited = book.frame(query.where(nights.c.run_id == results.run.id, IS_PURCHASE, is_edited))
    decisions = results.decided(zip(edited.sku, edited.location, strict=True))
    edited["category"] = [decision and decision["category"] for decision in decisions]
    standing = edited.quantity.where(edited.status != Status.CANCELLED, 0)
    # An edit may have moved the line into another price tier than the proposal's.
    proposed_cost = [
        decision["unit_cost"] if decision and decision["supplier"] == supplier else unit_cost
        for decision, supplier, unit_cost in zip(
            decisions, edited.supplier, edited.unit_cost, strict=True
        )
    ]
    changes = standing * edited.unit_cost - edited.proposed * proposed_cost
    edited["deposit_share"] = edited.supplier.map(results.suppliers.deposit_share).fillna(0)
    uses = []
    for budget, row in zip(results.run.settings.budgets, results.budgets.itertuples(), strict=True):
        used = row.spent + row.ordered + (changes * counted(budget, edited)).sum()
        uses.append(BudgetUse(row.name, row.period, budget.supplier, row.amount, used))
    return uses
