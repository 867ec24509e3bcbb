"""What a buyer can do about a risk: expedite an order, buy from a faster supplier, order early."""

from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Ints
from nightfill.history.series import KEY
from nightfill.ordering import schemas
from nightfill.ordering.explain.exception_rules import exceptions_where, order_names
from nightfill.ordering.explain.sentences import paragraphs
from nightfill.ordering.network.topology import Network
from nightfill.ordering.policy.constraints import Rule
from nightfill.ordering.policy.dual_sourcing import cover_gaps, delivered_on
from nightfill.ordering.proposal import Proposal
from nightfill.ordering.risk.assessment import Assessment
from nightfill.ordering.sourcing.calendars import DeliveryCalendar
from nightfill.ordering.sourcing.offers import Offers, whole_packs
from nightfill.ordering.terms import dates

FEWEST_UNITS = 1
"""Selling the last unit just before the next delivery is good buying, and needs nobody."""
LEAST_SHARE = 0.5
"""An order is worth expediting only if it covers this share of the units at risk."""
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
    flagged = flagged.join(_faster(flagged, proposal.lines).add_prefix("faster_"))
    flagged["can_bridge"] = _can_bridge_later(flagged, proposal.offers.table)
    texts, purchases = _actions(day, flagged.join(_early(flagged, proposal).add_prefix("early_")))
    risks = risks.join(purchases).fillna({"action_quantity": 0})
    return risks.join(texts.reindex(risks.index, fill_value=""))[schemas.RISKS]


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


def _faster(risks: pd.DataFrame, lines: pd.DataFrame) -> pd.DataFrame:
    """Return each series' gap line of which `extra` units pay and yet are not ordered.

    The policy proposes every faster delivery that pays, so these are what a budget or a buyer has
    withheld. What waits for a supplier's minimum, order cost or load does not pay after all.
    """
    gaps = lines[lines.gap & lines.row.isin(risks.index)].reset_index(drop=True)
    ordered = gaps.groupby(["row", "supplier"]).quantity.transform("sum")
    gaps = gaps.assign(extra=(gaps.proposed - ordered).round(9))
    waits = (Rule.SUPPLIER_MINIMUM | Rule.ORDER_COST | Rule.LOAD).moved(gaps)
    withheld = gaps[(gaps.extra > 0) & ~waits]
    return withheld.set_index("row")[["lead_time_days", "unit_cost", "supplier", "extra"]]


def _can_bridge_later(risks: pd.DataFrame, offers: pd.DataFrame) -> pd.Series:
    """Return whether another supplier could take an order on a later day, and be in time."""
    others = offers[~offers.regular & offers.row.isin(risks.index)]
    first_day = others.cover_days.groupby(others.row).min().reindex(risks.index)
    return first_day <= risks.day


def _early(risks: pd.DataFrame, proposal: Proposal) -> pd.DataFrame:
    """Return the extra orders that pay: from the regular supplier, ahead of its next order day.

    The policy values them as it does a faster supplier's. A source sends only what it has spare.
    """
    risks = risks[risks.order_in_days.between(1, CYCLE_DAYS - 1) & ~risks.starved]
    if risks.empty:
        return pd.DataFrame(columns=["lead_time_days", "quantity"], dtype=float)
    regular, network = proposal.offers.take(risks.offer.to_numpy(int)), proposal.network
    rows, days = risks.index.to_numpy(), _arrival_if_ordered_today(network, regular)
    todays = proposal.lines[proposal.lines.quantity > 0]
    moves = proposal.moves.assign(fill_rate=1.0)
    supply = proposal.supply.with_lines(pd.concat([todays, moves], join="inner")).take(rows)
    demand, costs = proposal.demand.take(rows), network.terms.costs
    _, lines = cover_gaps(delivered_on(regular, days), regular, demand, supply, costs)

    spare = np.where(lines.transfer, proposal.series.spare.to_numpy()[network.source[rows]], np.inf)
    lines["quantity"] = np.minimum(lines.quantity, whole_packs(spare, lines.pack_size))
    # An extra order would need a load of its own.
    helps = lines.gap & (days < regular["lead_time_days"]) & (lines.gain > lines.load_cost)
    return lines[helps].set_index("row")[["lead_time_days", "quantity"]]


def _arrival_if_ordered_today(network: Network, offers: Offers) -> Ints:
    """Return the day on which each offer or transfer would arrive, were today its order day."""
    table, lead_days = offers.table, offers.days("usual_days")
    routes = table.assign(supplier=table.supplier.mask(table.transfer, table.location))
    days = lead_days.copy()
    for is_transfer in table.transfer.unique():
        own = (table.transfer == is_transfer).to_numpy()
        terms = network.routes if is_transfer else network.terms
        calendar = DeliveryCalendar(terms, network.day, routes[own], int(lead_days.max()))
        days[own] = calendar.arrival(0 * lead_days[own], lead_days[own])
    return days


def _actions(day: date, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the columns of text, and what to buy besides tonight's orders, and for when."""
    is_open, is_overdue = rows.awaited_supplier.notna(), rows.awaited_promised_day < 0
    buy = rows.faster_supplier.notna()
    expedite = ~buy & is_open
    order = ~buy & ~expedite & (rows.early_quantity > 0)
    rows = rows.assign(
        expedite=np.where(buy, "Or expedite", "Expedite"),
        what=np.where(rows.awaited_transfer.eq(True), "transfer", "order"),
        are=np.where(is_overdue, "were", "are"),
        due_on=dates(day, rows.awaited_promised_day),
        faster_on=dates(day, rows.faster_lead_time_days),
        early_on=dates(day, rows.early_lead_time_days),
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
        (~buy & ~expedite & ~order, "No open order would prevent it, and no purchase pays today."),
        (
            ~buy & ~expedite & ~order & rows.can_bridge,
            "A faster supplier can wait: a later night orders from it if that pays.",
        ),
    ]
    chosen = [buy, expedite, order]
    suppliers = [rows.faster_supplier, rows.awaited_supplier, rows.supplier]
    actions = {
        "action": np.select(chosen, ["buy", "expedite", "order"], ""),
        "action_supplier": np.select(chosen, suppliers, ""),
        "action_order_id": rows.awaited_order_id.where(expedite, ""),
        "advice": paragraphs(rows, sentences),
    }
    purchases = {
        "action_quantity": rows.faster_extra.where(buy, rows.early_quantity).astype(float),
        "action_due_on": rows.faster_on.where(buy, rows.early_on),
    }
    return pd.DataFrame(actions, rows.index, dtype="str"), pd.DataFrame(purchases)[buy | order]
