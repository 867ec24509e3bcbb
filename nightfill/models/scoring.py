"""Judging forecasts: a new model against the current one, and last week's against what sold."""

import numpy as np
import pandas as pd
from scipy.special import xlogy

from nightfill.core.arrays import Floats
from nightfill.history.windows import ratio

FEWEST_CASES = 30
DRIFT_BIAS = 0.15
DRIFT_ABOVE_Q95 = 0.15


def is_worse(sold: Floats, new: Floats, current: Floats) -> bool:
    """Return whether new forecasts lose to current ones by more than two standard errors.

    The loss is Poisson's, which is lowest for the true mean whatever the distribution.
    """
    if len(sold) < FEWEST_CASES:
        return False
    extra_loss = new - current - xlogy(sold, new / current)
    return bool(extra_loss.mean() > 2 * extra_loss.std() / np.sqrt(len(sold)))


def error_sums(cases: pd.DataFrame) -> pd.DataFrame:
    """Return sums by `category` of cases with `sold`, `mean` and quantiles. Shards add up."""
    error = cases["mean"] - cases.sold
    parts = {
        "series": 1,
        "sold": cases.sold,
        "error": error,
        "absolute": error.abs(),
        "squared": error**2,
        **{f"above_{name}": cases.sold > cases[name] for name in ("q50", "q95", "q99")},
    }
    return pd.DataFrame(parts, dtype=float).groupby(cases.category).sum()


def scorecard(sums: pd.DataFrame) -> pd.DataFrame:
    """Return each category's error, bias and coverage, and whether they have drifted.

    Drift is a bias that is both large and beyond three standard errors, or far too many cases
    above q95.
    """
    shares = sums.filter(like="above_").div(sums.series, axis=0)
    bias = ratio(sums.error, sums.sold)
    biased = (abs(bias) > DRIFT_BIAS) & (sums.error.abs() > 3 * np.sqrt(sums.squared))
    return pd.DataFrame(
        {
            "series": sums.series.astype(int),
            "sold": sums.sold,
            "wape": ratio(sums.absolute, sums.sold),
            "bias": bias,
            **shares,
            "drift": (sums.series >= FEWEST_CASES)
            & (biased | (shares.above_q95 > DRIFT_ABOVE_Q95)),
        }
    ).round(4)
