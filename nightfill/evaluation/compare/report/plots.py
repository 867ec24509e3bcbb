"""The charts of the comparison."""

import pandas as pd
from markupsafe import Markup

from nightfill.evaluation.compare.methods import LAST_WEEK, NIGHTFILL
from nightfill.evaluation.compare.result import ALL, ComparisonResult
from nightfill.reports.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, TEAL, chart
from nightfill.reports.charts.layers import Bars, Dots, Layer, Line

WIDE, HALF = 1040, 480
WEEKS_SHOWN = 8


def by_horizon(result: ComparisonResult, ranked: pd.Index) -> Markup | None:
    """Draw the RMSE of nightfill, its three best benchmarks and last week, by horizon."""
    rmse = result.figures(ALL, "horizon").rmse.unstack("method").rename(index=int).sort_index()
    if len(rmse) < 2:
        return None
    benchmarks = zip(ranked.drop([NIGHTFILL, LAST_WEEK]), (ORANGE, GREEN, PURPLE), strict=False)
    colours = {LAST_WEEK: GREY, **dict(benchmarks), NIGHTFILL: BLUE}
    days = rmse.index * result.options.by.days
    layers = [
        kind(name, days, rmse[name], colour)
        for name, colour in colours.items()
        for kind in (Line, Dots)
    ]
    return chart(
        layers,
        title="Error by horizon",
        x_label="Days from the forecast to the period's end",
        y_label="RMSE",
        width=WIDE,
        y_from_zero=False,
    )


def learning_curve(method: str, curve: pd.DataFrame) -> Markup:
    """Draw a model's error against the number of rows that it learned from."""
    layers: list[Layer] = [Line("", curve.rows, [100] * len(curve), GREY, dashed=True)]
    for label, errors, colour in (
        ("On its training rows", curve.training, ORANGE),
        ("On the window", curve.window, BLUE),
    ):
        layers += [kind(label, curve.rows, 100 * errors, colour) for kind in (Line, Dots)]
    return chart(
        layers,
        title=f"Learning curve of {method}",
        x_label="Training rows",
        y_label="RMSE, % of the level's",
        width=HALF,
        height=260,
        y_from_zero=False,
    )


def decomposition(sales: pd.DataFrame) -> list[Markup]:
    """Draw the sales with their trend, each season, the rest, and any returns."""
    dates, recent = sales.index.to_numpy(), sales.tail(7 * WEEKS_SHOWN)
    drawings: dict[str, list[Layer]] = {
        "Units a day": [
            Bars("Sold", dates, sales.sold, GREY),
            Line("Trend", dates, sales.trend, BLUE),
        ]
    }
    if "yearly" in sales:
        drawings["Yearly season"] = [Line("", dates, sales.yearly, PURPLE)]
    drawings[f"Weekly season, over the last {WEEKS_SHOWN} weeks"] = [
        Bars("", recent.index.to_numpy(), recent.weekly, TEAL)
    ]
    drawings["The rest"] = [Bars("", dates, sales.rest, ORANGE)]
    if sales.returned.any():
        drawings["Returns, units a day"] = [Bars("", dates, sales.returned, RED)]
    return [
        chart(layers, title=title, y_label=title, width=WIDE, height=110 + 70 * len(layers))
        for title, layers in drawings.items()
    ]
