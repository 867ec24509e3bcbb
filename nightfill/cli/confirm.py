"""`nightfill confirm`: say that data which a night doubts is true."""

from typing import Annotated

import typer

from nightfill.cli.options import HERE, HomeOption, console
from nightfill.errors import InputError


def confirm(
    codes: Annotated[
        list[str], typer.Argument(metavar="CODE...", help="From the message of an exception.")
    ],
    home: HomeOption = HERE,
) -> None:
    """Confirm that data in doubt is true, so that its lines are no longer held."""
    from nightfill.data.lake import Lake
    from nightfill.jobs.held import doubts_of
    from nightfill.runs import list_runs
    from nightfill.settings import load_settings

    home.require()
    raised = {doubt.code: doubt for run in list_runs(home) for doubt in doubts_of(run)}
    if unknown := [code for code in codes if code not in raised]:
        raise InputError(
            f"Nothing is in doubt under the code {', '.join(unknown)}. Copy it from the message."
        )
    Lake(home, load_settings(home).lake).confirm([raised[code] for code in codes])
    for code in codes:
        console.print(f"Confirmed as true: {raised[code].finding}")
    console.print("The next night orders these lines. To order them now, run `nightfill run`.")
