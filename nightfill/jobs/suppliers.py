"""Learn from the purchase lines how late and how short each supplier is, and what is spent."""

import operator
from functools import partial

import pandas as pd

from nightfill.data.lake import Shard
from nightfill.jobs.order_inputs import (
    batches,
    has_booked,
    read_booked,
    read_listed,
    read_terms,
    shards_of,
    shop_currencies,
)
from nightfill.jobs.work import Work
from nightfill.ordering.purchases import unsettled
from nightfill.ordering.suppliers import Evidence, Record, observe, spending_on
from nightfill.ordering.terms import Terms
from nightfill.runs import Facts, Run
from nightfill.settings.ordering import Currencies
from nightfill.spark import reduce_tasks

RECORD = Work[Record]("suppliers")
_UNSETTLED = Work[pd.DataFrame]("unsettled")


def run(run: Run) -> Facts:
    """Store the shop's `Record`. A supplier's lines lie in every shard, so it is their sum."""
    evidence = Evidence()
    if run.view.has("purchase_orders") or has_booked(run):
        observe_batch = partial(_observe, run, shop_currencies(run.view, run.settings))
        evidence = reduce_tasks(observe_batch, batches(run), operator.add)
    RECORD.save(run, evidence.record(run.settings.ordering.quote_weight))
    return {"rows": int(evidence.lead_times.lines.sum())}


def load_unsettled(run: Run, terms: Terms, batch: Shard) -> pd.DataFrame:
    """Return the few of a batch's listed lines that still bear on its stock or its cash."""
    if run.view.has("purchase_orders"):
        return _UNSETTLED.load(run, batch.index)
    return read_listed(run, terms, batch)


def _observe(run: Run, currencies: Currencies, batch: Shard) -> Evidence:
    terms = read_terms(run.view, run.settings, batch, currencies)
    counts, booked, kept = run.view.count_dates(), read_booked(run, terms), []
    # Lines that the ERP does not list yet are money spent, and no evidence of what suppliers do.
    evidence = Evidence() if booked is None else Evidence(spending=spending_on(terms, booked))
    # Years of lines take more memory than the rest of the ordering, so they come a shard at a time.
    for shard in shards_of(run, batch):
        listed = read_listed(run, terms, shard)
        kept.append(unsettled(terms, run.date, listed, counts))
        evidence += observe(terms, run.date, listed)
    _UNSETTLED.save(run, pd.concat(kept), batch.index)
    return evidence
