"""A commit's files by path, in a form that can also hold a merge that was never committed."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pygit2
from pygit2.enums import FileMode

from reingest import limits
from reingest.errors import Unreadable
from reingest.git.history import Commit
from reingest.upstream.matrix.configs import find_layout

_LINK_HOPS = 40  # where Linux gives up too


@dataclass(frozen=True)
class File:
    id: pygit2.Oid
    mode: int
    content: pygit2.Object | bytes = field(compare=False)

    @classmethod
    def holding(cls, text: str, mode: int) -> "File":
        data = text.encode(errors="surrogateescape")
        return cls(pygit2.hash(data), mode, data)

    @property
    def data(self) -> bytes:
        """A submodule, or a file too large to compare, stands for itself by its id."""
        if isinstance(self.content, bytes):
            return self.content
        try:
            if isinstance(self.content, pygit2.Blob) and self.content.size <= limits.DIFFED_BYTES:
                return self.content.data
        except (KeyError, pygit2.GitError):
            raise Unreadable(f"the clone lacks the file {self.id}; it may be partial") from None
        return f"object {self.id}\n".encode()

    @property
    def text(self) -> str:
        return self.data.decode(errors="surrogateescape")

    @property
    def is_link(self) -> bool:
        return self.mode == FileMode.LINK


@dataclass(frozen=True, eq=False)
class Tree:
    files: Mapping[str, File]
    root: str
    """What the benchmark project's paths start with. It is empty in the root layout."""
    config_folder: str

    @classmethod
    def at(cls, commit: Commit) -> "Tree":
        return cls(dict(_walk(commit.tree, "")), *find_layout(commit))

    def differing(self, other: "Tree") -> list[str]:
        ours, theirs = self.files, other.files
        return sorted(p for p in ours.keys() | theirs.keys() if ours.get(p) != theirs.get(p))

    def named(self, name: str) -> list[str]:
        """Every path with this base name."""
        return self._by_name.get(name, [])

    def trail(self, path: str) -> list[str]:
        """The symlinks on the way to a file, then the file. Empty when there is no such file."""
        if not f"{path}/".startswith(self._link_prefixes):
            return [path] if path in self.files else []
        links: list[str] = []
        while len(links) < _LINK_HOPS:
            link = next((p for p in self._links if f"{path}/".startswith(f"{p}/")), None)
            if link is None:
                return [*links, path] if path in self.files else []
            links.append(link)
            target = posixpath.join(posixpath.dirname(link), self.files[link].text)
            path = posixpath.normpath(target + path.removeprefix(link))
        return []

    def open(self, path: str) -> File | None:
        """The file that a job would read at this path."""
        trail = self.trail(path)
        return self.files[trail[-1]] if trail else None

    @cached_property
    def _links(self) -> list[str]:
        return [path for path, file in self.files.items() if file.is_link]

    @cached_property
    def _link_prefixes(self) -> tuple[str, ...]:
        return tuple(f"{link}/" for link in self._links)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for path in sorted(self.files):
            paths.setdefault(path.rpartition("/")[2], []).append(path)
        return paths


def closest(path: str, candidates: list[str]) -> list[str]:
    """The candidates that share the most trailing parts with a path."""
    wanted = path.split("/")[::-1]

    def shared(candidate: str) -> int:
        parts = zip(wanted, candidate.split("/")[::-1], strict=False)
        matches = [ours == theirs for ours, theirs in parts]
        return [*matches, False].index(False)

    most = max(map(shared, candidates), default=0)
    return [candidate for candidate in candidates if shared(candidate) == most]


def _walk(tree: pygit2.Tree, prefix: str) -> Iterator[tuple[str, File]]:
    if prefix.count("/") > limits.NESTING_DEPTH:
        raise Unreadable(f"folders nest deeper than the limit of {limits.NESTING_DEPTH} levels")
    for entry in tree:
        path = prefix + (entry.raw_name or b"").decode(errors="backslashreplace")
        if isinstance(entry, pygit2.Tree):
            yield from _walk(entry, f"{path}/")
        else:
            yield path, File(entry.id, entry.filemode, entry)
