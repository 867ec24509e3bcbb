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

    A negative part, such as a discount, lies to the left of 0. The figure is the net total.
    """
    picture = svg.canvas(title, width, 2 * svg.ROW_HEIGHT + BAR_PITCH * len(names))
    top = svg.legend(picture, ((part, colour, 1) for part, (_, colour) in parts.items()), width)
    sizes = np.array([sizes for sizes, _ in parts.values()], float).reshape(-1, len(names))
    above, below = sizes.clip(min=0), sizes.clip(max=0)
    starts = np.where(sizes < 0, below.cumsum(axis=0), above.cumsum(axis=0) - above)
    ends = above.sum(axis=0)
    left = 12 + svg.CHARACTER_WIDTH * max(map(len, names))
    across = Axis(starts.min(initial=0), ends.max() or 1, left, width - 80)
    for row, name in enumerate(names):
        y = top + 8 + BAR_PITCH * (row + 0.5)
        svg.label(picture, name, left - 10, y, "end")
        for part, start, size in zip(parts, starts[:, row], sizes[:, row], strict=True):
            x, right = across([start, start + abs(size)])
            box = {"x": x, "y": y - BAR_HEIGHT / 2, "width": right - x, "height": BAR_HEIGHT}
            bar = svg.add(picture, "rect", None, fill=parts[part][1], **box)
            svg.add(bar, "title", f"{part}: {size:,.0f}")
        total = svg.label(picture, f"{sizes[:, row].sum():,.0f}", across(ends[row])[0] + 8, y)
        total.set("font-weight", "600")
    axis = f"M{across(0)[0]:.1f},{top + 8}v{BAR_PITCH * len(names)}"
    svg.add(picture, "path", d=axis, stroke="currentColor", opacity=0.5)
    return svg.as_markup(picture)
