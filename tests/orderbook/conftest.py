import pytest

from nightfill.home import Home
from nightfill.orderbook.book import OrderBook
from tests.orderbook.shop import Shop
from tests.support.postgres import postgres_url
from tests.support.smtp import smtp_server


@pytest.fixture(params=["sqlite", "postgresql"])
def book(request, tmp_path):
    url = postgres_url() if request.param == "postgresql" else None
    with OrderBook(Home(tmp_path), url) as book:
        yield book


@pytest.fixture
def shop(book):
    return Shop(book)


@pytest.fixture
def inbox():
    with smtp_server() as inbox:
        yield inbox
