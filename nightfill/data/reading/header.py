"""Map a sheet's column names to the table's columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nightfill.core.errors import InputError
from nightfill.core.spelling import nearest
from nightfill.data.reading.cells import Sheet, as_text
from nightfill.data.schema import Column, Table
from nightfill.settings.sources import Source

_NEAR_MISS = 0.8  # The similarity from which a name is taken for a typing error.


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
    locations: frozenset[str] = frozenset()
    """The locations that the shop is known to have. A sheet may give each a column."""
    keeps_decimal_codes: bool = False
    """Whether 1001.0 stays as it is written, since the shop's history knows it so."""

    @cached_property
    def required(self) -> tuple[Column, ...]:
        """The columns that a sheet must have."""
        return tuple(c for c in self.table.columns if c.required and c.name not in self._derived)

    @cached_property
    def known_names(self) -> set[str]:
        """The plain names of the table's columns, and of any others that the source speaks of."""
        others = [*self._filters, *self.source.ignore, *self.source.location_columns]
        return {*self.names_of(self.table.columns), *map(plain, others)}

    @property
    def section(self) -> str:
        """Where the source's settings are."""
        return f"[[sources.{self.table.name}]]"

    def names_of(self, columns: Sequence[Column]) -> set[str]:
        """Return the plain names under which a sheet has these columns."""
        return {plain(self.source.columns.get(column.name, column.name)) for column in columns}

    def header_score(self, cells: Sequence[Any]) -> tuple[int, int]:
        """Rank a row as the header: by the names that it shares with the table, then by width."""
        texts = set(map(plain, self._renamed([*map(as_text, cells)]))) - {""}
        return len(self.names_of(self.table.columns) & texts), len(texts)

    def has_required(self, cells: Sequence[Any]) -> bool:
        """Whether a header has every column that the table requires of it."""
        return self.names_of(self.required) <= set(
            map(plain, self._renamed([*map(as_text, cells)]))
        )

    def renamed(self, sheet: Sheet) -> Sheet:
        """Return the sheet under the names by which the source's settings know its columns."""
        return replace(sheet, header=self._renamed(sheet.header))

    def provides(self, sheet: Sheet, name: str) -> bool:
        """Whether the sheet or the source's settings give one of the table's columns."""
        is_set = name in self.source.columns or name in self._derived
        return is_set or self._own_name(sheet, name) is not None

    def positions(self, sheet: Sheet) -> dict[str, int]:
        """Return where the sheet holds each column that it has, or say all that is amiss."""
        mapped = {name: self.position(sheet, given) for name, given in self.source.columns.items()}
        taken = {*mapped.values(), *(self.position(sheet, name) for name in self._filters)}
        ignored = {plain(name) for name in self.source.ignore}
        positions = dict(mapped)
        for name in self.table.by_name.keys() - mapped.keys() - self._derived:
            given = self._own_name(sheet, name)
            if given and _matches(sheet, given)[0] not in mapped.values():
                positions[name] = self.position(sheet, given)
        unknown = {
            plain(name): name
            for position, name in enumerate(sheet.header)
            if position not in {*taken, *positions.values()} and plain(name) not in {"", *ignored}
        }
        absent = (c for c in self.table.columns if c.name not in {*positions, *self._derived})
        if problems := [text for c in absent if (text := self._absence(sheet, c, unknown))]:
            raise InputError("\n".join([*problems, *self._other_shapes(sheet, positions)]))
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
                f'{sheet.name}: {self.section} names a column "{name}", which is not there. '
                f"{_listing(sheet)}"
            )
        return found[0]

    @property
    def _filters(self) -> list[str]:
        source = self.source
        tested = [*source.where, *source.where_not, *source.where_not_word]
        own = [name for name in tested if name not in source.formulas]
        return [*own, *source.fill_down, *filter(None, [source.order_column])]

    @property
    def _derived(self) -> set[str]:
        """The table's columns that the settings give, so that no sheet needs them."""
        return {*self.source.constants, *self.source.formulas}

    def _renamed(self, header: list[str]) -> list[str]:
        given, rename = set(map(plain, header)), self.source.rename
        usual = {plain(old): new for old, new in rename.items() if plain(new) not in given}
        return [usual.get(plain(name), name) for name in header]

    def _own_name(self, sheet: Sheet, name: str) -> str | None:
        """Return the name under which the sheet has a column without any setting."""
        ignored, column = set(map(plain, self.source.ignore)), self.table.by_name.get(name)
        names = (name, *column.synonyms) if column else ()
        return next(
            (one for one in names if plain(one) not in ignored and _matches(sheet, one)), None
        )

    def _other_shapes(self, sheet: Sheet, positions: dict[str, int]) -> list[str]:
        """Name the settings for a sheet that may be sound, but has no header or is wide."""
        measure = self.table.measure
        if sheet.typed_by_people and not positions:
            names = ", ".join(f'"{column.name}"' for column in self.required)
            return [
                f"If {sheet.name} has no header, name its columns in their order, as in "
                f"header = [{names}] under {self.section}."
            ]
        may_be_wide = measure and "location" in self.table.by_name
        if may_be_wide and measure and not {measure.name, "location"} & positions.keys():
            return [
                f"If {sheet.name} has a column for each location, name those with "
                f'location_columns = ["North", "South"] under {self.section}.'
            ]
        return []

    def _absence(self, sheet: Sheet, column: Column, unknown: dict[str, str]) -> str | None:
        """Say why the sheet cannot do without this column, if it cannot."""
        near = near_miss(column, unknown)
        mapping = f'columns = {{ {column.name} = "{near or "..."}" }} under {self.section}'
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


def near_miss(column: Column, unknown: dict[str, str]) -> str | None:
    """Return the name that looks like a column's, among some given by their plain form."""
    own = plain(column.name)
    for simple, name in unknown.items():
        without_note = plain(
            re.sub(r"[(\[].*| (id|name|code)$", "", name.lower().replace("_", " "))
        )
        if without_note == own or simple in map(plain, column.also_called):
            return name
    return unknown[near] if (near := nearest(own, unknown, _NEAR_MISS)) else None


def _listing(sheet: Sheet) -> str:
    names = ", ".join(repr(name[:40])[1:-1] for name in sheet.header[:80] if name)
    return f"Its columns are: {names or 'none'}."
