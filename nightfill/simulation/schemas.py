"""The tables of a backtest. Days count from the period's first, and money is the shop's."""

from nightfill.core import columns
from nightfill.core.columns import DAYS, FLAG, INTEGER, MONEY, NUMBER, PER_UNIT, TEXT, UNITS

COLUMNS = columns.ColumnCatalogue()
SCENARIO_SERIES = COLUMNS.declare(
    ("sku location category", TEXT, "The series and its category."),
    ("shelf_life_days ends_in_days", DAYS, "Of a unit; until the product is discontinued."),
    ("price", PER_UNIT, "The regular selling price."),
    ("planned_price", ("float32", "money a unit"), "The period's mean selling price."),
    ("supplier", TEXT, "Who delivers. For a series, the supplier of its usual offer."),
    ("unit_cost shortage_cost", PER_UNIT, "A unit's landed cost, and what a lost sale costs."),
    ("inner_pack", UNITS, "The multiple in which it is transferred."),
    ("backorder_share", columns.SHARE, "Of its customers, those who wait when there is no stock."),
    ("costed", FLAG, "It has an offer at a cost. Otherwise no policy can buy it."),
    ("successor", INTEGER, "The series whose customers take its remaining stock, or -1."),
    ("last_day", DAYS, "After it, the remaining stock is written off."),
)
COLUMNS.declare(
    ("row source_row", INTEGER, "The series that receives, and the one that sends."),
    ("ordered leaves expected arrives", DAYS, "When it is placed or sent, promised, and received."),
    ("quantity delivered", UNITS, "What is ordered or sent, and how much of an order comes."),
    ("days_late", DAYS, "Of the shop's own lines: the arrival less the quoted one."),
)
LINE = ["row", "supplier", "ordered", "expected", "arrives", "quantity", "delivered", "unit_cost"]
TRANSFER = ["source_row", "row", "leaves", "arrives", "quantity"]

SUM_COLUMNS = columns.ColumnCatalogue()
"""Of `BacktestResult.sums`: totals since the warm-up, by rule, category and usual supplier."""
COSTS = SUM_COLUMNS.declare(
    ("holding shortage waste ordering freight moving price", MONEY, "See `costs`.")
)
SUMS = COSTS + SUM_COLUMNS.declare(
    ("sold_value mean_stock stock_at_sources closing_stock", MONEY, "At the usual unit cost."),
    ("sold_units lost_units", UNITS, "The demand that was met, and the rest."),
    ("sent_units unsent_units moved_units", UNITS, "Transfers: sent, short, and between stores."),
    ("orders small_orders", NUMBER, "Purchase orders, and those under the supplier's minimum."),
    ("loads", NUMBER, "The trucks, containers or pallets of those orders."),
    ("freight_paid", MONEY, "What those loads cost in all."),
)
