"""Supplier scorecards, against figures worked out directly from the inputs."""

import pandas as pd
import pytest
from scipy import stats

from nightfill.ordering import schemas
from nightfill.ordering.inventory.purchases import purchases_on
from nightfill.ordering.sourcing.lead_time_learning import (
    LEAD_WEIGHTS,
    DeliveryHistory,
    observe,
)
from nightfill.ordering.sourcing.scorecards import extra_safety_stock, price_changes, scorecards
from tests.ordering.shop import MONDAY, check, deliveries, order, table


def card(lines=(), **rows):
    settings = {"costs": {"service_level": 0.95}}
    given = {"suppliers": [{"lead_time_days": 7}], "purchase_orders": lines, "settings": settings}
    proposal = order([{"sells": 10}], **given, **rows).proposal
    terms = proposal.network.terms
    history = observe(terms, MONDAY, purchases_on(terms, MONDAY, table("purchase_orders", lines)))
    extra = extra_safety_stock(proposal.lines, proposal.offers, proposal.demand)
    cards = scorecards(history.scores, [price_changes(terms.offers, MONDAY), extra], 0.25)
    check(cards, schemas.SCORECARDS)
    return cards.iloc[0], proposal


def test_lines_are_scored_against_their_promise_and_an_overdue_one_is_late():
    lines = deliveries([7, 7, 12, 6])
    lines[1]["received"] = 80
    overdue, not_due = ({"quantity": 5, "ordered_on": day} for day in (-9, -2))
    long_ago = {"ordered_on": -400, "received_on": -350, "quantity": 1, "status": "closed"}
    row, _ = card([*lines, overdue, not_due, long_ago])
    assert (row.lines_due, row.on_time, row.in_full) == (5, 0.6, 0.75)
    assert (row.lead_time_days, row.quoted_days) == (8, 7)


def test_a_punctual_supplier_ties_up_no_stock():
    row, _ = card(deliveries([7] * 12))
    assert (row.on_time, row.in_full, row.extra_stock_value, row.yearly_cost) == (1, 1, 0, 0)


def test_an_erratic_supplier_costs_the_safety_stock_of_its_spread():
    row, proposal = card(deliveries([7, 7, 8, 14, 20] * 4))
    covers, usual = proposal.offers.covers[0], proposal.lines.cover_days.iloc[0]
    level = next(n for n in range(999) if stats.poisson.cdf(n, 10 * covers) @ LEAD_WEIGHTS >= 0.95)
    units = (level - 10 * usual) - (stats.poisson.ppf(0.95, 80) - 80)
    assert row.extra_stock_value == pytest.approx(10 * units, rel=0.05)
    assert row.yearly_cost == pytest.approx(0.25 * row.extra_stock_value, abs=0.01)


def test_only_prices_that_changed_in_the_last_year_count():
    prices = {None: 8, -500: 10, -200: 11, -100: 11, -5: 12.1, 30: 99}
    offers = [{"valid_from": day, "unit_cost": cost} for day, cost in prices.items()]
    row, _ = card(offers=[*offers, {"valid_from": -3, "from_quantity": 500, "unit_cost": 7}])
    assert (row.price_changes, row.price_change) == (2, 0.1)
    assert pd.isna(row.on_time)


def test_a_shop_without_deliveries_has_no_scorecards():
    assert scorecards(DeliveryHistory().scores, [], 0.25).empty
