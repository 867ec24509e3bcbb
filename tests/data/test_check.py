"""`nightfill init` and `nightfill check`."""

from pathlib import Path

import pandas as pd
import pytest

from nightfill.cli.home import check, init
from nightfill.core.errors import InputError
from nightfill.data.tables import TABLES
from nightfill.data.templates import reference_page
from tests.data.shelf import DAY, ONE_SALE
from tests.support.homes import nightfill


def daily_sales(skus, location, skipping=()):
    days = pd.date_range("2024-02-01", "2024-03-31").strftime("%Y-%m-%d").difference(skipping)
    return "".join(f"{sku},{location},{day},1\n" for sku in skus for day in days)


def test_every_template_is_a_valid_input_and_init_overwrites_nothing(shelf):
    shelf.configure("# Mine.")
    init(shelf.home)
    for name in TABLES:
        shelf.put(f"{name}.csv", (shelf.home.path / "templates" / f"{name}.csv").read_text())
    shelf.put("sales.csv", ONE_SALE)
    assert shelf.ingest().view.manifest.tables.keys() == TABLES.keys()
    assert shelf.home.settings_file.read_text() == "# Mine."


def test_check_reports_the_errors_of_all_tables_at_once_and_changes_nothing(shelf):
    shelf.put("sales.csv", ONE_SALE + "A,yesterday,1\nA,2024-03-02,two")
    shelf.put("offers.csv", "sku,supplier\n")
    result = nightfill("check", "--home", shelf.home.path)
    assert result.returncode == 2
    assert [line.split(":")[0] for line in result.stderr.splitlines()] == [
        "inputs/sales.csv, row 3, column date",
        "inputs/sales.csv, row 4, column quantity",
        "inputs/offers.csv",
    ]
    assert not shelf.home.state.exists()


def test_check_warns_of_what_would_spoil_the_orders(shelf, capsys):
    north = daily_sales("ABCDEF", "North", skipping=["2024-03-12", "2024-03-29"])
    shelf.put("sales.csv", "sku,location,date,quantity\n" + north + "G,north,2024-03-20,1")
    shelf.put("closures.csv", "location,starts_on,ends_on\nNorth,2024-03-29,2024-03-29")
    shelf.put("stock.csv", "sku,location,date,on_hand\nA,North,2024-03-01,1")
    shelf.put("products.csv", "sku,price\n" + "".join(f"{sku},2\n" for sku in "ABCDEF"))
    shelf.put(
        "offers.csv",
        "sku,supplier,unit_cost,price_per,lead_time_days,valid_to\n"
        "A,Acme,150,,2,\nB,Acme,150,100,2,\nC,Acme,0,,2,\nD,Bolt,1,,,\nE,Acme,1,,2,2024-03-31",
    )
    with pytest.raises(InputError, match="has a lead_time_days for: Bolt"):
        check(shelf.home, DAY)
    warnings = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Warning")]
    assert [line.removeprefix("Warning. ").split(" If the data")[0] for line in warnings] == [
        "Acme asks far more for A than the shop sells them for: A costs 150.00 and sells for 2.00. "
        "Look for costs in cents, or a missing price_per or currency, and correct offers. Until "
        "then the lines concerned are held.",
        "In sales but not in products: G. Add them there, or spell them alike.",
        "Selling, but without a valid offer: E, F, G.",
        "Offered at a cost of 0: C.",
        "The last stock count is more than 2 days before 2024-03-31: North 2024-03-01.",
        "Locations that differ only in spelling: North, north.",
        "Selling, but without a stock count: north.",
        "No sales on a day that usually has many (if it was closed, add it to closures): "
        "North 2024-03-12.",
    ]


def test_check_finds_nothing_in_a_sound_home(shelf, capsys):
    shelf.put("sales.csv", "sku,location,date,quantity\n" + daily_sales("A", ""))
    shelf.put("stock.csv", "sku,on_hand\nA,1")
    shelf.put("offers.csv", "sku,supplier,unit_cost,lead_time_days\nA,Acme,1,2")
    check(shelf.home, DAY)
    assert capsys.readouterr().out.endswith("The inputs are in order.\n")


def test_the_page_of_tables_is_current():
    assert (Path(__file__).parents[2] / "docs" / "tables.md").read_text() == reference_page()
