"""`nightfill explain`: why a product got the quantity that it got."""

from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nightfill.cli.options import HERE, HomeOption, console, date_option
from nightfill.core.errors import InputError, NightfillError
from nightfill.home import Home

if TYPE_CHECKING:
    from nightfill.runtime.product_state import ProductState
    from nightfill.runtime.runs import Run


def explain(
    sku: Annotated[str, typer.Argument(help="The product's code.")],
    location: Annotated[str | None, typer.Option(help="One location. Default: all.")] = None,
    day: Annotated[
        date | None, date_option("--date", "The morning of the orders. Default: the newest.")
    ] = None,
    home: HomeOption = HERE,
) -> None:
    """Show the arithmetic behind a product's order, or behind its not being ordered."""
    import pyarrow.compute as pc

    from nightfill.runtime.output_migration import read_migrated
    from nightfill.runtime.proposed_orders import bundle_notes
    from nightfill.runtime.runs import published_run

    day = day or newest_day(home)
    outputs = home.outputs(day)
    if not (outputs / "decisions.parquet").exists():
        raise InputError(
            f"There are no orders for {day}. Make them with `nightfill run --date {day}`."
        )
    key = pc.field("sku") == sku
    if location is not None:
        key &= pc.field("location") == location
    run = published_run(home, day)
    product = state_or_the_nights(run, sku) if run else None
    decisions = (
        product.decisions.values()
        if product
        else read_migrated(outputs, "decisions", key).to_pylist()
    )
    decisions = [each for each in decisions if location in (None, each["location"])]
    notes = bundle_notes(run.view, sku) if run else []
    for note in notes:
        console.print(note, end="\n\n")
    if not decisions and not notes:
        place = f' at "{location}"' if location else ""
        raise InputError(
            f'The night of {day} decided nothing for sku "{sku}"{place}. A product is only decided '
            "where it has been sold or stocked, where an offer or a limit names the location, or "
            "when it is launched, and only in a shop with `offers`."
        )
    exceptions = read_migrated(outputs, "exception_lines", key).to_pylist()
    for decision in decisions:
        _print_decision(decision, day)
        if product:
            _print_supply(product, decision["location"])
        for exception in exceptions:
            # The risk is said above, as it stands now.
            is_said = product and exception["kind"] == "backorder_risk"
            if exception["location"] == decision["location"] and not is_said:
                console.print(f"Exception: {exception['message']}", style="yellow")
        console.print()


def state_or_the_nights(run: "Run", sku: str) -> "ProductState":
    """Return a product's present state. If that cannot be had, say why and return the night's."""
    from nightfill.orderbook.present import present_state
    from nightfill.runtime.product_state import ProductState

    try:
        return present_state(run, sku)
    except NightfillError as error:
        console.print(f"Buyers' changes since the night are not shown. {error}\n", style="yellow")
        return ProductState(run, sku)


def newest_day(home: Home) -> date:
    """Return the date of the newest live night, or else of the newest that was published."""
    from nightfill.runtime.runs import list_runs, newest_live_run

    published = [run for run in list_runs(home) if run.published]
    if not published:
        raise InputError(f"{home.path} has no orders yet. Make them with `nightfill run`.")
    return (newest_live_run(home) or published[-1]).date


def _print_decision(decision: dict[str, Any], day: date) -> None:
    from nightfill.ordering.explain.reasons import arithmetic, evidence

    name = f" ({decision['name']})" if decision["name"] else ""
    place = f" at {decision['location']}" if decision["location"] else ""
    console.print(f"{decision['sku']}{name}{place}, {day:%A %Y-%m-%d}", style="bold")
    console.print(decision["reason"], end="\n\n")
    for label, units in arithmetic(decision):
        is_total = label.startswith("=")
        console.print(f"  {label:<42}{units + 0.0:>12,.1f}", style="bold" if is_total else None)
    if sold := evidence(decision):
        console.print()
    for label, units in sold:
        console.print(f"  {label:<42}{units:>12,.1f}")
    if decision["quantity"]:
        lost, landed = decision["shortage_cost"], decision["landed_cost"] or 0
        is_charged = landed >= decision["unit_cost"] + 0.005
        console.print(
            f"\nAt {decision['unit_cost']:,.2f} a unit it costs {decision['value']:,.2f}, and is "
            f"due on {decision['expected_on']}."
            + (f" With duty and freight, a unit costs {landed:,.2f}." if is_charged else "")
            + (f" A lost sale costs {lost:,.2f}." if lost and lost > 0 else "")
        )
    elif decision["transfer_quantity"]:
        console.print(
            f"\nIt leaves {decision['source']} today, and is due on {decision['expected_on']}."
        )


def _print_supply(product: "ProductState", location: str) -> None:
    for line in product.deliveries(location):
        due_on, name = product.run.date + timedelta(line["due_day"]), line["order_id"] or "an order"
        console.print(
            f"On its way: {line['outstanding']:,g} on {name} from {line['supplier']}, "
            f"expected on {due_on}."
        )
    if (risk := product.risk(location)) and risk["probability"] is not None:
        console.print(
            risk["advice"]
            or f"The chance of running out by the next delivery is {risk['probability']:.0%}."
        )
    for offer in product.line(location).offers[1:].itertuples():
        landed = f" ({offer.landed_cost:,.2f} landed)" * (offer.landed_cost > offer.unit_cost)
        console.print(
            f"Also offered by {offer.supplier}: {offer.unit_cost:,.2f} a unit{landed}, in packs of "
            f"{offer.pack_size:g}, due on {offer.expected_on:%Y-%m-%d}."
        )
