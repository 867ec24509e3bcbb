"""Sales that come as weekly or monthly totals."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies

from nightfill.core.errors import StaleDataError
from nightfill.data.ingest.reading import Problems
from nightfill.data.quality.preflight import review
from nightfill.history.days import Days
from nightfill.history.periods import PeriodTotals, dealt_out, find_totals
from nightfill.runtime.artifacts import SHOP
from nightfill.runtime.data_arrival import has_arrived
from nightfill.settings import load_settings
from tests.forecasting.shop import TODAY, daily, day, forecast_night, forecast_of, poisson
from tests.support.homes import read_orders, run_night, write_home

DAYS = Days(TODAY, 500, 0)
SKUS = [f"s{number}" for number in range(8)]
CHECK = ["ingest", "check"]


def spans(dates, units=100):
    sellers = DAYS.dates.isin(pd.to_datetime(dates)).astype(float)
    totals = find_totals(sellers, sellers * units, DAYS)
    if totals is None:
        return None
    whole = totals.within(DAYS.past)
    return f"{DAYS.dates[whole.start[-1]]:%m-%d}", f"{DAYS.dates[whole.stop[-1] - 1]:%m-%d}"


def every(frequency, end="2026-06-14"):
    return list(pd.date_range(DAYS.first, end, freq=frequency))


@pytest.mark.parametrize(
    ("dates", "last_period"),
    [
        (every("ME"), ("05-01", "05-31")),
        (every("MS"), ("05-01", "05-31")),
        (every("BME"), ("05-01", "05-31")),
        (every("ME")[-2:], ("05-01", "05-31")),
        (every("QE"), ("01-01", "03-31")),
        (every("W-MON"), ("06-08", "06-14")),
        (every("W-SUN"), ("06-08", "06-14")),
        (every("W-FRI"), ("06-06", "06-12")),
        (every("2W-SUN")[::-1], ("05-25", "06-07")),
        ([*every("ME"), "2025-09-17", "2026-06-13"], ("05-01", "05-31")),
        (
            [*every("MS", "2026-03-01"), *pd.date_range("2026-03-01", "2026-06-14")],
            ("02-01", "02-28"),
        ),
        (every("D"), None),
        (every("B"), None),
        (every("W-MON") + every("W-THU"), None),
    ],
)
def test_totals_are_recognised_by_their_dates(dates, last_period):
    assert spans(dates) == last_period


def test_a_shop_that_seldom_sells_is_hardly_ever_taken_for_totals():
    rng = np.random.default_rng(0)
    shops = [DAYS.dates[rng.random(DAYS.past) < rate] for rate in np.geomspace(0.01, 0.5, 200)]
    assert sum(spans(dates) is not None for dates in shops) <= 1


@given(
    strategies.lists(strategies.sampled_from([0, 1, 7, 900, -2, 0.25]), min_size=1, max_size=6),
    strategies.integers(0, 2**63),
)
def test_dealing_keeps_each_total_and_gives_a_closed_day_nothing(totals, seed):
    start = 7 * np.arange(len(totals))
    sold, chance = np.zeros((1, 7 * len(totals)), np.float32), np.ones((1, 7 * len(totals)))
    sold[0, start], chance[0, 2::7] = totals, 0
    dealt = dealt_out(
        sold, chance, PeriodTotals(start, start + 7, is_current=True), np.array([seed])
    )
    assert dealt.reshape(-1, 7).sum(axis=1) == pytest.approx(totals, abs=1e-3)
    assert not dealt[0, 2::7].any()
    assert not ((dealt > 0) & (dealt < 0.002)).any()
    assert 0.25 in totals or (dealt == dealt.round()).all()


def totals(frequency, until=TODAY, **how):
    """Return the totals of the periods that ended before `until`, at 5 a day for each sku."""
    sales = pd.concat(daily(sku, poisson(5, 730, seed)) for seed, sku in enumerate(SKUS))
    periods = sales.date.dt.to_period(frequency)
    sales = sales.assign(date=periods.dt.to_timestamp(**how).dt.normalize())
    is_whole = (periods > periods.min()) & (periods.dt.end_time < pd.Timestamp(until))
    return sales[is_whole].groupby(["sku", "location", "date"], as_index=False).sum()


def shop(path, sales, lead_time_days=9, on_hand=20, counted_on=day(-1), **tables):  # noqa: B008
    skus = pd.DataFrame({"sku": SKUS})
    return write_home(
        path,
        sales=sales.assign(price=10),
        stock=skus.assign(date=counted_on, on_hand=on_hand),
        offers=skus.assign(supplier="Acme", unit_cost=5, lead_time_days=lead_time_days),
        **tables,
    )


@pytest.mark.parametrize("how", ["start", "end"])
@pytest.mark.parametrize("frequency", ["M", "W"])
def test_totals_are_forecast_as_daily_demand_without_a_setting(tmp_path, frequency, how):
    run = forecast_night(shop(tmp_path, totals(frequency, how=how)))
    means = np.array([forecast_of(run, sku)[:28] for sku in SKUS])
    assert means.mean() == pytest.approx(5, rel=0.1)
    assert 3 < means.min() < means.max() < 7.5
    assert run.facts()["check"]["warnings"] == []


def test_weekly_totals_stay_on_their_day_where_every_lead_time_is_whole_weeks(tmp_path):
    home = shop(tmp_path, totals("W"), lead_time_days=14)
    run = forecast_night(home, date(2026, 6, 17))
    thursday_on = forecast_of(run, "s0")[1:8]
    assert (thursday_on.argmax(), thursday_on.sum()) == (4, pytest.approx(35, rel=0.2))
    assert run.facts()["check"]["warnings"] == []


def test_a_stall_that_opens_one_day_a_week_has_no_totals(tmp_path):
    stall = pd.DataFrame({"location": ["A"], "open_days": "Mon"})
    run = forecast_night(shop(tmp_path, totals("W"), locations=stall), jobs=CHECK)
    assert not SHOP.load(run).periods.covered.any()


def test_a_month_that_is_lost_or_has_not_ended_is_no_lack_of_demand(tmp_path):
    sales = totals("M", until=date(2026, 7, 1))
    run = forecast_night(shop(tmp_path, sales[sales.date != "2026-04-01"]), jobs=CHECK)
    found = SHOP.load(run)
    missing = found.days.dates[: found.days.past][found.missing[0]]
    assert missing.month.value_counts().to_dict() == {4: 30, 6: 14}


def test_totals_are_stale_only_when_the_next_is_over_two_weeks_late(tmp_path):
    home = shop(tmp_path, totals("M", until=date(2026, 5, 1), how="end"))
    assert not SHOP.load(forecast_night(home, jobs=CHECK)).stale.any()
    assert has_arrived(home, forecast_night(home, jobs=[]).settings, TODAY)
    with pytest.raises(StaleDataError):
        forecast_night(home, date(2026, 6, 19), jobs=CHECK)


@pytest.mark.parametrize(("on_hand", "left"), [(200, 130), (20, 0)])
def test_a_count_at_the_months_end_is_brought_forward_by_the_forecast(tmp_path, on_hand, left):
    home = shop(tmp_path, totals("M", how="end"), on_hand=on_hand, counted_on=day(-15))
    run = run_night(home, TODAY)
    positions = pd.read_parquet(run.outputs / "decisions.parquet").position
    assert positions.mean() == pytest.approx(left, rel=0.1)
    assert len(read_orders(run)) == (0 if left else len(SKUS))


@pytest.mark.parametrize("counted", ["D", "period"])
@pytest.mark.parametrize("how", ["start", "end"])
@pytest.mark.parametrize(("frequency", "lead_time_days"), [("M", 9), ("W", 9), ("W", 7)])
def test_a_shop_that_sells_out_between_its_totals_raises_no_alarm(
    tmp_path, frequency, lead_time_days, how, counted
):
    days = pd.date_range(end=day(-1), periods=90)
    on_hand = pd.DataFrame({"date": days, "on_hand": 5 * (-np.arange(90) % 40)})
    if counted == "period":
        on_hand = on_hand[days.to_period(frequency).end_time.normalize() == days]
    for today in (date(2026, 6, 2), date(2026, 6, 7), date(2026, 6, 11)):
        home = shop(tmp_path, totals(frequency, today, how=how), lead_time_days)
        stock = pd.DataFrame({"sku": SKUS}).merge(on_hand, how="cross")
        write_home(tmp_path, stock=stock[stock.date.dt.date < today])
        found = review(home, load_settings(home), today, Problems())
        assert (found.issues, found.warnings) == ([], []), today
