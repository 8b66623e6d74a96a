"""Planning a recovery: the tasks that only read, in order. `reingest plan` runs just these."""

from reingest.deadlines import with_way_to_sweep_anew
from reingest.findings import Ending, Halt, Outcome, blocking
from reingest.findings.merges import PR_UNKNOWN
from reingest.findings.sources import NO_SOURCE, SOURCE_FOREIGN
from reingest.merges.lookup import LocatedMerge
from reingest.recovery import plan_details
from reingest.recovery.context import PlannedRecovery, RecoveryRequest
from reingest.recovery.plan import Plan
from reingest.recovery.repair import Repair
from reingest.routes import Route
from reingest.services import Services
from reingest.sources.selection import Sweeps
from reingest.target import parse_run
from tasks.diagnosis import (
    check_declines,
    check_published,
    diagnose_loss,
    find_recovery_prs,
    find_unfinished_repair,
    read_ingest_scope,
)
from tasks.recovery_workflow import wait_for_workflow_run
from tasks.repairs import check_curves, check_safety, choose_route
from tasks.sources import select_source_run
from tasks.targets import derive_merge_sha, find_repeated_merge, resolve_target

MAX_WORKFLOW_WAITS = 20


def plan_recovery(services: Services, request: RecoveryRequest) -> PlannedRecovery:
    """Plans the repair. The outcome is `planned` if one is possible, be it only with waivers."""
    named = parse_run(request.source, services.settings) if request.source.strip() else None
    target = resolve_target(services, request.target)
    located = derive_merge_sha(services, target, named)
    planned = _plan_merge(services, located, named, request.route)

    # A PR that has no sweep of its own and only repeats entries was an attempt to recover them.
    has_no_sweep = any(f.id in (NO_SOURCE.id, SOURCE_FOREIGN.id) for f in planned.plan.findings)
    if has_no_sweep and (original := find_repeated_merge(services, located)):
        for_original = _plan_merge(services, original, named, request.route)
        if for_original.plan.outcome is not Outcome.ALREADY_PUBLISHED:
            return for_original
    return planned


def plan_after_workflow_runs(services: Services, request: RecoveryRequest) -> PlannedRecovery:
    """Plan again once a run of the recovery workflow has ended, and its merge is known."""
    for _ in range(MAX_WORKFLOW_WAITS):
        planned = plan_recovery(services, request)
        run = None if planned.repair else planned.pending_workflow_run
        if run is None or not wait_for_workflow_run(services, run):
            break
    return planned


def _find_repair(
    services: Services,
    planned: PlannedRecovery,
    located: LocatedMerge,
    named: int | None,
    route: Route | None,
) -> Repair | Ending:
    """Returns the repair that the merge needs, or why it needs none."""
    scope = read_ingest_scope(services, located, planned.plan)
    if isinstance(scope, Ending):
        return scope
    planned.recovery_prs = find_recovery_prs(services, located)
    context = diagnose_loss(services, planned, located, scope, named)
    if unfinished := find_unfinished_repair(services, context):
        return unfinished
    if published := check_published(services, context):
        return published
    if located.pull is None:
        raise Halt(Outcome.STOPPED, PR_UNKNOWN())

    choice = choose_route(services, context, located.pull, route)
    sweeps = Sweeps.of_merged(services, located.pull, scope)
    selection = select_source_run(
        services,
        sweeps,
        named=choice.source_run,
        attempt=choice.source_attempt,
        pinned=choice.pinned,
    )
    plan_details.add_source(planned.plan, selection)
    repair = choice.with_source(context, located.pull, selection.source)
    check_declines(services, context, repair)
    check_safety(services, context, repair, choice)
    check_curves(services, context, repair)
    return repair


def _plan_merge(
    services: Services, located: LocatedMerge, named: int | None, route: Route | None
) -> PlannedRecovery:
    """Puts the repair into a plan, or else the reason why there is none."""
    planned = PlannedRecovery(plan := plan_details.new_plan(located, services.settings))
    found: Repair | Ending
    try:
        found = _find_repair(services, planned, located, named, route)
    except Halt as halt:
        found = Ending(halt.outcome, halt.findings)
    if isinstance(found, Ending):
        plan.outcome = found.outcome
        plan.findings += found.findings
    else:
        planned.repair, plan.route = found, found.route
        plan.writes = plan_details.writes(services, found)
    keys = dict.fromkeys(key for entry in located.merge.changelog.entries for key in entry.keys)
    plan.findings = with_way_to_sweep_anew(plan.findings, list(keys), plan.pr or plan.merge)
    return planned


def make_plan(
    services: Services, request: RecoveryRequest, accept: frozenset[str] = frozenset()
) -> Plan:
    """Returns the plan alone. It is `stopped` if it has a stop that `accept` does not waive."""
    plan = plan_recovery(services, request).plan
    if plan.outcome is Outcome.PLANNED and blocking(plan.findings, accept):
        plan.outcome = Outcome.STOPPED
    return plan
