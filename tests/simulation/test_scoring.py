"""The rival rules, the other forecasts, and the measures that they are judged by."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson

from nightfill.models.adjustments import last_week_again, rolled_forward, with_mean
from nightfill.models.demand import LEVELS, Demand
from nightfill.models.metrics import extended_metrics
from nightfill.simulation import baseline_policies
from nightfill.simulation.accuracy import Scorecard
from nightfill.simulation.costs import decision_impact


def poisson_demand(series, rate=2.0):
    """The exact distribution, with each count spread over the span around it."""
    horizons, counts = np.array([7, 14]), np.arange(-1, 100)
    quantiles = [np.interp(LEVELS, poisson.cdf(counts, rate * h), counts + 0.5) for h in horizons]
    return Demand.lasting(
        np.full((series, 14), rate),
        horizons,
        np.tile(quantiles, (series, 1, 1)),
        np.ones(series, bool),
    )


def level(rule, position=0, supplies=False):
    """Return the level for a mean of 10, a deviation of 2, a cover of 9 and 3 safety days."""
    return rule.level(baseline_policies.SpreadsheetView(10, 2, 9, 3, supplies), position)


def test_days_of_cover_orders_up_to_the_cover_and_the_safety_days():
    assert level(baseline_policies.DaysOfCover()) == 10 * (9 + 3)


def test_min_max_waits_for_the_min_and_then_orders_up_to_the_max():
    assert level(baseline_policies.MinMax(), position=120) == 120
    assert level(baseline_policies.MinMax(), position=119) == 150


def test_the_textbook_rule_adds_deviations_that_grow_with_the_root_of_the_cover():
    assert level(baseline_policies.Textbook()) == pytest.approx(90 + 1.645 * 2 * 3)
    assert level(baseline_policies.Textbook(source_z=4), supplies=True) == 90 + 4 * 2 * 3


def test_a_forecast_that_is_moved_on_keeps_its_days_and_spreads_with_them():
    steady = poisson_demand(1)
    assert rolled_forward(steady, 3).quantiles == pytest.approx(steady.quantiles)
    peak = with_mean(steady, np.array([[2.0] * 8 + [30]]))
    later = rolled_forward(peak, 3)
    assert later.daily_mean[0].tolist() == [2] * 5 + [30] + [2] * 6 + [30, 2]
    assert np.ptp(later.total_quantiles(7)) > 2 * np.ptp(peak.total_quantiles(7))


def test_the_naive_forecast_keeps_the_weekday():
    assert last_week_again(np.arange(10.0)[None], 9).tolist() == [[3, 4, 5, 6, 7, 8, 9, 3, 4]]


def test_another_forecast_borrows_the_spread_and_the_days_that_it_lacks():
    own = poisson_demand(1)
    other = with_mean(own, np.array([[5, np.nan, 5]]))
    assert other.daily_mean[0, :4].tolist() == [5, 2, 5, 2]
    assert other.quantiles == pytest.approx(own.quantiles + 6)


def test_the_oracle_has_no_doubt():
    oracle = with_mean(poisson_demand(1), np.array([[0.0, 9, 1] * 10]), certain=True)
    assert (oracle.total_quantiles(5) == 19).all()


def test_the_metrics_follow_their_formulas_and_skip_censored_and_uncovered_days():
    card = Scorecard(2)
    forecast = np.array([[3.0, 1, 99, 99], [0, 4, 99, 99]])
    actual = np.array([[1.0, 0, 5, 5], [0, 8, 5, 5]])
    censored = np.array([[0, 0, 1, 0], [0, 0, 0, 0]], bool)
    card.add_errors("f", np.arange(2), forecast, actual, np.array([3, 2]), censored)
    history = np.array([[0.0, 1, 2, 1], [2, 4, 2, 4]])
    found = extended_metrics(card.totals(["f"], history, np.array([3.0, 1]))).loc["f"]
    assert found.to_dict() == pytest.approx(
        {
            "MAE": 7 / 4,
            "MSE": 21 / 4,
            "RMSE": (21 / 4) ** 0.5,
            "MAPE": (2 + 0.5) / 2,
            "wMAPE": 7 / 9,
            "sMAPE": (1 + 2 + 0 + 2 / 3) / 4,
            "MSLE": (2 * np.log(2) ** 2 + np.log(5 / 9) ** 2) / 4,
            "WRMSSE": 0.75 * (2.5 / 1) ** 0.5 + 0.25 * (8 / 4) ** 0.5,
            "bias": -1 / 9,
            "NFM": (0.5 + 1 + 0 - 1 / 3) / 4,
        }
    )


@pytest.mark.parametrize(("true_rate", "calibrated"), [(0.3, True), (0.4, False)])
def test_the_true_distribution_of_a_slow_seller_is_found_calibrated(true_rate, calibrated):
    series = 20_000
    card, actual = Scorecard(series), np.random.default_rng(0).poisson(true_rate, (series, 7))
    card.add_quantiles(poisson_demand(series, 0.3), actual, np.full(series, 7))
    assert np.allclose(card.times_below[LEVELS] / series, LEVELS, atol=0.01) == calibrated


def test_decision_impact_splits_what_forecasting_can_earn():
    impact = decision_impact(pd.Series({"ours": 70}), naive=100, oracle=20)
    assert impact.loc["ours"].to_dict() == {"DIao": 50, "DIno": 80, "DIna": 30}
