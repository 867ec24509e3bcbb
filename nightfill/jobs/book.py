"""Pin the run's view of the order book: what is already ordered, and the buyers' overrides."""

from nightfill.orderbook import sqlite_file
from nightfill.runs import Facts, Run


def run(run: Run) -> Facts:
    """Write `book/` and the book's exceptions into the run's folder. The book is only read."""
    url = run.settings.desk.database_url
    if url is None and not sqlite_file(run.home).exists():
        return {"rows": 0}
    from nightfill.orderbook import editing, supply
    from nightfill.orderbook.book import OrderBook

    view = run.view
    has_erp = view.has("purchase_orders")
    with OrderBook(run.home, url) as book, book.read() as reader:
        if has_erp:
            pin = supply.pin_against_erp(reader, run.date, view.read("purchase_orders"))
        else:
            counts = view.count_dates().astype({"location": "str"})
            counts = counts[counts.date.dt.date < run.date]
            pin = supply.pin_against_counts(reader, run.date, counts.groupby("location").date.max())
        findings = supply.findings(reader, pin, run.date, has_erp=has_erp)
        overrides = editing.current_overrides(reader, run.date)

    folder, exceptions = run.folder / "book", run.folder / "exceptions"
    folder.mkdir(exist_ok=True)
    exceptions.mkdir(exist_ok=True)
    pin.save(folder)
    on_order = supply.as_purchase_orders(pin, run.date, has_erp=has_erp)
    on_order.to_parquet(folder / "supply.parquet", index=False)
    overrides.to_parquet(folder / "overrides.parquet", index=False)
    findings.to_parquet(exceptions / "book-0.parquet", index=False)
    return {
        "rows": len(on_order),
        "settled": len(pin.lines) - len(on_order),
        "overrides": len(overrides),
    }
