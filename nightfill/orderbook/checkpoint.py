"""A file that records the book's newest order, to detect a lost book or a restored old copy."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from nightfill.core.files import write_text
from nightfill.home import Home
from nightfill.orderbook.schema import COMMITTED, events, orders


class Checkpoint(BaseModel):
    """The newest event of an approved or sent order."""

    reference: str
    what: str
    at: datetime

    @property
    def loss(self) -> str:
        """The message for an order book that lacks this event."""
        return (
            f"The order book is missing, empty or an older copy: it lacks order {self.reference} "
            f'as of {self.at:%Y-%m-%d %H:%M} UTC ("{self.what}"). What was ordered would be '
            "ordered again. Restore the newest state/orderbook.db, or correct desk.database_url."
        )


_EVENTS: sa.Select[Any] = sa.select(orders.c.reference, *events.c["what", "at"]).join(events)


def newest_in(db: sa.Connection) -> Checkpoint | None:
    """Return the checkpoint of a book as it stands, if it expects any goods."""
    committed = sa.select(orders.c.id).where(orders.c.status.in_(COMMITTED))
    if db.execute(committed.limit(1)).first() is None:
        return None
    # Walking back from the newest event spares each change a sort of the book's whole past.
    is_committed = committed.where(orders.c.id == events.c.order_id).exists()
    newest = db.scalar(
        sa.select(events.c.id).where(is_committed).order_by(events.c.id.desc()).limit(1)
    )
    if (row := db.execute(_EVENTS.where(events.c.id == newest)).first()) is None:
        return None
    # SQLite keeps no time zone.
    at = row.at.astimezone(UTC) if row.at.tzinfo else row.at.replace(tzinfo=UTC)
    return Checkpoint(reference=row.reference, what=row.what, at=at)


def missing_from(db: sa.Connection, home: Home) -> Checkpoint | None:
    """Return the home's checkpoint if the book lacks its event, and otherwise None."""
    try:
        noted = Checkpoint.model_validate_json(_path(home).read_bytes())
    except FileNotFoundError:
        return None
    query = _EVENTS.where(orders.c.reference == noted.reference, events.c.at == noted.at)
    return None if db.execute(query).first() else noted


def note(home: Home, checkpoint: Checkpoint | None) -> None:
    """Replace the home's checkpoint."""
    if checkpoint is None:
        _path(home).unlink(missing_ok=True)
        return
    # The change is committed, and must not seem to have failed. An older checkpoint stays true.
    with suppress(OSError):
        write_text(_path(home), checkpoint.model_dump_json())


def _path(home: Home) -> Path:
    return home.state / "newest_order.json"
