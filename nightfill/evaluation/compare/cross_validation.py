"""Cross-validate every method on a home's own sales, in one Spark session."""

import operator
from collections.abc import Callable
from datetime import date
from functools import partial, reduce

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.core.errors import InputError
from nightfill.data.lake import Shard
from nightfill.evaluation.compare import learning
from nightfill.evaluation.compare.decomposition import decompose
from nightfill.evaluation.compare.fold import TRAINING_SAMPLE, Errors, Fold, score
from nightfill.evaluation.compare.methods import NIGHTFILL, installed
from nightfill.evaluation.compare.methods.statistical import STATISTICAL
from nightfill.evaluation.compare.options import ComparisonOptions
from nightfill.evaluation.compare.result import ALL, SAMPLE, ComparisonResult
from nightfill.evaluation.harness import ReplayRun, open_replay
from nightfill.evaluation.training_folds import TRAINING_FOLD, store_training_folds
from nightfill.evaluation.windows import FOLDS, Windows, plan_windows, sales_range
from nightfill.history.feeds import add_tallies
from nightfill.home import Home
from nightfill.runtime import model_versions
from nightfill.runtime.artifacts import HISTORY, SHOP
from nightfill.runtime.runs import Run
from nightfill.runtime.spark import map_tasks, reduce_tasks

Progress = Callable[[Windows, date], None]
"""Told of each fold's origin once it is scored."""


def run_comparison(home: Home, options: ComparisonOptions, progress: Progress) -> ComparisonResult:
    """Score every installed method. Apart from ingesting, it leaves the home as it was."""
    with open_replay(home) as replay:
        windows, methods, errors = _windows(replay, options), installed(), []
        after = replay.night_after(windows.morning_after, FOLDS * windows.days).advance("history")
        for origin in windows.origins:
            with replay.fold(origin, until="features") as night:
                if newest := origin == windows.origins[-1]:
                    parts = store_training_folds(night, after, night, windows.days, most_pools=1)
                fold = Fold(night.advance(), after, windows.days, options, methods)
                errors.append(score(fold))
                if newest:
                    curves, importances = _curves(fold, parts), _importances(fold)
            progress(windows, origin)
        sales = _sales(after)
    sums, counts = _sums(errors, methods), sum(each.counts for each in errors)
    return ComparisonResult(
        home.path.name, options, windows, methods, sums, counts, curves, importances, sales
    )


def _windows(replay: ReplayRun, options: ComparisonOptions) -> Windows:
    sales = sales_range(replay)
    last = options.last or sales.last
    if not sales.first <= last <= sales.last:
        raise InputError(
            f"--to {last} is outside the sales, which run from {sales.first} to {sales.last}."
        )
    return plan_windows(sales.first, last, FOLDS, options.by.days, options.horizon_days)


def _sums(errors: list[Errors], methods: list[str]) -> dict[str, pd.DataFrame]:
    sampled = reduce(add_tallies, (each.sampled for each in errors))
    everywhere = reduce(add_tallies, (each.everywhere for each in errors))
    if sampled.empty:
        raise InputError(
            "None of the sampled series was open, reported and in stock on any day of the folds. "
            "Give a larger --sample, or another --to."
        )
    overall = "all", "", NIGHTFILL
    if sampled.cases[overall] == everywhere.cases[overall]:
        return {ALL: sampled}
    if not STATISTICAL.keys() & methods:
        return {ALL: everywhere}
    return {SAMPLE: sampled, ALL: everywhere}


def _curves(fold: Fold, parts: list[tuple[int, int]]) -> dict[str, pd.DataFrame]:
    methods = [NIGHTFILL] * len(parts) + fold.learning
    curves = map_tasks(partial(_curve, fold, parts), methods)
    return {name: curve for name, curve in zip(methods, curves, strict=True) if len(curve) > 1}


def _curve(fold: Fold, parts: list[tuple[int, int]], method: str) -> pd.DataFrame:
    if method == NIGHTFILL:
        training = TRAINING_FOLD.load(fold.night, *parts[0])
        return learning.own_curve(training, fold.night.settings.forecast.boosting)
    return learning.learner_curve(method, TRAINING_SAMPLE.load(fold.night), fold.night.date)


def _importances(fold: Fold) -> dict[str, pd.Series]:
    shares = {
        NIGHTFILL: learning.own_importances(model_versions.used_by(fold.night)),
        "Random forest": learning.forest_importances(fold.learner("Random forest")),
    }
    return {name: each for name, each in shares.items() if len(each)}


def _sales(after: Run) -> pd.DataFrame:
    """Return the shop's daily totals, with a location's missing days bridged by a straight line."""
    shop = SHOP.load(after)
    sold, returned = reduce_tasks(partial(_by_location, after), after.shards, operator.add)
    dates = shop.days.dates[: shop.days.past]
    reported = pd.DataFrame(np.where(shop.missing, np.nan, sold).T, dates)
    total = reported.interpolate(limit_direction="both").sum(axis=1)
    return decompose(total).assign(returned=returned.sum(axis=0))


def _by_location(after: Run, shard: Shard) -> Floats:
    panel, shop = HISTORY.load(after, shard.index).panel, SHOP.load(after)
    own = ~panel.series.superseded.to_numpy()
    totals = np.zeros((2, len(shop.locations), shop.days.past))
    for total, daily in zip(totals, (panel.sold, panel.returned), strict=True):
        np.add.at(total, panel.series.place.to_numpy()[own], daily[own])
    return totals
