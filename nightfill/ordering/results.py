"""A final proposal as the tables that a night publishes."""

import pandas as pd

from nightfill.ordering.decisions import order_lines, published, transfer_lines
from nightfill.ordering.explain import exception_rules
from nightfill.ordering.explain.reasons import reasons, transfer_reasons
from nightfill.ordering.proposal import Proposal


def results_of(
    proposal: Proposal, rows: pd.DataFrame, open_lines: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Return each table by the name of its file. `rows` are the proposal's `SERIES_DECISIONS`."""
    terms, day = proposal.network.terms, proposal.network.day
    why, transfers = reasons(rows, day), transfer_lines(proposal, day)
    overdue = exception_rules.of_purchases(day, open_lines)
    return {
        "orders": order_lines(proposal.lines, day),
        "transfers": transfers.assign(reason=transfer_reasons(transfers, why)),
        "decisions": published(rows, why),
        "exceptions": pd.concat([exception_rules.of_series(terms, rows), overdue]),
    }
