"""What a chart can show. `x` holds numbers or dates; an empty label stays out of the legend."""

from dataclasses import dataclass
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import ArrayLike

from nightfill.core.arrays import Floats
from nightfill.reports.charts.axes import Axis, numbers
from nightfill.reports.charts.svg import add


@dataclass(frozen=True)
class _Points:
    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str


@dataclass(frozen=True)
class Line(_Points):
    """A line, which breaks where `y` is NaN."""

    dashed: bool = False
    opacity: ClassVar[float] = 1

    def draw(self, plot: Element, across: Axis, up: Axis) -> None:
        """Add the layer to a plot."""
        _stroke(plot, _path(across(self.x), up(self.y)), self.colour, 2, self.dashed)


@dataclass(frozen=True)
class Band:
    """The area between two lines."""

    label: str
    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    colour: str
    opacity: ClassVar[float] = 0.18

    @property
    def y(self) -> Floats:
        """The outline's heights: along the top, then back along the bottom."""
        return np.append(numbers(self.high), numbers(self.low)[::-1])

    def draw(self, plot: Element, across: Axis, up: Axis) -> None:
        """Add the layer to a plot."""
        x = across(self.x)
        outline = _path(np.append(x, x[::-1]), up(self.y))
        add(plot, "path", d=outline, fill=self.colour, opacity=self.opacity)


@dataclass(frozen=True)
class Bars(_Points):
    """A bar from `foot` to `y` for each day, or for each week if it is wider."""

    days_wide: float = 0.8
    foot: ArrayLike = 0
    opacity: ClassVar[float] = 0.75

    def draw(self, plot: Element, across: Axis, up: Axis) -> None:
        """Add the layer to a plot."""
        tops = up(np.nan_to_num(numbers(self.y)))
        _columns(plot, self, across, self.days_wide, up(self.foot), tops)


@dataclass(frozen=True)
class Spans:
    """Shading of whole days, from top to bottom."""

    label: str
    x: ArrayLike
    colour: str
    y: ClassVar[tuple[()]] = ()
    opacity: ClassVar[float] = 0.16

    def draw(self, plot: Element, across: Axis, up: Axis) -> None:
        """Add the layer to a plot."""
        _columns(plot, self, across, 1, np.array([up.start]), np.full(np.size(self.x), up.end))


@dataclass(frozen=True)
class Dots(_Points):
    """Points."""

    radius: float = 4
    opacity: ClassVar[float] = 0.9

    def draw(self, plot: Element, across: Axis, up: Axis) -> None:
        """Add the layer to a plot."""
        dots = add(plot, "g", fill=self.colour, opacity=self.opacity)
        add(dots, "title", self.label)
        for x, y in zip(across(self.x), up(self.y), strict=True):
            if np.isfinite(x + y):
                add(dots, "circle", cx=x, cy=y, r=self.radius)


@dataclass(frozen=True)
class VerticalLine:
    """One vertical line."""

    label: str
    x: Any
    colour: str
    y: ClassVar[tuple[()]] = ()
    opacity: ClassVar[float] = 1

    def draw(self, plot: Element, across: Axis, up: Axis) -> None:
        """Add the layer to a plot."""
        path = _path(across(self.x).repeat(2), np.array([up.start, up.end]))
        _stroke(plot, path, self.colour, 1.25, dashed=True)


Layer = Line | Band | Bars | Spans | Dots | VerticalLine


def _path(x: Floats, y: Floats) -> str:
    drawn = np.isfinite(x + y)
    moves = np.where(np.append(False, drawn[:-1])[: len(drawn)], "L", "M")
    points = zip(moves[drawn], x[drawn], y[drawn], strict=True)
    return "".join(f"{move}{left:.1f},{top:.1f}" for move, left, top in points)


def _stroke(plot: Element, path: str, colour: str, width: float, dashed: bool) -> None:
    dashes = "5 4" if dashed else "none"
    look = {"stroke_width": width, "stroke_dasharray": dashes, "stroke_linejoin": "round"}
    add(plot, "path", None, d=path, fill="none", stroke=colour, **look)


def _columns(
    plot: Element, layer: Bars | Spans, across: Axis, days_wide: float, feet: Floats, tops: Floats
) -> None:
    width = days_wide * (across(1) - across(0))[0]
    path = "".join(
        f"M{middle - width / 2:.2f},{foot:.1f}V{top:.1f}h{width:.2f}V{foot:.1f}z"
        for middle, foot, top in zip(*np.broadcast_arrays(across(layer.x), feet, tops), strict=True)
    )
    add(plot, "path", d=path, fill=layer.colour, opacity=layer.opacity)
