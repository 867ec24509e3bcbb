"""The night's exceptions as a list to work through: each is open, snoozed, accepted or done.

A state belongs to a single line. An exception that stands for several is open while any of them is.
"""

import threading
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from nightfill.core.arrays import Bools, Ints
from nightfill.desk import answered
from nightfill.desk.listing import ListQuery, Page
from nightfill.desk.results import Results
from nightfill.history.series import KEY
from nightfill.orderbook import closures
from nightfill.orderbook.book import Reader
from nightfill.orderbook.closures import State
from nightfill.orderbook.ownership import Owned

_SAME_LINE = ["kind", *KEY, "supplier", "message"]
_STATES = pd.CategoricalDtype([state.value for state in State])


@dataclass(frozen=True)
class Worklist:
    """The exceptions at one revision of the book."""

    results: Results
    lines: pd.DataFrame
    """The rows of `exception_lines`. Each has the `item` of `exceptions` that stands for it, the
    `money` that it adds to that, its `state`, and whether an action has `answered` it."""

    def having(self, state: State) -> Bools:
        """Mark the lines in a state."""
        return np.asarray(self.lines.state == state.value)

    def counts(self) -> dict[State, int]:
        """Return the number of exceptions that have a line in each state."""
        return {state: int(np.count_nonzero(self._by_item(self.having(state)))) for state in State}

    def kinds(self, state: State) -> dict[str, int]:
        """Return the number of exceptions of each kind that have a line in a state."""
        kinds = self.results.exceptions.table["kind"].filter(self._by_item(self.having(state)) > 0)
        return dict(kinds.to_pandas().value_counts())

    def money_at_risk(self) -> float:
        """Return the money in the open exceptions."""
        return float(self.lines.money[self.having(State.OPEN)].sum())

    def state_of(self, row: int) -> State:
        """Return the state of a row of `exception_lines`."""
        return State(self.lines.state.iloc[row])

    def page(self, choice: ListQuery, state: State, owned: Owned, cause: str = "") -> Page:
        """Return a page of the exceptions in a state: the buyer's own first, then by money.

        A cause or a search lists single lines. Each row gets the `line` that speaks for it.
        """
        lines, shown = self.lines, self.having(state)
        is_mine = lines.supplier.isin(owned.suppliers) | lines.origin.isin(owned.suppliers)
        is_mine = (is_mine | lines.category.isin(owned.categories)).to_numpy() & shown
        first: Ints
        if is_single := bool(cause or choice.q):
            listing, first = self.results.exception_lines, np.arange(len(lines))
            count, money = shown.astype(int), lines.money_at_risk.to_numpy()
        else:
            listing, first = self.results.exceptions, self._first_of_each_item(shown)
            count, money = self._by_item(shown), self._by_item(lines.money.to_numpy() * shown)
            is_mine = self._by_item(is_mine) > 0
        keep = count > 0
        for name, wanted in {"kind": choice.show, "cause": cause}.items():
            if wanted:
                keep &= pc.equal(listing.table[name], wanted).fill_null(False).to_numpy()
        kept = np.flatnonzero(keep)
        page = listing.page(choice, keep, kept[np.lexsort((-money[kept], ~is_mine[kept]))])
        sizes = self._by_item(np.ones(len(lines)))

        def described(row: dict[str, Any], line: dict[str, Any]) -> dict[str, Any]:
            at = row["row"]
            figures = {"count": int(count[at]), "size": 1 if is_single else int(sizes[at])}
            return (
                row | figures | {"money_at_risk": money[at], "is_mine": is_mine[at], "line": line}
            )

        firsts = lines.iloc[first[[row["row"] for row in page.rows]]].to_dict("records")
        return replace(page, rows=list(map(described, page.rows, firsts)))

    def _by_item(self, figures: Any) -> Any:
        return np.bincount(self.lines["item"], figures, len(self.results.exceptions.table))

    def _first_of_each_item(self, shown: Bools) -> Ints:
        first, rows = np.full(len(self.results.exceptions.table), len(shown)), np.flatnonzero(shown)
        np.minimum.at(first, self.lines["item"].to_numpy()[rows], rows)
        return first


class WorklistKeeper:
    """Keeps one night's worklist up to date, reading only what has changed in the book."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self._worklist = Worklist(results, _lines_of(results))
        self._revision = -1
        self._said: pd.DataFrame | None = None
        self._states = pd.Series(dtype="str")
        self._by_earlier = pd.Series(False, self._worklist.lines.index)
        self._lock = threading.Lock()

    def at(self, book: Reader, revision: int) -> Worklist:
        """Return the worklist as of a revision of the book, or a later one."""
        with self._lock:
            if revision > self._revision:
                self._worklist, self._revision = self._updated(book), revision
            return self._worklist

    def _updated(self, book: Reader) -> Worklist:
        results, lines = self.results, self._worklist.lines
        newer = closures.said_since(book, self._revision)
        if self._said is None or len(newer):
            said = pd.concat([self._said, newer])
            self._said = said[~said.index.duplicated(keep="last")]
            self._states = closures.states_of(lines, self._said, results.run.date).astype(_STATES)
        judged = answered.by_earlier_orders(book, results, lines, self._revision)
        self._by_earlier[judged.index] = judged.to_numpy(bool)
        is_answered = self._by_earlier | answered.by_todays_orders(book, results, lines)
        states = self._states.mask(is_answered, State.DONE.value)
        return Worklist(results, lines.assign(state=states, answered=is_answered))


def _lines_of(results: Results) -> pd.DataFrame:
    lines = closures.keyed(results.exception_lines.table.to_pandas().fillna({"cause": ""}))
    items = results.exceptions.table.to_pandas().fillna({"cause": ""})
    shared, single = items[items.cause != ""], items[items.cause == ""].drop_duplicates(_SAME_LINE)
    item = lines.cause.map(shared.set_index("cause").row)
    item = item.fillna(lines[_SAME_LINE].merge(single, on=_SAME_LINE, how="left").row).astype(int)
    expedited = results.risks.having(action=["expedite"]) if results.risks else []
    is_expedited = pd.MultiIndex.from_frame(lines[KEY]).isin(
        [(risk["sku"], risk["location"]) for risk in expedited]
    )
    return lines.assign(
        item=item,
        # An overdue order's lines that may run out are listed under it, but add no money.
        money=lines.money_at_risk * (lines.kind == items.kind.to_numpy()[item]),
        expedites=is_expedited & (lines.kind == "backorder_risk"),
    )
