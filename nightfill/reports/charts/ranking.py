"""Totals side by side, each split into its parts."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from nightfill.reports.charts import svg
from nightfill.reports.charts.axes import Axis

BAR_PITCH, BAR_HEIGHT = 32, 20


def stacked_bars(
    names: Sequence[str],
    parts: Mapping[str, tuple[ArrayLike, str]],
    *,
    title: str,
    width: int = 720,
) -> Markup:
    """Draw a horizontal bar for each name. `parts` gives each part's sizes and its colour.

    A negative first part, such as a discount, moves the bar's start to the left of 0.
    """
    picture = svg.canvas(title, width, 2 * svg.ROW_HEIGHT + BAR_PITCH * len(names))
    top = svg.legend(picture, ((part, colour, 1) for part, (_, colour) in parts.items()), width)
    ends = np.cumsum([np.zeros(len(names)), *(sizes for sizes, _ in parts.values())], axis=0)
    left = 12 + svg.CHARACTER_WIDTH * max(map(len, names))
    across = Axis(ends.min(), ends.max() or 1, left, width - 80)
    for row, name in enumerate(names):
        y, edges = top + 8 + BAR_PITCH * (row + 0.5), across(ends[:, row])
        widths = np.diff(edges).clip(0)
        svg.label(picture, name, left - 10, y, "end")
        for index, (part, (_, colour)) in enumerate(parts.items()):
            box = {"x": edges[index], "width": widths[index], "fill": colour}
            bar = svg.add(picture, "rect", None, y=y - BAR_HEIGHT / 2, height=BAR_HEIGHT, **box)
            svg.add(bar, "title", f"{part}: {ends[index + 1, row] - ends[index, row]:,.0f}")
        svg.label(picture, f"{ends[-1, row]:,.0f}", edges[-1] + 8, y).set("font-weight", "600")
    return svg.as_markup(picture)
