"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from nightfill.core.errors import InputError
from nightfill.data.reading.cells import Batch, Cells, Sheet
from nightfill.data.reading.header import Layout

_ROWS_IN_BATCH, _CELLS_IN_BATCH = 1_000_000, 16_000_000  # They bound the memory.


def open_parquet(path: Path, name: str, _: Layout) -> Sheet:
    """Open a parquet file. Folders above it such as location=Main count as columns."""
    try:
        schema = pq.read_schema(path)
    except (pa.ArrowException, OSError) as error:
        raise _unreadable(name, error) from None
    stored, nested = schema.names, {f.name for f in schema if pa.types.is_nested(f.type)}
    folders = dict(part.split("=", 1) for part in Path(name).parts[:-1] if "=" in part)
    header = [*stored, *(column for column in folders if column not in stored)]

    def batches(positions: list[int]) -> Iterator[Batch]:
        columns = [header[at] for at in positions if at < len(stored)]
        start = 1
        try:
            flat = [column for column in columns if column not in nested]
            file = pq.ParquetFile(path, read_dictionary=flat, buffer_size=2**20, pre_buffer=False)
            size = min(_ROWS_IN_BATCH, _CELLS_IN_BATCH // len(positions))
            for rows in file.iter_batches(size, columns=columns):
                cells = {
                    at: Cells.of_arrow(rows[header[at]])
                    if at < len(stored)
                    else Cells.repeating(unquote(folders[header[at]]), len(rows))
                    for at in positions
                }
                yield Batch(cells, np.arange(start, start + len(rows)))
                start += len(rows)
        except (pa.ArrowException, OSError, OverflowError) as error:
            raise _unreadable(name, error) from None

    return Sheet(name, header, batches)


def _unreadable(name: str, error: Exception) -> InputError:
    return InputError(f"{name} cannot be read as parquet: {error}\nExport it again.")
