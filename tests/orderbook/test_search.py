"""The order book and a night's tables find the same words."""

import pyarrow as pa
import pytest

from nightfill.desk.listing import Listing, ListQuery
from nightfill.desk.order_lists import page_of_orders
from nightfill.orderbook.schema import IS_PURCHASE

NAMES = ["Crème Brûlée", "Creme & Co", "Søren Łoś", "ΕΛΙΈΣ", "a*b [1]", "100% a_b", "抹茶"]
FOUND = {
    "creme": NAMES[:2], "CRÈME": NAMES[:2], "cre\N{COMBINING GRAVE ACCENT}me": NAMES[:2],
    "brulee cre": NAMES[:1], "soren los": NAMES[2:3], "ελιες": NAMES[3:4], "a*b": NAMES[4:5],
    "[1]": NAMES[4:5], "%": NAMES[5:6], "a_b": NAMES[5:6], "茶": NAMES[6:], "?": [], "\\": [],
}  # fmt: skip


def test_the_book_is_searched_without_regard_to_case_or_accents(shop):
    shop.night(*({"supplier": name} for name in NAMES))
    for words, expected in FOUND.items():
        page = shop.act(page_of_orders, IS_PURCHASE, ListQuery(words), [])
        assert {order.supplier for order in page.rows} == set(expected), words


@pytest.mark.parametrize("names", [NAMES, NAMES[1:2], []])
def test_a_nights_table_is_searched_alike(names):
    listing = Listing(pa.table({"name": pa.array(names, pa.string())}), ["name"], [])
    for words, expected in FOUND.items():
        found = {row["name"] for row in listing.page(ListQuery(words)).rows}
        assert found == set(expected) & set(names), words
