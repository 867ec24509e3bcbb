"""Clusters of products whose year has the same shape, beyond their category's.

Products are clustered by their latest year, and each cluster's curve is kept only as far as the
same products followed it a year earlier. Any product, however young, then belongs to the clusters
with probabilities: from its category at first, and more and more from its own sales.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans, vq
from scipy.ndimage import gaussian_filter1d
from scipy.special import softmax

from nightfill.core.arrays import ByRow, Floats, Ints
from nightfill.features.patterns.totals import group_sum
from nightfill.history.cleaning import History
from nightfill.history.days import Days
from nightfill.history.windows import RunningTotal, ratio

YEAR_WEEKS = 52
WEEKS_TO_CONFIRM = 26  # Of the year before the latest, in which a season must have recurred.
MOST_PRODUCTS = 4_000  # Bounds what the driver gathers and clusters.
MOST_CLUSTERS = 16  # Each cluster adds to the cost of every product's membership.
PRODUCTS_PER_CLUSTER = 15  # On average. Fewer would give a curve made of noise.
FEWEST_PURCHASES = 50  # In the latest year: about one a week.
PRIOR_PRODUCTS = 5
"""The weight, in products, with which a category's cluster shares are shrunk to the shop's."""
FLAT = 0.05
"""A curve whose logarithm deviates less than this is no season."""
STEP_WEEKS = 4  # Single weeks are too noisy to compare.
STEP_DEVIATION = 0.3
"""The standard deviation of a product's log sales around its cluster's, in one such step."""


@dataclass(frozen=True)
class WeeklySales(ByRow):
    """Products' purchases by week, up to the eve, and what they would be without a season."""

    products: pd.DataFrame
    """key, sku, category."""
    sold: Floats
    expected: Floats


@dataclass(frozen=True)
class Seasons:
    """The clusters. The first is that of the products without a season of their own."""

    curves: Floats
    """Logarithms by cluster and week, for the year that ends with the eve."""
    shares: Floats
    """Category by cluster."""
    members: pd.DataFrame
    """The sku, category and cluster of the products that were clustered, best sellers first."""

    def daily(self, days: Days) -> Floats:
        """Return the logarithms by cluster and day, past and ahead."""
        week, middles = (np.arange(len(days)) - days.past) / 7, np.arange(YEAR_WEEKS) + 3 / 7
        return np.array([np.interp(week, middles, one, period=YEAR_WEEKS) for one in self.curves])

    def membership(self, weeks: WeeklySales, category: Ints) -> Floats:
        """Return the probabilities as they stood before each week: product by week by cluster.

        The evidence is each change from four weeks to the next four, so a trend counts for little.
        """
        sold, expected = (
            RunningTotal(one).trailing(STEP_WEEKS) for one in (weeks.sold, weeks.expected)
        )
        curves = self.curves[:, np.arange(-sold.shape[1], 0) % YEAR_WEEKS]
        curves = RunningTotal(curves).trailing(STEP_WEEKS).T / STEP_WEEKS
        logs, noise = _log_ratio(sold, expected), 1 / (np.minimum(sold, expected) + 0.5)
        now, then = slice(STEP_WEEKS, None), slice(None, -STEP_WEEKS)
        seen = (expected[:, now] > 0) & (expected[:, then] > 0)
        # Steps overlap, so each counts for a part of one.
        precision = seen / (STEP_DEVIATION**2 + noise[:, now] + noise[:, then]) / STEP_WEEKS
        miss = (logs[:, now] - logs[:, then])[:, :, None] - (curves[now] - curves[then])
        surprise = np.log1p(miss**2 * precision[:, :, None] * STEP_WEEKS / 4) * 2.5 / STEP_WEEKS
        surprise = np.pad(surprise.cumsum(axis=1), ((0, 0), (STEP_WEEKS + 1, 0), (0, 0)))
        prior = np.log(self.shares[category, None], dtype=np.float32)
        return np.asarray(softmax(prior - surprise, axis=2))


def by_week(history: History, opportunity: Floats) -> WeeklySales:
    """Return the weeks of one shard's products, each summed over its locations."""
    series, past = history.panel.series, history.capped.shape[1]
    sku = series.sku_code.to_numpy()
    products = series.drop_duplicates("sku")[["key", "sku", "category"]]
    sold = _weekly(history.capped) * history.weight[:, None]
    chance = _weekly(opportunity[:, :past] * ~history.likely_out)
    expected = chance * ratio(sold.sum(axis=1), chance.sum(axis=1), 0)[:, None]
    return WeeklySales(products, *(group_sum(one, sku, len(products)) for one in (sold, expected)))


def sample_products(*parts: WeeklySales) -> WeeklySales:
    """Return a sample of the products that have sold enough, for long enough, to show a season."""
    weeks = WeeklySales(
        pd.concat([part.products for part in parts]),
        np.concatenate([part.sold for part in parts]),
        np.concatenate([part.expected for part in parts]),
    )
    old = (weeks.expected[:, : -YEAR_WEEKS - WEEKS_TO_CONFIRM + 1] > 0).any(axis=1)
    rows = np.flatnonzero(old & (weeks.sold[:, -YEAR_WEEKS:].sum(axis=1) >= FEWEST_PURCHASES))
    return weeks.take(rows[np.argsort(weeks.products.key.to_numpy()[rows])[:MOST_PRODUCTS]])


def fit_seasons(weeks: WeeklySales, categories: pd.Index, trade: Floats) -> Seasons:
    """Return the clusters. `trade` is how busy each category was on each past day."""
    count = min(MOST_CLUSTERS, len(weeks.sold) // PRODUCTS_PER_CLUSTER)
    if count < 2:
        everyone = weeks.products.assign(cluster=0)
        return Seasons(np.zeros((1, YEAR_WEEKS)), np.ones((len(categories), 1)), everyone)
    category = categories.get_indexer(weeks.products.category)
    latest, earlier = _two_years(weeks.sold, weeks.expected * _weekly(trade)[category] / 7)
    centres, _ = kmeans(latest, count, iter=3, rng=0)
    cluster, _ = vq(latest, centres)
    curves = np.array([_recurring(one, earlier[cluster == k]) for k, one in enumerate(centres)])
    seasonal = np.flatnonzero(curves.std(axis=1) > FLAT)
    seasonal = seasonal[np.argsort(curves[seasonal].argmax(axis=1), kind="stable")]
    number = np.zeros(len(centres), int)
    number[seasonal] = np.arange(1, len(seasonal) + 1)
    counts = np.zeros((len(categories), len(seasonal) + 1))
    np.add.at(counts, (category, number[cluster]), 1)
    counts += PRIOR_PRODUCTS * (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    best_first = np.argsort(-weeks.sold.sum(axis=1), kind="stable")
    return Seasons(
        curves=np.pad(curves[seasonal], ((1, 0), (0, 0))),
        shares=counts / counts.sum(axis=1, keepdims=True),
        members=weeks.products.assign(cluster=number[cluster]).iloc[best_first],
    )


def _two_years(sold: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """Return smooth logarithms of the latest year and the one before, without their trend."""
    sold, expected = (
        gaussian_filter1d(one, 1.5, axis=1)[:, -2 * YEAR_WEEKS :] for one in (sold, expected)
    )
    expected = expected * ratio(sold.sum(axis=1), expected.sum(axis=1), 0)[:, None]
    logs = np.where(expected > 0.05, _log_ratio(sold, expected), np.nan)
    logs = np.pad(logs, ((0, 0), (2 * YEAR_WEEKS - logs.shape[1], 0)), constant_values=np.nan)
    trend = (
        _mean(logs[:, YEAR_WEEKS:] - logs[:, :YEAR_WEEKS]) * np.arange(2 * YEAR_WEEKS) / YEAR_WEEKS
    )
    earlier, latest = np.hsplit(logs - trend, 2)
    return np.nan_to_num(latest - _mean(latest)), earlier


def _recurring(curve: Floats, earlier: Floats) -> Floats:
    """Return as much of a curve as its products showed in the earlier year."""
    swing = np.where(np.isnan(earlier), np.nan, curve)
    swing, earlier = swing - _mean(swing), earlier - _mean(earlier)
    slope = np.nansum(swing * earlier) / (np.nansum(swing**2) + 1e-9)
    return np.asarray(curve * np.clip(slope, 0, 1) * len(earlier) / (len(earlier) + 2))


def _mean(values: Floats) -> Floats:
    known = (~np.isnan(values)).sum(axis=1, keepdims=True).astype(float)
    return ratio(np.nansum(values, axis=1, keepdims=True), known, 0)


def _log_ratio(sold: Floats, expected: Floats) -> Floats:
    return np.asarray(np.log((sold + 0.1 * expected + 0.5) / (1.1 * expected + 0.5)))


def _weekly(daily: Floats) -> Floats:
    past = daily.shape[1]
    return np.asarray(daily[:, past % 7 :].reshape(len(daily), past // 7, 7).sum(axis=2))
