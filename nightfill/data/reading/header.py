"""Find the header of a sheet, and which of its columns is which."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nightfill.data.reading.cells import Sheet, as_text
from nightfill.data.schema import Column, Table
from nightfill.errors import InputError
from nightfill.settings.sources import Source
from nightfill.spelling import nearest

ROWS_ABOVE_HEADER = 50
_NEAR_MISS = 0.8


def plain(name: str) -> str:
    """Return a column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Layout:
    """How a source lays out a table."""

    table: Table
    source: Source
    has_settings: bool = True
    """False for a file that a command reads without a home: no error may point to a setting."""

    def likeness(self, cells: Sequence[Any]) -> tuple[int, int]:
        """Rank a row as the header: by the names that it shares with the table, then by width."""
        names = {plain(self.source.columns.get(name, name)) for name in self.table.by_name}
        texts = {plain(as_text(cell)) for cell in cells} - {""}
        return len(names & texts), len(texts)

    def has_required(self, cells: Sequence[Any]) -> bool:
        """Whether a header has every column that the table requires of it."""
        names = {c.name for c in self.table.columns if c.required} - self.source.constants.keys()
        texts = {plain(as_text(cell)) for cell in cells}
        return all(plain(self.source.columns.get(name, name)) in texts for name in names)

    def header_row(self, rows: Sequence[Sequence[Any]]) -> int:
        """Return which of a sheet's first rows is its header. Titles may stand above it."""
        return max(range(len(rows)), key=lambda row: self.likeness(rows[row]))

    def positions(self, sheet: Sheet) -> dict[str, int]:
        """Return where the sheet holds each column that it has, or say all that is amiss."""
        mapped = {name: self.position(sheet, given) for name, given in self.source.columns.items()}
        taken = {*mapped.values(), *(self.position(sheet, name) for name in self._filters)}
        ignored = {plain(name) for name in self.source.ignore}
        positions = dict(mapped)
        for name in self.table.by_name.keys() - mapped.keys() - self.source.constants.keys():
            found = _matches(sheet, name)
            if found and plain(name) not in ignored and found[0] not in mapped.values():
                positions[name] = self.position(sheet, name)
        strangers = {
            plain(name): name
            for position, name in enumerate(sheet.header)
            if position not in {*taken, *positions.values()} and plain(name) not in {"", *ignored}
        }
        absent = (
            c for c in self.table.columns if c.name not in {*positions, *self.source.constants}
        )
        if problems := [text for c in absent if (text := self._absence(sheet, c, strangers))]:
            raise InputError("\n".join(problems))
        return positions

    def position(self, sheet: Sheet, name: str) -> int:
        """Return where the sheet holds the one column of this name."""
        found = _matches(sheet, name)
        if len(found) > 1:
            raise InputError(
                f"{sheet.name}: columns {found[0] + 1} and {found[1] + 1} are both called "
                f'"{name}". Rename or remove one.'
            )
        if not found:
            raise InputError(
                f'{sheet.name}: {self._section} names a column "{name}", which is not there. '
                f"{_listing(sheet)}"
            )
        return found[0]

    @property
    def _filters(self) -> list[str]:
        return [*self.source.where, *self.source.where_not, *self.source.fill_down]

    @property
    def _section(self) -> str:
        return f"[[sources.{self.table.name}]]"

    def _absence(self, sheet: Sheet, column: Column, strangers: dict[str, str]) -> str | None:
        """Say why the sheet cannot do without this column, if it cannot."""
        near = _near_miss(column, strangers)
        mapping = f'columns = {{ {column.name} = "{near or "..."}" }} under {self._section}'
        if column.required:
            return (
                f"{sheet.name}: column {column.name} is missing. {_listing(sheet)} "
                f"Add it, or name it with {mapping}."
            )
        if near:
            return (
                f'{sheet.name}: column "{near}" looks like {column.name}. If it is, rename it or '
                f'set {mapping}. If not, set ignore = ["{near}"] there.'
            )
        return None


def _matches(sheet: Sheet, name: str) -> list[int]:
    exact = [at for at, given in enumerate(sheet.header) if given == name]
    alike = [at for at, given in enumerate(sheet.header) if plain(given) == plain(name)]
    return exact if len(exact) == 1 and not name.islower() else alike


def _near_miss(column: Column, strangers: dict[str, str]) -> str | None:
    own = plain(column.name)
    for simple, name in strangers.items():
        without_note = plain(
            re.sub(r"[(\[].*| (id|name|code)$", "", name.lower().replace("_", " "))
        )
        if without_note == own or simple in map(plain, column.also_called):
            return name
    return strangers.get(nearest(own, strangers, _NEAR_MISS) or "")


def _listing(sheet: Sheet) -> str:
    names = ", ".join(repr(name[:40])[1:-1] for name in sheet.header[:80] if name)
    return f"Its columns are: {names or 'none'}."
