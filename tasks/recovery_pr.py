"""Opening, pinning, filling and closing the recovery PR, in the one order that starts no sweep."""

from contextlib import suppress
from functools import partial

from reingest.errors import Failure
from reingest.findings import Finding, Halt, Outcome
from reingest.findings.recovery import NOT_NEEDED
from reingest.github.comments import comment_once
from reingest.github.models import PullRequest
from reingest.merges.access import pin_ignored, require_write_access
from reingest.merges.approvals import Approval
from reingest.merges.recovery_prs import RecoveryPrs
from reingest.recovery import pages, safety, tripwire
from reingest.recovery.branch import (
    Branch,
    changelog_commits,
    drafts_of,
    empty_commit,
    find_commit_to_carry,
    pusher_of,
)
from reingest.recovery.outcomes import Replan
from reingest.recovery.plan import Plan
from reingest.recovery.pull_request import (
    add_sweep_label,
    confirm_no_sweep,
    halt_on,
    post_approval,
    push_commit,
    read_branch,
)
from reingest.recovery.repair import Repair
from reingest.recovery.state import Recovery
from reingest.services import Services
from reingest.upstream.changelog.entries import changelog_id
from reingest.upstream.labels import RECOVERY_LABEL
from reingest.upstream.pins import effective_pin, has_writing_role
from reingest.upstream.rules import detect
from tasks.runtime.task import task


@task
def open_recovery_pr(services: Services, repair: Repair, plan: Plan) -> PullRequest | Replan:
    """Opens the recovery PR on an empty commit, or returns the one that we have open."""
    github, settings, recovery_prs = services.github, services.settings, repair.recovery_prs
    assert recovery_prs is not None
    require_write_access(services)
    if recovery_prs.open is not None:
        return recovery_prs.open
    rules = detect(repair.scope.main, settings)
    if rules.judges_by_permission and not has_writing_role(github, github.user.login):
        raise Halt(Outcome.STOPPED, pin_ignored(services, None))
    if not github.profile().has_repo_scope:
        github.require_permission("open pull requests")
        github.require_permission("control runs")  # else the tripwire could cancel nothing
    drafts = drafts_of(services)
    first = empty_commit(drafts, repair.scope.main, repair.original.number)
    is_new = push_commit(services, drafts, first, recovery_prs.branch, expected_tip=None)

    def look() -> PullRequest | None:
        listed = github.pulls.from_branch(recovery_prs.branch)
        return next((pull for pull in listed if pull.base_branch == settings.base_branch), None)

    def create() -> PullRequest:
        title, body = pages.pull_title(plan), pages.pull_body(plan, rules)
        return github.pulls.create(
            branch=recovery_prs.branch, base=settings.base_branch, title=title, body=body
        )

    pull = services.pace.write_once(look, create, just_looked=is_new)
    is_ours = pull.is_open and pull.author == github.user.login
    return pull if is_ours else Replan("the branch has a PR that the plan does not know")


@task
def pin_source_run(
    services: Services, repair: Repair, pull: PullRequest, approval: Approval
) -> None:
    """Posts the comment that tells upstream to reuse the source, and so to start no sweep.

    The same comment records the approval. Older workflows also need a sweep label, which is added
    first, while the PR's diff is still empty.
    """
    github, rules = services.github, detect(repair.scope.main, services.settings)
    recorded = repair.record.approval
    if recorded is not None and recorded.plan == approval.plan:
        return
    branch = read_branch(services, repair, pull)
    halt_on(branch.only_appends())
    if recorded is not None or not branch.is_empty:
        # A pin that someone edited or deleted is their word against ours: never post over it.
        pinned = recorded.source_run if recorded else approval.source_run
        halt_on(safety.pin_holds(effective_pin(github, pull.number, rules), pinned))
    elif rules.needs_label and RECOVERY_LABEL not in pull.labels:
        add_sweep_label(services, repair, pull)
    post_approval(services, pull.number, approval, just_looked=branch.is_empty)


@task
def craft_merge_commit(
    services: Services, repair: Repair, pull: PullRequest, *, catch_up: bool, anew: bool = False
) -> Branch | Replan:
    """Pushes the original's changelog entries onto today's base branch.

    Older workflows look for the source's commit in the PR, and get a carrier on top: a merge commit
    that changes no file. A branch that is up to date is returned as it is, unless it is to be
    pushed `anew`, which makes upstream run its checks again.
    """
    branch = read_branch(services, repair, pull)
    halt_on(branch.only_appends())
    carried = find_commit_to_carry(services, branch.main, repair.source.commit)
    if (
        not anew
        and pusher_of(branch.tip)
        and (carried is None or branch.has_carrier_on_top(carried))
        and not branch.is_behind(catch_up)
    ):
        return branch
    if changelog_id(branch.main) != changelog_id(repair.scope.main):
        return Replan("the base branch has a new changelog entry")
    drafts = drafts_of(services)
    head = changelog_commits(drafts, branch, carried, repair.original.number)
    services.host.progress("Pushing the changelog", pull.html_url)
    may_push = partial(confirm_no_sweep, services, repair, pull.number, branch)
    push_commit(
        services, drafts, head, pull.head_branch, expected_tip=branch.tip, may_push=may_push
    )
    pushed = read_branch(services, repair, pull)
    return pushed if pushed.tip.id == head.id else Replan("the recovery branch has moved")


@task
def close_recovery_pr(services: Services, number: int, findings: list[Finding]) -> None:
    """Closes the PR, with a comment that gives the findings as the reason."""
    pulls = services.github.pulls
    if pulls.get(number).is_open:
        comment_once(services.github, number, "closed", pages.closing_note(findings))
        services.pace.write_once(
            lambda: not pulls.get(number).is_open or None, lambda: pulls.close(number)
        )


@task
def close_surplus_prs(services: Services, recovery: Recovery) -> None:
    """Closes our PRs that the plan no longer needs, and the open one after a stop that is final."""
    if recovery.open_pr is not None and recovery.has_ended_for_good:
        close_recovery_pr(services, recovery.open_pr, recovery.report.findings)
    for number in recovery.surplus_prs:
        close_recovery_pr(services, number, [NOT_NEEDED()])


@task
def watch_for_gpu_jobs(services: Services, recovery_prs: RecoveryPrs) -> None:
    """Waits for the runs that our pushes and merges started, and cancels any that sweeps."""
    tripwire.watch_attempts(services, recovery_prs)


@task
def watch_unfinished_runs(services: Services, recovery: Recovery) -> None:
    """Cancels any sweep of ours after a failure. It needs neither git nor a plan."""
    try:
        with suppress(Failure):  # the failure that brought us here is the one to report
            tripwire.watch_unfinished(services, recovery.open_pr)
    except Halt as alarm:
        recovery.end(alarm)
