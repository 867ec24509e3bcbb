"""A rerun with no new data proposes what the desk said it would, however lines are tied."""

import re
import shutil
from html import unescape
from urllib.parse import parse_qs

import pandas as pd
import pytest

from nightfill.home import Home
from nightfill.orderbook.editing import LINES
from tests.support.homes import run_night, write_home

TODAY = pd.Timestamp("2026-06-02")
EVE = TODAY - pd.Timedelta(days=1)
SUPPLIERS = {"tea": "Acme", "jam": "Acme", "oil": "Acme", "salt": "Bolt", "rice": "Cask"}
_ROW = r'(?s)<tr data-row>.*?href="/line\?(.*?)".*?<td>.*?</td>\s*<td>(.*?)<.*?<strong>(.*?)<'


def check_that_a_rerun_proposes_what_was_shown(desk, day):
    """Return the lines for which the desk announced another quantity."""
    with desk.site.book.read() as book:
        lines = book.frame(LINES).query("status == 'proposed'")
    key, announced = ["sku", "location", "supplier"], {}
    for link, supplier, units in re.findall(_ROW, desk.client.get("/rerun").text):
        (sku,), (location,) = parse_qs(unescape(link), keep_blank_values=True).values()
        announced[sku, location, unescape(supplier)] = float(units.replace(",", ""))
    shown = lines.groupby(key).proposed.sum().to_dict() | announced

    rerun = run_night(desk.site.home, day).outputs
    transfers = pd.read_parquet(rerun / "transfers.parquet").rename(columns={"source": "supplier"})
    proposed = pd.concat([pd.read_parquet(rerun / "orders.parquet"), transfers])
    wanted = {line: units for line, units in shown.items() if units}
    assert proposed.groupby(key).quantity.sum().to_dict() == pytest.approx(wanted, abs=0.05)
    assert "Nothing: it would propose what stands now" in desk.text("/rerun")
    return {sku for sku, _, _ in announced}


@pytest.fixture(scope="module")
def tied_night(tmp_path_factory):
    """Acme's order is topped up to its minimum, and the budget cuts what the others get."""
    skus = pd.DataFrame({"sku": list(SUPPLIERS)})
    days = pd.DataFrame({"date": pd.date_range(end=EVE, periods=60)})
    home = write_home(
        tmp_path_factory.mktemp("tied"),
        '[[budgets]]\namount = 1400\nperiod = "week"\n',
        sales=skus.merge(days, how="cross").assign(quantity=5, price=6),
        stock=skus.assign(date=EVE, on_hand=[25, 25, 25, 0, 0]),
        offers=skus.assign(supplier=list(SUPPLIERS.values()), unit_cost=[2, 2, 2, 5, 5]),
        suppliers=pd.DataFrame(
            {"supplier": ["Acme", "Bolt", "Cask"], "min_order_value": [250, 0, 0]}
        ).assign(lead_time_days=7),
    )
    run_night(home, TODAY)
    return home


@pytest.fixture
def home(tied_night, tmp_path):
    return Home(shutil.copytree(tied_night.path, tmp_path / "home"))


def test_a_lower_forecast_shows_which_other_products_would_fill_the_minimum(desk):
    period = {"starts_on": TODAY.date(), "ends_on": (TODAY + pd.Timedelta(days=90)).date()}
    desk.post("/line/override?sku=tea", daily_units=1, why="A rival opened.", **period)
    assert {"tea", "jam", "oil"} <= check_that_a_rerun_proposes_what_was_shown(desk, TODAY)


def test_a_raised_and_approved_line_shows_what_the_budget_would_take_from_others(desk):
    salt = desk.lines()["salt"]
    desk.post("/line/edit", line_id=salt.id, quantity=salt.quantity + 10, why="A fair.")
    desk.post("/approve", order_id=salt.order_id)
    assert "rice" in check_that_a_rerun_proposes_what_was_shown(desk, TODAY)
