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

    view = run.view
    has_erp = view.has("purchase_orders")
    if has_erp:
        pin = supply.pin_against_erp(reader, run.date, view.read("purchase_orders"))
    else:
        counts = view.count_dates().astype({"location": "str"})
        counts = counts[counts.date.dt.date < run.date]
        pin = supply.pin_against_counts(reader, run.date, counts.groupby("location").date.max())
    findings = supply.findings(reader, pin, run.date, has_erp=has_erp)

    folder, exceptions = run.folder / "book", run.folder / "exceptions"
    folder.mkdir(exist_ok=True)
    exceptions.mkdir(exist_ok=True)
    pin.save(folder)
    on_order = supply.as_purchase_orders(pin, run.date, has_erp=has_erp)
    on_order.to_parquet(folder / "supply.parquet", index=False)
    findings.to_parquet(exceptions / "book-0.parquet", index=False)
    return {"rows": len(on_order), "settled": len(pin.lines) - len(on_order)}
