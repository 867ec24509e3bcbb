"""Sums over groups of series that come out the same however the series are sharded."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from nightfill.core.arrays import Bools, Floats, Ints

Totals = Mapping[str, Floats]
GRAIN = 2.0**-16  # Sums of its multiples are exact in a float64 up to 2 ** 37.


def group_sum(values: Floats | Bools, group: Ints, groups: int) -> Floats:
    """Return the sum of the rows of each group.

    Values are first rounded to a binary grain. Such numbers add without error, so in any order.
    """
    members = csr_array(
        (np.full(len(group), GRAIN), (group, np.arange(len(group)))), shape=(groups, len(group))
    )
    return np.asarray(members @ np.rint(values * np.float32(1 / GRAIN)))


def add_totals(first: Totals, second: Totals) -> Totals:
    """Return the totals of two shards together."""
    return {name: values + second[name] for name, values in first.items()}
