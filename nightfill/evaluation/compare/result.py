"""What a comparison found."""

from dataclasses import dataclass

import pandas as pd

from nightfill.evaluation.compare.methods import LAST_WEEK, METHODS
from nightfill.evaluation.compare.options import ComparisonOptions, Per
from nightfill.evaluation.windows import Windows
from nightfill.models.metrics import metrics

SAMPLE, ALL = "sample", "all"
_PLURALS = {Per.SERIES: "series", Per.PRODUCT: "products", Per.CATEGORY: "categories"}


@dataclass(frozen=True)
class ComparisonResult:
    """The errors over all folds, and what the report shows beside them."""

    shop: str
    options: ComparisonOptions
    windows: Windows
    methods: list[str]
    sums: dict[str, pd.DataFrame]
    """By scope: `ALL` units, and the `SAMPLE` if some methods ran on nothing else."""
    counts: pd.Series
    """Those of the folds' `Errors`, added up."""
    curves: dict[str, pd.DataFrame]
    importances: dict[str, pd.Series]
    sales: pd.DataFrame
    """By date: the shop's sales, their parts, and what was `returned`."""

    @property
    def absent(self) -> list[str]:
        """The methods whose libraries are not installed."""
        return [name for name in METHODS if name not in self.methods]

    def describe(self, scope: str) -> str:
        """Return the units of a scope in words."""
        units = _PLURALS.get(self.options.per)
        if scope == SAMPLE:
            return f"a hash sample of {self.options.sample:,} {units}"
        return f"all {units}" if units else "the shop's total"

    def figures(self, scope: str, cut: str) -> pd.DataFrame:
        """Return the metrics by `group` and `method`."""
        return metrics(self.sums[scope].xs(cut, level="cut"))

    def ranking(self, scope: str) -> pd.DataFrame:
        """Return each method's metrics, the lowest RMSE first, and the folds in which it won."""
        figures = self.figures(scope, "all").droplevel("group")
        by_fold = self.figures(scope, "fold").rmse.unstack("method").round(9)
        naive = figures.mae[LAST_WEEK]
        return figures.assign(
            against_last_week=figures.mae / naive if naive else float("nan"),
            folds_won=by_fold.eq(by_fold.min(axis=1), axis=0).sum(),
        ).sort_values("rmse", kind="stable")

    def table(self) -> pd.DataFrame:
        """Return every figure, one row for a scope, a cut, a group and a method."""
        figures = {scope: metrics(sums).sort_index() for scope, sums in self.sums.items()}
        return pd.concat(figures, names=["scope"]).round(6).reset_index()
