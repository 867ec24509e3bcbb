"""Windows, cases, errors and the decomposition."""

from datetime import date, timedelta
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfill.core.errors import InputError
from nightfill.evaluation.actuals import Observed
from nightfill.evaluation.compare.cases import Cases, filled, make_cases
from nightfill.evaluation.compare.decomposition import decompose
from nightfill.evaluation.compare.options import Per
from nightfill.evaluation.compare.scores import error_sums
from nightfill.evaluation.windows import plan_windows
from nightfill.history.feeds import add_tallies
from nightfill.models.metrics import metrics

LAST = date(2026, 6, 14)


def windows(known_days, **options):
    return plan_windows(LAST - timedelta(known_days - 1), LAST, 5, **options)


def cases_of(per, past, sold, seen=None, forecast=None, first=0):
    past, sold = np.array(past, float), np.array(sold, float)
    number = first + np.arange(len(past))
    series = pd.DataFrame({"sku": number // 2, "location": number % 2, "category": number // 4})
    after = Observed(sold, sold >= 0 if seen is None else np.array(seen, bool))
    forecast = sold if forecast is None else np.array(forecast, float)
    return make_cases(series.astype(str), per.columns, Observed(past, past >= 0), after, forecast)


def test_the_windows_lie_back_to_back_and_end_on_the_last_day():
    assert windows(400).origins == [LAST - timedelta(days) for days in (139, 111, 83, 55, 27)]


@pytest.mark.parametrize(("known_days", "days"), [(168, 28), (167, 14), (97, 7), (63, 7)])
def test_a_short_history_gets_shorter_windows(known_days, days):
    assert windows(known_days).days == days


@pytest.mark.parametrize(
    ("known_days", "options", "message"),
    [
        (62, {}, "need 63"),
        (100, {"period_days": 28}, "need 168.*shorter --by"),
        (400, {"period_days": 7, "horizon_days": 10}, "multiple of 7"),
    ],
)
def test_windows_that_do_not_fit_are_refused(known_days, options, message):
    with pytest.raises(InputError, match=message):
        windows(known_days, **options)


def test_a_stock_out_in_the_past_is_filled_in_and_the_time_before_a_launch_is_not():
    sold, seen = np.array([[0, 2, 4, 0, 9, 0.0]]), np.array([[0, 1, 1, 0, 0, 1]], bool)
    assert filled(Observed(sold, seen)).tolist() == [[0, 2, 4, 3, 9, 0]]


def test_a_day_that_was_not_seen_counts_for_no_method():
    cases = cases_of(Per.SERIES, [[1, 1]], [[3, 0, 0, 0]], [[1, 0, 0, 0]], [[4, 9, 9, 9]])
    forecasts = {"benchmark": cases.as_seen(np.array([[1, 9, 9, 9.0]])), "own": cases.nightfill}
    sums = error_sums(cases, forecasts, 2, LAST).sort_index().xs(("all", ""))
    assert sums[["cases", "error"]].T.to_dict("list") == {"benchmark": [1, -2], "own": [1, 1]}


def test_a_forecast_of_a_total_is_cut_by_the_share_of_what_was_out_of_stock():
    cases = cases_of(Per.TOTAL, [[30, 30], [10, 10]], [[28, 31], [12, 0]], [[1, 1], [1, 0]])
    assert cases.actual.tolist() == [[40, 31]]
    assert cases.as_seen(np.array([[40, 40.0]]))[0] == pytest.approx([40, 30], abs=0.01)


def test_the_metrics_and_the_cuts_match_a_worked_example():
    cases = cases_of(Per.SERIES, [[1]], [[0, 4]], forecast=[[3, 0]])
    figures = metrics(error_sums(cases, {"own": cases.nightfill}, 1, LAST)).droplevel("method")
    overall = figures.loc["all", ""][["rmse", "mae", "wape", "bias"]]
    assert overall.tolist() == pytest.approx([12.5**0.5, 3.5, 1.75, -0.25])
    assert figures.mae["size"].to_dict() == {"0": 3, "10": 4}
    assert figures.mae["horizon"].to_dict() == {"1": 3, "2": 4}


def test_a_shard_without_cases_adds_nothing():
    full, empty = (cases_of(Per.SERIES, [[sold]], [[2]]) for sold in (1, 0))
    sums = [error_sums(each, {"own": each.nightfill}, 1, LAST) for each in (full, empty)]
    pd.testing.assert_frame_equal(add_tallies(*sums).sort_index(), sums[0].sort_index())


@settings(max_examples=25)
@given(st.sampled_from(Per), st.integers(0, 12), st.integers(0, 99))
def test_the_cases_do_not_depend_on_where_the_shards_are_cut(per, cut, seed):
    past, sold = np.random.default_rng(seed).exponential(size=(2, 12, 5)).round(3)
    parts = [
        cases_of(per, past[cut:], sold[cut:], first=cut),
        cases_of(per, past[:cut], sold[:cut]),
    ]
    merged, whole = reduce(Cases.merged, parts), cases_of(per, past, sold)
    assert len(whole) == {"series": 12, "product": 6, "category": 3, "total": 1}[per]
    assert all(map(np.array_equal, vars(merged).values(), vars(whole).values()))


def test_the_decomposition_recovers_a_trend_and_both_seasons():
    day = np.arange(4 * 364)
    trend, weekly = 500 + 0.1 * day, 30.0 * (day % 7 - 3)
    yearly = 100 * np.sin(2 * np.pi * day / 364)
    parts = decompose(pd.Series(trend + yearly + weekly))
    inside = slice(182, -182)
    assert parts.trend.to_numpy()[inside] == pytest.approx(trend[inside], abs=1)
    assert parts.weekly.to_numpy() == pytest.approx(weekly, abs=1)
    assert parts.yearly.to_numpy() == pytest.approx(yearly, abs=8)
    assert "yearly" not in decompose(parts.sold[:700])
