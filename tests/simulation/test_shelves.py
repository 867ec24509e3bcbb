import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nightfill.simulation.shelves import Shelves

DAYS = 12
units = st.integers(0, 40).map(lambda quarters: quarters / 4)
daily = st.lists(units, min_size=DAYS, max_size=DAYS)
limit = st.just(np.nan) | st.integers(1, DAYS)
shops = st.lists(st.tuples(units, limit, limit, daily, daily), min_size=1, max_size=4)


def simulate(shop):
    """Return received, sold, wasted and closing stock, each day by series."""
    opening, life, last_day, arrivals, demand = (
        np.array(c, float) for c in zip(*shop, strict=True)
    )
    shelves = Shelves(opening, life, last_day)
    rows, days = np.nonzero(arrivals)
    shelves.expect(rows, days, arrivals[rows, days])
    return np.array([(*shelves.trade(wanted), shelves.on_hand) for wanted in demand.T]).swapaxes(
        0, 1
    )


def plain_loop(opening, life, last_day, arrivals, demand):
    lots, story = [[0, opening]], []
    for day, wanted in enumerate(demand):
        lots.append([day, arrivals[day]])
        sold = 0
        for lot in lots:
            taken = min(lot[1], wanted - sold)
            lot[1] -= taken
            sold += taken
        expired = [lot for lot in lots if day - lot[0] + 1 >= life or day >= last_day]
        lots = [lot for lot in lots if lot not in expired]
        story.append((arrivals[day], sold, sum(u for _, u in expired), sum(u for _, u in lots)))
    return story


@given(shops)
def test_the_simulator_equals_a_plain_loop_over_lots(shop):
    expected = np.array([plain_loop(*series) for series in shop]).transpose(2, 1, 0)
    assert_allclose(simulate(shop), expected)


@given(shops)
def test_every_unit_is_sold_wasted_or_still_there(shop):
    received, sold, wasted, closing = simulate(shop)
    opening = [series[0] for series in shop]
    assert_allclose(opening + (received - sold - wasted).cumsum(axis=0), closing)
    assert (closing >= 0).all()


def test_48_units_with_three_days_of_life_at_two_a_day_waste_42():
    _, sold, wasted, _ = simulate([(0, 3, np.nan, [0, 48, 0, 0, 0], [2] * 5)])
    assert sold.ravel().tolist() == [0, 2, 2, 2, 0]
    assert wasted.ravel().tolist() == [0, 0, 0, 42, 0]
