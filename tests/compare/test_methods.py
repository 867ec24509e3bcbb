"""The benchmarks, on sales whose right forecast is known."""

from datetime import date

import numpy as np
import pytest

from nightfill.evaluation.compare.methods import METHODS, NIGHTFILL, installed, learners
from nightfill.evaluation.compare.methods.simple import TSB_SMOOTHING, simple_forecasts, tsb
from nightfill.evaluation.compare.methods.statistical import STATISTICAL, fit_each

MONDAY = date(2026, 6, 1)
WEEK = np.array([10, 10, 10, 10, 20, 40, 5.0])


def weekly_sales(units, weeks=30):
    return np.random.default_rng(0).poisson(np.tile(WEEK, (units, weeks))).astype(float)


def test_every_listed_method_exists_and_is_installed():
    simple = simple_forecasts(np.ones((1, 28)), 7, yearly=False)
    assert {*simple, *learners.LEARNERS, *STATISTICAL, NIGHTFILL} == set(METHODS)
    assert len(installed()) == 14


def test_the_mean_starts_at_the_first_sale_and_the_blend_lies_halfway_to_last_week():
    forecasts = simple_forecasts(np.array([[0] * 14 + [2] * 7 + [6.0] * 7]), 3, yearly=False)
    rates = [forecasts[name].tolist() for name in ("Mean", "50/50 blend", "Last week")]
    assert rates == [[[4] * 3], [[5] * 3], [[6] * 3]]


def test_seasonal_naive_repeats_last_year_where_there_is_one_and_else_last_week():
    past = np.tile(np.arange(1.0, 401), (2, 1))
    past[1, :37] = 0
    old, young = simple_forecasts(past, 8, yearly=True)["Seasonal naive"].tolist()
    assert (old, young) == (list(range(37, 45)), [*range(394, 401), 394])
    assert simple_forecasts(past, 8, yearly=False)["Seasonal naive"][0].tolist() == young


def test_tsb_finds_the_rate_of_lumpy_sales_and_lets_it_fall_in_a_silence():
    lumpy = np.tile([12, 0, 0, 0.0], (1, 100))
    assert tsb(lumpy) == pytest.approx([3], rel=0.1)
    silent = np.pad(lumpy, ((0, 0), (0, 20)))
    assert tsb(silent) == pytest.approx(tsb(lumpy) * (1 - TSB_SMOOTHING) ** 20)


@pytest.mark.parametrize("method", STATISTICAL)
def test_a_statistical_method_finds_the_weekly_season(method):
    forecast, unfitted = fit_each(method, weekly_sales(1), 14)
    assert unfitted == 0
    assert forecast[0] == pytest.approx(np.tile(WEEK, 2), abs=4)


def test_a_history_too_short_or_flat_to_fit_gets_last_weeks_mean_and_is_counted():
    forecast, unfitted = fit_each("ARIMA", np.array([[0] * 37 + [1, 2, 6], [5.0] * 40]), 2)
    assert (forecast.tolist(), unfitted) == ([[3, 3], [5, 5]], 2)


@pytest.mark.parametrize("method", learners.LEARNERS)
def test_a_learner_finds_the_weekly_season_at_any_scale(method):
    scale = np.array([[0.1], [1], [100]]).repeat(10, axis=0)
    past = weekly_sales(30, weeks=12) * scale
    model = learners.learn(method, learners.training_table(past, MONDAY, 7))
    forecast = learners.predict(model, *learners.todays_inputs(past, MONDAY, 7)).reshape(30, 7)
    assert forecast / scale == pytest.approx(np.tile(WEEK, (30, 1)), rel=0.25, abs=3)


def test_a_training_rows_inputs_know_nothing_of_its_own_morning_or_later():
    past = weekly_sales(1, weeks=60)
    changed = past.copy()
    changed[:, -1] += 1000
    before, after = (learners.training_table(each, MONDAY, 28) for each in (past, changed))
    assert np.array_equal(before.inputs, after.inputs)
    assert (after.sold != before.sold).sum() == 28
