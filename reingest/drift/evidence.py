"""Differences as evidence. It has no line numbers or commits, so that main moving on leaves it,
and a waiver of it, as it was."""

from collections.abc import Iterable
from hashlib import sha256

from reingest.drift.lines import edits
from reingest.drift.meaning import Lines
from reingest.text import count, printable
from reingest.upstream.matrix.jobs import Fields, Point

ITEMS_SHOWN = 8
LINES_PER_ITEM = 25
LINE_WIDTH = 160
_CONTEXT = 1


def hunk(old: Lines, new: Lines) -> str:
    shown: list[str] = []
    position = 0
    for edit in edits(old, new):
        start = max(position, edit.start - _CONTEXT)
        if shown and start > position:
            shown.append("...")
        shown += (*(f" {line}" for line in old[start : edit.start]), *edit.signed)
        position = edit.end
    return "\n".join(shown)


def settings_hunk(old: Lines, new: Lines) -> str:
    """Each line has its setting's full name, so it needs no context."""
    return "\n".join(line for edit in edits(old, new) for line in edit.signed)


def describe_points(points: list[Point]) -> str:
    """Such as `some-key: 8k1k tp4 at conc 4, 8; 8k1k tp8 at conc 4`."""
    concs: dict[str, list[str]] = {}
    for point in points:
        roles = filter(None, (point.prefill or point.fields, point.decode))
        shape = " + ".join(map(_describe_workers, roles))
        concs.setdefault(f"{point.bucket} {shape}", []).append(str(point.conc))
    groups = (f"{shape} at conc {', '.join(values)}" for shape, values in concs.items())
    return f"{points[0].key}: {'; '.join(groups)}"


def _describe_workers(role: Fields) -> str:
    workers = f"{role['num-worker']}x " if "num-worker" in role else ""
    experts = f" ep{role['ep']}" if role.get("ep", 1) != 1 else ""
    return f"{workers}tp{role.get('tp')}{experts}{' dp-attn' if role.get('dp-attn') else ''}"


def bounded(evidence: Iterable[str]) -> list[str]:
    """What is cut is still covered by a digest, so a waiver never stretches to unseen edits."""
    whole = list(dict.fromkeys(evidence))
    shown = [_shorten(item) for item in whole[:ITEMS_SHOWN]]
    if shown != whole:
        digest = sha256("\0".join(whole).encode(errors="backslashreplace")).hexdigest()[:16]
        shown.append(
            f"(shortened; the full evidence, {count(len(whole), 'item')}, has the digest {digest})"
        )
    return shown


def _shorten(item: str) -> str:
    lines = item.split("\n")
    shown = [
        line if len(line) <= LINE_WIDTH else f"{line[:LINE_WIDTH]}..."
        for line in lines[:LINES_PER_ITEM]
    ]
    if hidden := len(lines) - len(shown):
        shown.append(f"... and {hidden:,} more lines")
    return printable("\n".join(shown))
