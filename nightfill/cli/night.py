"""The commands that run nights."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from nightfill.cli.options import HERE, DateOption, HomeOption, console

if TYPE_CHECKING:
    from nightfill.runs import Facts, Run


def run(home: HomeOption = HERE, day: DateOption = None) -> None:
    """Run the whole night: ingest, forecast, order and publish."""
    from nightfill.runs import start_run

    run_and_report(start_run(home, day))


def start(home: HomeOption = HERE, day: DateOption = None) -> None:
    """Open a run for `nightfill job` and print its id."""
    from nightfill.runs import start_run

    console.print(start_run(home, day).id)


def job(
    name: Annotated[str, typer.Argument(help="The job, such as ingest or forecast.")],
    run_id: Annotated[str, typer.Option("--run", metavar="ID", help="From `nightfill start`.")],
    home: HomeOption = HERE,
) -> None:
    """Run one step of a run, as an Airflow task does."""
    from nightfill import night
    from nightfill.runs import load_run

    _print_notes([night.run_job(load_run(home, run_id), night.find_job(name))])


def run_and_report(run: "Run") -> None:
    """Run all the jobs of a run, with a line for each and a closing summary."""
    from nightfill import night, spark

    clock = time.perf_counter()
    spark.warm_up(run.settings.spark)
    console.print(f"Night before {run.date:%A %d %B %Y} ({run.kind})", style="bold")
    reports = []
    for step in night.jobs_of(run):
        with console.status(step.doc):
            facts = night.run_job(run, step)
        rows = f"{facts['rows']:>12,} rows" if "rows" in facts else ""
        console.print(f"  {step.name:<14}{facts['seconds']:>6.1f} s{rows}")
        reports.append(facts)
    console.print()
    _print_notes(reports)
    seconds = time.perf_counter() - clock
    console.print(f"Done in {seconds:.0f} s: {run.home.outputs(run.date)}", style="bold")


def _print_notes(reports: "list[Facts]") -> None:
    for key, style in (("warnings", "yellow"), ("summary", None)):
        for facts in reports:
            for line in facts.get(key, []):
                console.print(line, style=style)
