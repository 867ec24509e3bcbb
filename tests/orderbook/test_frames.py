"""Every table that leaves the order book has its declared columns and types."""

from functools import partial

import pandas as pd
import pytest

from nightfill.orderbook import approval, editing, frames, sending, supply, transfers
from nightfill.settings.desk import Desk
from tests.orderbook.shop import day, erp
from tests.ordering.shop import check


@pytest.fixture
def reader(shop):
    """One purchase, one transfer and one override."""
    shop.night({}, {"kind": "transfer", "supplier": "depot"})
    shop.approve()
    confirm = partial(approval.approve, transfers=True)
    shop.act(confirm, approval.WAITING, shop.revision(), shop.run_id)
    series = {"sku": "tea", "location": "north"}
    shop.act(editing.override_forecast, series, day(0), day(6), 3, "A fair.")
    with shop.book.read() as reader:
        yield reader


@pytest.mark.parametrize("listed", [None, [], [{}]], ids=["no ERP", "unlisted", "listed"])
def test_the_ordering_gets_the_open_orders_as_declared(reader, listed):
    ours = check(supply.open_lines(reader), frames.OPEN_LINES)
    if listed is None:
        pin = supply.pin_against_counts(ours, day(1), pd.Series({"north": pd.Timestamp(day(0))}))
    else:
        pin = supply.pin_against_erp(reader, ours, day(1), erp(*listed))
    assert len(check(pin.lines, frames.PINNED_LINES)) == 2
    terms = {"day": day(1), "has_erp": listed is not None}
    assert len(check(supply.as_purchase_orders(pin, **terms), frames.BOOKED_PURCHASES))
    assert len(check(transfers.as_transfers(pin, **terms), frames.BOOKED_TRANSFERS))


def test_the_forecast_and_the_documents_get_their_tables_as_declared(shop, reader):
    purchase, transfer = shop.orders()
    order = sending.purchase_order(reader, purchase, Desk())
    assert len(check(order.lines, frames.PURCHASE_ORDER_LINES)) == 1
    assert len(check(transfers.pick_list(reader, [transfer]).lines, frames.PICK_LINES)) == 1
    assert len(check(editing.current_overrides(reader, day(0)), frames.OVERRIDES)) == 1
