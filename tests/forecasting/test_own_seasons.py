"""Each product's own season: by date, by moving event, once seen, and not yet known."""

import numpy as np
import pandas as pd
import pytest

from nightfill.features.patterns.year_ago import year_ago_rates
from nightfill.history.off_season import off_season
from tests.forecasting.shop import daily, day, forecast_night, forecast_of, poisson
from tests.support.homes import write_home

DAYS = 790
PAST, AHEAD = (pd.date_range(day(first), periods=days) for first, days in ((-DAYS, DAYS), (0, 28)))
FAIR_ENDS = pd.to_datetime(["2024-07-21", "2025-06-20", "2026-07-05"])


def between(first, last):
    return lambda dates: (
        10.0 * ((dates.strftime("%m%d") >= first) & (dates.strftime("%m%d") <= last))
    )


def before_the_fair(dates):
    days = (FAIR_ENDS.to_numpy() - dates.to_numpy()[:, None]) / np.timedelta64(1, "D")
    return 15.0 * ((days >= 0) & (days < 14)).any(axis=1)


RATES = {
    "about to begin": between("0625", "0831"),
    "about to end": between("0401", "0621"),
    "long over": between("1101", "1231"),
    "just over": between("0201", "0510"),
    "for the fair": before_the_fair,
    "came and went": lambda dates: 10.0 * ((dates >= "2025-06-20") & (dates < "2025-08-20")),
    "faded": lambda dates: (dates >= "2025-06-20") * (1 + 40 * (dates < "2025-07-20")),
}


def background(days):
    return [daily(f"steady{n}", poisson(1 + n % 5, days, n)) for n in range(25)]


@pytest.fixture(scope="module", params=["one count", "daily counts"])
def run(request, tmp_path_factory):
    sales = [daily(sku, poisson(rate(PAST), DAYS)) for sku, rate in RATES.items()]
    held = slice(None) if request.param == "daily counts" else slice(-1, None)
    stock = [
        daily(sku, (10 * rate(PAST))[held], "on_hand", keep_zeros=True)
        for sku, rate in RATES.items()
    ]
    home = write_home(
        tmp_path_factory.mktemp("seasons"),
        sales=pd.concat(sales + background(DAYS)),
        stock=pd.concat(stock),
        events=pd.DataFrame({"date": FAIR_ENDS, "name": "Fair"}),
    )
    return forecast_night(home)


@pytest.mark.parametrize("sku", ["about to begin", "for the fair"])
def test_a_season_seen_twice_is_forecast_on_its_days(run, sku):
    truth, forecast = RATES[sku](AHEAD), forecast_of(run, sku)
    assert forecast[truth > 0].mean() == pytest.approx(truth.max(), rel=0.25)
    assert forecast[:5].sum() < 5


@pytest.mark.parametrize("sku", ["about to end", "long over", "just over"])
def test_nothing_is_forecast_out_of_season_even_from_an_empty_shelf(run, sku):
    assert forecast_of(run, sku)[14:].mean() < 0.5


def test_last_years_launch_is_not_taken_for_a_season(run):
    assert forecast_of(run, "faded").mean() == pytest.approx(1, abs=0.5)
    assert forecast_of(run, "came and went").mean() < 2


def test_a_known_season_raises_no_warning(run):
    assert not run.facts()["history"]["warnings"]


def test_an_unknown_season_is_said_and_widens_the_spread(tmp_path):
    def width(night):
        demand = pd.read_parquet(night.outputs / "demand.parquet")
        rows = demand[(demand.horizon_days == 28) & demand.sku.str.startswith("steady")]
        return ((rows.q95 - rows.q05) / rows["mean"]).mean()

    young, old = (
        forecast_night(write_home(tmp_path / str(days), sales=pd.concat(background(days))))
        for days in (360, 400)
    )
    [warning] = young.facts()["history"]["warnings"]
    assert warning.startswith("The season is unknown: the history has 360 days")
    assert width(young) > 1.1 * width(old)


@pytest.mark.parametrize(
    ("silences", "resting"),
    [
        ([(100, 250), (470, 610)], [True, True]),
        ([(100, 250), (470, 720)], [False, False]),
        ([(100, 130), (465, 495)], [False, False]),
        ([(400, 600), (770, DAYS)], [False, True]),
        ([(300, DAYS)], [False]),
    ],
)
def test_a_silence_is_an_off_season_if_another_mirrors_it_a_year_apart(silences, resting):
    selling = np.ones((1, DAYS), bool)
    for start, end in silences:
        selling[0, start:end] = False
    marked = off_season(selling, np.zeros(1, int))[0]
    assert [marked[start:end].all() for start, end in silences] == resting
    assert not (marked & selling[0]).any()


@pytest.mark.parametrize("seed", range(3))
def test_chance_is_smoothed_out_of_last_year_and_a_sharp_peak_is_kept(seed):
    dates, rate = PAST[-400:].append(AHEAD), np.full(400, 8.0)
    rate[45] = 200
    sold = np.random.default_rng(seed).poisson(rate)[None].astype(float)
    ones, no_events = np.ones((1, len(dates))), np.zeros((len(dates), 0), bool)
    [ahead] = year_ago_rates(sold, 8 * ones[:, :400], ones, dates, no_events)[:, 400:]
    assert ahead[10] == pytest.approx(25, rel=0.2)
    assert ahead[15:].std() < 0.4
