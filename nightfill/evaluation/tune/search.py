"""Search on five folds, then test the best settings on a sixth, newer window: the holdout."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from filelock import FileLock, Timeout

from nightfill.core.errors import InputError, NightfillError
from nightfill.evaluation.harness import ReplayRun, open_replay
from nightfill.evaluation.training_folds import store_training_folds
from nightfill.evaluation.tune import space
from nightfill.evaluation.tune.holdout import score_holdout
from nightfill.evaluation.tune.rounds import open_rounds, ranked
from nightfill.evaluation.tune.trials import TrialFolds
from nightfill.evaluation.windows import FOLDS, Windows, plan_windows, sales_range
from nightfill.home import Home
from nightfill.models.challenger import ChallengerTest
from nightfill.runtime import tuning_store
from nightfill.runtime.tuning_store import Adoption, Search, Trial, Values, adopt, tuning_folder

MOST_POOLS = 3  # Only the largest are trained on, which bounds the time of a trial.
RESUMABLE_DAYS = 7  # An older search would miss too many of the newest sales.

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Tuned:
    """What a search came to."""

    windows: Windows
    trials: list[Trial]
    ranking: list[Trial]
    untuned: Values
    current: Values
    holdout: ChallengerTest | None
    """None where the current settings are the best."""


def run_tuning(
    home: Home, minutes: float | None, most_trials: int | None, progress: Progress
) -> Tuned:
    """Search until the time or the trials run out, and adopt the best settings if they win."""
    started = time.time()
    home.require()
    try:
        with FileLock(tuning_folder(home) / "lock", timeout=0), open_replay(home) as replay:
            deadline = started + 60 * (minutes or replay.settings.tuning.minutes)
            return _tune(replay, deadline, most_trials, progress)
    except Timeout:
        raise NightfillError(f"Another `nightfill tune` is at work on {home.path}.") from None


def _tune(replay: ReplayRun, deadline: float, most_trials: int | None, progress: Progress) -> Tuned:
    home, settings = replay.home, replay.settings
    untuned, current = _starting_values(replay)
    windows = _windows(replay)
    folds = _training_folds(replay, windows, progress)
    rounds = open_rounds(replay, folds, windows.last, untuned, current)
    progress(f"trials done so far: {len(rounds.search.trials)}")
    after = replay.night_after(windows.morning_after, windows.count * windows.days)
    after.advance("history")
    origin, holdout = windows.origins[-1], None
    with replay.fold(origin, "forecast", current) as incumbent:
        night_seconds = sum(job["seconds"] for job in incumbent.facts().values())
        # The challenger's night must fit in the budget too.
        while rounds.play(deadline - night_seconds * max(rounds.best.slowdown, 1), most_trials):
            count, error = len(rounds.search.trials), rounds.best.error
            progress(f"{count} trials; the best has {error:.2%} of the untuned error")
        best = rounds.best.values
        if best != current:
            with replay.fold(origin, "forecast", best) as challenger:
                holdout = score_holdout(incumbent, challenger, after, windows.days)
    if holdout and holdout.won:
        today = settings.shop.today()
        adopt(
            home, Adoption(made_on=today, data_until=windows.last, values=best, gain=holdout.gain)
        )
    rounds.search.finished = True
    rounds.search.save(home)
    trials = rounds.search.trials
    return Tuned(windows, trials, ranked(trials, settings.tuning), untuned, current, holdout)


def _starting_values(replay: ReplayRun) -> tuple[Values, Values]:
    """Return the searched settings' defaults, and the values that tonight would use."""
    if "lightgbm" not in replay.settings.forecast.members:
        raise InputError('Only LightGBM is tuned. Add "lightgbm" to forecast.members.')
    untuned = space.free_values(replay.settings.forecast.boosting)
    if not untuned:
        raise InputError(
            "nightfill.toml sets all of [forecast.boosting], and what is set there is never "
            "tuned. Remove the settings that are to be searched."
        )
    adoption = tuning_store.adoption_for(replay.home, replay.date, backfill=False)
    adopted = adoption.values if adoption else {}
    return untuned, {name: adopted.get(name, usual) for name, usual in untuned.items()}


def _windows(replay: ReplayRun) -> Windows:
    """Return the newest windows, or those of a recent search that was interrupted."""
    sales, earlier = sales_range(replay), Search.load(replay.home)
    last = sales.last
    if earlier and not earlier.finished and 0 <= (last - earlier.last).days <= RESUMABLE_DAYS:
        last = earlier.last
    return plan_windows(sales.first, last, FOLDS + 1)


def _training_folds(replay: ReplayRun, windows: Windows, progress: Progress) -> TrialFolds:
    """Compute each fold's features, once for all trials."""
    parts = []
    # Not even the cleaning of the folds' sales may know the unseen window.
    searched = Windows(windows.last - timedelta(windows.days), windows.days, FOLDS)
    known = replay.night_after(searched.morning_after, FOLDS * windows.days).advance("history")
    for number, origin in enumerate(searched.origins, 1):
        with replay.fold(origin, until="features") as night:
            parts += store_training_folds(night, known, replay, windows.days, MOST_POOLS)
        progress(f"fold {number} of {FOLDS}: {windows.days} days from {origin}")
    return TrialFolds(replay, parts)
