"""What the search tries, which trial is best, and which runs may use it."""

import math
from datetime import date, timedelta

import numpy as np
import pytest

from nightfill.core.errors import NightfillError
from nightfill.evaluation.tune import space
from nightfill.evaluation.tune.rounds import ranked
from nightfill.models.challenger import ChallengerTest
from nightfill.runtime.reruns import start_replay
from nightfill.runtime.runs import RunKind, describe, start_run
from nightfill.runtime.tuning_store import Adoption, Trial, adopt, tuning_folder
from nightfill.settings.forecast import Boosting, Tuning
from tests.support.homes import write_home

DAY = date(2026, 6, 15)


def tuned_home(path, settings=""):
    home = write_home(path, settings)
    values = {"trees": 7, "leaves": 9}
    adopt(home, Adoption(made_on=DAY, data_until=DAY - timedelta(5), values=values, gain=0.1))
    return home


def test_the_search_turns_to_where_the_scores_are_low():
    def late_trials(best):
        tried = [({"variance_power": 1.4}, abs(1.4 - best))]
        while len(tried) < 41:
            tried += [(new, abs(new["variance_power"] - best)) for new in space.suggest(tried, 2)]
        return np.median([values["variance_power"] for values, _ in tried[-20:]])

    assert late_trials(best=1.1) < 1.3 < 1.5 < late_trials(best=1.8)


def test_suggestions_are_valid_differ_and_leave_the_users_settings_alone():
    tried = [(space.free_values(Boosting(leaves=Boosting().leaves)), 1.0)]
    tried += [(values, math.inf) for values in space.suggest(tried, 12)]
    suggested = space.suggest(tried, 4)
    assert len({Boosting(**values) for values in suggested}) == 4
    assert set(suggested[0]) == set(space.RANGES) - {"leaves"}
    assert suggested == space.suggest(tried, 4)


def test_a_slower_trial_must_earn_its_time_and_a_far_slower_one_cannot():
    results = {1: (1, 1), 2: (0.997, 2), 3: (0.99, 2), 4: (0.5, 2.1), 5: (None, 3), 6: (1.001, 0.1)}
    trials = [Trial(values={"trees": n}, error=e, slowdown=s) for n, (e, s) in results.items()]
    assert [trial.values["trees"] for trial in ranked(trials, Tuning())] == [3, 1, 6, 2]


def test_a_win_must_be_beyond_chance():
    current = np.full(100, 10.0)
    steady = current - np.tile([0.1, 0.3], 50)
    lucky = np.r_[0, 0, current[2:]]
    tests = [ChallengerTest.of(current, challenger) for challenger in (steady, lucky)]
    assert [each.gain for each in tests] == pytest.approx([0.02, 0.02])
    assert [each.won for each in tests] == [True, False]
    assert not ChallengerTest.of(steady, current).won
    assert not ChallengerTest.of(current[:10], steady[:10]).won


def test_a_value_in_the_settings_file_wins_even_if_it_is_the_default(tmp_path):
    home = tuned_home(tmp_path, f"[forecast.boosting]\ntrees = {Boosting().trees}")
    run = start_run(home, DAY, RunKind.TRAINING)
    assert run.settings.forecast.boosting == Boosting(leaves=9)
    assert describe(run)["tuned_on"] == "2026-06-15"


@pytest.mark.parametrize(
    ("kind", "days_later", "tuned"),
    [
        (RunKind.LIVE, -5, False),
        (RunKind.LIVE, -4, True),
        (RunKind.BACKFILL, 0, False),
        (RunKind.BACKFILL, 1, True),
    ],
)
def test_no_run_takes_values_from_its_future(tmp_path, kind, days_later, tuned):
    run = start_run(tuned_home(tmp_path), DAY + timedelta(days_later), kind)
    assert (run.settings.forecast.boosting.trees == 7, run.tuned_on == DAY) == (tuned, tuned)


def test_a_replay_keeps_the_values_of_its_night_whatever_was_tuned_since(tmp_path):
    untuned = start_run(write_home(tmp_path), DAY + timedelta(9))
    tuned = start_run(tuned_home(tmp_path), DAY + timedelta(9))
    adopt(tuned.home, Adoption(made_on=DAY, data_until=DAY, values={"trees": 8}, gain=0.1))
    for night in (untuned, tuned):
        replay = start_replay(night)
        assert (replay.settings, replay.tuned_on) == (night.settings, night.tuned_on)


def test_a_file_of_a_newer_release_is_not_misread(tmp_path):
    home = tuned_home(tmp_path)
    (tuning_folder(home) / "adopted.json").write_text('{"format": 2}')
    with pytest.raises(NightfillError, match=r"adopted\.json.*newer nightfill"):
        start_run(home)
