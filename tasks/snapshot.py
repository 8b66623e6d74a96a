"""The tasks of a snapshot that only read. `reingest snapshot --dry-run` runs just these."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from reingest.consent import Consent
from reingest.curves import snapshot_runs
from reingest.curves.reading import read_dashboard
from reingest.errors import Failure
from reingest.findings import Halt, Outcome
from reingest.findings.snapshot import SNAPSHOT_RERUN
from reingest.github.models import Run
from reingest.ingest.app_runs import AppStatus, IngestRequest
from reingest.ingest.dispatch import app_run_unnamed
from reingest.services import Services
from reingest.snapshot import batch as batches
from reingest.snapshot import pages, proposal, review
from reingest.snapshot.batch import Batch
from reingest.snapshot.choice import SnapshotChoice, carry_on, choose, refuse_overlap, wanted_keys
from reingest.snapshot.earlier_ingest import earlier_ingest, is_on_dashboard, is_pending
from reingest.snapshot.progress import progress_of
from reingest.snapshot.report import SnapshotReport
from reingest.snapshot.request import SnapshotRequest
from reingest.snapshot.review import SnapshotResults
from reingest.snapshot.workflow import check_low_priority, dispatch_inputs
from reingest.upstream.matrix.configs import MasterConfigs
from tasks.ingest import verify
from tasks.runtime.task import task
from tasks.sources import download_and_validate_artifacts


def plan_snapshot(services: Services, request: SnapshotRequest, consent: Consent) -> SnapshotReport:
    """Says what a snapshot would do now: start a sweep, or publish the one that has run."""
    with reporting(services, announce=False) as report:
        choice = find_snapshot(services, request, waiving=bool(consent.accept))
        if choice.existing is None:
            preview_snapshot(services, request, choice, report)
        elif results := read_results(services, request, choice, report):
            review_for_publishing(services, results, report, consent)
    return report


def read_results(
    services: Services, request: SnapshotRequest, choice: SnapshotChoice, report: SnapshotReport
) -> SnapshotResults | None:
    """Returns the results that are to be published. Else the report says why there are none."""
    batch, run = choice.batch, read_progress(services, request, choice, report)
    if not run.completed:
        report.end(Outcome.WAITING)
        return None
    results = collect_results(services, batch, run)
    report.coverage = results.coverage.facts
    report.keys_without_result = results.keys_without_result
    report.findings = results.findings
    if request.skip_ingest:
        report.end(Outcome.STOPPED if report.stops else Outcome.NOTHING_OWED)
        return None
    check_publishable(services, batch, run)
    return results


def review_for_publishing(
    services: Services,
    results: SnapshotResults,
    report: SnapshotReport,
    consent: Consent,
    *,
    may_repeat: bool = True,
) -> IngestRequest | None:
    """Returns the ingest to ask for. If the app has had it already, the report says how it went.

    Only with `may_repeat` is an ingest asked for again after the app failed at it, or lost rows.
    """
    request = results.ingest_request
    earlier = find_earlier_ingest(services, request)
    is_done = earlier.succeeded and not (may_repeat and _may_do_better(services, earlier, results))
    if is_done or (earlier.run and not may_repeat):
        prove_snapshot(services, earlier, results, report, Outcome.ALREADY_PUBLISHED)
        return None
    if not earlier.run and check_stored_by_hand(services, results):
        report.drop_stops()
        report.end(Outcome.ALREADY_PUBLISHED)
        return None
    check_snapshot_curves(services, results, report, consent)
    if earlier.unnamed and not may_repeat:
        raise app_run_unnamed(earlier.unnamed)
    return replace(request, given_up=earlier.run.id if earlier.run else 0)


def _may_do_better(services: Services, earlier: AppStatus, results: SnapshotResults) -> bool:
    if is_pending(services, results.expected):
        return True
    has_changed = has_app_changed(services, earlier)
    return has_changed and not verify(services, earlier, results.expected).holds


def prove_snapshot(
    services: Services,
    status: AppStatus,
    results: SnapshotResults,
    report: SnapshotReport,
    if_proven: Outcome,
) -> None:
    """Looks for the rows of a finished ingest, and ends the report with what was found."""
    report.drop_stops()
    report.proof = proof = verify(services, status, results.expected)
    report.end(proof.outcome(if_proven), proof.findings)


@contextmanager
def reporting(services: Services, *, announce: bool = True) -> Iterator[SnapshotReport]:
    """Yields a report to fill in. A stop ends it, and at the end it is shown."""
    report = SnapshotReport()
    try:
        yield report
    except Halt as halt:
        report.end(halt.outcome, halt.findings)
    show_snapshot(services, report, announce=announce)


@task
def refuse_bad_input(services: Services, request: SnapshotRequest) -> None:
    """Raises `BadInput` for a key or a run that does not exist."""
    if request.keys:
        batches.refuse_unusable(request.keys, MasterConfigs.at(services.mirror.fetch_base()))
    if pasted := request.run or request.after:
        snapshot_runs.named(services, pasted)


@task
def find_snapshot(services: Services, request: SnapshotRequest, *, waiving: bool) -> SnapshotChoice:
    """Finds the snapshot that the request means, or else the batch that a new one would sweep."""
    return choose(services, request, waiving=waiving)


@task
def list_recent_snapshots(services: Services) -> list[snapshot_runs.Snapshot]:
    """Lists the recent snapshots, however long ago they ended: `serve` may have been down."""
    return snapshot_runs.recent(services)


@task
def read_batch(services: Services, snapshot: snapshot_runs.Snapshot) -> SnapshotChoice:
    """Works out from a snapshot's name which jobs it was started for."""
    return carry_on(services, snapshot)


@task
def preview_snapshot(
    services: Services, request: SnapshotRequest, choice: SnapshotChoice, report: SnapshotReport
) -> None:
    """Says in the report what a new snapshot would cost. It stops if that may not start."""
    batch, max_jobs = choice.batch, services.settings.snapshot_max_jobs
    _describe(services, request, batch, report)
    key_errors = batches.list_key_errors(wanted_keys(services, request), batch)
    if not batch.jobs:
        refuse_overlap(choice.others)  # its curves are about to be refreshed
        proposed = proposal.propose_keys(batch.configs, read_dashboard(services), max_jobs)
        report.proposed_keys = proposed.keys
        finding = proposal.build_no_keys_finding(proposed, request, key_errors, max_jobs)
        raise Halt(Outcome.STOPPED, finding)
    report.findings = [
        *batches.check_keys_left_out(key_errors),
        *batches.within_cap(batch, max_jobs),
        *batches.shared_curves(batch, services.names),
        *check_low_priority(report.inputs, services.settings),
    ]
    if report.stops:
        raise Halt(Outcome.STOPPED)
    refuse_overlap(choice.others)


@task
def read_progress(
    services: Services, request: SnapshotRequest, choice: SnapshotChoice, report: SnapshotReport
) -> Run:
    """Reads the snapshot's run, and counts its finished jobs into the report."""
    assert choice.existing is not None
    run = _read_run(services, choice.existing.run.id, report)
    _describe(services, request, choice.batch, report)
    report.progress = progress_of(services, run, report.job_count)
    return run


@task
def collect_results(services: Services, batch: Batch, run: Run) -> SnapshotResults:
    """Downloads the run's results, and compares them with the planned points."""
    artifacts = review.result_artifacts(services, batch, run)
    return review.measure_results(batch, run, download_and_validate_artifacts(services, artifacts))


@task
def check_publishable(services: Services, batch: Batch, run: Run) -> None:
    """Stops at a run that the app has purged, or that someone without write access started."""
    review.refuse_unpublishable(services, batch, run)


@task
def find_earlier_ingest(services: Services, request: IngestRequest) -> AppStatus:
    """Finds the app's run for this attempt of the sweep, and waits for one that is under way."""
    return earlier_ingest(services, request)


@task
def has_app_changed(services: Services, earlier: AppStatus) -> bool:
    """Whether the app has other code now than its run had. A re-run would not get it."""
    return earlier.run is not None and earlier.run.head_sha != services.app.head()


@task
def check_stored_by_hand(services: Services, results: SnapshotResults) -> bool:
    """Whether the rows are on the dashboard although no app run of ours put them there."""
    return is_on_dashboard(services, results.expected)


@task
def check_snapshot_curves(
    services: Services, results: SnapshotResults, report: SnapshotReport, consent: Consent
) -> None:
    """Says in the report what the ingest would do to the curves. It stops unless that is waived."""
    verdict = review.judge(services, results)
    report.curves = verdict.summaries
    report.findings = list(verdict.findings)
    report.accepted = sorted(consent.waivers(report.findings))
    if report.stops:
        raise Halt(Outcome.STOPPED)


@task
def confirm_not_rerun(services: Services, judged: Run, report: SnapshotReport) -> None:
    """Stops if the run has been re-run since its results were judged."""
    now = _read_run(services, judged.id, report)
    if (now.run_attempt, now.completed) != (judged.run_attempt, True):
        message = f"Run {judged.id} was re-run after its results were judged."
        raise Halt(Outcome.WAITING, SNAPSHOT_RERUN(message))


@task
def show_snapshot(services: Services, report: SnapshotReport, *, announce: bool) -> None:
    """Keeps the report as a page of the run and, with `announce`, tells the people on call."""
    services.host.show("snapshot", pages.page(report))
    if report.is_running and (jobs := report.progress):
        percent = 100 * jobs.ended / max(jobs.total, 1)
        services.host.show_progress("snapshot-progress", percent, report.headline)
    if announce:
        pages.announce(services.host, report, str(services.pace.now().date()))


def _describe(
    services: Services, request: SnapshotRequest, batch: Batch, report: SnapshotReport
) -> None:
    report.describe(batch, dispatch_inputs(batch, services.settings.e2e_workflow))
    report.keys_left_out = batches.keys_left_out(wanted_keys(services, request), batch)


def _read_run(services: Services, run_id: int, report: SnapshotReport) -> Run:
    run = services.github.actions.run(run_id)
    if run is None:
        raise Failure(f"run {run_id} has been deleted")
    report.run, report.run_url = run.id, run.html_url
    report.attempt, report.conclusion = run.run_attempt, run.conclusion
    return run
