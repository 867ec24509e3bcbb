"""Price elasticity, promotion lift, the post-promotion dip and cannibalisation.

    log(lift) = elasticity * log(price / regular price)
              + promotion                    on a promotion
              + dip                          in the week after one
              + cross effect * share promoted   cannibalisation, while others of its category are

The first three are read from contrasts within one series and four weeks, so that neither a
product's size nor its season passes for an effect. Contrasts are pooled as Mantel-Haenszel rate
ratios, which add up across shards.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from nightfill.core.arrays import Bools, Floats
from nightfill.features.patterns.groups import Groups
from nightfill.features.patterns.totals import Totals, group_sum
from nightfill.history.cleaning import History
from nightfill.history.windows import ratio, trailing_max

BLOCK_DAYS = 28  # Whole weeks, and short enough that the season barely moves within one.
DIP_DAYS = 7  # Shoppers who stocked up skip about one weekly shop.
PRIOR_ELASTICITY = -1.0  # Revenue does not change with price, until the sales show otherwise.
SUPPORT_FACTOR = 2.5
"""An elasticity holds up to this multiple of the mean change of price that it was read from."""
LARGEST_PRICE_LIFT = 10  # Keeps a mistyped price from forecasting a rush.
DAILY_DEVIATION = 0.15
"""The relative deviation of a cell's daily sales that remains however much it sells."""


@dataclass(frozen=True)
class Lift:
    """The response of each category, as logarithms."""

    elasticity: Floats
    """Never above 0: demand does not rise with price."""
    support: Floats
    """The largest change of log(price) that the elasticity is evidence for."""
    promotion: Floats
    """What a promotion adds beyond its price cut."""
    dip: Floats
    """Never above 0."""
    cannibalisation: Floats
    """Cell by day; never above 0."""

    def daily(self, history: History, groups: Groups) -> Floats:
        """Return each series' lift on each day."""
        series, prices = history.panel.series, history.panel.prices
        category = groups.category(series)
        elasticity, support, promotion, dip = (
            one[category, None].astype(np.float32)
            for one in (self.elasticity, self.support, self.promotion, self.dip)
        )
        exponent = price_effect(prices.log_ratio, elasticity, support)
        if prices.promoted is not None:
            lost = dip * _just_promoted(prices.promoted) + self.cannibalisation[groups.cell(series)]
            exponent += np.where(prices.promoted, promotion, lost)
        return np.asarray(np.exp(exponent))


def price_effect(log_price: Floats, elasticity: Floats, support: Floats) -> Floats:
    """Return log(lift). Beyond the evidence, the elasticity is at most the prior's."""
    within = log_price.clip(-support, support)
    effect = elasticity * within + np.maximum(elasticity, PRIOR_ELASTICITY) * (log_price - within)
    return np.asarray(np.minimum(effect, math.log(LARGEST_PRICE_LIFT)))


def lift_totals(history: History, groups: Groups) -> Totals:
    """Return one shard's contrasts by category, and how its cells fared on each day."""
    prices, past = history.panel.prices, history.capped.shape[1]
    category, block = groups.category(history.panel.series), min(BLOCK_DAYS, past)
    on = np.zeros(prices.daily.shape, bool) if prices.promoted is None else prices.promoted
    dipping = on if prices.promoted is None else _just_promoted(on)

    def blocks(values: NDArray[Any]) -> NDArray[Any]:
        return values[:, past % block : past].reshape(-1, block)

    log_price, promoted, after = blocks(prices.log_ratio), blocks(on), blocks(dipping)
    varies = ((log_price != log_price[:, :1]) | (promoted != promoted[:, :1]) | after).any(axis=1)
    series = np.flatnonzero(varies) // (past // block)
    log_price, promoted, after = log_price[varies], promoted[varies], after[varies]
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
        return group_sum(np.column_stack(columns), category[series], len(groups.categories))

    def cheaper(among: Bools) -> Floats:
        mean = ratio((log_price * among).sum(axis=1), among.sum(axis=1).astype(float), 0)
        return contrast(log_price < mean[:, None] - 1e-4, among)

    return {
        "cheaper_days": cheaper(promoted) + cheaper(~promoted & ~after),
        "promoted_days": contrast(promoted, ~after),
        "days_after": contrast(after, ~promoted),
        **({} if prices.promoted is None else _bystanders(history, on, dipping, groups)),
    }


def fit_lift(totals: Totals, groups: Groups) -> Lift:
    """Return each category's response, shrunk towards the shop's, and that towards the prior."""
    log_ratio, price_gap, evidence = _pooled(totals["cheaper_days"])
    moments = evidence * price_gap * log_ratio, evidence * price_gap**2
    elasticity = _shrunk(*moments, PRIOR_ELASTICITY, shop_prior_sd=1.0, prior_sd=0.3).clip(max=0)
    shops_gap = _pooled(totals["cheaper_days"].sum(axis=0, keepdims=True))[1]
    support = SUPPORT_FACTOR * abs(np.where(price_gap == 0, shops_gap, price_gap))

    def beyond_price(name: str, shop_prior_sd: float, prior_sd: float) -> Floats:
        log_ratio, price_gap, evidence = _pooled(totals[name])
        effect = log_ratio - price_effect(price_gap, elasticity, support)
        return _shrunk(evidence * effect, evidence, 0.0, shop_prior_sd, prior_sd)

    return Lift(
        elasticity,
        support,
        promotion=beyond_price("promoted_days", shop_prior_sd=1.5, prior_sd=0.2).clip(0),
        dip=beyond_price("days_after", shop_prior_sd=0.4, prior_sd=0.05).clip(max=0),
        cannibalisation=_cannibalisation(totals, groups).astype(np.float32),
    )


def _just_promoted(promoted: Bools) -> Bools:
    lately = trailing_max(promoted.view(np.uint8), DIP_DAYS + 1)
    return np.asarray((lately > 0) & ~promoted)


def _bystanders(history: History, promoted: Bools, dipping: Bools, groups: Groups) -> Totals:
    """Return by cell and day how much trade was promoted, and how the rest of it sold."""
    past = history.capped.shape[1]
    exposure = history.exposure * ~(history.likely_out | (promoted | dipping)[:, :past])
    sold = history.capped * (exposure > 0) * history.weight[:, None]
    rate = ratio(sold.sum(axis=1), exposure.sum(axis=1), 0)[:, None]
    listed = rate * (np.arange(promoted.shape[1]) >= history.start[:, None])
    sums = {
        "trade": listed,
        "promoted_trade": listed * promoted,
        "bystanders_sold": sold,
        "bystanders_expected": exposure * rate,
    }
    cell = groups.cell(history.panel.series)
    return {name: group_sum(values, cell, groups.cells) for name, values in sums.items()}


def _cannibalisation(totals: Totals, groups: Groups) -> Floats:
    """Regress the sales of what was not promoted on the share of its cell's trade that was.

    Both are taken against the weeks around them, and the sales against the whole shop's usual for
    that weekday.
    """
    if "trade" not in totals:
        return np.zeros((groups.cells, 1))
    share = ratio(totals["promoted_trade"], totals["trade"], 0)
    sold, expected = totals["bystanders_sold"], totals["bystanders_expected"]
    weekday = np.arange(sold.shape[1]) % 7
    same_weekday = weekday[:, None] == weekday
    expected = expected * ratio(
        same_weekday @ sold.sum(axis=0), same_weekday @ expected.sum(axis=0), 1
    )

    def around(values: Floats) -> Floats:
        return np.asarray(uniform_filter1d(values, 2 * BLOCK_DAYS + 1, mode="constant"))

    expected = expected * ratio(around(sold), around(expected), 0)
    weight, past = expected / (1 + expected * DAILY_DEVIATION**2), share[:, : sold.shape[1]]
    unusual = past - ratio(around(past * weight), around(weight), 0)
    weighted, precision = (
        np.bincount(groups.cell_category, (weight * unusual * one).sum(axis=1)).astype(float)
        for one in (ratio(sold, expected, 1) - 1, unusual)
    )
    cross_effect = _shrunk(weighted, precision, prior=0.0, shop_prior_sd=0.3, prior_sd=0.2).clip(
        max=0
    )
    return np.asarray(cross_effect[groups.cell_category, None] * share)


def _shrunk(
    weighted: Floats, precision: Floats, prior: float, shop_prior_sd: float, prior_sd: float
) -> Floats:
    """Return each category's estimate `weighted / precision`, given the shop's and a prior."""
    shop = (weighted.sum() + prior / shop_prior_sd**2) / (precision.sum() + 1 / shop_prior_sd**2)
    return np.asarray((weighted + shop / prior_sd**2) / (precision + 1 / prior_sd**2))


def _pooled(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the log rate ratio, the mean gap in log price, and 1 / variance of the former."""
    inside, outside, weighted_gap = sums.T
    log_ratio = np.log((inside + 0.5) / (outside + 0.5))
    both = inside + outside
    return log_ratio, ratio(weighted_gap, both, 0), ratio(inside * outside, both, 0)
