"""Reading one source run from the dashboard and from GitHub, to compare the two."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from reingest.curves.reading import Reading
from reingest.curves.stored import StoredRun, read_stored
from reingest.findings import Halt
from reingest.git.history import committed_at
from reingest.github.models import Artifact, Run
from reingest.merges.ingest_scope import IngestScope
from reingest.publications.comparison import (
    Comparison,
    Expected,
    Gap,
    RunComparison,
    compare_with_artifacts,
    compare_with_plan,
    list_keys_without_evals,
    missing_traces,
)
from reingest.results.artifacts import Kind, has_results, kind_of, needs_download
from reingest.results.coverage import measure_coverage
from reingest.results.inspection import Results
from reingest.services import Services
from reingest.sources.attempts import read_attempt
from reingest.sources.downloads import download_results
from reingest.upstream.jobs import throughput_jobs

# The dashboard's first response after an ingest can be the old one, and it asks not to be polled.
SECONDS_BEFORE_EACH_REREAD = (2, 15, 45)
SETTLED_AFTER = timedelta(minutes=10)
_NO_EVALS = Gap("the evals", category="eval")


def list_readings(services: Services, first: Reading, app_run: Run | None) -> Iterator[Reading]:
    """Yield `first`, and then new readings for as long as a missing row may be a stale response."""
    yield first
    is_recent = app_run and not services.pace.has_passed(SETTLED_AFTER, since=app_run.updated_at)
    for seconds in SECONDS_BEFORE_EACH_REREAD[: None if is_recent else 1]:
        if is_recent:
            services.host.progress("Waiting for the rows to show on the dashboard")
        services.pace.pause(seconds)
        yield first.again()


def compare_by_dashboard(
    reading: Reading, scope: IngestScope, run_id: int, pinned_attempt: int | None
) -> RunComparison:
    """Compare a run's stored rows with all that `scope` plans. It sends no request to GitHub.

    `pinned_attempt` is the attempt that the merge's trailers require, if they name this run.
    """
    stored = read_stored(reading, run_id, () if scope.is_evals_only else scope.models)
    if pinned_attempt and stored.attempt and stored.attempt > pinned_attempt:
        gap = Gap(f"attempt {pinned_attempt}, which the stored attempt {stored.attempt} hides")
        return RunComparison(stored, Comparison("benchmark", len(scope.points), 0, (gap,)))
    if pinned_attempt and stored.attempt and stored.attempt < pinned_attempt:
        stored = StoredRun(run_id)
    return RunComparison(stored, _compare_without_artifacts(reading, scope, stored, None))


def compare_run(
    services: Services,
    reading: Reading,
    scope: IngestScope,
    run_id: int,
    pinned_attempt: int | None,
    *,
    was_ingested: bool,
) -> RunComparison:
    """Compare a run's stored rows with its artifacts or, if those are gone, its planned points.

    `was_ingested` says that the app has taken the run for this merge, in whichever attempt it had.
    """
    by_dashboard = compare_by_dashboard(reading, scope, run_id, pinned_attempt)
    stored, evals_only = by_dashboard.stored, scope.is_evals_only
    if pinned_attempt and stored.attempt not in (None, pinned_attempt):
        return by_dashboard
    if stored.is_empty and not was_ingested:
        return RunComparison(stored, _compare_without_artifacts(reading, scope, stored, []))
    latest = services.github.actions.run(run_id)
    attempt = pinned_attempt or (stored.attempt if was_ingested else None)
    run, artifacts = read_attempt(services, latest, attempt) if latest else (None, [])
    is_same_attempt = run is not None and stored.attempt in (None, run.run_attempt)
    if is_same_attempt and (results := _results_of(services, artifacts)):
        if others := {row.identity.model for row in results.rows} - scope.models:
            stored = read_stored(reading, run_id, () if evals_only else scope.models | others)
        expected = Expected(run_id, pinned_attempt, results, evals_only)
        comparison = compare_with_artifacts(stored, expected, reading.names)
        return RunComparison(stored, comparison, measure_coverage(scope.points, results.rows))
    if run and not (is_same_attempt or was_ingested or _was_latest_at_merge(run, stored, scope)):
        stored = StoredRun(run_id)
    comparison = _compare_without_artifacts(reading, scope, stored, artifacts or None)
    is_partial = run and was_ingested and comparison.found
    if run and is_partial and _failed_jobs_explain(services, run, scope, comparison):
        comparison = replace(comparison, gaps=tuple(g for g in comparison.gaps if g.point is None))
    return RunComparison(stored, comparison)


def _was_latest_at_merge(run: Run, stored: StoredRun, scope: IngestScope) -> bool:
    """Whether the stored attempt is known to be the one that the merge should have published."""
    is_rerun_since = run.updated_at > committed_at(scope.merge.commit)
    return is_rerun_since and stored.attempt == run.run_attempt - 1


def _results_of(services: Services, artifacts: list[Artifact]) -> Results | None:
    """Returns the run's results, unless any of them has expired or cannot be read."""
    live = {each.name for each in artifacts if not each.expired}
    if not has_results(live) or any(
        needs_download(a.name) and a.name not in live for a in artifacts
    ):
        return None
    try:
        return download_results(services, artifacts)
    except Halt:
        return None


def _compare_without_artifacts(
    reading: Reading, scope: IngestScope, stored: StoredRun, listed: list[Artifact] | None
) -> Comparison:
    """GitHub still lists expired artifacts, and their names tell of evals and traces.

    A deleted run or attempt has no list, and is held to all that upstream would have uploaded.
    """
    if scope.is_evals_only or not scope.points:
        found = len(stored.evals)
        return Comparison("eval", found or 1, found, () if found else (_NO_EVALS,))
    by_plan = compare_with_plan(stored, scope.points, reading.names)
    kinds = [kind_of(name) for name in {artifact.name for artifact in listed or ()}]
    gaps = list(by_plan.gaps)
    if scope.plans_evals if listed is None else kinds.count(Kind.EVAL_JOB) > len(stored.evals):
        eval_gaps = list_keys_without_evals(stored, scope.evaluated_points, reading.names)
        gaps += eval_gaps or ([] if stored.evals else [_NO_EVALS])
    if listed is None or 0 < kinds.count(Kind.TRACES) >= kinds.count(Kind.AGENTIC_JOB):
        gaps += missing_traces(stored, reading.names)
    return replace(by_plan, gaps=tuple(gaps))


def _failed_jobs_explain(
    services: Services, run: Run, scope: IngestScope, found: Comparison
) -> bool:
    """Whether the sweep itself lacked the missing points: it has a failed job for each."""
    missing = [gap.point for gap in found.gaps if gap.point]
    if not missing or (run.run_attempt, run.conclusion) == (1, "success"):
        return False
    lacking = sum(any(point in missing for point in job.points) for job in scope.jobs)
    jobs = throughput_jobs(services.github.actions.jobs(run, all_attempts=True))
    return lacking <= len({job.name for job in jobs if job.conclusion != "success"})
