"""The suppliers and the categories that each buyer looks after."""

from dataclasses import dataclass

import pandas as pd
import sqlalchemy as sa

from nightfill.orderbook.book import Change, Reader
from nightfill.orderbook.schema import ownership


@dataclass(frozen=True)
class Owned:
    """What one buyer owns. It orders their lists, and keeps nobody from anything."""

    suppliers: list[str]
    categories: list[str]


def owned_by(book: Reader, name: str) -> Owned:
    """Return what a buyer owns."""
    rows = book.rows(sa.select(ownership).filter_by(name=name))
    return Owned(
        *([row.value for row in rows if row.kind == kind] for kind in ("supplier", "category"))
    )


def owners(book: Reader) -> dict[tuple[str, str], list[str]]:
    """Return the buyers' names, by "supplier" or "category" and its name."""
    found: dict[tuple[str, str], list[str]] = {}
    for row in book.rows(sa.select(ownership).order_by(ownership.c.name)):
        found.setdefault((row.kind, row.value), []).append(row.name)
    return found


def set_owned(change: Change, owned: Owned) -> None:
    """Replace what the buyer who makes the change owns."""
    change.db.execute(ownership.delete().filter_by(name=change.who))
    for kind, values in {"supplier": owned.suppliers, "category": owned.categories}.items():
        rows = pd.DataFrame({"value": sorted(set(values))})
        change.insert(ownership, rows.assign(name=change.who, kind=kind))
