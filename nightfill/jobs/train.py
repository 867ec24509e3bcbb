"""Train the models, a Spark task each, unless a version in the registry fits the night."""

from functools import partial
from itertools import product

import numpy as np

from nightfill.data.registry import Manifest, Version
from nightfill.features.table import Rows
from nightfill.jobs import models
from nightfill.jobs.features import LESSON, SAMPLE
from nightfill.models.boosting import fit_mean
from nightfill.models.forecaster import band_factors
from nightfill.models.spread import fit_spread
from nightfill.runs import Facts, Run
from nightfill.spark import map_tasks

SPREAD_ROWS_PER_MODEL_ROW = 2


def run(run: Run) -> Facts:
    """Settle which version the run forecasts with."""
    if LESSON.path(run).exists():
        version = _train(run)
        models.pin(run, version)
        LESSON.path(run).unlink()
    version = models.used_by(run)
    count = version.count_models()
    manifest = version.manifest
    return {
        "rows": count,
        "models": {**manifest.model_dump(), "trained": manifest.version == run.id},
    }


def _train(run: Run) -> Version:
    lesson, horizons = LESSON.load(run), models.ladder(run)
    registry, pools, bands = models.registry(run), range(len(lesson.share)), range(len(horizons))
    version = registry.version(run.id)
    map_tasks(partial(_fit_mean, run, version), product(pools, bands))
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
    registry.promote(version)
    return version


def _sample(run: Run, pool: int, most: int) -> Rows:
    rows = Rows.stack([SAMPLE.load(run, pool, shard.index) for shard in run.shards])
    return rows.take(np.argsort(rows.key)[:most])


def _fit_mean(run: Run, version: Version, task: tuple[int, int]) -> None:
    pool, band = task
    settings = run.settings.forecast
    if model := fit_mean(_sample(run, pool, settings.rows_per_model), band, settings.boosting):
        version.save_mean(pool, band, model)


def _fit_spread(run: Run, version: Version, pools: int, band: int) -> None:
    most = SPREAD_ROWS_PER_MODEL_ROW * run.settings.forecast.rows_per_model // pools
    samples = [_sample(run, pool, most) for pool in range(pools)]
    rows, pool = Rows.stack(samples), np.repeat(range(pools), [len(one) for one in samples])
    mean = (rows.baseline * band_factors(version, rows, pool))[:, : band + 1].sum(axis=1)
    if spread := fit_spread(rows, band, models.ladder(run)[band], mean):
        version.save_spread(band, spread)
