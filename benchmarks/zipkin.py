"""The ordering policy against the known optima of Zipkin's lost-sales cases.

Demand is Poisson with mean 5 a period, and holding a unit for a period costs 1. The policy is
given the true distribution. Its long-run cost is exact: the shop is a Markov chain over the stock
and the orders under way, and every state that it reaches is put to the policy.

    python benchmarks/zipkin.py
"""

import numpy as np
import pandas as pd
from scipy import sparse, stats

from nightfill.core.arrays import Floats, Ints
from nightfill.models.demand import LEVELS, Demand
from nightfill.ordering.inventory.position import Supply
from nightfill.ordering.policy.safety_stock import value_units
from nightfill.ordering.sourcing.lead_time_learning import LEAD_LEVELS
from nightfill.ordering.sourcing.offers import Offers
from nightfill.settings.ordering import Costs

MEAN = 5
OPTIMA = {
    4: (4.04, 4.40, 4.60, 4.73),
    9: (5.44, 6.09, 6.53, 6.84),
    19: (6.68, 7.66, 8.36, 8.89),
    39: (7.84, 9.11, 10.04, 10.79),
}
"""By the penalty for a lost sale: the optimal costs for lead times 1 to 4."""
SALES = np.arange(26)
CHANCES = np.diff(np.r_[0, stats.poisson.cdf(SALES[:-1], MEAN), 1])


def true_demand() -> Demand:
    """Return Poisson demand as a forecast of one series."""
    horizons, counts = np.arange(1, 15), np.arange(-1, 200)
    quantiles = [
        np.interp(LEVELS, stats.poisson.cdf(counts, MEAN * days), counts + 0.5) for days in horizons
    ]
    daily = np.full((1, len(horizons)), float(MEAN))
    return Demand.lasting(daily, horizons, np.array([quantiles]), np.array([True]))


def orders(states: Ints, penalty: float, backorder_share: float = 0) -> Ints:
    """Return the policy's order in each state: the stock, then the orders due on later days."""
    count, lead_days = states.shape
    offer = {
        "unit_cost": 365.0, "shortage_cost": penalty, "order_in_days": 0,
        "lead_time_days": lead_days, "cover_days": lead_days + 1, "pack_size": 1,
        "min_quantity": 0, "fill_rate": 1, "shelf_life_days": np.inf, "ends_in_days": np.inf,
        "service_target": np.nan, "backorder_share": backorder_share, "duty_rate": 0,
        "unit_freight": 0,
    }  # fmt: skip
    covers = np.full((count, len(LEAD_LEVELS)), lead_days + 1)
    table = pd.DataFrame(offer, index=range(count))
    offers = Offers(table, np.zeros((count, 1)), np.full((count, 1), 365.0), covers)
    due_days, coming = np.tile(np.arange(1, lead_days), (count, 1)), states[:, 1:].astype(float)
    supply = Supply(states[:, 0].astype(float), due_days, coming, coming)
    demand = true_demand().take(np.zeros(count, int))
    return value_units(offers, demand, supply, Costs(holding_rate=1)).quantity.astype(int)


def long_run_cost(penalty: int, lead_days: int) -> float:
    """Return the policy's mean cost a period."""
    digits = 100 ** np.arange(lead_days)
    known, fresh, moves = np.zeros(0, int), np.array([MEAN * digits.sum()]), []
    while fresh.size:
        states = fresh[:, None] // digits % 100
        coming = np.column_stack([states[:, 1:], orders(states, penalty)]) @ digits
        moves.append(coming[:, None] + (states[:, :1] - SALES).clip(0))
        known = np.append(known, fresh)
        fresh = np.setdiff1d(moves[-1], known)
    targets = pd.Index(known).get_indexer(np.concatenate(moves).ravel())
    sources = np.arange(len(known)).repeat(len(SALES))
    step = sparse.csr_array((np.tile(CHANCES, len(known)), (targets, sources)))
    share: Floats = np.full(len(known), 1 / len(known))
    for _ in range(500):
        share = step @ share
    left = known[:, None] % 100 - SALES
    return float(share @ (left.clip(0) - penalty * left.clip(max=0)) @ CHANCES)


def main() -> None:
    """Print each case's cost and its gap to the optimum."""
    gaps = []
    for penalty, optima in OPTIMA.items():
        costs = np.array([long_run_cost(penalty, lead) for lead in range(1, len(optima) + 1)])
        gaps.append(costs / optima - 1)
        cases = (f"{cost:6.2f} ({gap:+.2%})" for cost, gap in zip(costs, gaps[-1], strict=True))
        print(f"penalty {penalty:2}:", *cases)
    print(f"above the optimum: {np.mean(gaps):.2%} on average, {np.max(gaps):.2%} at worst")


if __name__ == "__main__":
    main()
