"""The layout of a home: one shop's folder."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path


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

    def outputs(self, day: date) -> Path:
        """What the night before `day` published."""
        return self.path / "outputs" / day.isoformat()
