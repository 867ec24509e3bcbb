"""Finding the book's lines in the ERP, so that no order is counted twice. No I/O."""

import numpy as np
import pandas as pd

from nightfill.orderbook.schema import Status

WINDOW_DAYS = 3
"""An order may be typed into the ERP a weekend later. Within this, its quantity may differ too."""
ERP_KEY = ["order_id", "sku", "location"]
MATCH_COLUMNS = ["id", "erp_order_id", "doubt"]


def erp_lines(purchase_orders: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each order, sku and location that the ERP has placed, in selling units.

    Drafts are left out. They are no supply, so a match with one would lose the order.
    """
    text = [*ERP_KEY, "supplier", "status", "reference"]
    rows = purchase_orders.astype(dict.fromkeys(text, "str")).query("status != 'draft'")
    rows = rows.assign(
        units=rows.quantity * rows.unit_size.fillna(1), cancelled=rows.status == "cancelled"
    )
    return rows.groupby(ERP_KEY, as_index=False).agg(
        supplier=("supplier", "max"),
        reference=("reference", "max"),
        ordered_on=("ordered_on", "min"),
        received_on=("received_on", "min"),
        units=("units", "sum"),
        cancelled=("cancelled", "all"),
    )


def match_by_reference(
    ours: pd.DataFrame, erp: pd.DataFrame, rejected: pd.DataFrame
) -> pd.DataFrame:
    """Match lines whose order number the ERP gives as its reference, or uses as its own."""
    reference = erp.reference.where(erp.reference.isin(ours.reference), erp.order_id)
    pairs = ours.merge(
        erp.assign(reference=reference), on=["reference", "sku"], suffixes=("", "_erp")
    )
    pairs = _without(rejected, pairs).sort_values(["id", "order_id"]).drop_duplicates("id")
    return pairs.assign(erp_order_id=pairs.order_id, doubt="")[MATCH_COLUMNS]


def match_by_similarity(
    ours: pd.DataFrame, erp: pd.DataFrame, rejected: pd.DataFrame, *, equal_only: bool = False
) -> pd.DataFrame:
    """Match lines on supplier, sku and location, one to one.

    Ours was placed between `proposed_on` and `ordered_on`. An ERP line dated in that
    span, or within the window after it, may have any quantity. One dated later, or within the
    window before it, must have ours.

    An equal quantity wins, then an order that was sent, then the nearest date. The date comes last
    because an order that is typed in late bears the date of the next one.

    An ERP line that the night had seen when it proposed ours (its `night_id` is no later), or that
    had arrived by then, is another order: ours was proposed on top of it.
    """
    pairs = ours.merge(
        erp[~erp.cancelled], on=["supplier", "sku", "location"], suffixes=("", "_erp")
    )
    before = (pairs.proposed_on - pairs.ordered_on_erp).dt.days
    after = (pairs.ordered_on_erp - pairs.ordered_on).dt.days
    pairs = pairs.assign(
        days_apart=np.maximum(before, after).clip(lower=0),
        differs=~np.isclose(pairs.units, pairs.quantity),
        unsent=pairs.status == Status.APPROVED,
        far=(before > 0) | (after > WINDOW_DAYS),
    )
    is_older = (pairs.night_id_erp <= pairs.night_id) | (pairs.received_on < pairs.proposed_on)
    is_alike = (before <= WINDOW_DAYS) & ~((pairs.far | equal_only) & pairs.differs)
    pairs = _without(rejected, pairs[is_alike & ~is_older])
    rank = ["differs", "unsent", "days_apart"]
    pairs = pairs.sort_values([*rank, "id", "order_id"])
    pairs["theirs"] = pairs.groupby(ERP_KEY).ngroup()

    chosen = [pairs.iloc[:0].assign(tied=False)]
    while len(pairs):
        best = ~pairs.duplicated("id") & ~pairs.duplicated("theirs")
        tied = pairs.duplicated(["id", *rank], keep=False)
        tied |= pairs.duplicated(["theirs", *rank], keep=False)
        chosen.append(pairs.assign(tied=tied)[best])
        pairs = pairs[~pairs.id.isin(pairs.id[best]) & ~pairs.theirs.isin(pairs.theirs[best])]

    found = pd.concat(chosen)
    doubt = np.select(
        [found.tied, found.differs, found.far],
        [
            "another line fits as well",
            "the quantities differ, and the ERP's counts",
            "the order dates differ",
        ],
        "",
    )
    return found.assign(erp_order_id=found.order_id, doubt=doubt)[MATCH_COLUMNS]


def match_freed(ours: pd.DataFrame, freed: pd.DataFrame, rejected: pd.DataFrame) -> pd.DataFrame:
    """Match sent lines with equal ERP lines that were taken for an order since cancelled.

    If the ERP has yet to cancel such a line, it stands in for ours, and the total is right too.
    """
    sent = ours[ours.status != Status.APPROVED]
    found = match_by_similarity(sent, freed, rejected, equal_only=True)
    return found.assign(doubt="that line was first taken for an order that has been cancelled")


def _without(rejected: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """Drop the pairs of a line's `id` and an ERP's `order_id` that a buyer has rejected."""
    return pairs.merge(rejected, on=["id", "order_id"], how="left_anti")[pairs.columns]
