"""The commits of the app's default branch, and the bugs that each of them has."""

from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha1
from typing import Literal

Bug = Literal[
    "fails", "skips-rows", "skips-some-rows", "drops-evals", "drops-traces", "zeroes-values"
]


@dataclass
class AppCommit:
    sha: str
    parent: str | None
    message: str
    at: datetime
    bugs: set[Bug]
    migrations: set[str] = field(default_factory=set)  # the files that a story has added


class AppCode:
    def __init__(self, now: datetime) -> None:
        self.head = AppCommit("a99" * 13 + "0", None, "Begin", now, set())
        self.commits = {self.head.sha: self.head}
        self.edits: dict[str, str] = {}  # files that differ from the usual ones, by path

    def commit(self, message: str, now: datetime) -> AppCommit:
        """Move the head to a new commit, which inherits the bugs of its parent."""
        parent = self.head
        sha = sha1(f"{parent.sha} {message}".encode(), usedforsecurity=False).hexdigest()
        self.head = self.commits[sha] = AppCommit(sha, parent.sha, message, now, set(parent.bugs))
        self.head.migrations |= parent.migrations
        return self.head
