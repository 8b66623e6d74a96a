"""Getting the app to ingest a source, and proving that it did."""

from dataclasses import replace
from datetime import datetime, timedelta

from reingest.curves.shown import Rank
from reingest.diagnosis.trace import publishing_runs, trace_runs
from reingest.findings import Finding, Halt, Outcome
from reingest.findings.curves import OLDER_ON_SHOW
from reingest.findings.ingest import MERGE_RUN_SLOW
from reingest.github.models import Run
from reingest.http.replies import Refused
from reingest.ingest.app_runs import AppStatus, IngestRequest, app_status
from reingest.ingest.dispatch import (
    APP_RUN_APPEARS,
    APP_RUN_ENDS,
    app_run_missing,
    app_run_slow,
    app_run_unnamed,
    is_expected,
    recent_dispatches,
    refuse_all_but_app_runs,
    send_dispatch,
)
from reingest.merges.access import require_write_access
from reingest.merges.approvals import Approval
from reingest.merges.later import merges_after
from reingest.merges.merge import Merge
from reingest.publications.comparison import Expected
from reingest.publications.index import PublicationIndex
from reingest.publications.verification import Proof, prove_ingest
from reingest.recovery import tripwire
from reingest.recovery.merge_run import report_is_due, require_our_source
from reingest.recovery.pull_request import RecordedApproval, post_approval
from reingest.recovery.repair import Repair
from reingest.routes import Route
from reingest.services import Services
from reingest.upstream.rules import detect
from tasks.runtime.task import task

MOST_DISPATCHES = 3
# Clocks differ, and upstream's run ends a little after its dispatch.
DISPATCH_MAY_BE_EARLIER = timedelta(minutes=1)

PUBLISHING_TIMEOUT = timedelta(minutes=60)


@task
def record_approval(services: Services, repair: Repair, approval: Approval) -> RecordedApproval:
    """Records the approval in a comment, for the routes that have no PR of their own."""
    require_write_access(services)
    if repair.route is Route.RECOVERY_WORKFLOW:
        if not services.github.profile().has_repo_scope:
            services.github.require_permission("control runs")
    else:
        is_rerun = repair.route is Route.RERUN_APP
        services.app.require_permission("control runs" if is_rerun else "dispatch events")
    return post_approval(services, repair.recorded_on.pr or repair.original.number, approval)


@task
def await_merge_run(services: Services, repair: Repair, merge: Merge) -> IngestRequest:
    """Waits for the merge run to hand our source to the app, and returns that request.

    If the merge run starts a sweep instead, it is cancelled.
    """
    approval = repair.record.approval if repair.underway else None
    given_up = approval.given_up if approval else 0
    if repair.underway and repair.trace.workflow_run:  # that run has already ended
        return replace(repair.request_to_repeat, given_up=given_up)
    rules = detect(merge.commit, services.settings)
    may_sweep = repair.route is Route.RECOVERY_PR and tripwire.can_sweep(services, merge)
    awaits_report = rules.reports_back and not repair.scope.has_only_videos
    for _ in services.pace.polls(PUBLISHING_TIMEOUT, at_once=False):
        runs = publishing_runs(services, merge, rules)
        for run in runs if may_sweep else ():
            tripwire.watch(services, run)
        if awaits_report and any(report_is_due(services, merge, run) for run in runs):
            services.host.progress("Waiting for the app's report", runs[0].html_url)
            continue
        trace = trace_runs(services, merge, repair.scope, runs)
        if trace.ingest_request or not trace.in_flight:
            return replace(require_our_source(trace, repair.source.run.id), given_up=given_up)
        url = trace.run.html_url if trace.run else ""
        services.host.progress(f"Waiting for upstream to publish {merge.name}", url)
    message = f"The run for the merge of {merge.name} did not end in time."
    raise Halt(Outcome.UNVERIFIED, MERGE_RUN_SLOW(message))


@task
def dispatch_ingest(services: Services, ingest_request: IngestRequest) -> AppStatus:
    """Waits for the app run to end. It dispatches the ingest only if no app run appears in time."""
    sent: list[datetime] = []
    # A bad end to an older dispatch is why this was run again, so it stops nothing.
    since = min([services.pace.now(), *recent_dispatches(services, ingest_request)])
    for _ in services.pace.polls(APP_RUN_ENDS):
        status = app_status(services, ingest_request)
        if status.busy:
            services.host.progress("Waiting for the app's ingest", status.busy.html_url)
        elif status.run:
            return status
        elif is_expected(services, ingest_request, *sent):
            services.host.progress("Waiting for the app's ingest to start")
        elif status.unnamed and status.unnamed.created_at >= since - DISPATCH_MAY_BE_EARLIER:
            raise app_run_unnamed(status.unnamed)
        elif len(sent) < MOST_DISPATCHES:
            send_dispatch(services, ingest_request)
            sent.append(services.pace.now())
        else:
            raise app_run_missing(services)
    raise app_run_slow()


@task
def rerun_app_run(services: Services, failed: Run) -> bool:
    """Re-runs the app's failed ingest, unless someone has. Returns False if GitHub refuses."""
    actions = services.app.actions
    refuse_all_but_app_runs(failed, services.settings.app_workflows)

    def next_attempt() -> Run | None:
        run = actions.run(failed.id)
        return run if run and run.run_attempt > failed.run_attempt else None

    def rerun() -> None:
        try:
            actions.rerun(failed.id, failed_only=True)
        except Refused:  # a cancelled run has no failed job, or someone was quicker
            if not next_attempt():
                actions.rerun(failed.id, failed_only=False)

    services.host.progress("Re-running the app's ingest", failed.html_url)
    try:
        services.pace.write_once(next_attempt, rerun)
    except Refused as refusal:  # the token's permission was checked, so the cause is the run
        services.host.progress(f"GitHub will not re-run it: {refusal}", failed.html_url)
        return False
    if not any(next_attempt() for _ in services.pace.polls(APP_RUN_APPEARS)):
        raise app_run_missing(services)
    return True


@task
def verify(services: Services, status: AppStatus, expected: Expected) -> Proof:
    """Looks on the dashboard for the rows of the artifacts, once the app run has ended."""
    return prove_ingest(services, status, expected)


@task
def check_results_on_show(services: Services, repair: Repair, proof: Proof) -> list[Finding]:
    """Finds older results that the dashboard shows in place of the rows that were just proven."""
    if not (proof.holds and proof.replaced_by):
        return []
    main, merge = services.mirror.fetch_base(), repair.scope.merge
    later = merges_after(
        services.mirror.history.first_parents(str(main.id)), merge.sha, services.cache
    )
    index = PublicationIndex(services, main, [merge, *later])
    publication = index.expected.publication_of(repair.scope)
    stored = index.reading.points_of_run(repair.source.run.id, repair.scope.models)
    older = index.list_older_runs_above(publication, Rank(*stored[0].curve_rank)) if stored else []
    return [OLDER_ON_SHOW(evidence=older)] if older else []
