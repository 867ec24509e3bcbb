"""Layers on a pair of axes."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from nightfill.reports.charts import svg
from nightfill.reports.charts.axes import Axis, are_dates, date_ticks, number_ticks, numbers, span
from nightfill.reports.charts.layers import Bars, Layer

PIXELS_PER_X_TICK, PIXELS_PER_Y_TICK = 70, 42
RIGHT_MARGIN = 20


def chart(
    layers: Sequence[Layer],
    *,
    title: str,
    x_label: str = "",
    y_label: str = "",
    width: int = 720,
    height: int = 300,
    y_from_zero: bool = True,
) -> Markup:
    """Draw the layers, the first at the back. `title` is what a screen reader says."""
    picture = svg.canvas(title, width, height)
    entries = {layer.label: (layer.label, layer.colour, layer.opacity) for layer in layers}
    top = svg.legend(picture, (entry for name, entry in entries.items() if name), width) + 12
    if y_label:
        svg.label(picture, y_label, 0, top + 2).set("font-weight", "600")
        top += svg.ROW_HEIGHT
    bottom = height - svg.ROW_HEIGHT * (2.3 if x_label else 1.3)

    heights = np.concatenate([[0] * y_from_zero, *(numbers(layer.y) for layer in layers)])
    up = Axis(*span(heights, 0.05), bottom, top)
    y_ticks = number_ticks(up.low, up.high, (bottom - top) / PIXELS_PER_Y_TICK + 1)
    left = 14 + svg.CHARACTER_WIDTH * max(map(len, y_ticks.values()), default=0)
    for tick, text in y_ticks.items():
        y = up(tick)[0]
        grid = f"M{left:.1f},{y:.1f}H{width - RIGHT_MARGIN}"
        svg.add(picture, "path", d=grid, stroke="currentColor", opacity=0.1 if tick else 0.35)
        svg.label(picture, text, left - 8, y, "end")

    dated = any(are_dates(layer.x) for layer in layers)
    low, high = span(np.concatenate([numbers(layer.x) for layer in layers]), 0 if dated else 0.05)
    # The margin leaves room for the first and the last bar.
    margin = dated * max([0.5, *(0.6 * one.days_wide for one in layers if isinstance(one, Bars))])
    across = Axis(low - margin, high + margin, left, width - RIGHT_MARGIN)
    x_ticks = date_ticks if dated else number_ticks
    for tick, text in x_ticks(low, high, (width - left) / PIXELS_PER_X_TICK).items():
        svg.label(picture, text, across(tick)[0], bottom + 13, "middle")
    if x_label:
        middle = (across.start + across.end) / 2
        svg.label(picture, x_label, middle, height - 9, "middle").set("font-weight", "600")

    for layer in layers:
        layer.draw(picture, across, up)
    return svg.as_markup(picture)
