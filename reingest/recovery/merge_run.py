"""After the merge: upstream's run has to hand the right source to the app."""

from datetime import timedelta

from reingest.diagnosis.trace import IngestTrace, reported_source
from reingest.findings import Halt, Outcome
from reingest.findings.ingest import ATTEMPT_LOST
from reingest.github.models import Run
from reingest.ingest.app_runs import IngestRequest
from reingest.merges.merge import Merge
from reingest.services import Services
from reingest.upstream.causes import Cause

REPORT_ARRIVES = timedelta(minutes=5)


def report_is_due(services: Services, merge: Merge, run: Run) -> bool:
    """Waiting for the callback is free. Finding the app's run by its log is not."""
    return (
        run.conclusion == "success"
        and not services.pace.has_passed(REPORT_ARRIVES, since=run.updated_at)
        and reported_source(services, merge, run) is None
    )


def require_our_source(trace: IngestTrace, source: int) -> IngestRequest:
    ingest_request, run = trace.ingest_request, trace.run
    if ingest_request is not None and ingest_request.source_run == source:
        return ingest_request
    cause = Cause.WRONG_SOURCE if ingest_request or not trace.cause else trace.cause
    finding = ATTEMPT_LOST(
        f"{trace.name} {'has ended' if trace.workflow_run else 'is merged'}, but {cause.summary}.",
        filter(None, [trace.diagnosis.error, run.html_url if run else ""]),
    )
    raise Halt(Outcome.FAILED, finding)
