"""The settings of the nightly backorder risk."""

from pydantic import Field

from nightfill.settings.section import Section


class Risk(Section):
    """When the risk of running out needs a person."""

    alert_probability: float = Field(default=0.3, gt=0, le=1)
    """From this chance of running out, a series expected to lose a unit or more gets an action."""
