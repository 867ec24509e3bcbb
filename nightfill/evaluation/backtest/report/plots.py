"""The charts of the backtest's report."""

from itertools import cycle

import numpy as np
import pandas as pd
from markupsafe import Markup

from nightfill.evaluation.backtest.options import NAIVE, NIGHTFILL, ORACLE, PLACED
from nightfill.evaluation.backtest.result import BacktestResult
from nightfill.evaluation.backtest.verdict import Verdict
from nightfill.reports.charts import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, TEAL, chart
from nightfill.reports.charts.layers import Bars, Dots, Layer, Line, Spans
from nightfill.reports.charts.ranking import stacked_bars
from nightfill.simulation.baseline_policies import BEST_TEXTBOOK, RULES

WIDE, HALF = 1000, 490
COST_COLOURS = {
    "price": GREEN,
    "ordering": GREY,
    "freight": TEAL,
    "moving": PURPLE,
    "holding": BLUE,
    "waste": ORANGE,
    "shortage": RED,
}
OCHRE = "#9a5b00"
FILE_COLOURS = ("#d6569b", "#475569", "#8a9a1b")


def rule_colours(files: list[str]) -> dict[str, str]:
    """Return each rule's colour, the same in every chart and table."""
    return {
        NIGHTFILL: BLUE,
        ORACLE: GREEN,
        NAIVE: GREY,
        PLACED: RED,
        BEST_TEXTBOOK: OCHRE,
        **dict(zip(RULES, (PURPLE, TEAL, ORANGE), strict=True)),
        **dict(zip(files, cycle(FILE_COLOURS))),
    }


def weekly_saving(verdict: Verdict) -> Markup:
    """Draw what nightfill saved or lost in each week."""
    backtest, weekly = verdict.result.backtest, verdict.saving.weekly
    dates = np.datetime64(backtest.date(backtest.warm_up_days)) + 7 * np.arange(len(weekly))
    bars = [
        Bars(label, dates[which], weekly[which], colour, days_wide=5)
        for label, which, colour in [("Saved", weekly >= 0, GREEN), ("Lost", weekly < 0, RED)]
        if which.any()
    ]
    return chart(bars, title="The saving in each week", x_label="Week from", width=HALF, height=280)


def costs(figures: pd.DataFrame) -> Markup:
    """Draw each rule's cost, split by its kind."""
    parts = {
        name.capitalize(): (figures[name], colour)
        for name, colour in COST_COLOURS.items()
        if figures[name].any()
    }
    return stacked_bars(list(figures.index), parts, title="Cost per rule", width=WIDE)


def stock_against_fill_rate(figures: pd.DataFrame, colours: dict[str, str]) -> Markup:
    """Draw how much stock each rule needed for its service."""
    dots = [
        Dots(rule, row.mean_stock, 100 * row.fill_rate, colours[rule], radius=7)
        for rule, row in figures.iterrows()
    ]
    return chart(
        dots,
        title="Stock value against fill rate",
        width=HALF,
        height=440,
        y_from_zero=False,
        x_label="Mean stock value",
        y_label="Fill rate, %",
    )


def stock_over_time(result: BacktestResult, colours: dict[str, str]) -> Markup:
    """Draw the value of each rule's stock at the close of each day."""
    backtest, stock = result.backtest, result.stock_value
    dates = np.datetime64(backtest.first) + np.arange(len(stock))
    warm_up_days = backtest.warm_up_days
    warm_up = Spans("Warm-up" if warm_up_days else "", dates[:warm_up_days], GREY)
    lines = [
        Line(rule, dates, stock[rule], colours[rule], dashed=rule in (ORACLE, NAIVE))
        for rule in reversed(stock.columns)
    ]
    return chart(
        [warm_up, *lines], title="Stock over time", y_label="Stock value", width=WIDE, height=340
    )


def first_plan(planned: pd.DataFrame) -> Markup:
    """Draw the purchases that the first plan expected in each week, and those that were ordered."""
    weeks = planned[planned.made_on == planned.made_on.min()]
    dates = np.datetime64(weeks.made_on.iloc[0]) + 7 * weeks.week.to_numpy()
    layers: list[Layer] = [
        Bars("Ordered", dates, weeks.ordered, BLUE, days_wide=5),
        Dots("Planned", dates, weeks.planned, ORANGE, radius=5),
    ]
    return chart(
        layers, title="Planned and ordered", y_label="Value a week", width=HALF, height=280
    )


def calibration(share_below: pd.Series) -> Markup:
    """Draw how often demand lay below each quantile, against how often it should have."""
    levels, observed = 100 * share_below.index.to_numpy(float), 100 * share_below.to_numpy()
    layers: list[Layer] = [
        Line("Perfect", [0, 100], [0, 100], GREY, dashed=True),
        Line(NIGHTFILL, levels, observed, BLUE),
        Dots("", levels, observed, BLUE, radius=2.5),
    ]
    return chart(
        layers,
        title="Calibration of the quantiles",
        width=HALF,
        height=360,
        x_label="Quantile, %",
        y_label="Demand was below it, %",
    )
