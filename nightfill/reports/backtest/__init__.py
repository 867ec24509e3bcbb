"""The backtest's report: one HTML page that needs nothing else."""

import math
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from nightfill.backtest.plan import NAIVE, NIGHTFILL, ORACLE, PLACED
from nightfill.backtest.result import Result
from nightfill.data.tables import TABLES
from nightfill.reports.backtest import plots
from nightfill.simulation.costs import COSTS

MOST_GROUPS = 200
PLANS = ("prices", "promotions", "events", "weather")
TAIL_LEVELS = [0.5, 0.9, 0.95, 0.99, 0.999]


def render(result: Result) -> str:
    """Return the page."""
    pages = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["show"] = _show
    figures = result.figures().sort_values("total")
    colours = plots.rule_colours(result.plan.files)
    rivals = figures.drop(result.plan.forecasts)
    forecasts = result.ranked_forecasts()
    return pages.get_template("page.html").render(
        result=result,
        plan=result.plan,
        names={"nightfill": NIGHTFILL, "naive": NAIVE, "oracle": ORACLE, "placed": PLACED},
        figures=figures,
        costs=[name for name in COSTS if name != "price" or figures.price.any()],
        colours=colours,
        best_rival=rivals.iloc[0],
        forecasts=forecasts,
        misleading=_misleading(forecasts.drop(ORACLE), list(result.errors)),
        tail=result.calibration[TAIL_LEVELS],
        groups={
            "category": _groups(result, "category", figures.index),
            "supplier": _groups(result, "usual_supplier", figures.index),
        },
        most_groups=MOST_GROUPS,
        snapshots=[name for name in result.tables if _is_todays(name)],
        plans=[name for name in result.tables if name in PLANS],
        charts={
            "costs": plots.costs(figures),
            "frontier": plots.stock_against_fill_rate(figures, colours),
            "stock": plots.stock_over_time(result, colours),
            "calibration": plots.calibration(result.calibration),
        },
    )


def _groups(result: Result, by: str, rules: pd.Index) -> dict[str, Any]:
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
    return not TABLES[table].dated and table not in (*PLANS, "purchase_orders")


def _show(value: float, style: str = ",.0f") -> str:
    return (
        format(value, f"z{style}").replace("-", "\N{MINUS SIGN}")
        if math.isfinite(value)
        else "\N{EN DASH}"
    )
