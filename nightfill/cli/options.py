"""The options that several commands share, and the console that they print to."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from nightfill.home import Home

# Users' text is printed as it is, and a long path stays on one line so that it can be copied.
console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

HERE = Home(Path())
FIRST_YEAR, LAST_YEAR = 1970, 2200


def _parse_home(value: str | Home) -> Home:
    path = value.path if isinstance(value, Home) else Path(value)
    return Home(path.expanduser().resolve())


def _parse_date(text: str) -> date:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f'expected a date such as 2026-03-31, got "{text}".') from None
    if not FIRST_YEAR <= day.year <= LAST_YEAR:
        raise typer.BadParameter(f"expected a year from {FIRST_YEAR} to {LAST_YEAR}, got {day}.")
    return day


def date_option(name: str, description: str) -> Any:
    """Declare an option that takes a date."""
    return typer.Option(name, parser=_parse_date, metavar="YYYY-MM-DD", help=description)


def out_option(description: str) -> Any:
    """Declare the option that names the file to write."""
    return typer.Option(dir_okay=False, metavar="FILE", help=description)


HomeOption = Annotated[
    Home,
    typer.Option(
        "--home",
        parser=_parse_home,
        envvar="NIGHTFILL_HOME",
        metavar="FOLDER",
        show_default="the current folder",
        help="The shop's folder.",
    ),
]
DateOption = Annotated[
    date | None, date_option("--date", "The morning that the orders are for. Default: today.")
]
FromOption = Annotated[date, date_option("--from", "The first date.")]
ToOption = Annotated[date, date_option("--to", "The last date, included.")]
