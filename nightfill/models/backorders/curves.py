"""How well probabilities rank and fit the truth, and where to draw the line."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class ThresholdCurves:
    """What flagging every row at or above each threshold would do. Thresholds fall."""

    threshold: Floats
    caught: Ints
    false_alarms: Ints

    @staticmethod
    def of(probability: Floats, truth: Bools) -> "ThresholdCurves":
        """Count the hits at each distinct probability."""
        threshold, place = np.unique(-probability, return_inverse=True)
        caught, false_alarms = (
            np.bincount(place[rows], minlength=len(threshold)).cumsum() for rows in (truth, ~truth)
        )
        return ThresholdCurves(-threshold, caught, false_alarms)

    @property
    def recall(self) -> Floats:
        """The share of the backorders that are flagged."""
        return np.asarray(self.caught / self.caught[-1])

    @property
    def precision(self) -> Floats:
        """The share of the flagged rows that go on backorder."""
        return self.caught / (self.caught + self.false_alarms)

    @property
    def false_alarm_rate(self) -> Floats:
        """The share of the other rows that are flagged."""
        return np.asarray(self.false_alarms / self.false_alarms[-1])

    @property
    def auc(self) -> float:
        """The chance that a backorder outranks another row. A tie counts half."""
        return float(np.trapezoid(np.append(0, self.recall), np.append(0, self.false_alarm_rate)))

    @property
    def average_precision(self) -> float:
        """Σ precision · the step in recall."""
        return float(self.precision @ np.diff(self.recall, prepend=0))

    def threshold_for(self, recall: float) -> float:
        """Return the highest threshold that reaches a recall."""
        return float(self.threshold[np.argmax(self.recall >= recall)])

    def at(self, threshold: float) -> dict[str, float]:
        """Return the counts and shares at any threshold. With no flag, precision is NaN."""
        place = int((self.threshold >= threshold).sum())
        caught, false_alarms = (np.append(0, n)[place] for n in (self.caught, self.false_alarms))
        return {
            "threshold": threshold,
            "caught": caught,
            "missed": self.caught[-1] - caught,
            "false_alarms": false_alarms,
            "recall": caught / self.caught[-1],
            "false_alarm_rate": false_alarms / self.false_alarms[-1],
            "precision": caught / (caught + false_alarms) if place else np.nan,
        }


def break_even(miss_cost: float, false_alarm_cost: float) -> float:
    """Return the probability from which a flag pays: p · miss >= (1 - p) · false alarm."""
    return false_alarm_cost / (false_alarm_cost + miss_cost)


def reliability(probability: Floats, truth: Bools, bins: int = 10) -> pd.DataFrame:
    """Return `predicted` and `observed` shares, in bins that expect equally many backorders."""
    rows = pd.DataFrame({"predicted": probability, "observed": truth}).sort_values("predicted")
    expected = rows.predicted.cumsum().groupby(rows.predicted).transform("max")
    return rows.groupby(np.ceil(bins * expected / expected.max())).mean()
