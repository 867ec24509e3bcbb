"""How demand answers prices and promotions.

    lift = exp(promotion * promoted + elasticity * log(price / regular price))

Both are read from contrasts within one series and four weeks, so that neither a product's size nor
its season passes for an effect. Contrasts are pooled as Mantel-Haenszel rate ratios, which add up
across shards.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nightfill.arrays import Bools, Floats, Ints
from nightfill.history.cleaning import History
from nightfill.history.prices import Prices
from nightfill.history.windows import ratio
from nightfill.models.totals import Totals, group_sum

BLOCK_DAYS = 28
PRIOR_ELASTICITY = -1.0


@dataclass(frozen=True)
class Lift:
    """The response of each category."""

    elasticity: Floats
    """Never above 0: demand does not rise with price."""
    promotion: Floats
    """What a promotion adds beyond its price cut, as a logarithm."""

    def daily(self, prices: Prices, category: Ints) -> Floats:
        """Return each series' lift on each day."""
        exponent = self.elasticity[category, None].astype(np.float32) * prices.log_ratio
        if prices.promoted is not None:
            exponent += self.promotion[category, None].astype(np.float32) * prices.promoted
        lift: Floats = np.exp(exponent)
        return lift


def lift_totals(history: History, category: Ints, categories: int) -> Totals:
    """Return one shard's contrasts, by category."""
    prices, past = history.panel.prices, history.capped.shape[1]
    block = min(BLOCK_DAYS, past)

    def blocks(values: NDArray[Any]) -> NDArray[Any]:
        return values[:, past % block : past].reshape(-1, block)

    log_price = blocks(prices.log_ratio)
    promoted = (
        np.zeros(log_price.shape, bool) if prices.promoted is None else blocks(prices.promoted)
    )
    varies = ((log_price != log_price[:, :1]) | (promoted != promoted[:, :1])).any(axis=1)
    series = np.flatnonzero(varies) // (past // block)
    log_price, promoted = log_price[varies], promoted[varies]
    demand = blocks(history.capped)[varies] * history.weight[series, None]
    exposure = blocks(history.exposure * ~history.likely_out)[varies]

    def contrast(marked: Bools, among: Bools) -> Floats:
        sides = [(demand * side, exposure * side) for side in (among & marked, among & ~marked)]
        (sold_in, days_in), (sold_out, days_out) = [
            (a.sum(axis=1), b.sum(axis=1)) for a, b in sides
        ]
        price_in, price_out = (
            ratio((b * log_price).sum(axis=1), b.sum(axis=1), 0) for _, b in sides
        )
        inside = ratio(sold_in * days_out, days_in + days_out, 0)
        outside = ratio(sold_out * days_in, days_in + days_out, 0)
        columns = [inside, outside, (inside + outside) * (price_in - price_out)]
        return group_sum(np.column_stack(columns), category[series], categories)

    def cheaper(among: Bools) -> Floats:
        mean = ratio((log_price * among).sum(axis=1), among.sum(axis=1).astype(float), 0)
        return contrast(log_price < mean[:, None] - 1e-4, among)

    return {
        "cheaper_days": cheaper(promoted) + cheaper(~promoted),
        "promoted_days": contrast(promoted, np.ones_like(promoted)),
    }


def fit_lift(totals: Totals) -> Lift:
    """Return each category's response, shrunk towards the shop's, and that towards the prior."""

    def elasticity(sums: Floats, prior: Floats | float, doubt: float) -> Floats:
        log_ratio, price_gap, evidence = _pooled(sums)
        precision = evidence * price_gap**2 + doubt**-2
        return np.minimum(0, (evidence * price_gap * log_ratio + prior * doubt**-2) / precision)

    def promotion(sums: Floats, slope: Floats, prior: Floats | float, doubt: float) -> Floats:
        log_ratio, price_gap, evidence = _pooled(sums)
        beyond_price = log_ratio - slope * price_gap
        shrunk = (evidence * beyond_price + prior * doubt**-2) / (evidence + doubt**-2)
        return np.asarray(np.maximum(0, shrunk))

    cheaper, promoted = totals["cheaper_days"], totals["promoted_days"]
    shop_elasticity = elasticity(cheaper.sum(axis=0), PRIOR_ELASTICITY, doubt=1.0)
    shop_promotion = promotion(promoted.sum(axis=0), shop_elasticity, 0.0, doubt=1.5)
    slopes = elasticity(cheaper, shop_elasticity, doubt=0.3)
    return Lift(slopes, promotion(promoted, slopes, shop_promotion, doubt=0.2))


def _pooled(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the log rate ratio, the mean gap in log price, and 1 / variance of the former."""
    inside, outside, weighted_gap = sums.T
    log_ratio = np.log((inside + 0.5) / (outside + 0.5))
    return (
        log_ratio,
        ratio(weighted_gap, inside + outside, 0),
        ratio(inside * outside, inside + outside, 0),
    )
