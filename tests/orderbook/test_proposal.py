import pytest

from nightfill.orderbook import approval, editing
from nightfill.orderbook.book import RefusedError, StaleError
from nightfill.orderbook.proposal import TERMS
from nightfill.orderbook.schema import orders
from nightfill.settings.desk import AutoApproval
from tests.orderbook.shop import LINE, day


def test_a_rerun_replaces_its_own_proposal(shop):
    for _ in range(3):
        shop.night({"quantity": 5}, {"quantity": 5, "location": "south"})
    assert shop.quantities() == [5, 5]
    assert [(order.reference, order.value) for order in shop.orders()] == [
        ("NF-20260601-001", 10),
        ("NF-20260601-002", 10),
    ]


def test_an_order_that_a_rerun_no_longer_wants_is_cancelled(shop):
    shop.night({}, {"supplier": "bolt", "sku": "jam"})
    shop.night({})
    assert shop.statuses() == ["proposed", "cancelled"]


def test_a_rerun_keeps_an_edit_and_shows_where_it_differs(shop):
    shop.night({"quantity": 20}, {"sku": "zinc", "quantity": 1})
    shop.edit(shop.lines()[0], 12)
    shop.night({"quantity": 30}, {"sku": "zinc", "quantity": 2})
    tea, zinc = shop.lines()
    assert (tea.quantity, tea.proposed_at_edit, tea.proposed, zinc.quantity) == (12, 20, 30, 2)
    assert tea.unit_cost == 3, "the kept line takes the new run's price"


def test_a_rerun_does_not_bring_back_what_a_buyer_cut_and_approved(shop):
    shop.night({"quantity": 20})
    shop.edit(shop.lines()[0], 12)
    shop.approve()
    for _ in range(2):
        shop.night({"quantity": 8})
    assert shop.quantities("approved") == [12]
    assert [(line.quantity, line.proposed) for line in shop.lines()] == [(0, 8)]


def test_a_rerun_does_not_bring_back_a_cancelled_order_but_tomorrow_may(shop):
    shop.night({})
    shop.act(approval.cancel, shop.orders()[0].id, shop.revision(), "On holiday.")
    shop.night({})
    assert shop.quantities() == [0]
    shop.night({}, on=1)
    assert shop.quantities() == [12]


def test_a_rerun_that_changes_supplier_does_not_add_to_an_edit(shop):
    shop.night({"quantity": 20})
    shop.edit(shop.lines()[0], 24)
    shop.night({"quantity": 20, "supplier": "bolt"})
    assert {line.supplier: line.quantity for line in shop.lines()} == {"acme": 24, "bolt": 0}


def test_an_added_line_survives_beside_the_nights_own(shop):
    shop.night({})
    basket = {"kind": "purchase", "supplier": "bolt", "location": "north", "min_order_value": 0.0}
    terms = {name: (LINE | {"expected_on": day(1)})[name] for name in TERMS}
    shop.act(editing.add_line, basket, "tea", 3, terms, shop.revision(), "A rush.")
    with pytest.raises(StaleError):
        shop.act(editing.add_line, basket, "tea", 3, terms, shop.revision(), "A double click.")
    shop.night({})
    assert {line.supplier: line.quantity for line in shop.lines()} == {"acme": 12, "bolt": 3}


@pytest.mark.parametrize(
    ("wish", "expected"),
    [
        ({"quantity": 12}, []),
        ({"quantity": 20}, [8]),
        ({"quantity": 20, "pack_size": 5.0}, [10]),
        ({"quantity": 20, "min_quantity": 10.0}, []),
        ({"quantity": 20, "supplier": "bolt"}, [8]),
    ],
)
def test_an_approval_made_while_the_night_runs_is_netted_out(shop, wish, expected):
    shop.night({"quantity": 12})
    pin = shop.pin(on=1)
    shop.approve()
    shop.night(wish, on=1, pin=pin)
    assert shop.quantities() == expected
    assert all(line.unit_cost == 3 and line.flagged for line in shop.lines())


def test_an_approval_that_the_night_saw_is_not_taken_off_again(shop):
    shop.night({"quantity": 12})
    shop.approve()
    shop.night({"quantity": 8}, on=1)
    assert shop.quantities() == [8]


def test_an_approval_withdrawn_while_the_night_runs_is_not_lost(shop):
    shop.night({})
    shop.approve()
    pin = shop.pin()
    shop.act(approval.withdraw_approval, shop.orders()[0].id, shop.revision())
    shop.night(pin=pin)
    assert shop.quantities() == [12]


def test_an_approval_that_a_later_night_counted_on_cannot_be_withdrawn(shop):
    shop.night({})
    shop.approve()
    shop.night()
    with pytest.raises(RefusedError, match="later night"):
        shop.act(approval.withdraw_approval, shop.orders()[0].id, shop.revision())


def test_only_the_newest_nights_proposals_can_be_approved(shop):
    shop.night({})
    yesterdays = orders.c.id == shop.orders()[0].id
    with pytest.raises(RefusedError, match="newer night"):
        shop.act(approval.approve, yesterdays, shop.revision(), "published, not yet proposed")
    shop.night({}, on=1)
    with pytest.raises(RefusedError, match="cancelled"):
        shop.act(approval.approve, yesterdays, shop.revision(), shop.run_id)


def test_an_earlier_date_never_replaces_a_later_proposal(shop):
    shop.night({"quantity": 5}, on=1)
    assert not shop.night({"quantity": 9}, on=0)
    assert shop.quantities() == [5]


def test_a_stale_edit_is_refused_not_overwritten(shop):
    shop.night({})
    seen, line = shop.revision(), shop.lines()[0]
    shop.edit(line, 24, who="ben")
    with pytest.raises(StaleError, match="now 24"):
        shop.edit(line, 36, seen)
    assert shop.quantities() == [24]


def test_two_buyers_may_edit_different_lines_of_one_order(shop):
    shop.night({}, {"sku": "zinc"})
    seen, (tea, zinc) = shop.revision(), shop.lines()
    shop.edit(tea, 1, seen, who="ben")
    shop.edit(zinc, 2, seen)
    assert shop.orders()[0].value == 6


def test_nobody_approves_a_value_that_they_have_not_seen(shop):
    shop.night({}, {"supplier": "bolt", "sku": "zinc"})
    seen = shop.revision()
    shop.edit(shop.lines()[1], 2400, who="ben")
    with pytest.raises(StaleError):
        shop.approve(seen)
    assert shop.statuses() == ["proposed", "proposed"]


def test_an_approved_line_cannot_be_edited(shop):
    shop.night({})
    line = shop.lines()[0]
    shop.approve()
    with pytest.raises(RefusedError, match="approved"):
        shop.edit(line, 24)


def test_every_change_records_who_and_why(shop):
    shop.night({})
    shop.edit(shop.lines()[0], 6, who="ben")
    shop.approve()
    assert shop.trail() == [
        ("nightfill", "Proposed", "Run r."),
        ("ben", "Changed the quantity from 12 to 6", "Shelf is small."),
        ("ana", "Approved", "Reviewed at the desk."),
    ]


@pytest.mark.parametrize(
    ("wish", "night", "rule", "approved"),
    [
        ({}, {}, {"max_value": 24}, 1),
        ({}, {}, {"max_value": 23}, 0),
        ({}, {}, {"max_value": 24, "suppliers": ("bolt",)}, 0),
        ({"flagged": True}, {}, {"max_value": 24}, 0),
        ({}, {"unusual": True}, {"max_value": 24}, 0),
        ({}, {"minimum": 25.0}, {"max_value": 24}, 0),
    ],
)
def test_a_rule_approves_only_routine_orders_under_its_value(shop, wish, night, rule, approved):
    shop.night(wish, **night)
    assert shop.act(approval.approve_by_rule, [AutoApproval(**rule)]) == approved


def test_reruns_cannot_take_a_rule_past_its_value(shop):
    for _ in range(2):
        shop.night({})
        shop.act(approval.approve_by_rule, [AutoApproval(max_value=24)])
    assert shop.statuses() == ["approved", "proposed"]


def test_a_rule_leaves_alone_what_a_buyer_reopened(shop):
    shop.night({})
    shop.approve()
    shop.act(approval.withdraw_approval, shop.orders()[0].id, shop.revision())
    shop.night({})
    assert shop.act(approval.approve_by_rule, [AutoApproval(max_value=99)]) == 0
    assert shop.act(approval.approve, approval.ROUTINE, shop.revision(), shop.run_id) == []


def test_overrides_of_one_series_may_not_overlap(shop):
    series = {"sku": "tea", "location": "north"}
    shop.act(editing.override_forecast, series, day(0), day(3), 9.0, "A fair.")
    with pytest.raises(RefusedError, match="already overridden"):
        shop.act(editing.override_forecast, series, day(3), day(5), 1.0, "Road works.")
    with shop.book.read() as reader:
        assert editing.current_overrides(reader, day(3)).daily_units.tolist() == [9]
        assert editing.current_overrides(reader, day(4)).empty
