"""Learn from the purchase lines how late and how short each supplier is, and what is spent."""

import operator
from functools import partial

from nightfill.data.lake import Shard
from nightfill.jobs.order_inputs import (
    batches,
    has_booked,
    read_purchases,
    read_terms,
    shop_currencies,
)
from nightfill.jobs.work import Work
from nightfill.ordering.suppliers import Record, observe
from nightfill.runs import Facts, Run
from nightfill.settings.ordering import Currencies
from nightfill.spark import reduce_tasks

RECORD = Work[Record]("suppliers")


def run(run: Run) -> Facts:
    """Store the shop's `Record`. A supplier's lines lie in every shard, so it is their sum."""
    if run.view.rows("purchase_orders") or has_booked(run):
        observe_shard = partial(_observe, run, shop_currencies(run.view, run.settings))
        record = reduce_tasks(observe_shard, batches(run), operator.add)
    else:
        record = Record()
    RECORD.save(run, record)
    return {"rows": int(record.lead_times.lines.sum())}


def _observe(run: Run, currencies: Currencies, shard: Shard) -> Record:
    terms = read_terms(run.view, run.settings, shard, currencies)
    return observe(terms, run.date, *read_purchases(run, terms, shard))
