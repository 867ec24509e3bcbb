"""A set of trained models, and the demand that it predicts."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints
from nightfill.features.outlook import Outlook
from nightfill.features.table import WEEK, FeatureRows
from nightfill.history.windows import ratio
from nightfill.models.days import DayModel
from nightfill.models.demand import LEVELS, Demand
from nightfill.models.ensemble import Ensemble
from nightfill.models.obsolescence import dispersion_of, kind_of
from nightfill.models.spread import Spread, launch_quantiles, plain_quantiles

SHARED_POOL = 0


class Models(Protocol):
    """The models of one training. None stands where there was too little to learn from."""

    def ensemble(self, pool: int, bucket: int) -> Ensemble | None:
        """Return the models of a pool's mean demand over a bucket of days."""

    def days(self, pool: int) -> DayModel | None:
        """Return the model of a pool's mean demand on each day of the first week."""

    def spread(self, bucket: int) -> Spread | None:
        """Return the spread of total demand up to a bucket's end."""

    def courses(self) -> Floats:
        """Return the probability of each course of demand, for each kind of product."""


def assign_pools(series_by_category: pd.Series, series_per_model: int) -> dict[str, int]:
    """Return the pool of each category that has one to itself. All others share pool 0.

    Where those are too few to learn from, the smallest large category joins them.
    """
    large = series_by_category[series_by_category >= series_per_model]
    if len(large) and series_by_category.sum() - large.sum() < series_per_model:
        large = large.drop(large.idxmin())
    return {name: pool for pool, name in enumerate(large.index, 1)}


def pool_of(categories: pd.Series | pd.Index, pools: Mapping[str, int]) -> Ints:
    """Return the pool of each category."""
    return np.asarray(pd.Series(categories).map(pools).fillna(SHARED_POOL), int)


def bucket_factors(models: Models, rows: FeatureRows, pool: Ints) -> Floats:
    """Return what the baseline is multiplied by: row by bucket.

    A bucket for which the history is too short keeps the factor of the bucket before it.
    """
    factors = np.ones(rows.baseline.shape)
    for one in np.unique(pool):
        members = rows.take(pool == one)
        for bucket in range(rows.baseline.shape[1]):
            if ensemble := models.ensemble(int(one), bucket):
                factors[pool == one, bucket:] = ensemble.factor(members, bucket)[:, None]
    return factors


def daily_mean(models: Models, outlook: Outlook, pool: Ints, horizons: Sequence[int]) -> Floats:
    """Return the forecast by series and day. A model of days, if any, has the first week."""
    daily = mean_by_bucket(models, outlook, pool, horizons)
    for one in np.unique(pool):
        if outlook.rows.by_day.size and (model := models.days(int(one))):
            own = (pool == one) & outlook.series.has_sold.to_numpy()
            daily[own, :WEEK] = outlook.baseline[own, :WEEK] * model.factors(outlook.rows.take(own))
    return daily


def mean_by_bucket(models: Models, outlook: Outlook, pool: Ints, horizons: Sequence[int]) -> Floats:
    """Return the baseline by series and day, times the factor of each day's bucket.

    The last bucket's factor also serves the days beyond the longest horizon.
    """
    factors = bucket_factors(models, outlook.rows, pool)
    # The models learn from series that have sold, and know nothing of others.
    factors[~outlook.series.has_sold.to_numpy()] = 1
    ends = [*horizons[:-1], outlook.baseline.shape[1]]
    return outlook.baseline * factors.repeat(np.diff(ends, prepend=0), axis=1)


def distribution(
    models: Models, rows: FeatureRows, daily: Floats, horizons: Sequence[int], is_new: Bools
) -> Demand:
    """Return the demand around a daily mean. Series that are new have no spread of their own."""
    totals = daily.cumsum(axis=1, dtype=float)[:, np.array(horizons) - 1]
    quantiles = np.zeros((len(rows), len(horizons), len(LEVELS)))
    learned = False
    for bucket, mean in enumerate(totals.T):
        if spread := models.spread(bucket):
            quantiles[:, bucket], learned = spread.quantiles(rows, bucket, mean), True
        elif learned:
            growth = ratio(mean, totals[:, bucket - 1], 1)[:, None]
            quantiles[:, bucket] = (
                mean[:, None] + (quantiles[:, bucket - 1] - totals[:, bucket - 1, None]) * growth
            )
        else:
            quantiles[:, bucket] = plain_quantiles(rows, mean)
        new = is_new & (mean > 0)
        quantiles[new, bucket] = launch_quantiles(rows.take(new), mean[new])
    # Markov's inequality: no demand with this mean has a longer tail, whatever was learned.
    quantiles = np.minimum(quantiles, totals[:, :, None] / (1 - LEVELS))
    lowest = np.where(rows.whole_units, -0.5, 0)[:, None, None]
    quantiles = np.where(totals[:, :, None] > 0, np.maximum(quantiles, lowest), lowest)
    # A longer span cannot hold less.
    quantiles = np.maximum.accumulate(quantiles, axis=1)
    return Demand(
        daily.astype(np.float32),
        np.array(horizons),
        quantiles.astype(np.float32),
        rows.whole_units,
        models.courses()[kind_of(rows)].astype(np.float32),
        dispersion_of(rows),
    )
