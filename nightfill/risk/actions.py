"""What a buyer can do about a risk: expedite an order, buy from a faster supplier, or order now."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.ordering.decisions import dates
from nightfill.ordering.findings import finding
from nightfill.ordering.lines import room_for
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.terms import KEY
from nightfill.ordering.words import paragraphs
from nightfill.risk.assessment import Assessment

COLUMNS = [
    *KEY, "supplier", "probability", "horizon_days", "runs_out_on", "units_at_risk",
    "margin_at_risk", "days_of_cover", "method", "action", "action_supplier", "action_order_id",
    "action_quantity", "advice",
]  # fmt: skip
FEWEST_UNITS = 1
"""Selling the last unit just before the next delivery is good buying, and needs nobody."""
NOTICE_DAYS = 7
"""With more notice than this, an open order is expedited before a premium is paid elsewhere."""


def advise(
    day: date, assessment: Assessment, proposal: Proposal, alert_probability: float
) -> pd.DataFrame:
    """Return the rows of `risks.parquet`. Those that need a person have an `action`."""
    risks = assessment.risks
    risks = risks.assign(
        runs_out_on=dates(day, risks.day),
        units_at_risk=risks.lost_units.round(3),
        margin_at_risk=(risks.lost_units * risks.unit_margin).round(2),
        days_of_cover=risks.days_of_cover.round(2),
    )
    # A missing or faulty offer is an exception of its own, and what ends is meant to run out.
    kept = risks.offered & ~risks.costs_nothing
    kept &= (risks.max_stock != 0) & (risks.ends_in_days > risks.lead_time_days)
    serious = (risks.probability >= alert_probability) & (risks.lost_units >= FEWEST_UNITS)
    flagged = risks[kept & serious]
    flagged = flagged.join(_awaited(flagged, assessment.deliveries).add_prefix("awaited_"))
    flagged = flagged.join(_faster(flagged, proposal).add_prefix("faster_"))
    actions = _actions(day, flagged).reindex(risks.index, fill_value="")
    quantity = _quantities(flagged, actions.action[flagged.index], proposal)
    actions["action_quantity"] = quantity.reindex(risks.index, fill_value=0)
    return risks.join(actions)[COLUMNS]


def exceptions(risks: pd.DataFrame) -> pd.DataFrame:
    """Return an exception for each of the rows that `advise` gave an action."""
    rows = risks.assign(supplier=risks.action_supplier)
    return finding(rows, "backorder_risk", rows.action != "", rows.margin_at_risk, "{advice}")


def _awaited(risks: pd.DataFrame, deliveries: pd.DataFrame) -> pd.DataFrame:
    """Return each series' first delivery that may well come after it has run out.

    A starved location without one waits for its source's first.
    """
    rows = deliveries.sort_values(["likely_day", "new", "order_id", "supplier", "outstanding"])
    own = rows[rows.late_day > rows.row.map(risks.day)]
    starved = risks.loc[risks.starved, "source_row"]
    of_source = rows.merge(pd.DataFrame({"row": starved, "store": starved.index}), on="row")
    awaited = pd.concat([own, of_source.assign(row=of_source.store)[own.columns]])
    return awaited.drop_duplicates("row").set_index("row")


def _faster(risks: pd.DataFrame, proposal: Proposal) -> pd.DataFrame:
    """Return each series' quickest other offer that beats its awaited delivery, and would pay.

    One that tonight's orders already use comes first, with its `quantity`.
    """
    offers, gaps = proposal.offers.table, proposal.lines[proposal.lines.gap]
    offers = offers.assign(quantity=gaps.quantity.reindex(offers.index, fill_value=0))
    offers = offers[offers.row.isin(risks.index) & offers.order_day & ~offers.regular]
    own = risks.loc[offers.row].set_axis(offers.index)
    sooner = offers.lead_time_days < own.awaited_likely_day.fillna(own.lead_time_days)
    pays = (offers.unit_cost > 0) & (offers.unit_cost - own.unit_cost < own.shortage_cost)
    offers = offers[sooner & pays | (offers.quantity > 0)]
    order = ["quantity", "lead_time_days", "unit_cost", "supplier"]
    best = offers.sort_values(order, ascending=[False, True, True, True]).drop_duplicates("row")
    return best.assign(offer=best.index).set_index("row")[[*order, "offer"]]


def _quantities(rows: pd.DataFrame, action: pd.Series, proposal: Proposal) -> pd.Series:
    """Return what to buy besides tonight's orders: the units at risk, in the supplier's packs."""
    wanted = rows[
        (action == "order") & ~rows.starved | (action == "buy") & (rows.faster_quantity == 0)
    ]
    offers = proposal.offers.take(wanted.faster_offer.fillna(wanted.offer).to_numpy(int))
    coming = wanted.in_transit + wanted.ordered_tonight
    room = room_for(offers, (wanted.stock + coming).to_numpy(float))
    return pd.Series(np.minimum(offers.round_up(wanted.lost_units.to_numpy()), room), wanted.index)


def _actions(day: date, rows: pd.DataFrame) -> pd.DataFrame:
    is_open, is_overdue = rows.awaited_new.eq(False), rows.awaited_promised_day < 0
    can_wait = is_open & (rows.day > NOTICE_DAYS) & (rows.faster_quantity == 0)
    buy = rows.faster_supplier.notna() & ~can_wait
    expedite = ~buy & rows.awaited_supplier.notna()
    rows = rows.assign(
        expedite=np.where(buy, "Or expedite", "Expedite"),
        what=np.where(rows.awaited_transfer.eq(True), "transfer", "order"),
        are=np.where(is_overdue, "were", "are"),
        due_on=dates(day, rows.awaited_promised_day),
        faster_on=dates(day, rows.faster_lead_time_days),
        next_on=dates(day, rows.lead_time_days),
    )
    sentences = [
        (
            rows.probability.notna(),
            "The chance of running out is {probability:.0%}, most likely on "
            "{runs_out_on:%Y-%m-%d}, and {units_at_risk:units} units of sales are at risk.",
        ),
        (rows.supplies, "That counts the stock and the sales of the locations that it supplies."),
        (rows.starved, "{source} has none left to send."),
        (
            buy & (rows.faster_quantity > 0),
            "Buy from {faster_supplier}, which is faster: tonight's order of "
            "{faster_quantity:exact} arrives on {faster_on:%Y-%m-%d} if it is sent today.",
        ),
        (
            buy & (rows.faster_quantity == 0),
            "Buy from {faster_supplier}, which is faster: it can deliver on {faster_on:%Y-%m-%d}, "
            "at {faster_unit_cost:price} a unit against {unit_cost:price}.",
        ),
        (
            is_open,
            "{expedite} {what} {awaited_order_id} from {awaited_supplier}: its "
            "{awaited_outstanding:exact} {are} due on {due_on:%Y-%m-%d}.",
        ),
        (
            expedite & ~is_open,
            "Expedite tonight's {what} of {awaited_outstanding:exact} from {awaited_supplier}: "
            "it is due on {due_on:%Y-%m-%d}.",
        ),
        (expedite & (rows.awaited_location == rows.source), "Send it on as soon as it comes."),
        (
            ~buy & ~expedite & rows.starved,
            "Nothing is on its way there: order for it.",
        ),
        (
            ~buy & ~expedite & ~rows.starved,
            "No order under way would help. Ask {supplier} for a delivery before its next one, "
            "on {next_on:%Y-%m-%d}.",
        ),
    ]
    actions = {
        "action": np.select([buy, expedite], ["buy", "expedite"], "order"),
        "action_supplier": np.select(
            [buy, expedite], [rows.faster_supplier, rows.awaited_supplier], rows.supplier
        ),
        "action_order_id": rows.awaited_order_id.where(expedite, ""),
        "advice": paragraphs(rows, sentences),
    }
    return pd.DataFrame(actions, rows.index, dtype="str")
