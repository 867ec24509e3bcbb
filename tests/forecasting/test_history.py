"""What must not teach false demand. One shop holds every case, too few to train models on."""

import numpy as np
import pandas as pd
import pytest

from nightfill.features.catalogue import LEVEL
from nightfill.features.kinds import Mean, Versus
from nightfill.features.signals import SALES
from nightfill.runtime.artifacts import HISTORY, OUTLOOK
from tests.forecasting.shop import daily, day, forecast_night, forecast_of, poisson
from tests.support.homes import write_home

DAYS = 140


def changed(values, days, to):
    values = np.array(values, float)
    values[days] = to
    return values


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    ten, two, last_weeks = np.full(DAYS, 10.0), np.full(DAYS, 2.0), slice(-21, None)
    promoted = np.isin(np.arange(DAYS) // 7, [3, 9, 15])
    sold = {
        "steady": poisson(20, DAYS),
        "stated out": changed(ten, last_weeks, 0),
        "counted out": changed(ten, last_weeks, 0),
        "silent, then back": changed(ten, slice(-28, -7), 0),
        "dead on the shelf": changed(ten, last_weeks, 0),
        "half days": changed(ten, last_weeks, 5),
        "bulk": changed(two, -3, 900),
        "only sale": changed(np.zeros(DAYS), -30, 6),
        "promoted": np.where(promoted, 30.0, 5.0),
        "feast": changed(two, -40, 30),
        "a best seller": np.full(DAYS, 500.0),
        "a newcomer": changed(np.zeros(DAYS), slice(-5, None), 4),
        "old model": changed(ten, slice(-3, None), 0),
        "new model": changed(np.zeros(DAYS), slice(-3, None), 10),
        "ranged late": changed(np.zeros(DAYS), slice(-7, None), 10),
        "first sale": changed(np.zeros(DAYS), -1, 1),
        "monthly": changed(np.zeros(DAYS), slice(-2, None, -30), 300),
        "weekly": changed(np.zeros(DAYS), slice(-2, None, -7), 70),
        "two bulks": changed(two, [-50, -48], 900),
        "returned": changed(two, -2, -5),
    }
    sales = [daily(sku, values) for sku, values in sold.items()]
    sales.append(daily("steady", changed(np.full(DAYS, 20.0), slice(-9, -5), 0), location="B"))
    stated = {"stated out": 0.0, "dead on the shelf": 1.0, "half days": 0.5}
    in_stock = [
        daily(sku, [share] * 21, "in_stock", keep_zeros=True) for sku, share in stated.items()
    ]
    held = [sku for sku in [*sold, "never sold"] if sku not in ("counted out", "stated out")]
    starts = [day(7 * week - DAYS) for week in (3, 9, 15, 21)]
    home = write_home(
        tmp_path_factory.mktemp("history"),
        sales=pd.concat(sales),
        availability=pd.concat(in_stock),
        stock=pd.DataFrame({"sku": held, "location": "A", "date": day(-1), "on_hand": 50}),
        events=pd.DataFrame({"date": [day(-40)], "name": "Feast"}),
        promotions=pd.DataFrame(
            {
                "sku": "promoted",
                "starts_on": starts,
                "ends_on": pd.Series(starts) + pd.Timedelta(days=6),
            }
        ),
        products=pd.DataFrame(
            {
                "sku": ["new model", "launch", "ranged late"],
                "replaces": ["old model", None, None],
                "launched_on": [day(-3), day(10), day(-1000)],
            }
        ),
    )
    return forecast_night(home)


@pytest.mark.parametrize("sku", ["stated out", "counted out", "silent, then back", "half days"])
def test_a_stock_out_is_not_a_lack_of_demand(run, sku):
    assert forecast_of(run, sku).mean() == pytest.approx(10, rel=0.12)


def test_what_is_in_stock_and_does_not_sell_has_lost_its_demand(run):
    assert forecast_of(run, "dead on the shelf").mean() < 4


@pytest.mark.parametrize("counted_days", [1, 120])
def test_a_shelf_found_empty_months_after_the_last_sale_revives_no_demand(tmp_path, counted_days):
    sold = {"ended": changed(np.zeros(300), slice(60), 10), "once": changed(np.zeros(300), 40, 23)}
    twins = [(f"{kind} {left}", units, left) for kind, units in sold.items() for left in (0, 5)]
    products = [*twins, ("tea", np.full(300, 10), 50)]
    sales = [daily(sku, units) for sku, units, _ in products]
    stock = [
        daily(sku, [left] * counted_days, "on_hand", keep_zeros=True) for sku, _, left in products
    ]
    run = forecast_night(write_home(tmp_path, sales=pd.concat(sales), stock=pd.concat(stock)))
    for kind in sold:
        empty, stocked = (forecast_of(run, f"{kind} {left}").mean() for left in (0, 5))
        assert empty == pytest.approx(stocked, rel=0.05)
        assert empty < 0.3


def test_a_missing_feed_is_not_a_lack_of_demand(run):
    assert forecast_of(run, "steady", "B").mean() == pytest.approx(20, rel=0.05)
    assert "of B are missing for 2026-06-08, 2026-06-09" in run.facts()["check"]["warnings"][0]


def test_one_bulk_sale_is_not_a_new_level(run):
    for sku in ("bulk", "two bulks"):
        assert forecast_of(run, sku).mean() == pytest.approx(2, rel=0.1)


def test_a_rare_large_buyer_is_not_forecast_from_the_last_visit(run):
    assert forecast_of(run, "monthly").mean() == pytest.approx(10, rel=0.35)


def test_a_first_sale_is_not_yet_a_daily_rate(run):
    assert 0 < forecast_of(run, "first sale").mean() < 0.3


def test_a_weekly_rhythm_is_not_noise(run):
    demand = pd.read_parquet(run.outputs / "demand.parquet")
    week = demand.query("sku == 'weekly' and horizon_days == 7").iloc[0]
    assert 40 < week.q05 < 70 < week.q95 < 120


def test_what_sold_only_before_the_history_read_is_forecast_as_zero(tmp_path):
    sales = pd.concat([daily("tea", np.full(60, 5)), daily("old", changed(np.zeros(60), 0, 3))])
    run = forecast_night(write_home(tmp_path, "[forecast]\nhistory_days = 40\n", sales=sales))
    assert list(forecast_of(run, "old")) == [0] * 28
    assert forecast_of(run, "tea") == pytest.approx(5, rel=0.05)


def test_negative_counts_hide_no_demand(tmp_path):
    sold = np.resize([0.0, 2.0], 60)
    stock = daily("tea", 11 - sold.cumsum(), "on_hand")
    run = forecast_night(write_home(tmp_path, sales=daily("tea", sold), stock=stock))
    assert forecast_of(run, "tea").mean() == pytest.approx(1, rel=0.15)


@pytest.mark.parametrize(("sku", "peak"), [("promoted", 30), ("feast", 30), ("only sale", 6)])
def test_a_promotion_a_holiday_and_an_only_sale_are_not_capped(run, sku, peak):
    history = HISTORY.load(run, 0)
    assert history.capped[history.panel.series.sku == sku].max() == peak


def test_a_planned_promotion_sells_like_the_last_ones(run):
    forecast = forecast_of(run, "promoted")
    assert forecast[:7].mean() == pytest.approx(5, rel=0.15)
    assert forecast[7:14].mean() == pytest.approx(30, rel=0.2)


def test_days_before_the_launch_do_not_lower_the_level(run):
    assert forecast_of(run, "a newcomer").mean() == pytest.approx(4, rel=0.1)
    assert forecast_of(run, "ranged late").mean() == pytest.approx(10, rel=0.1)


def test_no_series_sees_anothers_past(run):
    outlook = OUTLOOK.load(run, 0)
    skus = list(outlook.series.sku)
    lag = outlook.rows.column(Versus(Mean(SALES, 7, 7), LEVEL))
    assert skus.index("a newcomer") == skus.index("a best seller") + 1
    assert np.isnan(lag[skus.index("a newcomer")])
    assert lag[skus.index("a best seller")] == pytest.approx(0, abs=0.05)


def test_a_successor_inherits_the_history(run):
    history = HISTORY.load(run, 0)
    assert (history.panel.sold[history.panel.series.sku == "new model"][0] == 10).all()
    assert not forecast_of(run, "old model").any()


def test_successors_of_one_product_share_its_demand(tmp_path):
    replaces = {"old": "", "small": "old", "large": "old", "larger": "large"}
    products = pd.DataFrame({"sku": list(replaces), "replaces": list(replaces.values())})
    run = forecast_night(write_home(tmp_path, sales=daily("old", [9.0] * DAYS), products=products))
    for sku, share in {"old": 1, "small": 0.5, "large": 0.5, "larger": 0.5}.items():
        assert forecast_of(run, sku).mean() == pytest.approx(9 * share, rel=0.05)
    assert HISTORY.load(run, 0).panel.whole_units.all()


@pytest.mark.parametrize("hindrance", ["no offer", "discontinued", "delisted"])
def test_a_successor_that_cannot_be_stocked_leaves_the_other_all_demand(tmp_path, hindrance):
    ends = [pd.NaT, pd.NaT, day(-1) if hindrance == "discontinued" else pd.NaT]
    products = {
        "sku": ["old", "new", "dud"],
        "replaces": ["", "old", "old"],
        "discontinued_on": ends,
    }
    offered = ["new"] if hindrance == "no offer" else ["new", "dud"]
    home = write_home(
        tmp_path,
        sales=daily("old", [9.0] * DAYS),
        products=pd.DataFrame(products),
        offers=pd.DataFrame({"sku": offered, "supplier": "S", "unit_cost": 1, "lead_time_days": 1}),
        limits=pd.DataFrame({"sku": ["dud"], "max_stock": 0 if hindrance == "delisted" else 50}),
    )
    assert forecast_of(forecast_night(home), "new").mean() == pytest.approx(9, rel=0.05)


def test_a_return_is_no_negative_demand(run):
    assert 1.7 < forecast_of(run, "returned").mean() < 2


def test_what_never_sold_has_no_demand_unless_it_is_being_launched(run):
    assert not forecast_of(run, "never sold").any()
    for location in "AB":
        launch = forecast_of(run, "launch", location)
        assert not launch[:10].any()
        # Like a typical product, whatever the best seller sells.
        assert 1 < launch[10:].mean() < 10
