"""Columns that a source works out from its own."""

import pytest

from tests.data.shelf import ONE_SALE


def stock(shelf, formula, rows, settings=""):
    shelf.configure(f'[[sources.stock]]\nformulas = {{ on_hand = "{formula}" }}\n{settings}')
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("stock.csv", f"sku;Cases;Size;Loose\n{rows}\n")


def test_a_formula_reads_numbers_as_the_file_writes_them_and_sums_past_blanks(shelf):
    stock(shelf, "'Cases' * 'Size' + 'Loose'", "A;1.200;2;0,5\nB;;6;3\nC;2;6;")
    assert shelf.read("stock", "sku", "on_hand") == [("A", 2400.5), ("B", 3), ("C", 12)]


def test_a_dash_under_a_heading_does_not_hide_its_column(shelf):
    stock(shelf, "sum_after('sku') + 'Cases'", ";-;;\nA;1;2;4")
    assert shelf.read("stock", "sku", "on_hand") == [("A", 8)]


@pytest.mark.parametrize("cell", ["some", "N/A"])
def test_a_bad_cell_is_named_unless_its_row_is_dropped(shelf, cell):
    rows = f"A;1;1;1\nB;{cell};1;1"
    stock(shelf, "'Cases' + 'Loose'", rows)
    assert 'row 3, column on_hand (set by formulas): in "Cases", expected' in shelf.refusal()
    stock(shelf, "'Cases' + 'Loose'", rows, 'where_not = { sku = "B" }')
    assert shelf.read("stock", "sku", "on_hand") == [("A", 2)]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Cases + 1", "Cases is not allowed. A formula has 'column names' in quotes"),
        ("len('Cases')", "len('Cases') is not allowed"),
        ("'Cases' ** 2", "is not allowed"),
        ("'Cases' +", "cannot be read"),
        ("'Boxes'", 'names a column "Boxes", which is not there'),
        ("sum_after('Loose')", 'no column after "Loose"'),
        ("order_sum('Cases')", "order_sum needs order_column"),
    ],
)
def test_a_faulty_formula_is_refused_in_words(shelf, formula, message):
    stock(shelf, formula, "A;1;1;1")
    assert message in shelf.refusal()


def test_an_orders_sum_spans_the_batches_of_a_long_file(shelf, monkeypatch):
    monkeypatch.setattr("nightfill.data.reading.delimited._CELLS_IN_BATCH", 100)
    shelf.configure(
        '[[sources.sales]]\norder_column = "Order"\nformulas.price = "order_sum(\'quantity\')"\n'
    )
    lines = 200
    row = "7,A,2024-03-01,1\n"
    shelf.put("sales.csv", "Order,sku,date,quantity\n" + row * lines)
    assert set(shelf.ingest().view.read("sales").price) == {lines}
