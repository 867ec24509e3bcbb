"""The commands that redo past dates."""

from datetime import date
from typing import Annotated

from nightfill.cli.night import run_and_report
from nightfill.cli.options import HERE, FromOption, HomeOption, ToOption, console, date_option
from nightfill.core.errors import NightfillError


def backfill(first: FromOption, last: ToOption, home: HomeOption = HERE) -> None:
    """Redo past dates from today's data. If it is interrupted, the same command resumes."""
    from nightfill.runtime.reruns import backfill_runs

    for run in backfill_runs(home, first, last):
        console.rule(f"{(run.date - first).days + 1} of {(last - first).days + 1}")
        run_and_report(run)


def replay(
    day: Annotated[date, date_option("--date", "The night to repeat.")], home: HomeOption = HERE
) -> None:
    """Repeat a kept night from the data, settings, models and order book that it saw."""
    from nightfill.runtime.reruns import orders_csv, recorded_night, start_replay

    original = recorded_night(home, day)
    expected = orders_csv(original)
    run = start_replay(original)
    run_and_report(run)
    if orders_csv(run) != expected:
        raise NightfillError(
            f"The orders differ from those in {original.outputs}, and have replaced them in "
            f"{run.published_in}. Compare the versions of "
            "nightfill in the two run.json files: a replay is exact under the same one."
        )
    console.print(f"The orders are the same as those of run {original.id}.")
