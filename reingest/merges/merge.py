"""A merge, and whether it repeats, recovers or reverts an earlier one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from reingest.cache import DiskCache
from reingest.git.history import Commit, first_parent
from reingest.upstream.changelog.cached import cached_scope
from reingest.upstream.changelog.entries import PATHS, FileEntry
from reingest.upstream.changelog.scope import (
    Scope,
    pr_in_subject,
    read_scope,
    scope_between,
    subject,
)

_RECOVERY_TITLE = re.compile(r"(?i)\brecover PR #?(\d{1,9})\b")
_REVERT_TITLE = re.compile(r"(?i)^(?:\[[^\]]*\]\s*|\w+(?:\([^()]*\))?: )*revert")
# What a quoted title mentions is not reverted with it. Only the number at its end is its own.
_QUOTED_TITLE = re.compile(r'".*?(\(#\d+\))?"(?=[^"]*$)')
_SEPARATOR = r"(?:,? (?:and|&|\+) |, ?|/)"
_PR = r"(?:PRs? #?|#)\d+\b"
_PR_LIST = rf"{_PR}(?:{_SEPARATOR}{_PR})*"
# The PRs that are the object of the verb: directly, after "changes", or in parentheses. After a
# preposition ("the logging added in #1") a PR only locates what is reverted.
_REVERTED_IN_TITLE = re.compile(
    rf"(?i)revert(?:s|ed|ing)?(?:\([^()]*\))?:? "
    rf"(?:(?:(?!\b(?:in|of|from|to|for|by|since|after|before)\b)[^#:;,])*?"
    rf"(?:\b(?:changes|updates|commits) |\())??({_PR_LIST})(?!')"
)
_PARTIAL_REVERT = re.compile(r"(?i)\bpart(?:ly|ial|ially)?\b")
_REVERTED_IN_BODY = re.compile(rf"(?m)^Reverts ([\w./-]*#\d+(?:{_SEPARATOR}[\w./-]*#\d+)*)")
_REVERTED_COMMITS = re.compile(r"reverts commits? ((?:[0-9a-f]{40}(?:[\s,]|and|commit)*)+)")


@dataclass(frozen=True)
class Merge:
    """A commit on the base branch, or the last of those that a rebase merge put there."""

    commit: Commit
    pr: int | None
    cache: DiskCache | None = field(default=None, compare=False)  # for one merge among many
    rebased_onto: Commit | None = None

    @classmethod
    def of(cls, commit: Commit, cache: DiskCache | None = None) -> "Merge":
        return cls(commit, pr_in_subject(commit), cache)

    @property
    def sha(self) -> str:
        return str(self.commit.id)

    @property
    def name(self) -> str:
        return f"PR {self.pr}" if self.pr else f"commit {self.sha[:10]}"

    @property
    def base(self) -> Commit | None:
        """The branch as it was before."""
        return self.rebased_onto or first_parent(self.commit)

    @cached_property
    def changelog(self) -> Scope:
        if self.rebased_onto:
            return scope_between(self.base, self.commit, self.pr)
        if self.cache:
            return cached_scope(self.cache, self.commit, self.pr)
        return read_scope(self.commit, self.pr)

    @cached_property
    def known_as(self) -> int | None:
        """The PR that people name it by: its own or, if it has none, the one that it links to."""
        if self.pr:
            return self.pr
        linked = {entry.link[1] for entry in self.changelog.entries if entry.link}
        return linked.pop() if len(linked) == 1 else None

    @cached_property
    def is_revert(self) -> bool:
        return _REVERT_TITLE.match(subject(self.commit)) is not None

    @cached_property
    def says_it_recovers(self) -> int | None:
        return None if self.is_revert else pr_named_as_recovered(subject(self.commit))

    @cached_property
    def changes_code(self) -> bool:
        deltas = self.base.tree.diff_to_tree(self.commit.tree).deltas if self.base else ()
        paths = (delta.new_file.path for delta in deltas)
        return not all(path.endswith(".md") or path in PATHS for path in paths)

    def recovers(self, original: "Merge") -> bool:
        """An attempt, by anyone. Only rows on the dashboard show that it worked."""
        if self.says_it_recovers and self.says_it_recovers == original.known_as:
            return True
        repeats_all = 0 < len(self.repeats(original)) == len(_live(original))
        # With other changes it is new work in old words, unless it undoes a revert.
        return repeats_all and (self.is_revert or not self.changes_code)

    def repeats(self, original: "Merge") -> list[str]:
        """The first key of each of the original's entries that this merge adds again."""
        added = [entry.content for entry in self.changelog.entries]
        return [entry.keys[0] for entry in _live(original) if added and entry.content in added]

    def only_copies(self, entries: Iterable[FileEntry]) -> bool:
        """By their keys alone, since a recovery may reword, split or join the entries."""
        keys = {key for entry in entries for key in entry.keys}
        return all(keys.issuperset(entry.keys) for entry in self.changelog.entries)

    def reverts(self, other: "Merge") -> bool:
        """Whether this merge states that it reverts all of `other`, or removes an entry of it."""
        is_stated = not self._fully_reverted.isdisjoint({other.sha, str(other.pr)})
        return self.is_revert and (is_stated or self.removes(other))

    def may_revert(self, other: "Merge") -> bool:
        """A revert that names the other merge may undo all of it, a part, or a fix to it."""
        return not self.named_as_reverted.isdisjoint({other.sha, str(other.pr)})

    @cached_property
    def named_as_reverted(self) -> frozenset[str]:
        """The SHAs and the PR numbers that this merge names, if it is a revert."""
        if not self.is_revert:
            return frozenset()
        title = self._own_title
        pr_numbers = re.findall(r"#(\d+)", title) + re.findall(r"PR (\d+)", title.split(" / ")[0])
        return self._fully_reverted.union(pr_numbers)

    @cached_property
    def _fully_reverted(self) -> frozenset[str]:
        """The SHAs and the PR numbers that the commit message gives as the object of "revert"."""
        message, title = self.commit.message, self._own_title
        pr_lists = re.findall(r'\((#\d+)\)"(?=[^"]*$)', subject(self.commit))
        pr_lists += _REVERTED_IN_BODY.findall(message)
        if not _PARTIAL_REVERT.search(title):
            pr_lists += _REVERTED_IN_TITLE.findall(title)
        pr_numbers = re.findall(r"(?i)(?:#|PRs? )(\d+)", " ".join(pr_lists))
        shas = re.findall(r"[0-9a-f]{40}", " ".join(_REVERTED_COMMITS.findall(message)))
        return frozenset(pr_numbers + shas)

    @cached_property
    def _own_title(self) -> str:
        """The subject without a quoted title's text, and without the PR that a recovery names."""
        return _RECOVERY_TITLE.sub("", _QUOTED_TITLE.sub(r"\1", subject(self.commit)))

    def removes(self, other: "Merge") -> bool:
        removed = [entry.fields for entry in self.changelog.removed]
        return any(entry.fields in removed for entry in _live(other))


def pr_named_as_recovered(title: str) -> int | None:
    found = _RECOVERY_TITLE.search(title)
    return int(found[1]) if found else None


def _live(merge: Merge) -> list[FileEntry]:
    return [entry for entry in merge.changelog.entries if not entry.is_retired]
