"""Telling people what a recovery will do, and how it ended."""

from reingest.deadlines import time_left
from reingest.findings import Outcome, blocking
from reingest.github.comments import keep_comment
from reingest.github.markers import read_markers
from reingest.host import Notice
from reingest.merges.approvals import read_record
from reingest.merges.merge import Merge
from reingest.notices import is_known_to_operator
from reingest.recovery import pages
from reingest.recovery.plan import Plan, RecoveryReport
from reingest.services import Services
from tasks.runtime.task import task

_HEADLINES = {
    Outcome.RECOVERED: "is recovered",
    Outcome.UNVERIFIED: "could not be verified",
    Outcome.FAILED: "could not be recovered",
    Outcome.STOPPED: "needs a decision",
    Outcome.WAITING: "waits for a review",
}


@task
def show_plan(services: Services, plan: Plan) -> None:
    """Saves the plan and its coverage as artifacts of the Prefect run."""
    services.host.show("plan", pages.plan_page(plan))
    if plan.coverage:
        services.host.show("coverage", pages.coverage_page(plan))


@task
def post_audit(services: Services, report: RecoveryReport, merged: Merge) -> None:
    """Posts the outcome and its proof on the PR whose merge was ingested, as one comment."""
    github, number = services.github, merged.pr or report.pr
    assert number is not None
    record = read_record(github, number)
    report.accepted = record.approval.accepted if record.approval else report.accepted
    page = pages.audit_page(report, record, bypassed=bool(read_markers(github, number, "bypass")))
    services.host.show("proof", page)
    report.audit_url = keep_comment(
        services.github, number, "audit", page, outcome=report.outcome
    ).html_url


@task
def announce(services: Services, report: RecoveryReport) -> None:
    """Tells the people on call how the recovery ended."""
    stops = blocking(report.findings, report.accepted)
    if report.outcome not in _HEADLINES or is_known_to_operator(stops):
        return
    links = {
        report.name: report.url,
        f"PR {report.recovery_pr}": report.recovery_pr_url,
        "audit": report.audit_url,
    }
    lines = [report.proven] if report.proven and not stops else []
    if report.source and report.outcome is not Outcome.RECOVERED:
        lines += time_left(report.source.expires_at, services.pace.now())
    event = [
        report.merge[:12],
        report.recovery_pr,
        report.repeats,
        report.outcome,
        *(s.id for s in stops),
    ]
    services.host.notify(
        Notice(
            key=" ".join(map(str, event)),
            subject=f"The ingest of {report.name} {_HEADLINES[report.outcome]}",
            lines=(report.title, *lines, *(f"{s.message} {s.remedy}" for s in stops)),
            links=tuple((label, url) for label, url in links.items() if url),
        )
    )
