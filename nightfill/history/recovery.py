"""The demand that a day hid by selling all that there was."""

import numpy as np
from scipy.special import betainc

from nightfill.arrays import Bools, Floats
from nightfill.history.windows import RunningTotal, ratio

RADIUS_DAYS = 28
ROUNDS = 6


def recover_sold_out(sold: Floats, exposure: Floats, sold_out: Bools) -> Floats:
    """Return the units that each sold-out day is expected to have hidden.

    Such a day says only that demand D was at least the sale y. With D negative binomial around the
    mean m of the weeks on either side, and D', D" the same with one and two more successes:

        E[D | D >= y]         = m P(D' >= y - 1) / P(D >= y)
        E[D (D - 1) | D >= y] = m² (1 + 1/r) P(D" >= y - 2) / P(D >= y)

    The mean and the size r are then estimated again with those expectations filled in. The rounds
    are few, so a product that sells out every day is raised by a step a night, not without limit.
    """
    hidden = np.zeros_like(sold)
    affected = np.flatnonzero(sold_out.any(axis=1))
    if not len(affected):
        return hidden
    weight, filled = exposure[affected], sold[affected].astype(float)
    row, day = np.nonzero(sold_out[affected])
    sale, pairs = filled[row, day], filled * (filled - 1)
    days_seen = RunningTotal(weight).around(row, day, RADIUS_DAYS)
    for _ in range(ROUNDS):
        mean = RunningTotal(filled).around(row, day, RADIUS_DAYS) / days_seen
        mean_pairs = RunningTotal(pairs).around(row, day, RADIUS_DAYS) / days_seen
        inverse_size = (ratio(mean_pairs, mean**2, 1) - 1).clip(1e-3, 5)
        size, failure = 1 / inverse_size, mean * inverse_size / (1 + mean * inverse_size)
        tail, first, second = (
            np.where(sale > k, betainc((sale - k).clip(1e-9), size + k, failure), 1)
            for k in range(3)
        )
        expected = np.maximum(sale, ratio(mean * first, tail, 0))
        filled[row, day] = expected
        pairs[row, day] = np.maximum(
            expected * (expected - 1), ratio(mean**2 * (1 + inverse_size) * second, tail, 0)
        )
    hidden[affected[row], day] = filled[row, day] - sale
    return hidden
