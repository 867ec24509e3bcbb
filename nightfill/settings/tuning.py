"""Settings of `nightfill tune`."""

from pydantic import Field

from nightfill.settings.section import Section

LONGEST_BUDGET_MINUTES = 1_440


class Tuning(Section):
    """How long `nightfill tune` searches, and how much slower it may make the training."""

    minutes: float = Field(default=30, gt=0, le=LONGEST_BUDGET_MINUTES)
    """The time budget of one `nightfill tune`."""

    most_slowdown: float = Field(default=2, ge=1, le=100)
    """A trial is stopped once it takes so many times as long as the untuned settings."""

    gain_per_doubling: float = Field(default=0.005, ge=0, le=0.5)
    """The share of the error that a trial must save to be worth twice the training time."""
