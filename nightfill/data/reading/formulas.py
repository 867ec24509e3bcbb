"""Work out the columns that a source gives as formulas over its own."""

import ast
from collections.abc import Mapping

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats
from nightfill.core.errors import InputError
from nightfill.data.reading.cells import Batch, Cells, Sheet, Unreadable, as_text
from nightfill.data.reading.header import Layout, plain
from nightfill.data.reading.values import BadValueError, Values
from nightfill.data.schema import Column, ColumnKind
from nightfill.settings.formula_syntax import parse, sums_orders, terms

_DIGITS = 10  # Beyond these, a result has only the noise of floating point.


class Formula:
    """The first of a column's formulas whose own columns the sheet has."""

    def __init__(self, name: str, sheet: Sheet, layout: Layout, values: Values) -> None:
        self._sheet, self._layout, self._values = sheet, layout, values
        self._column = layout.table.by_name[name]
        problems = []
        for tree in map(parse, layout.source.formulas[name]):
            try:
                self._positions = {term: self._find(term) for term in terms(tree)}
            except InputError as error:
                problems.append(error)
            else:
                self._tree = tree
                break
        else:
            raise problems[0]
        self.inputs = list(dict.fromkeys(at for own in self._positions.values() for at in own))
        """Where the sheet holds the columns that it reads."""
        self.sums_orders = sums_orders(self._tree)

    def cells(self, batch: Batch) -> Cells:
        """Return each row's result. A row with a cell that is no number gets that error."""
        numbers, errors = {}, dict[int, Unreadable]()
        for at in self.inputs:
            self._values.learn(self._input(at), batch.cells[at].values)
        for at in self.inputs:
            numbers[at], own = self._numbers(at, batch.cells[at])
            errors = own | errors
        with np.errstate(all="ignore"):
            result = self._evaluate(self._tree, numbers, batch).round(_DIGITS)
        results = np.where(np.isfinite(result), result, np.nan).astype(object)
        results[list(errors)] = list(errors.values())
        return Cells.of_objects(results)

    def _find(self, term: ast.expr) -> list[int]:
        """Return the positions of the columns that a term adds up."""
        sheet, layout = self._sheet, self._layout
        match term:
            case ast.Constant(str(name)):
                return [layout.position(sheet, name)]
            case ast.Call(args=[ast.Constant(str(name))]):
                unread = set(map(plain, layout.source.ignore))
                later = range(layout.position(sheet, name) + 1, len(sheet.header))
                if found := [at for at in later if plain(sheet.header[at]) not in unread]:
                    return found
                raise InputError(f'{sheet.name}: there is no column after "{name}" to add up.')
        return []

    def _input(self, at: int) -> Column:
        """Describe one of the sheet's columns. Like the result, it may have to be known."""
        kind = ColumnKind.MONEY if self._column.kind is ColumnKind.MONEY else ColumnKind.NUMBER
        is_count = self._column.blank_is_zero
        return Column(self._sheet.header[at], kind, "", required=is_count, blank_is_zero=is_count)

    def _numbers(self, at: int, cells: Cells) -> tuple[Floats, dict[int, Unreadable]]:
        """Return a column's numbers, with NaN for a blank, and the errors by row."""
        column, mapping = self._input(at), self._layout.source.values.get(self._column.name, {})
        numbers, errors = np.full(len(cells.values), np.nan), {}
        for code, given in enumerate(cells.values):
            if as_text(cell := mapping.get(as_text(given), given)):
                try:
                    numbers[code] = self._values.read(column, cell)
                except BadValueError as error:
                    errors[code] = Unreadable(f'in "{column.name}", {error}')
        rows = np.flatnonzero(np.isin(cells.codes, list(errors)))
        return numbers[cells.codes], {int(row): errors[cells.codes[row]] for row in rows}

    def _evaluate(self, tree: ast.expr, numbers: Mapping[int, Floats], batch: Batch) -> Floats:
        match tree:
            case ast.Constant(int(number) | float(number)):
                return np.full(len(batch.row_numbers), float(number))
            case ast.UnaryOp(operand=inner):
                return -self._evaluate(inner, numbers, batch)
            case ast.BinOp(left, operator, right):
                one, other = (self._evaluate(side, numbers, batch) for side in (left, right))
                if isinstance(operator, ast.Add | ast.Sub):
                    return _total([one, other if isinstance(operator, ast.Add) else -other])
                return one * other if isinstance(operator, ast.Mult) else one / other
            case ast.Call(ast.Name("order_sum"), [inner]):
                name = str(self._layout.source.order_column)
                orders = batch.cells[self._layout.position(self._sheet, name)].codes
                lines = pd.Series(self._evaluate(inner, numbers, batch)).groupby(orders)
                return np.asarray(lines.transform("sum", min_count=1), float)
        return _total([numbers[at] for at in self._positions[tree]])


def _total(columns: list[Floats]) -> Floats:
    """Add up columns. A blank counts as 0, unless all are blank."""
    return np.where(np.isnan(columns).all(axis=0), np.nan, np.nansum(columns, axis=0))
