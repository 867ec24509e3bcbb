"""Train the models, a Spark task each, unless a version in the registry fits the night."""

from functools import partial
from itertools import product

import numpy as np

from nightfill.arrays import Floats
from nightfill.data.registry import Manifest, Version
from nightfill.features.table import Rows
from nightfill.jobs import models
from nightfill.jobs.features import LESSON, SAMPLE
from nightfill.jobs.work import Work
from nightfill.models.boosting import factor, fit_mean
from nightfill.models.forecaster import SHARED_POOL, band_factors
from nightfill.models.scoring import is_worse
from nightfill.models.spread import fit_spread
from nightfill.runs import Facts, Run
from nightfill.spark import map_tasks

LONGEST_REPRIEVE_DAYS = 28
"""Models older than this give way to new ones without a contest."""
PREDICTED = Work[tuple[Rows, Floats]]("predicted")
"""By pool: the rows that the spread is learned from, and their mean totals up to each horizon."""


def run(run: Run) -> Facts:
    """Settle which version the run forecasts with."""
    warnings = []
    if LESSON.path(run).exists():
        current, version = models.predecessor(run, LONGEST_REPRIEVE_DAYS), _train(run)
        if current and _is_worse(run, version, current):
            warnings.append(
                f"The new models did worse on recent days. {current.name} stays in use."
            )
            version = current
        else:
            models.registry(run).promote(version)
        models.pin(run, version)
        for scratch in (LESSON, SAMPLE, PREDICTED):
            scratch.delete(run)
    version = models.used_by(run)
    used = {**version.manifest.model_dump(), "trained": version.name == run.id}
    return {"rows": version.count_models(), "models": used, "warnings": warnings}


def _is_worse(run: Run, new: Version, current: Version) -> bool:
    """Compare on the held-out series' days since the current version: neither learned from them."""
    age_days = (run.date - current.manifest.trained_for).days
    pools = range(len(new.manifest.pools) + 1)
    cases = map_tasks(partial(_forecast_both, run, (new, current), age_days), pools)
    return is_worse(*np.hstack(cases))


def _forecast_both(run: Run, versions: tuple[Version, Version], age_days: int, pool: int) -> Floats:
    rows, _ = PREDICTED.load(run, pool)
    rows = rows.take(rows.held_out & (rows.days_ago <= age_days) & (rows.baseline[:, 0] > 0))
    new, current = versions
    then = {
        one: current.manifest.pools.get(name, SHARED_POOL)
        for name, one in new.manifest.pools.items()
    }
    boosters = new.mean(pool, 0), current.mean(then.get(pool, SHARED_POOL), 0)
    factors = (factor(booster, rows.matrix(0)) for booster in boosters)
    return np.array([rows.capped[:, 0], *(rows.baseline[:, 0] * one for one in factors)])


def _train(run: Run) -> Version:
    lesson, horizons = LESSON.load(run), models.ladder(run)
    registry, pools, bands = models.registry(run), range(len(lesson.share)), range(len(horizons))
    version = registry.version(run.id)
    map_tasks(partial(_fit_mean, run, version), product(pools, bands))
    map_tasks(partial(_predict, run, version, len(pools)), pools)
    map_tasks(partial(_fit_spread, run, version, len(pools)), bands)
    version.complete(
        Manifest(
            version=run.id,
            trained_for=run.date,
            recipe=models.recipe(run),
            horizons_days=horizons,
            pools=lesson.pools,
        )
    )
    return version


def _sample(run: Run, pool: int, most: int) -> Rows:
    rows = Rows.stack([SAMPLE.load(run, pool, shard.index) for shard in run.shards])
    order = np.argsort(rows.key)[: run.settings.forecast.rows_per_model]
    # Rows that are held out are kept for longer, as the far tail is read from them.
    limit = np.where(rows.held_out[order], 3 * most, most)
    return rows.take(order[np.arange(len(order)) < limit])


def _fit_mean(run: Run, version: Version, task: tuple[int, int]) -> None:
    pool, band = task
    settings = run.settings.forecast
    if model := fit_mean(_sample(run, pool, settings.rows_per_model), band, settings.boosting):
        version.save_mean(pool, band, model)


def _predict(run: Run, version: Version, pools: int, pool: int) -> None:
    rows = _sample(run, pool, run.settings.forecast.rows_per_model // pools)
    totals = (rows.baseline * band_factors(version, rows, np.full(len(rows), pool))).cumsum(axis=1)
    PREDICTED.save(run, (rows, totals), pool)


def _fit_spread(run: Run, version: Version, pools: int, band: int) -> None:
    rows, totals = zip(*(PREDICTED.load(run, pool) for pool in range(pools)), strict=True)
    mean = np.concatenate(totals)[:, band]
    if spread := fit_spread(Rows.stack(rows), band, models.ladder(run)[band], mean):
        version.save_spread(band, spread)
