"""Searching, sorting and paging long lists."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from fastapi import Depends, Query
from numpy.typing import ArrayLike

from nightfill.core.arrays import Ints
from nightfill.desk.fields import NO_NUL
from nightfill.desk.search import folded, folded_column, holds_word
from nightfill.orderbook.book import Reader

PAGE_SIZE = 100  # Keeps a page quick, however large the shop is.
MOST_WORDS = 8  # Each word of a search scans the list again.


@dataclass
class ListQuery:
    """What a visitor asked of a list. A leading minus in `sort` means largest first."""

    q: Annotated[str, Query(max_length=200, pattern=NO_NUL)] = ""
    show: str = ""
    sort: str = ""
    page: Annotated[int, Query(ge=1, le=10**6)] = 1

    @property
    def words(self) -> list[str]:
        """The words searched for. A row must hold them all."""
        return self.q.split()[:MOST_WORDS]

    @property
    def skipped(self) -> int:
        """The number of rows on earlier pages."""
        return (self.page - 1) * PAGE_SIZE


Chosen = Annotated[ListQuery, Depends()]


@dataclass(frozen=True)
class Page:
    """One page of a list, and the number of rows on all its pages."""

    rows: Sequence[Any]
    total: int
    choice: ListQuery

    @property
    def has_more(self) -> bool:
        """Whether a page follows."""
        return self.choice.skipped + PAGE_SIZE < self.total


class Listing:
    """A night's table in memory. Each sort order is worked out once."""

    def __init__(self, table: pa.Table, searched: Sequence[str], figures: Sequence[str]) -> None:
        self.table = table.combine_chunks()
        text = [folded_column(self.table[name]) for name in searched]
        self._text = pc.binary_join_element_wise(*text, pa.scalar(" ", pa.large_string()))
        self._sortable = [*searched, *figures]
        self._orders: dict[str, Ints] = {"": np.arange(len(table))}

    def page(
        self, choice: ListQuery, keep: ArrayLike | None = None, usual_order: Ints | None = None
    ) -> Page:
        """Return the chosen page of the rows that `keep` marks."""
        found = np.ones(len(self.table), bool) if keep is None else np.array(keep, bool)
        for word in choice.words:
            text = self._text if found.all() else self._text.filter(found)
            # Arrow's regular expressions scan over twice as fast as its plain search.
            found[found] = pc.match_substring_regex(text, re.escape(folded(word)))
        order = self._order(choice.sort) if choice.sort or usual_order is None else usual_order
        rows = order[found[order]]
        shown = self.table.take(rows[choice.skipped : choice.skipped + PAGE_SIZE])
        return Page(shown.to_pylist(), len(rows), choice)

    def having(self, **values: Sequence[str]) -> list[dict[str, Any]]:
        """Return the rows that have one of these values in each of these columns."""
        rows = None
        for name, allowed in values.items():
            column = self.table[name] if rows is None else self.table[name].take(rows)
            found = np.flatnonzero(pc.is_in(column, pa.array(allowed, pa.string())))
            rows = found if rows is None else rows[found]
        return list(self.table.take(rows).to_pylist())

    def _order(self, sort: str) -> Ints:
        name = sort.removeprefix("-")
        if name not in self._sortable:
            return self._orders[""]
        if sort not in self._orders:
            direction = "ascending" if name == sort else "descending"
            self._orders[sort] = pc.sort_indices(self.table, [(name, direction)]).to_numpy()
        return self._orders[sort]


def page_of_query(
    book: Reader, query: sa.Select[Any], choice: ListQuery,
    searched: Sequence[Any], sortable: Mapping[str, Any], usual_order: Sequence[Any],
) -> Page:  # fmt: skip
    """Return the chosen page of a query on the order book."""
    for word in choice.words:
        query = query.where(sa.or_(*(holds_word(c, word, book.db.dialect.name) for c in searched)))
    count = query.with_only_columns(sa.func.count(), maintain_column_froms=True)
    if (column := sortable.get(choice.sort.removeprefix("-"))) is not None:
        query = query.order_by(column.desc() if choice.sort.startswith("-") else column)
    rows = book.rows(query.order_by(*usual_order).offset(choice.skipped).limit(PAGE_SIZE))
    return Page(rows, book.db.execute(count).scalar_one(), choice)
