"""Files as people and their programs save them."""

import gzip
import io
import resource
import zipfile
from datetime import date, datetime
from decimal import Decimal
from functools import partial

import pandas as pd
import pytest
from hypothesis import example, given, strategies
from openpyxl import Workbook

from nightfill.data.reading.cells import Sheet
from nightfill.data.reading.header import Layout
from nightfill.data.reading.notation import number_readings
from nightfill.data.reading.values import Values
from nightfill.data.tables import TABLES
from nightfill.settings.sources import Source
from tests.data.shelf import ONE_SALE
from tests.support.homes import nightfill

HEAD = "sku,date,quantity\n"
EXPECTED = [("0017", "2024-03-15", 1250.5), ("Café", "2024-03-02", -2)]


def sales(shelf):
    return shelf.read("sales", "sku", "date", "quantity")


def workbook(formats=None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "0017,2024-03-15,1250.5\nCafé,2024-03-02,-2\n",
        "\ufeffSKU;Date;Quantity\r\n0017;15.03.2024;1.250,5\r\nCafé;02.03.24;2-\r\n",
        'sep=,\n sku , date , quantity \n="0017", 3/15/2024, "1,250.50"\n Cafe\u0301 , 3/2/24, (2)',
        "sku\tdate\tquantity\r0017\t15-Mar-2024\t1\xa0250,5\rCafé\t2 Mar 2024 23:59\t\u22122",
        "sku|date|quantity|\n0017|20240315|1'250.5|\nCafé|March 2, 2024 1:05 PM|-2.0|",
        "Sales, March\n\n"
        + HEAD
        + "0017,45366,1250.5,\n\n,,\n"
        + HEAD
        + "Café,2024/3/2,-2\nTotal,,9",
        'note,quantity,date,sku\n"two\nlines",1250.5,2024-03-15T10:00:00,0017\n,-2,2024-03-02,Café',
    ],
)
def test_ordinary_csv_files_all_read_the_same(shelf, text):
    shelf.put("sales.csv", text)
    assert sales(shelf) == EXPECTED


def test_gzip_and_a_named_encoding_are_read(shelf):
    text = HEAD + "0017,2024-03-15,1250.5\nCafé,2024-03-02,-2\n"
    shelf.put("Sales.CSV.gz", gzip.compress(text.encode("cp1252")))
    assert 'encoding = "cp1252"' in shelf.refusal()
    shelf.configure('[[sources.sales]]\nencoding = "cp1252"')
    assert sales(shelf) == EXPECTED


def test_keys_are_text(shelf):
    skus = ["0017", "17", "1E5", "NA", "Total", "null"]
    shelf.put("sales.csv", HEAD + "".join(f"{sku},2024-03-01,1\n" for sku in skus))
    assert shelf.read("sales", "sku") == [(sku,) for sku in skus]


def test_a_row_of_totals_is_skipped_and_a_supplier_called_total_is_not(shelf):
    shelf.put("sales.csv", ONE_SALE)
    rows = 'supplier,"Lead time\n(days)"\nAcme,7\nBolt,14\n'
    shelf.put("suppliers.csv", rows + "Total,21")
    assert shelf.read("suppliers", "lead_time_days") == [(14,), (7,)]
    shelf.put("suppliers.csv", rows + "Total,3")
    assert shelf.read("suppliers", "lead_time_days") == [(14,), (3,), (7,)]


def test_the_stock_of_a_product_called_total_is_kept_and_a_row_of_totals_is_not(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("stock.csv", "name,sku,on_hand\nTotal,A,4\nOil,SUM,5\nTea,B,1\nRye,C,2\n,Total,12")
    assert shelf.read("stock", "sku") == [("A",), ("B",), ("C",), ("SUM",)]
    shelf.put("stock.csv", "sku,location,on_hand\nA,North,4\nTotal,,4\nB,North,1\nTotal,,1")
    assert shelf.read("stock", "sku") == [("A",), ("B",)]


def test_a_count_whose_date_column_is_left_blank_is_the_eves(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("stock.csv", "sku,on_hand,location,date,reserved\nA,6,,,\nB,1,,,")
    assert shelf.read("stock", "date") == [("2024-03-31",)] * 2


def test_a_databases_null_is_a_blank_in_optional_text(shelf):
    shelf.put("sales.csv", HEAD + "NULL,2024-03-01,1")
    shelf.put("closures.csv", "starts_on,ends_on,supplier,location\n20240301,20240302,NULL,NA")
    shelf.put("suppliers.csv", "supplier,order_days\nAcme,\\N")
    assert shelf.read("closures", "supplier", "location") == [("", "NA")]
    assert shelf.read("suppliers", "order_days") == [("",)]
    assert shelf.read("sales", "sku") == [("NULL",)]


def test_names_that_look_alike_are_alike(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("products.csv", "sku,category\nA,Café bar\nB,Cafe\u0301\xa0bar")
    assert shelf.read("products", "category") == [("Café bar",)] * 2


def test_parquet_columns_of_any_fitting_type_are_read(shelf):
    rows = {
        "sku": [4006381333931.0],
        "date": pd.to_datetime(["2024-03-01 23:30Z"]).as_unit("ns"),
        "quantity": pd.array([0.1], "float32"),
        "price": [Decimal("2.50")],
    }
    shelf.put("sales/location=007/part-0.parquet", pd.DataFrame(rows).to_parquet())
    shelf.put("sales/_SUCCESS", "")
    shelf.configure('[shop]\ntimezone = "Europe/Berlin"')
    assert shelf.read("sales") == [("4006381333931", "007", "2024-03-02", 0.1, 2.5)]


def test_timestamps_become_the_shops_dates(shelf):
    shelf.put(
        "sales.csv", HEAD + "A,2024-03-01T12:00:00Z,1\nB,2024-03-01 12:00:00,1\nC,2024-03-01,1"
    )
    zone = '[shop]\ntimezone = "Pacific/Auckland"\n'
    shelf.configure(zone)
    assert [day[-2:] for _, day, _ in sales(shelf)] == ["02", "01", "01"]
    shelf.configure(zone + '[[sources.sales]]\ntimezone = "UTC"')
    assert [day[-2:] for _, day, _ in sales(shelf)] == ["02", "02", "01"]


@pytest.mark.parametrize(
    ("row", "setting", "expected"),
    [
        ("A;01/02/2024;1", 'date_order = "dmy"', ("A", "2024-02-01", 1)),
        ("A;24-02-15;1", 'date_order = "ymd"', ("A", "2024-02-15", 1)),
        ("A;2024-02-01;1.234", 'decimal = ","', ("A", "2024-02-01", 1234)),
        ("A;2024-02-01;1,234", 'decimal = ","', ("A", "2024-02-01", 1.234)),
    ],
)
def test_what_can_be_read_two_ways_names_the_setting(shelf, row, setting, expected):
    shelf.put("sales.csv", "sku;date;quantity\n" + row)
    message = shelf.refusal()
    assert "row 2" in message
    assert f"two ways. Under [[sources.sales]], set {setting.split()[0]}" in message
    shelf.configure("[[sources.sales]]\n" + setting)
    assert sales(shelf) == [expected]


def test_a_date_far_down_the_file_settles_those_above(shelf, monkeypatch):
    monkeypatch.setattr("nightfill.data.reading.delimited._CELLS_IN_BATCH", 8)
    shelf.put("sales.csv", HEAD + "A,01/02/2024,1\n" * 5 + "A,13/02/2024,1")
    assert [day for _, day, _ in sales(shelf)] == ["2024-02-01"] * 5 + ["2024-02-13"]


def test_shares_amounts_weekdays_and_statuses_are_understood(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("products.csv", "sku;price;Tax Rate;launched_on\nA;1.200,50 €;19 %;NULL")
    shelf.put("suppliers.csv", "supplier,order_days,delivery_days\nTotal,thursday / MON,Sat-Mon")
    shelf.put(
        "purchase_orders.csv",
        "order_id,sku,supplier,ordered_on,quantity,status\n"
        "1,A,Total,2024-03-01,1,Canceled\n2,A,Total,2024-03-01,1,",
    )
    assert shelf.read("products", "price", "tax_rate", "launched_on") == [(1200.5, 0.19, None)]
    assert shelf.read("suppliers", "order_days", "delivery_days") == [("Mon,Thu", "Mon,Sat,Sun")]
    assert shelf.read("purchase_orders", "status") == [("cancelled",), ("open",)]


def test_a_source_maps_filters_translates_and_adds_constants(shelf, monkeypatch):
    monkeypatch.setattr("nightfill.data.reading.delimited._CELLS_IN_BATCH", 12)
    shelf.put(
        "till.csv",
        "Order,State,Day,Article,Qty\n1,Paid,2024-03-01,old,1\n,,,B,2\n1,,,SHIP,x\n,,,C,3\n"
        "2,void,2024-03-02,B,4\n,,,C,5\n3,,2024-03-03,D,6",
    )
    shelf.configure("""[[sources.sales]]
        path = "inputs/till*.csv"
        columns = { sku = "Article", date = "Day", quantity = "Qty" }
        fill_down = ["Order", "State", "Day"]
        where = { State = "paid" }
        where_not = { Article = ["SHIP"] }
        values = { sku = { old = "A" } }
        constants = { location = "Till", price = 2 }""")
    assert shelf.read("sales") == [
        (sku, "Till", "2024-03-01", units, 2) for sku, units in (("A", 1), ("B", 2), ("C", 3))
    ]


def test_a_workbook_is_read_as_it_looks(shelf):
    rows = [
        ["Sales in March"],
        [],
        [None, "SKU", "Date", "Quantity"],
        [None, 17, datetime.fromisoformat("2024-03-15 18:30"), 1250.5],
        [None, "Café", "2.3.2024", "-2"],
        [None, "Total", None, "=SUM(D4:D5)"],
    ]
    shelf.put("sales.xlsx", workbook({"B4": "0000"}, Notes=[["Read me"]], March=rows))
    shelf.put("~$sales.xlsx", "Excel's lock")
    assert sales(shelf) == EXPECTED


def test_two_sheets_that_both_fit_are_not_guessed_between(shelf):
    sheets = {name: [HEAD.strip().split(","), [name, date(2024, 3, 1), 1]] for name in "AB"}
    shelf.put("sales.xlsx", workbook(**sheets))
    assert 'set sheet = "..."' in shelf.refusal()
    shelf.configure('[[sources.sales]]\nsheet = "B"')
    assert sales(shelf) == [("B", "2024-03-01", 1)]


def zipped(name, content):
    with zipfile.ZipFile(
        file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def limits_workbook(*row):
    return workbook(Sheet=[["sku", "max_stock"], row])


OFFERS = "sku,supplier,unit_cost"
REFUSALS = {
    "missing column": ("sales.csv", "sku,day,quantity\n", "column date is missing"),
    "near miss": ("offers.csv", OFFERS + ",pak_size\n", '"pak_size" looks like pack_size'),
    "shortened": ("offers.csv", OFFERS + ",Lead Time\n", "looks like lead_time_days"),
    "other name": ("sales.csv", "sku,date,quantity,Store\n", '"Store" looks like location'),
    "twice": ("sales.csv", "sku,date,quantity,Quantity\n", "columns 3 and 4 are both"),
    "bad value": ("sales.csv", ONE_SALE + "\nA,2024-03-01,2 BOX", "row 4, column quantity"),
    "many bad": ("sales.csv", HEAD + "A,2024-02-30,1\n" * 50, "and 47 more rows"),
    "blank key": ("sales.csv", HEAD + " ,2024-03-01,1", "column sku: expected text, got nothing"),
    "blank date": ("stock.csv", "sku,date,on_hand\nA,,1\nB,20240301,1", "row 2, column date"),
    "limits by other names": ("limits.csv", "sku,Min,Max\nA,1,5", '"Max" looks like max_stock'),
    "a vendor's closure": ("closures.csv", "starts_on,ends_on,Vendor", "looks like supplier"),
    "year 1900": ("sales.csv", HEAD + "A,1900-01-01,1", "1900-01-01 is outside"),
    "year 2099": ("sales.csv", HEAD + "A,2099-01-01,1", "2099-01-01 is outside"),
    "infinite": ("sales.csv", HEAD + "A,2024-03-01,1e999", "beyond the limit"),
    "lead time": ("suppliers.csv", "supplier,lead_time_days\nA,9999", "from 0 up to 365"),
    "half a day": ("suppliers.csv", "supplier,lead_time_days\nA,1.5", "a whole number"),
    "weekday": ("suppliers.csv", "supplier,order_days\nA,T", "Use the English names"),
    "no pack": ("offers.csv", OFFERS + ",pack_size\nA,S,1,0", "a number above 0"),
    "percent": ("limits.csv", "sku,service_level\nA,95", "0.2 or 20%"),
    "currencies": ("offers.csv", OFFERS + "\nA,S,$1\nB,S,€1\nC,S,€2", '"€1" is not in $'),
    "backwards": ("closures.csv", "starts_on,ends_on\n2024-03-02,2024-03-01", "before starts_on"),
    "no day": (
        "transfers.csv",
        "source,location,sku,quantity\nW,S,A,1",
        "row 2, column shipped_on",
    ),
    "5 for 5%": ("growth.csv", "starts_on,ends_on,growth\n2024-03-01,2024-03-02,5", "0.2 or 20%"),
    "by sku": ("growth.csv", "sku,starts_on,ends_on,growth\n", '"sku" looks like category'),
    "maybe": ("locations.csv", "location,holds_stock\nA,maybe", "expected yes or no"),
    "rounded code": ("sales.csv", HEAD + "4.00638E+12,2024-03-01,1", "spreadsheet turned"),
    "spilled": ("sales.csv", ONE_SALE + "A,2024-03-01,1,5", "row 3: more cells"),
    "spilled far": ("sales.csv", "Title\n" + ONE_SALE + "A,2024-03-01,1,5,6", "row 4: more cells"),
    "open quote": ("sales.csv", ONE_SALE + '"A,2024-03-01,1\nB,2024-03-01,1', "row 3: a quote"),
    "empty": ("offers.csv", "", "inputs/offers.csv is empty"),
    "zeros": ("sales.csv", ONE_SALE + "A,2024-03-01,1\0\0", "zero bytes"),
    "cut gzip": ("offers.csv.gz", gzip.compress(OFFERS.encode())[:-9], "cannot be read"),
    "cut parquet": ("offers.parquet", "PAR1", "cannot be read as parquet"),
    "not a workbook": ("offers.xlsx", OFFERS, "cannot be read as an Excel workbook"),
    "old Excel": ("offers.xls", "", "nightfill reads .parquet"),
    "error cell": ("limits.xlsx", limits_workbook("A", "#N/A"), "holds the error #N/A"),
    "no result": ("limits.xlsx", limits_workbook("A", "=1+1"), "the formula has no result"),
    "misnamed": ("offer.csv", OFFERS, "If it holds offers"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_bad_input_is_located_and_explained(shelf, case):
    name, content, expected = REFUSALS[case]
    shelf.put("sales.csv", ONE_SALE)
    shelf.put(name, content)
    message = shelf.refusal()
    assert expected in message
    assert f"inputs/{name}" in message
    assert not shelf.lake_files()


def refusal_in_little_memory(shelf):
    """Return what `nightfill check` says, with 2 GiB for its data."""
    cap = partial(resource.setrlimit, resource.RLIMIT_DATA, (2**31, 2**31))
    result = nightfill("check", "--home", shelf.home.path, preexec_fn=cap)
    assert result.returncode == 2, result.stderr
    return " ".join((result.stdout + result.stderr).split())


def test_input_beyond_the_stated_limits_is_refused_under_a_memory_cap(shelf):
    shelf.put("sales.csv.gz", gzip.compress(ONE_SALE.encode() + b"A" * 2**27, compresslevel=1))
    shelf.put("offers.xlsx", zipped("xl/sharedStrings.xml", bytes(2**28 + 1)))
    shelf.put("stock.xlsx", zipped("xl/worksheets/sheet1.xml", b"<row><c></c></row>" * 500_001))
    shelf.put("suppliers.csv", "supplier,lead_time_days\nAcme,1000000000")
    shelf.put("prices.csv", "sku,date,price\nA,1900-01-01,1")
    shelf.put("traffic.csv", "sku,date,views\nA,2099-01-01,1")
    message = refusal_in_little_memory(shelf)
    assert "sales.csv.gz unpacks to over 100 times" in message
    assert "offers.xlsx unpacks to over 256 MB" in message
    assert "stock.xlsx has a sheet of over 500,000 rows" in message
    assert "suppliers.csv, row 2, column lead_time_days" in message
    assert "prices.csv, row 2, column date" in message
    assert "traffic.csv, row 2, column date" in message


def test_a_horizon_beyond_a_year_is_refused_under_a_memory_cap(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.configure("[forecast]\nhorizons_days = [7, 1000000000]")
    assert "horizons_days" in refusal_in_little_memory(shelf)


def test_unknown_columns_are_fine_and_a_near_miss_can_be_waved_through(shelf):
    shelf.put("sales.csv", "sku,date,quantity,cashier,prices\nA,2024-03-01,1,7,2")
    shelf.configure('[[sources.sales]]\nignore = ["prices"]')
    assert shelf.read("sales", "quantity", "price") == [(1, None)]


def test_a_second_file_that_would_be_passed_over_is_reported(shelf):
    shelf.put("sales.csv", ONE_SALE)
    shelf.put("sales_2023.csv", ONE_SALE)
    assert "inputs/sales_2023.csv is not named after a table" in shelf.ingest().notices[0].message


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("[[sources.sale]]", "Did you mean sales?"),
        ('[[sources.sales]]\ncolumns = { Qty = "quantity" }', "sales has no column Qty"),
        ('[[sources.sales]]\ncolumns = { quantity = "Qty" }', '"Qty", which is not there'),
        ('[[sources.prices]]\noverlap = "add"', "rows of prices do not add up"),
        ("[[sources.sales]]\n[[sources.sales]]", "would count twice"),
        ('[[sources.stock]]\npath = "nowhere.csv"', "finds no file at nowhere.csv"),
    ],
)
def test_a_source_that_makes_no_sense_is_refused(shelf, settings, expected):
    shelf.put("sales.csv", ONE_SALE)
    shelf.configure(settings)
    assert expected in shelf.refusal()


def test_a_code_that_was_written_as_a_float_is_the_same_product_and_location(shelf):
    shelf.put("sales.csv", "sku,location,date,quantity\n1001,7,2024-03-01,1\n1.10,7,2024-03-01,1")
    shelf.put("stock.csv", "sku,location,on_hand\n1001.0,7.0,5\n1001,7,2\n01.0,7,1")
    assert shelf.ingest().notices == []
    assert shelf.read("stock", "sku", "location") == [("01.0", "7"), ("1001", "7"), ("1001", "7")]
    assert shelf.read("sales", "sku") == [("1.10",), ("1001",)]


def test_a_shop_whose_history_has_such_codes_keeps_them(shelf):
    shelf.put("sales.csv", HEAD + '="1001.0",2024-03-01,1')
    shelf.ingest()
    shelf.put("sales.csv", HEAD + "1001.0,2024-03-02,1")
    shelf.put("stock.csv", "sku,on_hand\n1001.0,5")
    assert shelf.read("sales", "sku") + shelf.read("stock", "sku") == [("1001.0",)] * 3


def test_codes_that_a_spreadsheet_gave_two_decimals_stay_apart_and_the_cause_is_named(shelf):
    shelf.put("sales.csv", "sku,location,date,quantity\n1001,7,2024-03-01,1\n2.00,7,2024-03-01,1")
    assert shelf.ingest().notices == []
    shelf.put("stock.csv", "sku,location,on_hand\n1001.00,7.00,5")
    ingested = shelf.ingest()
    sku, location = (notice.message for notice in ingested.notices)
    assert sku.startswith('inputs/stock.csv, column sku: "1001.00" and "1001" count as different')
    assert location.startswith('inputs/stock.csv, column location: "7.00" and "7"')
    assert "spreadsheet" in sku
    assert list(ingested.view.read("stock").sku) == ["1001.00"]


@pytest.mark.parametrize(
    ("cost", "readings"),
    [("12,34,567.5", {".": 1234567.5}), ("1.234,5", {",": 1234.5}), ("12,34.567", {}),
     ("1,23,45.678", {})],
)  # fmt: skip
def test_a_cost_with_misplaced_marks_is_no_number(cost, readings):
    assert number_readings(cost) == readings


@given(strategies.text('A01.,E+ ="\\N\n\xa0'))
@example("NULL")
@example("1.2E+11")
@example("PO-17 ")
@example("1001.0")
def test_text_that_skips_the_rules_is_what_they_would_make_of_it(cell):
    values = Values(Sheet("", [], iter), Layout(TABLES["purchase_orders"], Source()), "UTC")
    for column in TABLES["purchase_orders"].columns:
        assert values.needing_care(column, [cell]) or values.read(column, cell) == cell
