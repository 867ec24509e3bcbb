"""Order again if buyers changed the supply while the night ran, so that no file asks twice.

The new supply takes the place of the pinned one, so a replay is still exact. The overrides stay
as the forecast used them.
"""

from nightfill import night
from nightfill.jobs.book import has_book, pin_supply
from nightfill.runs import Facts, Run

MOST_ROUNDS = 3
"""A buyer who keeps approving must not hold up the night. `propose` nets out what comes later."""


def run(run: Run) -> Facts:
    """Repeat the jobs that read the book's supply, until they have seen all of it."""
    if not has_book(run):
        return {}
    from nightfill.orderbook import supply
    from nightfill.orderbook.book import OrderBook

    # It outlasts a kill that leaves the new supply beside the old orders.
    unfinished = run.folder / "recheck.unfinished"
    rounds = 0
    with OrderBook(run.home, run.settings.desk.database_url) as book:
        while rounds < MOST_ROUNDS:
            with book.read() as reader:
                if not unfinished.exists() and supply.is_current(reader, run.folder / "book"):
                    break
                unfinished.touch()
                pin_supply(run, reader)
            night.run_jobs(run, ["suppliers", "order", "plan", "workbook"])
            unfinished.unlink()
            rounds += 1
    if not rounds:
        return {}
    note = "Buyers changed orders while the night ran, so it decided again:"
    return {"rounds": rounds, "summary": [note, *run.facts()["order"]["summary"]]}
