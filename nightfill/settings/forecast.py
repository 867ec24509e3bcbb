"""Settings of the forecast, and of its tuning."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from nightfill.settings.section import Section

LONGEST_HORIZON_DAYS = 365
LONGEST_HISTORY_DAYS = 2_000
LONGEST_BUDGET_MINUTES = 1_440


class Boosting(Section):
    """LightGBM's parameters for the models of the mean."""

    trees: int = Field(80, ge=1, le=5_000)
    """Boosting rounds."""
    learning_rate: float = Field(0.12, gt=0, le=1)
    """The share of each tree's step that is taken."""
    leaves: int = Field(31, ge=2, le=4_096)
    """The most leaves of a tree."""
    rows_per_leaf: int = Field(40, ge=1)
    """The fewest training rows in a leaf."""
    column_share: float = Field(0.25, gt=0, le=1)
    """The share of the features that each tree may use."""
    variance_power: float = Field(1.3, ge=1, lt=2)
    """Tweedie's power: the variance of demand grows as its mean to this power."""


class Forecast(Section):
    """What is forecast, from how much history, and how often the models are trained."""

    horizons_days: tuple[Annotated[int, Field(ge=1, le=LONGEST_HORIZON_DAYS)], ...] = Field(
        (7, 14, 28, 56, 91, 182, 365), min_length=1, max_length=20
    )
    """The horizons. A night forecasts at least 28 days ahead, and further if its orders need it."""
    history_days: int = Field(800, ge=28, le=LONGEST_HISTORY_DAYS)
    """How far back a night reads."""
    retrain_days: int = Field(7, ge=0)
    """A model fits a night for so many days after it was trained."""
    rows_per_model: int = Field(80_000, ge=1_000, le=20_000_000)
    """The most rows sampled for one model."""
    series_per_model: int = Field(8_000, ge=1)
    """A category with so many series gets models of its own. Smaller ones share."""
    members: tuple[Literal["lightgbm", "network", "smoothing"], ...] = Field(
        ("lightgbm", "network"), min_length=1
    )
    """The ensemble of the mean: some of "lightgbm", "network" and "smoothing"."""
    totals_weight: float = Field(0.4, ge=0, le=1)
    """How far series' forecasts move towards that of their category's total at the location."""
    boosting: Boosting = Boosting()
    """LightGBM's parameters."""

    @field_validator("horizons_days")
    @classmethod
    def _ascending(cls, days: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(days)))

    @field_validator("members")
    @classmethod
    def _distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(names)))

    def horizons_for(self, reach_days: int) -> tuple[int, ...]:
        """Return the horizons up to the first that covers `reach_days`, and at least 28."""
        needed = min(max(28, reach_days), LONGEST_HORIZON_DAYS)
        top = next((days for days in self.horizons_days if days >= needed), needed)
        return (*(days for days in self.horizons_days if days < top), top)


class Tuning(Section):
    """How long `nightfill tune` searches, and how much slower it may make the training."""

    minutes: float = Field(default=30, gt=0, le=LONGEST_BUDGET_MINUTES)
    """The time budget of one `nightfill tune`."""

    most_slowdown: float = Field(default=2, ge=1, le=100)
    """A trial is stopped once it takes so many times as long as the untuned settings."""

    gain_per_doubling: float = Field(default=0.005, ge=0, le=0.5)
    """The share of the error that a trial must save to be worth twice the training time."""
