"""The night's risks with their buttons, and the forward plan."""

import re
import shutil
from html import unescape
from io import BytesIO
from urllib.parse import parse_qs, urlsplit

import openpyxl
import pandas as pd
import pytest

from nightfill.runtime.runs import newest_live_run
from tests.desk.shop import EVE, HOSTILE, TODAY, Desk, write_shop
from tests.support.homes import run_night, write_home

NEWER_COLUMNS = [
    "source", "transfer_quantity", "transfer_wanted", "moved_in", "moved_out", "sent", "committed",
    "downstream_stock", "stuck_stock", "spare", "sold_28_days", "sold_91_days", "sold_last_year",
    "weeks_of_cover", "weekly_sales", "routine_quantity", "guard_limit", "guard_cut",
]  # fmt: skip


@pytest.fixture(scope="module")
def finished_night(tmp_path_factory):
    """The desk's shop, with an order under way for products that run out before it comes."""
    lines = {"sku": ["tea", HOSTILE, "jam"], "supplier": ["Acme", HOSTILE, "Acme"], "quantity": 24}
    dates = {"ordered_on": EVE, "expected_on": TODAY + pd.Timedelta(days=2)}
    home = write_shop(tmp_path_factory.mktemp("desk"))
    write_home(home.path, purchase_orders=pd.DataFrame({"order_id": "PO-1", **lines, **dates}))
    run_night(home, TODAY)
    return home


def test_the_lines_of_one_order_are_one_exception_that_leads_to_them(desk):
    page = desk.client.get("/exceptions?show=backorder_risk").text
    assert "2 lines have one cause: order PO-1 from Acme." in page
    lines = desk.text(unescape(re.search(r'href="(/exceptions\?cause=.+?)"', page)[1]))
    assert ("Green tea" in lines, "Plum jam" in lines, "Orphan" in lines) == (True, True, False)


@pytest.fixture
def outputs(home):
    return newest_live_run(home).outputs


def test_expediting_is_one_click_from_the_list_the_line_and_the_order(desk):
    order_id = desk.lines()["tea"].order_id
    for address in ("/risks?q=tea", "/line?sku=tea", f"/orders/{order_id}"):
        letter = re.search(r'href="(mailto:.+?)">Ask to expedite', desk.client.get(address).text)
        parts = urlsplit(unescape(letter[1]))
        assert parts.path == "orders@acme.test"
        assert "Green tea (tea)" in parse_qs(parts.query)["body"][0]


def test_a_name_cannot_add_a_recipient_to_the_request(desk):
    page = desk.client.get("/line", params={"sku": HOSTILE}).text
    parts = urlsplit(unescape(re.search(r'href="(mailto:.+?)"', page)[1]))
    assert (parts.path, set(parse_qs(parts.query))) == ("orders@odd.test", {"subject", "body"})


def test_every_view_of_the_plan_adds_up_to_the_nights_table(desk, outputs):
    plan = pd.read_parquet(outputs / "plan.parquet")
    acme = plan[plan.supplier == "Acme"]
    assert f"Orders of {plan.ordered_value.sum():,.0f} EUR in 13 weeks" in desk.text("/plan")
    assert f"Orders of {acme.ordered_value.sum():,.0f} EUR" in desk.text("/plan", supplier="Acme")
    assert f"Acme {acme.ordered_value.sum():,.0f}" in desk.text("/plan", show="supplier")
    assert "Nothing here" in desk.text("/plan", supplier="Nobody")

    totals = pd.read_excel(outputs / "orders.xlsx", "Plan totals").groupby("By").sum()
    closing = plan.stock_value[plan.week == plan.week.max()].sum()
    assert list(totals.Orders) == pytest.approx([plan.ordered_value.sum()] * 3)
    assert list(totals["Closing stock"]) == pytest.approx([closing] * 3)


def test_a_suppliers_share_holds_only_their_products_and_no_formula(desk):
    response = desk.client.get("/plan/share", params={"supplier": HOSTILE})
    assert set(pd.read_csv(BytesIO(response.content)).sku) == {f"'{HOSTILE}"}
    assert re.fullmatch(
        r"attachment; filename\*=utf-8''[\w%-]+\.csv", response.headers["content-disposition"]
    )
    assert desk.client.get("/plan/share?supplier=Nobody").status_code == 404


def test_the_workbook_ranks_the_risks_that_call_for_action(outputs):
    risks = pd.read_parquet(outputs / "risks.parquet").query("action != ''")
    sheet = openpyxl.load_workbook(outputs / "orders.xlsx")["Risks"]
    assert [cell.value for cell in sheet["A"][4:]] == sorted(risks.margin_at_risk, reverse=True)
    assert len(risks) > 1


def test_a_night_from_before_transfers_risks_and_the_plan_still_opens(home, outputs):
    for name in ("transfers", "risks", "plan", "exception_lines"):
        (outputs / f"{name}.parquet").unlink()
    decisions = pd.read_parquet(outputs / "decisions.parquet")
    decisions.drop(columns=NEWER_COLUMNS).to_parquet(outputs / "decisions.parquet")
    exceptions = pd.read_parquet(outputs / "exceptions.parquet")
    exceptions.drop(columns="cause").to_parquet(outputs / "exceptions.parquet")
    shutil.rmtree(outputs.parent / "work")  # No other release reads them.
    desk = Desk(home)
    assert "Why this quantity" in desk.text("/line", sku="tea")
    for address in ("/", "/products", "/line?sku=tea", "/orders/1", "/transfers"):
        assert "Risks" not in desk.text(address)
    assert {desk.client.get(each).status_code for each in ("/risks", "/plan")} == {404}
