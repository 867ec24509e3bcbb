"""Find the rows that head a sheet: one, up to three that belong together, or none."""

from collections.abc import Callable, Sequence
from itertools import permutations, zip_longest
from typing import Any, NamedTuple

from nightfill.data.reading.cells import as_text
from nightfill.data.reading.header import Layout, near_miss, plain
from nightfill.data.reading.notation import CURRENCY, names_a_period, number_readings
from nightfill.data.schema import TEXT, Column, ColumnKind

ROWS_ABOVE_HEADER = 50  # Room for a report's title and its filters.
MOST_HEADER_ROWS = 3  # A group, a name and a unit.

Grid = list[list[str]]


class Heading(NamedTuple):
    """The names of a sheet's columns, and the number of rows above its data."""

    names: list[str]
    rows: int


def find_heading(top: Sequence[Sequence[Any]], layout: Layout) -> Heading:
    """Return the heading among a sheet's first rows. Titles may stand above it."""
    if layout.source.header:
        return Heading(list(layout.source.header), 0)
    rows = [[as_text(cell) for cell in row] for row in top]
    main = max(range(len(rows)), key=lambda row: layout.header_score(rows[row]))
    if not layout.required:
        return Heading(rows[main], main + 1)
    if not layout.header_score(rows[main])[0] and (names := _names_by_content(rows, layout)):
        return Heading(names, 0)
    end = main + 1
    while end < min(len(rows), main + MOST_HEADER_ROWS) and _continues(
        rows[main : end + 1], layout
    ):
        end += 1
    starts = range(main, max(end - MOST_HEADER_ROWS, 0) - 1, -1)
    stacks = (_stacked(rows[start:end], main - start, layout) for start in starts)
    return Heading(max(stacks, key=lambda names: _known(names, layout)), end)


def _known(names: list[str], layout: Layout) -> int:
    return len({name for name in names if _rank(name, layout) > 1})


def _rank(name: str, layout: Layout) -> int:
    """Return how surely a text names a column: 3 required, 2 known, 1 a near miss, 0 unknown."""
    if plain(name) in layout.names_of(layout.required):
        return 3
    if plain(name) in layout.known_names or name in layout.locations or names_a_period(name):
        return 2
    return any(near_miss(column, {plain(name): name}) for column in layout.table.columns)


def _continues(rows: Grid, layout: Layout) -> bool:
    """Whether the last row is more of the header, such as its units: it has no key or figure."""
    if any(any(map(str.isdigit, cell)) and not names_a_period(cell) for cell in rows[-1]):
        return False
    key = layout.names_of(layout.required[:1])
    return any(
        plain(name) in key and plain(name).endswith(plain(cell))
        for name, cell in zip_longest(_stacked(rows, 0, layout), rows[-1], fillvalue="")
    )


def _stacked(rows: Grid, main: int, layout: Layout) -> list[str]:
    """Name each column by those of its cells, one above the other, that say most."""
    if len(rows) == 1:
        return rows[0]

    def name_of(cells: tuple[str, ...]) -> str:
        # What stands above a name may be a title, so it counts only together with that name.
        runs = [
            " ".join(filter(None, cells[start:end]))
            for start in range(len(cells))
            for end in range(start + 1, len(cells) + 1)
            if end > main or not cells[main]
        ]
        own = cells[main] or " ".join(filter(None, cells))
        # A heading that several columns share names none of them.
        names = [run for run in runs if run and all(row.count(run) < 2 for row in rows)]
        return max([own, *names], key=lambda name: _rank(name, layout))

    return [*map(name_of, zip_longest(*rows, fillvalue=""))]


def _names_by_content(rows: Grid, layout: Layout) -> list[str] | None:
    """Name the columns of a sheet that has the required ones alone, and no header.

    Dates, numbers and text tell them apart. Where they do not, the template's order must fit.
    """
    cells = list(zip_longest(*filter(any, rows), fillvalue=""))
    if len(cells) != len(layout.required) or all(c.kind.arrow == TEXT for c in layout.required):
        return None
    orders = [
        order
        for order in permutations(layout.required)
        if all(all(map(_test_of(column), own)) for column, own in zip(order, cells, strict=True))
    ]
    if layout.required in orders[:1] or len(orders) == 1:
        return [layout.source.columns.get(column.name, column.name) for column in orders[0]]
    return None


def _test_of(column: Column) -> Callable[[str], object]:
    if column.kind is ColumnKind.DATE:
        return names_a_period
    if column.kind.arrow == TEXT:
        return bool
    return lambda cell: number_readings(CURRENCY.sub("", cell).strip()) or cell == ""
