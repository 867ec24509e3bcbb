"""A data quality issue: data that is readable but may be wrong, and the order lines it holds."""

import hashlib
from collections.abc import Iterable
from datetime import date

from pydantic import BaseModel, ConfigDict

_SHARE_CONFIRMED = 0.9  # A confirmation still covers a later export with a few more skus.


class QualityIssue(BaseModel):
    """One suspected fault. It holds its lines until the data is corrected or confirmed."""

    model_config = ConfigDict(frozen=True)

    kind: str
    """The kind of its exception."""
    table: str
    day: date
    """The day of the suspect data."""
    finding: str
    """What looks wrong and how to correct it, in sentences."""
    location: str | None = None
    """The location whose lines it holds. None is all of them."""
    also_at: tuple[str, ...] = ()
    """Further locations whose lines it holds."""
    supplier: str = ""
    skus: tuple[str, ...] | None = None
    """The skus whose lines it holds. None is all of them."""
    holds: bool = True
    """False where the night can order from the data as it was before."""
    evidence: tuple[str, ...] = ()
    """The suspect names or costs. Each of them stays confirmed for good."""

    @property
    def code(self) -> str:
        """The code to pass to `nightfill confirm`."""
        return hashlib.sha256(self.model_dump_json(exclude={"finding"}).encode()).hexdigest()[:8]

    @property
    def message(self) -> str:
        """The finding, what the night does about it, and how to confirm it."""
        held = " Until then the lines concerned are held." if self.holds else ""
        remedy = f"If the data is right as it is, run `nightfill confirm {self.code}`."
        return f"{self.finding}{held} {remedy}"

    def is_among(self, confirmed: Iterable["QualityIssue"], within_days: int = 0) -> bool:
        """Whether a person has confirmed this, for its day or one at most so many days earlier.

        A later export may show the same change with a few skus more.
        """
        own = set(self.evidence or self.skus or ())
        return any(
            other._subject == self._subject
            and 0 <= (self.day - other.day).days <= within_days
            and len(own.intersection(other.evidence or other.skus or ()))
            >= _SHARE_CONFIRMED * len(own)
            for other in confirmed
        )

    @property
    def _subject(self) -> tuple[str, str, str | None, str]:
        return self.kind, self.table, self.location, self.supplier


def evidence_in(issues: Iterable[QualityIssue], kind: str) -> set[str]:
    """Return the evidence of all the issues of one kind."""
    return {item for issue in issues if issue.kind == kind for item in issue.evidence}
