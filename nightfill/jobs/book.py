"""Pin the run's view of the order book: what is already ordered, and the buyers' overrides."""

from typing import TYPE_CHECKING

from nightfill.orderbook import sqlite_file
from nightfill.runs import Facts, Run

if TYPE_CHECKING:
    from nightfill.orderbook.book import Reader


def run(run: Run) -> Facts:
    """Write `book/` and the book's exceptions into the run's folder. The book is only read."""
    if not has_book(run):
        return {"rows": 0}
    from nightfill.orderbook import editing
    from nightfill.orderbook.book import OrderBook

    with OrderBook(run.home, run.settings.desk.database_url) as book, book.read() as reader:
        facts = pin_supply(run, reader)
        overrides = editing.current_overrides(reader, run.date)
    overrides.to_parquet(run.folder / "book" / "overrides.parquet", index=False)
    return {**facts, "overrides": len(overrides)}


def has_book(run: Run) -> bool:
    """Return whether the home has an order book yet."""
    return run.settings.desk.database_url is not None or sqlite_file(run.home).exists()


def pin_supply(run: Run, reader: "Reader") -> Facts:
    """Write what the book has on order, and its exceptions, into the run's folder."""
    from nightfill.orderbook import supply
    from nightfill.orderbook.findings import findings
    from nightfill.orderbook.schema import Kind
    from nightfill.orderbook.transfers import as_transfers, pin_transfers

    view, day, ours = run.view, run.date, supply.open_lines(reader)
    counts = view.count_dates().astype({"location": "str"})
    counted_on = counts[counts.date.dt.date < day].groupby("location").date.max()
    has_erp, lists_transfers = view.has("purchase_orders"), view.has("transfers")
    is_bought = ours.kind == Kind.PURCHASE
    if has_erp:
        bought = supply.pin_against_erp(reader, ours[is_bought], day, view.read("purchase_orders"))
    else:
        bought = supply.pin_against_counts(ours[is_bought], day, counted_on)
    moved = pin_transfers(reader, ours[~is_bought], day, view.read("transfers"), counted_on)
    pin = bought + moved
    in_erp = [kind for kind in Kind if (has_erp if kind is Kind.PURCHASE else lists_transfers)]
    found = findings(reader, pin, day, in_erp=in_erp)

    folder, exceptions = run.folder / "book", run.folder / "exceptions"
    folder.mkdir(exist_ok=True)
    exceptions.mkdir(exist_ok=True)
    pin.save(folder)
    on_order = supply.as_purchase_orders(bought, day, has_erp=has_erp)
    on_order.to_parquet(folder / "supply.parquet", index=False)
    under_way = as_transfers(moved, day, has_erp=lists_transfers)
    under_way.to_parquet(folder / "transfers.parquet", index=False)
    found.to_parquet(exceptions / "book-0.parquet", index=False)
    rows = len(on_order) + len(under_way)
    return {"rows": rows, "settled": len(pin.lines) - rows}
