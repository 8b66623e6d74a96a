"""From the recovery PR's checks to its merge, the one write that cannot be taken back."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from reingest.diagnosis.trace import RUN_APPEARS
from reingest.errors import UnknownOutcome
from reingest.findings import Ending, Halt, Outcome
from reingest.findings.recovery import CHECKS_SLOW, REVIEW_NEEDED
from reingest.github.comments import comment_once
from reingest.github.merge_policy import MergePolicy, missing_approvals
from reingest.github.models import PullRequest
from reingest.http.replies import Refused
from reingest.recovery import pages, tripwire
from reingest.recovery.branch import Branch
from reingest.recovery.checks import Checks, checks_failed, gate_missing, has_moved, read_checks
from reingest.recovery.merging import await_mergeability, find_merge, is_as_checked, squash
from reingest.recovery.outcomes import ChecksPassed, Merged, MergeSent, NeedsReview, Replan
from reingest.recovery.pull_request import confirm_no_sweep, halt_on, read_branch
from reingest.recovery.repair import Repair
from reingest.recovery.state import Recovery
from reingest.services import Services
from reingest.upstream.changelog.entries import changelog_id
from reingest.upstream.rules import code_owners, detect
from tasks.recovery_pr import craft_merge_commit
from tasks.runtime.task import task

CHECKS_TIMEOUT = timedelta(minutes=60)
# An older plan is made again before the merge, since a rate limit can hold a run up for an hour.
PLAN_IS_FRESH = timedelta(minutes=3)
NOBODY_ASKED = "nobody could be asked for a review: ask someone, and name them in `reviewers`"


@task
def read_merge_policy(services: Services, *, admin: bool) -> MergePolicy:
    """Reads the reviews and checks that the base branch requires."""
    github, base = services.github, services.settings.base_branch
    policy = MergePolicy.of(github.branch_rules(base))
    # For classic protection GitHub's "blocked" is enough, unless we are to merge past it.
    classic = github.classic_checks(base) if admin else []
    return replace(policy, required_checks=(*policy.required_checks, *classic))


@task
def poll_checks(
    services: Services, repair: Repair, pull: PullRequest, branch: Branch, policy: MergePolicy
) -> ChecksPassed | Replan:
    """Waits until every check has passed at the branch's tip. It stops if one fails.

    If our push starts a sweep all the same, that run is cancelled.
    """
    pace, start = services.pace, services.pace.now()
    pull = services.github.pulls.get(pull.number)  # for the labels that our push has met
    for _ in pace.polls(CHECKS_TIMEOUT, at_once=False):
        checks = read_checks(services, pull, branch, policy)
        if checks.have_passed:
            return ChecksPassed(branch)
        # A PR in conflict gets no run, and one that lacks main's entries fails the gate.
        if (checks.failed or checks.gate is None) and has_moved(services, pull, branch):
            return Replan("the PR or the base branch moved while the checks ran")
        if checks.failed:
            confirm_no_sweep(services, repair, pull.number, branch)  # which may be the cause
            return _retry_gate(services, repair, pull, checks)
        if checks.gate is None and pace.has_passed(RUN_APPEARS, since=start):
            raise gate_missing(pull)
        waiting_for = ", ".join(checks.pending[:3]) or "the reuse gate"
        services.host.progress(f"Waiting for {waiting_for}", f"{pull.html_url}/checks")
    message = f"The checks of PR {pull.number} did not end in time."
    raise Halt(Outcome.FAILED, CHECKS_SLOW(message, checks.pending))


@task
def merge_recovery_pr(
    services: Services,
    recovery: Recovery,
    repair: Repair,
    passed: ChecksPassed,
    policy: MergePolicy,
) -> MergeSent | NeedsReview | Replan:
    """Squashes the PR, if it is still as it was checked and has the reviews that it needs."""
    github = services.github
    assert recovery.open_pr is not None
    pull = await_mergeability(services, recovery.open_pr)
    branch = read_branch(services, repair, pull)
    if branch.tip.id != passed.branch.tip.id or branch.is_behind(policy.must_be_up_to_date):
        return Replan("the PR or the base branch moved after the checks")
    if pull.mergeable_state == "behind":  # by classic protection, which the policy cannot see
        craft_merge_commit(services, repair, pull, catch_up=True)
        return Replan("the branch had to catch up with the base branch")
    checks = read_checks(services, pull, branch, policy)
    if not checks.have_passed or not is_as_checked(services, pull, branch):
        return Replan("the PR is no longer as it was checked")
    if detect(branch.main, services.settings).needs_carrier:
        halt_on(branch.is_listed_in_full())
    missing = missing_approvals(github, pull, policy, checks.never_reported)
    may_bypass = recovery.consent.admin and not checks.absent and not policy.has_unnamed_checks
    if missing and may_bypass:
        comment_once(github, pull.number, "bypass", pages.bypass_note(missing))
    if find_merge(services, pull.number, branch):
        return Replan("someone else has merged the PR")
    if not confirm_no_sweep(services, repair, pull.number, branch):
        return Replan("the PR has been closed")
    if missing and not may_bypass:
        return NeedsReview(repair, pull.number, missing)
    if services.pace.now() - recovery.planned_at > PLAN_IS_FRESH:
        return Replan("the plan has grown old")
    return squash(services, repair, recovery.report, pull, branch)


@task
def watch_merge_run(services: Services, sent: MergeSent) -> None:
    """Cancels the merge's run if it starts a sweep. This comes before anything that could fail."""
    tripwire.watch_merge(services, sent)


@task
def confirm_merge(services: Services, sent: MergeSent) -> Merged | Replan:
    """Finds in git the merge that GitHub has reported."""
    if sent.sha is None:
        return Replan("GitHub's reply to the merge was lost")
    merge = find_merge(services, sent.pr, sent.branch)
    return Merged(sent.repair, merge) if merge else Replan("git does not show the merge yet")


@task
def request_review(services: Services, needed: NeedsReview) -> Ending:
    """Asks the code owners for a review, and says on the PR what is missing."""
    github = services.github
    pull = github.pulls.get(needed.pr)
    owners = services.settings.reviewers or code_owners(needed.repair.scope.main)
    reviewers = [name for name in owners if name.lower() != pull.author.lower()]
    asked = pull.requested_reviewers or pull.requested_teams or github.pulls.reviews(pull.number)
    if reviewers and not asked:
        with suppress(Refused, UnknownOutcome):  # the comment below asks as well
            github.pulls.request_review(pull.number, reviewers)
            asked = reviewers
    comment_once(github, pull.number, "waiting", pages.waiting_note(needed.missing))
    message = f"PR {pull.number} has passed its checks, and waits for a person."
    unasked = [] if asked else [NOBODY_ASKED]
    evidence = [*(f"missing: {item}" for item in needed.missing), *unasked, pull.html_url]
    return Ending(Outcome.WAITING, (REVIEW_NEEDED(message, evidence),))


@task
def has_changelog_moved(services: Services, repair: Repair) -> bool:
    """Whether the base branch's changelog has changed since the repair was planned."""
    return changelog_id(services.mirror.fetch_base()) != changelog_id(repair.scope.main)


def _retry_gate(services: Services, repair: Repair, pull: PullRequest, checks: Checks) -> Replan:
    """Raises `Halt` for the failed checks, unless a re-run of the source has failed the gate.

    Upstream refuses a source while it runs. A new push gets a new gate, and re-runs nothing (S1).
    """
    planned = repair.source.run
    source = services.github.actions.run(planned.id) or planned
    if source.run_attempt != planned.run_attempt:
        return Replan("the source has been re-run")
    if not checks.gate_failed_before(source.updated_at):
        raise checks_failed(pull, checks)
    craft_merge_commit(services, repair, pull, catch_up=False, anew=True)
    return Replan("the gate failed while the source was being re-run, so it runs again")
