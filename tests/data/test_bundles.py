"""Bundles and multipacks: sold under their own sku, and bought as their parts."""

from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfill.data.lake import Lake, Shard
from nightfill.data.lake.bundles import flatten
from nightfill.history.bundles import passed_on
from nightfill.settings import load_settings
from tests.data.shelf import rows_of

BUNDLES = "bundle,sku,quantity\nSIX,CAN,6\nPARTY,SIX,2\nPARTY,CAN,1\nPARTY,NUTS,0.5\n"
SALES = "sku,date,quantity,price\nCAN,2024-03-01,3,1\nSIX,2024-03-01,2,5\nPARTY,2024-03-02,2,20\n"


@pytest.fixture
def shop(shelf):
    shelf.put("bundles.csv", BUNDLES)
    shelf.put("sales.csv", SALES)
    return shelf


def units_sold(view, shards=1):
    rows = pd.concat(view.read("sales", Shard(index, shards)) for index in range(shards))
    return rows.groupby(rows.sku.astype(str)).quantity.sum().to_dict()


def test_a_bundle_sells_its_parts_through_any_nesting_but_not_at_its_price(shop):
    assert shop.read("sales", "sku", "date", "quantity", "price") == [
        ("CAN", "2024-03-01", 12, None),
        ("CAN", "2024-03-01", 3, 1),
        ("CAN", "2024-03-02", 26, None),
        ("NUTS", "2024-03-02", 1, None),
    ]


def test_every_unit_of_a_part_is_in_that_parts_own_shard(shop):
    view = shop.ingest().view
    shards = [set(view.read("sales", Shard(index, 64)).sku) for index in range(64)]
    assert sorted(filter(None, shards), key=sorted) == [{"CAN"}, {"NUTS"}]
    assert units_sold(view, 64) == units_sold(view) == {"CAN": 41, "NUTS": 1}


def test_bundles_on_the_shelf_or_on_their_way_are_supply_of_their_parts(shop):
    shop.put("stock.csv", "sku,on_hand,reserved\nCAN,4,\nSIX,3,1\nPARTY,-7,")
    header = "order_id,sku,supplier,ordered_on,quantity,unit_size\n"
    shop.put("purchase_orders.csv", header + "1,SIX,Acme,2024-03-01,5,4")
    stock = shop.ingest().view.read("stock").groupby("sku")[["on_hand", "reserved"]].sum()
    assert stock.to_dict("index")["CAN"] == {"on_hand": 22, "reserved": 6}
    assert shop.read("purchase_orders", "sku", "quantity", "unit_size") == [("CAN", 5, 24)]


def test_a_bundle_is_never_ordered_and_the_night_says_what_it_passed_over(shop):
    shop.put("offers.csv", "sku,supplier,unit_cost\nCAN,Acme,1\nSIX,Acme,5")
    shop.put("limits.csv", "sku,min_stock\nPARTY,5")
    ingested = shop.ingest()
    assert list(ingested.view.read("offers").sku) == ["CAN"]
    assert ingested.view.read("limits").empty
    offers, limits = (notice.message for notice in ingested.notices)
    assert "the offers for SIX are not used" in offers
    assert "the limits of PARTY are not used" in limits


def test_the_parts_follow_new_sales_new_contents_and_new_successors(shop):
    first = shop.ingest().view
    assert shop.ingest().view.version == first.version
    shop.put("sales.csv", SALES.replace("SIX,2024-03-01,2", "SIX,2024-03-01,3"))
    assert units_sold(shop.ingest().view) == {"CAN": 47, "NUTS": 1}
    shop.put("bundles.csv", "bundle,sku,quantity\nSIX,CAN,4")
    assert units_sold(shop.ingest().view) == {"CAN": 15, "PARTY": 2}
    shop.put("products.csv", "sku,replaces\nCAN,TIN")
    view = shop.ingest().view
    assert [
        n
        for i in range(64)
        if (n := view.read("sales", Shard(i, 64)).query("sku == 'CAN'").quantity.sum())
    ] == [15]
    shop.put("bundles.csv", "bundle,sku,quantity\n")
    assert units_sold(shop.ingest().view) == {"CAN": 3, "SIX": 3, "PARTY": 2}
    assert units_sold(first) == {"CAN": 41, "NUTS": 1}


def test_housekeeping_keeps_the_rows_of_the_parts(shop):
    shop.ingest()
    lake = Lake(shop.home, load_settings(shop.home).lake)
    lake.tidy([])
    assert units_sold(lake.view()) == {"CAN": 41, "NUTS": 1}


def test_a_bundle_cannot_contain_itself(shop):
    shop.put("bundles.csv", BUNDLES + "SIX,PARTY,1")
    message = shop.refusal()
    assert message.startswith("inputs/bundles.csv, column sku: ")
    assert '"PARTY" contains "SIX"' in message


def test_a_promotion_reaches_only_the_parts_that_sell_mostly_in_the_bundle(shop):
    shop.put("sales.csv", SALES + "NUTS,2024-03-02,9,2\nCAN,2024-03-02,11,1")
    shop.put("promotions.csv", "sku,starts_on,ends_on,discount\nPARTY,2024-04-02,2024-04-09,0.3")
    view, everything = shop.ingest().view, Shard(0, 1)
    bundled = (view.read_bundled(table, everything) for table in ("promotions", "sales"))
    passed = passed_on(*bundled, view.read("sales"))
    assert rows_of(passed[["sku", "starts_on", "discount"]]) == [("CAN", "2024-04-02", 0.15)]


LINKS = st.tuples(st.integers(0, 6), st.integers(0, 6)).filter(lambda link: link[0] < link[1])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.dictionaries(LINKS, st.integers(1, 5), min_size=1))
def test_a_bundle_holds_what_unpacking_it_box_by_box_would_give(quantities):
    def unpacked(box):
        inside = [
            part for (of, part), count in quantities.items() if of == box for _ in range(count)
        ]
        return [unit for part in inside for unit in unpacked(part)] or [str(box)]

    rows = [(str(bundle), str(sku), count) for (bundle, sku), count in quantities.items()]
    contents = flatten(pd.DataFrame(rows, columns=["bundle", "sku", "quantity"]))
    for bundle, _ in quantities:
        parts = contents[contents.bundle == str(bundle)]
        assert dict(zip(parts.sku, parts.quantity, strict=True)) == Counter(unpacked(bundle))
