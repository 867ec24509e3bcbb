"""The model registry: every training is a version, written once and never changed.

```text
<version>/manifest.json              what it was trained on and for, and its files
<version>/mean-<pool>-<bucket>.txt   LightGBM's own text format
<version>/network-<seed>.json        a quantile network
<version>/days-<pool>.txt, .json
<version>/courses.json               how often each kind of product fades, ends or comes back
current.json                         the version that live nights use
```
"""

import json
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass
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
from nightfill.models.network_inputs import Scaling
from nightfill.models.quantile_network import QuantileNetwork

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
    members: tuple[str, ...] = ("lightgbm",)
    """Those of the ensemble."""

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
        """Return how many models it holds."""
        return sum(file.endswith(".txt") for file in self._files()) + len(self.networks())

    def mean(self, pool: int, bucket: int) -> lightgbm.Booster | None:
        """Return the model of a pool's mean demand over a bucket of days."""
        return self._booster(f"mean-{pool}-{bucket}.txt")

    def members(self) -> tuple[str, ...]:
        """Return the names of the ensemble's members."""
        return ModelManifest.model_validate(self._record(_MANIFEST)).members

    def networks(self) -> list[QuantileNetwork]:
        """Return the quantile networks."""
        files = sorted(file for file in self._files() if re.fullmatch(r"network-\d+\.json", file))
        return [_parse_network(self._read(file)) for file in files]

    def days(self, pool: int) -> DayModel | None:
        """Return the model of a pool's mean demand on each day of the first week."""
        model = self._booster(f"days-{pool}.txt")
        return (
            DayModel(model, np.array(self._record(f"days-{pool}.json")["columns"]))
            if model
            else None
        )

    def courses(self) -> Floats:
        """Return the probability of each course of demand, for each kind of product."""
        return np.array(json.loads(self._read("courses.json")))

    def save_courses(self, courses: Floats) -> None:
        """Store what `courses` returns."""
        self._write("courses.json", json.dumps(courses.tolist()))

    def save_mean(self, pool: int, bucket: int, model: lightgbm.Booster) -> None:
        """Store what `mean` returns."""
        self._write(f"mean-{pool}-{bucket}.txt", model.model_to_string())

    def save_network(self, seed: int, network: QuantileNetwork) -> None:
        """Store one of the `networks`."""
        self._write(f"network-{seed}.json", json.dumps(asdict(network), default=np.ndarray.tolist))

    def save_days(self, pool: int, days: DayModel) -> None:
        """Store what `days` returns."""
        self._write(f"days-{pool}.json", to_json({"columns": days.columns}))
        self._write(f"days-{pool}.txt", days.model.model_to_string())

    def complete(self, manifest: ModelManifest) -> None:
        """Mark the version as whole."""
        files = sorted(file for file in self._files() if not file.startswith("."))  # Not drafts.
        self._write(_MANIFEST, to_json({**manifest.model_dump(mode="json"), "files": files}))

    def _files(self) -> set[str]:
        return {PurePosixPath(file).name for file in self.store.listing(f"models/{self.name}")}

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


@lru_cache(maxsize=8)
def _parse_network(text: str) -> QuantileNetwork:
    record = json.loads(text)
    morning, by_horizon = (
        Scaling(**{name: np.array(values) for name, values in record[part].items()})
        for part in ("morning", "by_horizon")
    )
    layers = [np.array(layer) for layer in record["layers"]]
    return QuantileNetwork(morning, by_horizon, layers, record["learned"])
