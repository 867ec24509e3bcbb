"""The methods that are fitted to one unit at a time. They are slow, and so run on a sample."""

import warnings
from collections.abc import Callable

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.evaluation.compare.methods.simple import WEEK_DAYS

FITTED_DAYS, FEWEST_DAYS = 182, 28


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
    from george import GP, kernels
    from scipy.optimize import minimize

    wave = kernels.ExpSine2Kernel(gamma=2, log_period=np.log(WEEK_DAYS))
    wave.freeze_all_parameters()
    drift = kernels.ExpKernel(metric=FEWEST_DAYS**2)
    process = GP(0.2 * drift + 0.1 * wave, white_noise=np.log(0.7), fit_white_noise=True)
    process.compute(np.arange(len(sales)))
    centred, start = sales - sales.mean(), process.get_parameter_vector()
    best = minimize(
        process.nll,
        start,
        args=(centred,),
        jac=process.grad_nll,
        bounds=np.c_[start - 5, start + 3],
        options={"ftol": 1e-4},
    )
    process.set_parameter_vector(best.x)
    ahead = len(sales) + np.arange(days)
    return np.asarray(sales.mean() + process.predict(centred, ahead, return_cov=False))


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
