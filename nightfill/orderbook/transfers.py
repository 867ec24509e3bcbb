"""Confirmed transfers: pick lists, and matching with the ERP so that none counts twice."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from nightfill.orderbook import frames, supply
from nightfill.orderbook.book import Reader, Row
from nightfill.orderbook.schema import Status, SupplyOwner, lines, orders, select_lines
from nightfill.orderbook.supply import Pin
from nightfill.reports.pick_list import PickList, PickState

ERP_PREFIX = "transfer "
"""Goes before the ERP's number, as it may number its transfers and its purchases alike."""


def pick_list(book: Reader, transfers: Sequence[Row]) -> PickList:
    """Return the list for some transfers of one source, day and status."""
    is_picked = orders.c.id.in_([each.id for each in transfers]) & (lines.c.quantity > 0)
    is_picked &= lines.c.supply != SupplyOwner.WRITTEN_OFF
    picked, first = book.frame(select_lines(*frames.PICK_LINES).where(is_picked)), transfers[0]
    states: dict[str, PickState] = {Status.SENT: "confirmed", Status.CANCELLED: "cancelled"}
    return PickList(first.supplier, first.day, states.get(first.status, "draft"), picked)


def pin_transfers(
    book: Reader, ours: pd.DataFrame, day: date, listed: pd.DataFrame, counted_on: pd.Series
) -> Pin:
    """Return open transfer lines, marked where the ERP lists them or both ends have been counted.

    Unlike a purchase, one that the ERP does not list arrives all the same: it may well leave and
    be received between two exports of the open transfers, and would then be supply for ever.
    """
    pin = supply.pin_against_erp(book, ours, day, _as_purchase_orders(listed, ours, day))
    ours = pin.lines
    at_destination = supply.pin_against_counts(ours, day, counted_on).lines.supply
    has_left = ours.ordered_on <= counted_on.reindex(ours.supplier).to_numpy("datetime64[s]")
    settled = ours.supply.mask((ours.supply == SupplyOwner.OPEN) & has_left, at_destination)
    return Pin(ours.assign(supply=settled), pin.sightings)


def _as_purchase_orders(listed: pd.DataFrame, ours: pd.DataFrame, day: date) -> pd.DataFrame:
    """Return those of the ERP's transfers that may be ours, in the columns that matching knows."""
    text = dict.fromkeys(["transfer_id", "source", "reference"], "str")
    listed, references = supply.candidates(ours, day, listed).astype(text), ours.reference.unique()
    listed = listed.assign(ordered_on=listed.ordered_on.fillna(listed.shipped_on))
    unnumbered = "from " + listed.source + " on " + listed.ordered_on.astype("str")
    return listed.assign(
        order_id=ERP_PREFIX + listed.transfer_id.mask(listed.transfer_id == "", unnumbered),
        supplier=listed.source,
        reference=listed.reference.mask(listed.transfer_id.isin(references), listed.transfer_id),
    )


def as_transfers(pin: Pin, day: date, *, has_erp: bool) -> pd.DataFrame:
    """Return the lines that only the book knows, as the `transfers` table would list them.

    What an ERP has not booked is still in its count of the source, and so has not been shipped.
    """
    # A transfer is taken to arrive on its date, with or without an ERP: see `pin_transfers`.
    rows = supply.as_purchase_orders(pin, day, has_erp=False)
    shipped_on = rows.ordered_on.where((rows.status == "closed") | (not has_erp))
    rows = rows.assign(transfer_id=rows.order_id, source=rows.supplier, shipped_on=shipped_on)
    return rows[frames.BOOKED_TRANSFERS]
