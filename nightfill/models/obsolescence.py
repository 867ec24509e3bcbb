"""How often this shop's products of each kind end, fade, last or come back.

Each training row has a forecast, and what sold in the year after it as far as that has been seen.
The probabilities of the courses in `life_cycle` that best explain those sales are found by
expectation-maximisation. The likelihood allows for chance, so a slow seller's quiet months do not
pass for its end, and a short history says only what it can.
"""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.features import signals as s
from nightfill.features.catalogue import AGE, SALES_MISSED
from nightfill.features.kinds import YEAR, Dispersion, Mean
from nightfill.features.table import FeatureRows
from nightfill.history.windows import ratio
from nightfill.models.life_cycle import LEVEL_DEVIATION, PRIOR, shares_of_forecast

SELLING_SHARES = (0.03, 0.2)
"""Of the days, which divide rare, slow and regular sellers."""
YOUNG_DAYS = 91  # In its first quarter, a product may fare unlike an established one.
SILENT_SALES_MISSED = 5  # After so many missed sales a series has either ended or will resume.
KINDS = 7
"""Rare, slow and regular sellers, each established or young, and those that stopped selling."""
FEWEST_DAYS = 14  # A row followed for fewer days says nothing about its year.
PRIOR_SERIES, SHOP_SERIES = 20, 10
"""In series-years: the weight of the prior in the shop's estimate, and of that in each kind's."""
ROUNDS = 30  # Of expectation-maximisation. A fixed number keeps the time bounded.


def kind_of(rows: FeatureRows) -> Ints:
    """Return each row's kind of product."""
    pace = np.searchsorted(SELLING_SHARES, np.nan_to_num(rows.column(Mean(s.SELLING, YEAR))))
    silent = rows.column(SALES_MISSED) > SILENT_SALES_MISSED
    return np.where(silent, KINDS - 1, pace + 3 * (rows.column(AGE) < YOUNG_DAYS))


def dispersion_of(rows: FeatureRows) -> Floats:
    """Return the variance-to-mean ratio of demand."""
    seen = np.fmin(rows.column(Dispersion(YEAR)), 2 * rows.column(Dispersion(91, weekly=True)))
    least = np.fmin(rows.column(Mean(s.SALE_SIZE, YEAR)), 1)
    return np.asarray(np.maximum(np.nan_to_num(seen, nan=1), least))


def fit_courses(rows: FeatureRows, totals: Floats) -> Floats:
    """Return kind by course: the probabilities, given the rows' mean `totals` by horizon."""
    by_bucket = np.diff(totals, prepend=0)
    rates = ratio(by_bucket, rows.seen_days * (rows.seen_days >= 3))
    later_rate = pd.DataFrame(rates).ffill(axis=1).to_numpy()[:, -1]
    expected = totals[:, -1] + later_rate * (rows.year_days - rows.seen_days.sum(axis=1)).clip(0)
    usable = (rows.year_days >= FEWEST_DAYS) & (expected > 0)

    size, shape = dispersion_of(rows)[usable, None], LEVEL_DEVIATION**-2
    shares = shares_of_forecast(rows.days_ago[usable].clip(max=YEAR))
    mean, purchases = expected[usable, None] * shares / size, rows.year_demand[usable, None] / size
    # The negative binomial's logarithm, without the terms that all courses share.
    logs = purchases * np.log(mean + 1e-3) - (purchases + shape) * np.log(mean + 1e-3 + shape)
    likelihood = np.exp(logs - logs.max(axis=1, keepdims=True))

    # The rows of one series overlap, so together they count for one year at most.
    years = pd.Series(rows.year_days[usable] / YEAR, dtype=float)
    weight = (years / years.groupby(rows.series_key[usable]).transform("sum").clip(1)).to_numpy()
    shop, kind = _mixture(likelihood, weight, PRIOR, PRIOR_SERIES), kind_of(rows)[usable]
    of_kinds = (kind == one for one in range(KINDS))
    return np.array([_mixture(likelihood[own], weight[own], shop, SHOP_SERIES) for own in of_kinds])


def _mixture(likelihood: Floats, weight: Floats, prior: Floats, prior_weight: float) -> Floats:
    chances = prior
    for _ in range(ROUNDS):
        explained = chances * ((weight / (likelihood @ chances)) @ likelihood)
        chances = (explained + prior_weight * prior) / (weight.sum() + prior_weight)
    return chances
