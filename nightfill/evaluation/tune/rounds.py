"""Trials in rounds, a Spark task each. Every round is stored, so a kill loses at most one."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import partial

from nightfill.core.errors import InputError
from nightfill.evaluation.harness import ReplayRun
from nightfill.evaluation.tune import space
from nightfill.evaluation.tune.trials import Attempt, TrialFolds, attempt
from nightfill.runtime.spark import map_tasks, slots
from nightfill.runtime.tuning_store import Search, Trial, Values, with_tuned
from nightfill.settings.forecast import Tuning


@dataclass(frozen=True)
class Rounds:
    """A search under way."""

    replay: ReplayRun
    folds: TrialFolds
    search: Search
    reference: Attempt
    """How the untuned settings did, on this machine."""

    @property
    def best(self) -> Trial:
        """The best trial so far."""
        return ranked(self.search.trials, self.replay.settings.tuning)[0]

    def play(self, deadline: float, most_trials: int | None) -> bool:
        """Run as many trials as Spark has slots. Return whether time and trials allowed any."""
        tuning, trials = self.replay.settings.tuning, self.search.trials
        count = min(slots(), most_trials - len(trials)) if most_trials else slots()
        if count <= 0 or time.time() > deadline:
            return False
        candidates = space.suggest([(each.values, score(each, tuning)) for each in trials], count)
        limits = [tuning.most_slowdown * seconds for seconds in self.reference.cpu_seconds]
        folds = replace(self.folds, most_cpu_seconds=limits, deadline=deadline)
        attempts = _attempts(self.replay, folds, candidates)
        self.record(candidates, attempts)
        return not all(each.out_of_time for each in attempts)

    def record(self, candidates: list[Values], attempts: list[Attempt]) -> None:
        """Store the trials that came to a result."""
        self.search.trials += [
            self._trial(values, done)
            for values, done in zip(candidates, attempts, strict=True)
            if not done.out_of_time
        ]
        self.search.save(self.replay.home)

    def _trial(self, values: Values, done: Attempt) -> Trial:
        assert self.reference.deviance
        return Trial(
            values=values,
            error=None if done.deviance is None else done.deviance / self.reference.deviance,
            slowdown=done.cpu_seconds[-1] / self.reference.cpu_seconds[len(done.cpu_seconds) - 1],
        )


def open_rounds(
    replay: ReplayRun, folds: TrialFolds, last: date, untuned: Values, current: Values
) -> Rounds:
    """Go on with the stored search if it is of the same problem, or else start one."""
    starts = [untuned] if current == untuned else [untuned, current]
    attempts = _attempts(replay, folds, starts)
    reference = attempts[0]
    if not reference.models or not reference.deviance:
        raise InputError(
            "There is nothing to tune: the shop has too few sales to train a model on, or its "
            "baseline makes no errors. Try again when it has more history."
        )
    # Training is deterministic: other data, features or settings would give another deviance.
    problem = f"{', '.join(untuned)}: {reference.deviance:.10g}"
    earlier = Search.load(replay.home)
    trials = earlier.trials if earlier and earlier.problem == problem else []
    rounds = Rounds(replay, folds, Search(last=last, problem=problem, trials=trials), reference)
    for values, done in zip(starts, attempts, strict=True):
        if all(values != trial.values for trial in trials):
            rounds.record([values], [done])
    return rounds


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


def _attempts(replay: ReplayRun, folds: TrialFolds, candidates: list[Values]) -> list[Attempt]:
    boostings = [with_tuned(replay.settings, values).forecast.boosting for values in candidates]
    return map_tasks(partial(attempt, folds), boostings)
