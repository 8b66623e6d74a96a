"""Everything that a recovery writes in Markdown. Upstream asks for English and Chinese."""

from collections.abc import Iterable

from reingest.curves.pages import curves_section
from reingest.findings import Finding, Outcome
from reingest.markdown import bullets, findings_section, in_chinese, link, paragraphs, table
from reingest.merges.approvals import Approval, RecoveryRecord
from reingest.merges.recovery_prs import RECOVERY_TITLE
from reingest.recovery.plan import Plan, RecoveryReport
from reingest.routes import Route
from reingest.text import code_block, markdown
from reingest.upstream.pin_mechanisms import MergePin
from reingest.upstream.pins import pin_command
from reingest.upstream.rules import Rules

_DISCLOSURE = "<details>\n<summary>AI model disclosure</summary>\n\nNo AI used\n\n</details>"
_IN_CHINESE = {Outcome.RECOVERED: "已恢复", Outcome.UNVERIFIED: "未能验证"}


def pull_title(plan: Plan) -> str:
    return RECOVERY_TITLE.format(plan.pr)


def squash_message(plan: Plan, pin: MergePin) -> str:
    """Returns the merge's message. GitHub's default would repeat those of the original PR."""
    summary = f"Publish the results of run {plan.source_run}, which PR {plan.pr} did not."
    return f"{summary}\n\n{pin.format_trailers()}"


def pull_body(plan: Plan, rules: Rules) -> str:
    return paragraphs(
        f"The results of #{plan.pr} never reached the dashboard. This PR repeats its changelog "
        "entries, so that merging it ingests the sweep that has already run. It needs no GPU.",
        facts_table(plan),
        "**Do not change its labels, rebase it or edit its pin:** that can start a sweep.",
        in_chinese(
            f"#{plan.pr} 的结果未写入仪表盘。本 PR 重复其 changelog 条目，合并后将写入已完成的运行 "
            f"{plan.source_run} 的结果，无需 GPU。"
            "请勿更改标签、变基或编辑复用命令，否则可能触发扫描。"
        ),
        _DISCLOSURE if rules.wants_disclosure else "",
    )


def how_approved(approval: Approval) -> str:
    """Returns the end of a sentence that says who approved a plan, and what they waived."""
    who = link(approval.by, approval.command_url) or "the operator"
    how = "automatically, as it has no finding" if approval.automatic else f"by {who}"
    waivers = f" Accepted: {_ids(approval.accepted)}." if approval.accepted else ""
    return f"approved {how}.{waivers}"


def approval_note(approval: Approval) -> str:
    return paragraphs(
        f"The plan to recover this ingest by `{approval.route}` from run {approval.source_run} "
        f"was {how_approved(approval)}",
        f"使用运行 {approval.source_run} 恢复结果入库的方案已获批准。",
        pin_command(approval.source_run) if approval.route is Route.RECOVERY_PR else "",
    )


def waiting_note(missing: Iterable[str]) -> str:
    return paragraphs(
        "The checks have passed. Before it is merged, this PR needs:",
        bullets(missing),
        "检查已通过，合并前仍需评审或签核。",
    )


def bypass_note(missing: Iterable[str]) -> str:
    return paragraphs(
        "The checks have passed, and the operator asked to merge as an administrator, without:",
        bullets(missing),
        "检查已通过，操作者要求以管理员身份合并。",
    )


def closing_note(findings: list[Finding]) -> str:
    return paragraphs("Closing this recovery.", findings_section(findings), "本次恢复已终止。")


def plan_page(plan: Plan) -> str:
    passed_over = (f"run {run}: {reason}" for run, reason in plan.passed_over.items())
    return paragraphs(
        f"# Recovery of {plan.name}",
        facts_table(plan),
        _section("Findings", findings_section(plan.findings)),
        _section("Entries", plan.entries_text and code_block(plan.entries_text)),
        _section("Runs passed over", bullets(passed_over)),
        _section("Writes", bullets(plan.writes)),
        curves_section(plan.curves),
    )


def coverage_page(plan: Plan) -> str:
    assert plan.coverage is not None
    return paragraphs(
        f"# Coverage of {plan.name}",
        f"Run {plan.source_run} has results for {plan.coverage}.",
        _section("Missing", bullets(plan.coverage.missing)),
    )


def audit_page(report: RecoveryReport, record: RecoveryRecord, *, bypassed: bool) -> str:
    proof, approval = report.proof, record.approval
    approver = markdown(record.comment.author) if record.comment else ""
    if approval and approval.by:
        approver = link(approval.by, approval.command_url)
    waived_by = f", by {approver}" if report.accepted and approver else ""
    rows = [
        ("Recovery PR", link(f"PR {report.recovery_pr}", report.recovery_pr_url)),
        ("Merge run", _run_link(report.merge_run_url)),
        ("App run", _run_link(proof.app_run_url) if proof else ""),
        ("Proof", markdown(report.proven) or "none"),
        (
            "Approved",
            f"automatically, for {approver}" if approval and approval.automatic else approver,
        ),
        ("Accepted", _ids(report.accepted) + waived_by),
        ("Merged", "as an administrator, past the branch's rules" if bypassed else ""),
    ]
    return paragraphs(
        f"## Ingest of {report.name}: {report.outcome}",
        facts_table(report, rows),
        findings_section(report.findings, report.accepted),
        in_chinese(
            f"{f'#{report.pr}' if report.pr else report.merge[:10]} "
            f"的结果入库{_IN_CHINESE.get(report.outcome, '恢复失败')}。"
            f"来源运行为 {report.source_run}，详情见上表。"
        ),
    )


def facts_table(plan: Plan, more: Iterable[tuple[str, str]] = ()) -> str:
    rows = [("Original", f"{link(plan.name, plan.url)}: {markdown(plan.title)}")]
    if cause := plan.cause:
        rows.append(("Cause", f"{cause.id}: {cause.summary}. {link('Evidence', cause.url)}"))
        rows.append(("Error", markdown(cause.error)))
    rows.append(("Route", f"`{plan.route}`" if plan.route else ""))
    if source := plan.source:
        run = link(f"run {plan.source_run}", source.url)
        partial = "" if source.conclusion == "success" else " (partial)"
        rows.append(("Source", f"{run}, attempt {source.attempt}, at `{source.sha[:10]}`"))
        rows.append(("Results", f"{source.contents}{partial}"))
        rows.append(
            ("Expires", f"{source.expires_at:%Y-%m-%d %H:%M} UTC" if source.expires_at else "")
        )
    rows.append(("Coverage", str(plan.coverage or "")))
    return table(["", ""], [row for row in (*rows, *more) if row[1]])


def _run_link(url: str) -> str:
    return link(f"run {url.rpartition('/')[2]}", url)


def _ids(ids: Iterable[str]) -> str:
    return markdown(", ".join(ids))


def _section(title: str, body: str) -> str:
    return f"## {title}\n\n{body}" if body else ""
