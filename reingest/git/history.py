"""Reading commits and files from a repository on disk."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import pygit2

from reingest.errors import BadInput

Commit = pygit2.Commit


class History:
    def __init__(self, repo: pygit2.Repository) -> None:
        self.repo = repo

    @classmethod
    def open(cls, path: Path) -> "History":
        try:
            return cls(pygit2.Repository(path))
        except pygit2.GitError:
            raise BadInput(f"{path} is not a git repository") from None

    def find(self, revision: str) -> Commit | None:
        try:
            return self.repo.revparse_single(revision.strip()).peel(Commit)
        except (KeyError, ValueError, pygit2.GitError):
            return None

    def commit(self, revision: str) -> Commit:
        commit = self.find(revision)
        if commit is None:
            raise BadInput(f"{revision} names no commit in {self.repo.path}; fetch it first")
        return commit

    def contains(self, tip: str, ancestor: str) -> bool:
        """Whether `ancestor` is `tip` or comes before it."""
        commit, head = self.find(ancestor), self.commit(tip)
        return commit is not None and (
            commit.id == head.id or self.repo.descendant_of(head.id, commit.id)
        )

    def first_parents(self, tip: str) -> Iterator[Commit]:
        """The commits of a branch as its merges made them, newest first."""
        commit: Commit | None = self.commit(tip)
        while commit is not None:
            yield commit
            commit = first_parent(commit)

    def commits_between(self, base: str, tip: str) -> list[Commit]:
        """What a pull request of `tip` into `base` lists."""
        walker = self.repo.walk(self.commit(tip).id)
        walker.hide(self.commit(base).id)
        return list(walker)


def first_parent(commit: Commit) -> Commit | None:
    return commit.parents[0] if commit.parent_ids else None


def committed_at(commit: Commit) -> datetime:
    return datetime.fromtimestamp(commit.commit_time, UTC)


def entry_at(commit: Commit, path: str) -> pygit2.Object | None:
    """The file, folder or submodule at a path. Its `id` is known without reading it."""
    try:
        return commit.tree[path]
    except KeyError:
        return None


def read_file(commit: Commit, path: str) -> bytes | None:
    entry = entry_at(commit, path)
    return entry.data if isinstance(entry, pygit2.Blob) else None
