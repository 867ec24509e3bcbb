"""One fold: every method forecasts the same cases from the same morning, on Spark."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.core.errors import InputError
from nightfill.data.lake import Shard
from nightfill.evaluation.actuals import forecast_of, observed, outcome
from nightfill.evaluation.compare.cases import Cases, make_cases
from nightfill.evaluation.compare.methods import NIGHTFILL, learners
from nightfill.evaluation.compare.methods.simple import simple_forecasts
from nightfill.evaluation.compare.methods.statistical import STATISTICAL, fit_each
from nightfill.evaluation.compare.options import LARGEST_SAMPLE, By, ComparisonOptions, Per
from nightfill.evaluation.compare.scores import error_sums
from nightfill.history.feeds import add_tallies
from nightfill.runtime.artifact_store import Artifact
from nightfill.runtime.artifacts import HISTORY
from nightfill.runtime.runs import Run
from nightfill.runtime.spark import map_tasks, reduce_tasks

UNITS_PER_TASK = 25  # Small enough that the default sample is shared among several cores.

CASES = Artifact[Cases]("cases")
"""In parts that share no unit."""
TRAINING_SAMPLE = Artifact[Cases]("training")
"""The hash sample that the learners learn from."""
LEARNER = Artifact[learners.Learner | None]("learner")
"""By the method's place in the fold's list."""


@dataclass(frozen=True)
class Errors:
    """How the methods did in one fold."""

    everywhere: pd.DataFrame
    """The error sums of the quick methods, over all units."""
    sampled: pd.DataFrame
    """Those of all methods, over the sample."""
    counts: pd.Series
    """The units in the `sample`, and under its name those that a slow method could not fit."""


@dataclass(frozen=True)
class Fold:
    """A night that has forecast, and the later run that knows what followed."""

    night: Run
    after: Run
    days: int
    options: ComparisonOptions
    methods: list[str]

    @property
    def learning(self) -> list[str]:
        """The methods that learn one model for all units."""
        return [name for name in self.methods if name in learners.LEARNERS]

    def learner(self, method: str) -> learners.Learner | None:
        """Return a method's model, once the fold is scored."""
        return LEARNER.load(self.night, self.methods.index(method))


def score(fold: Fold) -> Errors:
    """Let every method forecast, and return their errors."""
    training, parts = _store_cases(fold)
    if not len(training):
        raise InputError(
            f"Nothing sold in the year before {fold.night.date}, so that fold has nothing to learn "
            "from. Choose other windows, with --to or --horizon."
        )
    TRAINING_SAMPLE.save(fold.night, training)
    map_tasks(partial(_learn, fold), fold.learning)
    everywhere = reduce_tasks(partial(_score_part, fold), range(parts), add_tallies)
    sample = training.first(fold.options.sample)
    slow, unfitted = _slow_forecasts(fold, sample)
    [sampled] = map_tasks(partial(_score, fold, slow), [sample])
    return Errors(everywhere, sampled, pd.Series({"sample": len(sample), **unfitted}))


def _store_cases(fold: Fold) -> tuple[Cases, int]:
    """Return the learners' sample, and the number of parts of `CASES`."""
    shards = fold.night.shards
    # A shard holds all locations of its products, but only a part of each category.
    if fold.options.per in (Per.SERIES, Per.PRODUCT):
        merge = partial(Cases.merged, most=LARGEST_SAMPLE)
        return reduce_tasks(partial(_store_part, fold), shards, merge), len(shards)
    cases = reduce_tasks(partial(_cases, fold), shards, Cases.merged)
    CASES.save(fold.night, cases, 0)
    return cases.first(LARGEST_SAMPLE), 1


def _store_part(fold: Fold, shard: Shard) -> Cases:
    cases = _cases(fold, shard)
    CASES.save(fold.night, cases, shard.index)
    return cases.first(LARGEST_SAMPLE)


def _cases(fold: Fold, shard: Shard) -> Cases:
    series, forecast = forecast_of(fold.night, shard, fold.days)
    before = observed(HISTORY.load(fold.night, shard.index))
    after = outcome(fold.after, shard, series, fold.night.date, fold.days)
    return make_cases(series, fold.options.per.columns, before, after, forecast)


def _learn(fold: Fold, method: str) -> None:
    table = learners.training_table(
        TRAINING_SAMPLE.load(fold.night).past, fold.night.date, fold.days
    )
    LEARNER.save(fold.night, learners.learn(method, table), fold.methods.index(method))


def _slow_forecasts(fold: Fold, sample: Cases) -> tuple[dict[str, Floats], dict[str, int]]:
    chunks = np.split(sample.past, range(UNITS_PER_TASK, len(sample), UNITS_PER_TASK))
    forecasts, unfitted = {}, {}
    for method in (name for name in fold.methods if name in STATISTICAL):
        parts, counts = zip(
            *map_tasks(partial(fit_each, method, days=fold.days), chunks), strict=True
        )
        forecasts[method], unfitted[method] = np.concatenate(parts), sum(counts)
    return forecasts, unfitted


def _score_part(fold: Fold, part: int) -> pd.DataFrame:
    return _score(fold, {}, CASES.load(fold.night, part))


def _score(fold: Fold, slow: dict[str, Floats], cases: Cases) -> pd.DataFrame:
    by, origin = fold.options.by, fold.night.date
    benchmarks = slow | simple_forecasts(cases.past, fold.days, yearly=by is not By.DAY)
    inputs, level = learners.todays_inputs(cases.past, origin, fold.days)
    for method in fold.learning:
        forecast = learners.predict(fold.learner(method), inputs, level)
        benchmarks[method] = forecast.reshape(cases.actual.shape)
    forecasts = {name: cases.as_seen(forecast) for name, forecast in benchmarks.items()}
    return error_sums(cases, {**forecasts, NIGHTFILL: cases.nightfill}, by.days, origin)
