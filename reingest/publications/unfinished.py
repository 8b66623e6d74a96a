"""Finding a repair of ours that was approved and has not been proven yet."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from reingest.curves.reading import DashboardUnreadable
from reingest.diagnosis.trace import IngestTrace
from reingest.merges.approvals import Approval, RecoveryRecord, read_record
from reingest.merges.dismissals import dismissal_of, subject_of_merge
from reingest.publications.index import PublicationIndex
from reingest.routes import Route
from reingest.services import Services
from reingest.upstream.causes import Cause


class Unfinished(NamedTuple):
    trace: IngestTrace
    record: RecoveryRecord
    approval: Approval


def find_unfinished(
    index: PublicationIndex,
    traces: Sequence[IngestTrace],
    is_stored: Callable[[], bool],
    named: int | None = None,
) -> Unfinished | None:
    """Finds a repair of ours that is past its last decision, and has only to be seen through."""
    services = index.services
    for trace in reversed(traces):
        # A run of the recovery workflow is another merge's until its log says otherwise.
        if not (trace.ingest_request or (trace.in_flight and not trace.workflow_run)):
            continue
        record = read_record(services.github, trace.merge.pr)
        approval = record.approval
        if approval is None or record.recovered or named not in (None, approval.source_run):
            continue
        if approval.route is Route.RECOVERY_WORKFLOW and not _follows_approval(trace, record):
            continue
        if _is_on_course(services, trace, approval, is_stored):
            if not trace.in_flight and _has_stored_later_attempt(index, trace, approval):
                return None
            is_called_off = not trace.in_flight and (
                _dismissed_since(services, traces[0], record)
                or index.records.is_purged(approval.source_run, approval.source_attempt)
            )
            return None if is_called_off else Unfinished(trace, record, approval)
    return None


def _follows_approval(trace: IngestTrace, record: RecoveryRecord) -> bool:
    run, comment = trace.workflow_run, record.comment
    return bool(run and comment and run.created_at >= comment.created_at)


def _has_stored_later_attempt(
    index: PublicationIndex, trace: IngestTrace, approval: Approval
) -> bool:
    """Whether a re-run's attempt hides the approved one, which can then never be verified."""
    with suppress(DashboardUnreadable):
        day = index.records.list_runs_ingested_by(trace).get(approval.source_run)
        return day is not None and any(
            run.github_run_id == approval.source_run
            and (run.run_attempt or 0) > approval.source_attempt
            for run in index.reading.day(day).runs
        )
    return False


def _dismissed_since(services: Services, original: IngestTrace, record: RecoveryRecord) -> bool:
    dismissal = dismissal_of(services.github, subject_of_merge(services, original.merge))
    return bool(dismissal and record.comment and dismissal.comment.id > record.comment.id)


def _is_on_course(
    services: Services, trace: IngestTrace, approval: Approval, is_stored: Callable[[], bool]
) -> bool:
    if trace.source_run not in (None, approval.source_run):
        return False
    if trace.in_flight:
        return True
    if (run := trace.app.run) and trace.ingested:
        if run.id <= approval.given_up:
            return False  # the approved dispatch has not been answered
        # Rows that are missing are worth a new dispatch only once the app has changed.
        return run.head_sha == services.app.head() or is_stored()
    if trace.videos and trace.app.run is None and trace.cause in (None, Cause.VIDEOS_MISSING):
        return True  # it has no rows, and videos are dispatched again only once the app has changed
    undispatched = trace.cause in (Cause.DISPATCH_FAILED, Cause.APP_NEVER_STARTED)
    if approval.route.reuses_merge_run or not undispatched:
        return False
    if trace.app.unnamed or trace.stuck:  # it may be ours, so a person is asked again
        return False
    # Our merge was never dispatched. That can be made up for while the source is as approved.
    source = services.github.actions.run(approval.source_run)
    return source is not None and source.run_attempt == approval.source_attempt
