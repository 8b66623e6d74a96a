"""The JSON files of a results folder on disk. `commits.py` lists those of a commit."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from reingest.errors import Unreadable


@dataclass(frozen=True)
class File:
    path: str  # below the results folder
    size: int
    blob: str  # equal for equal bytes; empty outside git
    read: Callable[[], bytes]

    @property
    def is_hidden(self) -> bool:
        return any(segment.startswith(".") for segment in self.path.split("/"))

    @property
    def has_result_path(self) -> bool:
        """Whether the app reads the file as a result: `path` is `<sku>/<case_id>.json`."""
        return self.path.count("/") == 1 and not self.is_hidden


def files_in(folder: Path) -> list[File]:
    try:
        return list(_files_below(folder, ""))
    except OSError as error:
        raise _unreadable(error) from None


def _files_below(folder: Path, prefix: str) -> Iterator[File]:
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            yield from _files_below(path, f"{prefix}{path.name}/")
        elif path.name.endswith(".json") and (path.is_file() or path.is_symlink()):
            yield File(prefix + path.name, path.lstat().st_size, "", _reader(path))


def _reader(path: Path) -> Callable[[], bytes]:
    def read() -> bytes:
        try:
            # Git would commit a link's target, not the file behind it.
            return os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
        except OSError as error:
            raise _unreadable(error) from None

    return read


def _unreadable(error: OSError) -> Unreadable:
    return Unreadable(f"{error.filename} cannot be read: {error.strerror}")
