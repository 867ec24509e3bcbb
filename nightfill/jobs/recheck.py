"""Order again if buyers changed the supply while the night ran, so that nothing is bought twice.

The new supply takes the place of the pinned one, so a replay is still exact. The overrides stay
as the forecast used them.
"""

from nightfill.orderbook import supply
from nightfill.orderbook.book import Reader
from nightfill.orderbook.pinning import open_book, pin_supply, require_whole
from nightfill.runtime import night
from nightfill.runtime.runs import Facts, Run

MOST_ROUNDS = 3
"""A buyer who keeps approving must not hold up the night. `publish` then makes them wait."""


def run(run: Run) -> Facts:
    """Repeat the jobs that read the book's supply, until they have seen all of it."""
    rounds = 0
    with open_book(run) as book, book.read() as reader:
        while rounds < MOST_ROUNDS and decide_again(run, reader):
            rounds += 1
    return report(run, rounds)


def decide_again(run: Run, book: Reader) -> bool:
    """Decide the orders again if the book's supply has changed. Return whether it had."""
    require_whole(run, book)
    # If the process is killed between the new pin and the new orders, this file forces a rerun.
    unfinished = run.folder / "recheck.unfinished"
    if not unfinished.exists() and supply.is_current(book, run.folder / "book"):
        return False
    unfinished.touch()
    pin_supply(run, book)
    night.run_jobs(run, night.SUPPLY_READERS)
    unfinished.unlink()
    return True


def report(run: Run, rounds: int) -> Facts:
    """Return the facts of a job that has decided the orders again so many times."""
    if not rounds:
        return {}
    jobs = ", ".join(night.SUPPLY_READERS)
    note = f"Buyers changed orders while the night ran, so these jobs ran again: {jobs}."
    return {"rounds": rounds, "summary": [note, *run.facts()["order"]["summary"]]}
