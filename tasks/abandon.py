"""Giving a recovery up."""

from reingest.findings.recovery import ABANDONED
from reingest.github.models import PullRequest
from reingest.merges.dismissals import subject_of_merge
from reingest.services import Services
from tasks.dismissal import close_our_prs, record_dismissal
from tasks.targets import derive_merge_sha, resolve_target


def abandon(services: Services, target: str, reason: str = "") -> list[PullRequest]:
    """Closes our open PRs for the target, and returns them. A reason dismisses the loss too."""
    located = derive_merge_sha(services, resolve_target(services, target), None)
    if reason.strip():
        record_dismissal(services, subject_of_merge(services, located.merge), reason)
    return close_our_prs(services, located, ABANDONED(reason or "The operator gave it up."))
