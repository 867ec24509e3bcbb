import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from nightfill.ordering.inventory.simulator import InventorySimulator
from nightfill.ordering.network.rationing import fair_shares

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
    shelves = InventorySimulator(opening, life, last_day)
    rows, days = np.nonzero(arrivals)
    shelves.expect(rows, days, arrivals[rows, days])
    trades = (shelves.trade(wanted) for wanted in demand.T)
    story = [(day.received, day.sold, day.wasted, shelves.on_hand) for day in trades]
    return np.array(story).swapaxes(0, 1)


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


PLACES = 3
place = st.integers(0, PLACES - 1)
per_place = st.lists(units, min_size=PLACES, max_size=PLACES)
transfer = st.tuples(place, place, st.integers(0, 3), units)
mornings = st.lists(
    st.tuples(per_place, per_place, st.lists(transfer, max_size=5)), min_size=1, max_size=8
)


@given(per_place, limit, st.booleans(), mornings)
def test_transfers_create_and_lose_no_unit_and_never_exceed_the_sources_stock(
    opening, life, has_web_shop, days
):
    sells_from = np.array([0, 1, 0 if has_web_shop else 2])
    shelves = InventorySimulator(np.array(opening), np.full(PLACES, life), sells_from=sells_from)
    owned = sum(opening)
    for day, (arriving, demand, transfers) in enumerate(days):
        shelves.expect(np.arange(PLACES), np.full(PLACES, day), np.array(arriving))
        table, before = np.reshape(transfers, (-1, 4)), shelves.on_hand
        sources, rows, lead_days = table[:, :3].T.astype(int)
        sent = shelves.send(sources, rows, day + lead_days, table[:, 3])
        asked = np.bincount(sources, table[:, 3], PLACES)
        assert_allclose(np.bincount(sources, sent, PLACES), np.minimum(asked, before))

        trade = shelves.trade(np.array(demand))
        owned += sum(arriving) - trade.sold.sum() - trade.wasted.sum()
        assert_allclose(shelves.on_hand.sum() + shelves.in_transit.sum(), owned, atol=1e-6)
        assert (trade.sold <= np.array(demand) + 1e-9).all()
        assert (shelves.on_hand >= 0).all()


def test_goods_keep_their_age_when_they_are_sent_on_and_the_oldest_go_first():
    shelves = InventorySimulator(np.array([10.0, 0]), np.full(2, 5.0))
    shelves.expect(np.array([0]), np.array([1]), np.array([20.0]))
    wasted = []
    for day in range(7):
        if day == 2:
            shelves.send(np.array([0]), np.array([1]), np.array([3]), np.array([8.0]))
        wasted.append(shelves.trade(np.zeros(2)).wasted.tolist())
    assert wasted[4:] == [[2, 8], [20, 0], [0, 0]]


def test_a_web_shop_shares_the_stock_of_its_source():
    shelves = InventorySimulator(
        np.array([6.0, 0]), np.full(2, np.nan), sells_from=np.array([0, 0])
    )
    assert_allclose(shelves.trade(np.array([3.0, 6])).sold, [2, 4])


stores = st.lists(st.tuples(place, units, units), min_size=1, max_size=8)


@given(per_place, stores, st.sampled_from([1.0, 3.0]))
def test_rationing_gives_whole_packs_within_the_stock_and_keeps_none_back(on_hand, stores, pack):
    sources, level, position = np.array(stores).T
    sources, on_hand = sources.astype(int), np.array(on_hand)
    sent = fair_shares(sources, on_hand, level, position, np.full(len(level), pack))
    wanted = np.ceil((level - position).clip(0) / pack) * pack
    assert (sent % pack == 0).all()
    assert (sent <= wanted).all()
    most = np.minimum(np.bincount(sources, wanted, PLACES), on_hand // pack * pack)
    assert_allclose(np.bincount(sources, sent, PLACES), most)


def test_a_short_warehouse_lifts_its_stores_to_the_same_share_of_their_levels():
    level, position = np.array([100.0, 20, 40]), np.array([10.0, 0, 30])
    sent = fair_shares(np.zeros(3, int), np.array([50.0]), level, position, np.ones(3))
    assert sent.tolist() == [40, 10, 0]
