"""Warehouses, their stores and the transfers between them, as inputs."""

from dataclasses import replace

import pytest

from nightfill.data.tables import TABLES
from tests.data.shelf import rows_of

HEADER = "location,supplied_by,lead_time_days,holds_stock\n"


@pytest.fixture
def chain(shelf):
    shelf.put("sales.csv", "sku,location,date,quantity\nA,North,2024-03-01,1\nA,Web,2024-03-01,1")
    shelf.put("stock.csv", "sku,location,on_hand\nA,North,1\nA,South,1\nA,Depot,9")
    return shelf


def test_only_a_location_supplied_at_once_and_never_counted_is_taken_to_hold_no_stock(chain):
    rows = "Depot,,,\nNorth,Depot,2,\nWeb,Depot,,\nNew,Depot,1,\nSouth,Depot,,No\nFar,,,"
    chain.put("locations.csv", HEADER + rows)
    holds = dict(chain.read("locations", "location", "holds_stock"))
    assert holds == {"Depot": 1, "North": 1, "Web": 0, "New": 1, "South": 0, "Far": 1}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("North,North,1,", '"North" is supplied by "North", which is a cycle'),
        ("Depot,North,1,\nNorth,South,1,\nSouth,Depot,1,", '"North" is supplied by "South"'),
        ("Depot,,,\nNorth,depot,1,", '"depot" is an unknown location. Did you mean "Depot"?'),
        ("Depot,,,\nNorth,Depot,,", 'location "North", column lead_time_days: it is blank'),
        ("Depot,,,\nWeb,Depot,,\nNorth,Web,1,", '"Web" holds no stock, so it can send none'),
        ("Web,,,no", "name the location whose stock it sells"),
    ],
)
def test_a_network_that_cannot_move_goods_is_refused(chain, rows, expected):
    chain.put("locations.csv", HEADER + rows)
    message = chain.refusal()
    assert message.startswith("inputs/locations.csv, ")
    assert expected in message


def test_a_transfer_with_a_misspelt_end_is_reported(chain):
    rows = "A,Depot,north,5,2024-03-01,\nA,DC,South,5,2024-03-01,\nA,Old,Gone,5,2023-03-01,closed"
    chain.put("transfers.csv", "sku,source,location,quantity,shipped_on,status\n" + rows)
    source, location = (notice.message for notice in chain.ingest().notices)
    assert "column source: no other table knows DC, so" in source
    assert "column location: no other table knows north, so" in location


def test_an_offer_for_a_location_without_stock_is_reported(chain):
    chain.put("locations.csv", HEADER + "Depot,,,\nNorth,Depot,2,\nWeb,Depot,,")
    chain.put("offers.csv", "sku,supplier,unit_cost,location\nA,Acme,1,Web\nA,Acme,1,North")
    (notice,) = chain.ingest().notices
    assert "inputs/offers.csv, column location: no stock is held at Web," in notice.message


def test_growth_may_be_written_as_a_percentage(chain):
    chain.put("growth.csv", "starts_on,ends_on,growth\n2024-04-01,2024-06-01,150%")
    assert chain.read("growth", "category", "location", "growth") == [("", "", 1.5)]


def test_a_lake_written_before_a_column_existed_opens_and_then_gains_it(shelf, monkeypatch):
    shelf.put("sales.csv", "sku,date,quantity\nA,2024-03-01,1")
    shelf.put("products.csv", "sku,name,inner_pack\nA,Tea,6")
    shelf.put("locations.csv", "location\nShop")
    with monkeypatch.context() as earlier:
        for name, added in (("products", "inner_pack"), ("locations", "holds_stock")):
            columns = tuple(one for one in TABLES[name].columns if one.name != added)
            earlier.setitem(TABLES, name, replace(TABLES[name], columns=columns))
        for check in ("check_network", "outside_the_network"):
            earlier.setattr(f"nightfill.data.ingest.commit.{check}", lambda view: ())
        old = shelf.ingest().view
    assert rows_of(old.read("products", columns=["name", "inner_pack"])) == [("Tea", None)]
    assert list(old.read("locations").holds_stock) == [1]
    assert old.read("transfers").empty
    assert shelf.read("products", "name", "inner_pack") == [("Tea", 6)]
