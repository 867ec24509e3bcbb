import pandas as pd
import pytest

from tests.ordering.shop import needing, on, order

WEEKLY = [{"lead_time_days": 2, "order_days": "Mon"}]


def arrival_and_cover(**shop):
    decision = order([{"sells": 10}], **shop).decision
    return decision.lead_time_days, decision.cover_days


def test_nothing_is_ordered_between_order_days():
    outcome = needing(5, suppliers=WEEKLY, day=1)
    assert outcome.quantity == 0
    assert "next order on Mon 2026-06-08" in outcome.decision.reason


@pytest.mark.parametrize(
    ("supplier", "days"),
    [
        ({"lead_time_days": 0}, (0, 1)),
        ({"lead_time_days": 2, "order_days": "Mon,Thu"}, (2, 5)),
        ({"lead_time_days": 2, "order_days": "Mon", "delivery_days": "Fri"}, (4, 11)),
        ({"lead_time_days": 1, "delivery_days": "Thu"}, (3, 10)),
        ({"lead_time_days": 365, "order_days": "Mon"}, (365, 372)),
    ],
)
def test_an_order_lasts_until_the_next_delivery(supplier, days):
    assert arrival_and_cover(suppliers=[supplier]) == days


def test_an_offers_lead_time_wins():
    assert needing(5, offers=[{"lead_time_days": 6}]).decision.expected_on == pd.Timestamp(on(6))


def test_a_closure_lengthens_the_cover():
    closures = [{"supplier": "Acme", "starts_on": 5, "ends_on": 16}]
    outcome = order([{"sells": 10}], suppliers=WEEKLY, closures=closures)
    assert outcome.decision.cover_days == 23
    assert 210 < outcome.quantity < 260
    assert "closure" in outcome.decision.reason


def test_a_closed_supplier_takes_no_orders():
    assert (
        needing(5, closures=[{"supplier": "Acme", "starts_on": -3, "ends_on": 9999}]).quantity == 0
    )


def test_a_closure_pauses_the_lead_time():
    assert arrival_and_cover(closures=[{"supplier": "Acme", "starts_on": 1, "ends_on": 5}]) == (
        7,
        8,
    )


def test_another_suppliers_closure_changes_nothing():
    assert arrival_and_cover(closures=[{"supplier": "Bolt", "starts_on": 0, "ends_on": 5}]) == (
        2,
        3,
    )


def test_a_closed_location_does_not_receive():
    assert arrival_and_cover(closures=[{"starts_on": 2, "ends_on": 3}]) == (4, 5)
    assert arrival_and_cover(locations=[{"open_days": "Mon,Tue,Fri"}]) == (4, 7)
