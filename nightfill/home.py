"""The layout of a home: one shop's folder."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from nightfill.core.errors import InputError


@dataclass(frozen=True)
class Home:
    """Where a shop keeps its settings, inputs, outputs and state."""

    path: Path

    @property
    def settings_file(self) -> Path:
        """The settings. The file is optional."""
        return self.path / "nightfill.toml"

    @property
    def inputs(self) -> Path:
        """The user's tables, which nightfill only reads."""
        return self.path / "inputs"

    @property
    def state(self) -> Path:
        """The lake, the models, the runs and the order book."""
        return self.path / "state"

    def require(self) -> None:
        """Refuse a folder that is no home, before anything is written to it."""
        if not (self.settings_file.exists() or self.inputs.exists()):
            raise InputError(
                f"{self.path} has neither nightfill.toml nor an inputs folder. "
                "Name the shop's folder with --home, or make one with `nightfill init`."
            )

    def outputs(self, day: date) -> Path:
        """What the night before `day` published."""
        return self.path / "outputs" / day.isoformat()

    def backfills(self, day: date) -> Path:
        """What a backfill published for a date whose own folder buyers order from."""
        return self.path / "outputs" / "backfills" / day.isoformat()
