"""Mend a match by details that a cancellation shows to be wrong.

Two sent orders of the same quantity may take each other's line in the ERP. That does no harm until
one is cancelled: the ERP then cancels the line that stands for the other, which no longer counts.
"""

from datetime import date, timedelta

import pandas as pd
import sqlalchemy as sa

from nightfill.orderbook import editing
from nightfill.orderbook.book import Change, Reader
from nightfill.orderbook.matching import ERP_KEY
from nightfill.orderbook.schema import (
    IS_PURCHASE,
    Status,
    SupplyOwner,
    events,
    lines,
    orders,
    rejected_matches,
    select_lines,
)

RECENT_DAYS = 14  # By then the ERP lists both orders, and a swap no longer changes the total.
_WAS_SENT = ("Sent", "Marked as sent", "May have sent")


def suspects(book: Reader, day: date) -> pd.DataFrame:
    """Return the lately matched lines whose ERP line may be that of a cancelled, equal order."""
    since, twin, its_order = day - timedelta(RECENT_DAYS), lines.alias(), orders.alias()
    has_twin = sa.exists().where(
        twin.c.sku == lines.c.sku,
        twin.c.quantity == lines.c.quantity,
        sa.func.coalesce(twin.c.erp_order_id, lines.c.erp_order_id) == lines.c.erp_order_id,
        twin.c.order_id == its_order.c.id,
        its_order.c.status == Status.CANCELLED,
        its_order.c.supplier == orders.c.supplier,
        its_order.c.location == orders.c.location,
        its_order.c.ordered_on >= since - timedelta(RECENT_DAYS),
        sa.exists().where(events.c.order_id == its_order.c.id, events.c.what.in_(_WAS_SENT)),
    )
    query = select_lines("id", "erp_order_id", "sku", "location", "reference", "proposed_on")
    return book.frame(
        query.where(
            IS_PURCHASE,
            orders.c.status == Status.SENT,
            lines.c.supply == SupplyOwner.LISTED,
            lines.c.settled_on >= since,
            ~sa.exists().where(rejected_matches.c.line_id == lines.c.id),
            has_twin,
        )
    ).rename(columns={"erp_order_id": "order_id"})


def undo(change: Change, day: date, cancelled: pd.DataFrame) -> None:
    """Count again each suspect whose ERP line is `cancelled` and does not name its order."""
    pairs = suspects(change, day).merge(cancelled, on=ERP_KEY, suffixes=("", "_erp"))
    by_details = (pairs.reference != pairs.reference_erp) & (pairs.reference != pairs.order_id)
    why = "The ERP cancelled that line, and an equal order was cancelled here."
    for line in change.rows(editing.LINES.where(lines.c.id.in_(pairs.id[by_details].tolist()))):
        editing.undo_match(change, line, why)
