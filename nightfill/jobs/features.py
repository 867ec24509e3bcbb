"""Compute today's features of every series and, when no model fits, rows to train on."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from nightfill.arrays import Floats
from nightfill.data.lake import Shard
from nightfill.features.catalogue import FEATURES
from nightfill.features.moments import Moments
from nightfill.features.outlook import Outlook, outlook, sales_of
from nightfill.features.sampling import recency, training_moments
from nightfill.features.scene import Scene
from nightfill.features.table import Rows, feature_rows
from nightfill.history.sales_record import SalesRecord
from nightfill.jobs import models
from nightfill.jobs.check import SHOP
from nightfill.jobs.history import HISTORY, PATTERNS
from nightfill.jobs.work import Work
from nightfill.models.forecaster import assign_pools, pool_of
from nightfill.models.patterns import Patterns
from nightfill.models.reconciling import cell_totals
from nightfill.models.totals import Totals, add_totals
from nightfill.runs import Facts, Run
from nightfill.spark import reduce_tasks


@dataclass(frozen=True)
class Lesson:
    """What a training is to learn from."""

    pools: dict[str, int]
    share: Floats
    """The share of each pool's mornings that is sampled."""
    by_day: bool
    """Whether the first week gets a model of its days."""


OUTLOOK = Work[Outlook]("outlook")
SALES_RECORD = Work[SalesRecord]("sales-record")
CELL_TOTALS = Work[Totals]("cell-totals")
LESSON = Work[Lesson]("lesson")
SAMPLE = Work[Rows]("sample")
"""By pool and shard."""


def run(run: Run) -> Facts:
    """Store each shard's `Outlook`, and its training rows if they are needed."""
    lesson = None
    if version := models.fitting(run):
        models.pin(run, version)
    else:
        lesson = _plan(run, PATTERNS.load(run))
        LESSON.save(run, lesson)
    totals = reduce_tasks(partial(_compute, run, lesson), run.shards, add_totals)
    CELL_TOTALS.save(run, totals)
    return {"rows": int(totals["rows"][0]), "features": len(FEATURES)}


def training_rows(run: Run, pool: int) -> Rows:
    """Return a pool's sample from all shards, in an order that does not depend on them."""
    rows = Rows.stack([SAMPLE.load(run, pool, shard.index) for shard in run.shards])
    return rows.take(np.argsort(rows.key)[: run.settings.forecast.rows_per_model])


def _plan(run: Run, patterns: Patterns) -> Lesson:
    settings, past = run.settings.forecast, SHOP.load(run).days.past
    series = pd.Series(patterns.market["category_series"], patterns.groups.categories)
    pools = assign_pools(series, settings.series_per_model)
    mornings = (patterns.market["category_listed"][:, :past] * recency(past)).sum(axis=1)
    by_pool = np.bincount(pool_of(series.index, pools), mornings)
    by_day = patterns.plans_by_day and "lightgbm" in settings.members
    return Lesson(pools, settings.rows_per_model / by_pool.clip(1), by_day)


def _compute(run: Run, lesson: Lesson | None, shard: Shard) -> Totals:
    scene = Scene(HISTORY.load(run, shard.index), SHOP.load(run), PATTERNS.load(run))
    count = len(scene.place)
    series, day = np.arange(count), np.full(count, scene.shop.days.past)
    if lesson:
        pool = pool_of(scene.history.panel.series.category, lesson.pools)
        earlier_series, earlier_day = training_moments(scene, lesson.share[pool])
        series, day = np.r_[series, earlier_series], np.r_[day, earlier_day]
    rows = feature_rows(Moments(scene, series, day), models.ladder(run))
    OUTLOOK.save(run, outlook(scene, rows.take(np.arange(count))), shard.index)
    SALES_RECORD.save(run, sales_of(scene), shard.index)
    if lesson:
        for one in range(len(lesson.share)):
            SAMPLE.save(
                run,
                rows.take(count + np.flatnonzero(pool[earlier_series] == one)),
                one,
                shard.index,
            )
    groups = scene.patterns.groups
    cell = groups.cell(scene.history.panel.series)
    totals = cell_totals(scene.history, scene.opportunity, cell, groups.cells)
    return {**totals, "rows": np.array([len(rows)], float)}
