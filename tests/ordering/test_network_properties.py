"""What holds for any network of warehouses and stores."""

import random

import numpy as np
import pandas as pd
from hypothesis import example, given, settings

from tests.ordering.shop import order
from tests.ordering.test_properties import LOCATIONS, SKUS, random_shop, seeds

SOURCES = {"Hub": "DC", "A": "DC", "B": "DC", "C": "Hub", "D": "Hub", "Web": "DC"}
KEY = ["sku", "location"]


def random_network(seed):
    """Return a shop in which DC supplies two stores, a web shop, and a hub with two more."""
    shop, draw = random_shop(seed), random.Random(seed)

    def pick(*choices):
        return draw.choice(choices)

    shop["locations"] = [{"location": "DC", "holds_stock": 1}] + [
        {"location": name, "supplied_by": source, "holds_stock": name != "Web"}
        | {"lead_time_days": pick(0, 1, 4), "order_days": pick("", "", "Mon", "Wed")}
        for name, source in SOURCES.items()
    ]
    shop["series"] = [
        {"sku": sku, "location": name, "price": pick(None, 5, 20, 20, 25)}
        | {"sells": pick(0, 0, 0, 2) if name in SOURCES.values() else pick(0, 0.1, 2, 30)}
        | {"on_hand": pick(-3, 0, 4, 17.5, 80, 900), "reserved": pick(0, 0, 0, 5)}
        | {"stale": draw.random() < 0.05}
        for sku in SKUS
        for name in ("DC", *SOURCES)
    ]
    for product in shop["products"]:
        product["inner_pack"] = pick(None, None, 2.5, 6)
    shop["products"][0]["replaces"] = SKUS[1]
    shop["products"][1]["discontinued_on"] = -3
    shop["offers"].append({"sku": SKUS[2], "location": pick("A", "Hub"), "supplier": "Bolt"})
    for line in shop["purchase_orders"]:
        line["location"] = "DC"
    shop["transfers"] = [
        {"sku": pick(*SKUS), "source": SOURCES[name], "location": name, "quantity": pick(5, 60)}
        | {"shipped_on": pick(None, -1, 0), "expected_on": pick(None, -1, 2)}
        for name in draw.choices("ABCD", k=12)
    ]
    shop["settings"]["costs"] = {"move_cost": pick(None, 0, 0.5)}
    return shop


def free_stock(shop):
    """Return what each location has on hand and has promised to nobody."""
    free = {
        (one["sku"], one["location"]): max(one["on_hand"], 0) - one["reserved"]
        for one in shop["series"]
    }
    for one in shop["series"]:
        if one["location"] == "Web":
            free[one["sku"], "DC"] -= one["reserved"]
            free[one["sku"], "Web"] = 0
    for line in shop["transfers"]:
        free[line["sku"], line["source"]] -= line["quantity"] * (line["shipped_on"] != -1)
    return pd.Series(free).rename_axis(KEY).sort_index().clip(lower=0)


def totals(transfers, end, index):
    return transfers.groupby(["sku", end]).quantity.sum().reindex(index, fill_value=0)


@settings(max_examples=10)
@given(seeds)
@example(2198)
def test_no_unit_is_created_or_lost_and_every_transfer_obeys_the_rules(seed):
    shop = random_network(seed)
    outcome, free = order(**shop), free_stock(shop)
    transfers, rows = outcome.transfers, outcome.decisions.set_index(KEY).sort_index()
    leaving, coming = (totals(transfers, end, free.index) for end in ("source", "location"))

    assert (leaving <= free + 1e-9).all()
    np.testing.assert_allclose(rows.spare + leaving, free, atol=1e-6)
    np.testing.assert_allclose(rows.sent + rows.moved_out, leaving, atol=1e-6)
    np.testing.assert_allclose(rows.transfer_quantity + rows.moved_in, coming, atol=1e-6)

    assert ((transfers.quantity > 0) & (transfers.quantity % transfers.inner_pack == 0)).all()
    assert not transfers.duplicated(["source", *KEY]).any()
    supplies = transfers[transfers.kind == "supply"]
    assert supplies.source.tolist() == supplies.location.map(SOURCES).tolist()
    stale = {(one["sku"], one["location"]) for one in shop["series"] if one["stale"]}
    assert not stale & set(free.index[(leaving + coming) > 0])
    own_position = rows.position - rows.downstream_stock + rows.stuck_stock
    # Under a maximum of 0, what its stores owe still passes through a source.
    passing = (-rows.downstream_stock + rows.stuck_stock).clip(lower=0) * (rows.max_stock == 0)
    assert not ((coming > 0) & (own_position + coming > rows.max_stock + passing + 1e-6)).any()
    buyers = outcome.orders[outcome.orders.location != "DC"]
    assert set(buyers.sku) <= {SKUS[2]}
    assert [text for text in rows.reason if "nan" in text or not text.endswith(".")] == []
    assert [text for text in outcome.exceptions.message if "nan" in text] == []


@settings(max_examples=2)
@given(seeds)
def test_row_order_changes_no_transfer(seed):
    shop, draw = random_network(seed), random.Random(seed)
    shuffled = {
        name: draw.sample(rows, len(rows)) for name, rows in shop.items() if name != "settings"
    }
    first, second = (order(**rows) for rows in (shop, shop | shuffled))
    for name, key in (("transfers", ["source", *KEY]), ("orders", ["supplier", *KEY])):
        pd.testing.assert_frame_equal(
            *(getattr(one, name).sort_values(key, ignore_index=True) for one in (first, second))
        )


@settings(max_examples=3)
@given(seeds)
def test_locations_without_a_source_order_as_in_a_shop_without_warehouses(seed):
    network = random_network(seed)
    alone = network | {
        "series": [one | {"stale": False} for one in random_shop(seed)["series"]],
        "locations": [],
        "transfers": [],
        "settings": {},
    }
    both = network | {"series": network["series"] + alone["series"], "settings": {}}
    outcome, beside = order(**alone), order(**both).decisions
    assert outcome.transfers.empty
    pd.testing.assert_frame_equal(
        outcome.decisions,
        beside[beside.location.isin(LOCATIONS)].reset_index(drop=True),
        check_exact=True,
    )
