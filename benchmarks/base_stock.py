"""The ordering policy against the optimal base stock, where every customer waits.

The cases are Zipkin's, with the penalty charged for each period that a unit is owed. The cost of a
period then depends only on the inventory position y after the order one lead time before it:

    cost(y) = E[(y - D)+ + penalty * (D - y)+], with D the demand of the lead time and one period

So the optimum is the least of those, and the policy's cost is their mean over the positions that
it orders up to in simulated shops.

    python -m benchmarks.base_stock
"""

import numpy as np
from scipy import stats

from benchmarks.zipkin import MEAN, OPTIMA, orders
from nightfill.core.arrays import Floats
from nightfill.settings.ordering import Costs

SHOPS, PERIODS = 100, 20
LEAD_DAYS = (1, 2, 3, 4)
POSITIONS = np.arange(100)


def cost_by_position(penalty: int, lead_days: int) -> Floats:
    """Return the expected cost of a period for each of `POSITIONS`."""
    left = POSITIONS[:, None] - POSITIONS
    chances = stats.poisson.pmf(POSITIONS, MEAN * (lead_days + 1))
    return np.asarray((left.clip(0) - penalty * left.clip(max=0)) @ chances)


def long_run_cost(penalty: int, lead_days: int) -> float:
    """Return the policy's mean cost a period. Each shop starts with nothing."""
    random, lost_sale = np.random.default_rng(0), penalty / Costs().waiting_share_per_day
    states, positions = np.zeros((SHOPS, lead_days), int), []
    for _ in range(PERIODS):
        ordered = orders(states, lost_sale, backorder_share=1)
        positions.append(states.sum(axis=1) + ordered)
        left = states[:, 0] - random.poisson(MEAN, SHOPS)
        states = np.column_stack([states[:, 1:], ordered])
        states[:, 0] += left
    return float(cost_by_position(penalty, lead_days)[positions].mean())


def main() -> None:
    """Print each case's cost and its gap to the optimum."""
    gaps = []
    for penalty in OPTIMA:
        costs = np.array([long_run_cost(penalty, lead) for lead in LEAD_DAYS])
        gaps.append(costs / [cost_by_position(penalty, lead).min() for lead in LEAD_DAYS] - 1)
        cases = (f"{cost:6.2f} ({gap:+.2%})" for cost, gap in zip(costs, gaps[-1], strict=True))
        print(f"penalty {penalty:2}:", *cases)
    print(f"above the optimum: {np.mean(gaps):.2%} on average, {np.max(gaps):.2%} at worst")


if __name__ == "__main__":
    main()
