import numpy as np
import pytest
from scipy.signal import lfilter

from nightfill.simulation.savings import Saving


@pytest.mark.parametrize(("weeks", "correlation"), [(3, 0), (10, 0), (10, 0.3), (26, 0.5)])
def test_the_interval_holds_the_true_saving_about_nine_times_in_ten(weeks, correlation):
    noise = np.random.default_rng(0).normal(size=(1000, 20 + weeks))
    periods = 5 + lfilter([1], [1, -correlation], noise)[:, 20:]
    low, high = np.array([Saving(weekly, 7 * weeks).interval for weekly in periods]).T
    assert 0.85 < np.mean((low < 5 * weeks) & (5 * weeks < high)) < 0.95


def test_a_short_last_week_counts_in_the_total_but_not_in_the_spread():
    assert Saving(np.array([7.0, 7, 7, 2]), 23).interval == (23, 23)
    assert Saving(np.array([7.0, 7, 6]), 20).interval is None
