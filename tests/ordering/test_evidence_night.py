"""The sales and the plans that a real night hands to the guard."""

import pandas as pd
import pytest

from nightfill.orderbook import editing
from nightfill.orderbook.book import OrderBook
from tests.ordering.shop import MONDAY, on, table
from tests.support.homes import run_night, write_home

STEADY = ["plain", "promoted", "cut", "was_cheap", "grows", "overridden", "refunded"]
LIMIT = 5 * 14 + 7 + 3


@pytest.fixture(scope="module")
def decisions(tmp_path_factory):
    """Each product sells one a day, and the old one until its successor took over."""
    sales = [
        *({"sku": sku, "date": day} for sku in STEADY for day in range(-400, 0)),
        *({"sku": "old" if day < -10 else "new", "date": day} for day in range(-400, 0)),
    ]
    sales = [
        {"quantity": 1, "price": 2 if (row["sku"], row["date"]) == ("was_cheap", -1) else 20} | row
        for row in sales
    ]
    sales += [{"sku": "refunded", "date": -9, "quantity": 100}]
    sales += [{"sku": "refunded", "date": -8, "quantity": -100}]
    rows = {
        "sales": sales,
        "stock": [{"sku": "plain", "on_hand": 0}],
        "offers": [{"sku": sku, "lead_time_days": 2} for sku in [*STEADY, "new", "launch"]],
        "products": [
            {"sku": "new", "replaces": "old"},
            {"sku": "grows", "category": "Up"},
            {"sku": "launch", "launched_on": 2, "price": 20},
        ],
        "promotions": [{"sku": "promoted", "starts_on": 2, "ends_on": 8}],
        "prices": [{"sku": "cut", "date": day, "price": p} for day, p in ((-400, 20), (2, 15))],
        "growth": [{"category": "Up", "starts_on": 0, "ends_on": 9, "growth": 1.0}],
    }
    home = write_home(tmp_path_factory.mktemp("shop"), **{n: table(n, r) for n, r in rows.items()})
    with OrderBook(home) as book, book.change("ana") as change:
        series = {"sku": "overridden", "location": ""}
        editing.override_forecast(change, series, on(2), on(2), 500, "A fair.")
    run = run_night(home, MONDAY)
    assert run.facts()["order"]["guarded"] == 0
    return pd.read_parquet(run.outputs / "decisions.parquet").set_index("sku")


@pytest.mark.parametrize("sku", ["plain", "new", "refunded"])
def test_the_evidence_is_net_of_returns_and_includes_a_predecessors(decisions, sku):
    sold = decisions.loc[sku, ["sold_28_days", "sold_91_days", "sold_last_year"]]
    assert sold.tolist() == [28, 91, 7]


def test_stated_plans_lift_the_limit_and_a_price_paid_does_not(decisions):
    limits = decisions.guard_limit

    assert limits["plain"] == limits["was_cheap"] == limits["refunded"] == LIMIT
    assert limits["promoted"] == limits["cut"] == LIMIT + 2 * 70
    assert limits["grows"] == LIMIT + 70
    assert limits["launch"] > LIMIT
    assert decisions.quantity["overridden"] >= 500
