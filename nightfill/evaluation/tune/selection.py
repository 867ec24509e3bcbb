"""Which trial is best, once its training time is counted."""

import math
from collections.abc import Iterable

from nightfill.runtime.tuning_store import Trial
from nightfill.settings.forecast import Tuning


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
