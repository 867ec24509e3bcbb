"""From order lines to features, and from probabilities to a basket."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nightfill.models.reorders.basket import best_baskets, expected_f1
from nightfill.models.reorders.features import morning_of, net_purchases, number_orders


def purchases(*lines):
    rows = pd.DataFrame(lines, columns=["customer", "sku", "date", "quantity"])
    rows = rows.astype({"customer": "category", "sku": "category", "quantity": float})
    return net_purchases(rows.assign(date=pd.to_datetime(rows.date, unit="D")))


def test_repeated_lines_add_up_and_a_blank_quantity_is_one():
    rows = purchases(("ann", "tea", 1, 2), ("ann", "tea", 1, 2), ("ann", "tea", 1, None))
    assert list(rows.units) == [5]


def test_a_cancellation_undoes_only_that_customers_latest_purchase():
    rows = purchases(
        *[
            ("ann", "tea", day, units)
            for day, units in [(1, 5), (8, 3), (9, -3), (20, 4), (21, -1)]
        ],
        ("bob", "tea", 22, -9),
    )
    assert rows[["day", "units"]].values.tolist() == [[1, 5], [20, 3]]


def test_features_see_the_past_and_the_label_only_the_next_order():
    days = {"tea": [0, 14, 21, 40], "jam": [7, 50], "new": [40]}
    lines = [("ann", sku, day, 1) for sku in days for day in days[sku]] + [("bob", "tea", 3, 1)]
    morning = morning_of(number_orders(purchases(*lines)), 30)
    pairs = morning.pairs.set_index(["customer", "sku"])
    np.testing.assert_equal(pairs.again.values, [0, 1, np.nan])
    expected = {"times": 3, "streak": 2, "gap_days": 10.5, "days_since_last": 9}
    assert pairs.loc[("ann", "tea"), list(expected)].to_dict() == expected
    assert pairs.reorder_rate["ann", "tea"] == pytest.approx(2 / 3)
    blind = morning_of(number_orders(purchases(*(line for line in lines if line[2] < 30))), 30)
    np.testing.assert_equal(blind.pairs.values[:, 2:-1].tolist(), pairs.values[:, :-1].tolist())
    assert morning.tallies.loc[blind.tallies.index].equals(blind.tallies)


def f1_by_enumeration(chances, chosen):
    outcomes = np.array(list(product([0, 1], repeat=len(chances))))
    weights = np.where(outcomes, chances, 1 - chances).prod(axis=1)
    return weights @ (2 * (outcomes @ chosen) / (outcomes.sum(axis=1) + np.sum(chosen)))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_no_other_basket_has_a_higher_expected_f1(chances):
    chances, customer = np.array(chances), np.zeros(len(chances), int)
    rivals = [f1_by_enumeration(chances, b) for b in product([0, 1], repeat=len(chances)) if any(b)]
    assert f1_by_enumeration(chances, best_baskets(customer, chances)) >= max(rivals) - 1e-5
    assert expected_f1(customer, chances)[-1] == pytest.approx(rivals[-1], abs=1e-5)


def test_a_customer_gets_one_product_however_unlikely_and_others_do_not_matter():
    chosen = best_baskets(np.array([1, 0, 1, 0, 1]), np.array([0.9, 0.001, 0.05, 0.02, 0.8]))
    assert list(chosen) == [True, False, False, True, True]
