"""What all requests to one desk share."""

import secrets
import threading

from nightfill.desk.results import Results
from nightfill.desk.worklist import WorklistKeeper
from nightfill.home import Home
from nightfill.orderbook.book import OrderBook, Reader
from nightfill.runtime.runs import load_run
from nightfill.settings import load_settings


class Site:
    """A home's settings, its order book, and the results of the night that the book holds."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.settings = load_settings(home)
        self.book = OrderBook(home, self.settings.desk.database_url)
        self.entry_key = secrets.token_urlsafe(18)
        """Signs its holder in until the home has an account. It dies with the process."""
        with self.book.read() as book:
            self.opened_at = book.revision()
        self._night: WorklistKeeper | None = None
        self._loading = threading.Lock()

    def results(self, book: Reader) -> Results | None:
        """Return the results behind the book's proposal. They are read once for each run."""
        return keeper.results if (keeper := self.keeper(book)) else None

    def keeper(self, book: Reader) -> WorklistKeeper | None:
        """Return what keeps those results' worklist."""
        night = book.night()
        if night is None:
            return None
        with self._loading:
            if self._night is None or self._night.results.run.id != night.run_id:
                self._night = WorklistKeeper(Results(load_run(self.home, night.run_id)))
                self._night.at(book, book.revision())
            return self._night
