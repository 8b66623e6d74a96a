"""The text of the plan's comment, at each stage of a recovery."""

from collections.abc import Collection

from reingest.findings import blocking
from reingest.markdown import findings_section, link, paragraphs
from reingest.merges.approvals import Approval
from reingest.recovery import pages
from reingest.recovery.plan import Plan, RecoveryReport
from reingest.text import markdown


def stops_to_accept(plan: Plan) -> list[str]:
    return sorted({stop.id for stop in blocking(plan.findings)})


def approve_command(accepted: Collection[str]) -> str:
    return " ".join(["/reingest approve", *(f"--accept {id}" for id in accepted)])


def asking(plan: Plan) -> str:
    """Puts the command first, since a comment that is too long loses its end."""
    command = approve_command(stops_to_accept(plan))
    return paragraphs(
        "**The results of this PR are missing from the dashboard.** This plan restores them "
        "without a GPU job. Anyone with write access can answer in a new comment:",
        f"- To carry it out: `{command}`\n"
        "- To leave the results unpublished: `/reingest dismiss REASON`",
        f"本 PR 的结果未写入仪表盘。有写权限者可评论 `{command}` 批准以下方案，无需 GPU。",
        pages.plan_page(plan),
    )


def approved(plan: Plan, approval: Approval) -> str:
    return paragraphs(
        f"**Under way.** The plan was {pages.how_approved(approval)}",
        "方案已获批准，正在恢复。",
        pages.plan_page(plan),
    )


def ended(report: RecoveryReport, approval: Approval | None) -> str:
    links = [
        link(f"Recovery PR {report.recovery_pr}", report.recovery_pr_url),
        link("Audit", report.audit_url),
    ]
    return paragraphs(
        f"**The recovery of {report.name}: {report.outcome}.**",
        f"The plan was {pages.how_approved(approval)}" if approval else "",
        f"Proof: {markdown(report.proven)}" if report.proven else "",
        " · ".join(filter(None, links)),
        findings_section(report.findings, report.accepted),
        pages.facts_table(report),
    )
