"""Why each quantity is what it is, in a buyer's words."""

from collections.abc import Mapping
from datetime import date
from typing import Any

import pandas as pd

from nightfill.ordering.explain.sentences import paragraphs
from nightfill.ordering.inventory.position import NEVER
from nightfill.ordering.inventory.sales_orders import REPEAT_WEEKS
from nightfill.ordering.policy.constraints import Rule
from nightfill.ordering.policy.evidence import cover_weeks
from nightfill.ordering.terms import dates

_BARRED = Rule.NO_OFFER | Rule.HELD | Rule.NOT_ORDER_DAY | Rule.DRAWS_ON_SOURCE


def reasons(rows: pd.DataFrame, day: date) -> pd.Series:
    """Return the reason for each row that `decisions.by_series` gives."""
    decided = ~_BARRED.moved(rows) & ~rows.ended
    window = rows.active_from_days, rows.active_until_days
    starts, ends = (dates(day, days.where(days < NEVER)) for days in window)
    rows = rows.assign(spoiled=-rows.lost_before_arrival, starts_on=starts, ends_on=ends)
    rows["proposed_loads"] = rows.proposed_loads.clip(lower=0.01)  # Or it would print as 0.00.
    return paragraphs(
        rows,
        [
            *_verdict(rows),
            (rows.cleared, "A buyer is clearing it, so it is bought only for customers' orders."),
            *_active_windows(rows),
            *((decided & where, text) for where, text in _sum(rows)),
            *((decided & where, text) for where, text in _line_rules(rows)),
            *_loads(rows),
            *_firm_figures(rows, decided),
            *_shared_rules(rows),
            *_network(rows, decided),
        ],
    )


def transfer_reasons(transfers: pd.DataFrame, reasons: pd.Series) -> pd.Series:
    """Return the reason for each of `decisions.transfer_lines`, given those of the series."""
    rows = transfers.assign(reason=reasons.reindex(transfers.index)).reset_index(drop=True)
    move = (
        "Move {quantity:exact} from {source}, which has more than it needs. In sales saved and "
        "in stock that no longer lies idle, that should gain {gain:money} after the move's cost."
    )
    sentences = [(rows.kind == "supply", "{reason}"), (rows.kind == "move", move)]
    return paragraphs(rows, sentences).set_axis(transfers.index)


def arithmetic(decision: Mapping[str, Any]) -> list[tuple[str, float]]:
    """Return the sum behind a row of `decisions.parquet`. Terms that are zero are left out."""
    # The files of earlier nights may lack the columns of transfers.
    source = decision["source"]
    parts = {
        "On hand at the last count": max(decision["on_hand"], 0),
        "Expired": -decision["expired"],
        "Reserved": -decision["reserved"],
        "Sold since the count": -decision["sold_since_count"],
        "Received since the count": decision["received_since_count"],
        "Stock of the product that it replaces": decision["predecessor_stock"],
        "Promised to other locations": -decision["committed"],
        "At or on its way to locations it supplies": decision["downstream_stock"],
        "Cannot be used where it is": -decision["stuck_stock"],
        "On order, and due in time": decision["on_order"],
        "Due to customers by then": -decision["booked"],
        "Will expire unsold": -decision["expiring"],
    }
    position = [(label, units) for label, units in parts.items() if units or "hand" in label]
    position.append(("= Position", decision["position"]))
    if not (decision["supplier"] or source) or "draws_on_source" in decision["rules"]:
        return position
    lost, incoming = decision["lost_before_arrival"], decision["incoming"]
    proposed = decision["transfer_quantity" if source else "quantity"]
    lost_label = "Lost before the order arrives" if lost > 0 else "Supply that spoils or is late"
    corrections = {lost_label: -lost, "From a faster supplier": -decision["gap_quantity"]}
    return [
        *position,
        (f"Forecast for {decision['cover_days']:.0f} days", decision["forecast"]),
        (f"Safety stock, for {decision['service_level']:.1%} service", decision["safety_stock"]),
        ("Less the position", -decision["position"]),
        *((label, units) for label, units in corrections.items() if abs(units) >= 0.05),
        ("= Wanted", decision["ideal_quantity"]),
        (f"= Proposed, after packs{', rules and sharing' if source else ' and rules'}", proposed),
        *([("= All of today's lines, as they stand", incoming)] if incoming != proposed else []),
    ]


def evidence(decision: Mapping[str, Any]) -> list[tuple[str, float]]:
    """Return the sales behind a row of `decisions.parquet`, as far as its night knew them."""
    weeks = int(cover_weeks(decision["cover_days"]))
    same_weeks = "week" if weeks == 1 else f"{weeks} weeks"
    labels = {
        "sold_28_days": "Sold in the last 28 days",
        "sold_91_days": "Sold in the last 91 days",
        "sold_last_year": f"Sold in the coming {same_weeks} last year",
        "weeks_of_cover": "Weeks of cover after today's lines",
    }
    return [(text, decision[name]) for name, text in labels.items() if pd.notna(decision[name])]


def _verdict(rows: pd.DataFrame) -> list[tuple[pd.Series, str]]:
    held, waits = Rule.HELD.moved(rows), Rule.NOT_ORDER_DAY.moved(rows)
    some, waits = rows.quantity > 0, waits & ~held & ~rows.ended
    return [
        (some & ~rows.transfer, "Order {quantity:exact} from {supplier}."),
        (some & rows.transfer, "Send {quantity:exact} from {source}."),
        (~some & (rows.gap_quantity == 0) & ~rows.transfer, "No order."),
        (~some & rows.transfer, "No transfer."),
        (~rows.holds_stock, "It holds no stock: its demand is part of that of {source}."),
        (rows.ended, "The product is {fate} before a delivery could arrive."),
        (Rule.NO_OFFER.moved(rows) & ~rows.ended, "No supplier has a valid offer for it."),
        (held & rows.costs_nothing, "It is held, because an offer has a cost of 0 or a bad row."),
        (
            held & rows.stale,
            "It is held, because its data is in doubt or not up to date. An exception says why.",
        ),
        (
            held & rows.source_stale,
            "It is held, because the data of {source} is not up to date, or in doubt.",
        ),
        (waits & ~rows.transfer, "{supplier} takes its next order on {next_order_on:%a %Y-%m-%d}."),
        (waits & rows.transfer, "Its next transfer leaves on {next_order_on:%a %Y-%m-%d}."),
    ]


def _active_windows(rows: pd.DataFrame) -> list[tuple[pd.Series, str]]:
    later = (rows.successor != "") & (rows.successor_row < 0) & (rows.active_until_days > 0)
    waits = (rows.active_from_days > 0) & (rows.successor_row < 0)
    return [
        (rows.successor_row >= 0, "Its demand and its stock count for its successor, {successor}."),
        (
            waits & rows.starts_on.notna(),
            "It takes over from the product that it replaces on {starts_on:%Y-%m-%d}, and is "
            "bought only for the demand from then on.",
        ),
        (waits & rows.starts_on.isna(), "Its demand stays with the rest of its product line."),
        (
            later & rows.ends_on.notna(),
            "It is bought only for the demand before {ends_on:%Y-%m-%d}, as {successor} "
            "replaces it.",
        ),
    ]


def _sum(rows: pd.DataFrame) -> list[tuple[pd.Series, str]]:
    wanted, sells = rows.ideal_quantity > 0, rows.forecast >= 0.05
    clearance = rows.clearance
    return [
        (clearance, "It is marked down to its cost or less, so no more is bought for the shelf."),
        (
            wanted,
            "Forecast {forecast:units} for {cover_days:days} + safety stock "
            "{safety_stock:units} - position {position:units}",
        ),
        (
            wanted & (rows.lost_before_arrival >= 0.05),
            "- {lost_before_arrival:units} lost before the order arrives",
        ),
        (wanted & (rows.spoiled >= 0.05), "+ {spoiled:units} that spoil or come too late"),
        (wanted & (rows.gap_proposed > 0), "- {gap_proposed:exact} from {gap_supplier}"),
        (wanted, "= {ideal_quantity:units}."),
        (
            ~wanted & sells & (rows.position > 0) & ~clearance,
            "The position of {position:units} is enough for a forecast of {forecast:units} in "
            "{cover_days:days}.",
        ),
        (
            ~wanted & sells & (rows.position <= 0) & ~clearance,
            "With a forecast of {forecast:units} in {cover_days:days}, a unit is too unlikely "
            "to sell.",
        ),
        (
            ~wanted & ~sells & (rows.booked + rows.booked_later == 0) & ~rows.to_order,
            "Hardly any demand is expected.",
        ),
        (
            ~wanted & ~sells & (rows.booked > 0) & (rows.position >= 0),
            "Stock and open orders cover what customers have ordered.",
        ),
        (
            sells & ~rows.priced,
            "With no price or no margin, it is ordered to a {service_level:.0%} service level.",
        ),
        (
            Rule.SERVICE_LEVEL.moved(rows) & rows.priced,
            "It is ordered to the service level set for it, {service_level:.1%}.",
        ),
        (
            wanted & (rows.slowest_days > rows.quoted_days),
            "That allows for late deliveries: the lead time is quoted as {quoted_days:days}, is "
            "usually {usual_days:.0f} and may reach {slowest_days:.0f}.",
        ),
        (
            sells & (rows.next_order_days > 7),
            "A closure puts the next order off for {next_order_days:days}.",
        ),
        (
            rows.predecessor_stock > 0,
            "The position includes {predecessor_stock:units} of the product that it replaces.",
        ),
    ]


def _firm_figures(rows: pd.DataFrame, decided: pd.Series) -> list[tuple[pd.Series, str]]:
    later = (rows.booked_later > 0) & ~rows.ended & (rows.supplier != "")
    topped_up = rows.quantity > rows.proposed
    return [
        (
            rows.to_order,
            "It began with a customer's order, so it is bought only to order until it has sold in "
            f"{REPEAT_WEEKS} different weeks. To stock it now, give it a min_stock or an override.",
        ),
        (
            rows.booked > 0,
            "The {booked:exact} that are due to customers come off the position, and are no part "
            "of the forecast.",
        ),
        (
            later & ~topped_up,
            "Customers' orders for {booked_later:exact} are due later, and need nothing yet.",
        ),
        (later & topped_up, "Customers have ordered {booked_later:exact} for later dates."),
        (rows.expired > 0, "{expired:exact} on hand have expired, and do not count."),
        (rows.expiring > 0, "The position leaves out {expiring:units} that will expire unsold."),
        (
            decided & (rows.backorder_share > 0) & (rows.forecast >= 0.05),
            "{backorder_share:.0%} of its customers would wait for it.",
        ),
    ]


def _line_rules(rows: pd.DataFrame) -> list[tuple[pd.Series, str]]:
    some = rows.wanted > 0
    pack, least = Rule.PACK.moved(rows), Rule.MIN_QUANTITY.moved(rows)
    spoils, capped = Rule.SHELF_LIFE.moved(rows), Rule.MAX_STOCK.moved(rows)
    return [
        (spoils, "More would outlast its shelf life of {shelf_life_days:days}."),
        (Rule.END_OF_LIFE.moved(rows), "More would be left over when it is {fate}."),
        (Rule.SLOW_TO_SELL.moved(rows), "More would take too long to sell."),
        (
            Rule.SHORT_DELIVERIES.moved(rows),
            "{supplier} delivers {fill_rate:.0%} of what is ordered, so the order is larger.",
        ),
        (
            Rule.MIN_STOCK.moved(rows) & ~rows.supplies,
            "The position is {need:exact} short of the min_stock of {min_stock:exact}.",
        ),
        (
            Rule.MIN_STOCK.moved(rows) & rows.supplies,
            "It takes {need:units} to keep the min_stock here and at the locations it supplies.",
        ),
        (Rule.OWED.moved(rows), "Customers are owed {need:exact} more than there is."),
        (
            (rows.passed_over != "") & some,
            "{passed_over} is cheaper, but not with its minimum, order cost and freight shared "
            "among all that is bought from it.",
        ),
        (
            least & some & rows.for_inner_pack,
            "It takes {min_quantity:exact} to fill an inner pack.",
        ),
        (
            least & some & ~rows.for_inner_pack,
            "The supplier's minimum quantity is {min_quantity:exact}.",
        ),
        (least & ~some & rows.for_inner_pack, "An inner pack would not pay."),
        (
            least & ~some & ~rows.for_inner_pack,
            "The supplier's minimum quantity of {min_quantity:exact} would not pay.",
        ),
        (pack & some, "Packs of {pack_size:exact} make it {wanted:exact}."),
        (pack & ~some & ~least, "A pack of {pack_size:exact} would not pay."),
        (
            capped & (rows.most > 0) & ~rows.cleared,
            "The max_stock of {max_stock:exact} leaves room for an order of {most:exact}.",
        ),
        (
            capped & (rows.most == 0) & ~rows.cleared,
            "The max_stock of {max_stock:exact} leaves no room for it.",
        ),
        (
            Rule.GUARD.moved(rows),
            "The guard cuts {unguarded:exact} to {guarded:exact}: its sales and plans support a "
            "stock of {guard_limit:units}.",
        ),
        (
            Rule.PRICE_TIER.moved(rows),
            "It is raised to {proposed:exact} to reach a cheaper price tier.",
        ),
    ]


def _loads(rows: pd.DataFrame) -> list[tuple[pd.Series, str]]:
    moved, raised = Rule.LOAD.moved(rows), rows.quantity > rows.proposed
    leaves_rest = rows.loads < rows.proposed_loads
    return [
        (
            moved,
            "All that {supplier} should send would fill {proposed_loads:.2f} loads, at "
            "{load_cost:money} each.",
        ),
        (
            moved & (rows.loads == 0),
            "It waits: until the next order day that risks {waiting_cost:money}, and a load's "
            "empty room and early stock would cost {ordering_cost:money}.",
        ),
        (
            moved & (rows.loads > 0) & leaves_rest,
            "The order is cut to {loads:.0f}: until the next order day that risks "
            "{waiting_cost:money}, and another load's empty room and early stock would cost "
            "{ordering_cost:money}.",
        ),
        (
            moved & ~leaves_rest,
            "The order takes {loads:.0f}: until the next order day, empty room and early stock "
            "cost {ordering_cost:money}, and waiting would risk {waiting_cost:money}.",
        ),
        (
            moved & raised,
            "This line rises from {proposed:exact}, as its packs earn the spare room.",
        ),
        (
            moved & ~raised & (rows.loads > 0),
            "This line falls from {proposed:exact}, as other packs earn more for their room.",
        ),
    ]


def _shared_rules(rows: pd.DataFrame) -> list[tuple[pd.Series, str]]:
    minimum, fixed = Rule.SUPPLIER_MINIMUM.moved(rows), Rule.ORDER_COST.moved(rows)
    waits = rows.quantity == 0
    out_of_reach = rows.topped_up_value < rows.min_order_value
    return [
        (
            minimum,
            "The order to {supplier} would be worth {proposed_value:money}, under its minimum "
            "of {min_order_value:money}.",
        ),
        (minimum & waits & out_of_reach, "It cannot be topped up that far, so it waits."),
        (
            minimum & waits & ~out_of_reach,
            "It waits: that risks {waiting_cost:money}, and a top-up would cost "
            "{ordering_cost:money}.",
        ),
        (
            minimum & ~waits,
            "It is topped up with the units that cost least to hold: that costs "
            "{ordering_cost:money}, and waiting would risk {waiting_cost:money}.",
        ),
        (
            fixed & waits,
            "It waits: that risks {waiting_cost:money}, too little for an order cost of "
            "{order_cost:money}.",
        ),
        (
            fixed & ~waits,
            "More is bought now, to pay the order cost of {order_cost:money} less often.",
        ),
        (Rule.BUDGET.moved(rows), "The budget cuts it: what is left goes to the best packs first."),
        (
            rows.gap_quantity > 0,
            "{gap_supplier} covers the gap until {supplier} can deliver: order "
            "{gap_quantity:exact} at {gap_unit_cost:price}, due on {gap_expected_on:%Y-%m-%d}.",
        ),
        (
            rows.gap_quantity < rows.gap_proposed,
            "A minimum, an order cost, freight or a budget cuts the {gap_proposed:exact} that "
            "{gap_supplier} could deliver sooner.",
        ),
    ]


def _network(rows: pd.DataFrame, decided: pd.Series) -> list[tuple[pd.Series, str]]:
    pooled, old_first = rows.supplies & decided, Rule.OLD_STOCK_FIRST.moved(rows)
    return [
        (
            pooled,
            "These figures include the locations that it supplies, until the next order can "
            "reach them.",
        ),
        (pooled & (rows.downstream_stock >= 0.05), "They hold or await {downstream_stock:units}."),
        (
            pooled & (rows.stuck_stock >= 0.05),
            "The position leaves out {stuck_stock:units} that cannot be used where they are.",
        ),
        (
            old_first & (rows.quantity > rows.proposed),
            "It is sent in place of its successor, to use up the old stock.",
        ),
        (
            old_first & (rows.quantity <= rows.proposed),
            "Stock of the product that it replaces is sent first.",
        ),
        (
            Rule.SOURCE_SHORT.moved(rows),
            "{source} is short until its next supply, so each pack goes or stays where it earns "
            "most: this location gets {quantity:exact} instead of {proposed:exact}.",
        ),
        (rows.sent > 0, "It sends out {sent:exact} today."),
        (rows.moved_in > 0, "{moved_in:exact} are moved here from other stores."),
        (rows.moved_out > 0, "{moved_out:exact} of its surplus are moved to other stores."),
    ]
