"""What a buyer can do about a risk: expedite an order, buy from a faster supplier, or order now."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.arrays import Floats
from nightfill.history.series import KEY
from nightfill.ordering.decisions import dates
from nightfill.ordering.findings import finding
from nightfill.ordering.lines import room_for
from nightfill.ordering.offers import Offers
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.words import paragraphs
from nightfill.risk.assessment import Assessment

COLUMNS = [
    *KEY, "supplier", "probability", "horizon_days", "runs_out_on", "units_at_risk",
    "margin_at_risk", "days_of_cover", "method", "action", "action_supplier", "action_order_id",
    "action_quantity", "advice",
]  # fmt: skip
FEWEST_UNITS = 1
"""Selling the last unit just before the next delivery is good buying, and needs nobody."""
LEAST_SHARE = 0.5
"""Of the units at risk. Expediting fewer would leave the buyer with most of the trouble."""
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
    kept = risks.offered & ~risks.costs_nothing & (risks.heir_row < 0)
    kept &= (risks.max_stock != 0) & (risks.ends_in_days > risks.lead_time_days)
    serious = (risks.probability >= alert_probability) & (risks.lost_units >= FEWEST_UNITS)
    flagged = risks[kept & serious]
    flagged = flagged.join(_awaited(flagged, assessment.deliveries).add_prefix("awaited_"))
    flagged = flagged.join(_faster(flagged, proposal).add_prefix("faster_"))
    regular = proposal.offers.take(flagged.offer.to_numpy(int))
    flagged = flagged.assign(early=_acceptable(regular, flagged, flagged.lost_units))
    actions, quantity = _actions(day, flagged)
    risks = risks.assign(action_quantity=quantity.reindex(risks.index, fill_value=0))
    return risks.join(actions.reindex(risks.index, fill_value=""))[COLUMNS]


def exceptions(risks: pd.DataFrame) -> pd.DataFrame:
    """Return an exception for each of the rows that `advise` gave an action."""
    rows = risks.assign(supplier=risks.action_supplier)
    return finding(rows, "backorder_risk", rows.action != "", rows.margin_at_risk, "{advice}")


def _awaited(risks: pd.DataFrame, deliveries: pd.DataFrame) -> pd.DataFrame:
    """Return each series' first delivery that may well come after it has run out.

    One that is large enough to matter goes before smaller ones, and those count only if they
    matter together. A starved location without any waits for its source's first.
    """
    rows = deliveries.sort_values(["likely_day", "new", "order_id", "supplier", "outstanding"])
    own = rows[rows.late_day > rows.row.map(risks.day)]
    own = own.assign(needed=LEAST_SHARE * own.row.map(risks.lost_units))
    own = own[own.groupby("row").outstanding.transform("sum") >= own.needed]
    own = own.assign(small=own.outstanding < own.needed).sort_values("small", kind="stable")
    starved = risks.loc[risks.starved, "source_row"]
    of_source = rows.merge(pd.DataFrame({"row": starved, "store": starved.index}), on="row")
    awaited = pd.concat([own, of_source.assign(row=of_source.store)])[rows.columns]
    return awaited.drop_duplicates("row").set_index("row")


def _faster(risks: pd.DataFrame, proposal: Proposal) -> pd.DataFrame:
    """Return each series' quickest other offer that would bridge its gap, and would pay.

    It must come before the regular supplier's next order and the awaited delivery. It is asked
    for `extra` units: those at risk, as far as they are wanted after it has come. Its premium on
    all that has to be bought must be less than the lost sales that it saves.

    One that tonight's orders already use comes first, with its `quantity`.
    """
    table, gaps = proposal.offers.table, proposal.lines[proposal.lines.gap]
    rows = table[table.row.isin(risks.index) & table.order_day & ~table.regular]
    offers, own = proposal.offers.take(rows.index.to_numpy()), risks.loc[rows.row]
    own, demand = own.set_axis(rows.index), proposal.demand.take(offers.days("row"))
    awaited_day = own.awaited_likely_day.where(own.awaited_location == own.location)
    regular_day = own.lead_time_days.where(~own.starved, own.horizon_days)
    sooner = rows.lead_time_days < np.fmin(awaited_day, regular_day)

    wanted_later = own.forecast - demand.total_mean(offers.days("lead_time_days"))
    saved = np.minimum(own.lost_units, wanted_later.clip(lower=0))
    extra = _acceptable(offers, own, saved)
    cost = offers.unit_cost(extra[:, None])[:, 0]
    premium = extra * (cost - own.unit_cost)
    pays = (extra > 0) & (cost > 0) & (premium < np.minimum(saved, extra) * own.shortage_cost)

    quantity = gaps.quantity.reindex(rows.index, fill_value=0)
    rows = rows.assign(quantity=quantity, extra=extra * (quantity == 0), unit_cost=cost)
    order = ["quantity", "lead_time_days", "unit_cost", "supplier"]
    best = rows[sooner & pays | (quantity > 0)].sort_values(order, ascending=[False, *[True] * 3])
    return best.drop_duplicates("row").set_index("row")[[*order, "extra"]]


def _acceptable(offers: Offers, risks: pd.DataFrame, units: pd.Series) -> Floats:
    """Return the units in the suppliers' packs and minimums, as far as `max_stock` has room."""
    position = risks.stock + risks.in_transit + risks.ordered_tonight
    room = room_for(offers, position.to_numpy(float))
    quantity: Floats = np.minimum(offers.round_up(units.to_numpy(float)), room)
    return quantity


def _actions(day: date, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Return the columns of text, and what to buy besides tonight's orders."""
    is_open, is_overdue = rows.awaited_new.eq(False), rows.awaited_promised_day < 0
    can_wait = is_open & (rows.day > NOTICE_DAYS) & (rows.faster_quantity == 0)
    buy = rows.faster_supplier.notna() & ~can_wait
    expedite = ~buy & rows.awaited_supplier.notna()
    order = ~buy & ~expedite & ~rows.starved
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
        (np.isfinite(rows.shelf_life_days), "It spoils after {shelf_life_days:days}."),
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
            is_open & (rows.awaited_order_id != ""),
            "{expedite} {what} {awaited_order_id} from {awaited_supplier}:",
        ),
        (is_open & (rows.awaited_order_id == ""), "{expedite} the {what} from {awaited_supplier}:"),
        (is_open, "its {awaited_outstanding:exact} {are} due on {due_on:%Y-%m-%d}."),
        (
            expedite & ~is_open,
            "Expedite tonight's {what} of {awaited_outstanding:exact} from {awaited_supplier}: "
            "it is due on {due_on:%Y-%m-%d}.",
        ),
        (
            expedite & rows.starved & (rows.awaited_location == rows.source),
            "Send it on as soon as it comes.",
        ),
        (
            ~buy & ~expedite & rows.starved,
            "Nothing is on its way there: order for it.",
        ),
        (
            order & (rows.day < rows.lead_time_days),
            "No order under way would close the gap. Ask {supplier} for an early delivery: the "
            "next order would not arrive until {next_on:%Y-%m-%d}.",
        ),
        (
            order & (rows.day >= rows.lead_time_days),
            "Order more from {supplier} today: it would arrive on {next_on:%Y-%m-%d}.",
        ),
        (order & (rows.early == 0), "The max_stock of {max_stock:exact} leaves no room for more."),
    ]
    actions = {
        "action": np.select([buy, expedite], ["buy", "expedite"], "order"),
        "action_supplier": np.select(
            [buy, expedite], [rows.faster_supplier, rows.awaited_supplier], rows.supplier
        ),
        "action_order_id": rows.awaited_order_id.where(expedite, ""),
        "advice": paragraphs(rows, sentences),
    }
    quantity = rows.faster_extra.where(buy, rows.early * order).astype(float)
    return pd.DataFrame(actions, rows.index, dtype="str"), quantity
