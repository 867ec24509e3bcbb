"""What tuning keeps in `state/tuning`, and which of it a run may use.

```text
search.json    the trials of the latest search, so that it can go on
adopted.json   every set of values that won, oldest first
```
"""

from datetime import date
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, ValidationError

from nightfill.core.errors import NightfillError
from nightfill.core.files import write_text
from nightfill.home import Home
from nightfill.settings import Settings
from nightfill.settings.forecast import Boosting

Values = dict[str, int | float]
"""Settings of `[forecast.boosting]`, by name."""


def tuning_folder(home: Home) -> Path:
    """Return where the files are."""
    return home.state / "tuning"


class _Stored(BaseModel):
    file: ClassVar[str]
    format: Literal[1] = 1

    @classmethod
    def load(cls, home: Home) -> Self | None:
        """Return what the home holds, if anything."""
        path = tuning_folder(home) / cls.file
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else None
        except ValidationError:
            raise NightfillError(
                f"{path} is damaged, or was written by a newer nightfill. "
                "Upgrade this one, or delete the file to go on without it."
            ) from None

    def save(self, home: Home) -> None:
        """Replace what the home holds, in one step."""
        write_text(tuning_folder(home) / self.file, self.model_dump_json(indent=2))


class Trial(BaseModel, frozen=True):
    """Some values, and how they did over the folds. The untuned settings have 1 for both."""

    values: Values
    error: float | None
    """None where the trial was stopped for being too slow."""
    slowdown: float


class Search(_Stored):
    """A search on the windows that end on `last`."""

    file = "search.json"
    last: date
    problem: str
    """Trials can be compared as long as this stays the same."""
    trials: list[Trial] = []
    finished: bool = False


class Adoption(BaseModel, frozen=True):
    """Values that won on a window which their search did not see."""

    made_on: date
    data_until: date
    values: Values
    gain: float
    """The share of the error that they saved on that window."""


class Adoptions(_Stored):
    """Earlier ones are kept for the backfills of their time."""

    file = "adopted.json"
    adoptions: list[Adoption] = []


def adopt(home: Home, adoption: Adoption) -> None:
    """Make runs that start from now on use some values."""
    stored = Adoptions.load(home) or Adoptions()
    stored.adoptions.append(adoption)
    stored.save(home)


def adoption_for(home: Home, day: date, *, backfill: bool) -> Adoption | None:
    """Return the newest adoption that knows nothing of `day` or later.

    A backfill takes only what had been adopted before its date, so no later tuning changes it.
    """
    known = [
        each
        for each in (Adoptions.load(home) or Adoptions()).adoptions
        if each.data_until < day and not (backfill and each.made_on >= day)
    ]
    return known[-1] if known else None


def with_tuned(settings: Settings, values: Values) -> Settings:
    """Return the settings with tuned values in place of those that `nightfill.toml` leaves out."""
    chosen = settings.forecast.boosting.model_dump(exclude_unset=True)
    forecast = settings.forecast.model_copy(update={"boosting": Boosting(**values | chosen)})
    return settings.model_copy(update={"forecast": forecast})
