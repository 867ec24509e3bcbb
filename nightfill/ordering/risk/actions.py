"""What a buyer can do about a risk: expedite an order, buy from a faster supplier, order early."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.history.series import KEY
from nightfill.models.demand import Demand
from nightfill.ordering import schemas
from nightfill.ordering.explain.exception_rules import exceptions_where, order_names
from nightfill.ordering.explain.sentences import paragraphs
from nightfill.ordering.policy.constraints import room_for
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.risk.assessment import Assessment
from nightfill.ordering.sourcing.offers import Offers
from nightfill.ordering.terms import dates

FEWEST_UNITS = 1
"""Selling the last unit just before the next delivery is good buying, and needs nobody."""
LEAST_SHARE = 0.5
"""An order is worth expediting only if it covers this share of the units at risk."""
NOTICE_DAYS = 7
"""With more notice than this, an open order is expedited before a premium is paid elsewhere."""
CYCLE_DAYS = 7
"""A supplier whose next order is this far off is closed, and takes no extra one."""


def advise(assessment: Assessment, proposal: Proposal, alert_probability: float) -> pd.DataFrame:
    """Return the rows of `risks.parquet`. Those that a person can mend have an `action`."""
    risks, day = assessment.risks, proposal.network.day
    risks = risks.assign(
        runs_out_on=dates(day, risks.day),
        units_at_risk=risks.lost_units.round(3),
        margin_at_risk=(risks.lost_units * risks.unit_margin).round(2),
        days_of_cover=risks.days_of_cover.round(2),
    )
    # A missing or faulty offer is an exception of its own, and what ends is meant to run out.
    kept = risks.offer.notna() & ~risks.costs_nothing & (risks.successor_row < 0)
    kept &= (risks.max_stock != 0) & (risks.ends_in_days > risks.lead_time_days)
    serious = (risks.probability >= alert_probability) & (risks.lost_units >= FEWEST_UNITS)
    accepted = risks.probability <= 1 - risks.service_level
    flagged, placed = risks[kept & serious & ~accepted], assessment.deliveries.query("not new")
    flagged = flagged.join(_awaited(flagged, placed).add_prefix("awaited_"))
    flagged = flagged.join(_faster(flagged, proposal).add_prefix("faster_"))
    actions, quantity = _actions(day, flagged.assign(early=_early(flagged, proposal)))
    risks = risks.assign(action_quantity=quantity.reindex(risks.index, fill_value=0))
    return risks.join(actions.reindex(risks.index, fill_value=""))[schemas.RISKS]


def exceptions(risks: pd.DataFrame) -> pd.DataFrame:
    """Return an exception for each of the rows that `advise` gave an action."""
    rows = risks[risks.action != ""]
    who = rows.action_supplier
    causes = [order_names(rows.action_order_id, who), "the faster delivery that " + who + " offers"]
    others = "the wait for the next order day of " + who
    cause = np.select([rows.action == "expedite", rows.action == "buy"], causes, others)
    rows = rows.assign(cause=cause)
    # A warehouse's risk includes that of the stores that wait for the same order.
    of_source = rows.set_index(["sku", "supplier", "cause"]).index
    counted = of_source.isin(rows.set_index([*KEY, "cause"]).index)
    rows = rows.assign(supplier=who)[~counted]
    has_action = rows.action != ""
    return exceptions_where(rows, "backorder_risk", has_action, rows.margin_at_risk, "{advice}")


def _awaited(risks: pd.DataFrame, deliveries: pd.DataFrame) -> pd.DataFrame:
    """Return each series' first open order that may well come after it has run out.

    One that is large enough to matter goes before smaller ones, and those count only if they
    matter together. A starved location without any waits for its source's first.
    """
    rows = deliveries.sort_values(["likely_day", "order_id", "supplier", "outstanding"])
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

    A series that tonight's orders already bridge has none.
    """
    table, gaps = proposal.offers.table, proposal.lines[proposal.lines.gap]
    unbridged = risks.index.difference(gaps.row[gaps.quantity > 0])
    rows = table[table.row.isin(unbridged) & table.order_day & ~table.regular]
    offers, own = proposal.offers.take(rows.index.to_numpy()), risks.loc[rows.row]
    own, demand = own.set_axis(rows.index), proposal.demand.take(offers.days("row"))
    awaited_day = own.awaited_likely_day.where(own.awaited_location == own.location)
    regular_day = own.lead_time_days.where(~own.starved, own.horizon_days)
    sooner = rows.lead_time_days < np.fmin(awaited_day, regular_day)

    saved = _saved(own, demand, offers.days("lead_time_days"))
    extra = _acceptable(offers, own, saved)
    cost = offers.unit_cost(extra[:, None])[:, 0]
    premium = extra * (cost - own.unit_cost)
    pays = (extra > 0) & (cost > 0) & (premium < np.minimum(saved, extra) * own.shortage_cost)

    order = ["lead_time_days", "unit_cost", "supplier"]
    best = rows.assign(extra=extra, unit_cost=cost)[sooner & pays].sort_values(order)
    return best.drop_duplicates("row").set_index("row")[[*order, "extra"]]


def _early(risks: pd.DataFrame, proposal: Proposal) -> Floats:
    """Return what to order from the regular supplier today, ahead of its next order day.

    That is none where it would save no unit, or where the policy wants no more of the product.
    """
    demand = proposal.demand.take(risks.index.to_numpy())
    saved = _saved(risks, demand, risks.usual_days.to_numpy(int))
    helps = risks.order_in_days.between(1, CYCLE_DAYS - 1) & (saved >= FEWEST_UNITS)
    helps &= (risks.wanted > 0) & ~risks.starved
    return _acceptable(proposal.offers.take(risks.offer.to_numpy(int)), risks, saved * helps)


def _saved(risks: pd.DataFrame, demand: Demand, arrival_days: Ints) -> pd.Series:
    """Return the units at risk that are asked for after a delivery has come."""
    wanted_later = risks.forecast - demand.total_mean(arrival_days)
    return np.minimum(risks.lost_units, wanted_later.clip(lower=0))


def _acceptable(offers: Offers, risks: pd.DataFrame, units: pd.Series) -> Floats:
    """Return the units in the suppliers' packs and minimums, as far as `max_stock` has room."""
    position = risks.stock + risks.in_transit + risks.ordered_tonight
    room = room_for(offers, position.to_numpy(float))
    return np.asarray(np.minimum(offers.round_up(units.to_numpy(float)), room))


def _actions(day: date, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Return the columns of text, and what to buy besides tonight's orders."""
    is_open, is_overdue = rows.awaited_supplier.notna(), rows.awaited_promised_day < 0
    buy = rows.faster_supplier.notna() & ~(is_open & (rows.day > NOTICE_DAYS))
    expedite = ~buy & is_open
    order = ~buy & ~expedite & (rows.early > 0)
    rows = rows.assign(
        expedite=np.where(buy, "Or expedite", "Expedite"),
        what=np.where(rows.awaited_transfer.eq(True), "transfer", "order"),
        are=np.where(is_overdue, "were", "are"),
        due_on=dates(day, rows.awaited_promised_day),
        faster_on=dates(day, rows.faster_lead_time_days),
        early_on=dates(day, rows.usual_days),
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
            buy,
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
            expedite & rows.starved & (rows.awaited_location == rows.source),
            "Send it on as soon as it comes.",
        ),
        (
            order,
            "Ask {supplier} for an extra delivery: ordered today it could arrive on "
            "{early_on:%Y-%m-%d}, and the next regular one comes on {next_on:%Y-%m-%d}.",
        ),
        (~buy & ~expedite & ~order, "No open order or further purchase would prevent it, or pay."),
    ]
    chosen = [buy, expedite, order]
    suppliers = [rows.faster_supplier, rows.awaited_supplier, rows.supplier]
    actions = {
        "action": np.select(chosen, ["buy", "expedite", "order"], ""),
        "action_supplier": np.select(chosen, suppliers, ""),
        "action_order_id": rows.awaited_order_id.where(expedite, ""),
        "advice": paragraphs(rows, sentences),
    }
    quantity = rows.faster_extra.where(buy, rows.early * order).astype(float)
    return pd.DataFrame(actions, rows.index, dtype="str"), quantity
