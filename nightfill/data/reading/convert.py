"""Turn a sheet into validated rows of a table, or list what is wrong with it."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nightfill.core.arrays import Bools
from nightfill.core.errors import InputError
from nightfill.data.lake.columns import combine
from nightfill.data.reading.cells import Batch, Cells, Sheet, as_text
from nightfill.data.reading.formulas import Formula
from nightfill.data.reading.header import Layout
from nightfill.data.reading.price_lists import with_bad_rows_held
from nightfill.data.reading.rows import data_rows, formula_positions
from nightfill.data.reading.values import BadValueError, Moments, UndecidedError, Values
from nightfill.data.reading.wide import unpivoted
from nightfill.data.schema import TEXT, Column

EARLIEST_DATE = date(1990, 1, 1)  # An earlier date is a placeholder, such as 1970-01-01.
YEARS_AHEAD = 10  # A later date is a mistyped year.
_EXAMPLES_A_COLUMN = 3  # Enough to see a pattern. The rest are counted.


@dataclass(frozen=True)
class Clock:
    """The shop's time zone and the date of its last close."""

    shop_zone: str
    count_date: date
    """The date that an undated stock count is given."""

    @property
    def latest_date(self) -> date:
        """The last date that a dated table may hold."""
        return date(self.count_date.year + YEARS_AHEAD, 12, 31)


class Conversion:
    """The reading of one sheet."""

    def __init__(self, sheet: Sheet, layout: Layout, clock: Clock) -> None:
        sheet, table = unpivoted(layout.renamed(sheet), layout), layout.table
        self._sheet, self._layout, self._clock = sheet, layout, clock
        self._positions = layout.positions(sheet)
        self._values = Values(sheet, layout, clock.shop_zone)
        source = layout.source
        self._formulas = {
            name: Formula(name, sheet, layout, self._values) for name in source.formulas
        }
        self._computed = formula_positions(sheet, self._formulas)
        self._order = [layout.position(sheet, source.order_column)] if source.order_column else []
        self._dropped: list[Batch] = []
        self._has_kept = False
        self._blank_in_dropped: list[str] | None = None
        self._may_be_undated = table.dated and not table.by_name["date"].required
        self.is_undated = False
        """Whether the rows give no date, and so are the eve's count. Known once they are read."""
        self.held_rows: list[str] = []
        """The errors of a price list's few bad rows. Known once the rows are read."""
        self._examples: dict[str, list[str]] = {}
        self._bad_rows: dict[str, int] = {}

    @property
    def moments(self) -> Moments:
        """When the rows of each day happened. One time of day throughout is only a stamp."""
        moments = self._values.moments
        times = {moment.time() for ends in moments.values() for moment in ends}
        return moments if len(times) > 1 else {}

    def rows(self) -> Iterator[pa.Table]:
        """Stream the table's columns and each `row` number. At the end, raise any problems."""
        table, converted = self._layout.table, self._converted()
        if table.holds_bad_rows and (parts := list(converted)):
            rows, is_bad = combine(part for part, _ in parts), np.hstack([bad for _, bad in parts])
            if held := with_bad_rows_held(table, self._sheet.name, rows, is_bad):
                self.held_rows = [*self._problems(), *held[1]]
                yield held[0]
                return
            converted = iter(parts)
        for rows, is_bad in converted:
            yield rows.filter(~is_bad) if is_bad.any() else rows
        if self._examples or self._sheet.damaged:
            raise InputError("\n".join(self._problems()))

    def emptied(self) -> list[str]:
        """Say why a sheet that was read gave no row, if a required column is blank throughout."""
        return [
            f"{self._sheet.name}, column {self._label(name)}: every row is blank, so none is "
            "read. Fill it in where the file comes from, and export it again."
            for name in self._blank_in_dropped or ()
            if not self._has_kept
        ]

    def _converted(self) -> Iterator[tuple[pa.Table, Bools]]:
        """Stream the rows, with a blank for each bad value, and which rows have one."""
        undecided, filled = [], dict[str, bool]()
        for batch in data_rows(
            self._sheet, self._layout, self._positions, self._order, self._formulas, self._drop
        ):
            self._has_kept = True
            if self._may_be_undated:
                dates = self._cells(batch, self._layout.table.by_name["date"])
                self.is_undated, self._may_be_undated = not dates.where(as_text).any(), False
            for column in self._layout.table.columns:
                cells = self._cells(batch, column)
                self._values.learn(column, cells.values)
                if column.blank_is_zero and not filled.get(column.name):
                    filled[column.name] = bool(cells.where(_has_figure).any())
            try:
                yield self._convert(batch, may_wait=True)
            except UndecidedError:
                undecided.append(batch)
        for batch in undecided:
            yield self._convert(batch, may_wait=False)
        yield from map(self._voids, self._dropped)
        for name in (name for name, has_any in filled.items() if not has_any):
            self._bad_rows.setdefault(name, 1)
            place = f"{self._sheet.name}, column {self._label(name)}"
            problem = "no row has a number. Export it again, or write 0 if there is none."
            self._examples.setdefault(name, [f"{place}: {problem}"])

    def _drop(self, batch: Batch) -> None:
        """Note rows that the source leaves out."""
        columns, blank = self._layout.table.by_name, self._blank_in_dropped
        names = [name for name in columns if columns[name].required] if blank is None else blank
        self._blank_in_dropped = [
            name for name in names if not self._cells(batch, columns[name]).where(as_text).any()
        ]
        if self._order:
            self._dropped.append(batch)

    def _voids(self, batch: Batch) -> tuple[pa.Table, Bools]:
        """Return dropped lines as keys without values, which void them in earlier files.

        A line whose key cannot be read is in no earlier file either, and is marked as bad.
        """
        table, arrays = self._layout.table, {}
        is_bad = np.zeros(len(batch.row_numbers), bool)
        for column in table.columns:
            if column.name in table.key:
                cells = self._cells(batch, column)
                self._values.learn(column, cells.values)
                values, errors = self._read(column, cells)
                is_bad |= np.isin(cells.codes, list(errors))
                arrays[column.name] = _array(column, values, cells)
            else:
                arrays[column.name] = pa.nulls(len(is_bad), column.kind.arrow)
        return self._table(batch, arrays), is_bad

    def _table(self, batch: Batch, arrays: dict[str, pa.Array]) -> pa.Table:
        orders = {"order": _hashes(batch.cells[self._order[0]])} if self._order else {}
        return pa.table({**arrays, **orders, "row": batch.row_numbers})

    def _cells(self, batch: Batch, column: Column) -> Cells:
        if column.name in self._computed:
            return batch.cells[self._computed[column.name]]
        if column.name not in self._positions:
            return Cells.repeating(
                self._layout.source.constants.get(column.name), len(batch.row_numbers)
            )
        cells = batch.cells[self._positions[column.name]]
        if mapping := self._layout.source.values.get(column.name):
            return Cells([mapping.get(as_text(v), v) for v in cells.values], cells.codes)
        return cells

    def _convert(self, batch: Batch, *, may_wait: bool) -> tuple[pa.Table, Bools]:
        table, arrays, faults = self._layout.table, {}, []
        for column in table.columns:
            cells = self._cells(batch, column)
            values, errors = self._read(column, cells)
            if may_wait and any(isinstance(error, UndecidedError) for error in errors.values()):
                raise UndecidedError
            arrays[column.name] = _array(column, values, cells)
            faults.append((column, cells, errors))
        is_bad = np.isin(batch.row_numbers, list(self._sheet.damaged))
        for column, cells, errors in faults:
            if errors:
                is_bad |= self._note(batch, column.name, cells, errors)
        if table.period:
            is_bad |= self._note_reversed_periods(batch, arrays, *table.period)
        if table.either:
            self._note_undated(batch, arrays, is_bad, *table.either)
        return self._table(batch, arrays), is_bad

    def _read(self, column: Column, cells: Cells) -> tuple[list[Any], dict[int, ValueError]]:
        """Read each distinct value. Return them, and the errors of those that a row uses."""
        is_the_date = column.name == "date"
        column = replace(column, required=not self.is_undated) if is_the_date else column
        values = cells.values.copy()
        errors: dict[int, ValueError] = {}
        for code in self._values.needing_care(column, cells.values):
            try:
                value = self._values.read(column, values[code])
                if is_the_date:
                    value = self._within_limits(value or self._clock.count_date)
                values[code] = value
            except BadValueError as error:
                values[code] = "" if column.kind.arrow == TEXT else None
                errors[code] = error
        if errors:
            uses = np.bincount(cells.codes, minlength=len(values))
            errors = {code: error for code, error in errors.items() if uses[code]}
        return values, errors

    def _within_limits(self, day: Any) -> Any:
        if not EARLIEST_DATE <= day <= self._clock.latest_date:
            raise BadValueError(
                f"{day} is outside the dates that nightfill accepts, {EARLIEST_DATE} to "
                f"{self._clock.latest_date}. Correct the date, or remove the row."
            )
        return day

    def _note(self, batch: Batch, name: str, cells: Cells, errors: dict[int, ValueError]) -> Bools:
        """Keep the first few errors of a column, and count the rest. Return the rows at fault."""
        is_bad = np.isin(cells.codes, list(errors))
        rows = np.flatnonzero(is_bad)
        self._bad_rows[name] = self._bad_rows.get(name, 0) + len(rows)
        examples = self._examples.setdefault(name, [])
        for row in rows[: _EXAMPLES_A_COLUMN - len(examples)]:
            label, across = self._label(name), self._sheet.across
            if across is not None and self._positions.get(name, -1) >= across:
                label = batch.cells[across].values[batch.cells[across].codes[row]]
            place = f"{self._sheet.name}, row {batch.row_numbers[row]}, column {label}"
            examples.append(f"{place}: {errors[int(cells.codes[row])]}")
        return is_bad

    def _note_reversed_periods(
        self, batch: Batch, arrays: dict[str, pa.Array], start: str, end: str
    ) -> Bools:
        is_reversed = np.asarray(pc.less(arrays[end], arrays[start]).fill_null(False), bool)
        if is_reversed.any():
            error = BadValueError(f"it lies before {self._label(start)}. Correct one of the two.")
            self._note(batch, end, Cells([], is_reversed.astype(np.int32)), {1: error})
            for name in (start, end):
                arrays[name] = pc.if_else(is_reversed, None, arrays[name])
        return is_reversed

    def _note_undated(
        self, batch: Batch, arrays: dict[str, pa.Array], is_bad: Bools, one: str, other: str
    ) -> None:
        has_neither = np.asarray(pc.and_(arrays[one].is_null(), arrays[other].is_null())) & ~is_bad
        if has_neither.any():
            error = BadValueError(f"the row has neither {one} nor {other}. Fill one of them in.")
            self._note(batch, one, Cells([], has_neither.astype(np.int32)), {1: error})

    def _label(self, name: str) -> str:
        if name in self._positions:
            return self._sheet.header[self._positions[name]]
        if name in self._computed:
            return f"{name} (set by formulas)"
        return f"{name} (set by constants)" if name in self._layout.source.constants else name

    def _problems(self) -> Iterator[str]:
        yield from islice(self._sheet.damaged.values(), _EXAMPLES_A_COLUMN)
        for name, examples in self._examples.items():
            yield from examples
            if more := self._bad_rows[name] - len(examples):
                yield f"{self._sheet.name}, column {self._label(name)}: and {more:,} more rows."


def _has_figure(cell: Any) -> bool:
    return any(map(str.isdigit, as_text(cell)))


def _hashes(cells: Cells) -> pa.Array:
    """Return a number for each text that is the same in every file, and null for a blank."""
    digests = [
        hashlib.blake2b(text.encode(), digest_size=8).digest() if text else None
        for text in map(as_text, cells.values)
    ]
    numbers = [digest and int.from_bytes(digest, signed=True) for digest in digests]
    return pa.array(numbers, pa.int64()).take(cells.codes)


def _array(column: Column, values: list[Any], cells: Cells) -> pa.Array:
    if column.kind.arrow == TEXT:
        # Cells that differed, as "A" and "A " do, may have become equal.
        words = pc.dictionary_encode(pa.array(values, pa.string()))
        codes = np.asarray(words.indices)[cells.codes]
        return pa.DictionaryArray.from_arrays(codes, words.dictionary, safe=False)
    if values == [None]:
        return pa.nulls(len(cells.codes), column.kind.arrow)
    return pa.array(values, column.kind.arrow).take(cells.codes)
