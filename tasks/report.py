"""From a finished run to its report. Whatever cannot be read is a warning beside the rest."""

from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urljoin

from reingest.curves.comparison import CurveComparison, compare
from reingest.dashboard.client import PublishedPoint
from reingest.dashboard.curves import points_of_models
from reingest.dashboard.names import Names
from reingest.errors import BadInput, Failure, Unreadable
from reingest.findings import Ending, Finding, Halt
from reingest.findings.report import (
    ALREADY_SHOWN,
    COMMENT_NOT_POSTED,
    NOT_COMPARED,
    RESULTS_EXPIRED,
    RUN_UNFINISHED,
)
from reingest.findings.results import NO_RESULTS
from reingest.git.history import Commit
from reingest.github.models import Job, PullRequest, Run
from reingest.merges.ingest_scope import ingest_scope_of
from reingest.merges.lookup import pull_of_sweep, require_run
from reingest.merges.merge import Merge
from reingest.merges.trial_merge import squash_of_branch
from reingest.report.choice import latest_sweep_of
from reingest.report.comment import post_report
from reingest.report.model import SweepReport
from reingest.report.pages import report_page
from reingest.report.success import Success, clusters_at, success_rates
from reingest.results.artifacts import needs_download
from reingest.results.benchmarks import Row
from reingest.results.coverage import measure_coverage
from reingest.results.inspection import Results
from reingest.services import Services
from reingest.sources.fork_identity import find_source_identity, find_tested_commit
from reingest.target import PrNumber, parse_run_or_pr
from reingest.upstream.forks import fork_run_target
from reingest.upstream.jobs import gpu_jobs, throughput_jobs
from reingest.upstream.matrix.jobs import Point
from tasks.runtime.task import task
from tasks.sources import download_and_validate_artifacts


def review_sweep(services: Services, pasted: str, *, comment: bool = False) -> SweepReport:
    """Runs the tasks that read a sweep. With `comment`, a sweep that has no PR is refused."""
    run = find_sweep(services, pasted)
    report = SweepReport(
        run=run.id,
        attempt=run.run_attempt,
        conclusion=run.conclusion or run.status,
        title=run.display_title,
        url=run.html_url,
    )
    if not run.completed:
        message = f"Run {run.id} is {run.status}, and its results may change."
        report.outcome = "stopped"
        report.findings = [RUN_UNFINISHED(message)]
        return report
    pull = find_pr_of_sweep(services, run)
    if comment and pull is None:
        raise BadInput(f"run {run.id} swept no PR that can be found, so leave out --comment")
    report.pr = pull.number if pull else None
    _fill_in(services, report, run, pull)
    return report


def _fill_in(services: Services, report: SweepReport, run: Run, pull: PullRequest | None) -> None:
    tested, planned = read_planned_points(services, run, pull)
    jobs, report.success = count_jobs(services, run, tested)
    report.visualizer = {
        name: urljoin(services.settings.dashboard_url, f"/{page}?unofficialRun={run.id}")
        for name, page in (("performance", "inference"), ("accuracy", "evaluation"))
    }
    results, findings = read_sweep_results(services, run)
    if not gpu_jobs(jobs):  # it was not meant to have any
        findings = [finding for finding in findings if finding.id != NO_RESULTS.id]
    # Here a fault stops nothing. It is shown because it would stop a publication.
    report.findings = [finding.as_warning() for finding in findings]
    if results is None:
        return
    report.results_read, report.evals = True, len(results.evals)
    # A label or the reuse gate can leave out every point that the changelog asks for.
    if planned and throughput_jobs(jobs):
        coverage = measure_coverage(planned, results.rows)
        report.coverage = coverage.facts
        report.findings += coverage.findings
    if results.rows:
        report.curves, findings = compare_with_dashboard(services, results.rows, run)
        report.findings += findings


@task
def find_sweep(services: Services, pasted: str) -> Run:
    """Finds the sweep run that was pasted, or the latest sweep of the PR that was."""
    settings, target = services.settings, parse_run_or_pr(pasted, services.settings)
    if isinstance(target, PrNumber):
        return latest_sweep_of(services, target.number)
    run = require_run(services, target.id)
    if run.workflow not in (settings.sweep_workflow, settings.e2e_workflow):
        raise BadInput(f"run {run.id} is a run of {run.workflow}, which is not a sweep")
    return run


@task
def find_pr_of_sweep(services: Services, run: Run) -> PullRequest | None:
    """Finds the PR that the run swept, if it swept one."""
    if run.event != "pull_request" and not fork_run_target(run, services.settings):
        return None
    try:
        return pull_of_sweep(services, run)
    except BadInput:
        return None


@task
def read_planned_points(
    services: Services, run: Run, pull: PullRequest | None
) -> tuple[Commit | None, list[Point]]:
    """Returns the commit that the run tested, and the points that its changelog entries ask for."""
    mirror, fork = services.mirror, fork_run_target(run, services.settings)
    main = mirror.fetch_base()
    tested = mirror.fetch_commit(pull.head_sha if fork and pull else run.head_sha)
    if fork:
        identity = None
        with suppress(Unreadable):  # the title then names the commit
            identity = find_source_identity(
                services, fork, services.github.actions.artifacts(run.id)
            )
        tested = find_tested_commit(services, fork, identity)
    if tested is None or not (fork or run.event in ("push", "pull_request")):
        return tested, []
    change = tested if run.event == "push" else squash_of_branch(mirror.history, main, tested)
    try:
        merge = Merge(change, pull.number) if pull else Merge.of(change)
        scope = ingest_scope_of(merge, main, services.settings)
        return tested, [] if isinstance(scope, Ending) else scope.points
    except (Halt, BadInput):
        return tested, []


@task
def count_jobs(
    services: Services, run: Run, tested: Commit | None
) -> tuple[list[Job], list[Success]]:
    """Returns the jobs of the latest attempt, and the success rates by hardware."""
    actions = services.github.actions
    latest = actions.jobs(run)
    every = actions.jobs(run, all_attempts=True) if run.run_attempt > 1 else latest
    try:
        clusters = clusters_at(tested) if tested else None
    except BadInput:
        clusters = None
    return latest, success_rates(latest, every, clusters)


@task
def read_sweep_results(services: Services, run: Run) -> tuple[Results | None, Sequence[Finding]]:
    """Returns the run's results, if they can be read, and the findings on them."""
    artifacts = services.github.actions.artifacts(run.id)
    live = {artifact.name for artifact in artifacts if not artifact.expired}
    if any(needs_download(each.name) and each.name not in live for each in artifacts):
        return None, [RESULTS_EXPIRED("The run's results have expired.")]
    try:
        results = download_and_validate_artifacts(services, artifacts)
    except Halt as unreadable:
        return None, unreadable.findings
    return results, results.findings


@task
def compare_with_dashboard(
    services: Services, rows: Sequence[Row], run: Run
) -> tuple[list[CurveComparison], list[Finding]]:
    """Compares each row with the point that the dashboard shows in its place."""
    try:
        shown, faults = _read_dashboard(services, rows)
        curves = compare(rows, shown, services.names)
    except Failure as failure:
        shown, faults = [], [str(failure)]
        curves = compare(rows, shown, Names(lambda path: None, {}))
    findings = []
    if faults:
        message = "Some points could not be compared with the dashboard."
        findings.append(NOT_COMPARED(message, faults))
    if any(point.is_from(run.id) for point in shown):
        message = "The dashboard already shows this run, so those points meet themselves."
        findings.append(ALREADY_SHOWN(message))
    return curves, findings


@task
def comment_on_pr(services: Services, report: SweepReport) -> None:
    """Keeps the report as the PR's one report comment."""
    if report.pr is None:
        return
    if report.success[-1].true.total and report.results_read:
        post_report(services, report, report.pr)
    else:
        message = "A run without GPU jobs or readable results does not replace the PR's report."
        report.findings.append(COMMENT_NOT_POSTED(message))


@task
def show_report(services: Services, report: SweepReport) -> None:
    """Keeps the report of a finished run, with its plots, as a page of this run."""
    if report.outcome != "stopped":
        services.host.show(f"report-run-{report.run}", report_page(report))


def _read_dashboard(
    services: Services, rows: Sequence[Row]
) -> tuple[list[PublishedPoint], list[str]]:
    """A model that is new to the dashboard does not keep the others from being compared."""
    names, known, faults = services.names, [], []
    for model, row in {row.identity.model: row for row in rows}.items():
        try:
            names.display_name(model)
            known.append(row)
        except Failure as unnamed:
            faults.append(str(unnamed))
    return points_of_models(known, names, services.dashboard.benchmarks), faults
