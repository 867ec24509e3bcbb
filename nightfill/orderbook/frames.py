"""The DataFrames that leave the order book, for the ordering, the forecast and the documents.

They are declared as in `ordering.schemas`, and share its columns, such as `quantity`.
"""

from nightfill.core.columns import DATE, INTEGER, TEXT, UNITS
from nightfill.history.series import KEY
from nightfill.ordering.schemas import declare

declare(
    ("id book_order_id night_id", INTEGER, "The book's ids of a line, its order and its night."),
    ("reference transfer_id", TEXT, "nightfill's order number."),
    ("status", TEXT, "The order's `Status`, or open or closed in an ERP's layout."),
    ("proposed_on ordered_on", DATE, "The morning of its proposal, and the one on which it left."),
    ("shipped_on received_on", DATE, "When the goods are taken to have left, and to have come."),
    ("unit_size", UNITS, "In one of `quantity`. The book counts in selling units, so it is 1."),
    ("supply", TEXT, "The `SupplyOwner` that accounts for the goods."),
    ("erp_order_id doubt", TEXT, "The ERP's order that it matches, and why that may be wrong."),
    ("starts_on ends_on", DATE, "The first and the last day of an override."),
    ("daily_units", ("float64", "selling units a day"), "The demand that a buyer expects."),
)
_LINE = [*KEY, "reference", "quantity", "ordered_on", "expected_on", "status"]
_IN_ERP_LAYOUT = [*_LINE, "received", "received_on", "unit_size"]

# fmt: off
OPEN_LINES = [*_LINE, "id", "book_order_id", "night_id", "kind", "supplier", "unit_cost",
              "proposed_on"]
PINNED_LINES = [*OPEN_LINES, "supply", "erp_order_id", "doubt"]
BOOKED_PURCHASES = [*_IN_ERP_LAYOUT, "order_id", "supplier", "value"]
BOOKED_TRANSFERS = [*_IN_ERP_LAYOUT, "transfer_id", "source", "shipped_on"]
OVERRIDES = [*KEY, "starts_on", "ends_on", "daily_units"]
PURCHASE_ORDER_LINES = ["sku", "supplier_sku", "name", "quantity", "pack_size", "price",
                        "price_per", "currency", "expected_on"]
PICK_LINES = [*KEY, "reference", "name", "quantity", "pack_size", "expected_on"]
# fmt: on
