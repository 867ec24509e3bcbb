"""The tables that follow from some series' lines: the night's, or those that buyers made."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa

from nightfill.ordering import schemas
from nightfill.ordering.decisions import by_series, results_of
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.risk import actions
from nightfill.runtime.book_view import BookView
from nightfill.runtime.excess_files import excess_rows
from nightfill.runtime.line_lookup import offers_table
from nightfill.runtime.order_files import as_arrow
from nightfill.runtime.order_stages import Decided
from nightfill.runtime.risk_files import assess_shard
from nightfill.runtime.runs import Run


def tables_of(
    run: Run, decided: Decided, ordered: Proposal | None = None, book: BookView | None = None
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame | pa.Table]]:
    """Return the `SERIES_DECISIONS`, and the series' rows of each of the `order_files`.

    `ordered` is the proposal with today's lines as they stand in the order `book`.
    """
    proposal, is_night = ordered or decided.proposal, ordered is None
    rows = by_series(decided.proposal, proposal)
    risks = assess_shard(
        run, replace(decided, proposal=proposal), keeps_sample=is_night and run.live
    )
    open_lines = proposal.deliveries.assign(
        sku=proposal.series.sku.array.take(proposal.deliveries.row.to_numpy(int))
    )
    tables = results_of(proposal, rows, decided.purchases)
    return rows, {
        **tables,
        "exceptions": pd.concat([tables["exceptions"], actions.exceptions(risks)]),
        "risks": risks,
        "excess": excess_rows(run, decided.shard, proposal, rows, book),
        "offers": offers_table(proposal),
        "deliveries": as_arrow(open_lines, schemas.OPEN_DELIVERIES),
    }
