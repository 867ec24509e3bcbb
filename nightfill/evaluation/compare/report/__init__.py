"""The report of `nightfill compare`: one HTML page that needs nothing else."""

import pandas as pd

from nightfill.evaluation.compare.methods import NIGHTFILL
from nightfill.evaluation.compare.methods.statistical import STATISTICAL
from nightfill.evaluation.compare.options import Per
from nightfill.evaluation.compare.report import plots
from nightfill.evaluation.compare.result import ALL, ComparisonResult
from nightfill.evaluation.compare.scores import SIZES
from nightfill.reports.layout import render_page

COLUMNS = {
    "rmse": ("RMSE", ",.3f"),
    "mae": ("MAE", ",.3f"),
    "wape": ("WAPE", ".1%"),
    "bias": ("Bias", ".1%"),
    "against_last_week": ("MAE / last week", ".2f"),
    "folds_won": ("Folds won", ".0f"),
}
"""The heading and the format of each column of a ranking."""
MOST_CATEGORIES, MOST_FEATURES = 40, 15


def render(result: ComparisonResult) -> str:
    """Return the page."""
    rankings = {scope: result.ranking(scope) for scope in result.sums}
    widest = rankings[ALL]
    return render_page(
        __name__,
        f"Forecast methods compared, up to {result.windows.last}",
        result=result,
        ours=NIGHTFILL,
        everywhere=ALL,
        columns=COLUMNS,
        rankings=rankings,
        benchmark=widest.drop(NIGHTFILL).iloc[0],
        cuts={scope: _cuts(result, scope, ranking.index) for scope, ranking in rankings.items()},
        unfitted={name: result.counts[name] for name in STATISTICAL if name in result.methods},
        most_categories=MOST_CATEGORIES,
        most_features=MOST_FEATURES,
        by_horizon=plots.by_horizon(result, widest.index),
        curves={name: plots.learning_curve(name, curve) for name, curve in result.curves.items()},
        decomposition=plots.decomposition(result.sales),
    )


def _cuts(result: ComparisonResult, scope: str, methods: pd.Index) -> dict[str, pd.DataFrame]:
    """Return each cut's RMSE, group by method, after a column with the number of cases."""

    def table(cut: str) -> pd.DataFrame:
        figures = result.figures(scope, cut)
        own = figures.xs(NIGHTFILL, level="method")
        return own[["actual", "cases"]].join(figures.rmse.unstack("method")[methods])

    def numbered(cut: str) -> pd.DataFrame:
        return table(cut).rename(index=int).sort_index()

    period = result.options.by.capitalize()
    cuts = {
        "size": numbered("size").rename(index=_size_in_words),
        "horizon": numbered("horizon").rename(index=lambda step: f"{period} {step}"),
        "fold": table("fold").sort_index(),
    }
    if result.options.per is not Per.TOTAL:
        largest = table("category").nlargest(MOST_CATEGORIES, "actual")
        cuts["category"] = largest.rename(index={"": "No category"})
    return {cut: rows.drop(columns="actual") for cut, rows in cuts.items()}


def _size_in_words(size: int) -> str:
    return f"Over {SIZES[size > SIZES].max():,}, up to {size:,}" if size else "Nothing sold"
