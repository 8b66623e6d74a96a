"""Whether a finished run may be published. Its rows decide, not its colour."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, time

from reingest.curves.corrections import OVERRIDES, purge_of
from reingest.curves.guard import CurveReview, Ingest, review_curves
from reingest.curves.reading import DashboardUnreadable
from reingest.findings import Finding, Halt, Outcome
from reingest.findings.curves import CURVES_UNKNOWN
from reingest.findings.results import NO_RESULTS
from reingest.findings.snapshot import (
    SMOKE_RUN,
    SNAPSHOT_CANCELLED,
    SNAPSHOT_EMPTY,
    SNAPSHOT_UNTRUSTED,
)
from reingest.github.models import Artifact, Run
from reingest.ingest.app_runs import IngestRequest
from reingest.merges.later import merges_after
from reingest.merges.merge import Merge
from reingest.publications.comparison import Expected
from reingest.publications.index import PublicationIndex
from reingest.results.artifacts import has_results
from reingest.results.coverage import Coverage, measure_coverage
from reingest.results.inspection import Results
from reingest.services import Services
from reingest.snapshot.batch import Batch
from reingest.snapshot.commands import follow_command, format_rerun_command, repeat_command
from reingest.snapshot.workflow import dispatch_inputs
from reingest.sources.uploads import has_lasting_results
from reingest.upstream.e2e_workflow import BACKGROUND_INPUT
from reingest.upstream.matrix.configs import MasterConfigs
from reingest.upstream.matrix.jobs import points_of


@dataclass(frozen=True)
class SnapshotResults:
    """What one attempt of a snapshot's run measured."""

    batch: Batch
    run: Run
    results: Results
    coverage: Coverage

    @property
    def findings(self) -> list[Finding]:
        return [*self.results.findings, *self.coverage.findings]

    @property
    def expected(self) -> Expected:
        return Expected(self.run.id, self.run.run_attempt, self.results)

    @property
    def ingest_request(self) -> IngestRequest:
        """A snapshot's run is its own merge run, at the attempt that was validated."""
        is_agentic = any(job.agentic for job in self.batch.jobs)
        return IngestRequest(self.run.id, self.run, is_agentic, source_attempt=self.run.run_attempt)

    @property
    def keys_without_result(self) -> list[str]:
        planned = Counter(point.key for point in points_of(self.batch.jobs))
        measured = planned - Counter(gap.point.key for gap in self.coverage.missing)
        return [key for key in self.batch.keys if key not in measured]


def start_another(batch: Batch, run: Run) -> str:
    return f"`{repeat_command(run.id, batch.keys, smoke=batch.label.smoke)}` starts it anew."


def result_artifacts(services: Services, batch: Batch, run: Run) -> list[Artifact]:
    """Lists the run's artifacts. Raises `Halt` for a run that has nothing to publish."""
    if run.conclusion == "cancelled":
        raise Halt(Outcome.STOPPED, _build_cancelled_finding(services, batch, run))
    artifacts = services.github.actions.artifacts(run.id)
    if not has_results(artifact.name for artifact in artifacts):
        raise _empty(batch, run)
    if expired := has_lasting_results(run, artifacts, services.pace.now()):
        raise Halt(Outcome.STOPPED, *expired)
    return artifacts


def measure_results(batch: Batch, run: Run, results: Results) -> SnapshotResults:
    """Compares the results with the planned points. Raises `Halt` if the app would store none."""
    if any(finding.id == NO_RESULTS.id for finding in results.findings):
        raise _empty(batch, run)
    return SnapshotResults(
        batch, run, results, measure_coverage(points_of(batch.jobs), results.rows)
    )


def refuse_unpublishable(services: Services, batch: Batch, run: Run) -> None:
    findings = purge_of(run, services.app.file(OVERRIDES) or b"")
    if not services.github.can_write(run.actor):
        message = f"Run {run.id} was started by {run.actor}, who has no write access."
        findings.append(SNAPSHOT_UNTRUSTED(message, remedy=start_another(batch, run)))
    if findings:
        raise Halt(Outcome.STOPPED, *findings)


def judge(services: Services, results: SnapshotResults) -> CurveReview:
    """The curves as they are now, with every finding about publishing the run."""
    run = results.run
    findings = results.findings
    if results.batch.label.smoke:
        message = f"Run {run.id} was started as a smoke test, and the dashboard would call it one."
        findings.append(SMOKE_RUN(message, [run.html_url]))
    main, commit = services.mirror.fetch_base(), results.batch.commit
    commits = services.mirror.history.first_parents(str(main.id))
    merges = [Merge.of(commit), *merges_after(commits, str(commit.id), services.cache)]
    index, dated_at = PublicationIndex(services, main, merges), _latest_dating(run)
    if dismissal := index.find_dismissal(run.id):
        findings.append(dismissal.finding())
    ours = index.expected.snapshots.get(run.id)
    newer = index.find_newer(ours, ours.curves) if ours else {}
    ingest = Ingest(
        rows=results.results.rows,
        coverage=results.coverage,
        configs=MasterConfigs.at(main),
        due_at=min(results.batch.label.planned_at, run.created_at),
        dated_at=dated_at,
        source=run.id,
        attempt=run.run_attempt,
        newer={curve: rival.name for curve, rival in newer.items() if rival.due_at <= dated_at},
        is_accounted_for=lambda layer: index.find_owner(layer) is not None,
    )
    try:
        review = review_curves(index.reading, ingest)
    except DashboardUnreadable as fault:
        review = CurveReview(findings=(CURVES_UNKNOWN(evidence=[str(fault)]),))
    return CurveReview(review.changes, (*findings, *review.findings))


def _latest_dating(run: Run) -> datetime:
    """A re-run keeps the run's day, but within that day it ranks by its own, later start."""
    if run.run_attempt == 1:
        return run.created_at
    return min(run.updated_at, datetime.combine(run.created_at.date(), time.max, UTC))


def _build_cancelled_finding(services: Services, batch: Batch, run: Run) -> Finding:
    message = f"Run {run.id} was cancelled, so it is not published."
    rerun_command = format_rerun_command(run.id, services.settings.repo)
    remedy = f"`{rerun_command}` resumes it. {start_another(batch, run)}"
    if BACKGROUND_INPUT in dispatch_inputs(batch, services.settings.e2e_workflow):
        remedy = (
            "If the scheduler preempted it, wait: the scheduler re-runs it, and "
            f"`{follow_command(run.id, smoke=batch.label.smoke)}` then follows it. "
            f"Otherwise {remedy}"
        )
    return SNAPSHOT_CANCELLED(message, remedy=remedy)


def _empty(batch: Batch, run: Run) -> Halt:
    message = f"Run {run.id} ended as {run.conclusion}, with no row that the app would store."
    remedy = f"Find the cause in its log. {start_another(batch, run)}"
    return Halt(Outcome.STOPPED, SNAPSHOT_EMPTY(message, [run.html_url], remedy=remedy))
