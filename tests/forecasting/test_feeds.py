import re

import numpy as np
import pandas as pd
import pytest

from nightfill.cli.confirm import confirm
from nightfill.core.errors import InputError, NightfillError
from nightfill.ordering.inventory.counts import latest_counts
from nightfill.runtime.artifacts import SHOP
from tests.forecasting.shop import TODAY, daily, day, forecast_night, poisson
from tests.support.homes import write_home


def check(path, settings=None, **tables):
    run = forecast_night(write_home(path, settings, **tables), jobs=["ingest", "check"])
    return SHOP.load(run), run.facts()["check"]["warnings"]


def ending_in_silence(days, rate=20.0, location="A"):
    return daily("tea", np.r_[np.full(60, rate), np.zeros(days)], location=location)


def busy(location):
    return pd.concat(daily(f"s{n}", poisson(3, 60, n), location=location) for n in range(60))


@pytest.mark.parametrize(("silent_days", "stale"), [(2, False), (3, True)])
def test_an_age_equal_to_the_limit_passes(tmp_path, silent_days, stale):
    sales = pd.concat([ending_in_silence(0), ending_in_silence(silent_days, location="B")])
    shop, _ = check(tmp_path, sales=sales)
    assert list(shop.sales_age_days) == [0, silent_days]
    assert list(shop.stale) == [False, stale]


@pytest.mark.parametrize(("sold_a_day", "stale"), [(0, False), (20, True)])
def test_a_silent_store_whose_stock_stays_is_shut_and_not_held(tmp_path, sold_a_day, stale):
    sales = pd.concat([ending_in_silence(0), ending_in_silence(8, location="B")])
    stock = daily("tea", 300.0 - sold_a_day * np.arange(10), "on_hand", location="B")
    shop, warnings = check(tmp_path, sales=sales, stock=stock)
    assert list(shop.stale) == [False, stale]
    assert "The sales of B are missing" in warnings[0]


@pytest.mark.parametrize(
    ("changes", "stale"),
    [([0, 50, 50, 50], False), ([0, -1, 0, 0], False), ([30, -20, 30, 30], True)],
    ids=["shut and restocked", "shut with a write-off", "trading and restocked"],
)
def test_deliveries_do_not_hide_a_dead_feed(tmp_path, changes, stale):
    sales = pd.concat([ending_in_silence(0), ending_in_silence(4, location="B")])
    stock = daily("tea", np.cumsum([300.0, *changes]), "on_hand", location="B")
    assert list(check(tmp_path, sales=sales, stock=stock)[0].stale) == [False, stale]


def test_the_night_fails_when_every_location_is_stale(tmp_path):
    with pytest.raises(NightfillError, match=r"missing for 2026-06-12.*\n.*up to 2026-06-14"):
        check(tmp_path, sales=ending_in_silence(3))


@pytest.mark.parametrize(
    "tables",
    [
        {"closures": pd.DataFrame({"location": "A", "starts_on": [day(-4)], "ends_on": day(-1)})},
        {"availability": daily("tea", np.ones(4), "in_stock")},
        {"stock": daily("tea", [0], "on_hand", keep_zeros=True)},
    ],
    ids=["closed", "availability speaks", "bare shelves"],
)
def test_a_closed_day_is_not_a_dead_feed(tmp_path, tables):
    shop, warnings = check(tmp_path, sales=ending_in_silence(4), **tables)
    assert not shop.missing.any()
    assert not warnings


def test_a_quiet_shop_may_have_empty_days(tmp_path):
    shop, _ = check(tmp_path, sales=daily("tea", np.r_[poisson(0.5, 60), np.zeros(6)]))
    assert not shop.missing.any()


def test_a_quiet_location_is_stale_once_its_silence_is_too_long_for_chance(tmp_path):
    sales = pd.concat([ending_in_silence(0), ending_in_silence(9, rate=2, location="B")])
    shop, _ = check(tmp_path, sales=sales)
    assert list(shop.sales_age_days) == [0, 9]


def test_a_weekday_that_never_sells_is_not_missing(tmp_path):
    sales = ending_in_silence(0)
    shop, _ = check(tmp_path, sales=sales[sales.date.dt.day_of_week < 4])
    assert not shop.missing.any()


@pytest.mark.parametrize("fault", ["half loaded", "loaded twice"])
def test_an_unsound_eve_holds_its_location_and_says_why(tmp_path, fault):
    sales = busy("B")
    eve = sales[sales.date == day(-1)]
    eve = eve.iloc[::2] if fault == "half loaded" else pd.concat([eve, eve])
    shop, warnings = check(tmp_path, sales=pd.concat([busy("A"), sales[sales.date < day(-1)], eve]))
    assert list(shop.stale) == [False, True]
    assert shop.missing.sum() == 1
    assert warnings == [f"The sales of B look {fault} for 2026-06-14. Its lines are held."]


def test_a_quiet_eve_holds_nothing_and_teaches_nothing(tmp_path):
    sales = busy("A")
    eve = sales[sales.date == day(-1)].iloc[::2].assign(quantity=1)
    shop, _ = check(tmp_path, sales=pd.concat([sales[sales.date < day(-1)], eve]))
    assert (shop.stale[0], shop.sales_age_days[0], shop.missing[0, -1]) == (False, 0, True)


def test_a_shutdown_between_holidays_ages_neither_the_sales_nor_the_count(tmp_path):
    sales = pd.DataFrame({"date": pd.date_range("2025-10-01", "2025-12-23"), "quantity": 20})
    home = write_home(tmp_path, '[shop]\ncountry = "GB"', sales=sales.assign(sku="tea"))
    morning = pd.Timestamp("2026-01-04").date()
    shop = SHOP.load(forecast_night(home, morning, jobs=["ingest", "check"]))
    counts = latest_counts(shop, morning, sales.tail(1).assign(location=""))
    assert (shop.sales_age_days[0], counts.age[0]) == (1, 1)


def test_a_shop_with_weekly_totals_needs_no_setting_in_mid_week(tmp_path):
    weeks = pd.DataFrame({"date": pd.date_range(end=day(-12), periods=20, freq="7D")})
    shop, _ = check(tmp_path, sales=weeks.assign(sku="tea", quantity=140))
    counts = latest_counts(shop, TODAY, pd.DataFrame({"location": [""], "date": day(-6)}))
    assert not shop.stale.any()
    assert counts.age[0] <= 2


def confirm_the_failure(home):
    with pytest.raises(NightfillError) as stop:
        forecast_night(home, jobs=["ingest", "check"])
    confirm(re.findall(r"confirm (\w+)", str(stop.value)), home)


def test_a_delisted_range_is_confirmed_once_and_becomes_the_usual(tmp_path):
    sales = busy("A")
    left = sales[(sales.date == day(-1)) & (sales.sku < "s35")]
    later = [left.assign(date=day(offset)) for offset in range(-1, 4)]
    home = write_home(tmp_path, sales=pd.concat([sales[sales.date < day(-1)], *later]))
    confirm_the_failure(home)
    for offset in (0, 1, 4):
        shop = SHOP.load(forecast_night(home, day(offset).date(), jobs=["ingest", "check"]))
        assert not shop.stale.any()
        assert not shop.missing.any()


def test_a_confirmed_silence_ages_again_from_that_day(tmp_path):
    home = write_home(tmp_path, sales=ending_in_silence(5))
    confirm_the_failure(home)
    shop = SHOP.load(forecast_night(home, day(2).date(), jobs=["ingest", "check"]))
    assert list(shop.sales_age_days) == [2]


def test_a_date_before_the_first_sale_is_refused(tmp_path):
    with pytest.raises(InputError, match="no sales from"):
        check(tmp_path, sales=pd.DataFrame({"sku": ["tea"], "date": day(0), "quantity": 1}))
