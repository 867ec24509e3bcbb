"""What the HTML reports share: a page that needs nothing else, its style, and how numbers look."""

import math

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_page(body: str, title: str, /, **values: object) -> str:
    """Return a whole page around the template `body`, a path below `nightfill/reports`."""
    pages = Environment(
        loader=PackageLoader("nightfill.reports", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["show"] = show
    return pages.get_template("layout/page.html").render(body=body, title=title, **values)


def show(value: float, style: str = ",.0f") -> str:
    """Return a number with a true minus sign, or a dash where there is none."""
    return (
        format(value, f"z{style}").replace("-", "\N{MINUS SIGN}")
        if math.isfinite(value)
        else "\N{EN DASH}"
    )
