"""Expected reorders, as the forecast's features see them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nightfill.history.reorders import expected_reorders

DAYS = 400
COLUMNS = ["series", "customer", "day", "units"]
LINES = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(0, 59), st.integers(-3, 9)),
    min_size=1,
    max_size=60,
)


def expected(lines, days=DAYS):
    return expected_reorders(pd.DataFrame(lines, columns=COLUMNS, dtype=int), (3, days))


def every(gap_days, until, customer=0, units=10):
    return [(0, customer, day, units) for day in range(0, until + 1, gap_days)]


def test_a_weekly_customer_is_expected_to_buy_the_usual_amount_every_week():
    by_horizon = expected(every(7, until=210))

    assert by_horizon[7][0, 213] * 7 == pytest.approx(10, rel=0.1)
    assert by_horizon[28][0, 213] * 28 == pytest.approx(40, rel=0.1)


def test_a_monthly_customer_is_expected_in_the_week_before_the_order_is_due():
    next_week = expected(every(30, until=300))[7][0] * 7

    assert next_week[303] < 0.5
    assert next_week[327] > 5


def test_a_customer_who_has_stopped_is_soon_no_longer_expected():
    assert expected(every(7, until=140))[7][0, 140 + 35] * 7 < 0.5


def test_customers_add_up():
    one, other = every(7, until=100), every(30, until=300, customer=1, units=3)

    apart = expected(one)[28][0] + expected(other)[28][0]
    np.testing.assert_allclose(expected(one + other)[28][0], apart, atol=1e-5)


def test_an_order_cancelled_on_its_day_is_no_purchase():
    assert np.isnan(expected([(0, 0, 5, 80_000), (0, 0, 5, -80_000)])[7]).all()


@given(LINES, st.integers(1, 59))
def test_no_day_knows_of_later_baskets(lines, today):
    then = expected([line for line in lines if line[2] < today], days=today)

    for horizon, now in expected(lines, days=60).items():
        np.testing.assert_allclose(now[:, :today], then[horizon], atol=2e-6)


@given(LINES)
def test_a_series_depends_neither_on_the_others_nor_on_row_order(lines):
    alone = expected([line for line in lines[::-1] if line[0] == 1], days=60)

    np.testing.assert_array_equal(expected(lines, days=60)[7][1], alone[7][1])
