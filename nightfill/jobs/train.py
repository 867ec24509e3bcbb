"""Train the models on Spark, unless a version in the registry fits the night."""

import math
import operator
from collections.abc import Iterable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.data.registry import ModelManifest, ModelVersion
from nightfill.features.table import FeatureRows
from nightfill.models.boosting import fit_mean
from nightfill.models.challenger import ChallengerTest
from nightfill.models.days import fit_days
from nightfill.models.ensemble import fit_bucket_network, fit_weights
from nightfill.models.forecaster import SHARED_POOL, bucket_factors
from nightfill.models.metrics import deviance
from nightfill.models.obsolescence import fit_courses
from nightfill.models.spread import fit_spread
from nightfill.runtime import model_versions
from nightfill.runtime.artifact_store import Artifact
from nightfill.runtime.artifacts import SAMPLE, TRAINING_SET, training_rows
from nightfill.runtime.runs import Facts, Run
from nightfill.runtime.spark import map_tasks, slots

LONGEST_REPRIEVE_DAYS = 28
"""Models older than this are replaced without a challenger test, as they have gone stale."""
TASKS_PER_SLOT = 8  # Enough that no core idles for long while the last task ends.
MOST_SPREAD_ROWS = 250_000
"""One task learns a spread from all pools, so this bounds its memory."""
PREDICTED = Artifact[tuple[FeatureRows, Floats]]("predicted")
"""By pool: the rows that the spread is learned from, and their mean totals up to each horizon."""


def run(run: Run) -> Facts:
    """Settle which version the run forecasts with."""
    warnings, examples = [], 0
    if TRAINING_SET.path(run).exists():
        current = model_versions.predecessor(run, LONGEST_REPRIEVE_DAYS)
        version, examples = _train(run)
        if current and _is_worse(run, version, current):
            warnings.append(
                f"The new models did worse on recent days. {current.name} stays in use."
            )
            version = current
        else:
            model_versions.registry(run).promote(version)
        model_versions.pin(run, version)
        for scratch in (TRAINING_SET, SAMPLE, PREDICTED):
            scratch.delete(run)
    version = model_versions.used_by(run)
    used = {**version.manifest.model_dump(), "trained": version.name == run.id}
    models = version.count_models()
    return {"rows": models, "examples": examples, "models": used, "warnings": warnings}


def _is_worse(run: Run, new: ModelVersion, current: ModelVersion) -> bool:
    """Compare on the held-out series' days since the current version: neither learned from them."""
    age_days = (run.date - current.manifest.trained_for).days
    pools = range(len(new.manifest.pools) + 1)
    cases = map_tasks(partial(_forecast_both, run, (new, current), age_days), pools)
    sold, challenger, champion = np.hstack(cases)
    return ChallengerTest.of(deviance(sold, champion), deviance(sold, challenger)).lost


def _forecast_both(
    run: Run, versions: tuple[ModelVersion, ModelVersion], age_days: int, pool: int
) -> Floats:
    rows, _ = PREDICTED.load(run, pool)
    rows = rows.take(rows.held_out & (rows.days_ago <= age_days) & (rows.baseline[:, 0] > 0))
    new, current = versions
    then = {
        one: current.manifest.pools.get(name, SHARED_POOL)
        for name, one in new.manifest.pools.items()
    }
    ensembles = new.ensemble(pool, 0), current.ensemble(then.get(pool, SHARED_POOL), 0)
    factors = (one.factor(rows, 0) if one else 1 for one in ensembles)
    return np.array([rows.capped[:, 0], *(rows.baseline[:, 0] * one for one in factors)])


def _train(run: Run) -> tuple[ModelVersion, int]:
    """Return a new version, and how many rows it was trained and checked on."""
    training_set, horizons = TRAINING_SET.load(run), model_versions.horizons(run)
    pools, buckets = range(len(training_set.share)), range(len(horizons))
    version = model_versions.registry(run).version(run.id)
    # A task gathers its pool's rows once, for as many buckets as leave every core enough to do.
    pieces = min(len(buckets), math.ceil(TASKS_PER_SLOT * slots() / len(pools)))
    _wave(run, version, product([_fit_means], pools, (buckets[at::pieces] for at in range(pieces))))
    examples = sum(map_tasks(partial(_predict, run, version, len(pools)), pools))
    days = product([_fit_days], pools if training_set.by_day else [])
    spreads = product([_fit_spread], [len(pools)], buckets)
    _wave(run, version, [*days, *spreads, (_fit_courses, len(pools))])
    version.complete(
        ModelManifest(
            version=run.id,
            trained_for=run.date,
            recipe=model_versions.recipe(run),
            horizons_days=horizons,
            pools=training_set.pools,
        )
    )
    return version, examples


def _wave(run: Run, version: ModelVersion, tasks: Iterable[tuple[Any, ...]]) -> None:
    """Run each (function, its numbers) as a Spark task."""
    map_tasks(operator.call, [partial(fit, run, version, *numbers) for fit, *numbers in tasks])


def _fit_means(run: Run, version: ModelVersion, pool: int, buckets: range) -> None:
    settings, rows = run.settings.forecast, training_rows(run, pool)
    power, has_network = settings.boosting.variance_power, "network" in settings.members
    for bucket in buckets:
        if model := fit_mean(rows, bucket, settings.boosting):
            version.save_mean(pool, bucket, model)
        if has_network and (network := fit_bucket_network(rows, bucket, power)):
            version.save_network(pool, bucket, network)


def _fit_days(run: Run, version: ModelVersion, pool: int) -> None:
    settings, week = run.settings.forecast, version.mean(pool, 0)
    rows = training_rows(run, pool)
    if week and (model := fit_days(rows, week, settings.boosting)):
        version.save_days(pool, model)


def _predict(run: Run, version: ModelVersion, pools: int, pool: int) -> int:
    """Weigh a pool's ensembles, forecast the spread's training rows, and count all its rows."""
    settings, rows = run.settings.forecast, training_rows(run, pool)
    count, most = len(rows), min(settings.rows_per_model, MOST_SPREAD_ROWS) // pools
    # Rows that are held out are kept for longer, as the far tail is read from them.
    rows = rows.take(np.arange(count) < np.where(rows.held_out, 3 * most, most))
    for bucket in range(rows.baseline.shape[1]):
        if ensemble := version.ensemble(pool, bucket):
            power = settings.boosting.variance_power
            weights = fit_weights(ensemble, settings.members, rows, bucket, power)
            version.save_weights(pool, bucket, weights)
    means = rows.baseline * bucket_factors(version, rows, np.full(len(rows), pool))
    PREDICTED.save(run, (rows, means.cumsum(axis=1)), pool)
    return count


def _fit_spread(run: Run, version: ModelVersion, pools: int, bucket: int) -> None:
    rows, totals = _predicted(run, pools)
    if spread := fit_spread(rows, bucket, model_versions.horizons(run)[bucket], totals[:, bucket]):
        version.save_spread(bucket, spread)


def _fit_courses(run: Run, version: ModelVersion, pools: int) -> None:
    version.save_courses(fit_courses(*_predicted(run, pools)))


def _predicted(run: Run, pools: int) -> tuple[FeatureRows, Floats]:
    rows, totals = zip(*(PREDICTED.load(run, pool) for pool in range(pools)), strict=True)
    return FeatureRows.stack(rows), np.concatenate(totals)
