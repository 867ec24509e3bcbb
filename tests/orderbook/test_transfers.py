"""A confirmed transfer is counted once: by the book, by the ERP, or by the stock counts."""

from functools import partial

import pandas as pd
import pytest

from nightfill.data.tables import TABLES
from nightfill.orderbook import approval, editing, sending, supply
from nightfill.orderbook.findings import findings
from nightfill.orderbook.transfers import as_transfers, pick_list, pin_transfers
from nightfill.reports.pick_list import PickList
from nightfill.settings.desk import AutoApproval, Desk
from tests.orderbook.shop import LINE, MONDAY, day, table
from tests.support.documents import pdf_pages, through_libreoffice

TRANSFER = {"kind": "transfer", "supplier": "depot"}
LISTED = {
    "transfer_id": "", "source": "depot", "sku": "tea", "location": "north", "quantity": 12.0,
    "unit_size": float("nan"), "ordered_on": None, "shipped_on": MONDAY, "status": "open",
    "reference": "", "received_on": None,
}  # fmt: skip


def confirm(shop):
    return shop.act(
        partial(approval.approve, transfers=True), approval.WAITING, shop.revision(), shop.run_id
    )


def pin(shop, on, *listed, depot=None, north=None):
    """Both ends were counted on the eve, unless another day is given."""
    counts = {"depot": on - 1 if depot is None else depot, "north": north or on - 1}
    counted_on = pd.Series({name: pd.Timestamp(day(number)) for name, number in counts.items()})
    rows = table(LISTED, listed).astype(
        dict.fromkeys(["ordered_on", "shipped_on", "received_on"], "datetime64[s]")
    )
    with shop.book.read() as reader:
        return pin_transfers(reader, supply.open_lines(reader), day(on), rows, counted_on)


@pytest.fixture
def confirmed(shop):
    """Twelve units leave on day 0, and are due on day 2."""
    shop.night(TRANSFER)
    confirm(shop)
    return shop


def test_a_transfer_is_not_supply_until_it_is_confirmed(shop):
    shop.night(TRANSFER)
    assert as_transfers(pin(shop, 1), day(1), has_erp=False).empty
    confirm(shop)
    under_way = as_transfers(pin(shop, 1), day(1), has_erp=False)
    assert set(under_way) == set(TABLES["transfers"].by_name)
    (line,) = under_way.itertuples()
    assert (line.source, line.quantity, line.shipped_on.date()) == ("depot", 12, MONDAY)


def test_what_the_erp_has_not_booked_is_still_in_the_sources_count(confirmed):
    pinned = pin(confirmed, 1)
    assert as_transfers(pinned, day(1), has_erp=True).shipped_on.isna().tolist() == [True]
    with confirmed.book.read() as reader:
        found = findings(reader, pinned, day(1), in_erp=["transfer"])
        assert list(found.kind) == ["transfer_not_in_erp"]
        assert findings(reader, pinned, day(1), in_erp=["purchase"]).empty


@pytest.mark.parametrize(
    "listed",
    [
        {},
        {"shipped_on": None, "ordered_on": day(1), "transfer_id": "77"},
        {"shipped_on": day(-9), "quantity": 5.0, "reference": "NF-20260601-001"},
        {"shipped_on": day(-9), "transfer_id": "NF-20260601-001"},
    ],
)
def test_a_transfer_that_the_erp_lists_is_not_counted_twice(confirmed, listed):
    assert as_transfers(pin(confirmed, 1, listed), day(1), has_erp=True).empty


def test_yesterdays_transfer_in_the_erp_is_not_taken_for_todays(confirmed):
    confirmed.night(TRANSFER, on=1, pin=pin(confirmed, 1, {}))
    confirm(confirmed)
    under_way = as_transfers(pin(confirmed, 2, {}), day(2), has_erp=True)
    assert list(under_way.ordered_on.dt.date) == [day(1)]


def test_a_transfer_that_no_export_shows_arrives_once_both_ends_are_counted(confirmed):
    assert list(pin(confirmed, 2).lines.supply) == ["open"]
    assert list(pin(confirmed, 3).lines.supply) == ["arrived"]
    for behind in ({"north": 1}, {"depot": -1}):
        (line,) = as_transfers(pin(confirmed, 3, **behind), day(3), has_erp=True).itertuples()
        assert (line.status, line.received, line.shipped_on.date()) == ("closed", 12, MONDAY)


def test_a_transfer_confirmed_while_the_night_runs_is_not_proposed_again(shop):
    shop.night(TRANSFER)
    before = pin(shop, 1)
    confirm(shop)
    shop.night(TRANSFER | {"quantity": 15.0, "tiered": False}, on=1, pin=before)
    assert shop.quantities() == [3]


def test_a_transfer_is_never_approved_mailed_or_exported_as_a_purchase(shop):
    shop.night(TRANSFER, {"supplier": "depot", "sku": "jam"})
    assert shop.act(approval.approve_by_rule, [AutoApproval(max_value=1000)]) == 1
    shop.send()
    assert [(order.kind, order.status) for order in shop.orders()] == [
        ("purchase", "sent"),
        ("transfer", "proposed"),
    ]
    confirm(shop)
    sending.catch_up(shop.book, Desk())
    outbox = shop.book.home.path / "outbox"
    files = {path.parent.name: pd.read_csv(path) for path in outbox.glob("*/*.csv")}
    assert (list(files["erp"].sku), list(files["transfers"].sku)) == (["jam"], ["tea"])
    assert len(list(outbox.glob("*.eml"))) == 1


def picked(shop):
    with shop.book.read() as reader:
        return pick_list(reader, shop.orders())


def test_a_written_off_line_leaves_the_pick_list(shop):
    shop.night(TRANSFER, TRANSFER | {"sku": "jam"})
    confirm(shop)
    shop.act(editing.write_off, shop.lines("sent")[0], "None on the shelf.")
    assert picked(shop).lines.sku.tolist() == ["tea"]


def test_a_cancelled_transfer_is_not_picked_and_a_rerun_proposes_it_again(confirmed):
    confirmed.act(approval.cancel, 1, confirmed.revision(), "Confirmed by mistake.")
    assert picked(confirmed).title.startswith("CANCELLED")
    confirmed.night(TRANSFER)
    assert confirmed.quantities() == [12]


@pytest.mark.parametrize("action", [(editing.write_off,), (editing.amend, 4, day(2))])
def test_a_rerun_replaces_an_edited_line_that_then_fell_short(shop, action):
    shop.night(TRANSFER)
    shop.edit(shop.lines()[0], 20)
    confirm(shop)
    shop.act(action[0], shop.lines("sent")[0], *action[1:], "They called.")
    shop.night(TRANSFER | {"quantity": 8.0, "tiered": False}, pin=pin(shop, 0))
    assert shop.quantities() == [8]


def test_every_printed_page_of_a_pick_list_names_its_transfer_and_destination(tmp_path):
    rows = [{"sku": f"tea {number}", "reference": "NF-7"} for number in range(60)]
    lines = table(LINE, rows).assign(expected_on=pd.Timestamp(MONDAY))
    paper = PickList("depot", MONDAY, "confirmed", lines)
    for pdf in (paper.pdf(), *through_libreoffice(tmp_path, "pdf", paper.xlsx())):
        pages = pdf_pages(pdf)
        assert len(pages) > 1
        assert all("NF-7" in page and "north" in page for page in pages)
