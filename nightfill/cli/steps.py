"""The night step by step: the commands that Airflow's tasks call, and that any scheduler can."""

from typing import Annotated

import typer

from nightfill.cli.night import print_notes
from nightfill.cli.options import HERE, DateOption, HomeOption, console
from nightfill.core.errors import InputError

RunOption = Annotated[str, typer.Option("--run", metavar="ID", help="From `nightfill start`.")]


def start(
    home: HomeOption = HERE,
    day: DateOption = None,
    backfill: Annotated[bool, typer.Option("--backfill", help="Open it as a backfill.")] = False,
    training: Annotated[bool, typer.Option("--training", help="Only train the models.")] = False,
) -> None:
    """Open a run for `nightfill job`, and print its id."""
    from nightfill.runtime.runs import RunKind, start_run

    if backfill and training:
        raise InputError("Give --backfill or --training, not both.")
    kind = RunKind.BACKFILL if backfill else RunKind.TRAINING if training else None
    console.print(start_run(home, day, kind).id)


def arrived(run_id: RunOption, home: HomeOption = HERE) -> None:
    """Exit 0 if the sales and stock of the day before a run's date have arrived, and 1 if not."""
    from nightfill.runtime.data_arrival import has_arrived
    from nightfill.runtime.runs import load_run

    run = load_run(home, run_id)
    # Nothing more will arrive for a past date, and a preview cannot wait for its eve.
    if run.live and not has_arrived(home, run.settings, run.date):
        console.print(f"The sales or the stock of the day before {run.date} have not arrived.")
        raise typer.Exit(1)


def pull(
    table: Annotated[str, typer.Argument(help="An input table, such as sales.")],
    run_id: RunOption,
    home: HomeOption = HERE,
) -> None:
    """Read one table's sources ahead of a run's job `ingest`."""
    from nightfill.data.tables import TABLES
    from nightfill.jobs import ingest
    from nightfill.runtime import spark
    from nightfill.runtime.runs import load_run

    if table not in TABLES:
        raise InputError(f'There is no table "{table}". Choose from {", ".join(TABLES)}.')
    run = load_run(home, run_id)
    spark.configure(run.settings.spark)
    with run.noting_failure(f"ingest {table}"):
        facts = ingest.pull(run, table)
    console.print(f"Read {facts['rows']:,} new rows of {table}.")


def job(
    name: Annotated[str, typer.Argument(help="A job, such as ingest or forecast.")],
    run_id: RunOption,
    home: HomeOption = HERE,
) -> None:
    """Run one step of a run, as an Airflow task does."""
    from nightfill.runtime import night
    from nightfill.runtime.runs import load_run

    run, step = load_run(home, run_id), night.find_job(name)
    if step not in night.jobs_of(run):
        console.print(f"A {run.kind} run has no job {name}.")
        return
    night.require_ready(run, step)
    facts = night.run_job(run, step)
    print_notes([facts])
    console.print(f"{name} took {facts['seconds']:.1f} s.")
