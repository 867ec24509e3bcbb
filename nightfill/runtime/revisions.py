"""Some products' figures, worked out again with the night's own code from the book as it is now.

The night's files hold the same tables for the book as it was then. So a product that no buyer has
touched needs no revision, and would get the night's figures from one.
"""

from dataclasses import dataclass, replace

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nightfill.core.errors import NightfillError
from nightfill.data.lake import Shard
from nightfill.models.demand import Demand
from nightfill.ordering import schemas
from nightfill.ordering.plan.start import start_of
from nightfill.ordering.todays_lines import with_todays_lines
from nightfill.runtime import order_inputs, plan_files
from nightfill.runtime.book_view import BookView, pinned_view
from nightfill.runtime.order_files import in_file_form, part_path
from nightfill.runtime.order_stages import Decided, OrderingContext, decide_again, ordering_context
from nightfill.runtime.order_tables import tables_of
from nightfill.runtime.runs import Run

REVISED = ("decisions", "risks", "excess", "transfers", "offers", "deliveries", "exception_lines")


@dataclass(frozen=True, eq=False)
class Revision:
    """Some products of one batch, as they stand."""

    skus: frozenset[str]
    tables: dict[str, pa.Table]
    """Their rows of each of the `REVISED` files."""
    nights_exceptions: pa.Table
    """The `exception_lines` that the night's ordering raised for them."""
    series: pd.DataFrame
    demand: Demand
    """Of the `series`, with the overrides as they are now."""
    wanted: pd.DataFrame
    """The lines that the policy wants now, had none of today's been ordered."""


def by_batch(run: Run, book: BookView) -> dict[Shard, BookView]:
    """Split a view into the parts that can each be revised at once."""
    found = order_inputs.by_shard(run, book.skus, order_inputs.batches(run))
    return {batch: book.of(skus) for batch, skus in found.items()}


def context_of(run: Run) -> OrderingContext:
    """Return what all revisions of a night share."""
    if (context := ordering_context(run)) is None:
        raise NightfillError("The night had no offers.")
    return context


def revise(context: OrderingContext, batch: Shard, book: BookView) -> Revision:
    """Return the figures of a view's products."""
    run, decided = context.run, decide_again(context, batch, book.before_today())
    _, tables = tables_of(run, decided, with_todays_lines(decided.proposal, book.lines), book)
    tables["exception_lines"] = tables["exceptions"]
    own = [("sku", "in", sorted(book.skus))]
    series, demand, _ = order_inputs.read_forecast(run, batch, book)
    return Revision(
        book.skus,
        {name: in_file_form(name, tables[name]) for name in REVISED},
        pq.read_table(part_path(run, "exceptions", batch.index), filters=own),
        series,
        demand,
        decided.proposal.lines[["sku", "location", "supplier", "quantity"]],
    )


def replan(context: OrderingContext, batch: Shard, book: BookView) -> plan_files.PlanChange:
    """Return how a view's products change the plan. Minimums and budgets bind as in the night."""
    run, limits = context.run, plan_files.LIMITS.load(context.run)

    def planned(decided: Decided, view: BookView) -> tuple[pd.DataFrame, pa.Table]:
        start = start_of(decided.proposal, decided.series.price)
        ahead = order_inputs.read_plan_forecast(run, batch, view)
        return plan_files.planned(run, batch, start, ahead, limits)

    night = pinned_view(run, book.skus)
    before, _ = planned(decide_again(context, batch, night), night)
    now = decide_again(context, batch, book.before_today())
    after, orders = planned(
        replace(now, proposal=with_todays_lines(now.proposal, book.lines)), book
    )
    difference = pd.concat([after, before.assign(**-before[schemas.PLAN_FIGURES])])
    return plan_files.PlanChange(book.skus, difference, orders)
