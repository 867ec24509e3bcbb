"""Models and parameters that live nights keep for later ones, in files named after their dates."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path


@dataclass(frozen=True)
class Dated:
    """A file uses only data from before its date, so a backfill can pick one without look-ahead."""

    folder: Path
    suffix: str

    def path(self, day: date) -> Path:
        """Return where the file of a night belongs."""
        return self.folder / f"{day}{self.suffix}"

    def aged(self, day: date, days: range) -> list[Path]:
        """Return the files that are so many days old on `day`, the oldest first."""
        return [path for path, age_days in self._ages(day).items() if age_days in days]

    def newest(self, day: date, within_days: int) -> Path | None:
        """Return the last file from `day`, or from at most so many days before it."""
        return max(self.aged(day, range(within_days + 1)), default=None)

    def prune(self, day: date, kept_days: int) -> None:
        """Delete the files that are more than so many days old."""
        for path, age_days in self._ages(day).items():
            if age_days > kept_days:
                path.unlink(missing_ok=True)

    def _ages(self, day: date) -> dict[Path, int]:
        paths = sorted(self.folder.glob(f"????-??-??{self.suffix}"))
        return {
            path: (day - date.fromisoformat(path.name.removesuffix(self.suffix))).days
            for path in paths
        }
