"""Find a source's files, and open each by its kind."""

import glob
import os
import re
from pathlib import Path

from nightfill.core.errors import InputError
from nightfill.data.reading.cells import Sheet
from nightfill.data.reading.delimited import open_csv
from nightfill.data.reading.header import Layout
from nightfill.data.reading.parquet import open_parquet
from nightfill.home import Home


def _open_workbook(path: Path, name: str, layout: Layout) -> Sheet:
    from nightfill.data.reading.workbook import open_workbook  # Slow to import.

    return open_workbook(path, name, layout)


_READERS = {
    ".parquet": open_parquet,
    ".csv": open_csv,
    ".csv.gz": open_csv,
    ".tsv": open_csv,
    ".xlsx": _open_workbook,
    ".xlsm": _open_workbook,
}
_OTHER_DATA = (".xls", ".xlsb", ".ods", ".numbers", ".json", ".zip", ".gz")
"""Files that hold data which nightfill cannot read, and must not pass over in silence."""


def find_files(home: Home, table: str, path: str | None) -> dict[str, Path]:
    """Return a source's files by their names from the home, in the order of those."""
    if path is None:
        tops = [entry for entry in input_entries(home) if stem(entry) == table]
    elif (named := home.path / Path(path).expanduser()).exists():
        if named.is_file():
            return {os.path.relpath(named, home.path): named}
        tops = [named]
    else:
        pattern = str(Path(glob.escape(str(home.path)), Path(path).expanduser()))
        tops = [Path(found) for found in glob.glob(pattern, recursive=True)]  # noqa: PTH207
    files = (file for top in tops for file in _data_files(top))
    found = {os.path.relpath(file, home.path): file for file in files}
    return {name: found[name] for name in sorted(found, key=_natural_order)}


def _natural_order(name: str) -> tuple[list[str | int], str]:
    """Sort as people count, and as browsers number downloads: a.csv, a (2).csv, a (10).csv."""
    pieces = re.split(r"(\d+)", re.sub(r"\.\w+(\.gz)?$", "", name))
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], name


def input_entries(home: Home) -> list[Path]:
    """Return the folders and data files in inputs/."""
    entries = home.inputs.iterdir() if home.inputs.is_dir() else []
    return [entry for entry in entries if _is_data(entry)]


def stem(entry: Path) -> str:
    """Return the table that a file or a folder is named after."""
    return entry.name.split(".")[0].lower().replace(" ", "_").replace("-", "_")


def open_file(path: Path, name: str, layout: Layout) -> Sheet:
    """Open a file with the reader for its extension. A named .txt file is read as CSV."""
    for suffix, reader in {**_READERS, ".txt": open_csv}.items():
        if path.name.lower().endswith(suffix):
            return reader(path, name, layout)
    raise InputError(f"{name}: nightfill reads {', '.join(_READERS)}. Save it as one of those.")


def _is_data(entry: Path) -> bool:
    # Hidden files, Spark's markers and Excel's lock files lie beside the data.
    if entry.name.startswith((".", "_", "~$")):
        return False
    return entry.is_dir() or entry.name.lower().endswith((*_READERS, *_OTHER_DATA))


def _data_files(top: Path) -> list[Path]:
    if not top.is_dir():
        return [top] if _is_data(top) else []
    return [file for entry in top.iterdir() if _is_data(entry) for file in _data_files(entry)]
