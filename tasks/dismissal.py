"""Dismissing a loss or a wrong curve, and taking that back."""

from dataclasses import dataclass
from typing import Literal

from reingest.errors import BadInput
from reingest.findings import Finding
from reingest.findings.recovery import ABANDONED
from reingest.github.models import PullRequest
from reingest.merges import dismissals
from reingest.merges.access import require_write_access
from reingest.merges.dismissals import Subject
from reingest.merges.lookup import LocatedMerge, require_run
from reingest.merges.plan_comment import withdraw_question
from reingest.services import Services
from reingest.target import RunId, parse_target
from tasks.diagnosis import find_recovery_prs
from tasks.recovery_pr import close_recovery_pr
from tasks.targets import derive_merge_sha, resolve_target


@dataclass(frozen=True)
class DismissalReport:
    outcome: Literal["dismissed", "undone", "not-dismissed"]
    comment_url: str = ""


def dismiss(services: Services, target: str, reason: str) -> DismissalReport:
    """Records the dismissal on the target's PR, and closes our open PRs for it."""
    subject, located = _find(services, target)
    report = record_dismissal(services, subject, reason)
    if located:
        close_our_prs(services, located, ABANDONED(reason))
    return report


def undo_dismissal(services: Services, target: str) -> DismissalReport:
    """Takes back the target's dismissal or decline, if it has one."""
    subject, _ = _find(services, target)
    last = dismissals.last_decision(services.github, subject)
    if subject is None or last is None or last.undone:
        return DismissalReport("not-dismissed")
    require_write_access(services)
    comment = dismissals.record(services.github, subject, undone=True)
    return DismissalReport("undone", comment.html_url)


def record_dismissal(services: Services, subject: Subject | None, reason: str) -> DismissalReport:
    """Posts the dismissal, and withdraws the plan that waits for an answer on that PR."""
    if subject is None:
        raise BadInput("there is no PR on which to record that: none was merged before it")
    require_write_access(services)
    comment = dismissals.record(services.github, subject, reason)
    if not subject.name:
        withdraw_question(services.github, subject.pr)
    return DismissalReport("dismissed", comment.html_url)


def close_our_prs(services: Services, located: LocatedMerge, why: Finding) -> list[PullRequest]:
    """Closes our open recovery PRs for the merge, and returns them."""
    found = find_recovery_prs(services, located)
    pulls = [pull for pull in (found.open, *found.stranded) if pull] if found else []
    for pull in pulls:
        close_recovery_pr(services, pull.number, [why])
    return pulls


def _find(services: Services, target: str) -> tuple[Subject | None, LocatedMerge | None]:
    """A run stands for its merge. One that has none, as on a stray curve, stands for itself."""
    parsed = parse_target(target, services.settings)
    try:
        located = derive_merge_sha(services, resolve_target(services, target), None)
    except BadInput:
        if not isinstance(parsed, RunId):
            raise
        run = require_run(services, parsed.id)
        return dismissals.subject_of_run(services, services.mirror.fetch_base(), run), None
    return dismissals.subject_of_merge(services, located.merge), located
