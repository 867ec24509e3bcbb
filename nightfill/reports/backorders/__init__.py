"""The report of `nightfill backorders`: one HTML page that needs nothing else."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from nightfill.models.backorders.curves import ThresholdCurves
from nightfill.models.backorders.learner import FOLDS, Validation
from nightfill.reports.charts import BLUE, GREY, ORANGE, chart
from nightfill.reports.charts.layers import Dots, Layer, Line, VerticalLine
from nightfill.reports.layout import render_page

RECALLS = (0.1, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95)
POINTS = 200  # Of a curve: about one for every two pixels.


def render(
    validation: Validation, scores: pd.DataFrame, threshold: float, reason: str, source: str
) -> str:
    """Return the page. `reason` says why this is the threshold."""
    curves = validation.curves
    thresholds = sorted({threshold, *map(curves.threshold_for, RECALLS)}, reverse=True)
    return render_page(
        __name__,
        f"Backorder risk, learned from {source}",
        validation=validation,
        folds=FOLDS,
        scores=scores,
        reason=reason,
        source=source,
        chosen=curves.at(threshold),
        choices=[curves.at(each) for each in thresholds],
        charts=_charts(curves, validation.reliability, threshold),
    )


def _charts(
    curves: ThresholdCurves, reliability: pd.DataFrame, threshold: float
) -> dict[str, Markup]:
    steps = np.linspace(0, 1, POINTS)
    shown = np.union1d(
        curves.recall.searchsorted(steps), curves.false_alarm_rate.searchsorted(steps)
    )
    recall, precision = curves.recall[shown], curves.precision[shown]
    chosen, base_rate, top = curves.at(threshold), curves.precision[-1], reliability.max(axis=None)
    drawings: dict[tuple[str, str, str], list[Layer]] = {
        ("ROC curve", "False alarm rate", "Recall"): [
            Line("Chance", [0, 1], [0, 1], GREY, dashed=True),
            Line("Model", np.append(0, curves.false_alarm_rate[shown]), np.append(0, recall), BLUE),
            Dots("Threshold", [chosen["false_alarm_rate"]], [chosen["recall"]], ORANGE),
        ],
        ("Precision against recall", "Recall", "Precision"): [
            Line("Chance", [0, 1], [base_rate, base_rate], GREY, dashed=True),
            Line("Model", recall, precision, BLUE),
            Dots("Threshold", [chosen["recall"]], [chosen["precision"]], ORANGE),
        ],
        ("Precision and recall by threshold", "Threshold", "Share"): [
            Line("Recall", curves.threshold[shown], recall, BLUE),
            Line("Precision", curves.threshold[shown], precision, GREY),
            VerticalLine("Threshold", threshold, ORANGE),
        ],
        ("Calibration", "Probability given", "Share that went on backorder"): [
            Line("Perfect", [0, top], [0, top], GREY, dashed=True),
            Dots("Snapshots of like risk", reliability.predicted, reliability.observed, BLUE),
        ],
    }
    return {
        title: chart(layers, title=title, x_label=x, y_label=y, width=480, height=340)
        for (title, x, y), layers in drawings.items()
    }
