"""The model registry: every training is a version, written once and never changed.

```text
<version>/manifest.json            what it was trained on and for
<version>/mean-<pool>-<band>.txt   LightGBM's own text format
<version>/spread-<band>.txt, .json
current.json                       the version that live nights use
```
"""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path

import lightgbm
import numpy as np
from pydantic import BaseModel

from nightfill.errors import NightfillError
from nightfill.files import read_json, write_json, write_text
from nightfill.models.spread import Spread

FORMAT = 1


class Manifest(BaseModel, frozen=True):
    """What a version was trained on and for."""

    format: int = FORMAT
    version: str
    trained_for: date
    """Its data ends on the eve of this date."""
    recipe: str
    """A digest of the features and the settings."""
    horizons_days: tuple[int, ...]
    pools: dict[str, int]
    """The categories with models of their own."""

    def fits(
        self, day: date, recipe: str, horizons_days: tuple[int, ...], retrain_days: int
    ) -> bool:
        """Return whether the version may forecast a night."""
        return (
            0 <= (day - self.trained_for).days <= retrain_days
            and self.recipe == recipe
            and self.horizons_days[: len(horizons_days)] == horizons_days
        )


@dataclass(frozen=True)
class Version:
    """One training's folder. It is complete once it has a manifest."""

    folder: Path

    @property
    def manifest(self) -> Manifest:
        """What it was trained on and for."""
        record = read_json(self.folder / "manifest.json")
        if record["format"] != FORMAT:
            raise NightfillError(
                f"{self.folder} was written by a newer nightfill. Upgrade this one."
            )
        return Manifest.model_validate(record)

    def mean(self, pool: int, band: int) -> lightgbm.Booster | None:
        """Return the model of a pool's mean demand over a band of days."""
        return self._booster(f"mean-{pool}-{band}.txt")

    def spread(self, band: int) -> Spread | None:
        """Return the spread of total demand up to a band's end."""
        model = self._booster(f"spread-{band}.txt")
        if model is None:
            return None
        tables = read_json(self.folder / f"spread-{band}.json")
        return Spread(model, **{name: np.array(values) for name, values in tables.items()})

    def save_mean(self, pool: int, band: int, model: lightgbm.Booster) -> None:
        """Store what `mean` returns."""
        write_text(self.folder / f"mean-{pool}-{band}.txt", model.model_to_string())

    def save_spread(self, band: int, spread: Spread) -> None:
        """Store what `spread` returns."""
        tables = {name: values for name, values in vars(spread).items() if name != "model"}
        write_json(self.folder / f"spread-{band}.json", tables)
        write_text(self.folder / f"spread-{band}.txt", spread.model.model_to_string())

    def complete(self, manifest: Manifest) -> None:
        """Mark the version as whole."""
        write_text(self.folder / "manifest.json", manifest.model_dump_json(indent=2))

    def _booster(self, name: str) -> lightgbm.Booster | None:
        path = self.folder / name
        return _parse(path.read_text(encoding="utf-8")) if path.exists() else None


@dataclass(frozen=True)
class Registry:
    """A folder of versions."""

    folder: Path

    def version(self, name: str) -> Version:
        """Return the version of this name."""
        return Version(self.folder / name)

    def current(self) -> Version | None:
        """Return the version that was promoted last."""
        pointer = self.folder / "current.json"
        return self.version(read_json(pointer)["version"]) if pointer.exists() else None

    def promote(self, version: Version) -> None:
        """Make a version the current one."""
        write_json(self.folder / "current.json", {"version": version.folder.name})

    def prune(self, keep: Collection[str]) -> int:
        """Delete the versions but the current one and those named, and return how many went."""
        current = self.current()
        unused = [
            folder
            for folder in self.folder.glob("*/")
            if folder.name not in keep and Version(folder) != current
        ]
        for folder in unused:
            shutil.rmtree(folder)
        return len(unused)


@lru_cache(maxsize=256)
def _parse(text: str) -> lightgbm.Booster:
    return lightgbm.Booster(model_str=text)
