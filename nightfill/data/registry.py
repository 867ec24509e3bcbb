"""The model registry: every training is a version, written once and never changed.

```text
<version>/manifest.json              what it was trained on and for, and its files
<version>/mean-<pool>-<bucket>.txt   LightGBM's own text format
<version>/mean-<pool>-<bucket>.json  the weights of the ensemble's members
<version>/network-<pool>-<bucket>.json
<version>/days-<pool>.txt, .json
<version>/spread-<bucket>.txt, .json
<version>/courses.json               how often each kind of product fades, ends or comes back
current.json                         the version that live nights use
```
"""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import lightgbm
import numpy as np
from pydantic import BaseModel

from nightfill.core.arrays import Floats
from nightfill.core.errors import NightfillError
from nightfill.core.files import to_json
from nightfill.core.spelling import some
from nightfill.data.lake.store import Store
from nightfill.models.days import DayModel
from nightfill.models.ensemble import Ensemble
from nightfill.models.neural_network import NeuralNetwork
from nightfill.models.spread import Spread

FORMAT = 1
_CURRENT, _MANIFEST = "models/current.json", "manifest.json"


class ModelManifest(BaseModel, frozen=True):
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
        self, day: date, recipe: str, horizons_days: tuple[int, ...], within_days: int
    ) -> bool:
        """Return whether the version may forecast a night."""
        return (
            0 <= (day - self.trained_for).days <= within_days
            and self.recipe == recipe
            and self.horizons_days[: len(horizons_days)] == horizons_days
        )


@dataclass(frozen=True)
class ModelVersion:
    """One training's files. It is complete once it has a manifest."""

    store: Store
    name: str

    @property
    def manifest(self) -> ModelManifest:
        """What it was trained on and for."""
        if lost := self.lost_files():
            raise NightfillError(
                f"Model {self.name} in {self.store.url}/models has lost {some(lost)}. Restore it "
                "from a backup, or run the night again, which trains anew."
            )
        record = self._record(_MANIFEST)
        if record["format"] != FORMAT:
            raise NightfillError(
                f"Model {self.name} was written by a newer nightfill. Upgrade this one."
            )
        return ModelManifest.model_validate(record)

    def lost_files(self) -> set[str]:
        """Return the files that it had and lacks. One would else pass for a model never fitted."""
        return {_MANIFEST, *self._record(_MANIFEST).get("files", ())} - self._files()

    def count_models(self) -> int:
        """Return how many LightGBM models it holds."""
        return sum(file.endswith(".txt") for file in self._files())

    def mean(self, pool: int, bucket: int) -> lightgbm.Booster | None:
        """Return the model of a pool's mean demand over a bucket of days."""
        return self._booster(f"mean-{pool}-{bucket}.txt")

    def ensemble(self, pool: int, bucket: int) -> Ensemble | None:
        """Return those trees with the bucket's other members. Until weighed, they stand alone."""
        if (trees := self.mean(pool, bucket)) is None:
            return None
        layers = self._arrays(f"network-{pool}-{bucket}.json")
        weights = self._record(f"mean-{pool}-{bucket}.json") or {"lightgbm": 1.0}
        return Ensemble(trees, NeuralNetwork(**layers) if layers else None, weights)

    def days(self, pool: int) -> DayModel | None:
        """Return the model of a pool's mean demand on each day of the first week."""
        model = self._booster(f"days-{pool}.txt")
        return DayModel(model, **self._arrays(f"days-{pool}.json")) if model else None

    def spread(self, bucket: int) -> Spread | None:
        """Return the spread of total demand up to a bucket's end."""
        model = self._booster(f"spread-{bucket}.txt")
        return Spread(model, **self._arrays(f"spread-{bucket}.json")) if model else None

    def courses(self) -> Floats:
        """Return the probability of each course of demand, for each kind of product."""
        return np.array(json.loads(self._read("courses.json")))

    def save_courses(self, courses: Floats) -> None:
        """Store what `courses` returns."""
        self._write("courses.json", json.dumps(courses.tolist()))

    def save_mean(self, pool: int, bucket: int, model: lightgbm.Booster) -> None:
        """Store what `mean` returns."""
        self._write(f"mean-{pool}-{bucket}.txt", model.model_to_string())

    def save_network(self, pool: int, bucket: int, network: NeuralNetwork) -> None:
        """Store a member of an `ensemble`."""
        self._write(f"network-{pool}-{bucket}.json", to_json(vars(network)))

    def save_weights(self, pool: int, bucket: int, weights: dict[str, float]) -> None:
        """Store the weights of an `ensemble`."""
        self._write(f"mean-{pool}-{bucket}.json", to_json(weights))

    def save_days(self, pool: int, days: DayModel) -> None:
        """Store what `days` returns."""
        self._save_with_tables(f"days-{pool}", days)

    def save_spread(self, bucket: int, spread: Spread) -> None:
        """Store what `spread` returns."""
        self._save_with_tables(f"spread-{bucket}", spread)

    def complete(self, manifest: ModelManifest) -> None:
        """Mark the version as whole."""
        files = sorted(file for file in self._files() if not file.startswith("."))  # Not drafts.
        self._write(_MANIFEST, to_json({**manifest.model_dump(mode="json"), "files": files}))

    def _files(self) -> set[str]:
        return {PurePosixPath(file).name for file in self.store.listing(f"models/{self.name}")}

    def _save_with_tables(self, stem: str, whole: DayModel | Spread) -> None:
        tables = {name: values for name, values in vars(whole).items() if name != "model"}
        self._write(f"{stem}.json", to_json(tables))
        self._write(f"{stem}.txt", whole.model.model_to_string())

    def _arrays(self, file: str) -> dict[str, Any]:
        return {name: np.array(values) for name, values in self._record(file).items()}

    def _record(self, file: str) -> dict[str, Any]:
        return json.loads(self._read(file)) if self._has(file) else {}

    def _has(self, file: str) -> bool:
        return self.store.exists(f"models/{self.name}/{file}")

    def _booster(self, file: str) -> lightgbm.Booster | None:
        return _parse(self._read(file)) if self._has(file) else None

    def _read(self, file: str) -> str:
        return self.store.read_text(f"models/{self.name}/{file}")

    def _write(self, file: str, text: str) -> None:
        self.store.write_text(f"models/{self.name}/{file}", text)


@dataclass(frozen=True)
class Registry:
    """The versions in the folder `models` of a store."""

    store: Store

    def version(self, name: str) -> ModelVersion:
        """Return the version of this name."""
        return ModelVersion(self.store, name)

    def current(self) -> ModelVersion | None:
        """Return the version that was promoted last, unless it has lost a file."""
        if not self.store.exists(_CURRENT):
            return None
        version = self.version(json.loads(self.store.read_text(_CURRENT))["version"])
        return None if version.lost_files() else version

    def promote(self, version: ModelVersion) -> None:
        """Make a version the current one."""
        self.store.write_text(_CURRENT, to_json({"version": version.name}))

    def prune(self, keep: Collection[str]) -> int:
        """Delete the versions but the current one and those named, and return how many went."""
        names = {PurePosixPath(file).parent.name for file in self.store.listing("models")}
        current = self.current()
        unused = [name for name in names - {"models", *keep} if self.version(name) != current]
        for name in unused:
            self.store.delete_folder(f"models/{name}")
        return len(unused)


@lru_cache(maxsize=256)
def _parse(text: str) -> lightgbm.Booster:
    return lightgbm.Booster(model_str=text)
