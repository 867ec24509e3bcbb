"""Drift monitoring: whether a category's published forecast has missed by more than chance."""

import numpy as np
import pandas as pd

from nightfill.models.challenger import FEWEST_CASES
from nightfill.models.metrics import error_terms, metrics

DRIFT_BIAS = 0.15  # A large category makes even a harmless bias significant.
DRIFT_STANDARD_ERRORS = 3  # Many categories are tested each night, so two would raise false alarms.
DRIFT_ABOVE_Q95 = 0.15  # Three times the share that a calibrated q95 leaves above it.


def error_sums(cases: pd.DataFrame) -> pd.DataFrame:
    """Return sums by `category` of cases with `sold`, `mean` and quantiles. Shards add up."""
    above = {f"above_{name}": cases.sold > cases[name] for name in ("q50", "q95", "q99")}
    terms = error_terms(cases["mean"], cases.sold) | above
    return pd.DataFrame(terms, dtype=float).groupby(cases.category).sum()


def scorecard(sums: pd.DataFrame) -> pd.DataFrame:
    """Return each category's error, bias and quantile coverage, and whether it has drifted."""
    card = metrics(sums).rename(columns={"cases": "series", "actual": "sold"})
    card = card.drop(columns=["rmse", "mae"]).join(
        sums.filter(like="above_").div(sums.cases, axis=0)
    )
    significant = sums.error.abs() > DRIFT_STANDARD_ERRORS * np.sqrt(sums.squared)
    drift = significant & (card.bias.abs() > DRIFT_BIAS) | (card.above_q95 > DRIFT_ABOVE_Q95)
    return card.assign(drift=drift & (sums.cases >= FEWEST_CASES)).round(4)
