"""The methods that are fitted to one unit at a time. They are slow, and so run on a sample."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve, toeplitz
from scipy.optimize import minimize

from nightfill.core.arrays import Floats
from nightfill.evaluation.compare.methods.simple import WEEK_DAYS

FITTED_DAYS = 182  # A Gaussian process costs the cube of its days.
FEWEST_DAYS = 28  # Four of each weekday, to fit a weekly season.
GP_START = np.log([0.7, 0.2, 28**2, 0.1])
"""The variances of noise and drift, the drift's squared time scale in days, the wave's variance."""


def ets(sales: Floats, days: int) -> Floats:
    """Return exponential smoothing's forecast, with or without a weekly season as the AIC says."""
    from statsmodels.tsa.holtwinters import ExponentialSmoothing

    models = (
        ExponentialSmoothing(sales),
        ExponentialSmoothing(sales, seasonal="add", seasonal_periods=WEEK_DAYS),
    )
    best = min((model.fit(use_brute=False) for model in models), key=lambda fit: fit.aic)
    return np.asarray(best.forecast(days))


def arima(sales: Floats, days: int) -> Floats:
    """Return the forecast of ARIMA(0,1,1)(0,1,1) with a weekly season: the airline model."""
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    model = SARIMAX(
        sales, order=(0, 1, 1), seasonal_order=(0, 1, 1, WEEK_DAYS), concentrate_scale=True
    )
    parameters = model.fit(disp=False, maxiter=25, return_params=True)
    return np.asarray(model.filter(parameters, cov_type="none").forecast(days))


def gaussian_process(sales: Floats, days: int) -> Floats:
    """Return the mean of a drifting level, a weekly wave and noise, sized by maximum likelihood."""
    lag, centred = np.arange(len(sales) + days), sales - sales.mean()
    wave, known = np.exp(-2 * np.sin(np.pi * lag / WEEK_DAYS) ** 2), len(sales)

    def kernel(logs: Floats) -> tuple[Floats, Floats]:
        """Return the covariance by lag, and its derivative by each of the `logs`."""
        noise, drift, squared_days, weekly = np.exp(logs)
        age = lag / np.sqrt(squared_days)
        white, level, season = noise * (lag == 0), drift * np.exp(-age), weekly * wave
        return white + level + season, np.array([white, level, level * age / 2, season])

    def loss(logs: Floats) -> tuple[float, Floats]:
        """Return the negative log marginal likelihood, and its gradient."""
        covariance, slopes = kernel(logs)
        root = cho_factor(toeplitz(covariance[:known]))
        inverse, weights = cho_solve(root, np.eye(known)), cho_solve(root, centred)
        value = centred @ weights + np.log(2 * np.pi * root[0].diagonal() ** 2).sum()
        terms = inverse - np.outer(weights, weights)
        by_lag = np.bincount(toeplitz(lag[:known]).ravel(), terms.ravel())
        return value / 2, slopes[:, :known] @ by_lag / 2

    bounds = np.c_[GP_START - 5, GP_START + 3]
    best = minimize(loss, GP_START, jac=True, bounds=bounds, options={"ftol": 1e-4})
    past, ahead = np.vsplit(toeplitz(kernel(best.x)[0])[:, :known], [known])
    return np.asarray(sales.mean() + ahead @ cho_solve(cho_factor(past), centred))


STATISTICAL: dict[str, Callable[[Floats, int], Floats]] = {
    "ETS": ets,
    "ARIMA": arima,
    "Gaussian process": gaussian_process,
}


def fit_each(method: str, past: Floats, days: int) -> tuple[Floats, int]:
    """Return the units' forecasts, and how many could not be fitted and got last week's mean."""
    forecasts, unfitted = np.empty((len(past), days)), 0
    for forecast, row in zip(forecasts, past, strict=True):
        sales = np.trim_zeros(row, "f")[-FITTED_DAYS:]
        fitted = _fit(method, sales, days)
        forecast[:] = sales[-WEEK_DAYS:].mean() if fitted is None else fitted.clip(0)
        unfitted += fitted is None
    return forecasts, unfitted


def _fit(method: str, sales: Floats, days: int) -> Floats | None:
    if len(sales) < FEWEST_DAYS or not np.ptp(sales):
        return None
    # Sparse sales seldom let an optimiser converge in full. The forecast is what is judged.
    with warnings.catch_warnings(record=True):
        try:
            forecast = STATISTICAL[method](sales / sales.std(), days) * sales.std()
        except np.linalg.LinAlgError:
            return None
    return forecast if np.isfinite(forecast).all() else None
