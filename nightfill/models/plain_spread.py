"""The distribution of demand around its mean, where no model has learned it."""

import numpy as np
from scipy.special import btdtrib, gammaincinv, ndtri

from nightfill.core.arrays import Bools, Floats
from nightfill.features import catalogue
from nightfill.features.kinds import Dispersion
from nightfill.features.table import FeatureRows
from nightfill.models.demand import LEVELS

LEVEL_DRIFT = 0.2
"""The share by which a level that is known exactly today is off over the coming weeks."""


def plain_quantiles(rows: FeatureRows, mean: Floats, from_level: Floats) -> Floats:
    """Return negative binomial quantiles for counts, and gamma ones otherwise.

    `from_level` is the share of the mean that rests on the level, and so shares its error.
    """
    mean = mean.clip(1e-6)[:, None]
    variance = _plain_variance(rows, mean[:, 0], from_level)[:, None]
    quantiles = gammaincinv(mean**2 / variance, LEVELS) * variance / mean
    whole: Bools = rows.whole_units
    success = (mean / variance).clip(max=0.999)[whole]
    # P(count <= k) is the incomplete beta function at b = k + 1, which any real b continues.
    quantiles[whole] = btdtrib(mean[whole] * success / (1 - success), LEVELS, success) - 0.5
    return np.asarray(quantiles)


def launch_quantiles(rows: FeatureRows, mean: Floats) -> Floats:
    """Return the quantiles of what has not sold yet. Most launches are modest and a few are hits.

    They are log-normal, with the variance by which products have differed from similar ones.
    """
    half = rows.whole_units[:, None] / 2
    centre = mean[:, None] + half
    variance = np.log1p(_plain_variance(rows, mean, 1)[:, None] / centre**2)
    return np.asarray(centre * np.exp(np.sqrt(variance) * ndtri(LEVELS) - variance / 2) - half)


def _plain_variance(rows: FeatureRows, mean: Floats, from_level: Floats | int) -> Floats:
    """Daily noise, plus the variance of the level: from its estimation, and from drift."""
    # Days also differ by their weekday, which is no noise. Weeks do not, but there are few of them.
    daily, weekly = (rows.column(Dispersion(91, weekly)) for weekly in (False, True))
    dispersion = np.nan_to_num(np.fmin(daily, 2 * weekly), nan=1)
    dispersion = np.maximum(dispersion, np.where(rows.whole_units, 1, 0.1 * mean.clip(1e-3, 1)))
    at_cold_start = rows.column(catalogue.COLD_START_VARIANCE)
    estimation = (dispersion / rows.column(catalogue.LEVEL_UNITS)).clip(max=at_cold_start)
    return np.asarray(dispersion * mean + (LEVEL_DRIFT**2 + estimation * from_level**2) * mean**2)
