"""What returning customers are expected to buy again, as it was known at the close of each day.

A shard holds only some skus, so it cannot know when a customer last ordered anything else. Each
customer's purchases of one series are therefore taken as a rhythm of their own.
"""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import expit

from nightfill.core.arrays import Floats
from nightfill.history.days import first_true

HORIZONS_DAYS = (7, 28)  # The first week, and the four weeks that every night forecasts.
FIRST_GAP_DAYS = 91
"""The median wait for a second purchase, where there is one."""
_AGES_DAYS = np.unique(np.rint(np.r_[0:8, 8 * 1.5 ** np.arange(16)]).astype(int))
"""An expectation is worked out anew at these ages of the last purchase, and holds in between."""
_PRIOR_VARIANCE = np.pi**2 / 3
"""Of a gap's logarithm. It gives a shape of 1: a chance that only falls as time goes by."""


def expected_reorders(lines: pd.DataFrame, shape: tuple[int, int]) -> dict[int, Floats]:
    """Return for each horizon series by day: the units a day expected in the days after that one.

    `lines` has the whole numbers `series`, `customer` and `day`, and `units`. A column rests only
    on the lines up to its day, and is NaN before a series' first purchase.

    A pair's gaps are log-logistic around its median gap m, with a shape k that grows as they prove
    regular. After n purchases, the last was the last ever with a chance of c = 1 / (n + 1). So at
    an age of a days since then,

        S(a) = c + (1 - c) / (1 + (a / m)^k)
        units within h days = usual units · (1 - S(a + h) / S(a)) · max(1, h / m)
    """
    rows = _rhythms(lines, shape[1])
    bought = np.zeros(shape, bool)
    bought[rows.series, rows.day] = True
    known = np.arange(shape[1]) >= first_true(bought)[:, None]
    return {
        days: np.where(known, _units_a_day(rows, days, shape), np.nan).astype(np.float32)
        for days in HORIZONS_DAYS
    }


def _rhythms(lines: pd.DataFrame, days: int) -> pd.DataFrame:
    """Return each purchase with what its pair had shown by then, and how long it `stands`.

    The lines of a day are netted. A later cancellation is not, as no earlier morning knew of it.
    """
    lines = lines.astype({"series": int})
    rows = lines.groupby(["series", "customer", "day"], as_index=False).units.sum()
    rows = rows[rows.units.round(6) > 0].reset_index(drop=True)
    pair = rows.groupby(["series", "customer"]).ngroup()
    day = rows.day.groupby(pair)
    gaps, log_gap = day.cumcount(), np.log(day.diff()).fillna(0)
    logs = pd.DataFrame({"gap": log_gap, "square": log_gap**2, "units": np.log(rows.units)})
    sums = logs.groupby(pair).cumsum()
    mean = (sums.gap / gaps).fillna(np.log(FIRST_GAP_DAYS))
    # Two gaps may agree by chance, so the prior gives way only as they add up.
    variance = (_PRIOR_VARIANCE / (gaps + 1) + (sums.square - gaps * mean**2)) / gaps.clip(lower=1)
    return rows[["series", "day"]].assign(
        stands=(day.shift(-1).fillna(days) - rows.day).astype(int),
        usual_units=np.exp(sums.units / (gaps + 1)),
        gap_days=np.exp(mean),
        regularity=np.sqrt(_PRIOR_VARIANCE / variance),
        gone=1 / (gaps + 2),
    )


def _units_a_day(rows: pd.DataFrame, horizon_days: int, shape: tuple[int, int]) -> Floats:
    """Add up the pairs' expectations through their changes, in time linear in the purchases."""
    width = shape[1] + 1
    changes = np.zeros(shape[0] * width)
    for start, end in pairwise(_AGES_DAYS):
        rows, age = rows[rows.stands > start], (start + end) / 2
        chance = 1 - _still_waiting(rows, age + horizon_days) / _still_waiting(rows, age)
        units = (chance * rows.usual_units / rows.gap_days.clip(upper=horizon_days)).to_numpy()
        cell = (rows.series * width + rows.day).to_numpy()
        np.add.at(changes, cell + start, units)
        np.subtract.at(changes, cell + np.minimum(rows.stands.to_numpy(), end), units)
    return np.asarray(changes.reshape(-1, width)[:, :-1].cumsum(axis=1).round(6).clip(0))


def _still_waiting(rows: pd.DataFrame, age_days: float) -> pd.Series:
    return rows.gone + (1 - rows.gone) * expit(rows.regularity * np.log(rows.gap_days / age_days))
