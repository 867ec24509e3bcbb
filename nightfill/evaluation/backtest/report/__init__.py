"""The backtest's report: one HTML page that needs nothing else."""

from typing import Any

import pandas as pd

from nightfill.data.tables import TABLES
from nightfill.evaluation.backtest.nights import SIMULATED_TABLES
from nightfill.evaluation.backtest.options import NAIVE, NIGHTFILL, ORACLE, PLACED
from nightfill.evaluation.backtest.report import plots
from nightfill.evaluation.backtest.result import BacktestResult
from nightfill.evaluation.backtest.verdict import Verdict
from nightfill.ordering.risk import scoring
from nightfill.reports.layout import render_page
from nightfill.simulation.baseline_policies import BEST_TEXTBOOK
from nightfill.simulation.schemas import COSTS

NAMES = {
    "ours": NIGHTFILL,
    "naive": NAIVE,
    "oracle": ORACLE,
    "placed": PLACED,
    "best": BEST_TEXTBOOK,
}
MOST_GROUPS = 200  # Categories or suppliers shown, which bounds the size of the page.
PLANS = ("prices", "promotions", "events", "weather")
SELDOM = ("freight", "moving", "price")
"""The costs that are shown only where a rule has them."""
TAIL_LEVELS = [0.5, 0.9, 0.95, 0.99, 0.999]


def render(result: BacktestResult) -> str:
    """Return the page."""
    figures = result.figures().sort_values("total")
    colours = plots.rule_colours(result.backtest.files)
    baselines = figures.drop(result.backtest.forecasts)
    forecasts = result.ranked_forecasts()
    verdict = Verdict(result)
    return render_page(
        __name__,
        f"Backtest, {result.backtest.first} to {result.backtest.last}",
        result=result,
        verdict=verdict,
        backtest=result.backtest,
        names=NAMES,
        figures=figures,
        costs=[name for name in COSTS if name not in SELDOM or figures[name].any()],
        colours=colours,
        best_baseline=baselines.iloc[0],
        forecasts=forecasts,
        misleading=_misleading(forecasts.drop(ORACLE, errors="ignore"), list(result.errors)),
        tail=result.calibration[TAIL_LEVELS],
        plan_errors=result.plan_errors(),
        risk={
            "totals": scoring.totals(result.risk),
            "scores": scoring.scores(result.risk),
            "calibration": scoring.calibration(result.risk),
        },
        groups={
            "category": _groups(result, "category", figures.index),
            "supplier": _groups(result, "usual_supplier", figures.index),
        },
        most_groups=MOST_GROUPS,
        snapshots=[name for name in result.tables if _is_todays(name)],
        plans=[name for name in result.tables if name in PLANS],
        charts={
            "saving": plots.weekly_saving(verdict),
            "costs": plots.costs(figures),
            "frontier": plots.stock_against_fill_rate(figures, colours),
            "stock": plots.stock_over_time(result, colours),
            "calibration": plots.calibration(result.calibration),
            "plan": plots.first_plan(result.planned) if len(result.planned) else "",
        },
    )


def _groups(result: BacktestResult, by: str, rules: pd.Index) -> dict[str, Any]:
    """Return the groups that cost nightfill the most, each with every rule's figures."""
    figures = result.figures(by)
    costliest = figures.total[figures.index.get_level_values("rule") == NIGHTFILL]
    names = costliest.nlargest(MOST_GROUPS).index.get_level_values(by)
    return {
        "count": len(costliest),
        "shown": {name: figures.loc[name].loc[rules] for name in names},
    }


def _misleading(forecasts: pd.DataFrame, metrics: list[str]) -> list[str]:
    """Return the metrics by which some forecast beats the cheapest, which is the first."""
    errors = forecasts[metrics].abs()
    return list(errors.columns[errors.min() < errors.iloc[0]])


def _is_todays(table: str) -> bool:
    return not TABLES[table].dated and table not in (*PLANS, *SIMULATED_TABLES)
