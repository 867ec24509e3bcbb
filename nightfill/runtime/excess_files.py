"""The excess's part in the ordering's tasks."""

import numpy as np
import pandas as pd

from nightfill.data.lake import Shard
from nightfill.ordering.excess.advice import excess_of
from nightfill.ordering.excess.remedies import PriceEvidence
from nightfill.ordering.proposal import Proposal
from nightfill.runtime.artifacts import OUTLOOK
from nightfill.runtime.book_view import BookView
from nightfill.runtime.order_inputs import read_plan_forecast, shards_of
from nightfill.runtime.runs import Run


def excess_rows(
    run: Run, batch: Shard, proposal: Proposal, decided: pd.DataFrame, book: BookView | None
) -> pd.DataFrame:
    """Return the rows of `excess.csv` for a batch, or for a `book`'s products in it."""
    parts = [_price_evidence(run, shard, book) for shard in shards_of(run, batch, book)]
    planned = read_plan_forecast(run, batch, book).daily_mean
    return excess_of(proposal, decided, planned, PriceEvidence.stack(parts))


def _price_evidence(run: Run, shard: Shard, book: BookView | None) -> PriceEvidence:
    outlook = OUTLOOK.load(run, shard.index)
    series = outlook.series
    evidence = PriceEvidence(
        regular=series.price.to_numpy(float),
        current=series.markdown_price.fillna(series.price).to_numpy(float),
        lowest=np.fmin.reduce(outlook.prices_seen, axis=1).astype(float),
        elasticity=np.ravel(outlook.elasticity),
        support=np.ravel(outlook.price_support),
    )
    return evidence if book is None else evidence.take(series.sku.isin(book.skus).to_numpy())
