"""A proposal with the lines that buyers have made of it, in place of the policy's own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nightfill.ordering import schemas
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.terms import days_until, rows_of

_SAME_LINE = ["row", "supplier", "lead_time_days", "kind"]


def with_todays_lines(proposal: Proposal, todays: pd.DataFrame) -> Proposal:
    """Return the proposal as if it had come to the `TODAYS_LINES`. What it `proposed` stays.

    A purchase that is no line of the policy's, by its supplier or its date, becomes a `gap` line,
    and such a transfer becomes one of the `moves`. So the risk and the plan count them as they do
    the night's own.
    """
    series, own = proposal.series, proposal.lines
    todays = todays.assign(
        row=rows_of(series, todays),
        lead_time_days=days_until(todays.expected_on, proposal.network.day).clip(0).astype(int),
        value=todays.quantity * todays.unit_cost,
    )
    todays = todays[todays.row >= 0].groupby(_SAME_LINE)[["quantity", "value"]].sum()
    todays["unit_cost"] = (todays.value / todays.quantity).round(9)

    keys = own.assign(kind=np.where(own.transfer, "transfer", "purchase"))[_SAME_LINE]
    keys = pd.MultiIndex.from_frame(keys.astype({"lead_time_days": int}))
    matched = todays.reindex(keys).set_axis(own.index)
    quantity = matched.quantity.fillna(0).mask(keys.duplicated(), 0)
    own = own.assign(
        quantity=quantity,
        unit_cost=matched.unit_cost.fillna(own.unit_cost),
        gain=own.gain.where(quantity == own.quantity),
    )
    others = todays[~todays.index.isin(keys)].reset_index()
    is_bought = others.kind == "purchase"
    further = _further_lines(proposal, others[is_bought])
    lines = pd.concat([own, further]) if len(further) else own
    moves = _moves(proposal, others[~is_bought])
    series = _with_flows(series, lines[lines.transfer], moves)
    return replace(proposal, series=series, lines=lines, moves=moves[schemas.MOVES])


def _further_lines(proposal: Proposal, bought: pd.DataFrame) -> pd.DataFrame:
    """Return purchases as `LINES` of their supplier's offer. Without one they are left out."""
    offers = proposal.offers.table.query("not transfer").drop_duplicates(["row", "supplier"])
    offers = offers.drop(columns=["lead_time_days", "unit_cost"]).reset_index(names="offer")
    lines = bought.merge(offers, on=["row", "supplier"]).set_index("offer").rename_axis(None)
    lines = lines.assign(gap=True, proposed=0.0, ended=False, rule_flags=0)
    return lines.reindex(columns=schemas.LINES)


def _moves(proposal: Proposal, sent: pd.DataFrame) -> pd.DataFrame:
    """Return transfers as `MOVES`. Those that the policy proposed keep their gain."""
    donors = proposal.series[["sku"]].iloc[sent.row].assign(location=sent.supplier.array)
    moves = sent.assign(donor_row=rows_of(proposal.series, donors)).query("donor_row >= 0")
    same = ["row", "donor_row", "quantity"]
    return moves.merge(proposal.moves[[*same, "gain"]], on=same, how="left")


def _with_flows(series: pd.DataFrame, transfers: pd.DataFrame, moves: pd.DataFrame) -> pd.DataFrame:
    """Return the series with what they send, move and have left."""

    def total(rows: pd.Series | np.ndarray, lines: pd.DataFrame) -> np.ndarray:
        return np.bincount(np.asarray(rows, int), lines.quantity, len(series)).astype(float)

    extra, moved = moves[moves.kind == "transfer"], moves[moves.kind == "move"]
    sent = total(series.source_row.to_numpy()[transfers.row], transfers)
    sent, moved_out = sent + total(extra.donor_row, extra), total(moved.donor_row, moved)
    return series.assign(
        sent=sent,
        moved_in=total(moved.row, moved),
        moved_out=moved_out,
        spare=(series.spare + series.sent + series.moved_out - sent - moved_out).round(9),
    )
