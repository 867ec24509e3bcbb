import shutil
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect

from nightfill.core.errors import InputError
from nightfill.home import Home
from nightfill.runtime import night, what_if
from nightfill.runtime.runs import newest_live_run, start_run
from tests.desk.shop import HOSTILE, TODAY, Desk, words
from tests.support.homes import nightfill, write_home


def test_the_morning_says_that_the_night_finished_and_how_fresh_it_is(desk):
    page = desk.text("/")
    eve = TODAY - pd.Timedelta(days=1)
    assert "The night finished" in page
    assert f"Sales up to {eve:%a} {eve.day} {eve:%b}" in page


def test_the_morning_says_why_a_night_failed(desk, home):
    write_home(home.path, stock=pd.DataFrame({"sku": ["tea"], "on_hand": ["many"]}))
    run = start_run(home)
    assert "has not finished" in desk.text("/")
    with pytest.raises(InputError):
        night.run_jobs(run, ["ingest"])
    page = desk.text("/")
    assert "failed at the step ingest" in page
    assert "column on_hand" in page


def test_a_home_without_a_night_says_what_to_do(tmp_path):
    assert "nightfill run" in Desk(Home(tmp_path)).text("/")


def test_exceptions_are_ranked_by_money_and_can_be_filtered(desk, home):
    first, *_, last = pd.read_csv(home.outputs(TODAY.date()) / "exceptions.csv").message
    page = desk.text("/exceptions")
    assert page.index(first) < page.index(last)
    assert "Plum jam" not in desk.text("/exceptions", show="no_offer")


def test_lists_are_searched_and_sorted(desk):
    assert "Plum jam" not in desk.text("/products", q="TEA gre")
    assert "Green tea" not in desk.text("/products", show="unordered")
    up, down = (desk.text("/products", sort=sort) for sort in ("name", "-name"))
    assert up.index("Green tea") < up.index("Salt")
    assert down.index("Green tea") > down.index("Salt")
    assert "Nothing here" in desk.text("/", q="%")
    assert "Nothing here" not in desk.text("/", q="bolt", sort="-value")


def test_a_search_finds_suppliers_codes_and_order_numbers(desk):
    assert "Plum jam" in desk.text("/products", q="b-1")
    assert "Green tea" not in desk.text("/products", q="b-1")
    order = desk.orders()[1]
    for number in (order.reference.lower(), order.reference[-3:]):
        assert f"{order.reference} : {order.supplier}" in desk.text("/products", q=number)


def test_every_series_has_a_page_ordered_or_not(desk):
    for sku in ("tea", "jam", "0017", "orphan"):
        assert "Why this quantity" in desk.text("/line", sku=sku)
    assert desk.client.get("/line", params={"sku": "17"}).status_code == 404


def test_names_with_markup_stay_text_on_every_page(desk):
    line = desk.lines()[HOSTILE]
    desk.post("/line/edit", line_id=line.id, quantity=3, why=HOSTILE)
    about = urlencode({"sku": HOSTILE, "q": HOSTILE})
    for path in ("/", "/products", f"/orders/{line.order_id}", "/line"):
        page = desk.client.get(f"{path}?{about}").text
        assert "&lt;img src=x" in page
        assert "<img src=x" not in page


def test_the_routine_button_leaves_orders_with_an_exception(desk):
    desk.post("/approve-routine")
    assert "tea" in desk.lines("approved")
    assert "jam" in desk.lines("proposed")


def test_an_edit_shows_its_expected_cost(desk):
    proposed = desk.lines()["tea"].quantity
    about = {"sku": "tea", "supplier": "Acme", "proposed": proposed}
    assert "the night's proposal" in desk.text("/line/quote", quantity=proposed, **about)
    for quantity in (0, proposed * 10):
        assert "EUR more than the proposal" in desk.text("/line/quote", quantity=quantity, **about)


def test_an_edit_is_checked_against_packs_unless_the_buyer_insists(desk):
    edit = {"line_id": desk.lines()["tea"].id, "quantity": 25, "why": "A feeling."}
    assert "packs of 12. The nearest that fits is 24" in words(desk.post("/line/edit", **edit))
    assert desk.lines()["tea"].quantity != 25
    desk.post("/line/edit", insist=True, **edit)
    assert desk.lines()["tea"].quantity == 25


@pytest.mark.parametrize(
    "bad", [{"quantity": -12}, {"quantity": "nan"}, {"quantity": 1e30}, {"why": " "}]
)
def test_a_senseless_edit_is_refused(desk, bad):
    edit = {"line_id": desk.lines()["tea"].id, "quantity": 12, "why": "Less."}
    assert desk.post("/line/edit", **edit | bad).status_code == 422


def test_the_price_tier_and_the_budget_follow_an_edit(desk):
    line = desk.lines()["tea"]
    fields = {"line_id": line.id, "shown": line.quantity, "quantity": 1200, "why": "A fair."}
    desk.post(f"/orders/{line.order_id}/quantities", **fields)
    assert desk.lines()["tea"].unit_cost == 1.99
    assert "2,388.00 of 1,000,000.00" in desk.text("/")


def test_a_stale_edit_is_refused_not_overwritten(desk, home):
    earlier, line = desk.form(), desk.lines()["tea"]
    Desk(home, "ben").post("/line/edit", line_id=line.id, quantity=12, why="Less.")
    response = desk.post("/line/edit", line_id=line.id, quantity=240, why="More.", **earlier)
    assert (response.status_code, desk.lines()["tea"].quantity) == (409, 12)


def test_a_buyer_can_add_a_line_to_the_suppliers_order(desk):
    desk.post("/line/add?sku=0017", supplier="Acme", quantity=7, why="A customer asked.")
    added, tea = desk.lines()["0017"], desk.lines()["tea"]
    assert (added.quantity, added.supplier_sku, added.order_id) == (7, "A-2", tea.order_id)


def test_a_sent_line_can_be_amended_and_written_off(desk):
    desk.post("/approve-routine")
    desk.post("/send")
    line, later = desk.lines("sent")["tea"], (TODAY + pd.Timedelta(days=9)).date()
    desk.post("/line/amend", line_id=line.id, quantity=12, expected_on=later, why="They called.")
    assert (desk.lines("sent")["tea"].quantity, desk.lines("sent")["tea"].expected_on) == (
        12,
        later,
    )
    desk.post("/line/write-off", line_id=line.id, why="Lost at sea.")
    assert "Wrote off 12 (tea). Lost at sea." in desk.text(f"/orders/{line.order_id}")


def test_an_uncertain_order_is_put_to_the_buyer(desk):
    order_id = desk.lines()["tea"].order_id
    with desk.site.book.change("a sender that died") as change:
        change.set_orders([order_id], "Began to send", "", status="sending")
    assert "may or may not have reached" in desk.text("/")
    assert "They have it" in desk.text(f"/orders/{order_id}")
    desk.post(f"/orders/{order_id}/mark-sent", why="They have it.")
    assert "tea" in desk.lines("sent")
    assert len(list(desk.site.home.path.glob("outbox/erp/*.csv"))) == 1


def test_demand_never_rises_with_price(desk):
    with desk.site.book.read() as book:
        results = desk.site.results(book)
    table = what_if.price_table(results.product("tea").series(""), 2.0, 0.25)
    assert table.units.is_monotonic_decreasing
    assert table.units.iloc[0] > 1.2 * table.units.iloc[-1]
    assert table.price[table.seen].agg(["min", "max"]).tolist() == [3, 4]
    today = table[table.price == 4].iloc[0]
    assert today.profit == pytest.approx(today.units * (4 / 1.25 - 2))
    assert "Prices seen" in desk.text("/line/prices", sku="tea")


def test_what_if_is_also_a_command(home):
    shown = nightfill("what-if", "tea", "--price", 3.5, "--price", 9, "--home", home.path).stdout
    assert "3.50*" in shown
    assert "9.00 " in shown
    assert nightfill("what-if", "coffee", "--home", home.path).returncode == 2


def test_without_the_nights_working_files_a_line_says_so_and_its_order_still_works(desk, home):
    shutil.rmtree(newest_live_run(home).folder / "work")
    for path in ("/line", "/line/prices"):
        assert "Run its night again" in words(desk.client.get(path, params={"sku": "tea"}))
    refused = nightfill("what-if", "tea", "--home", home.path)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "Run its night again" in refused.stderr

    line = desk.lines()["tea"]
    edit = {"line_id": line.id, "shown": line.quantity, "quantity": 24, "why": "Less."}
    desk.post(f"/orders/{line.order_id}/quantities", **edit)
    assert desk.lines()["tea"].quantity == 24


def test_an_order_shows_the_address_that_send_would_use(desk, home, page, site):
    suppliers = pd.read_parquet(home.inputs / "suppliers.parquet")
    write_home(home.path, suppliers=suppliers.replace("orders@acme.test", "sales@acme.test"))
    page.goto(f"{site}/orders/{desk.lines()['tea'].order_id}")
    expect(page.locator(".heading")).to_contain_text("sales@acme.test")
