"""Choose the rows of a sheet that hold the table's data."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nightfill.core.arrays import Bools
from nightfill.data.reading.cells import Batch, Cells, Sheet, as_text
from nightfill.data.reading.formulas import Formula
from nightfill.data.reading.header import Layout
from nightfill.data.reading.notation import number_readings

TOTAL = re.compile(r"((grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|totale?|totaal):?", re.I)
_ROW_DATES = {"date", "ordered_on", "shipped_on", "due_on"}
"""A complete row with one of these is a record, whatever it is called."""


def data_rows(
    sheet: Sheet,
    layout: Layout,
    positions: dict[str, int],
    also: Sequence[int] = (),
    formulas: Mapping[str, Formula] | None = None,
    on_dropped: Callable[[Batch], None] | None = None,
) -> Iterator[Batch]:
    """Stream the sheet without its decoration, filled down and filtered as the source says.

    The results of `formulas` are added at their `formula_positions`.
    """
    source, formulas = layout.source, formulas or {}
    computed = formula_positions(sheet, formulas)

    def tests(rule: Mapping[str, Sequence[Any]]) -> dict[int, set[str]]:
        return {
            computed.get(name) or layout.position(sheet, name): set(map(_choice, values))
            for name, values in rule.items()
        }

    wanted, unwanted = tests(source.where), tests(source.where_not)
    words = tests(source.where_not_word)
    inputs = [at for formula in formulas.values() for at in formula.inputs]
    needed = {*also, *inputs, *wanted, *unwanted, *words} - set(computed.values())
    # Totals and repeated headers show in a formula's first column as they do in any other.
    shown = positions | {name: each.inputs[0] for name, each in formulas.items() if each.inputs}
    batches = _lines(sheet, layout, shown, needed)
    if any(formula.sums_orders for formula in formulas.values()) and (lines := list(batches)):
        batches = iter([Batch.joined(lines)])  # An order's lines may lie in two batches.
    for given in batches:
        results = {computed[name]: formula.cells(given) for name, formula in formulas.items()}
        batch = Batch(given.cells | results, given.row_numbers)
        keep = np.ones(len(batch.row_numbers), bool)
        for position, choices in wanted.items():
            keep &= _is_among(batch.cells[position], choices)
        for position, choices in unwanted.items():
            keep &= ~_is_among(batch.cells[position], choices)
        for position, choices in words.items():
            keep &= ~_has_word(batch.cells[position], choices)
        if layout.table.skips_returns and "quantity" in (held := positions | computed):
            keep &= ~batch.cells[held["quantity"]].where(_is_negative)
        if on_dropped and not keep.all():
            on_dropped(batch.keep(~keep))
        if keep.any():
            yield batch.keep(keep)


def formula_positions(sheet: Sheet, formulas: Mapping[str, Formula]) -> dict[str, int]:
    """Return where a batch holds each formula's result: after the sheet's own columns."""
    return {name: at for at, name in enumerate(formulas, len(sheet.header))}


def _lines(
    sheet: Sheet, layout: Layout, positions: dict[str, int], also: set[int]
) -> Iterator[Batch]:
    """Stream the rows that are no decoration, filled down."""
    filled = [layout.position(sheet, name) for name in layout.source.fill_down]
    margin = [0] if sheet.typed_by_people else []
    carried: dict[int, Any] = {}
    for batch in sheet.batches(sorted({*positions.values(), *filled, *margin, *also})):
        if sheet.typed_by_people:
            batch = batch.keep(~_is_decoration(batch, sheet, layout, positions))
        if len(batch.row_numbers):
            yield _fill_down(batch, filled, carried) if filled else batch


def _choice(value: Any) -> str:
    return as_text(value).casefold()


def _is_among(cells: Cells, choices: set[str]) -> Bools:
    return cells.where(lambda value: _choice(value) in choices)


def _has_word(cells: Cells, words: set[str]) -> Bools:
    pattern = re.compile(rf"(?<![^\W_])({'|'.join(map(re.escape, words))})(?![^\W_])")
    return cells.where(lambda value: pattern.search(_choice(value)))


def _is_blank(cells: Cells) -> Bools:
    return _is_among(cells, {""})


def _is_negative(value: Any) -> bool:
    return any(number < 0 for number in number_readings(as_text(value)).values())


def is_total(cells: Cells) -> Bools:
    """Mark the cells that say "Total", in any of its usual forms."""
    return cells.where(lambda value: isinstance(value, str) and TOTAL.fullmatch(value.strip()))


def _is_decoration(batch: Batch, sheet: Sheet, layout: Layout, positions: dict[str, int]) -> Bools:
    """Mark blank rows, repeats of the header, and rows of totals."""
    cells, table = batch.cells, layout.table
    blank = {position: _is_blank(column) for position, column in cells.items()}
    required = [at for name, at in positions.items() if table.by_name[name].required]
    result: Bools = np.logical_and.reduce(list(blank.values()))
    if not required:
        return result
    result |= np.logical_and.reduce([_is_header(cells[at], sheet.header[at]) for at in required])
    if "date" in positions:
        result |= is_total(cells[positions["date"]])
    # A supplier or a product may be called Total, so the word alone is not enough.
    is_stock = table.name == "stock"
    if is_stock and "location" in positions and not blank[positions["location"]].all():
        required.append(positions["location"])
    is_incomplete = np.logical_or.reduce([blank[position] for position in required])
    has_dates = any(not blank[positions[name]].all() for name in positions.keys() & _ROW_DATES)
    if has_dates and not is_incomplete.any():
        return result
    is_labelled = np.logical_or.reduce([*map(is_total, cells.values())])
    result |= is_labelled & is_incomplete
    for row in [] if has_dates else np.flatnonzero(is_labelled & ~result)[-1:]:
        others = ~result & (np.arange(len(result)) != row)
        result[row] = any(
            _is_sum(cells[at], row, is_data, fewest=1 if is_stock else 2)
            for at in positions.values()
            for is_data in (others, others & ~is_labelled)  # Subtotals may lie among them.
        )
    return result


def _is_sum(cells: Cells, row: int, is_data: Bools, *, fewest: int) -> bool:
    """Whether a row's number is the sum of at least `fewest` others, under either decimal mark."""
    readings = [number_readings(as_text(value)) for value in cells.values]
    for mark in ".,":
        numbers = np.array([reading.get(mark, 0.0) for reading in readings])[cells.codes]
        if np.count_nonzero(numbers[is_data]) >= fewest and np.isclose(
            numbers[is_data].sum(), numbers[row]
        ):
            return True
    return False


def _is_header(cells: Cells, name: str) -> Bools:
    return cells.where(lambda value: isinstance(value, str) and value.strip() == name)


def _fill_down(batch: Batch, positions: list[int], carried: dict[int, Any]) -> Batch:
    """Give each line the cells of its order's first line, where its own are blank.

    An order starts where the first column takes a new value. `carried` holds the cells of the
    order that the last batch ended in, and is updated.
    """
    orders = batch.cells[positions[0]]
    names = np.array([*map(as_text, orders.values), as_text(carried.get(positions[0]))], object)
    names = names[np.append(-1, orders.codes)]
    lines = np.arange(len(names))
    names = names[np.maximum.accumulate(np.where(names != "", lines, 0))]
    # Position 0 stands for the carried line, so each line's first line is counted from 1.
    first_line = np.maximum.accumulate(np.where(names[1:] != names[:-1], lines[1:], 0))
    cells = dict(batch.cells)
    for position in positions:
        column = cells[position]
        values = [*column.values, carried.get(position)]
        inherited = np.append(len(column.values), column.codes)[first_line]
        cells[position] = Cells(values, np.where(_is_blank(column), inherited, column.codes))
        carried[position] = values[inherited[-1]]
    return Batch(cells, batch.row_numbers)
