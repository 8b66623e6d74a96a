"""Adding copies of entries to the changelog, without touching a byte of what is there."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import yaml

from reingest.documents.yaml import load_yaml, measure_yaml
from reingest.errors import Unreadable
from reingest.git.history import Commit
from reingest.upstream.changelog.entries import (
    FIRST_WORDS,
    FileEntry,
    changelog_path,
    read_changelog,
    refuse_other_encodings,
)

_LINK_LINE = re.compile(rb"^(  pr[-_]link:).*$", re.MULTILINE)
# By upstream, and by `git diff --check`, which takes the last for a merge conflict.
_FORBIDDEN = re.compile(rb"[\r\t\0]|\xc2\x85|\xe2\x80[\xa8\xa9]|\n[<=>|]{7}")
_PIECE = re.compile(rb"(?s).{1,65536}.*?(?:\n(?=- config-keys:)|\Z)")
_REACHES_OTHER_ENTRIES = re.compile(rb"&(?<!\w&)[\w-]|%TAG")  # an anchor, or a directive


def file_with_copies(base: Commit, entries: Sequence[FileEntry], link: str) -> tuple[str, bytes]:
    """Returns the path and bytes of the file in which the PR at `link` repeats the entries."""
    return changelog_path(base) or "", append(read_changelog(base), entries, link)


def append(changelog: bytes, entries: Iterable[FileEntry], link: str) -> bytes:
    gap = b"" if changelog.endswith(b"\n\n") else b"\n"
    return changelog + gap + b"\n\n".join(relinked(entry, link) for entry in entries) + b"\n"


def relinked(entry: FileEntry, link: str) -> bytes:
    """Copies an entry with a new link.

    It keeps the author's own lines where upstream takes them.
    """
    lines = [line.rstrip() for line in entry.text.splitlines()]
    while not lines[-1] or lines[-1].lstrip().startswith(b"#"):
        lines.pop()  # a comment after an entry introduces the next one
    copy = _LINK_LINE.sub(lambda _: b"  pr-link: " + link.encode(), b"\n".join(lines))
    wanted = dict(entry.with_link(link).fields)
    return copy if _can_stand(copy, wanted) else _written_afresh(wanted)


def misfit(entry: FileEntry) -> str | None:
    """Says why upstream would refuse a copy.

    Unknown fields pass, since its schema keeps growing.
    """
    if entry.description is None:
        return f"the description of the entry {entry.location} is not a list of text"
    return None


def damage(changelog: bytes) -> str | None:
    """Says why upstream would refuse any append to this changelog, if it would."""
    try:
        refuse_other_encodings(changelog, "it")
        is_list = _takes_an_entry_in_pieces(changelog) or _takes_an_entry(changelog)
    except Unreadable as error:
        return str(error)
    if not changelog.endswith(b"\n"):
        last_line = changelog.count(b"\n") + 1
        return f"line {last_line} does not end with a newline, so an append would edit it"
    return None if is_list else "it is not a list of entries"


def _takes_an_entry(text: bytes) -> bool:
    """Whether an entry can follow the text. An indented list, or one in brackets, takes none."""
    return isinstance(load_yaml(text + b"\n- config-keys: []\n", "it"), list)


def _takes_an_entry_in_pieces(changelog: bytes) -> bool:
    """Asks the same piece by piece, to save memory. False means that the whole must be parsed."""
    if _REACHES_OTHER_ENTRIES.search(changelog):
        return False
    try:
        measure_yaml(changelog, "it")
        return all(_takes_an_entry(piece[0]) for piece in _PIECE.finditer(changelog))
    except Unreadable:
        return False


def _can_stand(copy: bytes, wanted: dict[str, Any]) -> bool:
    """Whether the copy can be used as written. It is read twice over, so that an anchor clashes."""
    if not copy.startswith(FIRST_WORDS) or _FORBIDDEN.search(copy):
        return False
    try:
        return bool(load_yaml(copy + b"\n\n" + copy + b"\n", "it", literal=True) == [wanted] * 2)
    except Unreadable:
        return False


def _written_afresh(fields: dict[str, Any]) -> bytes:
    text = yaml.dump([fields], Dumper=_HouseStyle, sort_keys=False, allow_unicode=True, width=2**30)
    return text.encode().rstrip(b"\n")


class _HouseStyle(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        # Double quotes spell out line breaks and tabs, which the changelog may not hold.
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')
