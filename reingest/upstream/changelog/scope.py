"""Which entries a merge meant to add.

Real merges insert in the middle, fix old entries on the way and carry wrong links, so neither
the file's tail, nor the diff's added lines, nor `pr-link` tells. Entries are cancelled against
the parent's instead, and what is left is new.
"""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from reingest.errors import Unreadable
from reingest.git.history import Commit, first_parent
from reingest.upstream.changelog.entries import (
    FIRST_WORDS,
    FileEntry,
    changelog_id,
    read_changelog,
    split,
)

_PR_IN_SUBJECT = re.compile(r"^Merge pull request #([0-9]{1,9})\b|.*\(#([0-9]{1,9})\)")


@dataclass(frozen=True)
class Scope:
    verdict: Literal["entries", "nothing", "ambiguous"]
    entries: tuple[FileEntry, ...] = ()
    reason: str = ""
    removed: tuple[FileEntry, ...] = ()


def subject(commit: Commit) -> str:
    return commit.message.partition("\n")[0]


def pr_in_subject(commit: Commit) -> int | None:
    found = _PR_IN_SUBJECT.match(subject(commit))
    return int(found[1] or found[2]) if found else None


def read_scope(merge: Commit, pr: int | None = None) -> Scope:
    return scope_between(first_parent(merge), merge, pr or pr_in_subject(merge))


def scope_between(before: Commit | None, after: Commit, pr: int | None) -> Scope:
    if changelog_id(before) == changelog_id(after):
        return Scope("nothing", reason="the changelog is untouched")
    return compare(read_changelog(before), read_changelog(after), pr)


def compare(before: bytes, after: bytes, pr: int | None) -> Scope:
    try:
        old, new = _differing(before, after)
        for entry in (*new, *old):
            _ = entry.fields
    except Unreadable as damage:
        return Scope("ambiguous", reason=str(damage))
    _cancel(old, new, lambda entry: entry.fields)
    relinked = _cancel(old, new, lambda entry: entry.content)
    # An edit of an old entry keeps its PR, and its keys or its description.
    _cancel(old, new, lambda entry: entry.link and [entry.link[1], entry.keys])
    _cancel(old, new, lambda entry: entry.link and [entry.link[1], entry.fields.get("description")])
    if new and old and not any(entry.links_to(pr) for entry in new):
        return Scope("ambiguous", reason="old entries vanished, and no new one links to this PR")
    if new:
        return Scope("entries", tuple(new), removed=tuple(old))
    if any(now.links_to(pr) and not was.links_to(pr) for was, now in relinked):
        return Scope("ambiguous", reason="nothing is new, but an old entry now links to this PR")
    return Scope("nothing", reason="no entry was added", removed=tuple(old))


def _differing(before: bytes, after: bytes) -> tuple[list[FileEntry], list[FileEntry]]:
    """Returns the entries of each side that the other lacks byte for byte. Nothing is parsed."""
    shared = _shared_entries_end(before, after)
    line = before.count(b"\n", 0, shared) + 1
    old, new = split(before[shared:], line), split(after[shared:], line)
    return _without(old, new), _without(new, old)


def _shared_entries_end(before: bytes, after: bytes) -> int:
    """Finds an offset up to which both files have the same entries, so those can be skipped."""
    tail = 4096
    while tail < len(before):
        start = before.rfind(b"\n" + FIRST_WORDS, 0, len(before) - tail) + 1
        if after.startswith(before[: start + len(FIRST_WORDS)]):
            return start
        tail *= 4
    return 0


def _without(entries: list[FileEntry], others: list[FileEntry]) -> list[FileEntry]:
    unmatched = Counter(other.text for other in others)
    left = []
    for entry in entries:
        unmatched[entry.text] -= 1
        if unmatched[entry.text] < 0:
            left.append(entry)
    return left


def _cancel(
    old: list[FileEntry], new: list[FileEntry], likeness: Callable[[FileEntry], object]
) -> list[tuple[FileEntry, FileEntry]]:
    """Takes pairs of one likeness out of both lists, earliest first. None matches nothing."""
    if not old:
        return []
    waiting: dict[str, deque[FileEntry]] = defaultdict(deque)
    for was in old:
        if (mark := likeness(was)) is not None:
            waiting[json.dumps(mark, sort_keys=True)].append(was)
    pairs = []
    for now in new:
        if alike := waiting.get(json.dumps(likeness(now), sort_keys=True)):
            pairs.append((alike.popleft(), now))
    gone, came = {was for was, _ in pairs}, {now for _, now in pairs}
    old[:] = [was for was in old if was not in gone]
    new[:] = [now for now in new if now not in came]
    return pairs
