"""How far a merge got on its way to the dashboard."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial

from reingest.errors import TryLater, Unreadable
from reingest.findings import Halt, Outcome
from reingest.findings.merges import SOURCE_UNKNOWN
from reingest.git.history import committed_at
from reingest.github.models import Job, Run
from reingest.ingest.app_runs import AppStatus, IngestRequest, app_status, is_stuck
from reingest.ingest.callback import find_callback
from reingest.ingest.dispatch import is_expected
from reingest.ingest.videos import StoredVideos, read_stored_videos, videos_are_expected
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.merge import Merge
from reingest.services import Services
from reingest.upstream.causes import Cause, Diagnosis
from reingest.upstream.changelog.scope import pr_in_subject
from reingest.upstream.jobs import gpu_jobs
from reingest.upstream.pin_mechanisms import MergePin
from reingest.upstream.pins import effective_pin
from reingest.upstream.rules import Rules, detect

RUN_APPEARS = timedelta(minutes=5)
LONGEST_SWEEP = timedelta(days=3)
_PIN_CAUSES = (Cause.NO_PIN, Cause.NO_PIN_AGENTIC, Cause.PIN_REJECTED)
_TIMESTAMP = re.compile(r"(?m)^\d{4}-\S+Z ")


@dataclass(frozen=True)
class IngestTrace:
    merge: Merge
    run: Run | None = None
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    ingest_request: IngestRequest | None = None  # set once the run has uploaded its metadata
    app: AppStatus = field(default_factory=AppStatus)
    in_flight: bool = False
    stuck: Run | None = None  # a run that may still publish it, but has stopped moving
    videos: StoredVideos | None = None  # set once the run has dispatched some
    workflow_run: Run | None = None  # of upstream's recovery workflow, if that made this attempt

    @property
    def name(self) -> str:
        run = self.workflow_run
        return f"The recovery workflow's run {run.id}" if run else self.merge.name

    @property
    def cause(self) -> Cause | None:
        return None if self.in_flight else self.diagnosis.cause

    @property
    def ingested(self) -> bool:
        return self.app.succeeded

    @property
    def source_run(self) -> int | None:
        return self.ingest_request.source_run if self.ingest_request else None

    @property
    def pinned_attempt(self) -> int | None:
        return self.ingest_request.pinned_attempt if self.ingest_request else None

    def lost_by(self, cause: Cause | None) -> "IngestTrace":
        return replace(self, diagnosis=replace(self.diagnosis, cause=cause))


def publishing_runs(services: Services, merge: Merge, rules: Rules) -> list[Run]:
    workflow = rules.publishing_workflow
    runs = services.github.actions.runs_at(merge.sha, committed_at(merge.commit), workflow)
    return [run for run in runs if is_publishing_run(run, services.settings.base_branch)]


def is_publishing_run(run: Run, base_branch: str) -> bool:
    return run.event == "push" and run.head_branch == base_branch


def find_merge_pin(services: Services, merge: Merge) -> MergePin | None:
    """Return the run and attempt that the trailers of `merge` pin, if its workflows read them."""
    pin_mechanism = detect(merge.commit, services.settings).pin_mechanism
    return pin_mechanism.find_merge_pin(merge.commit.message)


def trace_ingest(services: Services, merge: Merge, scope: IngestScope) -> IngestTrace:
    rules = detect(merge.commit, services.settings)
    return trace_runs(services, merge, scope, publishing_runs(services, merge, rules))


def trace_runs(
    services: Services, merge: Merge, scope: IngestScope, runs: Sequence[Run]
) -> IngestTrace:
    """`merge` is the original's or a recovery's, and is judged by the rules of its own tree."""
    if not runs:
        is_young = not services.pace.has_passed(RUN_APPEARS, since=committed_at(merge.commit))
        return IngestTrace(merge, diagnosis=Diagnosis(Cause.NO_MERGE_RUN), in_flight=is_young)
    if pending := next((run for run in runs if not run.completed), None):
        if _is_stuck(services, pending):
            return IngestTrace(merge, pending, Diagnosis(Cause.MERGE_RUN_BROKE_OFF), stuck=pending)
        return IngestTrace(merge, pending, in_flight=True)
    run = max(runs, key=lambda run: (run.conclusion == "success", run.id))
    rules, pin = detect(merge.commit, services.settings), find_merge_pin(services, merge)
    diagnosis = _diagnose(services, merge, run, rules, scope)
    if scope.has_only_videos and run.conclusion == "success":
        diagnosis = replace(diagnosis, cause=None)  # it had no rows to dispatch
    elif scope.has_only_videos and diagnosis.cause is Cause.DISPATCH_FAILED:
        diagnosis = replace(diagnosis, cause=Cause.VIDEOS_NOT_DISPATCHED)
    # Upstream checks videos in this run, and its app takes none from a run that failed.
    if diagnosis.cause and (diagnosis.cause is not Cause.DISPATCH_FAILED or scope.videos):
        return IngestTrace(merge, run, diagnosis)
    source = run.id if diagnosis.swept_itself else pin.run_id if pin else diagnosis.source_run
    source = source or _source_without_log(services, merge, run, rules)
    if source is None and diagnosis.cause:
        return IngestTrace(merge, run, diagnosis)  # nothing was dispatched, so a PR is safe
    if source is None:
        raise _source_unknown(run)
    ingest_request = IngestRequest(
        source_run=source,
        merge_run=run,
        agentic=scope.agentic,
        pr=merge.pr,
        dispatched_at=None if diagnosis.cause else run.updated_at,
        pinned_attempt=pin.attempt if pin else None,
    )
    trace = IngestTrace(merge, run, diagnosis, ingest_request)
    if not scope.has_only_videos:
        trace = trace_app_ingest(services, trace, ingest_request)
    return _with_videos(services, trace, ingest_request) if scope.videos else trace


def reported_source(services: Services, merge: Merge, run: Run) -> int | None:
    comments = services.github.pulls.comments(merge.pr) if merge.pr else []
    callback = find_callback(comments, run.id)
    return callback.source_run if callback else None


def _is_stuck(services: Services, run: Run) -> bool:
    """A sweep on the base branch waits for GPUs, so it gets longer than any other merge run."""
    if not is_stuck(services, run):
        return False
    return is_stuck(services, run, LONGEST_SWEEP) or not gpu_jobs(services.github.actions.jobs(run))


def _diagnose(
    services: Services, merge: Merge, run: Run, rules: Rules, scope: IngestScope
) -> Diagnosis:
    if run.conclusion == "success":
        if pin := rules.pin_mechanism.find_merge_pin(merge.commit.message):
            return Diagnosis(source_run=pin.run_id)
        if rules.reports_back and (source := reported_source(services, merge, run)):
            return Diagnosis(source_run=source)
    jobs, read_log = services.github.actions.jobs(run), partial(read_job_log, services)
    is_squash = pr_in_subject(merge.commit) is not None  # else upstream may have found no PR
    pin_error = rules.pin_mechanism.describe_absent_pin(merge.commit.message) if is_squash else ""
    diagnosis = rules.generation.diagnose_run(jobs, read_log, lambda: scope.agentic, pin_error)
    if diagnosis.cause in _PIN_CAUSES and (defect := _find_pin_defect(services, merge, run, rules)):
        return replace(diagnosis, cause=defect)
    return diagnosis


def _find_pin_defect(services: Services, merge: Merge, run: Run, rules: Rules) -> Cause | None:
    """Return what is wrong with the trailers of `merge`. A PR that nobody pinned keeps L1 or L2."""
    if merge.pr is None:
        return None
    defect = rules.pin_mechanism.find_defect(services.github, merge.pr, merge.commit.message)
    if defect is not Cause.TRAILERS_MISSING:
        return defect
    pin = effective_pin(services.github, merge.pr, rules, before=run.created_at)
    return defect if pin else None


def read_job_log(services: Services, job: Job) -> str:
    """The jobs and their steps decide the route. A log only adds detail, so it can be missed."""
    try:
        return _TIMESTAMP.sub("", services.github.actions.log(job))
    except (TryLater, Unreadable) as fault:
        services.host.progress(f"Going on without a log: {fault}", job.html_url)
        return ""


def trace_app_ingest(
    services: Services, trace: IngestTrace, ingest_request: IngestRequest
) -> IngestTrace:
    status = app_status(services, ingest_request)
    trace = replace(trace, app=status, stuck=status.stuck)
    if status.succeeded:
        return trace.lost_by(None)
    if status.busy or (status.run is None and is_expected(services, ingest_request)):
        return replace(trace, in_flight=True)
    return trace.lost_by(Cause.APP_FAILED if status.run else trace.cause or Cause.APP_NEVER_STARTED)


def _with_videos(services: Services, trace: IngestTrace, request: IngestRequest) -> IngestTrace:
    videos = read_stored_videos(services, request.source_run)
    trace = replace(trace, videos=videos)
    if videos.are_complete or videos.fault:
        return trace
    if request.merge_run.conclusion != "success":  # a video step failed after the rows' dispatch
        return trace.lost_by(trace.cause or Cause.VIDEOS_NOT_DISPATCHED)
    if videos_are_expected(services, request):
        return replace(trace, in_flight=True)
    return trace.lost_by(trace.cause or Cause.VIDEOS_MISSING)


def _source_without_log(services: Services, merge: Merge, run: Run, rules: Rules) -> int | None:
    if source := reported_source(services, merge, run):
        return source
    pin = effective_pin(services.github, merge.pr, rules) if merge.pr else None
    return pin.run_id if pin and pin.comment.updated_at <= run.updated_at else None


def _source_unknown(run: Run) -> Halt:
    finding = SOURCE_UNKNOWN(
        f"Run {run.id} reused a sweep, but neither its log nor the PR says which.", [run.html_url]
    )
    return Halt(Outcome.STOPPED, finding)
