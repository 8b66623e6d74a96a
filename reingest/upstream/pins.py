"""Pins, which upstream calls reuse commands, read as upstream reads them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from reingest.github.models import Comment
from reingest.github.repository import WRITING_ROLES, Repository
from reingest.upstream.rules import Rules

# An id on the next line counts until upstream learns `/use`.
_OLDER_COMMAND = re.compile(r"(?m)^[^\S\n]*/reuse-sweep-run(?:\s+(\d+))?\s*$")
_COMMAND = re.compile(
    r"(?m)^[^\S\n]*(?:/reuse-sweep-run(?:[^\S\r\n]+(\d+))?|/use[^\S\r\n]+(\d+))\s*$"
)


@dataclass(frozen=True)
class Pin:
    run_id: int | None  # None leaves the choice to upstream
    comment: Comment


def pin_command(run_id: int) -> str:
    """Returns the comment that pins the run, in the form that every generation understands."""
    return f"/reuse-sweep-run {run_id}"


def requested_pins(comments: Iterable[Comment], rules: Rules) -> list[Pin]:
    """Lists the pins in the comments, newest first, whoever posted them."""
    pattern = _COMMAND if rules.understands_use else _OLDER_COMMAND
    pins = []
    for comment in sorted(comments, key=lambda c: (c.created_at, c.id), reverse=True):
        if commands := list(pattern.finditer(comment.body)):
            run_id = "".join(commands[-1].groups(""))[:30]
            pins.append(Pin(int(run_id) if run_id else None, comment))
    return pins


def effective_pin(
    github: Repository, pr: int, rules: Rules, before: datetime | None = None
) -> Pin | None:
    """Return the comment that upstream's gate would obey now, or would have obeyed at `before`."""
    comments = (c for c in github.pulls.comments(pr) if before is None or c.created_at <= before)
    pins = requested_pins(comments, rules)
    return next((pin for pin in pins if is_authorized(github, pin.comment, rules)), None)


def is_authorized(github: Repository, comment: Comment, rules: Rules) -> bool:
    if rules.judges_by_permission:
        return has_writing_role(github, comment.author)
    if comment.author_association != "MEMBER":
        return comment.author_association in ("OWNER", "COLLABORATOR")
    # A private member is a member only to tokens like ours. Upstream's sees what a stranger sees.
    public = github.pulls.comment_as_strangers_see_it(comment.id)
    return public is not None and public.author_association in ("MEMBER", "COLLABORATOR")


def has_writing_role(github: Repository, login: str) -> bool:
    """Whether the account has a built-in role that may write. Upstream refuses a custom role."""
    return all(role in WRITING_ROLES for role in github.access(login))
