"""The correlation between a product's stores, as its history shows it."""

import numpy as np
import pytest

from nightfill.history.correlation import USUAL, sku_correlation

STORES, DAYS = 8, 728


def sales(shared_swing, seed=0):
    """Return a sku's daily sales, whose weekly level swings alike in all of its stores."""
    random = np.random.default_rng(seed)
    level = 5 + shared_swing * random.uniform(-1, 1, DAYS // 7).repeat(7)
    return random.poisson(level, (STORES, DAYS)).astype(float)


def correlation(demand, exposure=1.0):
    seen = np.broadcast_to(exposure, demand.shape)
    return sku_correlation(demand * seen, seen, np.zeros(len(demand), int))[0]


def test_stores_that_swing_together_are_correlated_and_others_are_not():
    assert correlation(sales(0)) < USUAL < 0.5 < correlation(sales(4))


def test_a_short_history_says_nothing():
    assert correlation(sales(4)[:, :40]) == pytest.approx(USUAL)


def test_stores_that_fell_silent_together_will_start_again_together():
    demand = sales(0)
    demand[:, -20:] = 0
    assert correlation(demand) == 1


def test_empty_shelves_are_no_silence():
    assert correlation(sales(0), exposure=np.arange(DAYS) < DAYS - 20) < USUAL


def test_a_product_is_judged_without_the_others():
    both = np.vstack([sales(0), sales(4, seed=1)])
    together = sku_correlation(both, np.ones(both.shape), np.arange(2).repeat(STORES))
    assert together[[0, -1]].tolist() == [correlation(both[:STORES]), correlation(both[STORES:])]
