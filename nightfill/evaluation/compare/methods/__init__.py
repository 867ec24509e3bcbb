"""The methods compared. Each forecasts a unit from its past sales, with gaps filled in."""

from importlib.util import find_spec

NIGHTFILL, LAST_WEEK = "nightfill", "Last week"

METHODS = {
    "Mean": None,
    "Last quarter": None,
    LAST_WEEK: None,
    "50/50 blend": None,
    "Seasonal naive": None,
    "Linear regression": None,
    "Random forest": None,
    "Plain LightGBM": None,
    "XGBoost": "xgboost",
    "ETS": "statsmodels",
    "TSB": None,
    "ARIMA": "statsmodels",
    "Gaussian process": None,
    NIGHTFILL: None,
}
"""Each method, and the library of the extra `compare` that it needs."""


def installed() -> list[str]:
    """Return the methods that can run here."""
    return [name for name, library in METHODS.items() if not library or find_spec(library)]
