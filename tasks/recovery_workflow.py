"""Repairing an ingest with upstream's recovery workflow, which needs no PR."""

from contextlib import suppress
from datetime import timedelta

from reingest.diagnosis.trace import IngestTrace
from reingest.diagnosis.workflow_runs import cache_inputs, diagnose_workflow_run, list_workflow_runs
from reingest.errors import UnknownOutcome
from reingest.findings import Halt, Outcome
from reingest.findings.ingest import MERGE_RUN_SLOW, WORKFLOW_RUN_MISSING
from reingest.github.models import Run
from reingest.ingest.dispatch import confirm_attempt
from reingest.recovery.outcomes import Replan
from reingest.recovery.pull_request import RecordedApproval
from reingest.recovery.repair import Repair
from reingest.recovery.state import Recovery
from reingest.services import Services
from reingest.upstream.recovery_workflow import WORKFLOW_FILE, WorkflowInputs, build_inputs
from tasks.merging import PLAN_IS_FRESH, has_changelog_moved
from tasks.runtime.task import task

MAX_DISPATCHES = 3
RUN_CREATION_TIMEOUT = timedelta(minutes=2)
RUN_TIMEOUT = timedelta(minutes=30)
MIN_RUN_SECONDS = 50  # an earlier poll would spend quota on a run that is queued or in progress
_PROGRESS_MESSAGE = "Waiting for upstream's recovery workflow"


@task
def wait_for_workflow_run(services: Services, run: Run) -> bool:
    """Wait until the log of `run` can name its merge. Return `False` after `RUN_TIMEOUT`."""
    for _ in services.pace.polls(RUN_TIMEOUT, at_once=False):
        runs = list_workflow_runs(services, run.created_at)
        if all(inputs for listed_run, inputs in runs if listed_run.id == run.id):
            return True
        services.host.progress(_PROGRESS_MESSAGE, run.html_url)
    return False


@task
def run_recovery_workflow(
    services: Services, recovery: Recovery, repair: Repair, approval: RecordedApproval
) -> IngestTrace | Replan:
    """Dispatch the workflow, unless a run since `approval` is for this merge, and return its trace.

    The workflow sends no attempt, and its run dates the rows. So just before each dispatch the
    source must be at the approved attempt, and no newer results may have been merged.
    """
    pace, scope, source = services.pace, repair.scope, repair.source.run
    if not approval.is_new:  # an earlier process may have dispatched just before it died
        recovery.workflow_dispatched_at = recovery.workflow_dispatched_at or pace.now()
    for _ in pace.polls(RUN_TIMEOUT):
        runs = list_workflow_runs(services, approval.created_at)
        for run, inputs in runs:
            if inputs and inputs.merge_sha == scope.merge.sha:
                return diagnose_workflow_run(services, scope, run, inputs.source_run)
        dispatched_at = recovery.workflow_dispatched_at
        if pending_run := next((run for run, inputs in runs if inputs is None), None):
            services.host.progress(_PROGRESS_MESSAGE, pending_run.html_url)
        elif dispatched_at and not pace.has_passed(RUN_CREATION_TIMEOUT, since=dispatched_at):
            services.host.progress(_PROGRESS_MESSAGE)
        elif recovery.workflow_dispatch_count < MAX_DISPATCHES:
            confirm_attempt(services, source.id, source.run_attempt)
            if has_changelog_moved(services, repair):
                return Replan("the base branch has a new changelog entry")
            if pace.has_passed(PLAN_IS_FRESH, since=recovery.planned_at):
                return Replan("the plan has expired")
            _dispatch_workflow(services, repair)
            recovery.workflow_dispatched_at = pace.now()
            recovery.workflow_dispatch_count += 1
        else:
            message = f"{MAX_DISPATCHES} dispatches of {WORKFLOW_FILE} started no run."
            raise Halt(Outcome.FAILED, WORKFLOW_RUN_MISSING(message))
    raise Halt(Outcome.UNVERIFIED, MERGE_RUN_SLOW(f"{WORKFLOW_FILE} did not end in time."))


def _dispatch_workflow(services: Services, repair: Repair) -> None:
    source = repair.source.run
    services.host.progress(f"Dispatching {WORKFLOW_FILE} for run {source.id}")
    actions, merge_sha = services.github.actions, repair.scope.merge.sha
    with suppress(UnknownOutcome):  # the list of runs shows whether it took effect
        inputs = build_inputs(source.id, merge_sha)
        if run_id := actions.dispatch_workflow(
            WORKFLOW_FILE, services.settings.base_branch, inputs, is_guarded=True
        ):
            cache_inputs(services, run_id, WorkflowInputs(source.id, merge_sha))
    services.host.progress(_PROGRESS_MESSAGE)
    services.pace.pause(MIN_RUN_SECONDS)
