"""A user's own snapshots of products, from a file with any numeric and Yes/No columns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nightfill.core.arrays import Floats, Ints
from nightfill.core.errors import InputError
from nightfill.data.reading.cells import Cells, Sheet, as_text
from nightfill.data.reading.files import open_file
from nightfill.data.reading.header import Layout, plain
from nightfill.data.reading.values import FLAGS, BadValueError, UndecidedError, Values
from nightfill.data.schema import LARGEST_NUMBER, Column, ColumnKind, Table
from nightfill.settings.sources import Source

_ROW_NUMBERS = "__index_level_0__"
"""What pandas adds to a parquet file. In a file sorted by outcome it would give that away."""
_SKU = Column("sku", ColumnKind.TEXT, "The product's code.")
_NUMBER = Column("value", ColumnKind.NUMBER, "A feature, or the label.")
_LAYOUT = Layout(
    Table("snapshots", "Products on some day.", (_SKU,), ("sku",)), Source(), has_settings=False
)


@dataclass(frozen=True)
class Snapshots:
    """An open file. Its columns are found whatever their case, spaces and punctuation."""

    sheet: Sheet

    @staticmethod
    def open(path: Path) -> "Snapshots":
        """Read the header of a parquet, CSV or XLSX file."""
        if not path.is_file():
            raise InputError(f'There is no file "{path}". Name a parquet, CSV or XLSX file.')
        return Snapshots(open_file(path, str(path), _LAYOUT))

    def columns(self, without: Collection[str] = ()) -> list[str]:
        """Return the named columns, except some."""
        unwanted = {"", *map(plain, [_ROW_NUMBERS, *without])}
        return [name for name in self.sheet.header if plain(name) not in unwanted]

    def has(self, name: str) -> bool:
        """Whether there is such a column."""
        return plain(name) in map(plain, self.sheet.header)

    def read(
        self, names: Sequence[str], placeholders: Collection[str], label: str = ""
    ) -> pd.DataFrame:
        """Return `sku` and these columns as numbers, by the file's row numbers, less blank rows.

        The placeholders do not apply to the one that is the `label`, where 0 and No are answers.
        """
        positions = {name: _LAYOUT.position(self.sheet, name) for name in names}
        sku = [_LAYOUT.position(self.sheet, "sku")] if self.has("sku") else []
        features, labels = _Numbers(self.sheet, placeholders), _Numbers(self.sheet, ())
        parts = [pd.DataFrame(columns=[*names, "sku"], dtype=np.float32).astype({"sku": str})]
        for batch in self.sheet.batches(sorted([*positions.values(), *sku])):
            rows = batch.row_numbers
            part = {
                name: (labels if name == label else features).read(name, batch.cells[at], rows)
                for name, at in positions.items()
            }
            codes = batch.cells[sku[0]] if sku else Cells.repeating("", len(rows))
            skus = pd.array([*map(as_text, codes.values)], dtype=str)[codes.codes]
            parts.append(pd.DataFrame({**part, "sku": skus}, rows))
        table = pd.concat(parts)
        return table[(table.sku != "") | table[list(names)].notna().any(axis=1)]


class _Numbers:
    """Reads the cells of one file as numbers: a flag is 1 or 0, and a placeholder NaN."""

    def __init__(self, sheet: Sheet, placeholders: Collection[str]) -> None:
        self._sheet = sheet
        self._values = Values(sheet, _LAYOUT, "UTC")
        words = {word: flag for word, flag in FLAGS.items() if word.isalpha()}
        self._words = words | dict.fromkeys((text.lower() for text in placeholders), np.nan)
        self._placeholders = pd.to_numeric(pd.Series(placeholders, dtype=object), errors="coerce")

    def read(self, name: str, cells: Cells, row_numbers: Ints) -> Floats:
        values = pd.Series(cells.values, dtype=object)
        numbers = np.array(pd.to_numeric(values, errors="coerce"), float)
        # Plain numbers are read all at once, and only the rest one by one.
        is_plain = abs(numbers) <= LARGEST_NUMBER
        if not self._sheet.point_is_decimal:
            is_plain &= [not isinstance(value, str) for value in cells.values]
        others = values[~is_plain]
        self._values.learn(_NUMBER, others)
        for code, cell in others.items():
            try:
                word = as_text(cell).lower()
                known = word in self._words
                numbers[code] = self._words[word] if known else self._values.read(_NUMBER, cell)
            except BadValueError as error:
                wanted = (
                    "a number without a thousands separator"
                    if isinstance(error, UndecidedError)
                    else "a plain number, Yes, No or a blank"
                )
                for row in row_numbers[cells.codes == code][:1]:
                    raise InputError(
                        f"{self._sheet.name}, row {row}, column {name}: expected {wanted}, got "
                        f"{as_text(cell)[:60]!r}. Correct it, declare it with --missing, or leave "
                        "the column out with --ignore."
                    ) from None
        numbers[np.isin(numbers, self._placeholders)] = np.nan
        return numbers.astype(np.float32)[cells.codes]
