"""Cutting the changelog into entries, each parsed alone so that damage stays local."""

import codecs
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import pygit2

from reingest import limits
from reingest.documents.yaml import load_yaml
from reingest.errors import Unreadable
from reingest.git.history import Commit, entry_at
from reingest.limits import refuse_oversized
from reingest.upstream.changelog_entry import ChangelogEntry, is_list_of_text

PATHS = ("inferencex-e2e/perf-changelog.yaml", "perf-changelog.yaml")
FIRST_WORDS = b"- config-keys:"

_ENTRY_START = re.compile(rb"^(?:-\s|[ \t]*+- config-keys:)", re.MULTILINE)
_CONTENT = re.compile(rb"^[ \t]*+(?!#|---|\[\][ \t]*$)\S", re.MULTILINE)
_PULL_LINK = re.compile(r"https?://[^/]+/([^/]+/[^/]+)/pull/([0-9]{1,9})(?![0-9])")


@dataclass(frozen=True)
class FileEntry(ChangelogEntry):
    """An entry as the changelog has it, from `line` on. It is parsed on first use."""

    text: bytes
    line: int

    @property
    def location(self) -> str:
        return f"at line {self.line}"

    @cached_property
    def fields(self) -> Mapping[str, Any]:
        """Every field, known or not, as JSON can hold it. Raises `Unreadable` for damage."""
        name = f"the changelog entry {self.location}"
        refuse_other_encodings(self.text, name)
        match load_yaml(self.text + b"\n", name, literal=True):
            case [{"config-keys": keys} as fields] if is_list_of_text(keys):
                return _plain(fields, name)
        raise Unreadable(f"{name} is not one mapping with a list of config-keys")

    @property
    def link(self) -> tuple[str, int] | None:
        """The repository, in lower case, and the PR that `pr-link` names."""
        found = _PULL_LINK.match(self.pr_link or "")
        return (found[1].lower(), int(found[2])) if found else None

    def links_to(self, pr: int | None) -> bool:
        return self.link is not None and self.link[1] == pr


def split(changelog: bytes, first_line: int = 1) -> list[FileEntry]:
    """An entry starts at each item of the outer list, and at `- config-keys:` at any indent."""
    refuse_oversized(len(changelog), limits.YAML_BYTES, "the changelog")
    text = changelog.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    most = limits.CHANGELOG_ENTRIES
    starts = [match.start() for match in islice(_ENTRY_START.finditer(text), most + 1)]
    if len(starts) > most:
        raise Unreadable(f"the changelog has more than the limit of {most:,} entries")
    preamble = text[: starts[0]] if starts else text
    # Anything but comments before the first entry is damage, and must not pass unseen.
    entries = [FileEntry(preamble.strip(), first_line)] if _CONTENT.search(preamble) else []
    line = first_line + preamble.count(b"\n")
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        entries.append(FileEntry(text[start:end].strip(), line))
        line += text.count(b"\n", start, end)
    return entries


def refuse_other_encodings(text: bytes, name: str) -> None:
    """Upstream reads UTF-8 alone, and git takes UTF-16, with its NULs, for binary."""
    if b"\0" in text or text.decode(errors="ignore").encode() != text:
        raise Unreadable(f"{name} is not UTF-8 text, which upstream requires")


def _plain(fields: Mapping[Any, Any], name: str) -> Mapping[str, Any]:
    try:
        is_plain = json.loads(json.dumps(fields, allow_nan=False)) == fields
    except (TypeError, ValueError):
        is_plain = False
    if not is_plain:
        raise Unreadable(f"{name} holds a date or another special value; put it in quotes")
    if fields.get("scenario-type") is not None and not is_list_of_text(fields["scenario-type"]):
        raise Unreadable(f"{name} has a scenario-type that is not a list of names")
    return fields


def changelog_path(commit: Commit) -> str | None:
    return next((path for path in PATHS if entry_at(commit, path) is not None), None)


def changelog_id(commit: Commit | None) -> str | None:
    """Equal for two commits exactly when their changelogs are, and costs no read."""
    found = commit and [entry_at(commit, path) for path in PATHS]
    return " ".join(str(entry.id) for entry in found or () if entry is not None) or None


def read_changelog(commit: Commit | None) -> bytes:
    path = commit and changelog_path(commit)
    found = entry_at(commit, path) if commit and path else None
    return _unpacked(found) if isinstance(found, pygit2.Blob) else b""


@lru_cache(maxsize=2)  # one merge's changelog is the one that the next starts from
def _unpacked(changelog: pygit2.Blob) -> bytes:
    return changelog.data
