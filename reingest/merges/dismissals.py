"""A person's word that a loss or a wrong curve is to be left alone, kept in a PR's comments.

Each dismissal, decline and undoing is a comment of its own, and the last one holds.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from urllib.parse import quote, unquote

from reingest.errors import BadInput
from reingest.findings import Finding
from reingest.findings.approval import DISMISSED
from reingest.git.history import Commit, committed_at
from reingest.github.commands import Command, command_in, read_commands
from reingest.github.markers import marked, marker_fields, read_markers
from reingest.github.models import Comment, Run
from reingest.github.repository import Repository
from reingest.markdown import paragraphs
from reingest.merges.lookup import pull_of_sweep
from reingest.merges.merge import Merge
from reingest.services import Services
from reingest.text import markdown, one_line, shortened
from reingest.upstream.changelog.scope import pr_in_subject

KIND, VERB, UNDO = "dismissal", "dismiss", "--undo"
LONGEST_REASON = 500
# An option, a mistyped undoing, or a target as at the terminal. Phones turn `--` into a dash.
_SLIP = re.compile(r"[-\u2013\u2014]|undo\W*$|\S+ (?:--|[\u2013\u2014])(?:undo|reason)\b", re.I)


@dataclass(frozen=True)
class Subject:
    """What can be dismissed, and the PR on which that is recorded."""

    pr: int
    since: datetime  # what was said before it existed was not said of it
    name: str = ""  # of a commit or run that has no PR, and so borrows the last one before it


@dataclass(frozen=True)
class Decision:
    pr: int
    reason: str
    comment: Comment
    undone: bool = False
    declined: str = ""  # the run and attempt that a decline is of. It dismisses nothing else

    @property
    def dismisses(self) -> bool:
        return not (self.undone or self.declined)

    def finding(self) -> Finding:
        what = "declined to publish this source" if self.declined else "dismissed this"
        said = f"{self.comment.author} {what} on {self.comment.created_at:%F}"
        message = f"{said}: {self.reason}" if self.reason else f"{said}."
        return DISMISSED(message, [self.comment.html_url])


def subject_of_merge(services: Services, merge: Merge) -> Subject | None:
    since = committed_at(merge.commit)
    if merge.pr:
        return Subject(merge.pr, since)
    return _on_last_pr(services, merge.commit, since, f"commit {merge.sha}")


def subject_of_run(services: Services, main: Commit, run: Run) -> Subject | None:
    """Returns the subject for a run that no merge accounts for."""
    with suppress(BadInput):
        return Subject(pull_of_sweep(services, run).number, run.created_at)
    return _on_last_pr(services, main, run.created_at, f"run {run.id}")


def last_decision(github: Repository, subject: Subject | None) -> Decision | None:
    """Returns the last word of someone with write access, be it a marker or a command."""
    return next(iter(_newest_first(github, subject)), None)


def decline_of(github: Repository, subject: Subject | None, source: str) -> Decision | None:
    """Returns the no to this source. A later no to another source does not end it."""
    declines = takewhile(lambda each: each.declined, _newest_first(github, subject))
    return next((each for each in declines if each.declined == source), None)


def dismissal_of(github: Repository, subject: Subject | None) -> Decision | None:
    decision = last_decision(github, subject)
    return decision if decision and decision.dismisses else None


def record(
    github: Repository,
    subject: Subject,
    reason: str = "",
    *,
    undone: bool = False,
    declined: str = "",
) -> Comment:
    """Posts a dismissal, an undoing or a decline, unless that is the last word."""
    reason = _tidied(reason)
    body = marked(
        KIND,
        _note(subject, reason, undone=undone, declined=bool(declined)),
        subject=subject.name,
        reason=quote(reason),  # upstream searches even hidden text for its summons
        undone=undone,
        declined=declined,
    )

    def look() -> Comment | None:
        last = last_decision(github, subject)
        is_same = last and (last.reason, last.undone, last.declined) == (reason, undone, declined)
        return last.comment if last and is_same else None

    return github.pace.write_once(look, lambda: github.pulls.add_comment(subject.pr, body))


def source_key(run_id: int, attempt: int) -> str:
    """Returns what a decline is tied to, so that a mere change of findings does not end it."""
    return f"{run_id}/{attempt}"


def decision_in(command: Command) -> Decision | None:
    """Reads `/reingest dismiss REASON` or `/reingest dismiss --undo`. Anything else gives None."""
    if command.arguments.partition(" ")[0] == UNDO:
        return Decision(command.pr, "", command.comment, undone=True)
    reason = _tidied(command.arguments.removeprefix("--reason"))
    is_reason = reason and not _SLIP.match(reason)
    return Decision(command.pr, reason, command.comment) if is_reason else None


def may_decide(comment: Comment) -> bool:
    """Whether the comment looks like a decision. It takes no request to tell."""
    words = command_in(comment)
    return words[0] == VERB if words else marker_fields(comment.body, KIND) is not None


def _newest_first(github: Repository, subject: Subject | None) -> list[Decision]:
    if subject is None:
        return []
    said = (
        each for each in _decisions(github, subject) if each.comment.created_at >= subject.since
    )
    return sorted(said, key=lambda each: each.comment.id, reverse=True)


def _decisions(github: Repository, subject: Subject) -> Iterator[Decision]:
    for marker in read_markers(github, subject.pr, KIND, subject=subject.name):
        reason, declined = (str(marker.fields.get(name, "")) for name in ("reason", "declined"))
        undone = bool(marker.fields.get("undone"))
        yield Decision(subject.pr, unquote(reason), marker.comment, undone, declined)
    if not subject.name:
        yield from filter(None, map(decision_in, read_commands(github, subject.pr, VERB)))


def _on_last_pr(services: Services, tip: Commit, since: datetime, name: str) -> Subject | None:
    commits = services.mirror.history.first_parents(str(tip.id))
    earlier = (pr_in_subject(commit) for commit in commits if committed_at(commit) <= since)
    pr = next(filter(None, earlier), None)
    return Subject(pr, since, name) if pr else None


def _tidied(reason: str) -> str:
    return shortened(one_line(reason), LONGEST_REASON)


def _note(subject: Subject, reason: str, *, undone: bool, declined: bool) -> str:
    what = f"{subject.name}, which has no PR of its own" if subject.name else "this PR"
    if undone:
        return paragraphs(f"reingest again looks after the results of {what}.", "已撤销忽略。")
    how = "Run `reingest dismiss --undo`" if subject.name else "Comment `/reingest dismiss --undo`"
    return paragraphs(
        f"The plan to recover the results of {what} was declined."
        if declined
        else f"Dismissed: reingest leaves alone the results of {what}.",
        f"Reason: {markdown(reason)}" if reason else "",
        f"{how} to take that back.",
        "恢复方案已被拒绝。" if declined else "已忽略，不再自动恢复或提醒。",
    )
