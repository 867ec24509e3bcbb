"""What buyers have said of exceptions, and for how long it holds.

The functions take rows of `exception_lines`, with the `key` that `keyed` gives them.
"""

import hashlib
from datetime import UTC, date, datetime, timedelta
from enum import StrEnum

import pandas as pd
import sqlalchemy as sa

from nightfill.history.series import KEY
from nightfill.orderbook.book import Change, Reader, RefusedError
from nightfill.orderbook.schema import closures

GROWTH_THAT_REOPENS = 2  # Of the money at risk. Less is the forecast's daily drift.
ACCEPTED_DAYS = 28  # Some exceptions are raised only on a supplier's order days.
LONGEST_SNOOZE_DAYS = 366
MARKED = "Marked the exception"
"""How the event starts that records a closure or a reopening."""


class State(StrEnum):
    """Where an exception stands."""

    OPEN = "open"
    SNOOZED = "snoozed"
    ACCEPTED = "accepted"
    """It is so, and nothing will be done about it."""
    DONE = "done"


def keyed(lines: pd.DataFrame) -> pd.DataFrame:
    """Add the `key` by which a later night's exception is known to be the same one.

    A product's message holds figures that move each night, so it is left out. Any other
    exception has only its message to tell it apart.
    """
    facts = lines[["kind", *KEY, "supplier", "cause"]].fillna("")
    facts = facts.assign(message=lines.message.where(facts.sku == "", ""))
    rows = zip(*(column.tolist() for _, column in facts.items()), strict=True)
    keys = [hashlib.blake2b("\n".join(row).encode(), digest_size=12).hexdigest() for row in rows]
    return lines.assign(key=pd.array(keys, "str"))


def said_since(book: Reader, revision: int) -> pd.DataFrame:
    """Return the closures and reopenings that are newer than a revision of the book, by key."""
    query = sa.select(*closures.c["key", "state", "until", "money_at_risk"])
    return book.frame(query.where(closures.c.revision > revision)).set_index("key")


def states_of(lines: pd.DataFrame, said: pd.DataFrame, day: date) -> pd.Series:
    """Return each line's `State` on a day.

    A closed one is open again once its money at risk has doubled. To keep out small sums, which
    double easily, it must also be among the larger half of the night's.
    """
    said = said.reindex(lines.key).set_axis(lines.index)
    has_grown = lines.money_at_risk > GROWTH_THAT_REOPENS * said.money_at_risk
    has_grown &= lines.money_at_risk >= lines.money_at_risk.median()
    is_over = has_grown | (said.until <= pd.Timestamp(day))
    return said.state.fillna(State.OPEN.value).mask(is_over, State.OPEN.value)


def set_state(
    change: Change, lines: pd.DataFrame, day: date, state: State, why: str, until: date | None
) -> None:
    """Close or reopen some lines of one exception of the night of `day`."""
    if state != State.SNOOZED:
        until = None
    elif until is None or not 0 < (until - day).days <= LONGEST_SNOOZE_DAYS:
        raise RefusedError(f"Choose the day on which it comes back: after {day}, within a year.")
    rows = lines.groupby("key", as_index=False).money_at_risk.max()
    _delete(change, rows.key)
    said = {"state": state.value, "until": until, "who": change.who, "why": why}
    stamp = {"raised_on": day, "revision": change.number}
    insert = closures.insert().values(at=datetime.now(UTC), **said, **stamp)
    change.db.execute(insert, rows.to_dict("records"))
    first = lines.iloc[0]
    what = f"{MARKED} {first.kind} as {state}" + (f" until {until}" if until else "")
    change.record(what, why, first[KEY].to_dict() if len(lines) == 1 and first.sku else {})


def carry_over(change: Change, lines: pd.DataFrame, day: date) -> None:
    """Forget what was said of exceptions that have gone, so that they are open if they return."""
    said = change.frame(sa.select(*closures.c["key", "state", "until", "raised_on"]))
    if said.empty:
        return
    is_raised = said.key.isin(keyed(lines).key)
    still_accepted = said.raised_on >= pd.Timestamp(day - timedelta(ACCEPTED_DAYS))
    still_accepted &= said.state == State.ACCEPTED
    _delete(change, said.key[~(is_raised | still_accepted | (said.until > pd.Timestamp(day)))])
    _for_each(change, closures.update().values(raised_on=day), said.key[is_raised])


def _delete(change: Change, keys: pd.Series) -> None:
    _for_each(change, closures.delete(), keys)


def _for_each(change: Change, statement: sa.Update | sa.Delete, keys: pd.Series) -> None:
    if len(keys):
        one = statement.where(closures.c.key == sa.bindparam("one"))
        change.db.execute(one, [{"one": key} for key in keys])
