"""`nightfill what-if`: what another price would do to a product's demand and profit."""

from typing import TYPE_CHECKING, Annotated

import typer

from nightfill.cli.options import HERE, HomeOption, console
from nightfill.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def what_if(
    sku: Annotated[str, typer.Argument(help="The product's code.")],
    location: Annotated[str | None, typer.Option(help="One location. Default: all.")] = None,
    price: Annotated[
        list[float] | None,
        typer.Option(help="A price to try; repeat it for more. Default: 30% either side."),
    ] = None,
    home: HomeOption = HERE,
) -> None:
    """Show demand, revenue and profit over the next 28 days across prices, all else as planned."""
    from nightfill.orderbook.present import present_state
    from nightfill.runtime.proposed_orders import bundle_notes, read_supplied
    from nightfill.runtime.runs import newest_live_run
    from nightfill.runtime.series_lookup import locations_of
    from nightfill.runtime.what_if import HIGHEST_PRICE, price_table, read_tax_rates, regular_cost

    if not all(0 < each < HIGHEST_PRICE for each in price or []):
        raise InputError("Expected each --price to be above 0, such as 2.49.")
    run = newest_live_run(home)
    if run is None:
        raise InputError(f"{home.path} has no forecast yet. Make one with `nightfill run`.")
    places = [each for each in locations_of(run, sku) if location in (None, each)]
    if not places:
        where = f' at "{location}"' if location else ""
        problem = f'The night of {run.date} has no forecast for sku "{sku}"{where}.'
        raise InputError(" ".join([problem, *bundle_notes(run.view, sku)]))
    tax_rate, sources = read_tax_rates(run).get(sku, 0.0), read_supplied(run).supplied_by
    product = present_state(run, sku)
    for place in places:
        series = product.series(place)
        only_supplies = place in sources.to_numpy() and not series.demand().daily_mean.any()
        if location is None and only_supplies:
            continue
        unit_cost = regular_cost(lambda _, at: product.line(at), sources, sku, place)
        table = price_table(series, unit_cost, tax_rate, price or [])
        name = f"{sku} at {place}" if place else sku
        console.print(f"{name}: 28 days from {run.date}, now at {series.price:,.2f}", style="bold")
        _print_table(table)
    console.print("* Within the range of past prices. The other rows are extrapolated.")
    console.print("Revenue and profit are net of tax.")


def _print_table(table: "pd.DataFrame") -> None:
    from nightfill.desk.formats import money

    console.print(f"{'Price':>12}{'Change':>10}{'Units':>12}{'Revenue':>14}{'Profit':>14}")
    for row in table.itertuples():
        console.print(
            f"{row.price:>12,.2f}{'*' if row.seen else ' '}{row.change:>+z9.0%}{row.units:>12,.1f}"
            f"{money(row.revenue):>14}{money(row.profit):>14}"
        )
    console.print()
