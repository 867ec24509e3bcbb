"""One fold as nightfill's models of the mean meet it, ready to be trained on again and again."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.data.lake import Shard
from nightfill.evaluation.actuals import outcome
from nightfill.features.sampling import uniform
from nightfill.features.table import FeatureRows, horizon_buckets
from nightfill.models.forecaster import pool_of
from nightfill.runtime import model_versions
from nightfill.runtime.artifact_store import Artifact
from nightfill.runtime.artifacts import OUTLOOK, TRAINING_SET, training_rows
from nightfill.runtime.runs import Run
from nightfill.runtime.spark import map_tasks

MOST_SERIES = 50_000


@dataclass(frozen=True)
class TrainingFold:
    """The rows that one pool trains on, and its series on the fold's morning."""

    training: FeatureRows
    morning: FeatureRows
    baseline: Floats
    """Series by bucket: the baseline's total over the days of the window that were seen."""
    actual: Floats


TRAINING_FOLD = Artifact[TrainingFold]("fold")
"""By the ordinal of the fold's origin, and the pool."""


def store_training_folds(
    night: Run, after: Run, owner: Run, days: int, most_pools: int
) -> list[tuple[int, int]]:
    """Store the parts of a night's largest pools with `owner`, and return their parts.

    The night must have computed its features, and not yet have trained.
    """
    shards = map_tasks(partial(_morning, night, after, days), night.shards)
    rows = FeatureRows.stack([shard[0] for shard in shards])
    pool, baseline, actual = (np.concatenate([each[at] for each in shards]) for at in (1, 2, 3))
    order = np.argsort(rows.key)
    largest = pd.Series(pool).value_counts().sort_index().nlargest(most_pools).index
    members = {int(one): order[pool[order] == one] for one in largest}
    mornings = [(one, rows.take(at), baseline[at], actual[at]) for one, at in members.items()]
    return map_tasks(partial(_store, night, owner), mornings)


def _morning(
    night: Run, after: Run, days: int, shard: Shard
) -> tuple[FeatureRows, np.ndarray, Floats, Floats]:
    outlook = OUTLOOK.load(night, shard.index)
    sampled = uniform(outlook.rows.key) * night.view.series_estimate() < MOST_SERIES
    outlook = outlook.take(np.flatnonzero(sampled & outlook.series.has_sold))
    horizons = model_versions.horizons(night)
    days = min(days, horizons[-1])
    sold, seen = outcome(after, shard, outlook.series, night.date, days)
    starts = [start for start, _ in horizon_buckets(horizons) if start < days]
    baseline, actual = (
        np.add.reduceat(daily * seen, starts, axis=1)
        for daily in (outlook.baseline[:, :days], sold)
    )
    pool = pool_of(outlook.series.category, TRAINING_SET.load(night).pools)
    return outlook.rows, pool, baseline, actual


def _store(
    night: Run, owner: Run, morning: tuple[int, FeatureRows, Floats, Floats]
) -> tuple[int, int]:
    pool = morning[0]
    part = night.date.toordinal(), pool
    TRAINING_FOLD.save(owner, TrainingFold(training_rows(night, pool), *morning[1:]), *part)
    return part
