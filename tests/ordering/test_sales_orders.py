"""Customers' orders are demand. Unless told otherwise, Acme takes orders on Mondays, in 14 days."""

import random
from collections import Counter

import pandas as pd
import pytest

from nightfill.ordering.explain.reasons import arithmetic
from nightfill.ordering.risk.actions import exceptions
from tests.ordering.shop import deliveries, on, order
from tests.ordering.test_network_properties import random_network
from tests.ordering.test_properties import LOCATIONS, SKUS, random_shop
from tests.ordering.test_warehouses import WEEKLY, at, chain
from tests.plan.test_plan import CHAIN, plan, weeks_of
from tests.risk.test_assessment import advice

ONLY_TO_ORDER = [{"max_stock": 0}]


def line(quantity, due_on, **more):
    return {"order_id": "SO-1", "customer": "Zoe", "quantity": quantity, "due_on": due_on} | more


def booked(*lines, suppliers=WEEKLY, rows=None, **series):
    return order([series], suppliers=suppliers, sales_orders=lines, **rows or {})


def late(outcome):
    return list(outcome.exceptions.query("kind == 'late_sales_order'").message)


@pytest.mark.parametrize("rows", [{}, {"limits": ONLY_TO_ORDER}])
@pytest.mark.parametrize("price", [20, None, 5])
def test_an_order_is_bought_without_any_history_and_the_guard_lets_it_pass(rows, price):
    outcome = booked(line(5000, 20), price=price, rows=rows)
    assert (outcome.quantity, outcome.kinds, len(outcome.unusual)) == (5000, [], 0)
    assert "5,000 that are due to customers" in outcome.decision.reason


@pytest.mark.parametrize("due_on", [21, 150, 5000])
def test_an_order_waits_for_the_last_delivery_that_is_in_time(due_on):
    outcome = booked(line(5000, due_on))
    assert (outcome.quantity, outcome.kinds) == (0, [])


def test_a_supplier_that_may_be_late_gets_the_order_sooner():
    rows = {"purchase_orders": deliveries([14, 24, 16, 22, 14, 14]), "limits": ONLY_TO_ORDER}
    assert booked(line(100, 29), rows=rows).quantity == 100
    assert booked(line(100, 80), rows=rows).quantity == 0


def test_the_guard_allows_for_a_supplier_that_delivers_short():
    outcome = booked(line(100, 18), rows={"purchase_orders": deliveries([14] * 12, received=80)})
    assert (outcome.quantity, outcome.kinds) == (120, [])


@pytest.mark.parametrize("limits", [[], ONLY_TO_ORDER])
@pytest.mark.parametrize(("later", "quantity"), [(60, 120), (5000, 100)])
def test_later_orders_make_up_a_minimum_and_leave_no_rest_that_is_under_it(limits, later, quantity):
    suppliers, rows = [WEEKLY[0] | {"min_order_value": 1000}], {"limits": limits}
    outcome = booked(line(60, 20), line(later, 27), suppliers=suppliers, rows=rows)
    assert (outcome.quantity, outcome.kinds, len(outcome.unusual)) == (quantity, [], 0)


@pytest.mark.parametrize(("quantity", "due_on"), [(50, 16), (70, 20), (100, 3), (5000, 23)])
def test_orders_within_the_forecast_or_after_the_cover_change_nothing(quantity, due_on):
    plain = booked(sells=10, on_hand=180).quantity
    assert booked(line(quantity, due_on), sells=10, on_hand=180).quantity == pytest.approx(
        plain, abs=2
    )


def test_an_order_beyond_the_forecast_takes_the_place_of_the_days_around_it():
    plain, outcome = booked(sells=10, on_hand=180), booked(line(5000, 20), sells=10, on_hand=180)
    assert outcome.decision.forecast == pytest.approx(210 - 80)
    assert outcome.quantity == pytest.approx(plain.quantity + 5000 - 80, abs=5)
    assert outcome.kinds == []


def test_a_customer_who_has_ordered_waits_where_others_are_lost():
    assert booked(line(50, 7), sells=10).quantity == pytest.approx(
        booked(sells=10).quantity + 50, abs=5
    )


def test_an_overdue_order_adds_to_the_forecast():
    plain = booked(sells=10, on_hand=200).quantity
    assert booked(line(30, -3), sells=10, on_hand=200).quantity == pytest.approx(plain + 30, abs=2)


@pytest.mark.parametrize(
    ("on_hand", "reserved", "due_on", "quantity"),
    [(40, 40, 20, 60), (40, 100, 20, 60), (0, 100, 90, 0), (40, 130, 20, 90), (40, 0, 20, 60)],
)
def test_reserved_stock_is_not_counted_again(on_hand, reserved, due_on, quantity):
    assert booked(line(100, due_on), on_hand=on_hand, reserved=reserved).quantity == quantity


def test_stock_that_is_reserved_for_a_distant_order_serves_nobody_else():
    outcome = booked(line(500, 150), sells=10, on_hand=500, reserved=500)
    assert outcome.quantity == booked(sells=10).quantity


def test_only_what_is_still_to_deliver_counts():
    others = [line(9, 20, status=status) for status in ("draft", "closed", "cancelled")]
    assert booked(line(100, 20, delivered=30), line(5, 20, delivered=8), *others).quantity == 70


def test_a_past_night_sees_the_orders_that_were_open_then():
    lines = line(100, 20, delivered=100, status="closed"), line(7, 20, ordered_on=0)
    assert booked(*lines, rows={"rewind": True}).quantity == 100


def test_what_cannot_come_in_time_names_the_order_and_the_earliest_date():
    outcome = booked(line(30, 2, order_id="SO-0"), line(100, 5), on_hand=70)
    assert outcome.quantity == 60
    assert late(outcome) == [
        f"For order SO-1 of Zoe, 60 of the 100 due on {on(5)} cannot be here in time. The "
        f"earliest date is {on(14)}. Tell the customer, or get the goods sooner."
    ]


def test_an_order_that_a_budget_puts_off_is_late_until_the_next_delivery():
    rows = {"settings": {"budgets": [{"amount": 0, "period": "week"}]}}
    assert f"The earliest date is {on(21)}." in late(booked(line(100, 16), rows=rows))[0]


@pytest.mark.parametrize(
    "rows",
    [
        {"offers": [{"sku": "B"}]},
        {"products": [{"discontinued_on": 3}]},
        {"limits": ONLY_TO_ORDER, "offers": [{"pack_size": 500}]},
    ],
)
def test_an_order_that_cannot_be_bought_is_one_exception(rows):
    outcome = booked(line(100, 20), rows=rows)
    assert "100 of the 100" in late(outcome)[0]
    assert "cannot be bought" in late(outcome)[0]
    assert "owed_uncovered" not in outcome.kinds


def test_the_last_order_of_a_product_includes_what_is_due_after_its_end():
    assert booked(line(100, 60), rows={"products": [{"discontinued_on": 18}]}).quantity == 100


def test_a_faster_supplier_brings_what_the_regular_one_cannot():
    offers = [{}, {"supplier": "Bolt", "unit_cost": 12, "lead_time_days": 2}]
    rows = {"offers": offers, "limits": ONLY_TO_ORDER}
    outcome = booked(line(100, 9), line(40, 18), rows=rows)
    assert outcome.orders.set_index("supplier").quantity.to_dict() == {"Acme": 40, "Bolt": 100}
    assert outcome.kinds == []


def test_the_buyers_sum_shows_what_is_booked():
    terms = dict(arithmetic(booked(line(500, 20), sells=10, on_hand=180).decision))
    assert (terms["Due to customers by then"], terms["= Position"]) == (-500, -320)


def test_a_stores_order_is_bought_by_its_warehouse_for_the_day_it_must_leave():
    def bought(due_on):
        lines = [line(5000, due_on, location="N")]
        return chain(at("DC", 150), at("N", 40, sells=5), at("S", 40, sells=5), sales_orders=lines)

    plain = chain(at("DC", 150), at("N", 40, sells=5), at("S", 40, sells=5)).quantity
    assert bought(24).quantity == pytest.approx(plain, abs=3)
    assert bought(23).quantity == pytest.approx(plain + 5000 - 40, abs=10)
    assert bought(23).kinds == []
    assert f"The earliest date is {on(17)}." in late(bought(16))[0]


@pytest.mark.parametrize("location", ["N", "DC"])
def test_a_short_warehouse_serves_orders_before_the_forecast(location):
    series = at("DC", 50), at("N"), at("S", sells=40, price=25)
    outcome = chain(*series, sales_orders=[line(30, 2, location=location)])
    assert (outcome.sent["S"], late(outcome)) == (20, [])


def test_an_order_without_stock_is_a_risk_of_its_due_day():
    coming = [{"quantity": 100, "expected_on": 9}]
    outcome = booked(line(100, 5), rows={"purchase_orders": coming})
    risks = advice(outcome.proposal, coming)
    risk = risks.iloc[0]
    assert (outcome.quantity, risk.probability, risk.units_at_risk) == (0, 1, 100)
    assert (risk.runs_out_on.date(), risk.action, len(exceptions(risks))) == (on(5), "expedite", 1)
    assert advice(booked(line(100, 5), on_hand=100).proposal).probability[0] == 0


def test_the_plan_buys_an_order_in_its_week_and_is_paid_for_it():
    weeks = weeks_of({"sells": 10, "on_hand": 40}, sales_orders=[line(5000, 45)])
    plain = weeks_of({"sells": 10, "on_hand": 40})
    assert (weeks.ordered_units.idxmax(), weeks.cash_in.idxmax()) == (6, 6)
    assert weeks.ordered_units.sum() == pytest.approx(plain.ordered_units.sum() + 4850, abs=3)
    assert weeks.lost_value.sum() == 0


@pytest.mark.parametrize("location", ["DC", "North", "Web"])
def test_the_plan_buys_an_order_once_behind_a_warehouse(location):
    series = [{"location": place["location"]} for place in CHAIN]
    lines = [line(300, 45, location=location)]
    weeks = weeks_of(*series, locations=CHAIN, sales_orders=lines, limits=ONLY_TO_ORDER)
    assert (weeks.ordered_units.sum(), weeks.cash_in[6]) == (300, 300 * 20)


class Wholesaler:
    """A shop that sells only to order, with an ERP that follows each night's lines."""

    PLACES = ("DC", "North", "Web")

    def __init__(self, seed, terms):
        pick, self.terms = random.Random(seed).choice, terms
        self.skus = [f"P{number}" for number in range(30)]
        self.offers = [{"sku": sku, "lead_time_days": pick([1, 4])} for sku in self.skus]
        self.offers += [
            {"sku": sku, "supplier": "Bolt", "lead_time_days": 0, "unit_cost": 13}
            for sku in self.skus[::5]
        ]
        self.limits = [{"sku": sku, "max_stock": pick([None, 0])} for sku in self.skus]
        self.reserves = {sku: pick(["none", "in stock", "all"]) for sku in self.skus}
        self.stock = Counter({(sku, "DC"): pick([0, 0, 3]) for sku in self.skus})
        self.lines = [
            line(pick([4, 70, 900]), taken + pick([0, 2, 8]), sku=sku, delivered=0)
            | {"location": pick(self.PLACES), "ordered_on": taken - 1}
            for sku in self.skus
            for taken in (0, pick([1, 3]))
        ]
        self.purchases, self.transfers = [], []

    def live(self, day):
        lines = [each for each in self.lines if each["ordered_on"] < day]
        owed = Counter()
        for each in lines:
            owed[self._shelf(each)] += each["quantity"] - each["delivered"]
        outcome = order(
            [self._count(sku, place, owed) for sku in self.skus for place in self.PLACES],
            day=day, offers=self.offers, limits=self.limits, locations=CHAIN, sales_orders=lines,
            suppliers=[{"order_days": "Mon,Thu"} | self.terms, {"supplier": "Bolt"}],
            products=[{"sku": sku, "weight_kg": 1} for sku in self.skus],
            purchase_orders=[each for each in self.purchases if each["expected_on"] >= day],
            transfers=[each for each in self.transfers if each["expected_on"] >= day],
        )  # fmt: skip
        for placed, rows in ((self.purchases, outcome.orders), (self.transfers, outcome.transfers)):
            days = (rows.expected_on - pd.Timestamp(on(0))).dt.days
            placed += rows.assign(expected_on=days, ordered_on=day, shipped_on=day).to_dict(
                "records"
            )
        for each in outcome.transfers.itertuples():
            self.stock[each.sku, "DC"] -= each.quantity
        for each in (*self.purchases, *self.transfers):
            self.stock[each["sku"], each["location"]] += each["quantity"] * (
                each["expected_on"] == day
            )
        for each in (each for each in lines if each["due_on"] <= day):
            units = min(each["quantity"] - each["delivered"], self.stock[self._shelf(each)])
            self.stock[self._shelf(each)] -= units
            each["delivered"] += units

    def _shelf(self, each):
        return each["sku"], each["location"].replace("Web", "DC")

    def _count(self, sku, place, owed):
        on_hand, all_owed = self.stock[sku, place], owed[sku, place]
        reserved = {"none": 0, "in stock": min(on_hand, all_owed), "all": all_owed}
        return at(place, on_hand, sku=sku, reserved=reserved[self.reserves[sku]])


@pytest.mark.parametrize(
    ("seed", "terms"), [(0, {}), (1, {}), (2, {"load_weight_kg": 20_000, "load_cost": 50})]
)
def test_a_booked_unit_is_bought_exactly_once_from_order_to_delivery(seed, terms):
    shop = Wholesaler(seed, terms)
    supply = Counter({sku: units for (sku, _), units in shop.stock.items()})
    for day in range(17):
        shop.live(day)
    for each in shop.purchases:
        supply[each["sku"]] += each["quantity"]
    assert [each for each in shop.lines if each["delivered"] != each["quantity"]] == []
    assert supply == sum(
        (Counter({each["sku"]: each["quantity"]}) for each in shop.lines), Counter()
    )


@pytest.mark.parametrize("seed", range(3))
def test_orders_lots_and_waiting_customers_change_only_their_own_products(seed):
    shop = random_shop(seed)
    shop |= {
        "settings": {},
        "suppliers": [one | {"min_order_value": 0, "order_cost": 0} for one in shop["suppliers"]],
    }
    *others, sku = SKUS
    lot = {"sku": sku, "location": LOCATIONS[0], "on_hand": 90, "expires_on": 1}
    more = {
        "sales_orders": [line(90, 4, sku=sku, location=LOCATIONS[0])]
        + [line(9, 4, sku=other, location=LOCATIONS[0], status="closed") for other in others],
        "stock": [*shop["series"], lot],
        "products": [
            one | {"backorder_share": 0.5 * (one["sku"] == sku)} for one in shop["products"]
        ],
    }
    plain, changed = (order(**rows).decisions for rows in (shop, shop | more))
    assert changed.booked.sum() + changed.booked_later.sum() > 0
    pd.testing.assert_frame_equal(
        plain[plain.sku != sku], changed[changed.sku != sku], check_exact=True
    )


@pytest.mark.parametrize("shop_of", [random_shop, random_network])
@pytest.mark.parametrize("seed", range(2))
def test_any_shop_with_orders_and_lots_has_sums_that_add_up(shop_of, seed):
    shop, pick = shop_of(seed), random.Random(seed).choice
    series = shop.pop("series")
    keys = [{name: one[name] for name in ("sku", "location")} for one in series]
    lines = [line(pick([1, 40, 900]), pick([-4, 0, 3, 12, 70]), **pick(keys)) for _ in keys]
    stock = [one | {"expires_on": pick([None, -2, 0, 6, 50])} for one in series]
    settings = shop.pop("settings", {})
    settings["costs"] = settings.get("costs", {}) | {"backorder_share": pick([0.3, 1])}
    weeks, night = plan(*series, **shop, sales_orders=lines, stock=stock, settings=settings)
    assert (weeks[["stock_units", "lost_value", "ordered_units"]] >= -1e-6).all(axis=None)
    assert advice(night.proposal).probability.dropna().between(0, 1).all()
    for decision in night.decisions.to_dict("records"):
        labels, units = zip(*arithmetic(decision), strict=True)
        last = labels.index("= Position")
        assert sum(units[:last]) == pytest.approx(units[last], abs=1e-4)
