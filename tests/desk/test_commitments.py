"""A line's page shows its customers' orders and its lots, and projects the stock with them."""

import pytest

from tests.desk.shop import words
from tests.desk.test_figures import subject_of
from tests.ordering.shop import MONDAY
from tests.ordering.test_sales_orders import line
from tests.ordering.test_sales_orders_night import home_of, steady
from tests.support.homes import run_night


@pytest.fixture
def home(tmp_path):
    stock = [{"on_hand": 500, "expires_on": 1}, {"on_hand": 400, "expires_on": 90}]
    lines = [line(1000, 20, customer="<b>Zoe</b>"), line(7, 3, sku="B", order_id="SO-2")]
    home = home_of(tmp_path, sales=steady(), stock=stock, sales_orders=lines)
    run_night(home, MONDAY)
    return home


def test_the_page_lists_orders_and_lots_and_projects_the_stock_with_them(desk):
    page = desk.client.get("/line?sku=A")
    assert "&lt;b&gt;Zoe" in page.text
    assert "SO-1" in words(page)
    assert "SO-2" not in words(page)
    assert "500 480" in words(page)
    with desk.site.book.read() as book:
        days = subject_of(desk, book, "A", "").projection([])
    assert (days.spoiled.sum(), days.demand.idxmax()) == (pytest.approx(480, abs=2), 20)
    assert days.stock[19] > days.stock[20] == 0
