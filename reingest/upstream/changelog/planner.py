"""What upstream's planner makes of a change to the changelog. It reads added lines, not entries."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import pygit2
from pygit2.enums import DiffOption

from reingest.documents.yaml import load_yaml
from reingest.errors import BadInput, Unreadable
from reingest.git.history import Commit
from reingest.text import count
from reingest.upstream.changelog.entries import read_changelog
from reingest.upstream.changelog_entry import (
    EVAL_OPTIONS,
    KNOWN_SCENARIOS,
    ORIGINAL_FIELDS,
    VIDEO,
    ChangelogEntry,
    is_list_of_text,
)
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import Fields, planned_jobs
from reingest.upstream.matrix.videos import scenarios_of, video_keys


@dataclass(frozen=True)
class ChangelogCheck:
    result: Literal["success", "failure", "unknown"]
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.result}: {self.reason}" if self.reason else self.result


def check_changelog(
    base: Commit, head: Commit, checkout: Commit, labels: frozenset[str] = frozenset()
) -> ChangelogCheck:
    """Judges what `head` adds to `base`, by the configs of `checkout`. Labels are in lower case."""
    try:
        entries = added_entries(base, head)
        _refuse_bad_combinations(entries, labels)
        configs = MasterConfigs.at(checkout)
        planned_jobs(configs, entries)
        for entry in entries:
            if not entry.is_retired:
                configs.resolve(*entry.keys)
                _refuse_unplanned_videos(configs, entry)
    except BadInput as fault:
        return ChangelogCheck("failure", str(fault))
    if doubts := ", ".join(dict.fromkeys(_doubts(entries))):
        return ChangelogCheck("unknown", f"only upstream's planner can judge {doubts}")
    return ChangelogCheck("success")


def added_entries(base: Commit, head: Commit) -> list[ChangelogEntry]:
    """Raises `Unreadable` for a change that the planner refuses."""
    return _checked(_listed(_added_lines(read_changelog(base), read_changelog(head))))


def _added_lines(before: bytes, after: bytes) -> bytes:
    if before.endswith(b"\n") and after.startswith(before):
        return after[len(before) :]
    patch = pygit2.Patch.create_from(before, after, flag=DiffOption.INDENT_HEURISTIC)
    lines = [line for hunk in patch.hunks for line in hunk.lines]
    if gone := [line for line in lines if line.origin == "-" and line.raw_content.strip()]:
        raise Unreadable(
            f"it lacks or edits {count(len(gone), 'line')} of the base branch's changelog, "
            f"from line {gone[0].old_lineno} on"
        )
    return b"".join(line.raw_content for line in lines if line.origin == "+")


def _listed(added: bytes) -> list[Fields]:
    listed = load_yaml(added, "what it adds to the changelog")
    if not (listed and isinstance(listed, list) and all(isinstance(e, dict) for e in listed)):
        raise Unreadable("the added lines are not a list of entries")
    return listed


def _checked(listed: list[Fields]) -> list[ChangelogEntry]:
    for entry in listed:
        for name in ("config-keys", "description"):
            if not is_list_of_text(entry.get(name)):
                raise Unreadable(f"an entry's {name} is not a list of text")
        if not isinstance(entry.get("pr-link", entry.get("pr_link")), str):
            raise Unreadable("an entry has no pr-link")
        if entry.get("scenario-type") is not None and not is_list_of_text(entry["scenario-type"]):
            raise Unreadable("an entry's scenario-type is not a list of text")
    return [ChangelogEntry(fields) for fields in listed]


def _refuse_bad_combinations(entries: list[ChangelogEntry], labels: frozenset[str]) -> None:
    if len({entry.is_append_only for entry in entries}) > 1:
        raise Unreadable("only some of its entries are append-only")
    for entry in entries:
        flags = entry.flags_without_evals
        evals = [name for name in EVAL_OPTIONS if name in {*entry.eval_options, *labels}]
        if flags and evals:
            raise Unreadable(f"{flags[0]} cannot be combined with {evals[0]}")


def _refuse_unplanned_videos(configs: MasterConfigs, entry: ChangelogEntry) -> None:
    for key in entry.keys:
        scenarios = scenarios_of(configs.get(key) or {})
        if VIDEO in scenarios and scenarios.isdisjoint(entry.scenarios):
            raise Unreadable(f"{key} makes videos, so the entry's scenario-type needs {VIDEO}")
    if entry.is_append_only and video_keys(configs, [entry]):
        raise Unreadable("an entry for videos cannot be append-only")


def _doubts(entries: list[ChangelogEntry]) -> Iterator[str]:
    """Upstream refuses a field that it does not know, and it learns new ones often."""
    for entry in entries:
        for name, value in entry.fields.items():
            if name not in ORIGINAL_FIELDS and (name, value) != ("append-only", False):
                yield str(name)
        yield from (s for s in entry.scenarios if s not in KNOWN_SCENARIOS)
