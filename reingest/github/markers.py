"""What reingest remembers on GitHub: a hidden first line in a comment.

Markers outlive releases, so a field keeps its meaning for as long as the version stands.
"""

import json
import re
from dataclasses import dataclass
from typing import Any

from reingest.github.models import Comment
from reingest.github.repository import Repository
from reingest.text import shortened

LONGEST_COMMENT = 65_000  # GitHub refuses more than 65,536 characters
_MARKER = re.compile(r"<!-- reingest:v1 ([a-z-]+) (\{.*\}) -->")


@dataclass(frozen=True)
class Marker:
    fields: dict[str, Any]
    comment: Comment


def marked(kind: str, body: str, **fields: Any) -> str:
    data = json.dumps(fields, sort_keys=True).replace(">", "\\u003e")
    return shortened(f"<!-- reingest:v1 {kind} {data} -->\n{body}", LONGEST_COMMENT)


def is_marked(comment: Comment) -> bool:
    """Whether the comment starts with a marker, whoever wrote it."""
    return _MARKER.match(comment.body) is not None


def read_markers(github: Repository, pr: int, kind: str, **matching: Any) -> list[Marker]:
    """Lists the markers, oldest first. Only those of accounts with write access count."""
    markers = []
    for comment in github.pulls.comments(pr):
        fields = marker_fields(comment.body, kind)
        wanted = fields is not None and matching.items() <= fields.items()
        if wanted and github.can_write(comment.author):
            markers.append(Marker(fields or {}, comment))
    return markers


def marker_fields(body: str, kind: str) -> dict[str, Any] | None:
    """Returns the fields of the marker that the text starts with, if it is of this kind."""
    found = _MARKER.match(body)
    try:
        return dict(json.loads(found[2])) if found and found[1] == kind else None
    except (ValueError, RecursionError):
        return None
