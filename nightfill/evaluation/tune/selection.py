"""Which trial is best, and whether it has really won."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import kl_div

from nightfill.core.arrays import Floats
from nightfill.models.scoring import FEWEST_CASES
from nightfill.runtime.tuning_store import Trial
from nightfill.settings.forecast import Tuning

STANDARD_ERRORS = 2
LEAST_FORECAST = 1e-3


def deviance(actual: Floats, forecast: Floats) -> Floats:
    """Return Poisson's: 2 (a log(a / f) - a + f). It is lowest for the true mean."""
    return np.asarray(2 * kl_div(actual, forecast.clip(LEAST_FORECAST)))


def score(trial: Trial, settings: Tuning) -> float:
    """Return a trial's error, with a charge for each doubling of the training time.

    score = error / (1 - gain_per_doubling) ** log2(max(slowdown, 1))
    """
    if trial.error is None or trial.slowdown > settings.most_slowdown:
        return math.inf
    doublings = math.log2(max(trial.slowdown, 1))
    return float(trial.error / (1 - settings.gain_per_doubling) ** doublings)


def ranked(trials: Iterable[Trial], settings: Tuning) -> list[Trial]:
    """Return the trials that are quick enough, the best first."""
    allowed = (trial for trial in trials if math.isfinite(score(trial, settings)))
    return sorted(allowed, key=lambda trial: score(trial, settings))


@dataclass(frozen=True)
class ChallengerTest:
    """Sums over products of the current deviance, and of what a challenger saved of it."""

    products: int
    current: float
    saved: float
    saved_squared: float

    @classmethod
    def of(cls, current: Floats, challenger: Floats) -> "ChallengerTest":
        """Return the holdout of two deviances for each product."""
        saved = current - challenger
        return cls(len(saved), float(current.sum()), float(saved.sum()), float(saved @ saved))

    def merged(self, other: "ChallengerTest") -> "ChallengerTest":
        """Return the holdout over the products of two shards."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return ChallengerTest(*(mine + theirs for mine, theirs in pairs))

    @property
    def gain(self) -> float:
        """The share of the deviance that was saved."""
        return self.saved / self.current if self.current else 0

    @property
    def margin(self) -> float:
        """The gain that chance could give: two of its standard errors."""
        if not self.current:
            return 0
        spread = max(self.saved_squared - self.saved**2 / self.products, 0)
        return STANDARD_ERRORS * math.sqrt(spread) / self.current

    @property
    def won(self) -> bool:
        """Whether the challenger is better beyond chance."""
        return self.products >= FEWEST_CASES and self.gain > self.margin
