"""Which of a sweep's artifacts hold results, and reading only those, from a zip or a folder."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import IO

from reingest import limits
from reingest.errors import Unreadable
from reingest.limits import refuse_oversized
from reingest.results.request_records import read_without_columns
from reingest.upstream.app_events import METADATA_ARTIFACT

Files = Mapping[str, bytes]
Artifacts = Mapping[str, Files]
"""Artifact name to its files. One that counts by its name alone has no files."""

EVAL_SETTINGS = "meta_env.json"
VIDEO_MANIFEST = "video-sweep-manifest"
_LISTING_BYTES_PER_ENTRY = 512


class Kind(Enum):
    AGGREGATE = auto()
    FIXED_JOB = auto()
    AGENTIC_JOB = auto()
    TRACES = auto()
    EVAL_AGGREGATE = auto()
    EVAL_JOB = auto()
    METADATA = auto()
    VIDEO_MANIFEST = auto()
    VIDEO_BUNDLE = auto()
    OTHER = auto()


_NAMES = {
    "results_bmk": Kind.AGGREGATE,
    "eval_results_all": Kind.EVAL_AGGREGATE,
    VIDEO_MANIFEST: Kind.VIDEO_MANIFEST,
    "run-stats": Kind.METADATA,
    METADATA_ARTIFACT: Kind.METADATA,
}
_PREFIXES = {  # they overlap, and the first that fits counts
    "bmk_agentic_": Kind.AGENTIC_JOB,
    "bmk_": Kind.FIXED_JOB,
    "agentic_": Kind.TRACES,
    "eval_server_logs_": Kind.OTHER,
    "eval_gpu_metrics_": Kind.OTHER,
    "eval_": Kind.EVAL_JOB,
    "h3-results-": Kind.VIDEO_BUNDLE,
}
_NEVER_READ = (Kind.TRACES, Kind.VIDEO_BUNDLE, Kind.OTHER)


@lru_cache(maxsize=8192)
def kind_of(name: str) -> Kind:
    if name in _NAMES:
        return _NAMES[name]
    for prefix, kind in _PREFIXES.items():
        if name.startswith(prefix):
            return kind
    return Kind.OTHER


def named(artifacts: Iterable[str], *kinds: Kind) -> list[str]:
    return sorted([name for name in artifacts if kind_of(name) in kinds])


def needs_download(name: str) -> bool:
    """False for traces, videos, logs and telemetry, which are nearly all of a sweep's bytes."""
    return kind_of(name) not in _NEVER_READ


def is_result(name: str) -> bool:
    """Whether a run's results are incomplete once this artifact has expired."""
    return needs_download(name) or kind_of(name) is Kind.VIDEO_BUNDLE


def has_results(names: Iterable[str]) -> bool:
    """Upstream's whole test of whether a run can be reused, given its unexpired artifacts."""
    kinds = set(map(kind_of, names))
    has_rows = kinds & {Kind.AGGREGATE, Kind.EVAL_AGGREGATE, Kind.AGENTIC_JOB}
    return bool(has_rows) or kinds >= {Kind.VIDEO_MANIFEST, Kind.VIDEO_BUNDLE}


class Holdings:
    """The files of one run, which are all in memory at once."""

    def __init__(self) -> None:
        self.artifacts: dict[str, Files] = {}
        self._size = 0

    def add(self, name: str, files: Files) -> None:
        if files:
            self._size += sum(map(len, files.values()))
            self.refuse_overfull()
        self.artifacts[name] = files

    def refuse_overfull(self) -> None:
        refuse_oversized(self._size, limits.ZIP_UNPACKED_BYTES, "the sum of the run's result files")


def read_zip(name: str, archive: bytes | IO[bytes]) -> dict[str, bytes]:
    """The members that the rules read, in memory. A file has to be seekable."""
    file = io.BytesIO(archive) if isinstance(archive, bytes) else archive
    refuse_oversized(file.seek(0, io.SEEK_END), limits.ZIP_BYTES, f"artifact {name}")
    try:
        with zipfile.ZipFile(_BoundedListing(file, name)) as zipped:
            return _read_members(name, _members(zipped, name), zipped.open)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise Unreadable(f"artifact {name} is not a readable zip: {error}") from None


def read_folder(folder: Path) -> dict[str, Files]:
    """One subfolder per artifact, as `gh run download` leaves them, or one zip, as browsers do."""
    held = Holdings()
    try:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            stem = entry.name.removesuffix(".zip")
            if entry.is_dir():
                held.add(entry.name, _read_files(entry) if needs_download(entry.name) else {})
            elif stem != entry.name and entry.is_file() and stem not in held.artifacts:
                with Path(entry).open("rb") as file:
                    held.add(stem, read_zip(stem, file) if needs_download(stem) else {})
    except OSError as error:
        raise Unreadable(f"{error.filename} cannot be read: {error.strerror}") from None
    return held.artifacts


def _is_needed(artifact: str, member: str) -> bool:
    if not member.endswith(".json") or member.rpartition("/")[2].startswith("."):
        return False
    if kind_of(artifact) is Kind.EVAL_JOB:
        return member == EVAL_SETTINGS or (member.startswith("results") and "/" not in member)
    return needs_download(artifact)


def _read_members(
    artifact: str, members: Iterable[str], open_member: Callable[[str], IO[bytes]]
) -> dict[str, bytes]:
    files, kept = {}, 0
    for member in members:
        with open_member(member) as stream:
            files[member] = read_without_columns(stream, f"{artifact}/{member}")
        kept += len(files[member])
        refuse_oversized(kept, limits.ZIP_UNPACKED_BYTES, f"unpacked, {artifact}")
    return files


def _read_files(folder: os.DirEntry[str]) -> Files:
    members = [name for name in _walk(folder.path) if _is_needed(folder.name, name)]
    return _read_members(folder.name, members, lambda name: io.FileIO(f"{folder.path}/{name}"))


def _walk(folder: str, prefix: str = "") -> Iterator[str]:
    """`rglob` takes several times as long, and passes over a folder that it may not read."""
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_file():
            yield prefix + entry.name


def _members(zipped: zipfile.ZipFile, name: str) -> list[str]:
    if len(zipped.infolist()) > limits.ZIP_ENTRIES:
        raise _too_many_entries(name)
    members = [member for member in zipped.infolist() if _is_needed(name, member.filename)]
    sizes = {member.filename: member.file_size for member in members}
    if len(sizes) < len(members):
        raise zipfile.BadZipFile("two members have the same name")
    for member in members:
        # Only these methods, read in chunks, stop at the size that the member declared.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            how = "is compressed in a way that GitHub never uses"
            raise zipfile.BadZipFile(f"{member.filename} {how}")
    refuse_oversized(sum(sizes.values()), limits.ZIP_STREAMED_BYTES, f"unpacked, {name}")
    return list(sizes)


def _too_many_entries(name: str) -> Unreadable:
    return Unreadable(f"artifact {name} has more than the limit of {limits.ZIP_ENTRIES:,} entries")


class _BoundedListing:
    """zipfile takes the list of members in one read and parses all of it before we can count."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.file, self.artifact = file, name
        self.seek, self.tell = file.seek, file.tell

    def seekable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if size > limits.ZIP_ENTRIES * _LISTING_BYTES_PER_ENTRY:
            raise _too_many_entries(self.artifact)
        return self.file.read(size)
