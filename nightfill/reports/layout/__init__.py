"""What the HTML reports share: a page that needs nothing else, its style, and how numbers look."""

import math

from jinja2 import ChoiceLoader, Environment, PackageLoader, PrefixLoader, StrictUndefined


def render_page(package: str, title: str, /, **values: object) -> str:
    """Return a whole page around the template `page.html` of a `package`."""
    layout = PrefixLoader({"layout": PackageLoader(__name__, ".")})
    loader = ChoiceLoader([layout, PackageLoader(package, ".")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.filters["show"] = show
    return pages.get_template("layout/page.html").render(body="page.html", title=title, **values)


def show(value: float, style: str = ",.0f") -> str:
    """Return a number with a true minus sign, or a dash where there is none."""
    if not math.isfinite(value):
        return "\N{EN DASH}"
    return format(value, f"z{style}").replace("-", "\N{MINUS SIGN}")
