"""Comments that are written once, however often a run is repeated."""

from collections.abc import Callable, Mapping
from typing import Any

from reingest.github.markers import Marker, marked, read_markers
from reingest.github.models import Comment
from reingest.github.repository import Repository


def comment_once(github: Repository, pr: int, kind: str, body: str, **key: Any) -> Comment:

    def look() -> Comment | None:
        return next((marker.comment for marker in read_markers(github, pr, kind, **key)), None)

    return github.pace.write_once(
        look, lambda: github.pulls.add_comment(pr, marked(kind, body, **key))
    )


def keep_comment(
    github: Repository,
    pr: int,
    kind: str,
    body: str,
    *,
    leave: Callable[[Marker], bool] = lambda marker: False,
    key: Mapping[str, Any] | None = None,
    **fields: Any,
) -> Comment:
    """Posts the PR's one comment of this kind, or updates it in place unless `leave` says so.

    It writes only when the text differs. With `key`, there is one comment for each key.
    """
    matching = key or {}
    text = marked(kind, body, **matching, **fields)
    stale: Comment | None = None

    def look() -> Comment | None:
        nonlocal stale
        found = next(iter(read_markers(github, pr, kind, **matching)), None)
        stale = found.comment if found else None
        return stale if found and (found.comment.body == text or leave(found)) else None

    def write() -> Comment:
        pulls = github.pulls
        return pulls.edit_comment(stale.id, text) if stale else pulls.add_comment(pr, text)

    ours = github.pace.write_once(look, write)
    # Two runs can both look before either writes. The oldest comment stays.
    markers = read_markers(github, pr, kind, **matching)
    oldest, *doubles = [marker.comment for marker in markers] or [ours]
    for double in doubles:
        _delete(github, pr, double)
    return oldest


def _delete(github: Repository, pr: int, comment: Comment) -> None:
    pulls = github.pulls

    def is_gone() -> bool | None:
        return all(other.id != comment.id for other in pulls.comments(pr)) or None

    github.pace.write_once(is_gone, lambda: pulls.delete_comment(comment.id))
