"""The errors of the methods, kept as sums so that shards and folds add up."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.evaluation.compare.cases import Cases
from nightfill.models.metrics import error_terms

SIZES = np.array([0, *(step * 10**power for power in range(12) for step in (1, 3))])
"""A case's size is the first of these that its actual sales do not exceed."""
INDEX = ["cut", "group", "method"]


def error_sums(
    cases: Cases, forecasts: Mapping[str, Floats], period_days: int, origin: date
) -> pd.DataFrame:
    """Return sums by `INDEX`. A case is one unit's total over the seen days of one period.

    The `forecasts` are of what was seen. The groups are text: a date, a number or a category.
    """

    def by_period(daily: Floats) -> Floats:
        shape = len(daily), daily.shape[1] // period_days, period_days
        return np.asarray(daily.reshape(shape).sum(axis=2))

    unit, period = np.nonzero(by_period(cases.seen_weight) > 0)
    actual = by_period(cases.actual)[unit, period]
    terms = {name: error_terms(by_period(f)[unit, period], actual) for name, f in forecasts.items()}
    cuts = {
        "all": np.full(len(unit), ""),
        "fold": np.full(len(unit), origin.isoformat()),
        "horizon": period + 1,
        "size": SIZES[np.searchsorted(SIZES[:-1], actual.round(6))],
        "category": cases.category[unit],
    }
    sums = {}
    for cut, labels in cuts.items():
        group, names = pd.factorize(labels)
        for method, own in terms.items():
            totals = {name: np.bincount(group, term) for name, term in own.items()}
            sums[cut, method] = pd.DataFrame(totals, pd.Index(names).astype(str))
    return pd.concat(sums, names=["cut", "method", "group"]).reorder_levels(INDEX)
