"""Settings of the forward plan."""

from pydantic import Field

from nightfill.settings.section import Section


class PlanSettings(Section):
    """How far ahead each night plans its orders, receipts, stock and cash."""

    weeks: int = Field(default=13, ge=13, le=26)
    """The length of the plan."""

    @property
    def days(self) -> int:
        """The same in days."""
        return 7 * self.weeks
