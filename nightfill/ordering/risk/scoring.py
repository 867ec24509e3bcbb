"""How well the nightly risk foretold stock-outs, and how well days of cover did.

Cases are counted in fine steps of each score, so that the counts of any number of nights and
shards add up in a table of bounded size.
"""

import numpy as np
import pandas as pd

from nightfill.core.arrays import Bools, Ints
from nightfill.history.windows import RunningTotal
from nightfill.models.backorders.curves import ThresholdCurves

BINS = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1])
"""The edges of the bins of probability in which calibration is shown."""
STEPS = 100
"""Steps to a unit of a score's logarithm: scores that differ by less than 1% may tie."""
NO_TALLY = pd.DataFrame(
    index=pd.MultiIndex.from_arrays(
        [np.array([], str), np.array([], int)], names=["score", "step"]
    ),
    columns=["cases", "stock_outs", "expected", "squared_error"],
    dtype=float,
)


def ran_out(sold_out: Bools, horizon_days: Ints) -> tuple[Bools, Bools]:
    """Return whether each row's horizon ends within the days given, and whether it ran out."""
    rows = np.arange(len(sold_out))
    days_out = RunningTotal(sold_out).before(rows, np.asarray(horizon_days, int))
    return np.asarray(horizon_days <= sold_out.shape[1]), days_out > 0


def tally(risks: pd.DataFrame, ran_out: Bools) -> pd.DataFrame:
    """Count the cases that have a `probability`, by it and by their `days_of_cover`."""
    known = risks.probability.notna().to_numpy()
    probability, truth = risks.probability.to_numpy(float)[known], ran_out[known]
    cover = risks.days_of_cover.fillna(np.inf).to_numpy(float)[known]
    figures = [np.ones(len(truth)), truth, probability, (probability - truth) ** 2]
    cases = pd.DataFrame(np.column_stack(figures), columns=NO_TALLY.columns)
    odds = (probability + 1e-6) / (1 - probability + 1e-6)
    danger = {"risk": np.log(odds), "days_of_cover": -np.log(cover.clip(1e-3, 1e6))}
    counts = {
        name: cases.groupby(np.rint(STEPS * values).astype(int)).sum()
        for name, values in danger.items()
    }
    return pd.concat(counts, names=NO_TALLY.index.names)


def totals(counts: pd.DataFrame) -> pd.Series:
    """Return the `cases`, the `stock_outs` among them, and how many the risk `expected`."""
    return _steps(counts, "risk")[["cases", "stock_outs", "expected"]].sum()


def scores(counts: pd.DataFrame) -> pd.DataFrame:
    """Return each score's `auc` and `average_precision`, and the risk's `brier` score.

    They are NaN unless some cases ran out and some did not.
    """
    table = pd.DataFrame(np.nan, ["risk", "days_of_cover"], ["auc", "average_precision", "brier"])
    total = _steps(counts, "risk").sum()
    if not 0 < total.stock_outs < total.cases:
        return table
    for name in table.index:
        steps = _steps(counts, name).sort_index(ascending=False).cumsum()
        caught = steps.stock_outs.to_numpy(int)
        false_alarms = steps.cases.to_numpy(int) - caught
        curves = ThresholdCurves(steps.index.to_numpy(float), caught, false_alarms)
        table.loc[name, ["auc", "average_precision"]] = curves.auc, curves.average_precision
    table.loc["risk", "brier"] = total.squared_error / total.cases
    return table


def calibration(counts: pd.DataFrame) -> pd.DataFrame:
    """Return the `cases` and the `predicted` and `observed` shares, by each bin's lower edge."""
    steps = _steps(counts, "risk")
    edge = BINS[np.searchsorted(BINS[1:-1], steps.expected / steps.cases, side="right")]
    bins = steps.groupby(edge).sum().rename_axis("from_probability")
    return bins[["cases"]].assign(
        predicted=bins.expected / bins.cases, observed=bins.stock_outs / bins.cases
    )


def _steps(counts: pd.DataFrame, score: str) -> pd.DataFrame:
    return counts[counts.index.get_level_values("score") == score].droplevel("score")
