"""The settings that `init --for` writes, on invented rows in each system's layout."""

import io

import pandas as pd

from nightfill.cli.home import System, init

ORDERS = (
    "order_id",
    "sku",
    "supplier",
    "ordered_on",
    "expected_on",
    "quantity",
    "received",
    "status",
)


def as_workbook(text, dates=()):
    rows = pd.read_csv(io.StringIO(text), parse_dates=list(dates))
    rows.to_excel(file := io.BytesIO(), index=False)
    return file.getvalue()


def test_shopify_orders_and_inventory(shelf):
    init(shelf.home, System.SHOPIFY)
    settings = shelf.home.settings_file.read_text()
    shelf.configure(settings.replace('#timezone = "Europe/Berlin"', 'timezone = "Europe/Berlin"'))
    header = (
        "Name,Email,Financial Status,Paid at,Fulfillment Status,Currency,Total,Created at,"
        "Lineitem quantity,Lineitem name,Lineitem price,Lineitem compare at price,Lineitem sku,"
        "Notes,Cancelled at,Vendor,Id,Source,Lineitem discount,Location\n"
    )
    shelf.put(
        "sales/orders_export_1.csv",
        f"{header}"
        '#1,,paid,,,EUR,30,2024-03-01 19:30:00 -0500,2,Tea,5,,TEA,"Ring\nme",,V,1,web,0,\n'
        "#1,,,,,,,2024-03-01 19:30:00 -0500,1,Mug,12,,MUG,,,V,,,0,\n"
        "#1,,,,,,,2024-03-01 19:30:00 -0500,1,Tip,8,,,,,,,,0,\n"
        "#2,,refunded,,,EUR,17,2024-03-03 10:00:00 -0500,1,Tea,5,,TEA,,"
        "2024-03-03 11:00:00 -0500,V,2,web,0,\n"
        "#2,,,,,,,2024-03-03 10:00:00 -0500,1,Mug,12,,MUG,,,V,,,0,\n"
        "#3,,paid,,,EUR,5,2024-03-04 10:00:00 -0500,1,Tea,5,,TEA,,,V,3,pos,0,Market\n",
    )
    shelf.put(
        "stock.csv",
        "Handle,Title,Option1 Name,Option1 Value,SKU,HS Code,COO,Location,Bin name,"
        "Incoming (not editable),Unavailable (not editable),Committed (not editable),"
        "Available (not editable),On hand (current),On hand (new)\n"
        "tea,Tea,Title,Default Title,TEA,,,Depot,,24,1,2,7,10,\n"
        "tea,Tea,Title,Default Title,TEA,,,Market,,0,0,0,4,4,\n"
        "jam,Jam,Title,Default Title,JAM,,,Depot,,0,0,40,-40,0,\n"
        f"mug,Mug,Title,Default Title,MUG,,,Market,,{'not stocked,' * 5}\n",
    )
    assert shelf.read("sales") == [
        ("MUG", "Shop", "2024-03-02", 1, 12),
        ("TEA", "Shop", "2024-03-02", 2, 5),
        ("TEA", "Shop", "2024-03-04", 1, 5),
    ]
    stock = shelf.ingest().view.read("stock").groupby(["sku", "location"])
    totals = stock[["on_hand", "reserved", "on_order"]].sum().reset_index()
    assert totals.to_numpy().tolist() == [["JAM", "Shop", 0, 40, 0], ["TEA", "Shop", 13, 2, 24]]


def test_odoo_sales_stock_and_purchases(shelf):
    init(shelf.home, System.ODOO)
    lines = "Order Lines/Product/Internal Reference,Order Lines/Quantity"
    sales = f"""Order Reference,Order Date,Customer,Status,{lines},Order Lines/Unit Price
S1,2024-03-01 09:15:00,Ann,Sales Order,TEA,2,5
,,,,MUG,1,12
,,,,,0,0
S2,2024-03-02 09:15:00,Bo,Quotation,TEA,9,5
,,,,MUG,9,12"""
    stock = """Location,Product,Product/Internal Reference,Quantity,Reserved Quantity
WH/Stock,[TEA] Tea,TEA,10,2
WH/Stock/Shelf 1,[TEA] Tea,TEA,5,0"""
    purchases = f"""Order Reference,Vendor,Order Deadline,Status,Source Document,{lines},\
Order Lines/Received Qty,Order Lines/Expected Arrival
P1,Acme,2024-03-20 08:00:00,Purchase Order,,TEA,24,12,2024-04-03 08:00:00
,,,,,MUG,6,0,2024-04-05 08:00:00
P2,Acme,2024-03-21 08:00:00,RFQ Sent,,TEA,1,0,2024-04-06 08:00:00"""
    shelf.put("sales.xlsx", as_workbook(sales, ["Order Date"]))
    shelf.put("stock.xlsx", as_workbook(stock))
    shelf.put("purchase_orders.csv", purchases)
    assert shelf.read("sales") == [
        ("MUG", "", "2024-03-01", 1, 12),
        ("TEA", "", "2024-03-01", 2, 5),
    ]
    assert shelf.read("stock", "location", "on_hand", "reserved") == [("", 10, 2), ("", 5, 0)]
    assert shelf.read("purchase_orders", *ORDERS) == [
        ("P1", "MUG", "Acme", "2024-03-20", "2024-04-05", 6, 0, "open"),
        ("P1", "TEA", "Acme", "2024-03-20", "2024-04-03", 24, 12, "open"),
        ("P2", "TEA", "Acme", "2024-03-21", "2024-04-06", 1, 0, "draft"),
    ]


def test_erpnext_sales_stock_and_purchases(shelf):
    init(shelf.home, System.ERPNEXT)
    sales = """Item Code,Item Name,Invoice,Posting Date,Customer,Stock Qty,Stock UOM,Rate,Amount
TEA,Tea,SINV-1,2024-03-01,Ann,2,Nos,5,10
TEA,Tea,SINV-2,2024-03-02,Ann,-1,Nos,5,-5
Total,,,,,1,,,5"""
    stock = """Item Code,Item Name,Warehouse,UOM,Actual Qty,Ordered Qty,Reserved Qty,\
Reserved for Production,Projected Qty
TEA,Tea,Stores - X,Nos,10,12,2,0,20
Total,,,,10,12,2,0,20"""
    purchases = """Date,Required By,Purchase Order,Status,Supplier,Item Code,Qty,Received Qty,\
Pending Qty,Billed Qty,Qty to Bill,Amount,Received Qty Amount,Warehouse,Company
2024-03-20,2024-04-03,PO-1,To Receive and Bill,Acme,TEA,24,12,12,0,24,48,24,Stores - X,X
2024-03-01,2024-03-08,PO-0,Completed,Acme,TEA,6,6,0,6,0,12,12,Stores - X,X
Total,,,,,,30,18,12,6,24,60,36,,"""
    shelf.put("sales.xlsx", as_workbook(sales, ["Posting Date"]))
    shelf.put("stock.xlsx", as_workbook(stock))
    shelf.put("purchase_orders.xlsx", as_workbook(purchases))
    assert shelf.read("sales") == [
        ("TEA", "", "2024-03-01", 2, 5),
        ("TEA", "", "2024-03-02", -1, 5),
    ]
    assert shelf.read("stock", "sku", "on_hand", "reserved") == [("TEA", 10, 2)]
    assert shelf.read("purchase_orders", *ORDERS) == [
        ("PO-0", "TEA", "Acme", "2024-03-01", "2024-03-08", 6, 6, "closed"),
        ("PO-1", "TEA", "Acme", "2024-03-20", "2024-04-03", 24, 12, "open"),
    ]
