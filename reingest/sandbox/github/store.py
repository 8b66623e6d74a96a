"""The bare repository behind the sandbox."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

import pygit2
from pygit2.enums import FileMode, SortMode

from reingest.sandbox.github.model import MAIN

Files = Mapping[str, str | bytes | None]  # None deletes

CONFIG = """\
[core]
  fsync = none
  alternateRefsPrefixes = refs/none
[receive]
  autogc = false
  denyNonFastForwards = true
  hideRefs = refs/pull
[uploadpack]
  allowAnySHA1InWant = true
"""


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.repo = pygit2.init_repository(path, bare=True, initial_head=MAIN)
        with (path / "config").open("a") as config:
            config.write(CONFIG)

    def borrow(self, objects: Path) -> None:
        """Read another repository's objects where they lie."""
        (self.path / "objects/info/alternates").write_text(f"{objects}\n")
        self.repo = pygit2.Repository(self.path)

    @property
    def main(self) -> str:
        return str(self.repo.references[f"refs/heads/{MAIN}"].target)

    def branch(self, name: str) -> str | None:
        ref = f"refs/heads/{name}"
        found = pygit2.reference_is_valid_name(ref) and self.repo.references.get(ref)
        return str(found.target) if found else None

    def point(self, ref: str, sha: str) -> None:
        self.repo.references.create(ref, sha, force=True)

    def resolve(self, revision: str) -> str | None:
        try:
            return str(self.repo.revparse_single(revision).peel(pygit2.Commit).id)
        except (KeyError, ValueError, pygit2.GitError):
            return None

    def get(self, sha: str) -> pygit2.Commit:
        return self.repo[sha].peel(pygit2.Commit)

    def tree(self, sha: str) -> pygit2.Tree:
        """Here and below, `sha` may name a commit or a tree."""
        return self.repo[sha].peel(pygit2.Tree)

    def entry(self, sha: str, path: str) -> pygit2.Object | None:
        try:
            return self.tree(sha)[path]
        except KeyError:
            return None

    def read(self, sha: str, path: str) -> bytes | None:
        entry = self.entry(sha, path)
        return entry.data if isinstance(entry, pygit2.Blob) else None

    def differs(self, old: str, new: str, path: str) -> bool:
        before, after = self.entry(old, path), self.entry(new, path)
        return (before is not None and before.id) != (after is not None and after.id)

    def list_changed_paths(self, old: str, new: str) -> list[str]:
        return [delta.new_file.path for delta in self.tree(old).diff_to_tree(self.tree(new)).deltas]

    def merge_base(self, one: str, other: str) -> str:
        return str(self.repo.merge_base(one, other))

    def contains(self, tip: str, sha: str) -> bool:
        return self.merge_base(tip, sha) == sha

    def between(self, base: str, head: str) -> list[str]:
        walker = self.repo.walk(head, SortMode.TOPOLOGICAL | SortMode.TIME | SortMode.REVERSE)
        walker.hide(base)
        return [str(commit.id) for commit in walker]

    def merged_tree(self, base: str, head: str, ours: Files | None = None) -> str | None:
        """None on a conflict. The files in `ours` are resolved to that content."""
        fork = self.merge_base(base, head)
        if fork == base:
            return self.edit(head, ours or {})
        ancestor, left, right = (self.edit(sha, ours or {}) for sha in (fork, base, head))
        index = self.repo.merge_trees(ancestor, left, right)
        return None if index.conflicts else str(index.write_tree(self.repo))

    def edit(self, sha: str | None, files: Files) -> str:
        tree = self.tree(sha) if sha else None
        return str(tree.id if tree and not files else self._write_tree(tree, files))

    def commit(
        self, tree: str, parents: Sequence[str], message: str, login: str, at: datetime
    ) -> str:
        who = pygit2.Signature(login, f"{login}@users.noreply.github.com", int(at.timestamp()), 0)
        return str(self.repo.create_commit(None, who, who, message, tree, list(parents)))

    def _write_tree(self, tree: pygit2.Tree | None, files: Files) -> pygit2.Oid:
        builder = self.repo.TreeBuilder(tree) if tree else self.repo.TreeBuilder()
        folders: dict[str, dict[str, str | bytes | None]] = {}
        for path, content in files.items():
            name, _, rest = path.partition("/")
            if rest:
                folders.setdefault(name, {})[rest] = content
            elif content is not None:
                data = content.encode() if isinstance(content, str) else content
                builder.insert(name, self.repo.create_blob(data), FileMode.BLOB)
            elif tree and name in tree:
                builder.remove(name)
        for name, inside in folders.items():
            folder = tree[name].peel(pygit2.Tree) if tree and name in tree else None
            builder.insert(name, self._write_tree(folder, inside), FileMode.TREE)
        return builder.write()
