"""The tables that cross the ordering's modules, with each column's type, unit and meaning.

A column is declared once, in a narrow group, and a table is a list of such groups. The function
that makes a table ends by selecting it. A series is one sku at one location. Days count from the
run date, and money is in the shop's currency. A number or a date that does not apply is missing.
"""

import pandas as pd

from nightfill.core.columns import (
    DATE,
    DAYS,
    FLAG,
    INTEGER,
    MONEY,
    NUMBER,
    PER_UNIT,
    SHARE,
    TEXT,
    UNITS,
    ColumnCatalogue,
)
from nightfill.history.series import KEY

COLUMNS = ColumnCatalogue()
declare = COLUMNS.declare


def empty(table: list[str]) -> pd.DataFrame:
    """Return a table with its columns and types, and no rows."""
    return pd.DataFrame({name: pd.Series(dtype=COLUMNS[name].dtype) for name in table})


declare((" ".join(KEY), TEXT, "The series."))
_OF_SERIES = [*declare(("row", INTEGER, "The position of its series in `SERIES`.")), *KEY]
PRODUCT = declare(
    ("name category", TEXT, "From the catalogue."),
    ("net_price", PER_UNIT, "The selling price without tax. A source's is its stores' mean."),
    ("shelf_life_days", DAYS, "How long a delivered unit can be sold."),
    ("ends_in_days", DAYS, "Until it is discontinued or superseded. Infinite is never."),
    ("min_stock max_stock", UNITS, "The limits of the inventory position."),
    ("backorder_share", SHARE, "Of its customers, those who wait when there is no stock."),
)
_POLICY_INPUTS = declare(
    ("service_target", SHARE, "The service level to order to. Without one, costs decide."),
    ("marked_down", FLAG, "Its price has been cut for good."),
)
NETWORK = declare(
    ("source", TEXT, "The location that supplies it."),
    ("source_row", INTEGER, "The source's series, or -1."),
    ("holds_stock supplies", FLAG, "It has a shelf of its own; it is the source of others."),
)
SUPERSESSION = declare(
    ("successor", TEXT, "The sku that gets what it has left."),
    ("successor_row", INTEGER, "The successor's series if that has fully taken over, or -1."),
    ("replaced", FLAG, "A successor ends its life before it is discontinued."),
    ("active_from_days active_until_days", DAYS, "The active window: the demand it is bought for."),
)
POSITION = declare(
    ("on_hand reserved", UNITS, "At the last count."),
    ("expired", UNITS, "Of that count, what is past its expiry date today."),
    ("sold_since_count received_since_count", UNITS, "The movements since that count."),
    ("committed", UNITS, "Of the count, what other locations have been promised or have taken."),
    ("predecessor_stock", UNITS, "Inherited from the products that it supersedes."),
    ("on_order", UNITS, "Open supply that is due within the protection interval, or the outlook."),
    ("owed", UNITS, "Reserved and committed, here and at the locations below."),
    ("spare", UNITS, "Its own stock that is left after tonight's transfers."),
    ("outlook", UNITS, "The forecast for `OUTLOOK_DAYS`."),
    ("stale source_stale", FLAG, "Its data, or its source's, is too old or suspect to order from."),
    ("to_order", FLAG, "It is known only from customers' orders, and has no forecast yet."),
    ("costs_nothing", FLAG, "One of its offers has a cost of 0 or a bad row."),
)
NETWORK_FLOWS = declare(
    ("sent", UNITS, "Tonight's transfers from it."),
    ("moved_in moved_out", UNITS, "Tonight's transshipments between stores."),
    ("downstream_stock", UNITS, "At, or on the way to, the locations below it."),
    ("stuck_stock", UNITS, "The part of the echelon stock that cannot be used where it is."),
)
NET_STOCK = declare(
    ("own_stock", UNITS, "Its net stock, with the `predecessor_stock`."),
    ("left_to_successor", UNITS, "The part of that which passes to its successor."),
    ("stock", UNITS, "Its usable echelon stock: own + downstream - stuck."),
    ("stock_cost", PER_UNIT, "What its stock is valued at."),
)
QUOTE = declare(
    ("supplier_sku currency", TEXT, "As the supplier's price list has them."),
    ("rate", NUMBER, "The shop's money for one of that currency."),
    ("price_per", UNITS, "The quantity that the listed price is for."),
)
LOAD_SHARES = declare(
    ("volume_share weight_share pallet_share", SHARE, "The part of a load that one unit takes."),
)
FREIGHT = LOAD_SHARES + declare(
    ("load_cost", MONEY, "Of one truck, container or pallet, however full it is."),
    ("unit_freight", PER_UNIT, "A unit's share of the cost of a full load."),
)
IMPORT_TERMS = FREIGHT + declare(
    ("duty_rate deposit_share", SHARE, "Of the cost: charged on it, and paid on ordering."),
)
OFFER_TERMS = IMPORT_TERMS + declare(
    ("supplier", TEXT, "Who delivers. For a transfer, the source."),
    ("transfer", FLAG, "It comes from another location, and is no purchase."),
    ("unit_cost", PER_UNIT, "At the price tier of the quantity, or else at the first."),
    ("pack_size min_quantity", UNITS, "The order multiple, and the minimum order quantity."),
    ("for_inner_pack", FLAG, "That minimum was raised to fill an inner pack."),
    ("min_order_value order_cost", MONEY, "The supplier's terms for a whole order."),
    ("fill_rate", SHARE, "How much of an order the supplier delivers."),
    ("shortage_cost", PER_UNIT, "What a lost sale costs."),
    ("priced clearance", FLAG, "That cost is known; the price is marked down to cost or less."),
    ("guard_limit", UNITS, "The most stock that the guard allows."),
    ("passed_over", TEXT, "A cheaper supplier that lost on its terms for a whole order."),
)
SCHEDULE = declare(
    ("order_in_days next_order_days", DAYS, "Until the next order day, and the one after it."),
    ("lead_time_days", DAYS, "Until the next order arrives."),
    ("cover_days", DAYS, "The protection interval: until the order after it arrives."),
    ("quoted_days usual_days slowest_days", DAYS, "The quoted, median and longest lead time."),
)
_CHOICE = declare(
    ("priority", NUMBER, "The shop's ranking of the offer. The lowest wins."),
    ("general", FLAG, "The offer names no location."),
    ("regular", FLAG, "The series is usually supplied by it."),
    ("order_day ordered_today", FLAG, "It can be ordered today; the series already has been."),
)
DECISION = declare(
    ("position", UNITS, "The inventory position: net stock + on order - booked - expiring."),
    ("booked expiring", UNITS, "In the protection interval: due to customers; to expire unsold."),
    ("forecast", UNITS, "The mean demand in the protection interval, or the risk's horizon."),
    ("daily_demand", ("float64", "selling units a day"), "Its mean over the interval."),
    ("safety_stock", UNITS, "The order-up-to level less the forecast."),
    ("service_level", SHARE, "The target, or the critical ratio that the costs imply."),
    ("lost_before_arrival", UNITS, "Demand that no order can serve in time, less what spoils."),
    ("ideal_quantity", UNITS, "The policy's order, were there no packs or limits."),
    ("need", UNITS, "What the position lacks of `min_stock`, or of what is owed."),
    ("wanted most", UNITS, "The order in whole packs, and the most that the limits allow."),
    ("guard_cut", UNITS, "What the guard took off."),
    ("proposed quantity", UNITS, "The order before and after joint rules and allocation."),
    ("gain", MONEY, "What the quantity should save, against ordering nothing."),
    ("ended", FLAG, "The product ends before the order could arrive."),
    ("rule_flags", INTEGER, "The `Rule`s that moved the quantity, as bits."),
)
LOAD_FIGURES = declare(
    ("proposed_loads loads", NUMBER, "What the basket's proposal would fill, and what is shipped."),
)
BASKET_FIGURES = LOAD_FIGURES + declare(
    ("proposed_value topped_up_value", MONEY, "The line's basket, before and after a top-up."),
    ("ordering_cost waiting_cost", MONEY, "What ordering that basket costs, and not ordering it."),
)
_OF_LINE = declare(
    ("gap", FLAG, "A faster supplier's line, which lasts until the regular one delivers."),
    ("forecast_days", DAYS, "The protection interval, cut short where the goods expire."),
)
_ON_THE_ORDER = declare(
    ("packs", NUMBER, "The quantity in whole packs."),
    ("value", MONEY, "The quantity at its unit cost."),
    ("expected_on", DATE, "The day of delivery."),
)
_FOR_REASONS = declare(
    ("cleared", FLAG, "A buyer is clearing it, so its `max_stock` is 0."),
    ("fate", TEXT, "How its life ends, in a word: replaced or discontinued."),
    ("gap_supplier", TEXT, "Of the series' gap line."),
    ("gap_quantity gap_proposed", UNITS, "Of the series' gap line."),
    ("gap_unit_cost", PER_UNIT, "Of the series' gap line."),
    ("gap_expected_on next_order_on", DATE, "The gap line's delivery; the next order day."),
    ("booked_later", UNITS, "What is due to customers after the protection interval."),
    ("min_position", UNITS, "The position that keeps every `min_stock`, here and below."),
    ("unguarded guarded", UNITS, "The series' lines together, before and after the guard."),
)
EVIDENCE = declare(
    ("sold_28_days sold_91_days sold_last_year", UNITS, "Lately, and in the coming weeks then."),
    ("weeks_of_cover", ("float64", "weeks"), "How long the position lasts after tonight's lines."),
)
_ROUTINE = declare(
    ("weekly_sales", ("float64", "selling units a week"), "The recent rate of sale."),
    ("routine_quantity", UNITS, "The largest order that needs no second look."),
)
_IN_ALL = declare(
    ("incoming", UNITS, "All of today's lines for it: from any supplier, its source or a store."),
    ("incoming_value", MONEY, "Those lines at cost."),
    ("source_days", DAYS, "Until the order after its source's next one can reach it."),
    ("source_forecast", UNITS, "Its forecast for those days, which is part of its source's."),
)
_OPEN_LINE = declare(
    ("order_id", TEXT, "Blank where it has none."),
    ("ordered_day due_day", DAYS, "When it was placed, and when it is expected."),
    ("outstanding", UNITS, "Still to come."),
)
_RECEIPT = declare(
    ("units received", UNITS, "The whole line or step, and how much of a line has come."),
    ("received_day promised_days", DAYS, "When it came; from the order to its expected date."),
    ("delivered_share", SHARE, "Of a closed line."),
    ("lapsed", FLAG, "It is so long overdue that it no longer counts as supply."),
)
_DELIVERY = declare(
    ("promised_day", DAYS, "The `due_day` before the supplier's lateness is allowed for."),
    ("expected", UNITS, "What will come, given the supplier's fill rate."),
    ("ordered_sku", TEXT, "The product on the line, which may be one that the series replaces."),
    ("superseded_share", SHARE, "The part that passes to a successor, which has a row for it too."),
)
_STEP = declare(
    ("line step", INTEGER, "The index in `LINES`, and the step's rank in that line."),
    ("part", UNITS, "The multiple in which the step can be taken."),
    ("money", MONEY, "What it adds to the order."),
    ("gain_rate", NUMBER, "Its gain for each unit of money."),
    ("extra", FLAG, "It lies beyond the proposed quantity."),
    ("for_orders", FLAG, "The line needs it for customers' orders, some of them after the cover."),
)
RUN_OUT = declare(
    ("probability", SHARE, "Of a stock-out within the horizon."),
    ("horizon_days day", DAYS, "Until new supply can be there; until the likely stock-out."),
    ("lost_units", UNITS, "The expected lost sales."),
    ("days_of_cover", DAYS, "The stock over the daily forecast."),
    ("method", TEXT, "What gave the probability."),
    ("unit_margin", PER_UNIT, "What a lost sale costs, even without an offer."),
    ("offer", NUMBER, "The position of its regular offer in `OFFERS`."),
    ("starved", FLAG, "Its source has nothing left to send."),
    ("in_transit ordered_tonight due_in_time overdue", UNITS, "Sums over its `ARRIVALS`."),
    ("first_promised_day first_likely_day", DAYS, "The earliest of its `ARRIVALS`."),
    ("forecast_7_days forecast_28_days", UNITS, "The mean demand."),
)
PLAN_FIGURES = declare(
    ("ordered_units", UNITS, "Purchases placed in the week."),
    ("ordered_value for_promotions for_seasons for_closures", MONEY, "In all, and forward buys."),
    ("received_units", UNITS, "Deliveries from suppliers."),
    ("received_value transferred_in_value transferred_out_value", MONEY, "Goods moved, at cost."),
    ("sold_value lost_value wasted_value", MONEY, "Sales, lost sales and waste, at cost."),
    ("stock_units", UNITS, "On hand at the week's end."),
    ("stock_value cash_out cash_in", MONEY, "That stock; payments; sales without tax."),
)
_AGAINST_EXCESS = declare(
    ("selling_days", DAYS, "On which it can still be sold."),
    ("restocked", FLAG, "It can be bought again, up to the horizon."),
    ("buffer smallest_order", UNITS, "Its safety stock or `min_stock`; the least on offer."),
    ("sold_in_year", UNITS, "In the last 52 weeks."),
    ("margin holding write_off", PER_UNIT, "What a lost sale, a night and a write-off cost."),
)
declare(  # Each of these belongs to one table, or to the published files alone.
    ("count_day left_day", DAYS, "The last count; when a transfer left its source."),
    ("estimated", FLAG, "The sales since the count come from the forecast."),
    ("landed_cost", PER_UNIT, "The unit cost with duty and freight."),
    ("volume_m3 weight_kg pallets", NUMBER, "What an order's goods take up."),
    ("fill", SHARE, "How full an order's loads are, by the capacity that they fill most."),
    ("freight", MONEY, "What an order's loads cost."),
    ("last_day", DAYS, "The last on which a lot can be sold."),
    ("customer", TEXT, "Who has ordered."),
    ("unreserved", UNITS, "The part of a customer's line for which no stock is set aside."),
    ("donor_row", INTEGER, "The series that gives the stock up."),
    ("likely_day late_day", DAYS, "The median arrival, and a late one."),
    ("new", FLAG, "It is one of tonight's lines."),
    ("supplier_unit_cost supplier_value", NUMBER, "In the supplier's currency."),
    ("transfer_quantity transfer_wanted inner_pack", UNITS, "Sent, asked for, and the pack."),
    ("kind", TEXT, "Which sort of transfer or exception it is."),
    ("rules reason message advice", TEXT, "For a buyer to read."),
    ("cause", TEXT, "What exceptions that one action would mend have in common."),
    ("action action_supplier action_order_id", TEXT, "What prevents a stock-out, and with whom."),
    ("units_at_risk action_quantity", UNITS, "The expected lost sales; what to buy against them."),
    ("margin_at_risk money_at_risk", MONEY, "What risks and exceptions are ranked by."),
    ("runs_out_on made_on week", DATE, "The likely stock-out; a plan's night, and its week."),
    ("action_due_on", DATE, "The day of delivery to ask for."),
    ("cost_of_leaving", MONEY, "Holding an excess until it sells, and writing off the rest."),
    ("horizon_on due_on", DATE, "When an excess should still be unsold; when its line is due."),
    ("move_to", TEXT, "The location that would sell an excess."),
    ("moved", UNITS, "How much of it to move there."),
    ("markdown", SHARE, "The cut in price that gains most."),
    ("price", NUMBER, "For a customer, or of `price_per` units in a supplier's currency."),
    ("lines_due price_changes", NUMBER, "A supplier's lines that were due; its changed prices."),
    ("on_time in_full price_change", SHARE, "Of its lines; the mean change of those prices."),
    ("extra_stock_value yearly_cost", MONEY, "The safety stock for its lateness; holding that."),
    ("period", TEXT, "Of a budget."),
    ("amount spent allowed ordered", MONEY, "A budget's total, its use, and today's part of each."),
)

# fmt: off
SERIES_FACTS = [*KEY, *PRODUCT, *_POLICY_INPUTS]
STOCK_COUNTS = ["on_hand", "reserved", "on_order", "sold_since_count", "count_day", "estimated"]
COUNTED_LOTS = ["row", "last_day", "units", "reserved"]
SALES_ORDER_LINES = [*KEY, "order_id", "customer", "due_day", "outstanding"]
BOOKED_LINES = ["row", *SALES_ORDER_LINES, "unreserved"]
PURCHASE_LINES = [*KEY, "supplier", "transfer", *_OPEN_LINE, *_RECEIPT, "quoted_days", "unit_cost",
                  "value"]
SERIES = [*KEY, *PRODUCT, *NETWORK, *SUPERSESSION, *POSITION, *NETWORK_FLOWS, *NET_STOCK]
OFFERS = [*_OF_SERIES, *PRODUCT, *QUOTE, *OFFER_TERMS, *SCHEDULE, *_CHOICE, "service_target",
          "owed"]
LINES = [*_OF_SERIES, *PRODUCT, *QUOTE, *OFFER_TERMS, *SCHEDULE, *DECISION, *_OF_LINE,
         *BASKET_FIGURES]
COUPLED_LINES = [*KEY, "supplier", "category", "gap", "quantity", "unit_cost", "gain", "need",
                 "rule_flags", "daily_demand", *SCHEDULE, "min_order_value", "order_cost",
                 *IMPORT_TERMS]
STEPS = [*_STEP, "units", "unit_cost"]
MOVES = ["row", "donor_row", "quantity", "lead_time_days", "gain"]
DELIVERIES = ["row", "location", "supplier", "transfer", *_OPEN_LINE, *_DELIVERY, "quoted_days",
              "unit_cost"]
UNDER_WAY = ["row", "location", "supplier", "transfer", "order_id", "ordered_day", "promised_day",
             "quoted_days", "outstanding", "expected"]
ARRIVALS = [*UNDER_WAY, "new", "likely_day", "late_day"]
OPEN_DELIVERIES = [*KEY, "order_id", "supplier", "transfer", "outstanding", "promised_day",
                   "due_day"]
TODAYS_LINES = [*KEY, "kind", "supplier", "quantity", "unit_cost", "expected_on"]
SERIES_DECISIONS = [*KEY, *PRODUCT, *NETWORK, *SUPERSESSION, *POSITION, *NETWORK_FLOWS,
                    *OFFER_TERMS, *SCHEDULE, *DECISION, *BASKET_FIGURES, *_ON_THE_ORDER,
                    *_FOR_REASONS, *EVIDENCE, *_ROUTINE, *_IN_ALL]
RISK_LINE = ["supplier", *SCHEDULE, "fill_rate", "unit_cost", "shortage_cost", "service_level",
             "wanted"]
ASSESSED_SERIES = [*KEY, *PRODUCT, *NETWORK, "successor_row", "costs_nothing", "stock", "forecast",
                   *RISK_LINE, *RUN_OUT]
STOCKED_SERIES = [*_OF_SERIES, *PRODUCT, *NETWORK, *_AGAINST_EXCESS, "successor", "stale", "stock",
                  "spare", "predecessor_stock", "incoming", "horizon_days", "sold_91_days",
                  "cleared", "unit_cost"]

# The published files. Users' programs rely on the names and the order of their columns.
ORDERS = ["supplier", *KEY, "quantity", "packs", "unit_cost", "value", "expected_on",
          "supplier_sku", "currency", "supplier_unit_cost", "price_per", "pack_size",
          "min_quantity"]
TRANSFER_LINES = ["source", "location", "sku", "quantity", "expected_on", "inner_pack", "unit_cost",
                  "value", "kind", "gain"]
TRANSFERS = [*TRANSFER_LINES, "reason"]
DECISIONS = [
    *KEY, "name", "category", "supplier", "quantity", "packs", "unit_cost", "value", "expected_on",
    "pack_size", "min_quantity", "gap_supplier", "gap_quantity", "on_hand", "reserved",
    "sold_since_count", "received_since_count", "predecessor_stock", "on_order", "position",
    "lead_time_days", "cover_days", "forecast", "safety_stock", "lost_before_arrival",
    "ideal_quantity", "min_stock", "max_stock", "service_level", "shortage_cost", "gain", "rules",
    "reason", "source", "transfer_quantity", "transfer_wanted", "moved_in", "moved_out", "sent",
    "spare", "committed", "downstream_stock", "stuck_stock", *EVIDENCE, *_ROUTINE, "guard_limit",
    "guard_cut", *_IN_ALL, "landed_cost", "booked", "booked_later", "expired", "expiring",
    "backorder_share",
]
LOADS = ["supplier", "location", "loads", "fill", "volume_m3", "weight_kg", "pallets", "freight"]
RISKS = [*KEY, "supplier", "probability", "horizon_days", "runs_out_on", "units_at_risk",
         "margin_at_risk", "days_of_cover", "method", "action", "action_supplier",
         "action_order_id", "action_quantity", "advice", "action_due_on"]
EXCESS = [*KEY, "kind", "quantity", "value", "action", "order_id", "supplier", "due_on",
          "horizon_days", "horizon_on", "cost_of_leaving", "gain", "move_to", "moved", "markdown",
          "price", "advice", "message"]
SCORECARDS = ["supplier", "lines_due", "on_time", "in_full", "lead_time_days", "quoted_days",
              "price_changes", "price_change", "extra_stock_value", "yearly_cost"]
EXCEPTIONS = ["kind", *KEY, "supplier", "message", "money_at_risk", "cause"]
BUDGETS = ["name", "period", "amount", "spent", "allowed", "ordered"]
PLAN = ["made_on", "week", "supplier", "category", "location", *PLAN_FIGURES]
PLAN_ORDERS = ["made_on", "week", "supplier", "location", "sku", "supplier_sku", "name", "quantity",
               "packs", "expected_on", "value", "currency", "supplier_value"]
