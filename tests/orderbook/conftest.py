from functools import cache

import psycopg
import pytest

from nightfill.home import Home
from nightfill.orderbook.book import OrderBook
from tests.orderbook.shop import Shop
from tests.support.postgres import postgres_url
from tests.support.smtp import smtp_server

shared_database = cache(postgres_url)


def emptied_database():
    """One database serves all tests, as making and deleting one takes longer than most of them."""
    with psycopg.connect(shared_database()) as connection:
        connection.execute("drop schema public cascade; create schema public")
    return shared_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def book(request, tmp_path):
    url = emptied_database() if request.param == "postgresql" else None
    with OrderBook(Home(tmp_path), url) as book:
        yield book


@pytest.fixture
def shop(book):
    return Shop(book)


@pytest.fixture
def inbox():
    with smtp_server() as inbox:
        yield inbox
