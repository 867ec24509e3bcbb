"""Loads and supplier choice on small random baskets, against the optimum of an integer program."""

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, LinearConstraint, milp

from nightfill.ordering.joint.knapsack import Knapsack, Packs
from nightfill.ordering.sourcing.basket_costs import assign_lines
from nightfill.settings.ordering import Costs

BASKETS = 40
DAILY_HOLDING = Costs().holding_rate / 365


class Program:
    """An integer program, written term by term."""

    def __init__(self):
        self.costs, self.most, self.rows = [], [], []

    def variable(self, cost, most=1):
        self.costs.append(cost)
        self.most.append(most)
        return len(self.costs) - 1

    def at_least(self, bound, terms):
        self.rows.append((bound, terms))

    def least_cost(self):
        matrix = np.zeros((len(self.rows), len(self.costs)))
        for row, (_, terms) in enumerate(self.rows):
            matrix[row, list(terms)] = list(terms.values())
        rules = LinearConstraint(matrix, [bound for bound, _ in self.rows], np.inf)
        result = milp(self.costs, integrality=1, bounds=Bounds(0, self.most), constraints=rules)
        assert result.success
        return result.fun


def random_packs(rng):
    """Return lines of falling value that start with a minimum quantity, and their terms."""
    steps, capacities = [], rng.integers(1, 4)
    for line in range(rng.integers(2, 11)):
        size, money = rng.uniform(0.005, 0.12, capacities), rng.uniform(20, 300)
        values = np.sort(rng.uniform(-0.3, 1, rng.integers(3, 13)))[::-1] * money
        least = rng.choice([1, 1, 3, 8])
        steps.append((line, 1, values[0] * least, money * least, size * least))
        steps += [(line, rng.integers(1, 4), value, money, size) for value in values[1:]]
    line, *figures = map(np.array, zip(*steps, strict=True))
    terms = rng.choice([0, 0, 3000, 9000]), rng.choice([100, 500, 1500]), rng.choice([0, 200])
    return Packs(line, *(each.astype(float) for each in figures)), *terms


def best_gain(packs, minimum, load_cost, order_cost):
    program = Program()
    taken = [program.variable(-v, n) for v, n in zip(packs.value, packs.count, strict=True)]
    loads, orders = program.variable(load_cost, 999), program.variable(order_cost)
    for sizes in packs.size.T:
        program.at_least(0, {loads: 1} | dict(zip(taken, -sizes, strict=True)))
    program.at_least(0, {orders: 999, loads: -1})
    program.at_least(0, {orders: -minimum} | dict(zip(taken, packs.money, strict=True)))
    for step, first in enumerate(np.searchsorted(packs.line, packs.line)):
        if step != first:
            program.at_least(0, {first: packs.count[step], step: -1})
    return -program.least_cost()


def shortfall_of_loads(seed):
    packs, minimum, load_cost, order_cost = basket = random_packs(np.random.default_rng(seed))
    knapsack = Knapsack(*basket)
    taken = knapsack.stowed(loads := knapsack.best_loads())
    assert (taken == taken.round().clip(0, packs.count)).all()
    assert (taken @ packs.size <= loads + 1e-8).all()
    assert taken @ packs.money >= minimum * (loads > 0) - 1e-8
    assert taken[np.searchsorted(packs.line, packs.line)][taken > 0].all()
    gain, best = (
        taken @ packs.value - loads * load_cost - order_cost * (loads > 0),
        best_gain(*basket),
    )
    return (best - gain) / max(best, 1)


def test_loads_gain_within_two_percent_of_the_optimum_and_break_no_limit():
    shortfalls = list(map(shortfall_of_loads, range(BASKETS)))
    assert -1e-3 <= min(shortfalls) <= max(shortfalls) <= 0.02


WEEKS = (1, 1.5, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 52)


def random_offers(rng):
    """Return each offer's daily cost and room, for lines of steady demand that order weekly."""
    suppliers = pd.DataFrame(
        {
            "supplier": list("ABC"),
            "minimum": rng.choice([0, 2000, 8000], 3),
            "order_cost": rng.choice([0, 50, 400], 3),
            "load_cost": [rng.choice([600, 2500]), rng.choice([0, 1200]), 0],
            "markup": rng.uniform(0.85, 1.1, 3),
        }
    )
    count = rng.integers(3, 9)
    lines = pd.DataFrame({"sku": list("stuvwxyz"[:count]), "daily": rng.uniform(5, 90, count)})
    offers = lines.assign(bulk=rng.uniform(0.2, 2, count) / 15_000).merge(suppliers, how="cross")
    offers = offers[(rng.random(len(offers)) < 0.8) | (offers.supplier == "C")]
    room = offers.daily * offers.bulk * (offers.load_cost > 0)
    price = offers.daily * offers.markup * rng.uniform(0.9, 1.1, len(offers))
    return offers.assign(room=room, price=price, spend=price + room * offers.load_cost)


def least_daily_cost(offers):
    """Each supplier gets an order every so many weeks, which pays for its loads and is held."""
    program, of_line = Program(), {sku: {} for sku in offers.sku}
    for _, own in offers.groupby("supplier"):
        terms, rhythms = own.iloc[0], {}
        for days in 7 * np.array(WEEKS):
            cost = own.price + own.spend * DAILY_HOLDING * (days - 7) / 2
            bought = [program.variable(each) for each in cost]
            used = program.variable(terms.order_cost / days)
            loads = program.variable(terms.load_cost / days, 99)
            program.at_least(0, {loads: 1} | dict(zip(bought, -own.room * days, strict=True)))
            worth = dict(zip(bought, own.price * days, strict=True))
            program.at_least(0, {used: -terms.minimum} | worth)
            for sku, each in zip(own.sku, bought, strict=True):
                program.at_least(0, {used: 1, each: -1})
                of_line[sku][each] = 1
            rhythms[used] = -1
        program.at_least(-1, rhythms)
    for choices in of_line.values():
        program.at_least(1, choices)
    return program.least_cost()


def as_volumes(offers):
    best = offers.sort_values("spend").groupby("sku")[["supplier", "spend"]].transform("first")
    return offers.assign(
        location="", preferred=best.supplier, premium=offers.spend / best.spend - 1,
        daily_value=offers.spend, cycle_value=7 * offers.spend, cycle_price=7 * offers.price,
        usable_value=364 * offers.spend, room_value=np.inf,
        volume_share=7 * offers.room, weight_share=0.0, pallet_share=0.0,
    )  # fmt: skip


def excess_of_choice(seed):
    offers = random_offers(np.random.default_rng(seed))
    chosen = assign_lines(as_volumes(offers), Costs())
    assert sorted(chosen.sku) == sorted(set(offers.sku))
    return least_daily_cost(chosen) / least_daily_cost(offers) - 1


def test_supplier_choice_costs_within_two_percent_of_the_optimum():
    excesses = list(map(excess_of_choice, range(BASKETS // 4)))
    assert -1e-3 <= min(excesses) <= max(excesses) <= 0.02
