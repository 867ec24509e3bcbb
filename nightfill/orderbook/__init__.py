"""The database of orders, shared by the jobs and the desk, and the sending of orders."""

from pathlib import Path

from nightfill.home import Home


def sqlite_file(home: Home) -> Path:
    """Return where the order book is kept when the settings name no database."""
    return home.state / "orderbook.db"
