"""Settings of the ordering: costs, currencies, budgets, the forward plan and the risk alerts."""

from typing import Literal

from pydantic import Field, PositiveFloat

from nightfill.settings.section import Section


class Costs(Section):
    """What too much and too little stock cost. Every order follows from these."""

    holding_rate: float = Field(default=0.25, gt=0)
    """The cost of holding a unit for a year, as a share of its cost. It may exceed 1."""
    lost_margin_share: float = Field(default=1.0, gt=0)
    """The share of the margin lost for each unit not sold: less if customers buy another."""
    backorder_share: float = Field(default=0.0, ge=0, le=1)
    """The share of customers who wait when there is no stock. The others' sales are lost."""
    waiting_share_per_day: float = Field(default=0.02, gt=0)
    """What a customer's wait for one unit costs each day, as a share of a lost sale."""
    salvage_share: float = Field(default=0.0, ge=0, le=1)
    """The share of its cost that a spoiled or written-off unit still brings in."""
    write_off_days: int = Field(default=365, ge=28, le=3650)
    """Surplus that is still unsold after this many days counts as written off."""
    service_level: float | None = Field(default=None, gt=0, lt=1, examples=[0.98])
    """Order to this chance of not running out, such as 0.98, and not to the lowest cost."""
    move_cost: float | None = Field(default=None, ge=0, examples=[0.5])
    """What moving a unit from one store to another costs. Without it, no moves are proposed."""


class Currencies(Section):
    """How the costs of offers in other currencies are converted."""

    shop: str = ""
    """The currency of selling prices, minimum order values and budgets, such as "EUR"."""
    rates: dict[str, PositiveFloat] = Field(default={}, examples=[{"USD": 0.92}])
    """What one unit of each other currency costs in the shop's, such as { USD = 0.92 }."""


class Budget(Section):
    """A limit on the value ordered. It covers the lines that match all that it names."""

    amount: float = Field(ge=0, examples=[20000])
    """The most that may be ordered in a period, at cost."""
    period: Literal["week", "month"] = Field(examples=["month"])
    """A calendar "week", from Monday, or a calendar "month"."""
    category: str | None = Field(default=None, examples=["Drinks"])
    """Only this category of products."""
    supplier: str | None = Field(default=None, examples=["Acme"])
    """Only this supplier."""
    location: str | None = Field(default=None, examples=["Bristol"])
    """Only this location."""
    counts: Literal["value", "deposits"] = "value"
    """The whole "value" of each order, or only the "deposits" that are paid on ordering."""


class Ordering(Section):
    """How far suppliers' records and the night's own quantities are trusted."""

    overdue_days: int = Field(default=14, ge=0)
    """An order that is overdue by more than its lead time and this is no longer supply."""
    consumption_days: int = Field(default=7, ge=0, le=91)
    """A customer's order takes the place of the forecast for so many days around its due date."""
    quote_weight: float = Field(default=2.0, gt=0)
    """How many deliveries a quoted lead time counts for against the observed ones."""
    guard_factor: float = Field(default=5.0, ge=0)
    """No line lifts the stock beyond this many times its sales and plans. 0 turns the guard off."""
    unusual_factor: float = Field(default=3.0, gt=1)
    """An order of more than this many times its products' recent sales is not routine."""
    excess_days: int = Field(default=91, ge=28, le=365)
    """What is likely to be unsold after this many days, beyond its safety stock, is excess."""


class PlanSettings(Section):
    """How far ahead each night plans its orders, receipts, stock and cash."""

    weeks: int = Field(default=13, ge=13, le=26)
    """The length of the plan."""

    @property
    def days(self) -> int:
        """The same in days."""
        return 7 * self.weeks


class Risk(Section):
    """When the risk of running out needs a person."""

    alert_probability: float = Field(default=0.3, gt=0, le=1)
    """From this chance of running out, a series expected to lose a unit or more gets an action."""
