import random

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.ordering.shop import deliveries, order

SUPPLIERS, LOCATIONS, SKUS = ("Acme", "Bolt", "Crate"), ("north", "south"), tuple("ABCDEFGHIJKL")
seeds = st.integers(0, 2**32)


def random_shop(seed):
    draw = random.Random(seed)

    def pick(*choices):
        return draw.choice(choices)

    offers = []
    for sku in SKUS:
        for supplier in draw.sample(SUPPLIERS, pick(0, 1, 1, 2, 3)):
            offer = {
                "sku": sku, "supplier": supplier, "unit_cost": pick(0.37, 4, 9.5, 12),
                "pack_size": pick(1, 1, 2.5, 6, 48), "min_quantity": pick(None, None, 10, 50),
                "lead_time_days": pick(None, 0, 1, 20), "priority": pick(None, None, 1, 2),
                "valid_to": pick(None, None, None, 0, -1),
            }  # fmt: skip
            tier = {
                "from_quantity": pick(60, 100),
                "unit_cost": offer["unit_cost"] * pick(0.5, 0.99),
            }
            offers += pick([offer], [offer, offer | tier])
    scopes = [{}, {"supplier": "Acme"}, {"location": "north"}, {"category": "X"}]
    return {
        "series": [
            {
                "sku": sku,
                "location": location,
                "sells": pick(0, 0.1, 2, 30),
                "price": pick(None, 5, 20, 20),
            }
            | {"on_hand": pick(-3, 0, 4, 80), "reserved": pick(0, 0, 0, 5)}
            for sku in SKUS
            for location in LOCATIONS
        ],
        "offers": offers,
        "suppliers": [
            {
                "supplier": supplier,
                "lead_time_days": pick(1, 3, 10),
                "order_days": pick("", "Mon", "Mon", "Tue"),
            }
            | {"min_order_value": pick(None, 300, 3000), "order_cost": pick(None, None, 40)}
            for supplier in SUPPLIERS
        ],
        "products": [
            {"sku": sku, "category": pick("X", "Y"), "shelf_life_days": pick(None, None, 3, 30)}
            | {"discontinued_on": pick(None, None, None, 2, 15)}
            for sku in SKUS
        ],
        "limits": [
            {
                "sku": sku,
                "min_stock": pick(None, None, 10, 90),
                "max_stock": pick(None, None, None, 0, 30, 200),
            }
            for sku in SKUS
        ],
        "purchase_orders": [
            {"sku": pick(*SKUS), "location": pick(*LOCATIONS), "quantity": pick(5, 60)}
            | {
                "supplier": pick(*SUPPLIERS),
                "ordered_on": pick(-9, -1, 0),
                "expected_on": pick(-2, 1, 5, 40),
            }
            for _ in range(10)
        ]
        + deliveries([pick(1, 3, 9) for _ in range(6)], location="north", received=pick(70, 100)),
        "settings": {
            "budgets": [
                {"amount": pick(0, 900, 4000, 20000), "period": "week", **scope}
                for scope in draw.sample(scopes, pick(0, 0, 1, 2, 3))
            ]
        },
    }


def broken_rules(shop, outcome):
    suppliers = {row["supplier"]: row for row in shop["suppliers"]}
    products = {row["sku"]: row for row in shop["products"]}
    orders = outcome.orders.assign(
        category=lambda rows: [products[sku]["category"] for sku in rows.sku]
    )
    for line in orders.itertuples():
        tiers = [
            offer
            for offer in shop["offers"]
            if (offer["sku"], offer["supplier"]) == (line.sku, line.supplier)
            and offer.get("from_quantity", 0) <= line.quantity
        ]
        offer, ends = (
            max(tiers, key=lambda tier: tier.get("from_quantity", 0)),
            products[line.sku]["discontinued_on"],
        )
        rules = {
            "validity": offer["valid_to"] != -1,
            "tier": np.isclose(line.unit_cost, offer["unit_cost"]),
            "pack": line.quantity > 0 and line.quantity % offer["pack_size"] == 0,
            "minimum": line.quantity >= (offer["min_quantity"] or 0),
            "order day": suppliers[line.supplier]["order_days"] != "Tue",
            "end of life": ends is None or line.expected_on < pd.Timestamp(2026, 6, 1 + ends),
        }
        yield from (f"{rule}: {line}" for rule, kept in rules.items() if not kept)
    for (supplier, location), value in orders.groupby(["supplier", "location"]).value.sum().items():
        if value + 1e-6 < (suppliers[supplier]["min_order_value"] or 0):
            yield f"supplier minimum: {supplier} at {location}"
    for budget, state in zip(
        shop["settings"]["budgets"], outcome.budgets.itertuples(), strict=True
    ):
        scope = {key: budget[key] for key in budget.keys() - {"amount", "period"}}
        value = orders.value[(orders[list(scope)] == list(scope.values())).all(axis=1)].sum()
        if value > min(state.allowed, max(budget["amount"] - state.spent, 0)) + 1e-6:
            yield f"budget: {budget}"
    excepted = set(zip(outcome.exceptions.sku, outcome.exceptions.location, strict=True))
    for row in outcome.decisions.itertuples():
        ordered = row.quantity + row.gap_quantity
        unasked = row.max_stock == 0 and ordered > row.reserved
        if ordered and (row.position + ordered > row.max_stock + 1e-6 or unasked):
            yield f"max_stock: {row}"
        silent = "not_order_day" not in row.rules and (row.sku, row.location) not in excepted
        if row.position + ordered < row.min_stock and silent:
            yield f"min_stock lost without an exception: {row}"
        if "nan" in row.reason or not row.reason.endswith("."):
            yield f"reason: {row.reason}"


@settings(max_examples=12)
@given(seeds)
def test_every_order_obeys_every_hard_rule(seed):
    shop = random_shop(seed)
    assert list(broken_rules(shop, order(**shop))) == []


@settings(max_examples=3)
@given(seeds)
def test_row_order_changes_nothing(seed):
    shop, draw = random_shop(seed), random.Random(seed)
    shuffled = {
        name: draw.sample(rows, len(rows)) for name, rows in shop.items() if name != "settings"
    }
    first, second = (
        order(**rows).decisions.sort_values(["sku", "location"], ignore_index=True)
        for rows in (shop, shop | shuffled)
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@settings(max_examples=6)
@given(
    sells=st.sampled_from([0.05, 0.7, 3, 12, 90]),
    price=st.sampled_from([None, 10.5, 20]),
    lead_days=st.sampled_from([0, 1, 3, 14]),
    order_days=st.sampled_from(["", "Mon"]),
    pack=st.sampled_from([1, 1, 6]),
    due=st.integers(1, 20),
    holding_rate=st.sampled_from([0.1, 1, 10]),
    shelf_life_days=st.sampled_from([None, None, 4, 20]),
)
@example(
    sells=90,
    price=None,
    lead_days=14,
    order_days="",
    pack=1,
    due=20,
    holding_rate=0.1,
    shelf_life_days=None,
)
@example(
    sells=90,
    price=20,
    lead_days=14,
    order_days="",
    pack=1,
    due=17,
    holding_rate=1,
    shelf_life_days=None,
)
def test_more_stock_never_raises_an_unconstrained_order(
    sells, price, lead_days, order_days, pack, due, holding_rate, shelf_life_days
):
    skus = {f"{units:03}": units * max(1, sells // 6) for units in range(150)}
    outcome = order(
        [
            {"sku": sku, "sells": sells, "price": price, "on_hand": units}
            for sku, units in skus.items()
        ],
        offers=[{"sku": sku, "pack_size": pack} for sku in skus],
        products=[{"sku": sku, "shelf_life_days": shelf_life_days} for sku in skus],
        suppliers=[{"lead_time_days": lead_days, "order_days": order_days}],
        purchase_orders=[
            {"sku": sku, "quantity": round(4 * sells), "expected_on": due} for sku in skus
        ],
        settings={"costs": {"holding_rate": holding_rate}},
    )
    assert outcome.decisions.quantity.is_monotonic_decreasing
