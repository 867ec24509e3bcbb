"""Whether yesterday's data has arrived. Airflow waits for this before it starts a night."""

import tempfile
from datetime import date
from pathlib import Path

import numpy as np

from nightfill.core.errors import InputError
from nightfill.data.ingest.pull import pull_table
from nightfill.data.ingest.reading import Occasion, span_of
from nightfill.data.lake import Lake, View
from nightfill.data.lake.buckets import BUCKETS, Shard
from nightfill.data.lake.parts import Staging
from nightfill.data.tables import TABLES
from nightfill.history.days import Days
from nightfill.history.periods import find_totals
from nightfill.home import Home
from nightfill.runtime.runs import shard_count
from nightfill.settings import Settings

_SAMPLED_DAYS = 400  # Over a year, so that monthly totals show a dozen times.


def has_arrived(home: Home, settings: Settings, day: date) -> bool:
    """Whether the sales, and the stock if the shop has any, reach the eve of `day`.

    A shop whose sales come as totals has nothing to wait for.
    """
    base = Lake(home, settings.lake).view()
    occasion = Occasion.live(home, settings, day)
    with tempfile.TemporaryDirectory(prefix="nightfill-arrived-") as folder:
        staging = Staging(Path(folder), base.store, base.manifest.roots)
        for name in ("sales", "stock"):
            sources = settings.sources.get(name, ())
            try:
                pulled = pull_table(TABLES[name], sources, base, staging, occasion)
            except InputError:
                return False  # An export may be half written, or a database about to come back.
            spans = [span_of(list(holding.parts)) for holding in pulled.holdings]
            if name == "sales" and not spans:
                return False
            if any(span is None or span.last < occasion.clock.count_date for span in spans):
                return _sales_are_totals(base, day)
    return True


def _sales_are_totals(view: View, day: date) -> bool:
    """Whether the sales so far are weekly or monthly totals, going by a sample of the skus."""
    days = Days(day, _SAMPLED_DAYS, 0)
    sample = Shard(0, min(shard_count(view.series_estimate()), BUCKETS))
    sales = view.read("sales", sample, first=days.first, last=days.eve)
    column = days.column(sales.date)
    rows, units = (np.bincount(column, each, days.past) for each in (None, sales.quantity.abs()))
    totals = find_totals(rows.astype(float), units.astype(float), days)
    return totals is not None and totals.is_current
