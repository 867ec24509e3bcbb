"""The elements that every chart is made of. ElementTree escapes whatever text they are given."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from markupsafe import Markup

FONT_SIZE = 12
CHARACTER_WIDTH = 6.6
ROW_HEIGHT = 18


def add(parent: Element, tag: str, text: str | None = None, **attributes: object) -> Element:
    """Append an element. `stroke_width=1.0` becomes `stroke-width="1"`."""
    element = SubElement(parent, tag)
    element.text = text
    for name, value in attributes.items():
        written = f"{round(value, 2):g}" if isinstance(value, float) else str(value)
        element.set(name.replace("_", "-"), written)
    return element


def label(parent: Element, text: str, x: float, y: float, anchor: str = "start") -> Element:
    """Append text, centred on the height `y`."""
    return add(parent, "text", text, x=x, y=y + FONT_SIZE / 3, text_anchor=anchor, fill_opacity=0.8)


def canvas(title: str, width: int, height: int) -> Element:
    """Return an empty picture that scales to its box and takes the page's text colour."""
    look = {"fill": "currentColor", "font-size": str(FONT_SIZE), "class": "chart"}
    box = {"viewBox": f"0 0 {width} {height}", "role": "img", "aria-label": title}
    return Element("svg", box | look)


def legend(picture: Element, entries: Iterable[tuple[str, str, float]], width: int) -> float:
    """Draw (label, colour, opacity) entries along the top, and return the height they took."""
    x, y = float(width), -ROW_HEIGHT / 2
    for name, colour, opacity in entries:
        entry_width = 28 + CHARACTER_WIDTH * len(name)
        if x + entry_width > width:
            x, y = 0.0, y + ROW_HEIGHT
        add(picture, "rect", x=x, y=y - 5, width=10, height=10, rx=2, fill=colour, opacity=opacity)
        label(picture, name, x + 15, y)
        x += entry_width
    return y + ROW_HEIGHT / 2


def as_markup(picture: Element) -> Markup:
    """Return the picture as text that a template includes as it is."""
    return Markup(tostring(picture, encoding="unicode"))
