"""Commits built in memory, over the objects of a repository on disk."""

from collections.abc import Iterator, Sequence

import pygit2
from pygit2.enums import FileMode

from reingest.git.history import Commit, History

# Above libgit2's own backends, so that every write comes here.
_PRIORITY = 100


class Drafts:
    def __init__(self, history: History, author: pygit2.Signature) -> None:
        self.repo = pygit2.Repository(history.repo.path)
        self._objects = _MemoryBackend()
        self.repo.odb.add_backend(self._objects, _PRIORITY)
        self._author = author

    def commit(self, message: str, tree: pygit2.Oid, parents: Sequence[Commit]) -> Commit:
        ids = [parent.id for parent in parents]
        made = self.repo.create_commit(None, self._author, self._author, message, tree, ids)
        return self.repo[made].peel(Commit)

    def tree_with(self, commit: Commit, path: str, content: bytes) -> pygit2.Oid:
        """Returns the commit's tree with one file written, in a folder that exists."""
        tree = self.repo[commit.tree_id].peel(pygit2.Tree)
        return self._replace(tree, path.split("/"), self.repo.create_blob(content))

    def _replace(self, tree: pygit2.Tree, path: list[str], blob: pygit2.Oid) -> pygit2.Oid:
        name, *rest = path
        replacement = self._replace(tree[name].peel(pygit2.Tree), rest, blob) if rest else blob
        mode = FileMode(tree[name].filemode) if name in tree else FileMode.BLOB
        builder = self.repo.TreeBuilder(tree)
        builder.insert(name, replacement, mode)
        return builder.write()


class _MemoryBackend(pygit2.OdbBackend):
    def __init__(self) -> None:
        super().__init__()
        self._objects: dict[pygit2.Oid, tuple[int, bytes]] = {}

    def write_cb(self, oid: pygit2.Oid, data: bytes, kind: int) -> None:
        self._objects[oid] = kind, data

    def read_cb(self, oid: pygit2.Oid) -> tuple[int, bytes]:
        return self._objects[oid]

    def read_header_cb(self, oid: pygit2.Oid) -> tuple[int, int]:
        kind, data = self._objects[oid]
        return kind, len(data)

    def exists_cb(self, oid: pygit2.Oid) -> bool:
        return oid in self._objects

    def refresh_cb(self) -> None:
        """There is nothing to read again."""

    def __iter__(self) -> Iterator[pygit2.Oid]:
        return iter(self._objects)
