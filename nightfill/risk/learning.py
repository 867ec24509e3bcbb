"""Learn from the shop's own snapshots, and let the learner take over where it proves better."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nightfill.models.backorders.learner import Model, learn
from nightfill.models.backorders.trees import Trees
from nightfill.risk.snapshots import FEATURES

LATER_SHARE = 0.3
"""The newest snapshots, which only judge."""
MOST_ROWS = 50_000
FEWEST_OF_EACH = 30
"""Stock-outs and others, to learn from or to judge by."""
STANDARD_ERRORS = 2
"""How clearly the learner must win, as it would win half of the ties by luck."""
OTHERS = ""
"""Stands for the suppliers with too few stock-outs to be judged alone."""


@dataclass(frozen=True)
class Learner:
    """A model, and where it is trusted."""

    model: Model
    wins: dict[str, bool]
    """By supplier, and for the `OTHERS`."""
    longest_days: float
    """The longest horizon on which it was judged."""

    def to_plain(self) -> dict[str, Any]:
        """Return the learner as JSON values."""
        scalings = [scaling.tolist() for scaling in self.model.scalings]
        return {**vars(self), "model": {"trees": self.model.trees.to_plain(), "scalings": scalings}}

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> "Learner":
        """Return the learner that `to_plain` described."""
        trees, scalings = plain["model"]["trees"], plain["model"]["scalings"]
        model = Model(Trees.from_plain(trees), [np.array(scaling) for scaling in scalings])
        return Learner(model, plain["wins"], plain["longest_days"])

    def revise(self, risks: pd.DataFrame, snapshots: pd.DataFrame) -> pd.DataFrame:
        """Return the risks with the model's probability, where it has won and has a snapshot.

        What a stock-out costs and when it comes stay the distributions'. Where they saw none, it
        comes on the last day, and costs half of that day's demand.
        """
        has_won = _judged_as(snapshots.supplier, list(self.wins)).map(self.wins).eq(True)
        trusted = snapshots[has_won & (snapshots.horizon_days <= self.longest_days)]
        old = risks.loc[trusted.index]
        probability = self.model.probability(trusted[FEATURES]).round(6)
        severity = (old.lost_units / old.probability).where(
            old.probability > 0, old.forecast / old.horizon_days / 2
        )
        new = old.assign(
            probability=probability,
            lost_units=probability * severity,
            day=old.day.fillna(old.horizon_days - 1),
            method="learned",
        )
        return pd.concat([risks.drop(new.index), new]).sort_index()


def contest(snapshots: pd.DataFrame) -> tuple[Learner, pd.DataFrame] | None:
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
    verdicts = _verdicts(later.assign(learned=model.probability(later[FEATURES])))
    return Learner(model, verdicts.wins.to_dict(), float(later.horizon_days.max())), verdicts


def _verdicts(later: pd.DataFrame) -> pd.DataFrame:
    """Return by supplier the cases, both Brier scores, and whether the learner `wins`.

    A product's nights overlap, so the error of the gain is taken over products, not cases:
    standard error = sqrt(Σ (a product's gain - its cases · the mean gain)²) / cases
    """
    alone = later.groupby("supplier").ran_out.sum() >= FEWEST_OF_EACH
    rows = pd.DataFrame(
        {
            "cases": 1,
            "stock_outs": later.ran_out,
            "brier_distributions": (later.probability - later.ran_out) ** 2,
            "brier_learned": (later.learned - later.ran_out) ** 2,
        }
    )
    rows["gain"] = rows.brier_distributions - rows.brier_learned
    products = rows.groupby([_judged_as(later.supplier, alone.index[alone]), later.sku]).sum()
    sums = products.groupby("supplier").sum()
    surprise = products.gain - products.cases.mul(sums.gain / sums.cases, level="supplier")
    clear = sums.gain > STANDARD_ERRORS * np.sqrt((surprise**2).groupby("supplier").sum())
    return sums[["cases", "stock_outs"]].assign(
        **sums.filter(like="brier").div(sums.cases, axis=0),
        wins=clear & (sums.stock_outs >= FEWEST_OF_EACH),
    )


def _judged_as(suppliers: pd.Series, alone: pd.Index | list[str]) -> pd.Series:
    return suppliers.where(suppliers.isin(alone), OTHERS)


def _enough(ran_out: pd.Series) -> bool:
    return bool(FEWEST_OF_EACH <= ran_out.sum() <= len(ran_out) - FEWEST_OF_EACH)
