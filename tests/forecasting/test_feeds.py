import numpy as np
import pandas as pd
import pytest

from nightfill.errors import InputError, NightfillError
from nightfill.jobs.check import SHOP
from tests.forecasting.shop import daily, day, forecast_night, poisson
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


def test_a_date_before_the_first_sale_is_refused(tmp_path):
    with pytest.raises(InputError, match="no sales from"):
        check(tmp_path, sales=pd.DataFrame({"sku": ["tea"], "date": day(0), "quantity": 1}))
