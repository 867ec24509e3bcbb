"""The series that buyers are clearing, which nights treat as having a `max_stock` of 0."""

from collections.abc import Mapping
from datetime import UTC, datetime

import pandas as pd
import sqlalchemy as sa

from nightfill.history.series import KEY
from nightfill.orderbook import editing
from nightfill.orderbook.book import Change, Reader
from nightfill.orderbook.schema import Status, clearances, lines, orders

_WHY = "It is to be cleared."


def clear(change: Change, series: Mapping[str, str], owed_units: float) -> int:
    """Stop buying a series, and return how many of its proposed lines were set to 0.

    Where customers are owed units, the lines stay for a rerun to size.
    """
    if change.row(sa.select(clearances).filter_by(**series)):
        return 0
    change.db.execute(clearances.insert().values(who=change.who, at=datetime.now(UTC), **series))
    change.record("Stopped rebuying", _WHY, series)
    own = editing.LINES.where(lines.c.sku == series["sku"], orders.c.location == series["location"])
    proposed = own.where(orders.c.status == Status.PROPOSED, lines.c.quantity > 0)
    dropped = [] if owed_units > 0 else change.rows(proposed)
    for line in dropped:
        editing.set_quantity(change, line, 0, {}, _WHY)
    return len(dropped)


def undo(change: Change, series: Mapping[str, str]) -> None:
    """Let the nights buy a series again."""
    if change.rows(clearances.delete().filter_by(**series).returning(clearances)):
        change.record("Resumed buying", "It is no longer to be cleared.", series)


def cleared_series(book: Reader) -> pd.DataFrame:
    """Return the sku and location of each clearance."""
    return book.frame(sa.select(*clearances.c[*KEY]).order_by(*clearances.c[*KEY]))
