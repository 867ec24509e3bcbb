"""Exports that can be read, but that no order may come from."""

import re
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from nightfill.cli.confirm import confirm
from nightfill.cli.home import check
from nightfill.data.quality.review import find_issues
from nightfill.data.terms import read_terms
from nightfill.runtime.held_lines import held_by
from nightfill.settings import load_settings
from tests.data.shelf import DAY
from tests.support.homes import read_orders, run_night, write_home

SKUS = [f"A{number:02}" for number in range(40)]
CUT = tuple(SKUS[30:])


def on(days):
    return DAY + timedelta(days)


def count(day, on_hand=None, skus=SKUS, location="North"):
    on_hand = 400 - 5 * (day + 2) if on_hand is None else on_hand
    return pd.DataFrame({"sku": skus, "location": location, "date": on(day), "on_hand": on_hand})


def offers(unit_cost=2.5, **more):
    terms = {"supplier": "Acme", "unit_cost": unit_cost, "lead_time_days": 7}
    return pd.DataFrame({"sku": SKUS, **terms, **more})


def write(shelf, *counts, price=5.0, **tables):
    days = pd.DataFrame({"date": [on(day) for day in range(-60, 5)]})
    sales = pd.DataFrame({"sku": SKUS, "location": "North"}).merge(days, how="cross")
    given = {
        "sales": sales.assign(quantity=5, price=price),
        "stock": pd.concat(counts or [count(-1)]),
        "offers": offers(),
    }
    return write_home(shelf.home.path, **given | tables)


def issues(shelf, day=0):
    return find_issues(shelf.ingest(on(day)).view, load_settings(shelf.home), on(day))


def held(shelf, day=0):
    return [(issue.kind, issue.skus) for issue in issues(shelf, day) if issue.holds]


def lower(rows, column="sku"):
    return rows.assign(**{column: rows[column].str.lower()})


def purchases(**columns):
    line = {"order_id": "P1", "supplier": "Acme", "location": "North", "ordered_on": on(-9)}
    return pd.DataFrame({"sku": SKUS, "quantity": 400, **line, **columns})


BROKEN_COUNTS = {
    "cut after 30 of 40 rows": (count(-1)[:30], [("lost_stock", CUT)]),
    "the last row lost": (count(-1)[:-1], [("lost_stock", ("A39",))]),
    "all zeros": (count(-1, 0), [("lost_stock", tuple(SKUS))]),
    "in cases of 12": (count(-1, 395 / 12), [("lost_stock", tuple(SKUS))]),
    "in lower case": (lower(count(-1)), [("misspelt", tuple(SKUS))]),
    "the location in lower case": (lower(count(-1), "location"), [("misspelt", None)]),
    "loaded twice": (pd.concat([count(-1)] * 2), [("doubled_stock", None)]),
}


@pytest.mark.parametrize(("broken", "expected"), BROKEN_COUNTS.values(), ids=BROKEN_COUNTS)
def test_a_broken_count_is_one_doubt_until_it_is_mended(shelf, broken, expected):
    write(shelf, count(-2), broken)
    assert held(shelf) == expected
    write(shelf, count(-2), count(-1))
    assert not issues(shelf)


def test_a_second_delivery_like_the_first_is_no_count_loaded_twice(shelf):
    write(shelf, count(-2), count(-1, 790, SKUS[:-1]), count(-1, 395, SKUS[-1:]))
    assert not issues(shelf)


def test_the_doubts_do_not_depend_on_the_shards(shelf, monkeypatch):
    write(shelf, count(-2), count(-1)[:30], offers=offers([250] * 5 + [2.5] * 35))
    whole = issues(shelf)
    monkeypatch.setattr("nightfill.data.quality.review._SERIES_IN_SHARD", 2)
    assert issues(shelf) == whole


def test_a_second_broken_count_does_not_vouch_for_the_first(shelf):
    write(shelf, count(-2), count(-1)[:30], count(0)[:30], count(1)[:30], count(2))
    assert [held(shelf, day) for day in range(4)] == [[("lost_stock", CUT)]] * 3 + [[]]


def test_a_delivery_that_the_count_lacks_is_lost_stock(shelf):
    received = purchases(received=400, received_on=on(-1))
    write(shelf, count(-2, 0), count(-1)[:30], purchase_orders=received)
    assert held(shelf) == [("lost_stock", CUT)]


def test_a_delisted_range_is_confirmed_once(shelf):
    write(shelf, count(-2), *(count(day)[:30] for day in range(-1, 3)))
    shelf.confirm(issues(shelf))
    assert not any(issues(shelf, day) for day in range(4))


SOUND_COUNTS = {
    "sold out": ([count(-2, 5), count(-1, 0)[:1]], {}),
    "one that had 6 has no row": ([count(-2, [400] * 39 + [6]), count(-1)[:-1]], {}),
    "one is written off": ([count(-2), count(-1, [395] * 39 + [0])], {}),
    "a delivery that is not listed": ([count(-2), count(-1, 2000)], {}),
    "a count that never moves": ([count(-2, 1e6), count(-1, 1e6)], {}),
    "discontinued": (
        [count(-2), count(-1)[:30]],
        {"products": pd.DataFrame({"sku": SKUS, "discontinued_on": [None] * 30 + [on(-1)] * 10})},
    ),
    "spoiled": (
        [count(-2), count(-1, 0)],
        {"products": pd.DataFrame({"sku": SKUS, "shelf_life_days": 3})},
    ),
    "thrown away every other day": ([count(day, 30 * (day % 2 == 0)) for day in range(-8, 0)], {}),
    "sent to another location": (
        [count(-2), count(-1)[:30]],
        {
            "transfers": pd.DataFrame(
                {"sku": CUT, "source": "North", "location": "South", "shipped_on": on(-1)}
            ).assign(quantity=395)
        },
    ),
}


@pytest.mark.parametrize(("counts", "tables"), SOUND_COUNTS.values(), ids=SOUND_COUNTS)
def test_a_count_that_has_an_explanation_holds_nothing(shelf, counts, tables):
    write(shelf, *counts, **tables)
    assert not held(shelf)


@pytest.mark.parametrize("seed", range(3))
def test_stock_that_follows_sales_and_unlisted_deliveries_is_never_doubted(shelf, seed):
    random, on_hand, counts, sales = np.random.default_rng(seed), np.zeros(40), [], []
    for day in range(-30, 0):
        on_hand += random.integers(0, 200, 40) * (random.random(40) < 0.1)
        sold = np.minimum(on_hand, random.negative_binomial(0.3, 0.02, 40))
        on_hand -= sold
        counts.append(count(day, on_hand.copy()).query("on_hand > 0"))
        sales.append(count(day, sold).rename(columns={"on_hand": "quantity"}))
    write(shelf, *counts, sales=pd.concat(sales))
    assert not any(held(shelf, day) for day in (-20, -10, 0))


@pytest.mark.parametrize(
    "tables",
    [
        {"stock": lower(count(-1))},
        {"purchase_orders": lower(purchases())},
        {"purchase_orders": lower(purchases(), "location")},
        {"suppliers": pd.DataFrame({"supplier": ["ACME"], "order_days": "Mon"})},
    ],
    ids=["a count", "open orders", "their location", "a supplier"],
)
def test_another_spelling_is_doubted_on_the_first_night(shelf, tables):
    write(shelf, **tables)
    assert [issue.kind for issue in issues(shelf)] == ["misspelt"]
    shelf.confirm(issues(shelf))
    assert not held(shelf, 1)


@pytest.mark.parametrize(
    ("unit_cost", "kinds"), [(5, []), (6, ["no_margin"]), (250, ["doubtful_cost"])]
)
def test_only_a_cost_far_above_the_price_holds_its_line(shelf, unit_cost, kinds):
    write(shelf, offers=offers(unit_cost))
    assert [issue.kind for issue in issues(shelf)] == kinds
    assert bool(held(shelf)) == (unit_cost == 250)


@pytest.mark.parametrize("price", [5.0, np.nan], ids=["with prices", "without"])
def test_a_price_list_in_cents_is_one_doubt_until_it_is_mended(shelf, price):
    found = []
    for day, unit_cost in enumerate([2.5, 250, 250, 260, 2.6]):
        write(shelf, price=price, offers=offers(unit_cost))
        found.append(held(shelf, day))
    assert found == [[], *[[("doubtful_cost", tuple(SKUS))]] * 3, []]


def test_a_confirmed_cost_holds_until_it_changes(shelf):
    write(shelf, offers=offers(30))
    shelf.confirm(issues(shelf))
    assert not issues(shelf, 400)
    write(shelf, offers=offers([40] + [30] * 39))
    assert held(shelf) == [("doubtful_cost", ("A00",))]


def test_what_check_doubts_can_be_confirmed_before_the_first_night(shelf, capsys):
    home = write(shelf, offers=offers(250))
    check(home, DAY)
    confirm(re.findall(r"confirm (\w+)", capsys.readouterr().out), home, DAY)
    check(home, DAY)
    assert capsys.readouterr().out.endswith("The inputs are in order.\n")


def test_a_cut_count_also_holds_the_bare_shelves_that_it_lacks(shelf):
    before = count(-2, [400] * 39 + [0])
    write(shelf, before, count(-1)[:30])
    assert held(shelf) == [("lost_stock", CUT)]
    write(shelf, before, count(-1)[:30], count(0)[:39])
    assert held(shelf, 1) == []


def test_a_cut_that_one_large_loss_reveals_holds_the_small_stocks_that_it_drops(shelf):
    before = count(-2)
    before.loc[before.sku.isin(["A37", "A38"]), "on_hand"] = 6
    write(shelf, before, count(-1)[:37])
    assert held(shelf) == [("lost_stock", ("A37", "A38", "A39"))]


def test_a_miscased_count_leaves_no_doubt_once_the_next_is_spelled_right(shelf):
    write(shelf, count(-3), lower(count(-2)), count(-1))
    assert held(shelf) == []


def test_a_location_with_two_spellings_is_held_under_both(shelf):
    write(shelf, count(-2), lower(count(-1), "location"))
    terms = read_terms(shelf.ingest().view, load_settings(shelf.home))
    series = pd.DataFrame({"sku": "A00", "location": ["North", "north", "South"]})
    assert held_by(issues(shelf), terms, series).tolist() == [[True, True, False]]


def test_a_night_orders_nothing_from_data_in_doubt_until_it_is_confirmed(shelf):
    costs = offers([250] * 5 + [2.5] * 35)
    home = write(shelf, count(-2, 25), count(-1, 20)[:30], offers=costs)
    run = run_night(home, DAY)
    assert sorted(read_orders(run).sku) == SKUS[5:30]
    exceptions = pd.read_parquet(run.outputs / "exceptions.parquet").set_index("kind")
    assert exceptions.money_at_risk["lost_stock"] > 0
    codes = exceptions.message.str.extract(r"confirm (\w+)")[0].dropna()
    assert sorted(codes.index) == ["doubtful_cost", "lost_stock"]
    confirm([codes["lost_stock"]], home)
    assert sorted(read_orders(run_night(home, DAY)).sku) == SKUS[5:]
