"""`nightfill run`: the whole night in one process."""

import time
from typing import TYPE_CHECKING

from nightfill.cli.options import HERE, DateOption, HomeOption, console

if TYPE_CHECKING:
    from nightfill.runtime.runs import Facts, Run


def run(home: HomeOption = HERE, day: DateOption = None) -> None:
    """Run the whole night: ingest, forecast, order and publish."""
    from nightfill.runtime.runs import start_run

    run_and_report(start_run(home, day))


def run_and_report(run: "Run") -> None:
    """Run all the jobs of a run, with a line for each and a closing summary."""
    from nightfill.runtime import night, spark

    clock = time.perf_counter()
    spark.warm_up(run.settings.spark)
    kind = "replay" if run.replay_of else run.kind
    console.print(f"Night before {run.date:%A %d %B %Y} ({kind})", style="bold")
    reports = []
    for step in night.jobs_of(run):
        with console.status(step.doc):
            facts = night.run_job(run, step)
        rows = f"{facts['rows']:>12,} rows" if "rows" in facts else ""
        console.print(f"  {step.name:<14}{facts['seconds']:>6.1f} s{rows}")
        reports.append(facts)
    console.print()
    print_notes(reports)
    seconds = time.perf_counter() - clock
    console.print(f"Done in {seconds:.0f} s: {run.published_in}", style="bold")


def print_notes(reports: "list[Facts]") -> None:
    """Print the jobs' warnings, and then their summaries."""
    for key, style in (("warnings", "yellow"), ("summary", None)):
        for facts in reports:
            for line in facts.get(key, []):
                console.print(line, style=style)
