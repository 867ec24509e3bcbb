"""Artifacts: the values that one job leaves for later ones, in the run's scratch folder."""

import pickle
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import pyarrow as pa

from nightfill import __version__
from nightfill.core.errors import NightfillError
from nightfill.runtime.runs import Run

T = TypeVar("T")
RELEASE = __version__
"""Part of each file's name, because only the release that wrote a pickle can read it safely."""


@dataclass(frozen=True)
class Artifact(Generic[T]):
    """One kind of value, stored whole or in numbered parts."""

    name: str

    def save(self, run: Run, value: T, *part: int) -> None:
        """Store a value. A task that Spark runs twice leaves one whole copy."""
        path = self.path(run, *part)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with pa.output_stream(draft, compression="lz4") as stream:
            pickle.dump(value, stream, protocol=5)
        draft.replace(path)

    def load(self, run: Run, *part: int) -> T:
        """Return what `save` stored."""
        path = self.path(run, *part)
        if not path.exists():
            raise NightfillError(
                f"The working files of run {run.id} are gone, or were written by another release "
                "of nightfill. Run its night again."
            )
        with pa.input_stream(path, compression="lz4", buffer_size=2**16) as stream:
            value: T = pickle.load(stream)
        return value

    def delete(self, run: Run) -> None:
        """Free the space of every part."""
        shutil.rmtree(self.path(run).parent)

    def path(self, run: Run, *part: int) -> Path:
        """Return where a value is stored."""
        name = "-".join(map(str, (RELEASE, *part)))
        return run.folder / "work" / self.name / f"{name}.pickle.lz4"
