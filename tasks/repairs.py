"""Choosing how to repair a loss, and finding what speaks against that repair."""

from reingest.findings import Finding
from reingest.findings.ingest import EARLIER_ATTEMPT_LOST, RUN_STUCK
from reingest.github.models import PullRequest
from reingest.ingest.migrations import check_migrations
from reingest.merges.approvals import read_record
from reingest.publications.loader import get_ingest_id
from reingest.recovery import curve_guard, plan_details, routes, safety, source_checks
from reingest.recovery.context import PlanningContext
from reingest.recovery.obstacles import find_obstacles
from reingest.recovery.planner_rejection import check_planner_accepts
from reingest.recovery.repair import Repair
from reingest.recovery.routes import RouteChoice
from reingest.routes import Route
from reingest.services import Services
from reingest.sources import source_rules
from reingest.upstream.rules import detect_for_new_pr
from reingest.upstream.verification import check_fingerprint
from tasks.runtime.task import task


@task
def choose_route(
    services: Services, context: PlanningContext, pull: PullRequest, requested: Route | None
) -> RouteChoice:
    """Chooses the cheapest route that can work, or `requested`. It stops if that cannot work."""
    merge, source = context.scope.merge, context.chosen_source
    may_repeat = requested is None or requested.reuses_merge_run
    trace = routes.ingest_to_repeat(services, context, pull) if may_repeat else None
    behind = curve_guard.needs_a_later_date(context, trace) if trace and not requested else []
    if trace and not behind:
        if get_ingest_id(trace) != get_ingest_id(context.trace):  # else the status has its cause
            plan_details.add_cause(context.plan, trace)
        plan_details.add_repeated_runs(context.plan, trace)
        return routes.repeat(services, trace, requested)
    if requested and may_repeat:
        obstacle = (
            "no merge run resolved this source and still has the artifacts that the app needs"
        )
        raise routes.route_unavailable(requested, obstacle, merge)
    last_trace = context.traces[-1]
    if requested is Route.RECOVERY_WORKFLOW or (not requested and routes.prefers_workflow(context)):
        workflow_obstacle = routes.find_workflow_obstacle(services, context)
        if workflow_obstacle is None:
            plan_details.add_repeated_runs(context.plan, last_trace)
            record = read_record(services.github, pull.number)
            return RouteChoice(Route.RECOVERY_WORKFLOW, last_trace, record, source, behind)
        if requested:
            raise routes.route_unavailable(requested, workflow_obstacle, merge)
    record = read_record(services.github, context.open_pr)
    return RouteChoice(Route.RECOVERY_PR, last_trace, record, source, behind)


@task
def check_safety(
    services: Services, context: PlanningContext, repair: Repair, route: RouteChoice
) -> None:
    """Adds the findings on the source, the merge and its entries to the plan."""
    merge, later, source = repair.scope.merge, context.publication.later, repair.source
    by_pr = repair.route is Route.RECOVERY_PR
    repeats_ingest = repair.route.reuses_merge_run and not repair.scope.has_only_videos
    if by_pr and source.results and source.run.event == "push":  # which cannot be pinned
        context.add_findings(source_rules.is_a_pr_sweep(source.run, services.settings))
    context.add_findings(
        source.findings,
        check_fingerprint(repair.scope.main, services.settings),
        source_checks.compare_with_comment_pin(services, context, repair),
        source_checks.compare_with_pinned_attempt(services, repair),
        source_checks.compare_with_stored_attempt(context, repair),
        route.findings,
        check_migrations(services, merge) if repeats_ingest else [],
        safety.merge_has_a_run(repair.trace) or safety.merge_is_the_prs(merge, repair.original),
        safety.no_ingest_broke_off(repair.trace),
        _stuck_runs(context),
        safety.work_stands(merge, later),
        safety.entries_stand(merge, later),
        safety.entries_are_not_repeated(merge, later),
        context.recovery_prs.findings if context.recovery_prs else [],
        _earlier_attempts_lost(context, repair.route),
        _against_a_pr(services, context, repair) if by_pr else [],
        find_obstacles(services, repair),
    )


@task
def check_curves(services: Services, context: PlanningContext, repair: Repair) -> None:
    """Adds to the plan what the repair would do to the dashboard's curves."""
    review = curve_guard.review_repair(context, repair)
    context.plan.curves = review.summaries
    said = {finding.id for finding in context.plan.findings}  # `superseded` may be among them
    context.add_findings([finding for finding in review.findings if finding.id not in said])


def _stuck_runs(context: PlanningContext) -> list[Finding]:
    """S2: a run that never ends must not hide a loss, but it could still publish."""
    return [
        RUN_STUCK(f"Run {run.id} has not moved since {run.updated_at:%F %R} UTC.", [run.html_url])
        for run in dict.fromkeys(trace.stuck for trace in context.traces if trace.stuck)
    ]


def _earlier_attempts_lost(context: PlanningContext, route: Route) -> list[Finding]:
    """Whatever lost the ingest of our last PR, or of a workflow run, would lose the next one's."""
    ours = {merge.sha for merge in context.recovery_prs.merges} if context.recovery_prs else set()
    earlier_attempts = {
        Route.RECOVERY_PR: [trace for trace in context.traces if trace.merge.sha in ours],
        Route.RECOVERY_WORKFLOW: [trace for trace in context.traces if trace.workflow_run],
    }
    evidence = [
        f"{trace.name}: {trace.cause.summary}"
        for trace in earlier_attempts.get(route, ())
        if trace.cause and not trace.ingest_request
    ]
    return [EARLIER_ATTEMPT_LOST(evidence=evidence)] if evidence else []


def _against_a_pr(services: Services, context: PlanningContext, repair: Repair) -> list[Finding]:
    """Finds what would make upstream refuse a recovery PR, before one is opened."""
    main, tested = repair.scope.main, repair.source.commit
    rules = detect_for_new_pr(main, services.settings)
    workflow_obstacle = routes.find_workflow_obstacle(services, context)
    findings = safety.entries_can_be_appended(repair.scope, services.cache, workflow_obstacle)
    findings += check_planner_accepts(repair.scope, repair.trace)
    if tested is not None:
        findings += safety.source_will_be_listed(services.mirror.history, main, tested, rules)
    return findings
