"""Forecast error metrics, for the nightly monitor, the backtest, the comparison and tuning.

Errors are kept as sums of their terms, so that shards, folds and nights add up. In the formulas
f is the forecast, a is the actual demand, and e = f - a.
"""

import numpy as np
import pandas as pd
from scipy.special import kl_div

from nightfill.core.arrays import Floats
from nightfill.history.windows import ratio

LEAST_FORECAST = 1e-3  # A sale against a forecast of 0 would have an infinite deviance.


def error_terms(forecast: Floats, actual: Floats) -> dict[str, Floats]:
    """Return each case's terms. `metrics` takes their sums."""
    error = forecast - actual
    terms = {"error": error, "absolute": abs(error), "squared": error**2}
    return {"cases": np.ones(error.shape), "actual": actual, **terms}


def metrics(sums: pd.DataFrame) -> pd.DataFrame:
    """Return the metrics of each row of summed `error_terms`.

    RMSE = sqrt(mean e²)     WAPE = sum |e| / sum a
    MAE = mean |e|           bias = sum e / sum a
    """
    actual = sums.actual.where(sums.actual > 0)
    return sums[["cases", "actual"]].assign(
        cases=sums.cases.astype(int),
        rmse=np.sqrt(sums.squared / sums.cases),
        mae=sums.absolute / sums.cases,
        wape=sums.absolute / actual,
        bias=sums.error / actual,
    )


def extended_terms(forecast: Floats, actual: Floats) -> dict[str, Floats]:
    """Return the `error_terms`, and the further ones that `extended_metrics` needs."""
    normalised = ratio(forecast - actual, forecast + actual, 0)
    return error_terms(forecast, actual) | {
        "selling_cases": np.asarray(actual > 0, float),
        "relative": ratio(abs(forecast - actual), actual, 0),
        "normalised": normalised,
        "absolute_normalised": abs(normalised),
        "squared_log": (np.log1p(forecast) - np.log1p(actual)) ** 2,
    }


def extended_metrics(sums: pd.DataFrame) -> pd.DataFrame:
    """Return the backtest's ten metrics, from summed `extended_terms` and a weighted RMSSE.

    MAPE = mean |e| / a, where a > 0     MSLE = mean (log(1 + f) - log(1 + a))²
    sMAPE = mean 2 |e| / (f + a)         NFM = mean e / (f + a)
    """
    basic = metrics(sums)
    columns = {
        "MAE": basic.mae,
        "MSE": sums.squared / sums.cases,
        "RMSE": basic.rmse,
        "MAPE": sums.relative / sums.selling_cases,
        "wMAPE": basic.wape,
        "sMAPE": 2 * sums.absolute_normalised / sums.cases,
        "MSLE": sums.squared_log / sums.cases,
        "WRMSSE": sums.weighted_rmsse / sums.weight,
        "bias": basic.bias,
        "NFM": sums.normalised / sums.cases,
    }
    return pd.DataFrame(columns)


def deviance(actual: Floats, forecast: Floats) -> Floats:
    """Return the Poisson deviance, 2 (a log(a / f) - a + f). The true mean minimises it."""
    return np.asarray(2 * kl_div(actual, forecast.clip(LEAST_FORECAST)))
