"""A learned stock-out model, which takes over where it wins a challenger test."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from nightfill.models.backorders.learner import Model, learn, platt
from nightfill.models.backorders.trees import Trees
from nightfill.ordering.risk.snapshots import FEATURES

LATER_SHARE = 0.3
"""The newest snapshots are held out, to test on."""
MOST_ROWS = 50_000  # Bounds the time that learning adds to a night.
FEWEST_OF_EACH = 30
"""The fewest stock-outs, and the fewest other cases, to learn from or to test on."""
STANDARD_ERRORS = 2
"""How clearly the learner must win, as it would win half of the ties by luck."""
OTHERS = ""
"""Stands for the suppliers with too few stock-outs to be judged alone."""


@dataclass(frozen=True)
class RiskModel:
    """A model and a recalibration of the distributions, and where each is trusted."""

    model: Model
    scaling: list[float]
    """The slope and the intercept that recalibrate the distributions' log odds."""
    methods: dict[str, str]
    """The one that has won, by supplier and for the `OTHERS`."""
    longest_days: float
    """The longest horizon on which it was judged."""

    def to_plain(self) -> dict[str, Any]:
        """Return the learner as JSON values."""
        scalings = [scaling.tolist() for scaling in self.model.scalings]
        return {**vars(self), "model": {"trees": self.model.trees.to_plain(), "scalings": scalings}}

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> "RiskModel":
        """Return the learner that `to_plain` described."""
        trees, scalings = plain["model"]["trees"], plain["model"]["scalings"]
        model = Model(Trees.from_plain(trees), [np.array(scaling) for scaling in scalings])
        return RiskModel(**{**plain, "model": model})

    def revise(self, risks: pd.DataFrame, snapshots: pd.DataFrame) -> pd.DataFrame:
        """Return the risks with the winning method's probability, where they have a snapshot.

        What a stock-out costs and when it comes stay the distributions'. Where they saw none, it
        comes on the last day, and costs half of that day's demand.
        """
        method = _judged_as(snapshots.supplier, list(self.methods)).map(self.methods)
        has_won = method.isin(["recalibrated", "learned"])
        trusted = snapshots[has_won & (snapshots.horizon_days <= self.longest_days)]
        old, method = risks.loc[trusted.index], method[trusted.index]
        probability = _recalibrated(old.probability, self.scaling)
        learned = method == "learned"
        probability[learned] = self.model.probability(trusted.loc[learned, FEATURES])
        probability = probability.round(6)
        severity = (old.lost_units / old.probability).where(
            old.probability > 0, old.forecast / old.horizon_days / 2
        )
        new = old.assign(
            probability=probability,
            lost_units=probability * severity,
            day=old.day.fillna(old.horizon_days - 1).where(probability > 0),
            method=method,
        )
        return pd.concat([risks.drop(new.index), new]).sort_index()


def challenge(snapshots: pd.DataFrame) -> tuple[RiskModel, pd.DataFrame] | None:
    """Learn from the earlier snapshots, and compare with the distributions on the later ones.

    The snapshots have a label, `ran_out`. Only those whose horizon had ended before the first of
    the later ones are learned from. Returns the learner and `_verdicts`, or None for lack of cases.
    """
    if snapshots.empty:
        return None
    first_later = snapshots.date.quantile(1 - LATER_SHARE, interpolation="higher")
    ends = snapshots.date + pd.to_timedelta(snapshots.horizon_days, unit="D")
    earlier = snapshots[ends <= first_later].nsmallest(MOST_ROWS, "draw")
    later = snapshots[snapshots.date >= first_later].sort_values("draw")
    if not (_enough(earlier.ran_out) and _enough(later.ran_out)):
        return None
    model, _ = learn(earlier[FEATURES], earlier.ran_out.to_numpy(bool), earlier.sku)
    unsure = earlier[earlier.probability.between(0, 1, inclusive="neither")]
    log_odds = logit(unsure[["probability"]].to_numpy(float))
    scaling = platt(log_odds, unsure.ran_out.to_numpy(bool)).tolist()
    chances = {
        "distributions": later.probability,
        "recalibrated": _recalibrated(later.probability, scaling),
        "learned": model.probability(later[FEATURES]),
    }
    verdicts = _verdicts(later, pd.DataFrame(chances))
    longest_days = float(later.horizon_days.max())
    return RiskModel(model, scaling, verdicts.method.to_dict(), longest_days), verdicts


def _recalibrated(probability: pd.Series, scaling: list[float]) -> pd.Series:
    """Return expit(slope · log odds + intercept). What is impossible or certain stays so."""
    slope, intercept = scaling
    return expit(slope * logit(probability.astype(float)) + intercept)


def _verdicts(later: pd.DataFrame, chances: pd.DataFrame) -> pd.DataFrame:
    """Return by supplier the cases, each method's Brier score, and the `method` that wins.

    Each of the `chances` in turn must clearly beat the winner so far. A product's nights overlap,
    so the error of the gain is taken over products, not cases:
    standard error = sqrt(Σ (a product's gain - its cases · the mean gain)²) / cases
    """
    alone = later.groupby("supplier").ran_out.sum() >= FEWEST_OF_EACH
    rows = (chances.sub(later.ran_out, axis=0) ** 2).assign(cases=1, stock_outs=later.ran_out)
    products = rows.groupby([_judged_as(later.supplier, alone.index[alone]), later.sku]).sum()
    sums, supplier = products.groupby("supplier").sum(), products.index.get_level_values("supplier")
    first, *challengers = chances.columns
    method, least = pd.Series(first, sums.index), products[first]
    for name in challengers:
        gains = least - products[name]
        gain = gains.groupby("supplier").sum()
        surprise = gains - products.cases.mul(gain / sums.cases, level="supplier")
        wins = gain > STANDARD_ERRORS * np.sqrt((surprise**2).groupby("supplier").sum())
        wins &= sums.stock_outs >= FEWEST_OF_EACH
        method = method.mask(wins, name)
        least = least.mask(wins[supplier].to_numpy(), products[name])
    briers = sums[chances.columns].div(sums.cases, axis=0).add_prefix("brier_")
    return sums[["cases", "stock_outs"]].join(briers).assign(method=method)


def _judged_as(suppliers: pd.Series, alone: pd.Index | list[str]) -> pd.Series:
    return suppliers.where(suppliers.isin(alone), OTHERS)


def _enough(ran_out: pd.Series) -> bool:
    return bool(FEWEST_OF_EACH <= ran_out.sum() <= len(ran_out) - FEWEST_OF_EACH)
