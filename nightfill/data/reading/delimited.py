"""CSV files, plain or gzipped, with commas, semicolons, tabs or bars between the cells."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from nightfill.data.reading.cells import Batch, Cells, Sheet
from nightfill.data.reading.header import ROWS_ABOVE_HEADER, Layout
from nightfill.errors import InputError

MOST_PACKING_RATIO = 100
_ALWAYS_UNPACKED_BYTES = 64 * 2**20
MOST_COLUMNS = 1000
_LONGEST_HEADER = 2**16
_CELLS_IN_BATCH = 2_000_000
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
    delimiter = max(grids, key=lambda mark: max(map(layout.likeness, grids[mark].values())))
    records = grids[delimiter]
    titles = list(records)[layout.header_row(list(records.values()))]
    header = [cell.strip() for cell in records[titles]]
    if len(header) > MOST_COLUMNS:
        raise InputError(f"{name} has more than {MOST_COLUMNS:,} columns. Export fewer.")

    def batches(positions: list[int]) -> Iterator[Batch]:
        with _text(path, name, layout) as file:
            for _ in range(titles):
                file.readline()
            most = max(MOST_PACKING_RATIO * path.stat().st_size, _ALWAYS_UNPACKED_BYTES)
            yield from _read(
                _Guarded(file, name, most), name, delimiter, len(header), positions, titles
            )

    return Sheet(name, header, batches, point_is_decimal=delimiter == ",", typed_by_people=True)


def _records(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """Return each record by the number of lines above it. A quoted cell may span lines."""
    reader, records, above = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), {}, 0
    for record in reader:
        records[above], above = record, reader.line_num
    return records


class _Guarded(io.TextIOBase):
    """Text that ends with an error where it would mislead the parser or exhaust the machine."""

    def __init__(self, file: IO[str], name: str, most_characters: int) -> None:
        self._file, self._name, self._left = file, name, most_characters

    def read(self, size: int | None = -1) -> str:
        text = self._file.read(size or -1)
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
    file: _Guarded, name: str, delimiter: str, width: int, positions: list[int], titles: int
) -> Iterator[Batch]:
    # One column more than the header has, so that a row which spills over shows.
    chunks = pd.read_csv(
        file,
        sep=delimiter,
        names=range(width + 1),
        index_col=False,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=_CELLS_IN_BATCH // (width + 1),
    )
    try:
        for chunk in chunks:
            rows = chunk.loc[1:]
            row_numbers = np.asarray(rows.index) + titles + 1
            spills = Cells.of_objects(rows[width].to_numpy()).where(
                lambda cell: cell and cell.strip()
            )
            if spills.any():
                raise InputError(
                    f"{name}, row {row_numbers[spills][0]}: {_TOO_MANY_CELLS.format(delimiter)}"
                )
            yield Batch(
                {at: Cells.of_objects(rows[at].to_numpy()) for at in positions}, row_numbers
            )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            problem = f", row {int(found[1]) + titles}: {_TOO_MANY_CELLS.format(delimiter)}"
        elif found := re.search(r"starting at row (\d+)", str(error)):
            problem = f", row {int(found[1]) + titles + 1}: a quote is never closed. Close it."
        else:
            problem = f" cannot be read as CSV: {error}"
        raise InputError(name + problem) from None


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
