"""Recover one lost ingest: plan, ask, repair, and prove.

There are four routes. The two cheapest make the app repeat an ingest that failed: by re-running
its run, or by a new dispatch. The third starts upstream's recovery workflow, which plans the merge
again. The fourth merges a recovery PR, which repeats the original's changelog entries and pins the
sweep that has already run, so that upstream ingests it after all.

Each task first looks on GitHub for its own earlier effect. So a first run, a retry and a run on
another machine are the same code. `tasks/__init__.py` lists the tasks' modules in order.
"""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Literal

from reingest.findings import Ending, Halt, Outcome, blocking
from reingest.findings.recovery import KEPT_MOVING
from reingest.host import ReleasableLock
from reingest.ingest.app_runs import IngestRequest
from reingest.merges.approvals import Approval
from reingest.recovery.context import RecoveryRequest
from reingest.recovery.merge_run import require_our_source
from reingest.recovery.outcomes import Merged, MergeSent, NeedsReview, Replan
from reingest.recovery.plan import RecoveryReport
from reingest.recovery.repair import Repair
from reingest.recovery.state import Recovery
from reingest.recovery.tripwire import has_tripped
from reingest.routes import Route
from reingest.services import Services
from tasks.answers import ask_on_github, keep_refusal, read_approval, show_approval, show_ending
from tasks.audit import announce, post_audit, show_plan
from tasks.ingest import (
    await_merge_run,
    check_results_on_show,
    dispatch_ingest,
    record_approval,
    rerun_app_run,
    verify,
)
from tasks.merging import (
    confirm_merge,
    has_changelog_moved,
    merge_recovery_pr,
    poll_checks,
    read_merge_policy,
    request_review,
    watch_merge_run,
)
from tasks.planning import make_plan, plan_after_workflow_runs
from tasks.preflight_status import pass_preflight
from tasks.recovery_pr import (
    close_surplus_prs,
    craft_merge_commit,
    open_recovery_pr,
    pin_source_run,
    watch_for_gpu_jobs,
    watch_unfinished_runs,
)
from tasks.recovery_workflow import run_recovery_workflow
from tasks.runtime import recovery_runs
from tasks.runtime.approval import consent_to_recover
from tasks.runtime.commands import starter_of_this_run
from tasks.runtime.session import flow_services, reporting_flow
from tasks.videos import publish_videos

RouteName = Literal["auto", "rerun-app", "redispatch", "recovery-workflow", "recovery-pr"]

MOST_ROUNDS = 15
# A longer wait, for a person or for the lock, may have outdated the plan.
NOTICEABLE_WAIT = timedelta(seconds=1)


@reporting_flow(name="recover")
def recover(
    target: str,
    source: str = "",
    plan_only: bool = False,
    admin: bool = False,
    route: RouteName = "auto",
) -> RecoveryReport:
    """Repair a lost ingest without GPU work, and prove that the rows landed.

    Args:
        target: The PR that lost its ingest, as a number or URL. The URL of the failed run, or
            the merge's SHA, will do as well.
        source: The sweep whose results to publish, as a run's URL or id. Leave it empty to have
            the right one chosen.
        plan_only: Keep the plan as an artifact, and stop there. Nothing is written.
        admin: Merge without waiting for a review. Checks must still pass.
        route: How to repair it. With auto, the cheapest route that works is chosen.
    """
    request = RecoveryRequest(target, source, None if route == "auto" else Route(route))
    with flow_services(f"The recovery of {target}") as services:
        if plan_only:
            plan = make_plan(services, request)
            recovery_runs.name_this_run(services, f"plan {plan.name}")
            show_plan(services, plan)
            return RecoveryReport(**dict(plan))
        consent = consent_to_recover(services, admin=admin)
        on_new_plan = partial(recovery_runs.tag_with_plan, services)
        recovery = Recovery(request, consent, on_new_plan, starter_of_this_run())
        report = run_recovery(services, recovery)
        recovery_runs.tag_with_stops(services, report)
    return report


def run_recovery(services: Services, recovery: Recovery) -> RecoveryReport:
    """Repairs the ingest and proves it, then tidies up and says how it went."""
    try:
        try:
            match repair_until_merged(services, recovery):
                case Merged() as merged:
                    ingest_and_prove(services, recovery, merged)
                case NeedsReview() as needed:
                    recovery.end(request_review(services, needed))
                case Ending() as ending:
                    recovery.end(ending)
        except Halt as halt:
            recovery.end(halt)
        # This comes last: closing a PR whose merge GitHub is still recording could hide the merge.
        close_surplus_prs(services, recovery)
        show_ending(services, recovery)
    except Exception:  # whatever has failed, no sweep of ours may be left running
        if not has_tripped(recovery.report.findings):
            watch_unfinished_runs(services, recovery)
        if not has_tripped(recovery.report.findings):  # the alarm matters more than the failure
            raise
    finally:
        announce(services, recovery.report)  # the notice goes out even after an error
    return recovery.report


def repair_until_merged(services: Services, recovery: Recovery) -> Merged | NeedsReview | Ending:
    """Plans and acts in rounds. Whenever something has moved, the next round plans afresh."""
    # Recovery PRs take turns, since all of them append to the same file.
    with ReleasableLock(services.host, "changelog") as changelog_lock:
        for _ in range(MOST_ROUNDS):
            outcome = plan_and_repair(services, recovery, changelog_lock)
            if not isinstance(outcome, Replan):
                return outcome
            services.host.progress(f"Planning again: {outcome.reason}")
    message = (
        f"After {MOST_ROUNDS} rounds the PR is not merged: it or "
        f"{services.settings.base_branch} kept changing, or GitHub kept failing."
    )
    raise Halt(Outcome.FAILED, KEPT_MOVING(message))


def plan_and_repair(
    services: Services, recovery: Recovery, changelog_lock: ReleasableLock
) -> Merged | NeedsReview | Ending | Replan:
    """Runs one round: plans, gets a yes for that plan, and takes its route.

    `Merged` means that the merge to ingest is on the base branch. On the routes without a PR it
    was there already. `ingest_and_prove` then re-runs or dispatches the app's ingest, if needed.
    """
    repair = plan_afresh(services, recovery)
    if isinstance(repair, Ending):
        return repair
    if repair.underway:  # an earlier run got as far as the merge or the dispatch
        return Merged(repair, repair.trace.merge)

    command = read_approval(services, recovery)
    waiting_since, automatic = services.pace.now(), services.settings.auto_approve
    approval = recovery.standing_approval(repair.record.approval, command, automatic=automatic)
    if approval is None:
        changelog_lock.release()  # other recoveries must not wait for this answer
        approval = ask_for_approval(services, recovery, repair)
    if repair.route is Route.RECOVERY_PR:
        changelog_lock.acquire()
    if services.pace.now() - waiting_since >= NOTICEABLE_WAIT:
        return Replan("time has passed since the plan was made")

    show_approval(services, recovery, approval)
    if repair.route is Route.RECOVERY_WORKFLOW:
        return repair_by_workflow(services, recovery, repair, approval)
    if repair.route is not Route.RECOVERY_PR:
        return Merged(repair, repair.recorded_on, record_approval(services, repair, approval))
    try:
        return repair_by_pr(services, recovery, repair, approval)
    except Halt as halt:
        # Another recovery's merge can cause a stop that a new plan would not have.
        if halt.outcome is Outcome.STOPPED and has_changelog_moved(services, repair):
            return Replan("the base branch has a new changelog entry")
        raise


def ask_for_approval(services: Services, recovery: Recovery, repair: Repair) -> Approval:
    """Asks on the original PR, and at the terminal or in Prefect. A no is kept on that PR."""
    ask_on_github(services, recovery)
    try:
        return recovery.ask_for_approval()
    except Halt:
        keep_refusal(services, recovery, repair.scope.merge)
        raise


def repair_by_workflow(
    services: Services, recovery: Recovery, repair: Repair, approval: Approval
) -> Merged | Replan:
    """Record the approval, and run upstream's recovery workflow to its end."""
    recorded_approval = record_approval(services, repair, approval)
    trace = run_recovery_workflow(services, recovery, repair, recorded_approval)
    if isinstance(trace, Replan):
        return trace
    return Merged(replace(repair, trace=trace), repair.recorded_on, recorded_approval)


def repair_by_pr(
    services: Services, recovery: Recovery, repair: Repair, approval: Approval
) -> Merged | NeedsReview | Ending | Replan:
    """Takes the recovery PR from its opening to its merge. Any other order could start a sweep."""
    policy = read_merge_policy(services, admin=recovery.consent.admin)
    pull = open_recovery_pr(services, repair, recovery.report)
    if isinstance(pull, Replan):
        return pull
    recovery.work_on(pull)
    pin_source_run(services, repair, pull, approval)
    branch = craft_merge_commit(services, repair, pull, catch_up=policy.must_be_up_to_date)
    if isinstance(branch, Replan):
        return branch
    pass_preflight(services, pull, branch, policy)
    passed = poll_checks(services, repair, pull, branch, policy)
    if isinstance(passed, Replan):
        return passed

    # The checks take minutes, so every guard runs again just before the merge.
    latest = plan_afresh(services, recovery)
    if isinstance(latest, Ending):
        return latest
    if recovery.report.digest != approval.plan or recovery.open_pr != pull.number:
        return Replan("the plan changed while the checks ran")
    policy = read_merge_policy(services, admin=recovery.consent.admin)
    sent = merge_recovery_pr(services, recovery, latest, passed, policy)
    return watch_and_confirm(services, recovery, sent) if isinstance(sent, MergeSent) else sent


def watch_and_confirm(
    services: Services, recovery: Recovery, sent: MergeSent
) -> Merged | Ending | Replan:
    """Watches the merge's run first, and only then looks for the merge in git."""
    try:
        watch_merge_run(services, sent)
    except Halt as alarm:
        recovery.end(alarm)
        if isinstance(merged := confirm_merge(services, sent), Merged):
            post_audit(services, recovery.report, merged.merge)
        return Ending(alarm.outcome)
    return confirm_merge(services, sent)


def ingest_and_prove(services: Services, recovery: Recovery, merged: Merged) -> None:
    """Sees the app's ingest through, looks for the results, and posts the audit comment."""
    repair, report = merged.repair, recovery.report
    recovery.open_pr = None
    try:
        if merged.approval is None:
            request = await_merge_run(services, repair, merged.merge)
        elif repair.route is Route.RECOVERY_WORKFLOW:
            request = require_our_source(repair.trace, repair.source.run.id)
        else:
            request = repair.request_to_repeat
            failed = repair.trace.app.run if repair.route is Route.RERUN_APP else None
            if failed and not rerun_app_run(services, failed):
                request = replace(request, given_up=failed.id)  # so dispatch it anew
        report.merge_run_url = request.merge_run.html_url
        request = replace(request, source_attempt=repair.attempt)
        if not repair.scope.has_only_videos:
            ingest_rows(services, recovery, repair, request)
        if repair.scope.videos:
            recovery.add_videos(publish_videos(services, request))
    except Halt as halt:
        recovery.end(halt)
    post_audit(services, report, merged.merge)


def ingest_rows(
    services: Services, recovery: Recovery, repair: Repair, request: IngestRequest
) -> None:
    """Waits for the app's run, and holds the dashboard to the source's artifacts."""
    status = dispatch_ingest(services, request)
    recovery.report.proof = proof = verify(services, status, repair.rows_to_prove())
    recovery.end(Ending(proof.outcome(Outcome.RECOVERED), tuple(proof.findings)))
    if hidden := blocking(check_results_on_show(services, repair, proof), recovery.report.accepted):
        recovery.end(Ending(Outcome.UNVERIFIED, tuple(hidden)))


def plan_afresh(services: Services, recovery: Recovery) -> Repair | Ending:
    """Runs the planning tasks of `tasks/planning.py`, and shows the plan if it is new."""
    planned_at = services.pace.now()
    planned = plan_after_workflow_runs(services, recovery.request)
    # Another run's merge may have come between reading the base branch and reading the PRs.
    while planned.repair and not planned.open_pr and has_changelog_moved(services, planned.repair):
        planned = plan_after_workflow_runs(services, recovery.request)
    if recovery.adopt(planned, planned_at):
        recovery.on_new_plan(planned.plan)
        show_plan(services, planned.plan)
    is_underway = planned.repair and planned.repair.underway  # `await_merge_run` watches those
    if planned.recovery_prs and planned.recovery_prs.ours and not is_underway:
        watch_for_gpu_jobs(services, planned.recovery_prs)
    recovery.stop_if_pr_was_closed(planned)
    return planned.repair or Ending(planned.plan.outcome)
