"""Each page's figures follow the order book, and are those of the night's own policy."""

import re
import shutil
from html import unescape
from io import BytesIO

import pandas as pd
import pytest
from playwright.sync_api import expect

from nightfill.desk import background
from nightfill.desk.subject import Subject
from nightfill.home import Home
from nightfill.runtime.runs import newest_live_run
from tests.desk.shop import Desk, words
from tests.support.homes import run_night, write_home

MONDAY = pd.Timestamp("2026-06-01")
SETTINGS = '[currencies]\nshop = "EUR"\n[[budgets]]\namount = 1000000\nperiod = "month"\n'
STOCK = {"tea": (0, 10, 30), "oil": (0, 25, 40), "jam": (900, 0, 0), "bread": (0, 120, 0)}
"""At the depot, in the north and in the south."""


def on(days):
    return (MONDAY + pd.Timedelta(days=days)).date()


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    """Tea has a faster supplier. Oil's takes no order until Thursday. Jam goes on promotion."""
    places = ["Depot", "North", "South"]
    sellers = pd.DataFrame({"location": places[1:], "quantity": [5, 10]})
    days = pd.DataFrame({"date": pd.date_range(end=on(-1), periods=90)})
    products = pd.DataFrame(
        {"sku": list(STOCK), "price": 6.0, "category": ["Drinks", *["Food"] * 3]}
    )
    stock = [(sku, *each) for sku in STOCK for each in zip(places, STOCK[sku], strict=True)]
    offers = [
        ("tea", "", "Acme", 2.0, 14),
        ("tea", "", "Quick", 2.5, 2),
        ("oil", "", "Terra", 2.0, 2),
        ("jam", "", "Acme", 2.0, 14),
        *(("bread", store, "Baker", 1.0, 1) for store in places[1:]),
    ]
    home = write_home(
        tmp_path_factory.mktemp("figures"),
        SETTINGS,
        sales=products[["sku"]].merge(sellers, how="cross").merge(days, how="cross"),
        stock=pd.DataFrame(stock, columns=["sku", "location", "on_hand"]).assign(date=on(-1)),
        locations=pd.DataFrame(
            {
                "location": places,
                "supplied_by": ["", "Depot", "Depot"],
                "lead_time_days": [None, 1, 2],
            }
        ),
        products=products.assign(shelf_life_days=[None, None, None, 4]),
        offers=pd.DataFrame(
            offers, columns=["sku", "location", "supplier", "unit_cost", "lead_time_days"]
        ),
        suppliers=pd.DataFrame({"supplier": ["Terra"], "order_days": "Thu"}),
        promotions=pd.DataFrame(
            [{"sku": "jam", "starts_on": on(3), "ends_on": on(12), "discount": 0.3}]
        ),
        purchase_orders=pd.DataFrame(
            [{"order_id": "PO-7", "sku": "jam", "location": "Depot", "supplier": "Acme"}]
        ).assign(quantity=77, ordered_on=on(-4), expected_on=on(10)),
    )
    run_night(home, MONDAY)
    return home


@pytest.fixture
def home(first_night, tmp_path):
    return Home(shutil.copytree(first_night.path, tmp_path / "home"))


def line_of(desk, sku, supplier, location="Depot", status="proposed"):
    key = (sku, supplier, location)
    (line,) = (
        row for row in desk.all_lines(status) if (row.sku, row.supplier, row.location) == key
    )
    return line


def figure(pattern, text):
    return float(re.search(pattern.replace("#", r"([\d,]+\.?\d*)"), text)[1].replace(",", ""))


def edit(desk, line, quantity, **more):
    response = desk.post("/line/edit", line_id=line.id, quantity=quantity, why="Why.", **more)
    assert response.status_code == 200, words(response)


def press_remedy(desk, sku):
    found = re.search(
        r'action="(/line/add.+?)".+?</form>',
        desk.client.get(f"/risks?q={sku} depot").text,
        re.DOTALL,
    )
    form = unescape(found[1]), dict(re.findall(r'name="(\w+)" value="(.*?)"', found[0]))
    assert desk.client.post(form[0], data=form[1]).status_code == 200
    return form


def subject_of(desk, book, sku, location):
    results = desk.site.results(book)
    return Subject(results, book, results.product(sku), location)


def projected(desk, sku, location):
    with desk.site.book.read() as book:
        subject = subject_of(desk, book, sku, location)
        table = subject.projection(subject.besides(None))
    return table.set_index(table.date.dt.date)


def test_a_faster_delivery_that_pays_is_proposed_and_so_is_no_remedy(desk):
    assert line_of(desk, "tea", "Quick").quantity > 0
    assert "Nothing here" in desk.text("/risks", show="buy")


def test_a_remedy_is_priced_as_a_gain_beside_the_other_suppliers_line(desk):
    def at_risk():
        return figure("# tea Depot", desk.text("/risks", show="all", q="tea depot"))

    fast, before = line_of(desk, "tea", "Quick"), at_risk()
    desk.post(f"/orders/{fast.order_id}/cancel", why="Too dear.")
    assert (
        figure("# EUR at risk", desk.text("/line", sku="tea", location="Depot"))
        == at_risk()
        > before
    )

    address, fields = press_remedy(desk, "tea")
    assert line_of(desk, "tea", "Quick").quantity == fast.quantity
    assert desk.client.post(address, data=fields).status_code == 409
    shown = desk.text("/line", sku="tea", location="Depot")
    assert figure("# EUR less than the proposal", shown) > 0
    assert "more than the proposal" not in shown
    assert at_risk() == before


def test_an_early_order_is_for_the_day_that_its_advice_names_even_after_a_rerun(desk, home):
    advice = desk.text("/risks", q="oil depot")
    assert f"could arrive on {on(2)}, and the next regular one comes on {on(5)}" in advice
    press_remedy(desk, "oil")
    line = line_of(desk, "oil", "Terra")
    assert line.expected_on == on(2)
    assert projected(desk, "oil", "Depot").arriving[on(2)] == line.quantity
    assert "less than the proposal" in desk.text("/line", sku="oil", location="Depot")

    desk.post(
        f"/orders/{line.order_id}/quantities",
        line_id=line.id,
        shown=line.quantity,
        quantity=50,
        why="Fewer.",
    )
    run_night(home, MONDAY)
    line = line_of(desk, "oil", "Terra")
    assert (line.quantity, line.expected_on) == (50, on(2))


def test_the_worklist_states_a_risk_as_it_stands(desk):
    assert "Ask Terra for an extra delivery" in desk.text("/exceptions", q="oil depot")
    period = {"starts_on": on(0), "ends_on": on(30), "daily_units": 0, "why": "Shut."}
    for store in ("North", "South"):
        desk.post(f"/line/override?sku=oil&location={store}", **period)
    assert "Ask Terra" not in desk.text("/exceptions", q="oil depot")
    assert "no longer calls for an action" in desk.text("/exceptions", q="oil depot", state="done")


def test_a_day_that_the_supplier_cannot_meet_is_refused(desk):
    line = line_of(desk, "tea", "Acme")
    for day, reason in (
        (3, "sooner than the lead time of 14 days"),
        (-1, "Expected a delivery from"),
    ):
        response = desk.post(
            "/line/edit", line_id=line.id, quantity=9, asked_on=on(day), why="Soon."
        )
        assert reason in words(response)
    edit(desk, line, 9, asked_on=on(20))
    assert line_of(desk, "tea", "Acme").expected_on == on(20)
    edit(desk, line, 9, asked_on="")
    assert line_of(desk, "tea", "Acme").expected_on == on(14)


def test_a_warehouses_forecast_is_its_charts_total_and_the_sum_of_its_stores_parts(desk):
    shown = desk.text("/line", sku="jam", location="Depot")
    days, forecast = figure("Forecast for # days", shown), figure(r"Forecast for \d+ days #", shown)
    assert figure(f"# in {days:.0f} days", shown) == forecast
    parts = [figure(rf"{store} # \d+ days", shown) for store in ("South", "North")]
    assert sum(parts) == pytest.approx(forecast, abs=0.11)
    assert shown.index("South") < shown.index("North"), "the larger part comes first"


def test_a_stores_row_adds_up_and_follows_an_edit(desk):
    edit(desk, line_of(desk, "jam", "Depot", "South"), 123)
    shown = desk.text("/line", sku="jam", location="Depot").replace("\N{MINUS SIGN}", "-")
    terms, wanted, gets = re.search(r"South .+? asks for \S+ (.+?) = (\S+) (\S+)", shown).groups()
    assert sum(map(float, re.findall(r"[+-]?[\d.]+", terms.replace(" ", "")))) == pytest.approx(
        float(wanted), abs=0.25
    )
    assert gets == "123"


def test_a_warehouse_that_sells_nothing_is_overridden_at_its_stores(desk):
    period = {"starts_on": on(0), "ends_on": on(60), "daily_units": 1, "why": "Works."}
    refusal = desk.post("/line/override?sku=tea&location=Depot", **period)
    assert "sells none itself" in words(refusal)
    before = desk.text("/line", sku="tea", location="Depot")
    desk.post("/line/override?sku=tea&location=South", **period)
    after = desk.text("/line", sku="tea", location="Depot")
    assert figure(r"South # \d+ days", after) == figure(r"South \S+ # days", after)
    assert figure("the policy wants # from Acme", after) < line_of(desk, "tea", "Acme").quantity
    assert figure(r"Forecast for \d+ days #", after) < figure(r"Forecast for \d+ days #", before)


def test_the_what_if_at_todays_price_is_the_forecast_with_its_promotion_and_override(desk, home):
    def units(price):
        shown = desk.text("/line/prices", sku="jam", location="North", price=price)
        return figure(rf"{price:,.2f} \w+ #", shown)

    forecast = pd.read_parquet(newest_live_run(home).outputs / "forecast.parquet")
    own = forecast.query("sku == 'jam' and location == 'North'").sort_values("date")["mean"]
    assert own.iloc[5] > 1.1 * own.iloc[0]
    assert units(6) == pytest.approx(own[:28].sum(), abs=0.06)
    assert units(18) > units(27) > units(500)
    period = {"starts_on": on(0), "ends_on": on(27), "daily_units": 40, "why": "A fair."}
    desk.post("/line/override?sku=jam&location=North", **period)
    assert units(6) == 1120


def test_projected_stock_spoils(desk):
    bread = projected(desk, "bread", "North")
    assert bread.stock.iloc[4:].max() < 20
    assert bread.spoiled.sum() > 90
    assert figure("# spoil", desk.text("/line", sku="bread", location="North")) > 90


def test_a_store_has_a_chart_of_its_stock_with_its_transfer(desk):
    edit(desk, line_of(desk, "jam", "Depot", "South"), 123)
    assert "With today's 123" in desk.text("/line", sku="jam", location="South")
    assert projected(desk, "jam", "South").arriving[on(2)] == 123


def test_the_erps_open_orders_are_on_the_lines_page(desk):
    assert "77 due Thu 11 Jun PO-7 · Acme" in desk.text("/line", sku="jam", location="Depot")


@pytest.mark.parametrize("is_rerun", [False, True])
def test_projected_stock_follows_a_new_date_and_a_write_off(desk, home, is_rerun):
    order_id = line_of(desk, "tea", "Acme").order_id
    desk.post("/approve", order_id=order_id)
    desk.post(f"/orders/{order_id}/mark-sent", why="By phone.")
    if is_rerun:
        run_night(home, MONDAY)
    line = line_of(desk, "tea", "Acme", status="sent")
    assert projected(desk, "tea", "Depot").arriving[on(14)] == line.quantity
    desk.post(
        "/line/amend", line_id=line.id, quantity=line.quantity, expected_on=on(60), why="Late."
    )
    late = projected(desk, "tea", "Depot")
    assert (late.arriving[on(14)], late.arriving[on(60)]) == (0, line.quantity)
    assert late.stock[on(59)] == 0 < late.stock[on(60)]
    desk.post("/line/write-off", line_id=line.id, why="Lost.")
    assert projected(desk, "tea", "Depot").arriving.iloc[3:].sum() == 0


def test_products_adds_up_all_of_a_series_lines(desk):
    fast, regular = (line_of(desk, "tea", supplier) for supplier in ("Quick", "Acme"))
    row = f"{fast.quantity + regular.quantity:g} {fast.quantity * 2.5 + regular.quantity * 2:,.2f}"
    assert row in desk.text("/products", q="tea depot")
    edit(desk, regular, 0)
    assert f" {fast.quantity:g} {fast.quantity * 2.5:,.2f}" in desk.text(
        "/products", show="ordered"
    )


def test_cancelling_an_order_that_a_rerun_counted_frees_its_budget(desk, home):
    order = next(order for order in desk.orders() if order.supplier == "Acme")
    desk.post("/approve", order_id=order.id)
    run_night(home, MONDAY)
    before = figure("# of 1,000,000.00", desk.text("/"))
    desk.post(f"/orders/{order.id}/cancel", why="Not after all.")
    assert figure("# of 1,000,000.00", desk.text("/")) == pytest.approx(before - order.value)


def test_the_plan_starts_from_the_mornings_changes_and_has_totals(desk):
    def share(**focus):
        return pd.read_csv(BytesIO(desk.client.get("/plan/share", params=focus).content))

    edit(desk, line_of(desk, "tea", "Acme"), 5000)
    assert share(supplier="Acme").query("sku == 'tea'").quantity.tolist() == [5000]
    shown = desk.text("/plan", supplier="Acme", category="Drinks")
    assert "Orders of 10,000 EUR" in shown
    assert "In all 10,000" in shown
    assert "Transfers in Transfers out" in shown
    assert set(share(supplier="Acme", category="Drinks").sku) == {"tea"}

    link = re.search(
        r'href="(/plan/share.+?)"', desk.client.get("/plan?supplier=Baker&location=South").text
    )
    rows = pd.read_csv(BytesIO(desk.client.get(unescape(link[1])).content))
    assert set(rows.location) == {"South"} < set(share(supplier="Baker").location)


def test_a_product_that_is_held_for_a_faulty_offer_is_worked_out_again_too(home):
    offers = pd.read_parquet(home.inputs / "offers.parquet")
    write_home(
        home.path,
        offers=offers.assign(lead_time_days=offers.lead_time_days.mask(offers.sku == "oil")),
    )
    run_night(home, MONDAY)
    desk = Desk(home)
    desk.post(
        "/line/add?sku=oil&location=Depot", supplier="Terra", quantity=7, unit_cost=2, why="Low."
    )
    assert "7 14.00" in desk.text("/products", q="oil depot")


def test_pages_say_which_changes_they_do_not_show_yet(desk, monkeypatch):
    monkeypatch.setattr(background, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(background, "GLANCE_SECONDS", 0)
    monkeypatch.setattr(background, "start", lambda _: None)
    edit(desk, line_of(desk, "tea", "Acme"), 5000)
    assert "changed products (1) are still the night's" in desk.text("/products")
    assert desk.client.get("/plan/share?supplier=Acme").status_code == 409
    assert all("data-reloads" in desk.client.get(each).text for each in ("/plan", "/rerun"))
    assert "With today's 5,0" in desk.text("/line", sku="tea", location="Depot")
    assert "still the night's" not in desk.text("/products")


def test_an_approval_has_no_figure_worked_out_again(desk):
    edit(desk, line := line_of(desk, "tea", "Acme"), 5000)
    with desk.site.book.read() as book:
        before = desk.site.results(book).revisions
    assert desk.post("/approve", order_id=line.order_id).status_code == 200
    with desk.site.book.read() as book:
        assert desk.site.results(book).revisions == before != []


def test_a_buyer_asks_for_a_day_and_tries_a_price_in_the_browser(desk, page, site):
    page.goto(site + "/line?sku=oil&location=Depot")
    page.get_by_label("Units", exact=True).fill("60")
    expect(page.locator(".quote")).to_contain_text("arriving Sat 6 Jun")
    page.get_by_label("Ask for delivery on").fill(str(on(2)))
    expect(page.locator(".quote")).to_contain_text("arriving Wed 3 Jun")
    expect(page.locator("#stock")).to_contain_text("With today's 60")
    page.get_by_placeholder("A customer's order").fill("They can come early.")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Added a line of 60")
    assert line_of(desk, "oil", "Terra").expected_on == on(2)

    page.goto(site + "/line?sku=jam&location=North")
    page.get_by_label("Price", exact=True).fill("7.25")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#prices")).to_contain_text("7.25 extrapolated")
