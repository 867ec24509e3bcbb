"""Sheets that are not one header over plain rows, and files that are damaged or partly bad."""

import io
import re
from datetime import date, datetime

import pandas as pd
import pytest
from hypothesis import given, settings, strategies
from openpyxl import Workbook
from openpyxl.utils.datetime import MAC_EPOCH

from nightfill.cli.home import check
from nightfill.core.errors import InputError
from nightfill.data.reading.convert import Clock, Conversion
from nightfill.data.reading.files import open_file
from nightfill.data.reading.header import Layout
from nightfill.data.tables import TABLES
from nightfill.settings.sources import Source
from tests.data.shelf import DAY, ONE_SALE
from tests.data.test_files import sales, workbook
from tests.support.homes import read_orders, run_night, write_home

OFFERS = "sku,supplier,unit_cost,lead_time_days,pack_size\n"
TWO_PLACES = "sku,location,date,quantity\nA,North,2024-03-01,1\nA,South,2024-03-01,1\n"


@pytest.fixture
def shop(shelf):
    shelf.put("sales.csv", ONE_SALE)
    return shelf


def test_a_last_row_that_is_cut_short_is_refused(shop):
    shop.put("offers.csv", OFFERS + "A,Acme,2.5,14,48\nB,Acme,2.5,1")
    assert "offers.csv, row 3: the file ends after 4 of the row's 5 cells" in shop.refusal()


@pytest.mark.parametrize(
    "rows",
    ["A,Acme,2.5,14\nB,Acme,2.5,14", "A,Acme,2.5,14,\nB,Acme,2.5,14\n", "A,S,1,14,\nB,S,1,14,"],
)
def test_rows_may_leave_out_their_last_blank_cells(shop, rows):
    shop.put("offers.csv", OFFERS + rows)
    assert shop.read("offers", "lead_time_days", "pack_size") == [(14, None)] * 2


@pytest.mark.parametrize("between", [0, 3])
@pytest.mark.parametrize("at", [0, 1, 2])
def test_two_stray_quotes_in_an_ignored_column_swallow_no_rows(shop, at, between):
    rows = [["sku", "on_hand"], *([f"A{n}", "4"] for n in range(between + 3))]
    for row, note in zip(rows, ["note", '"big', *["x"] * between, 'pipe 5"', "x"], strict=True):
        row.insert(at, note)
    shop.put("stock.csv", "".join(",".join(row) + "\n" for row in rows))
    assert f"stock.csv, row 2, column {at + 1}: a quote opens here" in shop.refusal()


def test_a_note_of_several_lines_is_no_stray_quote(shop):
    shop.put("stock.csv", 'sku,note,on_hand\nA,"Ring first,\nthen, if shut,\n\nleave it",4\nB,,1')
    assert shop.read("stock", "sku", "on_hand") == [("A", 4), ("B", 1)]


def test_a_return_to_a_supplier_is_no_purchase_line(shop):
    shop.put(
        "purchase_orders.csv",
        "order_id,sku,supplier,ordered_on,quantity,received\n"
        "P1,A,Acme,2024-03-15,20,0\nP2,A,Acme,2024-03-16,-5,-5\nP3,A,Acme,2024-03-16,(5),\n",
    )
    assert shop.read("purchase_orders", "order_id", "quantity") == [("P1", 20)]


def test_a_blank_in_a_stock_list_is_none_but_a_blank_column_is_no_count(shop):
    shop.put("stock.csv", "sku,on_hand\nA,\nB,-\n")
    assert "stock.csv, column on_hand: no row has a number" in shop.refusal()
    shop.put("stock.csv", "sku,on_hand\nA,20\nB,n/a\n")
    assert "stock.csv, row 3, column on_hand: expected a number" in shop.refusal()
    shop.put("stock.csv", "sku,on_hand\nA,20\nB,\nC,-\n")
    assert shop.read("stock", "sku", "on_hand") == [("A", 20), ("B", 0), ("C", 0)]


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "header",
    [
        ",,Unit,Lead,Pack\n,,,time,\nSKU,Supplier,cost,days,size",
        "SKU,Supplier,Unit,Lead,Pack\n,,cost,time,size\n,,,days,",
        "List\n\nProduct,,Terms,,\nSKU,Supplier,Unit cost,Lead time,Pack size\n,,EUR,days,pcs",
        "SKU,Supplier,Terms,,\n,,Money,Delivery,\n,,Unit cost,Lead time days,Pack size",
    ],
)
def test_a_header_may_span_three_rows(shop, header, kind):
    text = header + "\nA,Acme,2,14,48\n"
    rows = [[cell or None for cell in line.split(",")] for line in text.splitlines()]
    shop.put(f"offers.{kind}", text if kind == "csv" else workbook(Sheet=rows))
    columns = OFFERS.strip().split(",")
    assert shop.read("offers", *columns) == [("A", "Acme", 2, 14, 48)]


def test_neither_a_title_nor_a_first_row_is_taken_for_part_of_the_header(shop):
    shop.put("stock.csv", "Location,North,\nText,sku,on_hand\nTea,A,4\n")
    shop.put("products.csv", "sku,kind\nA,Brand\n")
    assert shop.read("stock", "sku", "location") == [("A", "")]
    assert shop.read("products", "sku", "brand") == [("A", "")]


@pytest.mark.parametrize("text", ["A,2024-03-01,4\nB,2024-03-02,5", "1.3.2024;4;A\n2.3.2024;5;B"])
def test_a_file_without_a_header_is_read_where_its_cells_show_the_columns(shelf, text):
    shelf.put("sales.csv", text)
    assert sales(shelf) == [("A", "2024-03-01", 4), ("B", "2024-03-02", 5)]


def test_any_other_file_without_a_header_names_the_setting(shelf):
    shelf.put("sales.csv", "A,2024-03-01,2.5,4\nB,2024-03-02,2.5,x\n")
    assert 'header = ["sku", "date", "quantity"] under [[sources.sales]]' in shelf.refusal()
    shelf.configure('[[sources.sales]]\nheader = ["sku", "date", "", "quantity"]')
    assert "sales.csv, row 2, column quantity" in shelf.refusal()
    shelf.put("sales.csv", "A,2024-03-01,2.5,4\n")
    assert sales(shelf) == [("A", "2024-03-01", 4)]


@pytest.mark.parametrize(
    "months",
    ["2024-01,2024-02", "Jan-24,Feb-24", "January 2024,February 2024", "1.1.2024,1.2.2024"],
)
def test_a_column_for_each_period_is_read(shelf, months):
    shelf.put("sales.csv", f"sku,name,{months},Total\nA,Tea,4,,4\nB,Rye,0,5,5\nTotal,,4,5,9\n")
    assert sales(shelf) == [("A", "2024-01-01", 4), ("B", "2024-02-01", 5)]


def test_a_workbook_with_a_column_for_each_day_is_read_and_its_bad_cell_is_named(shelf):
    header = ["SKU", date(2024, 3, 1), datetime.fromisoformat("2024-03-02")]
    shelf.put("sales.xlsx", workbook(Sheet=[header, ["A", 4, "many"]]))
    assert "sales.xlsx, row 2, column 2024-03-02: expected a number" in shelf.refusal()
    shelf.put("sales.xlsx", workbook(Sheet=[header, ["A", 4, 5]]))
    assert sales(shelf) == [("A", "2024-03-01", 4), ("A", "2024-03-02", 5)]


@pytest.mark.parametrize(
    ("header", "problem"),
    [
        ("sku,Jan 2024,Feb 2024,Mrz 2024", 'column "Mrz 2024" holds numbers'),
        ("sku,2024-01,,2024-02\n,Value,Units,Value", 'column "Units" holds numbers'),
        ("sku,2024-01,2024-01,2024-02", 'two columns are called "2024-01"'),
    ],
)
def test_no_figures_among_the_periods_are_passed_over_or_mixed_up(shelf, header, problem):
    shelf.put("sales.csv", header + "\nA,1,2,3\n")
    assert problem in shelf.refusal()


def test_a_column_of_months_needs_no_setting(shelf):
    shelf.put("sales.csv", "SKU,Month,Quantity\nA,2024-01,4\nA,02/2024,5")
    assert sales(shelf) == [("A", "2024-01-01", 4), ("A", "2024-02-01", 5)]


@pytest.mark.parametrize(
    "header", ["sku,North,South,Total", ",on_hand,on_hand,\nlocation,North,South,\nsku,,,"]
)
def test_a_column_for_each_known_location_is_read(shelf, header):
    shelf.put("sales.csv", TWO_PLACES)
    shelf.put("stock.csv", header + "\nA,4,0,4\nB,,2,2\n")
    expected = [("A", "North", 4), ("A", "South", 0), ("B", "South", 2)]
    assert shelf.read("stock", "sku", "location", "on_hand") == expected


def test_a_column_of_a_location_that_is_not_known_is_never_passed_over(shelf):
    shelf.put("sales.csv", "sku,date,North,South\nA,2024-03-01,1,2")
    assert "location_columns = [" in shelf.refusal()
    shelf.put("locations.csv", "location\nNorth")
    assert 'set location_columns = ["North", "South"]' in shelf.refusal()
    shelf.configure('[[sources.sales]]\nlocation_columns = ["North", "South"]')
    assert shelf.read("sales", "location", "quantity") == [("North", 1), ("South", 2)]


@settings(max_examples=25)
@given(strategies.lists(strategies.tuples(*[strategies.integers(-2, 3)] * 3), min_size=1))
def test_a_wide_sheet_holds_what_its_long_form_does(tmp_path_factory, table):
    days = [date(2024, 3, day) for day in (1, 2, 3)]
    wide = pd.DataFrame(table, columns=list(map(str, days))).rename("S{}".format).rename_axis("sku")
    wide.to_csv(path := tmp_path_factory.mktemp("wide") / "sales.csv")
    layout = Layout(TABLES["sales"], Source())
    parts = Conversion(open_file(path, "sales.csv", layout), layout, Clock("UTC", DAY)).rows()
    read = [(r["sku"], str(r["date"]), r["quantity"]) for part in parts for r in part.to_pylist()]
    assert read == [(*key, units) for key, units in wide.stack().items() if units]


def test_the_serial_dates_of_a_1904_workbook_are_not_four_years_early(shelf):
    book = Workbook()
    book.epoch = MAC_EPOCH
    for row in [["sku", "date", "quantity"], *([n, day, 1] for n, day in enumerate(
        [43_904, "43904", date(2024, 3, 15), 20240315]
    ))]:  # fmt: skip
        book.active.append(row)
    book.save(file := io.BytesIO())
    shelf.put("sales.xlsx", file.getvalue())
    assert shelf.read("sales", "date") == [("2024-03-15",)] * 4


def test_a_nested_parquet_value_is_read_as_the_one_value_that_it_holds(shop):
    rows = pd.DataFrame({"sku": ["A"], "name": [{"en": "Tea"}], "category": [["Hot", "Drinks"]]})
    shop.put("products.parquet", rows.to_parquet())
    assert shop.read("products", "name", "category") == [("Tea", '["Hot", "Drinks"]')]


def price_list(*bad, sound=6):
    return OFFERS + "".join(f"S{n},Acme,2,7,1\n" for n in range(sound)) + "\n".join([*bad, ""])


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        (["X,Acme,#VALUE!,7,1"], "row 8, column unit_cost"),
        (["X,Acme,2,soon,1"], "row 8, column lead_time_days"),
        (["X,Acme,2,7,1,5"], "row 8: more cells"),
        (["X,Acme,2,7,1,,5,6"], "row 8: more cells"),
        (["X,,2,7,1"], "row 8, column supplier"),
        (["X,Acme,2,7,1", "X,Acme,3,7,1"], "rows 8 and 9, column unit_cost"),
        (["X,Acme,2,7,1", "X,Acme,,7,1"], "row 9, column unit_cost"),
    ],
)
def test_a_bad_row_of_a_price_list_holds_its_own_line_and_fails_the_check(shop, rows, problem):
    shop.put("offers.csv", price_list(*rows))
    for _ in range(2):  # The second time, the file is not opened.
        (notice,) = shop.ingest().notices
        assert (notice.kind, problem in notice.message) == ("bad_row", True)
        with pytest.raises(InputError, match=problem):
            check(shop.home, DAY)
    offers = shop.read("offers", "sku", "supplier", "unit_cost", "lead_time_days")
    assert offers == [*((f"S{n}", "Acme", 2, 7) for n in range(6)), ("X", "Acme", 0, 7)]
    shop.put("offers.csv", price_list())
    assert shop.ingest().notices == []


def test_many_bad_rows_of_a_price_list_stop_the_night(shop):
    shop.put("offers.csv", price_list(*(f"X{n},Acme,#REF!,7,1" for n in range(4)), sound=40))
    assert "and 1 more rows" in shop.refusal()


def test_many_rows_with_too_many_cells_stop_the_night(shop):
    shop.put("offers.csv", price_list(*(f"X{n},Acme,2,5,7,1" for n in range(4)), sound=40))
    assert "row 42: more cells" in shop.refusal()


@pytest.mark.parametrize("settings", ["", '[currencies]\nshop = "EUR"'])
def test_one_offer_in_an_unknown_currency_holds_its_own_line_and_fails_the_check(
    tmp_path, settings
):
    skus = pd.DataFrame({"sku": ["S0", "S1", "X"]})
    sold = skus.merge(pd.DataFrame({"date": pd.date_range(end="2024-03-31", periods=30)}), "cross")
    offers = skus.assign(supplier="Acme", unit_cost=2, lead_time_days=7)
    home = write_home(
        tmp_path,
        settings,
        sales=sold.assign(quantity=3),
        stock=skus.assign(on_hand=0),
        offers=offers.assign(currency=["EUR", "EUR", "EURO"]),
    )
    run, problem = run_night(home, DAY), 'no rate for "EURO" \\(sku X\\)'
    assert read_orders(run).sku.tolist() == ["S0", "S1"]
    exceptions = pd.read_parquet(run.outputs / "exceptions.parquet").set_index("kind")
    assert re.search(problem, exceptions.message["bad_row"])
    with pytest.raises(InputError, match=problem):
        check(home, DAY)


def test_a_night_orders_all_but_the_line_of_a_bad_row_even_from_another_supplier(tmp_path):
    skus, days = ["S0", "S1", "X", "Y"], pd.date_range(end="2024-03-31", periods=30)
    sold = pd.DataFrame({"sku": skus}).merge(pd.DataFrame({"date": days}), how="cross")
    stock = pd.DataFrame({"sku": skus, "on_hand": 0})
    home = write_home(tmp_path, sales=sold.assign(quantity=3), stock=stock)
    offers = price_list("X,Acme,#VALUE!,7,1", "X,Dear,9,7,1", "Y,Acme,2,,1")
    (home.inputs / "offers.csv").write_text(offers)
    run = run_night(home, DAY)
    assert read_orders(run).sku.tolist() == ["S0", "S1"]
    exceptions = pd.read_parquet(run.outputs / "exceptions.parquet").set_index("kind")
    assert sorted(exceptions.sku["zero_cost"]) == ["X", "Y"]
    assert "offers.csv, row 8, column unit_cost" in exceptions.message["bad_row"]
