"""What is learned across products: promotions' side effects, launches, growth and seasons."""

import numpy as np
import pandas as pd
import pytest

from nightfill.history.days import Days
from nightfill.history.growth import planned_growth
from nightfill.runtime.artifacts import PATTERNS
from tests.forecasting.shop import TODAY, daily, day, forecast_night, forecast_of
from tests.support.homes import write_home

BASELINE_ONLY = '[forecast]\nmembers = ["smoothing"]\n[forecast.boosting]\ntrees = 1\n'
DAYS = 280


def sales_of(rates, seed=0, location="A"):
    random = np.random.default_rng(seed)
    return pd.concat(
        daily(sku, random.poisson(rate), location=location) for sku, rate in rates.items()
    )


def launch(level, days_ago):
    """Four times its level at first, halving the excess each week."""
    age = np.arange(DAYS) - (DAYS - days_ago)
    return (age >= 0) * level * (1 + 3 * 0.5 ** (age.clip(0) / 7))


@pytest.fixture(scope="module")
def promoted(tmp_path_factory):
    """Cola sells threefold on promotion and half the week after. Lemonade loses 30% meanwhile."""
    week = np.arange(DAYS) // 7
    on, after = week % 5 == 1, week % 5 == 2
    rates = {f"cola {k}": np.select([on, after], [60, 10], 20) for k in range(4)}
    rates |= {f"lemonade {k}": np.where(on, 14, 20) for k in range(4)}
    rates |= {"bread": np.full(DAYS, 50), "weekend cake": np.resize([5, 5, 5, 5, 5, 20, 20], DAYS)}
    starts = pd.Series([day(7 * number - DAYS) for number in range(1, 42, 5)])
    spells = pd.DataFrame({"starts_on": starts, "ends_on": starts + pd.Timedelta(days=6)})
    home = write_home(
        tmp_path_factory.mktemp("promoted"),
        BASELINE_ONLY,
        sales=sales_of(rates),
        promotions=pd.concat(spells.assign(sku=f"cola {k}") for k in range(4)),
        products=pd.DataFrame({"sku": list(rates), "category": ["drinks"] * 8 + ["bakery"] * 2}),
    )
    return forecast_night(home)


def weekly(run, sku, location="A"):
    return forecast_of(run, sku, location)[:28].reshape(4, 7).mean(axis=1)


def test_a_promotion_is_followed_by_a_dip(promoted):
    assert weekly(promoted, "cola 0") == pytest.approx([20, 60, 10, 20], rel=0.15)


def test_a_promotion_cannibalises_its_own_category_and_no_other(promoted):
    assert weekly(promoted, "lemonade 0") == pytest.approx([20, 14, 20, 20], rel=0.15)
    assert weekly(promoted, "bread") == pytest.approx(50, rel=0.08)


def test_a_product_keeps_its_own_weekdays(promoted):
    cake, bread = (forecast_of(promoted, sku)[:7] for sku in ("weekend cake", "bread"))
    assert cake[5:].mean() > 2.5 * cake[:5].mean()
    assert bread[5:].mean() == pytest.approx(bread[:5].mean(), rel=0.15)


@pytest.fixture(scope="module")
def launches(tmp_path_factory):
    """Games sell 400 / price a day once settled, and twice that in the town."""
    prices = {f"game {k}": (20, 40, 80)[k % 3] for k in range(24)}
    rates = {sku: launch(400 / price, 240 - 5 * k) for k, (sku, price) in enumerate(prices.items())}
    rates |= {"cable": np.full(DAYS, 30), "flop": launch(1, 10)}
    coming = {"cheap": 20, "dear": 80, "novelty": 40}
    products = pd.DataFrame({"price": prices | coming | {"flop": 20, "cable": 5}})
    products = products.reset_index(names="sku").assign(department="toys")
    products["category"] = products.sku.map({"cable": "parts", "novelty": "new"}).fillna("games")
    products["launched_on"] = np.where(products.sku.isin(coming), day(0), None)
    doubled = {sku: 2 * rate for sku, rate in rates.items()}
    home = write_home(
        tmp_path_factory.mktemp("launches"),
        BASELINE_ONLY,
        sales=pd.concat([sales_of(rates), sales_of(doubled, 1, "Town")]),
        products=products,
        locations=pd.DataFrame(
            {"location": ["A", "Town", "New"], "opened_on": [None, None, day(7)]}
        ),
    )
    return forecast_night(home)


@pytest.mark.parametrize(
    ("sku", "location", "level"), [("cheap", "A", 20), ("dear", "A", 5), ("dear", "Town", 10)]
)
def test_a_launch_follows_earlier_ones_of_its_price_and_place(launches, sku, location, level):
    expected = launch(level, 28)[-28:].reshape(4, 7).mean(axis=1)
    assert weekly(launches, sku, location) == pytest.approx(expected, rel=0.35)


def test_a_launch_gives_way_to_its_own_sales(launches):
    assert weekly(launches, "flop")[-1] == pytest.approx(1.1, rel=0.5)


def test_a_launch_is_less_certain_than_a_settled_product(launches):
    demand = pd.read_parquet(launches.outputs / "demand.parquet")
    month = demand.query("location == 'A' and horizon_days == 28").set_index("sku")
    width = (month.q95 - month.q05) / month["mean"]
    assert width["cheap"] > 1.5 * width["game 0"]


def test_a_new_category_starts_from_the_rest_of_the_shop(launches):
    assert 5 < weekly(launches, "novelty")[-1] < 30


def test_a_new_location_sells_like_the_others_from_its_opening(launches):
    weeks = weekly(launches, "cable", "New")
    assert weeks[0] == 0
    assert ((weeks[1:] > 30) & (weeks[1:] < 60)).all()


def test_a_shop_that_grows_tenfold_in_a_year_is_forecast_at_its_new_scale(tmp_path):
    size = 10 ** (np.arange(-420, 28) / 364)
    rates = {f"sku {k}": (10 + k) * size[:420] for k in range(40)}
    run = forecast_night(write_home(tmp_path, sales=sales_of(rates)))
    total = sum(forecast_of(run, sku)[:28].sum() for sku in rates)
    assert total == pytest.approx(sum(range(10, 50)) * size[420:].sum(), rel=0.05)


def test_a_growth_plan_holds_for_what_it_names_most_closely(tmp_path):
    skus = {"tea": "drinks", "rice": "food"}
    sales = [daily(sku, np.full(60, 10), location=at) for sku in skus for at in "AB"]
    plan = pd.DataFrame(
        {"category": ["drinks", None], "location": [None, "B"], "growth": [1.0, -0.5]}
    )
    home = write_home(
        tmp_path,
        sales=pd.concat(sales),
        products=pd.DataFrame({"sku": list(skus), "category": list(skus.values())}),
        growth=plan.assign(starts_on=day(0), ends_on=day(13)),
    )
    run = forecast_night(home)
    assert forecast_of(run, "tea", "B")[[6, 13, 27]] == pytest.approx([14.1, 20, 20], rel=0.02)
    assert forecast_of(run, "rice", "B")[27] == pytest.approx(5, rel=0.02)
    assert forecast_of(run, "rice", "A") == pytest.approx(10, rel=0.02)


def test_a_category_follows_the_shops_plan_once_its_own_has_ended():
    plan = pd.DataFrame(
        {
            "category": ["drinks", ""],
            "location": "",
            "starts_on": day(0),
            "ends_on": [day(1), day(3)],
            "growth": [0.0, 15.0],
        }
    )
    series = pd.DataFrame({"category": ["drinks", "food"], "location": "A"})
    size = planned_growth(plan, series, Days(TODAY, past=1, ahead=5))
    assert size == pytest.approx(np.array([[1, 1, 1, 2, 4, 4], [1, 2, 4, 8, 16, 16]]), rel=1e-5)


def test_a_short_history_takes_the_season_of_the_cluster_that_it_follows(tmp_path):
    days = np.arange(-740, 0)
    # One kind peaked two months ago and falls, the other bottomed out then and rises.
    wave = 0.8 * np.cos(2 * np.pi * (days + 70) / 364)
    rates = {f"spring {k}": 6 * np.exp(wave) for k in range(20)}
    rates |= {f"autumn {k}": 6 * np.exp(-wave) for k in range(20)}
    rates["young"] = 60 * np.exp(wave) * (days >= -220)
    home = write_home(tmp_path, BASELINE_ONLY, sales=sales_of(rates))
    run = forecast_night(home)

    members = PATTERNS.load(run).seasons.members
    kinds = members.groupby("cluster").sku.agg(lambda skus: skus.str[:6].nunique())
    assert len(kinds) >= 2
    assert (kinds == 1).all()
    true = 60 * np.exp(0.8 * np.cos(2 * np.pi * (np.array([3, 24]) + 70) / 364))
    young = weekly(run, "young")[[0, 3]]
    assert young[1] / young[0] == pytest.approx(true[1] / true[0], abs=0.08)
    page = (run.outputs / "seasons.html").read_text(encoding="utf-8")
    assert "Peak in April" in page or "Peak in March" in page
    assert "spring " in page
