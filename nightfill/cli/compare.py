"""`nightfill compare`: cross-validate the forecast against other methods."""

import time
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightfill.cli.options import HERE, HomeOption, console, date_option, out_option
from nightfill.cli.results import check_report_name, table_of_figures
from nightfill.evaluation.compare import options
from nightfill.evaluation.compare.options import By, ComparisonOptions, Per

if TYPE_CHECKING:
    from nightfill.evaluation.compare.result import ComparisonResult
    from nightfill.evaluation.windows import Windows


def compare(
    home: HomeOption = HERE,
    by: Annotated[
        By, typer.Option(help="The period that is scored. A month is 28 days.")
    ] = By.WEEK,
    per: Annotated[Per, typer.Option(help="What is forecast as one.")] = Per.SERIES,
    last: Annotated[
        date | None, date_option("--to", "The last date scored. Default: the last with sales.")
    ] = None,
    horizon: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=options.LONGEST_HORIZON_DAYS,
            metavar="DAYS",
            help="The length of a fold. Default: 28, or 14 or 7 if the history is short.",
        ),
    ] = None,
    sample: Annotated[
        int,
        typer.Option(
            min=1,
            max=options.LARGEST_SAMPLE,
            metavar="N",
            help="How many series, products or categories the slow methods are fitted to.",
        ),
    ] = options.DEFAULT_SAMPLE,
    out: Annotated[
        Path | None,
        out_option("The report, with a CSV beside it. Default: in the home's comparisons folder."),
    ] = None,
) -> None:
    """Cross-validate nightfill's forecast and thirteen other methods on the shop's own sales."""
    from nightfill.core.csv_text import defuse
    from nightfill.core.files import write_text
    from nightfill.evaluation.compare.cross_validation import run_comparison
    from nightfill.evaluation.compare.report import render

    check_report_name(out)
    clock = time.perf_counter()

    def show_progress(windows: "Windows", origin: date) -> None:
        fold, seconds = windows.origins.index(origin) + 1, time.perf_counter() - clock
        console.print(
            f"  fold {fold} of {windows.count}: {windows.days} days from {origin}{seconds:>7.0f} s"
        )

    result = run_comparison(home, ComparisonOptions(by, per, last, horizon, sample), show_progress)
    out = out or home.path / "comparisons" / f"{result.windows.last}_{per}_{by}.html"
    for scope in result.sums:
        _print_ranking(result, scope)
    write_text(out, render(result))
    write_text(out.with_suffix(".csv"), defuse(result.table()).to_csv(index=False))
    if result.absent:
        console.print(
            f"Not installed: {', '.join(result.absent)}. To get them, install nightfill with its "
            "extra: `pip install '.[compare]'` in its source folder.",
            style="yellow",
        )
    seconds = time.perf_counter() - clock
    console.print(f"Done in {seconds:.0f} s: {out}, and the .csv beside it", style="bold")


def _print_ranking(result: "ComparisonResult", scope: str) -> None:
    from nightfill.evaluation.compare.report import COLUMNS
    from nightfill.reports.layout import show

    ranking = result.ranking(scope)
    table = table_of_figures("method", [heading for heading, _ in COLUMNS.values()])
    for method, row in ranking.iterrows():
        table.add_row(method, *(show(row[name], style) for name, (_, style) in COLUMNS.items()))
    title = f"By {result.options.by}, on {result.describe(scope)}: {ranking.cases.iloc[0]:,} cases"
    console.print(f"\n{title}", style="bold")
    console.print(table, "")
