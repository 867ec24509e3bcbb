"""How commands show their results: as a table of figures, and as a report."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from nightfill.core.errors import InputError

if TYPE_CHECKING:
    from rich.table import Table


def table_of_figures(label: str, headings: Iterable[str]) -> "Table":
    """Return an empty table with a column of labels, and one of figures for each heading."""
    from rich.table import Column, Table

    figures = (Column(heading, justify="right", no_wrap=True) for heading in headings)
    return Table(label, *figures, box=None, pad_edge=False)


def check_report_name(out: Path | None) -> None:
    """Refuse an `--out` that is no web page, before the work begins."""
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: the report is a web page. Give a name that ends in .html.")
