"""Differences between lists of lines, and main's edits replayed onto a pull request's."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import pygit2
from pygit2.enums import DiffOption

from reingest.drift.meaning import Lines


@dataclass(frozen=True, order=True)
class Edit:
    start: int
    removed: Lines
    added: Lines

    @property
    def end(self) -> int:
        return self.start + len(self.removed)

    @property
    def signed(self) -> Lines:
        return (*(f"-{line}" for line in self.removed), *(f"+{line}" for line in self.added))


@dataclass(frozen=True)
class Replayed:
    lines: Lines
    contested: bool
    """The two sides conflicted, and the head is not explained by either. `lines` then has the
    pull request's side of each conflict."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def edits(old: Lines, new: Lines) -> list[Edit]:
    before, after = ("\n".join([*side, ""]).encode(errors="surrogateescape") for side in (old, new))
    patch = pygit2.Patch.create_from(before, after, flag=DiffOption.FORCE_TEXT, context_lines=0)
    found = []
    for hunk in patch.hunks:
        # A hunk counts from 1, but a side with no lines names the line before it.
        start, new_start = hunk.old_start - bool(hunk.old_lines), hunk.new_start - 1
        added = new[new_start : new_start + hunk.new_lines]
        found.append(Edit(start, old[start : start + hunk.old_lines], added))
    return found


def replay(
    old_main: Lines, source: Lines, new_main: Lines, head: Lines, *, strict: bool
) -> Replayed:
    """What `head` would be, had the pull request made no edit of its own after `source`.

    A conflict was resolved faithfully if all that it brought in is main's side of it. `strict`
    also asks that the pull request's patch came through unchanged.
    """
    own = edits(old_main, source)
    mains = sorted(set(edits(old_main, new_main)) - set(own))
    conflicting = {edit for edit in mains if _touches(edit, own)}
    merged = _apply(old_main, sorted([*own, *(e for e in mains if e not in conflicting)]))
    if not conflicting or merged == head:
        return Replayed(merged, contested=False)
    faithful = _tally(edits(merged, head)) <= _tally(conflicting) and (
        not strict or _tally(own) == _tally(edits(new_main, head))
    )
    return Replayed(head if faithful else merged, contested=not faithful)


def _touches(edit: Edit, others: list[Edit]) -> bool:
    nearest = bisect_left(others, edit.start, key=lambda other: other.end)
    return nearest < len(others) and others[nearest].start <= edit.end


def _apply(lines: Lines, changes: list[Edit]) -> Lines:
    result: list[str] = []
    position = 0
    for edit in changes:
        result += (*lines[position : edit.start], *edit.added)
        position = edit.end
    return (*result, *lines[position:])


def _tally(changes: Iterable[Edit]) -> Counter[str]:
    return Counter(line for edit in changes for line in edit.signed)
