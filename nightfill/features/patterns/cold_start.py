"""Cold start: the level of a series that has not sold yet, from similar products.

    log(level) = department + category + brand + location + slopes * (price, size, shelf life)

It is a ridge regression on recent launches and on settled products. Launches have effects of
their own on top, so a shop without any still gets an answer, and so does a new category.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import lsqr

from nightfill.core.arrays import Floats
from nightfill.history.cleaning import History
from nightfill.history.panel import ATTRIBUTES
from nightfill.history.series import LAUNCH_DAYS
from nightfill.history.windows import RunningTotal

MOST_EXAMPLES = 20_000  # Bounds what the driver gathers and fits.
SETTLED_DAYS = 91  # An established product's level is that of its last quarter.
FEWEST_DAYS = 5  # A rate seen on fewer days is mostly noise.
HALF_LIFE_DAYS = 270  # Older launches say less about the next one.
EFFECTS = {"department": 0.5, "category": 0.5, "brand": 0.3, "place": 0.5}
"""How large an effect of each kind is expected to be, as a logarithm."""
MEASURES = {"price": 0.6, **dict.fromkeys(ATTRIBUTES, 0.1)}
HIT_QUANTILE = 0.95
"""Like bulk sales, the hits beyond this do not raise the level of all. They widen the spread."""


@dataclass(frozen=True)
class ColdStart:
    """The regression, with what it needs to lay out a series."""

    names: dict[str, pd.Index]
    usual: pd.DataFrame
    """The mean logarithm of each measure, by category."""
    coefficients: Floats
    variance: float
    """The variance of a level around its forecast, over the forecast squared."""

    def level(self, history: History) -> Floats:
        """Return the level of the products that are similar to each series."""
        return np.asarray(
            np.exp(_design(_profile(history), self.names, self.usual) @ self.coefficients)
        )


def examples(history: History, opportunity: Floats) -> pd.DataFrame:
    """Return what each series sold in its launch weeks or, without a launch, of late."""
    past, row = history.capped.shape[1], np.arange(len(history.start))
    launched = (history.start == history.launch_day) & (history.start >= 0)
    first = np.where(launched, history.start, max(0, past - SETTLED_DAYS))
    end = np.where(launched, first + LAUNCH_DAYS, past).clip(max=past)
    days = row[:, None], (first[:, None] + np.arange(SETTLED_DAYS)).clip(max=past - 1)
    within = np.arange(SETTLED_DAYS) < (end - first)[:, None]
    sold, seen, chance = (
        (values[days] * within).sum(axis=1, dtype=float)
        for values in (history.capped, history.exposure, opportunity)
    )
    series = history.panel.series
    rows = _profile(history).assign(
        launched=launched,
        key=series.key,
        sku=series.sku,
        sold=sold,
        chance=chance,
        first=first,
        end=end,
    )
    return sample_examples(rows[(seen >= min(FEWEST_DAYS, past)) & (sold > 0) & (chance > 0)])


def sample_examples(*parts: pd.DataFrame) -> pd.DataFrame:
    """Return a sample that does not depend on the shards. Launches, being rare, come first."""
    rows = pd.concat(parts).sort_values("key")
    return rows[rows.groupby("launched").cumcount() < MOST_EXAMPLES / 2]


def fit_cold_start(rows: pd.DataFrame, categories: pd.Index, trade: Floats) -> ColdStart:
    """Fit the regression. `trade` is how busy each category was on each past day."""
    category = categories.get_indexer(rows.category)
    first, end = rows["first"].to_numpy(), rows.end.to_numpy()
    busy = RunningTotal(trade).between(category, first, end) / (end - first)
    level = (rows.sold / rows.chance / busy.clip(1e-3)).to_numpy()
    # A product's locations are not independent, so together they count for little more than one.
    weight = rows.groupby("sku").key.transform("size").to_numpy() ** -0.7
    weight = weight * 0.5 ** ((trade.shape[1] - end) / HALF_LIFE_DAYS)
    names = {name: pd.Index(sorted(rows[name].unique())) for name in EFFECTS}
    usual = rows.groupby("category")[list(MEASURES)].mean()
    design = _design(rows, names, usual)
    if rows.empty:
        return ColdStart(names, usual, np.zeros(design.shape[1]), variance=1.0)
    root = np.sqrt(weight)
    weighted, noise = (design * root[:, None], np.log(level) * root), 1.0
    for _ in range(2):
        coefficients = lsqr(*weighted, damp=noise, atol=1e-8, btol=1e-8)[0]
        miss = level / np.exp(design @ coefficients)
        noise = np.sqrt(_mean_square(np.log(miss), weight))
    mean_miss = np.average(miss.clip(max=np.quantile(miss, HIT_QUANTILE)), weights=weight)
    coefficients[0] += np.log(mean_miss) / design[0, 0]
    return ColdStart(names, usual, coefficients, _mean_square(miss / mean_miss - 1, weight))


def _mean_square(misses: Floats, weight: Floats) -> float:
    """Return the weighted mean square, with a prior of three misses of size 1."""
    return float((weight @ misses**2 + 3) / (weight.sum() + 3))


def _profile(history: History) -> pd.DataFrame:
    series, prices = history.panel.series, history.panel.prices
    launched = ~np.isnan(history.launch_day)
    start = history.start.clip(0, prices.daily.shape[1] - 1)
    at_start = prices.daily[np.arange(len(series)), start]
    price = np.where(launched & prices.known, at_start, prices.regular)
    measures = series[ATTRIBUTES].assign(price=price)
    return series[list(EFFECTS)].join(np.log(measures[measures > 0])).assign(launched=launched)


def _design(
    rows: pd.DataFrame, names: dict[str, pd.Index], usual: pd.DataFrame
) -> sparse.csr_array:
    """Return the regressors, each scaled by how large its effect is expected to be."""

    def marks(name: str) -> sparse.csr_array:
        code = names[name].get_indexer(rows[name])
        known = np.flatnonzero(code >= 0)
        shape = len(rows), len(names[name])
        return sparse.csr_array((np.ones(len(known)), (known, code[known])), shape=shape)

    # A new category's products are measured against the other categories'.
    usual = usual.reindex(rows.category).fillna(usual.mean())
    gaps = rows[list(MEASURES)].to_numpy() - usual.to_numpy()
    gaps = np.nan_to_num(gaps).clip(-3, 3)
    effects = sparse.hstack(
        [
            gaps * list(MEASURES.values()),
            marks("category") * gaps[:, :1] * 0.3,
            *(marks(name) * size for name, size in EFFECTS.items()),
        ]
    )
    launched = rows.launched.to_numpy(float)[:, None]
    columns = [np.full((len(rows), 1), 100.0), launched, effects, effects * launched * 0.7]
    return sparse.hstack(columns, format="csr")
