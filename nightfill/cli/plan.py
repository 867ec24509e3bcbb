"""`nightfill plan`: a night's forward plan, or a supplier's share of it."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightfill.cli.options import HERE, HomeOption, console, date_option, out_option
from nightfill.cli.results import table_of_figures
from nightfill.core.errors import InputError
from nightfill.home import Home

if TYPE_CHECKING:
    import pandas as pd

    from nightfill.runtime.plan_files import PlanChange

HEADINGS = {
    "ordered_value": "ordered",
    "prebought": "pre-bought",
    "received_value": "received",
    "stock_value": "stock",
    "cash_out": "cash out",
    "cash_in": "cash in",
}


def plan(
    supplier: Annotated[
        str | None, typer.Option(metavar="NAME", help="Export this supplier's planned orders.")
    ] = None,
    out: Annotated[
        Path | None, out_option("The export. Default: in the home's plans folder.")
    ] = None,
    day: Annotated[
        date | None, date_option("--date", "The night that made the plan. Default: the newest.")
    ] = None,
    home: HomeOption = HERE,
) -> None:
    """Show the orders, stock and cash of the months ahead, or export a supplier's share."""
    import pandas as pd

    from nightfill.cli.explain import newest_day
    from nightfill.orderbook.present import plan_changes
    from nightfill.runtime.plan_files import PLAN, with_changes
    from nightfill.runtime.runs import published_run
    from nightfill.settings import load_settings

    if out and supplier is None:
        raise InputError("--out takes a supplier's share. Name the supplier with --supplier.")
    if out and out.suffix.lower() != ".csv":
        raise InputError(f"--out {out}: the export is a CSV file. Give a name that ends in .csv.")
    day = day or newest_day(home)
    path = home.outputs(day) / PLAN
    if not path.exists():
        raise InputError(f"There is no plan of {day}. Make it with `nightfill run --date {day}`.")
    rows = pd.read_parquet(path)
    if rows.empty:
        raise InputError(f"The plan of {day} is empty, as the shop had no offers.")

    changes = plan_changes(run) if (run := published_run(home, day)) else []
    rows = with_changes(rows, changes)
    age_days = (load_settings(home).shop.today() - day).days
    age = f", {age_days} day{'s' * (age_days > 1)} old" if age_days > 0 else ""
    console.print(f"Plan of {day:%A %Y-%m-%d}{age}", style="bold")
    if supplier is None:
        _print_weeks(rows)
        whose = "The night's, before buyers' changes, by" if changes else "By"
        console.print(f"{whose} supplier, category and location: {path.with_suffix('.csv')}")
    else:
        _export(home, day, supplier, out, sorted(set(rows.supplier) - {""}), changes)


def _print_weeks(rows: "pd.DataFrame") -> None:
    from nightfill.ordering.plan.forward_buy import CAUSES

    weeks = rows.assign(prebought=rows[CAUSES].sum(axis=1)).groupby("week")[list(HEADINGS)].sum()
    table = table_of_figures("week of", HEADINGS.values())
    for week, figures in weeks.iterrows():
        table.add_row(f"{week:%Y-%m-%d}", *(f"{value:z,.0f}" for value in figures))
    totals = ("" if name == "stock_value" else f"{weeks[name].sum():z,.0f}" for name in weeks)
    table.add_row("total", *totals, style="bold")
    console.print(table)


def _export(
    home: Home,
    day: date,
    supplier: str,
    out: Path | None,
    known: list[str],
    changes: "list[PlanChange]",
) -> None:
    from urllib.parse import quote

    from nightfill.core.csv_text import as_csv
    from nightfill.core.files import write_text
    from nightfill.core.spelling import did_you_mean
    from nightfill.runtime.plan_files import supplier_share

    if supplier not in known:
        raise InputError(
            f'The plan of {day} buys nothing from "{supplier}". {did_you_mean(supplier, known)}'
        )
    share = supplier_share(home.outputs(day), supplier, changes)
    out = out or home.path / "plans" / f"{day}_{quote(supplier, safe=' ')[:100]}.csv"
    write_text(out, as_csv(share))
    console.print(f"Lines planned for {supplier}: {len(share):,}, in {out}")
