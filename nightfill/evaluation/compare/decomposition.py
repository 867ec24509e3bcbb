"""The shop's daily sales, split into a trend, seasons and the rest."""

import numpy as np
import pandas as pd

from nightfill.evaluation.compare.methods.simple import WEEK_DAYS, YEAR_DAYS

SMOOTH_DAYS = 28  # Whole weeks, so that the moving mean has no weekly season left in it.


def decompose(sold: pd.Series) -> pd.DataFrame:
    """Return the classical additive decomposition: sold = trend + yearly + weekly + rest.

    The trend is a centred moving mean: of 52 weeks where there are two years, else of four. A
    season is the mean, at each point of its cycle, of what the trend leaves. With less than two
    years a yearly season cannot be told from the trend, and is left in it.
    """
    day = np.arange(len(sold))
    smooth = _centred_mean(sold, SMOOTH_DAYS)
    weekly = _season(sold - smooth, day % WEEK_DAYS)
    parts = {"trend": _centred_mean(sold - weekly, SMOOTH_DAYS)}
    if len(sold) >= 2 * YEAR_DAYS:
        trend = _centred_mean(sold - weekly, YEAR_DAYS)
        parts = {"trend": trend, "yearly": _season(parts["trend"] - trend, day % YEAR_DAYS)}
    known = pd.DataFrame({**parts, "weekly": weekly})
    return known.assign(rest=sold - known.sum(axis=1), sold=sold)


def _centred_mean(values: pd.Series, days: int) -> pd.Series:
    """Near either end, where no whole window fits, the nearest whole one stands in."""
    return values.rolling(days, center=True).mean().bfill().ffill()


def _season(values: pd.Series, phase: np.ndarray) -> pd.Series:
    means = values.groupby(phase).mean()
    return pd.Series((means - means.mean()).to_numpy()[phase], values.index)
