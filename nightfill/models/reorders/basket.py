"""Choose the products whose basket has the highest expected F1."""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints

_STEP = 0.5
_NODES = np.exp(np.arange(-20, 3, _STEP))


def best_baskets(customer: Ints, probability: Floats) -> Bools:
    """Mark each customer's best basket: some of their likeliest products, and at least one."""
    order = np.lexsort((-probability, customer))
    customer = customer[order]
    f1 = pd.Series(expected_f1(customer, probability[order]))
    chosen = np.empty(len(order), bool)
    chosen[order] = f1.index <= f1.groupby(customer).transform("idxmax")
    return chosen


def expected_f1(customer: Ints, probability: Floats) -> Floats:
    """Return, for each row, the expected F1 of its customer's rows up to and including it.

    With k products chosen and S bought, F1 = 2 hits / (k + S). As 1/n = ∫ exp(-nu) du over u > 0,
    independent purchases give, with t = exp(-u) and g = 1 - p + pt for each product,

        E[F1] = 2 ∫ t^(k+1) · Π(g, all products) · Σ(p / g, the chosen) du

    The trapezoid rule in log u gets this to six digits, in time linear in the rows.
    """
    rows = pd.Series(probability).groupby(customer)
    size, group = rows.cumcount().to_numpy() + 1, rows.ngroup().to_numpy()
    total = np.zeros(len(probability))
    for u in _NODES:
        g = 1 - probability + probability * np.exp(-u)
        log_product = np.bincount(group, np.log(g))[group]
        chosen = pd.Series(probability / g).groupby(group).cumsum().to_numpy()
        total += u * np.exp(log_product - u * (size + 1)) * chosen
    return 2 * _STEP * total
