"""Bytes kept on disk to save requests. Losing or damaging them changes no result."""

import hashlib
import os
import shutil
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

KEPT_UNUSED = timedelta(days=14)
MOST_BYTES = 256 * 1024 * 1024
_BLOCK_BYTES = 4096  # what the smallest file takes on disk
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class DiskCache:
    def __init__(self, folder: Path) -> None:
        make_folder(folder)
        self._folder = folder

    def get(self, key: str) -> bytes | None:
        path = self._path(key)
        try:
            with path.open("rb") as file:
                checksum, value = file.read(_CHECKSUM_BYTES), file.read()
            os.utime(path)
        except FileNotFoundError:
            return None
        except OSError:
            discard(path)
            return None
        return value if _checksum(key, value) == checksum else None

    def put(self, key: str, value: bytes) -> None:
        with suppress(OSError):  # a full disk costs requests, and nothing else
            make_folder(self._folder)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                draft.write(_checksum(key, value))
                draft.write(value)
            Path(draft.name).replace(self._path(key))

    def prune(self) -> None:
        """Drops what was long unused, and the least recently used of what passes the size limit."""
        entries = []
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):  # another process got there first
                status = path.lstat()
                entries.append((status.st_mtime, max(status.st_size, _BLOCK_BYTES), path))
        oldest, total = time.time() - KEPT_UNUSED.total_seconds(), 0
        for used_at, size, path in sorted(entries, reverse=True):
            total += size
            if used_at < oldest or total > MOST_BYTES:
                discard(path)

    def _path(self, key: str) -> Path:
        return self._folder / hashlib.sha256(key.encode()).hexdigest()


def make_folder(folder: Path) -> None:
    """For a folder of a cache, in place of a file that may have taken its name."""
    if not folder.is_dir():
        with suppress(OSError):
            folder.unlink()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def discard(path: Path) -> None:
    """Be it a file or a folder. A link is not followed."""
    with suppress(OSError):
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)


def _checksum(key: str, value: bytes) -> bytes:
    digest = hashlib.sha256(key.encode())
    digest.update(value)
    return digest.digest()
