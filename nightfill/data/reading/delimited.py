"""CSV files, plain or gzipped, with commas, semicolons, tabs or bars between the cells."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from nightfill.core.errors import InputError
from nightfill.data.reading.cells import Batch, Cells, Sheet
from nightfill.data.reading.header import Layout
from nightfill.data.reading.heading import ROWS_ABOVE_HEADER, find_heading
from nightfill.data.reading.rows import TOTAL

MOST_PACKING_RATIO = 100  # Guards against a gzip bomb.
_ALWAYS_UNPACKED_BYTES = 64 * 2**20  # Harmless, however well it was packed.
MOST_COLUMNS = 5000  # Allows a column a day for over ten years.
_LONGEST_HEADER = 2**17  # Characters. A file without line breaks is not read whole.
_CELLS_IN_BATCH = 2_000_000  # Bounds the memory, however wide the file is.
_MOST_SURPLUS_CELLS = 8  # A row with more than a few is a damaged file, not a typing slip.
_TOO_MANY_CELLS = "more cells than the header has. Put quotes around a value that holds a {!r}."


def open_csv(path: Path, name: str, layout: Layout) -> Sheet:
    """Open a CSV file. Its delimiter is the one under which a row looks most like the header."""
    with _text(path, name, layout) as file:
        lines = list(islice(iter(lambda: file.readline(_LONGEST_HEADER), ""), ROWS_ABOVE_HEADER))
        if not any(line.strip() for line in lines):
            raise InputError(f"{name} is empty. Export it again; with no rows, keep the header.")
        if "\0" in lines[0]:
            raise UnicodeError
        grids = {mark: _records(lines, mark) for mark in ",;\t|"}
    delimiter = max(grids, key=lambda mark: max(map(layout.header_score, grids[mark].values())))
    records = list(grids[delimiter].values())
    header, above = find_heading(records, layout)
    if len(header) > MOST_COLUMNS:
        raise InputError(f"{name} has more than {MOST_COLUMNS:,} columns. Export fewer.")

    damaged: dict[int, str] = {}

    def batches(positions: list[int]) -> Iterator[Batch]:
        with _text(path, name, layout) as file:
            for _ in range([0, *grids[delimiter]][above]):
                file.readline()
            most = max(MOST_PACKING_RATIO * path.stat().st_size, _ALWAYS_UNPACKED_BYTES)
            text = _Guarded(file, name, most)
            noted = damaged if layout.table.holds_bad_rows else None
            last_row = yield from _read(text, name, delimiter, len(header), positions, above, noted)
        # Some programs leave out the blank cells at the end of every row.
        ended = records[above : len(records) - (not lines[-1].endswith(("\n", "\r")))]
        fewest = min([len(header) - (header[-1:] == [""]), *(len(row) for row in ended if row[1:])])
        _refuse_cut_row(text.unended_line, delimiter, fewest, f"{name}, row {last_row}")

    return Sheet(
        name,
        header,
        batches,
        point_is_decimal=delimiter == ",",
        typed_by_people=True,
        damaged=damaged,
    )


def _records(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """Return each record by the number of its last line. A quoted cell may span lines."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return {reader.line_num: record for record in reader}  # noqa: B035


def _refuse_cut_row(line: str, delimiter: str, fewest_cells: int, place: str) -> None:
    """A last line that has no end and lacks cells was cut, and its last value may be too."""
    if not line.strip() or line.count('"') % 2:  # It is the rest of a cell with several lines.
        return
    (cells,) = _records([line], delimiter).values()
    if len(cells) < fewest_cells and not any(TOTAL.fullmatch(cell.strip()) for cell in cells):
        raise InputError(
            f"{place}: the file ends after {len(cells)} of the row's {fewest_cells} cells, so it "
            "was cut short. Export it again. If it is whole, end its last line with a line break."
        )


def _refuse_swallowed_rows(rows: pd.DataFrame, delimiter: str, name: str, above: int) -> None:
    """Between two stray quotes, whole rows pass for one cell with several lines."""
    marks = len(rows.columns) - 2
    for at, column in rows.items():
        text = "".join(filter(None, column.to_numpy()))
        if "\n" not in text and "\r" not in text:
            continue
        for row, cell in column[column.str.contains("[\r\n]", na=False)].items():
            first, *inner, last = (line.count(delimiter) for line in re.split("[\r\n]+", cell))
            are_rows = first == marks - at and set(inner) <= {marks}
            if marks and are_rows and (last == at or len(inner) > 1):
                raise InputError(
                    f"{name}, row {row + above}, column {at + 1}: a quote opens here, and the rows "
                    "up to the next quote would be read as part of this cell. Remove both quotes, "
                    'or write such a value as in "12"" pipe".'
                )


class _Guarded(io.TextIOBase):
    """A text stream that raises on zero bytes, and on more text than the file's size allows."""

    def __init__(self, file: IO[str], name: str, most_characters: int) -> None:
        self._file, self._name, self._left = file, name, most_characters
        # pandas would drop the surplus cells of its first row, so that is one without any.
        self._first_row = "header\n"
        self.has_quotes = False
        self.unended_line = ""
        """What follows the last line break so far."""

    def read(self, size: int | None = -1) -> str:
        text, self._first_row = self._first_row + self._file.read(size or -1), ""
        self.has_quotes |= '"' in text
        line = self.unended_line + text[-_LONGEST_HEADER:]
        self.unended_line = line[max(line.rfind("\n"), line.rfind("\r")) + 1 :][-_LONGEST_HEADER:]
        self._left -= len(text)
        if self._left < 0:
            raise InputError(
                f"{self._name} unpacks to over {MOST_PACKING_RATIO} times its size, which no "
                "table does. If it is sound, unpack it yourself."
            )
        if "\0" in text:
            raise InputError(f"{self._name} holds zero bytes, so it is damaged. Export it again.")
        return text


def _read(
    file: _Guarded, name: str, delimiter: str, width: int, positions: list[int], above: int,
    damaged: dict[int, str] | None,
) -> Generator[Batch, None, int]:  # fmt: skip
    """Stream the rows that follow so many `above`, and return the number of the last.

    A row with too many cells is noted in `damaged`, or without that refused.
    """
    # More columns than the header has, so that a row which spills over shows.
    columns = width + (1 if damaged is None else _MOST_SURPLUS_CELLS)
    chunks = pd.read_csv(
        file,
        sep=delimiter,
        names=range(columns),
        index_col=False,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=_CELLS_IN_BATCH // columns,
    )
    try:
        for chunk in chunks:
            rows = chunk.loc[1:]
            row_numbers, last_row = np.asarray(rows.index) + above, chunk.index[-1] + above
            if file.has_quotes:
                _refuse_swallowed_rows(rows.loc[:, :width], delimiter, name, above)
            surplus = (Cells.of_objects(rows[at].to_numpy()) for at in range(width, columns))
            spills = [cells.where(lambda cell: cell and cell.strip()) for cells in surplus]
            for row in row_numbers[np.any(spills, axis=0)]:
                problem = f"{name}, row {row}: {_TOO_MANY_CELLS.format(delimiter)}"
                if damaged is None:
                    raise InputError(problem)
                damaged[row] = problem
            yield Batch(
                {at: Cells.of_objects(rows[at].to_numpy()) for at in positions}, row_numbers
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            problem = f", row {int(found[1]) + above - 1}: {_TOO_MANY_CELLS.format(delimiter)}"
        elif found := re.search(r"starting at row (\d+)", str(error)):
            problem = f", row {int(found[1]) + above}: a quote is never closed. Close it."
        else:
            problem = f" cannot be read as CSV: {error}"
        raise InputError(name + problem) from None
    return int(last_row)


@contextmanager
def _text(path: Path, name: str, layout: Layout) -> Iterator[IO[str]]:
    encoding = "utf-8-sig" if layout.source.encoding == "utf-8" else layout.source.encoding
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            yield file
    except UnicodeError:
        setting = (
            f', or under [[sources.{layout.table.name}]] name its encoding: encoding = "cp1252" '
            'for western Excel\'s plain CSV, or "utf-16" for its Unicode text'
        )
        raise InputError(
            f'{name} is not {layout.source.encoding} text. Save it as "CSV UTF-8"'
            f"{setting if layout.has_settings else ''}."
        ) from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"{name} cannot be read: {error}. Export it again.") from None
