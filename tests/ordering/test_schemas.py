"""The declared tables. `shop.order` checks every table of every test against its schema."""

import pytest

from nightfill.ordering import schemas
from tests.ordering.shop import check, order

TABLES = {name: value for name, value in vars(schemas).items() if isinstance(value, list)}


@pytest.fixture(scope="module")
def lines():
    return order([{"sells": 10}]).proposal.lines


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.assign(undeclared=1), "columns"),
        (lambda rows: rows.drop(columns="safety_stock"), "columns"),
        (lambda rows: rows.assign(quantity="12"), "quantity is str"),
        (lambda rows: rows.assign(row=0.5), "row is float64"),
        (lambda rows: rows.assign(gap=None), "gap is object"),
        (lambda rows: rows.assign(service_level=95), "service_level is no share"),
    ],
)
def test_a_table_that_departs_from_its_schema_fails_the_check(lines, spoil, message):
    check(lines, schemas.LINES)
    with pytest.raises(AssertionError, match=message):
        check(spoil(lines), schemas.LINES)


def test_a_table_lists_only_declared_columns_and_each_once():
    for name, table in TABLES.items():
        assert list(schemas.empty(table)) == table, name


def test_a_column_cannot_be_given_a_second_meaning():
    with pytest.raises(ValueError, match="quantity"):
        schemas.declare(("quantity", schemas.MONEY, "Something else."))
