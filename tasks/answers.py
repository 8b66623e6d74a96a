"""Asking for a yes on the original PR, reading the answer there, and keeping a no."""

import re

from reingest.findings import Halt, Outcome, blocking
from reingest.findings.approval import APPROVAL_NEEDED, DECLINED, DISMISSED
from reingest.github.commands import Command, acknowledge, read_commands, refuse
from reingest.merges import dismissals
from reingest.merges.access import require_write_access
from reingest.merges.approvals import Approval
from reingest.merges.merge import Merge
from reingest.merges.plan_comment import (
    VERB,
    PlanComment,
    Stage,
    is_answered,
    keep_plan_comment,
    read_plan_comment,
)
from reingest.recovery import plan_comment_pages as pages
from reingest.recovery.plan import Plan
from reingest.recovery.state import Recovery
from reingest.services import Services
from tasks.runtime.task import task

OUTDATED = "the plan has changed since, or was not shown yet. Read it, and approve again."
_ACCEPT = re.compile(r"--accept[ =]([\w-]+)")


@task
def read_approval(services: Services, recovery: Recovery) -> Command | None:
    """Answers each `/reingest approve`, and returns the first that counts for this plan."""
    github, plan = services.github, recovery.report
    if not (plan.pr and _is_public(services, recovery)):
        return None
    shown, counted = read_plan_comment(github, plan.pr), []
    for command in read_commands(github, plan.pr, VERB):
        why_not = _why_not(command, plan, shown)
        if not why_not:
            acknowledge(github, command)
            counted.append(command)
        elif not is_answered(github, command, shown):
            refuse(github, command, why_not)
    return next(iter(counted), None)


@task
def ask_on_github(services: Services, recovery: Recovery) -> None:
    """Shows the plan on the original PR, with the command that approves it.

    Someone who has said no is not asked again by a scan.
    """
    plan = recovery.report
    if _is_dismissed(plan):
        if recovery.started_by == "scan":
            raise Halt(Outcome.STOPPED, DECLINED("Someone has said no to this recovery."))
    elif _is_public(services, recovery) and recovery.started_by != "terminal":
        _keep(services, recovery, pages.asking(plan), "asking", plan.digest)


@task
def show_approval(services: Services, recovery: Recovery, approval: Approval) -> None:
    """Replaces the question on the original PR by who has answered it, wherever they did."""
    plan = recovery.report
    if services.settings.post_on_github and plan.pr:
        shown = read_plan_comment(services.github, plan.pr)
        if not shown or shown.fields.stage == "asking" or shown.fields.plan != plan.digest:
            _keep(services, recovery, pages.approved(plan, approval), "approved", plan.digest)


@task
def keep_refusal(services: Services, recovery: Recovery, merge: Merge) -> None:
    """Records a dismissal on the original PR, and under `post_on_github` a decline as well."""
    answer, plan = recovery.consent.refusal, recovery.report
    subject = answer and dismissals.subject_of_merge(services, merge)
    if not (answer and subject):
        return
    if answer.dismisses:
        dismissals.record(services.github, subject, answer.reason or "No reason was given.")
    elif services.settings.post_on_github and not _is_dismissed(plan):
        assert plan.source_run is not None
        assert plan.source is not None
        source = dismissals.source_key(plan.source_run, plan.source.attempt)
        dismissals.record(services.github, subject, answer.reason, declined=source)


@task
def show_ending(services: Services, recovery: Recovery) -> None:
    """Edits the plan's comment, if there is one, to say how the run has ended."""
    report, approval = recovery.report, recovery.approval
    if not (report.pr and services.settings.post_on_github):
        return
    stops = blocking(report.findings, report.accepted)
    is_unanswered = stops and all(stop.waivable or stop.id == APPROVAL_NEEDED.id for stop in stops)
    if not (approval or report.audit_url) and (is_unanswered or recovery.request.source):
        return  # the question stands
    if read_plan_comment(services.github, report.pr):
        stage: Stage = "recovered" if report.outcome is Outcome.RECOVERED else "ended"
        # A later run carries on with the same yes, unless the ingest has been tried.
        plan = approval.plan if approval and not report.audit_url else ""
        _keep(services, recovery, pages.ended(report, approval), stage, plan)


def _is_public(services: Services, recovery: Recovery) -> bool:
    """A scan could not carry out a plan whose source a person has named."""
    return services.settings.post_on_github and not recovery.request.source


def _is_dismissed(plan: Plan) -> bool:
    return any(finding.id == DISMISSED.id for finding in plan.findings)


def _keep(services: Services, recovery: Recovery, body: str, stage: Stage, plan: str) -> None:
    report = recovery.report
    assert report.pr is not None
    require_write_access(services)
    report.comment_url = keep_plan_comment(
        services.github, report.pr, body, merge=report.merge, stage=stage, plan=plan
    ).html_url


def _why_not(command: Command, plan: Plan, shown: PlanComment | None) -> str:
    if not (shown and shown.showed(plan.digest, command)):
        return OUTDATED
    stops, arguments = pages.stops_to_accept(plan), command.arguments.lower()
    if _ACCEPT.sub("", arguments).strip() or set(_ACCEPT.findall(arguments)) != set(stops):
        return f"this plan takes exactly: {pages.approve_command(stops)}"
    return ""
