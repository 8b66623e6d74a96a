"""What takes whole changelogs to work out, kept on disk. A scan needs hundreds of scopes."""

import hashlib
import json
from functools import cache
from pathlib import Path

from reingest.cache import DiskCache
from reingest.git.history import Commit
from reingest.upstream import changelog_entry
from reingest.upstream.changelog.append import damage
from reingest.upstream.changelog.entries import FileEntry, changelog_id, read_changelog
from reingest.upstream.changelog.scope import Scope, read_scope


def cached_scope(kept: DiskCache, merge: Commit, pr: int | None) -> Scope:
    key = f"scope {_rules_digest()} {merge.id} {pr}"
    if stored := kept.get(key):
        verdict, entries, reason, removed = json.loads(stored)
        return Scope(verdict, _restored(entries), reason, _restored(removed))
    scope = read_scope(merge, pr)
    parts = [scope.verdict, _plain(scope.entries), scope.reason, _plain(scope.removed)]
    kept.put(key, json.dumps(parts).encode())
    return scope


def cached_damage(kept: DiskCache, commit: Commit) -> str | None:
    """Says why nothing can be added to the commit's changelog."""
    key = f"sound {_rules_digest()} {changelog_id(commit)}"
    if kept.get(key):
        return None
    if (broken := damage(read_changelog(commit))) is None:
        kept.put(key, b"yes")
    return broken


@cache
def _rules_digest() -> str:
    """Hashes this package's code, so that an upgrade makes the cached answers stale."""
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(changelog_entry.__file__)]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()


def _plain(entries: tuple[FileEntry, ...]) -> list[tuple[str, int]]:
    return [(entry.text.decode(), entry.line) for entry in entries]


def _restored(entries: list[tuple[str, int]]) -> tuple[FileEntry, ...]:
    return tuple(FileEntry(text.encode(), line) for text, line in entries)
