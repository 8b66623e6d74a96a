"""Choosing the cheapest route that can work."""

from dataclasses import dataclass, field, replace
from datetime import timedelta

from reingest.diagnosis.trace import IngestTrace
from reingest.drift.recipe_rules import RecipeRules
from reingest.findings import Finding, Halt, Outcome
from reingest.findings.ingest import APP_UNCHANGED, ROUTE_UNAVAILABLE
from reingest.github.models import PullRequest
from reingest.ingest.app_runs import IngestRequest, our_dispatches
from reingest.ingest.merge_artifacts import find_metadata, find_video_selection
from reingest.merges.approvals import RecoveryRecord, read_record
from reingest.merges.lookup import require_run
from reingest.merges.merge import Merge
from reingest.recovery.context import PlanningContext
from reingest.recovery.repair import Repair
from reingest.recovery.safety import list_removed_keys
from reingest.results.artifacts import has_results
from reingest.routes import Route
from reingest.services import Services
from reingest.sources.attempts import read_attempt
from reingest.sources.selection import Source
from reingest.sources.source_rules import is_the_prs_sweep
from reingest.upstream.causes import Cause
from reingest.upstream.recovery_workflow import WORKFLOW_FILE
from reingest.upstream.rules import detect

RERUN_WINDOW = timedelta(days=29)  # GitHub's is 30


@dataclass(frozen=True)
class RouteChoice:
    route: Route
    trace: IngestTrace  # the ingest to repeat, or else the last one that was lost
    record: RecoveryRecord
    source_run: int | None  # None leaves the choice open
    findings: list[Finding] = field(default_factory=list)

    @property
    def source_attempt(self) -> int | None:
        """The attempt that the repeated merge pins. The other routes publish the latest."""
        return self.trace.pinned_attempt if self.route.reuses_merge_run else None

    @property
    def pinned(self) -> int | None:
        """The source that was approved earlier."""
        return self.record.approval.source_run if self.record.approval else None

    def with_source(self, context: PlanningContext, pull: PullRequest, source: Source) -> Repair:
        scope, recovery_prs = context.scope, context.recovery_prs
        return Repair(self.route, pull, scope, source, self.trace, self.record, recovery_prs)


def ingest_to_repeat(
    services: Services, context: PlanningContext, pull: PullRequest
) -> IngestTrace | None:
    """Finds a merge run that resolved the right source, and whose artifacts are still there."""
    for trace in context.traces:
        if trace.workflow_run and context.scope.videos:  # that workflow publishes no video
            continue
        request = trace.ingest_request
        if request is None or request.source_run in context.status.wrong_sources:
            continue
        source = request.source_run
        if context.chosen_source not in (None, source) or not services.github.actions.run(source):
            continue
        swept_itself = trace.diagnosis.swept_itself and trace.merge is context.scope.merge
        is_right = swept_itself or is_the_prs_sweep(services, source, pull)
        if is_right and _has_artifacts_to_repeat(services, trace, request):
            return trace
    return None


def repeat(services: Services, trace: IngestTrace, requested: Route | None) -> RouteChoice:
    """Chooses between a re-run of the app's failed run and a new dispatch, unless `requested`.

    GitHub re-runs a run on the commit that it first had, so only a dispatch gets a fix to the app.
    """
    request, last = trace.ingest_request, trace.app.run
    assert request is not None
    record = read_record(services.github, trace.merge.pr)
    if requested is Route.RERUN_APP and (obstacle := _find_rerun_obstacle(services, trace)):
        raise route_unavailable(requested, obstacle, trace.merge)
    if trace.cause is Cause.VIDEOS_MISSING:  # the app's run for the rows stands
        return RouteChoice(Route.REDISPATCH, trace, record, request.source_run)
    route, findings = requested, []
    # Applying a migration changes the database and not the app's code.
    was_migration = trace.app.failure is not None and trace.app.failure.is_unapplied_migration
    if last and last.head_sha == services.app.head():
        is_our_dispatch = any(at <= last.created_at for at in our_dispatches(services, request))
        if is_our_dispatch and not was_migration:
            message = (
                f"The app's run {last.id} came of our own dispatch, on the app's latest commit."
            )
            findings.append(APP_UNCHANGED(message, [last.html_url]))
        elif last.run_attempt == 1 and not _find_rerun_obstacle(services, trace):
            route = requested or Route.RERUN_APP
    if route is Route.RERUN_APP:
        return RouteChoice(route, trace, record, request.source_run, findings)
    request = replace(request, given_up=last.id if last else 0)
    anew = replace(trace, ingest_request=request)
    return RouteChoice(Route.REDISPATCH, anew, record, request.source_run, findings)


def find_workflow_obstacle(services: Services, context: PlanningContext) -> str | None:
    """Return why upstream's recovery workflow cannot publish this merge, or `None` if it can."""
    scope, settings = context.scope, services.settings
    if not detect(scope.main, settings).has_recovery_workflow:
        return f"{settings.base_branch} has no {WORKFLOW_FILE} that takes a merge's SHA"
    if not detect(scope.merge.commit, settings).drops_foreign_entries:
        return "the workflow runs the merge's own planner, which is too old for its arguments"
    if scope.videos:
        return "the workflow publishes no videos"
    if scope.merge.rebased_onto:
        return "the workflow plans one commit, and the PR was rebased as several"
    for trace in context.traces:
        if trace.merge is scope.merge and trace.cause is Cause.CHANGELOG_REJECTED:
            return "the workflow runs the merge's own planner, which has rejected the merge"
    if errors := RecipeRules(scope.merge.commit).list_errors(scope.points):
        return f"the workflow runs the merge's own planner, which rejects the merge: {errors[0]}"
    return None


def prefers_workflow(context: PlanningContext) -> bool:
    """Whether no PR can work, or upstream's runbook allows its workflow in place of a PR."""
    scope, traces = context.scope, context.traces
    if scope.is_append_only or list_removed_keys(scope):
        return True
    has_tried_workflow = any(trace.workflow_run for trace in traces)
    has_metadata = traces[0].ingest_request is not None
    return scope.agentic and not (has_metadata or has_tried_workflow or context.open_pr)


def route_unavailable(route: Route, obstacle: str, merge: Merge) -> Halt:
    message = f"The route {route} cannot work here: {obstacle}."
    remedy = f"Let reingest choose the route: reingest plan {merge.pr or merge.sha}"
    return Halt(Outcome.STOPPED, ROUTE_UNAVAILABLE(message, remedy=remedy))


def _find_rerun_obstacle(services: Services, trace: IngestTrace) -> str | None:
    failed_run, request = trace.app.run, trace.ingest_request
    if failed_run is None or request is None or trace.ingested:
        return "the app has no failed run for this ingest"
    if services.pace.now() - failed_run.created_at >= RERUN_WINDOW:
        return f"the app's run {failed_run.id} is too old for GitHub to re-run"
    if _has_later_attempt(services, request):  # and the failed run's payload may name no attempt
        return f"run {request.source_run} has been re-run since the merge pinned it"
    return None


def _has_later_attempt(services: Services, request: IngestRequest) -> bool:
    source = services.github.actions.run(request.source_run) if request.pinned_attempt else None
    return source is not None and source.run_attempt != request.pinned_attempt


def _has_artifacts_to_repeat(
    services: Services, trace: IngestTrace, request: IngestRequest
) -> bool:
    """Whether the app would find all that it needs. Re-running all jobs deletes an attempt's."""
    if _has_later_attempt(services, request):
        source = require_run(services, request.source_run)
        _, artifacts = read_attempt(services, source, request.pinned_attempt)
        if not has_results(artifact.name for artifact in artifacts):
            return False
    lacks_videos = trace.videos and not trace.videos.are_complete
    if lacks_videos and not find_video_selection(services, request.merge_run):
        return False
    return find_metadata(services, request.merge_run) is not None
