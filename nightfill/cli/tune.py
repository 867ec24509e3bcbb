"""`nightfill tune`: search for better settings of the forecast's models."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from nightfill.cli.options import HERE, HomeOption, console
from nightfill.core.errors import InputError

if TYPE_CHECKING:
    from nightfill.evaluation.tune.search import Tuned

SHOWN = 10


def tune(
    home: HomeOption = HERE,
    minutes: Annotated[
        float | None, typer.Option(metavar="N", help="The time budget. Default: tuning.minutes.")
    ] = None,
    trials: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Stop at so many trials, earlier ones included."),
    ] = None,
) -> None:
    """Search for better model settings, and adopt the best if it wins on an unseen window."""
    from nightfill.settings.forecast import LONGEST_BUDGET_MINUTES

    if minutes is not None and not 0 < minutes <= LONGEST_BUDGET_MINUTES:
        raise InputError(
            f"Expected --minutes above 0 and at most {LONGEST_BUDGET_MINUTES}, got {minutes:g}."
        )
    from nightfill.evaluation.tune.search import run_tuning

    clock = time.perf_counter()

    def show_progress(news: str) -> None:
        console.print(f"{time.perf_counter() - clock:>6.0f} s  {news}")

    tuned = run_tuning(home, minutes, trials, show_progress)
    _print_best(tuned)
    if all(trial.values in (tuned.untuned, tuned.current) for trial in tuned.trials):
        console.print("The budget ran out before anything new was tried.", style="yellow")
    console.print(_verdict(tuned), style="bold")


def _print_best(tuned: "Tuned") -> None:
    stopped = len(tuned.trials) - len(tuned.ranking)
    console.print(
        f"\nThe best of {len(tuned.trials)} trials ({stopped} too slow). "
        "Error and time are relative to the untuned settings.",
        style="bold",
    )
    # Printed as plain lines, since a narrow terminal would cut a table's names short.
    console.print("    error   time  " + "  ".join(tuned.untuned))
    for place, trial in enumerate(tuned.ranking, 1):
        marks = {"untuned": tuned.untuned, "in use": tuned.current}
        notes = ", ".join(name for name, values in marks.items() if values == trial.values)
        if place <= SHOWN or notes:
            values = "  ".join(f"{trial.values[name]:>{len(name)}g}" for name in tuned.untuned)
            line = f"{place:>2}{trial.error:>8.2%}{trial.slowdown:>6.0%}  {values}  {notes}"
            console.print(line.rstrip())
    console.print()


def _verdict(tuned: "Tuned") -> str:
    holdout, windows = tuned.holdout, tuned.windows
    if holdout is None:
        return "Nothing changes: no trial beat the settings in use. Run it again to try more."
    found = (
        f"From {windows.origins[-1]} to {windows.last}, which the search did not see, the best "
        f"trial's error is {abs(holdout.gain):.2%} {'below' if holdout.gain > 0 else 'above'} "
        f"that of the settings in use. Chance could give {holdout.margin:.2%}, "
        f"over {holdout.cases:,} products."
    )
    if holdout.won:
        return f"{found}\nAdopted: the next night trains with it."
    return f"{found}\nNothing changes: that is no clear win."
