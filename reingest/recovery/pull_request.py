"""The single reads and writes on a recovery PR, with the guards that go before each write."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from reingest.errors import TryLater
from reingest.findings import Finding, Halt, Outcome
from reingest.findings.recovery import PUSH_REFUSED
from reingest.git.drafts import Drafts
from reingest.git.history import Commit
from reingest.git.remote import PushRejected
from reingest.github.models import PullRequest
from reingest.merges.access import pin_ignored
from reingest.merges.approvals import Approval, read_record
from reingest.recovery import pages, safety
from reingest.recovery.branch import Branch
from reingest.recovery.repair import Repair
from reingest.services import Services
from reingest.upstream.labels import RECOVERY_LABEL
from reingest.upstream.pins import effective_pin, is_authorized
from reingest.upstream.rules import detect


class RecordedApproval(NamedTuple):
    created_at: datetime
    is_new: bool  # false if an earlier write had already recorded it


def add_sweep_label(services: Services, repair: Repair, pull: PullRequest) -> None:
    """S10 and S11: adds the label while the diff is empty. After that it would start a sweep."""
    pulls = services.github.pulls

    def is_done_or_too_late() -> bool | None:
        is_done = RECOVERY_LABEL in pulls.get(pull.number).labels
        return is_done or not read_branch(services, repair, pull).is_empty or None

    services.pace.write_once(
        is_done_or_too_late, lambda: pulls.add_label(pull.number, RECOVERY_LABEL), just_looked=True
    )


def post_approval(
    services: Services, number: int, approval: Approval, *, just_looked: bool = False
) -> RecordedApproval:
    github = services.github
    body = approval.comment(pages.approval_note(approval))

    def find_approval() -> RecordedApproval | None:
        record = read_record(github, number)
        if record.comment and record.approval and record.approval.plan == approval.plan:
            return RecordedApproval(record.comment.created_at, is_new=False)
        return None

    def add_approval() -> RecordedApproval:
        return RecordedApproval(github.pulls.add_comment(number, body).created_at, is_new=True)

    return services.pace.write_once(find_approval, add_approval, just_looked=just_looked)


def confirm_no_sweep(services: Services, repair: Repair, number: int, branch: Branch) -> bool:
    """S9 to S11: stops if a push or the merge would start a sweep. False means the PR is closed."""
    github, rules = services.github, detect(branch.main, services.settings)
    pull = github.pulls.get(number)
    if not pull.is_open:
        return False
    pin = effective_pin(github, number, rules)
    ours = read_record(github, number).comment if pin is None else None
    if ours is not None and not is_authorized(github, ours, rules):
        raise Halt(Outcome.STOPPED, pin_ignored(services, ours))
    halt_on(safety.pin_holds(pin, repair.source.run.id), safety.labels_are_exact(pull, rules))
    return True


def read_branch(services: Services, repair: Repair, pull: PullRequest) -> Branch:
    """Reads the recovery branch from git, since the API can be slow to show a push."""
    main, tip = services.mirror.fetch_with_base(pull.head_branch)
    tip = tip or services.mirror.fetch_commit(pull.head_sha)  # a merge may delete the branch
    if tip is None:
        raise TryLater(f"the head of PR {pull.number} cannot be fetched")
    link = services.settings.pull_url(pull.number)
    return Branch(services.mirror.history, main, tip, repair.scope.entries, link)


def halt_on(*groups: list[Finding]) -> None:
    if findings := [finding for group in groups for finding in group]:
        raise Halt(Outcome.STOPPED, *findings)


def push_commit(
    services: Services,
    drafts: Drafts,
    commit: Commit,
    branch: str,
    expected_tip: Commit | None,
    may_push: Callable[[], bool] = lambda: True,
) -> bool:
    """Whether this very push moved the branch. Another may have been quicker."""
    mirror = services.mirror

    def has_moved() -> bool:
        tip = mirror.fetch_with_base(branch)[1]
        return (tip and tip.id) != (expected_tip and expected_tip.id)

    def push() -> bool:
        if not may_push():
            return False
        try:
            mirror.remote.push(drafts.repo, str(commit.id), branch)
        except PushRejected as refusal:
            if has_moved():
                return False
            raise Halt(Outcome.STOPPED, PUSH_REFUSED(evidence=[str(refusal)])) from None
        return True

    return services.pace.write_once(lambda: False if has_moved() else None, push, just_looked=True)
