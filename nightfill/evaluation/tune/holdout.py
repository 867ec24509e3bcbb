"""The holdout test: two full forecasts of a window that the search did not see."""

from functools import partial

import pandas as pd

from nightfill.data.lake import Shard
from nightfill.evaluation.actuals import forecast_of, outcome
from nightfill.evaluation.compare.methods.simple import WEEK_DAYS
from nightfill.models.challenger import ChallengerTest
from nightfill.models.metrics import deviance
from nightfill.runtime.runs import Run
from nightfill.runtime.spark import reduce_tasks


def score_holdout(current: Run, challenger: Run, after: Run, days: int) -> ChallengerTest:
    """Score two nights of one date on the weekly totals of all their series."""
    judge = partial(_judge, current, challenger, after, days)
    return reduce_tasks(judge, after.shards, ChallengerTest.merged)


def _judge(current: Run, challenger: Run, after: Run, days: int, shard: Shard) -> ChallengerTest:
    (series, ours), (_, theirs) = (forecast_of(each, shard, days) for each in (current, challenger))
    sold, seen = outcome(after, shard, series, current.date, days)
    actual, *forecasts = (
        (daily * seen).reshape(len(series), days // WEEK_DAYS, WEEK_DAYS).sum(axis=2)
        for daily in (sold, ours, theirs)
    )
    expected = forecasts[0] > 0
    losses = pd.DataFrame(
        {at: (deviance(actual, each) * expected).sum(axis=1) for at, each in enumerate(forecasts)}
    )
    # The locations of one product err together, so they count as one observation.
    scored = expected.any(axis=1)
    by_product = losses[scored].groupby(series.sku.to_numpy()[scored]).sum()
    return ChallengerTest.of(*by_product.to_numpy().T)
