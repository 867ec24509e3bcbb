"""A closed exception stays closed while its cause is unchanged."""

import pytest

from nightfill.orderbook import accounts, closures, ownership
from nightfill.orderbook.book import RefusedError
from nightfill.orderbook.closures import State
from nightfill.orderbook.ownership import Owned
from tests.orderbook.shop import day, table

RAISED = {
    "kind": "overdue", "sku": "tea", "location": "north", "supplier": "acme", "cause": "order 7",
    "message": "12 were due.", "money_at_risk": 100.0,
}  # fmt: skip


def close(shop, state, until=None, **raised):
    lines = closures.keyed(table(RAISED, [raised]))
    shop.act(closures.set_state, lines, day(0), state, "They called.", until)


def night(shop, on, *raised):
    """Return the states of the exceptions that a night raises."""
    lines = table(RAISED, raised)
    shop.act(closures.carry_over, lines, day(on))
    said = shop.act(closures.said_since, 0)
    return closures.states_of(closures.keyed(lines), said, day(on)).tolist()


@pytest.mark.parametrize("state", [State.DONE, State.ACCEPTED])
def test_figures_that_drift_reopen_nothing_but_a_new_cause_or_twice_the_money_does(shop, state):
    close(shop, state)
    drifted = {"message": "13 were due.", "money_at_risk": 150.0}
    assert night(shop, 1, drifted, {"cause": "order 8"}, {"sku": "jam"}) == [state, "open", "open"]
    assert night(shop, 2, {"money_at_risk": 201.0}) == ["open"]
    assert shop.trail()[-1] == ("ana", f"Marked the exception overdue as {state}", "They called.")


def test_a_small_sum_that_doubles_stays_closed(shop):
    close(shop, State.ACCEPTED, money_at_risk=0.1)
    assert night(shop, 1, {"money_at_risk": 0.5}, {"sku": "jam"}) == ["accepted", "open"]


def test_an_exception_about_no_product_is_new_when_its_message_is(shop):
    close(shop, State.ACCEPTED, sku="")
    assert night(shop, 1, {"sku": ""}, {"sku": "", "message": "Other."}) == ["accepted", "open"]


def test_what_was_done_is_open_if_it_goes_and_returns(shop):
    close(shop, State.DONE)
    night(shop, 1)
    assert night(shop, 2, {}) == ["open"]


def test_what_was_accepted_outlasts_four_weeks_without_it(shop):
    close(shop, State.ACCEPTED)
    for on, expected in [(28, "accepted"), (57, "accepted"), (87, "open")]:
        night(shop, on)
        assert night(shop, on + 1, {}) == [expected]


def test_a_snoozed_exception_comes_back_on_its_day(shop):
    close(shop, State.SNOOZED, day(3))
    assert [night(shop, 1), night(shop, 2, {}), night(shop, 3, {})] == [[], ["snoozed"], ["open"]]
    for until in (None, day(0)):
        with pytest.raises(RefusedError, match="Choose the day"):
            close(shop, State.SNOOZED, until)


def test_what_a_buyer_owns_outlasts_a_new_password_and_goes_with_the_account(shop):
    owned = Owned(["acme"], ["Drinks"])
    shop.act(ownership.set_owned, owned)
    shop.act(accounts.save_account, "ana", None, None, "correct horse")
    assert shop.act(ownership.owned_by, "ana") == owned
    shop.act(accounts.remove_account, "ana")
    assert shop.act(ownership.owners) == {}
