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


def test_growth_may_be_written_as_a_percentage(chain):
    chain.put("growth.csv", "starts_on,ends_on,growth\n2024-04-01,2024-06-01,150%")
    assert chain.read("growth", "category", "location", "growth") == [("", "", 1.5)]


def test_a_lake_written_before_a_column_existed_opens_and_then_gains_it(shelf, monkeypatch):
    shelf.put("sales.csv", "sku,date,quantity\nA,2024-03-01,1")
    shelf.put("products.csv", "sku,name,inner_pack\nA,Tea,6")
    shelf.put("locations.csv", "location\nShop")
    with monkeypatch.context() as earlier:
        for name in ("products", "locations"):
            earlier.setitem(TABLES, name, replace(TABLES[name], columns=TABLES[name].columns[:-1]))
        earlier.setattr("nightfill.data.ingest.commit.check_network", lambda view: None)
        old = shelf.ingest().view
    assert rows_of(old.read("products", columns=["name", "inner_pack"])) == [("Tea", None)]
    assert list(old.read("locations").holds_stock) == [1]
    assert old.read("transfers").empty
    assert shelf.read("products", "name", "inner_pack") == [("Tea", 6)]
