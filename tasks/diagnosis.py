"""Finding out what a merge owes the dashboard, and whether any of it is missing."""

from reingest.findings import Ending, Halt, Outcome
from reingest.merges.dismissals import decline_of, source_key, subject_of_merge
from reingest.merges.ingest_scope import IngestScope, ingest_owed_by
from reingest.merges.lookup import LocatedMerge
from reingest.merges.recovery_prs import RecoveryPrs, list_recovery_prs
from reingest.publications.index import PublicationIndex
from reingest.publications.unfinished import find_unfinished
from reingest.recovery import plan_details, safety, status_findings
from reingest.recovery.context import PlannedRecovery, PlanningContext
from reingest.recovery.plan import Plan
from reingest.recovery.repair import Repair
from reingest.services import Services
from reingest.sources.selection import Selection, Sweeps
from reingest.upstream.rules import detect
from tasks.runtime.task import task


@task
def read_ingest_scope(
    services: Services, located: LocatedMerge, plan: Plan
) -> IngestScope | Ending:
    """Reads the changelog entries that the merge added. They say what it should have published."""
    scope = ingest_owed_by(services, located.merge, located.pull, located.main)
    if isinstance(scope, IngestScope):
        plan_details.add_entries(plan, scope, detect(located.merge.commit, services.settings))
    return scope


@task
def find_recovery_prs(services: Services, located: LocatedMerge) -> RecoveryPrs | None:
    """Lists the PRs, ours and other people's, that try to recover this merge's PR."""
    return list_recovery_prs(services, located.pull, located.later) if located.pull else None


@task
def diagnose_loss(
    services: Services,
    planned: PlannedRecovery,
    located: LocatedMerge,
    scope: IngestScope,
    named: int | None,
) -> PlanningContext:
    """Follows the merge, and each merged recovery of it, to where its ingest ended.

    It stops if the merge has been reverted.
    """
    merge, plan, recovery_prs = located.merge, planned.plan, planned.recovery_prs
    plan_details.add_recovery_pr(plan, recovery_prs.open if recovery_prs else None)
    index = PublicationIndex(services, located.main, [merge, *located.later])
    publication = index.expected.publication_of(scope)
    if reverted := safety.original_stands(merge, publication.later):
        raise Halt(Outcome.STOPPED, *reverted)
    traces = index.loader.trace_ingests(publication)
    unidentified = (t.workflow_run for t in traces if t.in_flight and not t.ingest_request)
    planned.pending_workflow_run = next(filter(None, unidentified), None)
    plan_details.add_cause(plan, traces[-1])
    return PlanningContext(plan, located, index, publication, recovery_prs, traces, named)


@task
def find_unfinished_repair(services: Services, context: PlanningContext) -> Repair | None:
    """Finds a repair of ours that is past its merge or dispatch, and only lacks its proof."""
    pull, scope = context.located.pull, context.scope

    def is_stored() -> bool:
        return context.status.state != "lost"

    unfinished = find_unfinished(context.index, context.traces, is_stored, context.named)
    if pull is None or unfinished is None:
        return None
    trace, record, approval = unfinished
    sweeps = Sweeps.of_merged(services, pull, scope)
    source = sweeps.as_published(approval.source_run, approval.source_attempt)
    plan_details.add_source(context.plan, Selection(source))
    plan_details.add_resumed(context.plan, trace, approval, services.settings)
    return Repair(approval.route, pull, scope, source, trace, record, underway=True)


@task
def check_published(services: Services, context: PlanningContext) -> Ending | None:
    """Ends the plan unless results are missing from the dashboard and no ingest is under way."""
    status, plan = context.status, context.plan
    if status.state != "published":
        context.add_findings(safety.nothing_is_in_flight(context.traces))
    if status.state != "lost":
        plan.cause, plan.source_run = None, status.source_run
        return status_findings.ending_of(context)
    plan_details.add_cause(plan, context.trace)
    if dismissal := context.index.find_dismissal(context.publication.merge):
        context.add_findings([dismissal.finding()])
    context.add_findings(status_findings.findings_on_loss(context))
    return None


@task
def check_declines(services: Services, context: PlanningContext, repair: Repair) -> None:
    """Adds a stop to the plan if someone has declined to publish this very source."""
    merge, run = context.publication.merge, repair.source.run
    if context.index.find_decision(merge):  # known already, so most plans take no request here
        subject, source = subject_of_merge(services, merge), source_key(run.id, run.run_attempt)
        if decline := decline_of(services.github, subject, source):
            context.add_findings([decline.finding()])
