"""The rows of `excess.csv`: each excess with its best action, in a buyer's words."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.ordering import schemas
from nightfill.ordering.excess.need import need_of, stocked_series
from nightfill.ordering.excess.open_orders import excess_orders
from nightfill.ordering.excess.remedies import PriceEvidence, markdowns, moves
from nightfill.ordering.excess.stock import excess_stock, expiring_units
from nightfill.ordering.explain.sentences import paragraphs
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.terms import dates

LEAST_GAIN = 0.01
"""A move or a markdown must gain this share of the value, to be worth anybody's time."""


def excess_of(
    proposal: Proposal, decided: pd.DataFrame, planned_daily: Floats, evidence: PriceEvidence
) -> pd.DataFrame:
    """Return the `EXCESS`, given the `SERIES_DECISIONS` and the plan's daily forecast."""
    network, need = proposal.network, need_of(proposal, planned_daily)
    series = stocked_series(proposal, decided)
    # Somebody has ordered a product that never sold, and knows more of it than the forecast does.
    is_new = np.isin(series.row, proposal.deliveries.row) & (series.sold_in_year == 0)
    is_new &= (need.planned[:, -1] == 0) & np.isinf(series.ends_in_days) & ~series.cleared
    series["judged"] = series.holds_stock & ~series.stale & (series.successor == "") & ~is_new

    expiring, expiry_day = expiring_units(proposal, series, need)
    stock = excess_stock(series, need, expiring, expiry_day, network.terms.costs.write_off_days)
    found = [excess_orders(proposal, series, need, series.stock.to_numpy() - expiring)]
    if len(stock):
        remedies = moves(stock, series, need, proposal), markdowns(stock, need, network, evidence)
        paying = pd.concat(remedies).query(f"gain > {LEAST_GAIN} * quantity * unit_cost")
        left = stock.assign(action=np.where(stock.chance < 0.5, "sell_off", "hold"), gain=0.0)
        options = pd.concat([paying.sort_values("gain", ascending=False, kind="stable"), left])
        found.append(options[~options.index.duplicated()])
    rows = pd.concat(found, ignore_index=True)
    if rows.empty:
        return schemas.empty(schemas.EXCESS)
    rows = rows.assign(
        **rows.reindex(columns=["order_id", "supplier", "move_to"]).astype("str").fillna(""),
        **rows.reindex(columns=["moved", "markdown", "price"]),
        value=(rows.quantity * rows.unit_cost).round(2),
        cost_of_leaving=rows.cost_of_leaving.round(2),
        gain=rows.gain.round(2),
        horizon_days=rows.horizon_days.astype(float),
        horizon_on=dates(network.day, rows.horizon_days),
        due_on=dates(network.day, rows.promised_day),
        ends_on=dates(network.day, rows.ends_in_days.where(np.isfinite(rows.ends_in_days))),
    )
    rows["advice"] = _advice(rows, has_move_cost=network.terms.costs.move_cost is not None)
    return rows.assign(message=_message(rows))[schemas.EXCESS]


def _advice(rows: pd.DataFrame, *, has_move_cost: bool) -> pd.Series:
    """Return what was found, and then what to do."""
    kind, action, is_order = rows.kind, rows.action, rows.kind == "open_order"
    is_over = rows.is_too_late.eq(True) | (~is_order & (rows.selling_days == 0))
    is_unsold = (kind != "expiring") & (action != "postpone") & ~is_over
    horizon, due = "{horizon_on:%Y-%m-%d}", "{due_on:%Y-%m-%d}"
    sentences = [
        (
            is_over | (rows.selling_days <= rows.horizon_days),
            "It is discontinued as of {ends_on:%Y-%m-%d}.",
        ),
        (
            (kind == "dead") & ~is_over,
            "It sold none in the last 91 days, and {sold_in_year:units} in the last year.",
        ),
        (kind == "expiring", f"Likely to have expired by {horizon}: {{quantity:units}}."),
        (is_unsold, f"Likely to be unsold on {horizon}: {{quantity:units}}."),
        (
            ~is_order & (rows.predecessor_stock > 0),
            "The stock includes {predecessor_stock:units} of the product that it replaces.",
        ),
        (action == "cancel", f"Cancel the {{quantity:exact}} due on {due}."),
        (action == "cut", f"Cut {{quantity:exact}} from what is due on {due}."),
        (action == "postpone", f"There is enough until {horizon}. Postpone what is due on {due}."),
        (action == "move", "Move {moved:exact} to {move_to}, where they would sell."),
        ((action == "move") & (not has_move_cost), "The cost of moving is not counted."),
        (action == "mark_down", "Mark it down by {percent:.0f}% until then."),
        (rows.price.notna(), "That makes {price:money}, and it has been as low before."),
        (action == "sell_off", "Return those or sell them off: most are unlikely ever to sell."),
        (action == "hold", "Let them sell through: no move or markdown is known to pay."),
    ]
    return paragraphs(rows.assign(percent=100 * rows.markdown), sentences)


def _message(rows: pd.DataFrame) -> pd.Series:
    """Return what to write to each open line's supplier."""
    is_named = (rows["name"] != "") & ~rows.inherited.eq(True)
    rows = rows.assign(
        product=(rows["name"] + " (" + rows.sku + ")").where(is_named, rows.sku),
        order=("our order " + rows.order_id).str.strip(),
        place=(" for " + rows.location).where(rows.location != "", ""),
    )
    units = "{quantity:exact} units"
    line = "{product} on {order}{place}, due on {due_on:%Y-%m-%d}"
    return paragraphs(
        rows,
        [
            (
                rows.action == "cancel",
                f"Please cancel the open {units} of {line}.",
            ),
            (rows.action == "cut", f"Please take {units} off {line}."),
            (
                rows.action == "postpone",
                f"Please deliver the open {units} of {line}, on {{horizon_on:%Y-%m-%d}} instead.",
            ),
            (rows.kind == "open_order", "Please confirm the change."),
        ],
    )
