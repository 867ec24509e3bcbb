"""The champion-challenger test: a paired comparison of two forecasts' losses on the same cases."""

import math
from dataclasses import astuple, dataclass

from nightfill.core.arrays import Floats

FEWEST_CASES = 30  # The usual rule of thumb for treating a mean as normally distributed.
STANDARD_ERRORS = 2  # Chance alone passes this about once in 40 tests.


@dataclass(frozen=True)
class ChallengerTest:
    """Sums over independent cases of the current loss, and of what the challenger saved of it."""

    cases: int
    current: float
    saved: float
    saved_squared: float

    @classmethod
    def of(cls, current: Floats, challenger: Floats) -> "ChallengerTest":
        """Return the test, given each forecast's loss on each case."""
        saved = current - challenger
        return cls(len(saved), float(current.sum()), float(saved.sum()), float(saved @ saved))

    def merged(self, other: "ChallengerTest") -> "ChallengerTest":
        """Return the test over the cases of two shards."""
        return ChallengerTest(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def gain(self) -> float:
        """The share of the current loss that the challenger saved."""
        return self.saved / self.current if self.current else 0

    @property
    def margin(self) -> float:
        """The gain or loss that chance could give."""
        spread = max(self.saved_squared - self.saved**2 / max(self.cases, 1), 0)
        return STANDARD_ERRORS * math.sqrt(spread) / self.current if self.current else 0

    @property
    def won(self) -> bool:
        """Whether the challenger is significantly better. Tuned settings must be."""
        return self.cases >= FEWEST_CASES and self.gain > self.margin

    @property
    def lost(self) -> bool:
        """Whether it is significantly worse. Retrained models are promoted unless they are."""
        return self.cases >= FEWEST_CASES and self.gain < -self.margin
