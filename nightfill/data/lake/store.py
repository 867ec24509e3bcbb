"""The lake's only contact with storage: a folder, or a bucket that speaks S3."""

import shutil
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from nightfill.core.files import flush, write_text


@dataclass(frozen=True)
class Store:
    """Named files under `url`. A file appears whole or not at all."""

    url: str

    def open(self, name: str) -> pa.NativeFile:
        """Open a file of the lake, or a staged one by its absolute path."""
        if Path(name).is_absolute():
            return pa.OSFile(name)
        system, root = _connect(self.url)
        return system.open_input_file(f"{root}/{name}")

    def exists(self, name: str) -> bool:
        """Whether the file is there."""
        system, root = _connect(self.url)
        return bool(system.get_file_info(f"{root}/{name}").is_file)

    def read_text(self, name: str) -> str:
        """Read a small file whole."""
        with self.open(name) as file:
            return str(file.read(), "utf-8")

    def write_text(self, name: str, text: str) -> None:
        """Write a small file, or replace it in one step."""
        system, root = _connect(self.url)
        if isinstance(system, fs.LocalFileSystem):
            write_text(Path(root, name), text)
            flush(Path(root, name).parent)
            return
        with system.open_output_stream(f"{root}/{name}") as file:
            file.write(text.encode())

    def put(self, staged: Path, name: str) -> None:
        """Move a staged file in."""
        system, root = _connect(self.url)
        if not isinstance(system, fs.LocalFileSystem):
            fs.copy_files(str(staged), f"{root}/{name}", destination_filesystem=system)
            return
        target = Path(root, name)
        target.parent.mkdir(parents=True, exist_ok=True)
        # Between disks a move is a copy, which a kill could leave half done.
        draft = Path(shutil.move(staged, target.with_suffix(".draft")))
        flush(draft)
        draft.replace(target)
        flush(target.parent)

    def listing(self, folder: str) -> dict[str, datetime]:
        """Return the names of the files under a folder, and when each was written."""
        system, root = _connect(self.url)
        selector = fs.FileSelector(f"{root}/{folder}", allow_not_found=True, recursive=True)
        files = (info for info in system.get_file_info(selector) if info.is_file)
        return {info.path.removeprefix(f"{root}/"): info.mtime for info in files}

    def delete(self, name: str) -> None:
        """Delete a file."""
        system, root = _connect(self.url)
        system.delete_file(f"{root}/{name}")

    def delete_folder(self, name: str) -> None:
        """Delete a folder with its files."""
        system, root = _connect(self.url)
        system.delete_dir(f"{root}/{name}")


@cache
def _connect(url: str) -> tuple[fs.FileSystem, str]:
    system, root = fs.FileSystem.from_uri(url) if "://" in url else (fs.LocalFileSystem(), url)
    return system, root.rstrip("/")
