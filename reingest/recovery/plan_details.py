"""Putting what the investigation finds into the plan."""

from reingest.diagnosis.trace import IngestTrace
from reingest.github.models import PullRequest
from reingest.ingest.dispatch import build_event
from reingest.merges.approvals import Approval
from reingest.merges.ingest_scope import IngestScope
from reingest.merges.lookup import LocatedMerge
from reingest.recovery.branch import find_commit_to_carry
from reingest.recovery.plan import Loss, Plan, SourceFacts
from reingest.recovery.repair import Repair
from reingest.routes import Route
from reingest.services import Services
from reingest.settings import Settings
from reingest.sources.selection import Selection
from reingest.text import count
from reingest.upstream.app_events import VIDEO_EVENT_TYPE
from reingest.upstream.causes import Cause
from reingest.upstream.changelog.scope import subject
from reingest.upstream.labels import RECOVERY_LABEL
from reingest.upstream.pins import pin_command
from reingest.upstream.recovery_workflow import WORKFLOW_FILE
from reingest.upstream.rules import Rules, detect

FALLBACK_DISPATCH = "dispatch the ingest, only if upstream's own dispatch is lost"
AUDIT = "check that the rows landed, and post the audit comment"


def new_plan(located: LocatedMerge, settings: Settings) -> Plan:
    merge, pull = located.merge, located.pull
    return Plan(
        pr=merge.pr,
        title=pull.title if pull else subject(merge.commit),
        url=pull.html_url if pull else settings.commit_url(merge.sha),
        merge=merge.sha,
    )


def add_entries(plan: Plan, scope: IngestScope, rules: Rules) -> None:
    plan.generation = rules.generation.name
    plan.entries = [dict(entry.fields) for entry in scope.entries]
    plan.entries_text = "\n\n".join(entry.text.decode() for entry in scope.entries)


def add_recovery_pr(plan: Plan, pull: PullRequest | None) -> None:
    if pull is not None:
        plan.recovery_pr, plan.recovery_pr_url = pull.number, pull.html_url


def add_cause(plan: Plan, trace: IngestTrace) -> None:
    cause, job = trace.cause, trace.diagnosis.job
    if cause is None:
        return
    app_failure = trace.app.failure if cause is Cause.APP_FAILED else None
    shown_by = trace.app.run or job or trace.run
    plan.cause = Loss(
        id=cause.id,
        summary=cause.summary,
        of=trace.merge.name,
        url=shown_by.html_url if shown_by else "",
        error=str(app_failure or trace.diagnosis.error),
    )


def add_repeated_runs(plan: Plan, trace: IngestTrace) -> None:
    runs = (trace.run, trace.app.run)
    plan.repeats = " ".join(f"{run.id}/{run.run_attempt}" for run in runs if run)


def add_resumed(plan: Plan, trace: IngestTrace, approval: Approval, settings: Settings) -> None:
    if cause := Cause.with_id(approval.cause):
        plan.cause = Loss(id=cause.id, summary=cause.summary, of=plan.name, url=approval.cause_url)
    if trace.merge.pr and trace.merge.pr != plan.pr:
        plan.recovery_pr = trace.merge.pr
        plan.recovery_pr_url = settings.pull_url(trace.merge.pr)


def add_source(plan: Plan, selection: Selection) -> None:
    source, run = selection.source, selection.source.run
    plan.source_run = run.id
    plan.passed_over = selection.passed_over
    plan.source = SourceFacts(
        url=run.html_url,
        attempt=run.run_attempt,
        sha=str(source.commit.id) if source.commit else run.head_sha,
        conclusion=run.conclusion,
        expires_at=source.expires_at,
        contents=source.results.contents if source.results else "",
    )
    if coverage := source.coverage:
        plan.coverage = coverage.facts


def writes(services: Services, repair: Repair) -> list[str]:
    trace, settings = repair.trace, services.settings
    if repair.underway:
        return ["dispatch the ingest, only if the app starts no run", AUDIT]
    if repair.route is Route.RECOVERY_PR:
        return _writes_of_a_pr(services, repair)
    record = f"record the approval in a comment on {repair.recorded_on.name}"
    source = f"source run {repair.source.run.id}, attempt {repair.attempt}"
    if repair.route is Route.RECOVERY_WORKFLOW:
        dispatch = f"dispatch {WORKFLOW_FILE}: {source}, merge {repair.scope.merge.sha[:10]}"
        return [record, dispatch, FALLBACK_DISPATCH, AUDIT]
    assert trace.ingest_request is not None
    if repair.route is Route.RERUN_APP and trace.app.run:
        return [record, f"re-run the failed jobs of {trace.app.run.html_url}", AUDIT]
    events = (
        []
        if trace.cause is Cause.VIDEOS_MISSING
        else [build_event(trace.ingest_request).event_type]
    )
    if trace.videos and not trace.videos.are_complete:
        events.append(VIDEO_EVENT_TYPE)
    pair = f"{source}, merge run {trace.ingest_request.merge_run.id}"
    return [record, f"dispatch {' and '.join(events)} to {settings.app_repo}: {pair}", AUDIT]


def _writes_of_a_pr(services: Services, repair: Repair) -> list[str]:
    settings, main, tested = services.settings, repair.scope.main, repair.source.commit
    rules, recovery_prs = detect(main, settings), repair.recovery_prs
    assert recovery_prs is not None
    carrier = "push a merge commit on top that brings in the source's commit and changes no file"
    opening = [
        f"push the branch {recovery_prs.branch} with an empty commit, and open a PR from it",
        *([f"label it {RECOVERY_LABEL}, while its diff is empty"] if rules.needs_label else []),
        f"pin the source with the comment {pin_command(repair.source.run.id)}",
    ]
    entries = count(len(repair.scope.entries), "entry", "entries")
    copy = f"appends {entries} to {rules.changelog}, with only pr-link changed"
    return [
        *([f"carry on with PR {recovery_prs.open.number}"] if recovery_prs.open else opening),
        f"push a commit that {copy}",
        *([carrier] if find_commit_to_carry(services, main, tested) else []),
        f"squash it into {settings.base_branch} once its checks and reviews are in, with trailers "
        f"that pin attempt {repair.attempt}",
        FALLBACK_DISPATCH,
        AUDIT,
    ]
