"""The plan against the real policy, asked anew each Monday with the forecast unchanged."""

import numpy as np
import pandas as pd
import pytest

from nightfill.ordering.inventory.simulator import InventorySimulator
from tests.ordering.shop import order
from tests.plan.test_plan import DAYS, WEEKLY, plan, raised

# Each case is one sku with a supplier of its own. Unless told otherwise, 10 a day sell.
CASES = {
    "steady": {},
    "slow": {"sells": raised(0, 0, 0.5), "on_hand": 3},
    "season": {"sells": raised(30, 60)},
    "packs": {"offers": {"pack_size": 12}},
    "min_quantity": {"offers": {"min_quantity": 150}},
    "min_stock": {"limits": {"min_stock": 200}},
    "max_stock": {"limits": {"max_stock": 60}},
    "service_level": {"limits": {"service_level": 0.8}},
    "long_lead_time": {"suppliers": {"lead_time_days": 16}},
    "closure": {"closures": {"starts_on": 35, "ends_on": 48}},
    "discontinued": {"products": {"discontinued_on": 40}},
    "perishable": {"products": {"shelf_life_days": 12}},
    "min_order_value": {"suppliers": {"min_order_value": 2000}},
    "order_cost": {"suppliers": {"order_cost": 30}},
    "budget": {"sells": raised(35, 42)},
    "warehouse": {"location": "Store"},
}
SCALED = ["season", "long_lead_time", "closure", "discontinued", "budget"]
BATCHED = ["min_quantity", "min_order_value", "order_cost"]
BUDGET = {"budgets": [{"amount": 1200, "period": "week", "supplier": "budget"}]}
PLACES = [
    {"location": "DC"},
    {"location": "Store", "supplied_by": "DC", "lead_time_days": 1, "order_days": "Mon"},
]
USUAL = {"location": "DC", "sells": raised(0, 0), "on_hand": 40}
SERIES = [
    *({"sku": sku} | {k: case.get(k, v) for k, v in USUAL.items()} for sku, case in CASES.items()),
    {"sku": "warehouse", "location": "DC", "sells": raised(0, 0, 0), "on_hand": 100},
]
STORE, SOURCE = np.array([[len(SERIES) - 2], [len(SERIES) - 1]])


def shop():
    def rows(name, usual=None):
        cases = {sku: case for sku, case in CASES.items() if usual is not None or name in case}
        own = ({"sku": sku, "supplier": sku} | (usual or {}) for sku in cases)
        return [row | case.get(name, {}) for row, case in zip(own, cases.values(), strict=True)]

    tables = {name: rows(name) for name in ("limits", "closures", "products")}
    tables |= {"offers": rows("offers", {}), "suppliers": rows("suppliers", WEEKLY)}
    return tables | {"locations": PLACES, "settings": BUDGET}


@pytest.fixture(scope="module")
def planned():
    rows, _ = plan(*SERIES, **shop())
    return rows.pivot_table("ordered_units", "week", "supplier", "sum")


@pytest.fixture(scope="module")
def ordered():
    """Return what the policy orders in each week, if the demand turns out as forecast."""
    life = [CASES[one["sku"]].get("products", {}).get("shelf_life_days", np.inf) for one in SERIES]
    stock = InventorySimulator(np.array([one["on_hand"] for one in SERIES]), np.array(life))
    placed, weeks = [], []
    for day in range(0, DAYS, 7):
        series = [
            one | {"sells": one["sells"][day:], "on_hand": np.floor(units)}
            for one, units in zip(SERIES, stock.on_hand, strict=True)
        ]
        coming = [line for line in placed if line["expected_on"] >= day]
        night = order(series, day=day, purchase_orders=coming, **shop())
        stock.send(SOURCE, STORE, np.array([day + 1]), np.array([night.sent.get("Store", 0.0)]))
        lines = night.proposal.lines.query("quantity > 0 and not transfer")
        lines = lines.assign(ordered_on=day, expected_on=day + lines.lead_time_days)
        stock.expect(*(lines[name].to_numpy() for name in ("row", "expected_on", "quantity")))
        placed += lines.to_dict("records")
        weeks.append(lines.set_index("sku").quantity)
        for today in range(day, day + 7):
            stock.trade(np.array([one["sells"][today] for one in SERIES]))
    return pd.DataFrame(weeks, range(len(weeks))).fillna(0)


def gap(planned, ordered, case):
    """Return the most units by which the plan's orders to date are ever off."""
    return (planned[case] - ordered[case]).cumsum().abs().max()


@pytest.mark.parametrize("case", [case for case in CASES if case not in [*SCALED, *BATCHED]])
def test_under_steady_demand_the_plan_orders_exactly_what_the_policy_will(planned, ordered, case):
    assert ordered[case].sum() > 0
    assert planned[case].tolist() == ordered[case].tolist()


@pytest.mark.parametrize("case", SCALED)
def test_where_safety_stock_is_scaled_the_plan_is_within_two_days_of_sales(planned, ordered, case):
    assert gap(planned, ordered, case) <= 20


@pytest.mark.parametrize("case", BATCHED)
def test_batched_orders_are_of_the_policys_size_and_at_most_one_order_off(planned, ordered, case):
    sizes = [table[case][table[case] > 0] for table in (planned, ordered)]
    assert sizes[0].mean() == pytest.approx(sizes[1].mean(), rel=0.15)
    assert gap(planned, ordered, case) <= sizes[0].max()
