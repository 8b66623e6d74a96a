"""The runs of upstream's recovery workflow, whoever started them, as ingests of a merge."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from datetime import datetime
from itertools import takewhile

from reingest.diagnosis.trace import IngestTrace, read_job_log, trace_app_ingest
from reingest.git.history import committed_at
from reingest.github.models import Run
from reingest.ingest.app_runs import LOG_DELAY, IngestRequest, is_stuck
from reingest.merges.ingest_scope import IngestScope
from reingest.services import Services
from reingest.upstream.causes import Cause, Diagnosis
from reingest.upstream.generations import diagnose_publishing_steps
from reingest.upstream.recovery_workflow import WORKFLOW_FILE, WorkflowInputs, parse_inputs
from reingest.upstream.rules import detect


def trace_workflow_runs(
    services: Services, scope: IngestScope, merge_traces: Sequence[IngestTrace]
) -> Iterator[IngestTrace]:
    """Follow each run for `scope.merge`, or for a merge run in `merge_traces`, to the app.

    Only its log names a run's merge, so a run without a log yet is in flight for every merge.
    """
    if scope.has_only_videos or not detect(scope.main, services.settings).has_recovery_workflow:
        return
    repeatable = {t.ingest_request.merge_run.id: t for t in merge_traces if t.ingest_request}
    for run, inputs in list_workflow_runs(services, committed_at(scope.merge.commit)):
        if inputs is None:
            yield IngestTrace(scope.merge, run, in_flight=True, workflow_run=run)
            continue
        if inputs.merge_sha == scope.merge.sha:
            trace = diagnose_workflow_run(services, scope, run, inputs.source_run)
        elif inputs.merge_run in repeatable and run.conclusion == "success":
            trace = _repeat_dispatch(repeatable[inputs.merge_run], run, inputs.source_run)
        else:
            continue
        request = trace.ingest_request
        yield trace_app_ingest(services, trace, request) if request else trace


def list_workflow_runs(
    services: Services, since: datetime
) -> list[tuple[Run, WorkflowInputs | None]]:
    """List the runs created at or after `since`, oldest first. Inputs to come are `None`."""
    runs = services.github.actions.runs(WORKFLOW_FILE)
    recent_runs = reversed(list(takewhile(lambda run: run.created_at >= since, runs)))
    return [
        (run, inputs)
        for run in recent_runs
        if (inputs := _find_inputs(services, run)) or _is_log_pending(services, run)
    ]


def diagnose_workflow_run(
    services: Services, scope: IngestScope, run: Run, source_run: int
) -> IngestTrace:
    """Return how far `run`, which planned `scope.merge` again, got toward its dispatch."""
    diagnosis = Diagnosis()
    if run.conclusion != "success":
        job = services.github.actions.jobs(run)[0]
        diagnosis = diagnose_publishing_steps(job, read_job_log(services, job))
    trace = IngestTrace(scope.merge, run, diagnosis, workflow_run=run)
    if diagnosis.cause not in (None, Cause.DISPATCH_FAILED):
        return trace
    dispatched_at = None if diagnosis.cause else run.updated_at
    request = IngestRequest(source_run, run, scope.agentic, scope.merge.pr, dispatched_at)
    return replace(trace, ingest_request=request)


def _repeat_dispatch(trace: IngestTrace, run: Run, source_run: int) -> IngestTrace:
    """Return the trace of `run`, which dispatched `source_run` under the merge run of `trace`."""
    assert trace.ingest_request is not None
    request = replace(
        trace.ingest_request,
        source_run=source_run,
        dispatched_at=run.updated_at,
        pinned_attempt=trace.pinned_attempt if source_run == trace.source_run else None,
    )
    return IngestTrace(
        trace.merge, trace.run, ingest_request=request, videos=trace.videos, workflow_run=run
    )


def cache_inputs(services: Services, run_id: int, inputs: WorkflowInputs) -> None:
    """Store the inputs of `run_id`, which never change, so that its log need not be read."""
    services.cache.put(_get_cache_key(services, run_id), json.dumps(astuple(inputs)).encode())


def _find_inputs(services: Services, run: Run) -> WorkflowInputs | None:
    if not run.completed:
        return None
    if cached_inputs := services.cache.get(_get_cache_key(services, run.id)):
        return WorkflowInputs(*json.loads(cached_inputs))
    logs = (read_job_log(services, job) for job in services.github.actions.jobs(run))
    if inputs := parse_inputs("\n".join(logs)):
        cache_inputs(services, run.id, inputs)
    return inputs


def _get_cache_key(services: Services, run_id: int) -> str:
    return f"workflow inputs {services.settings.api_url} {services.settings.repo} {run_id}"


def _is_log_pending(services: Services, run: Run) -> bool:
    if run.completed:
        return not services.pace.has_passed(LOG_DELAY, since=run.updated_at)
    return not is_stuck(services, run)
