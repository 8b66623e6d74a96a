"""A recovery's plan and result, for the terminal."""

from collections.abc import Collection
from datetime import UTC, datetime
from textwrap import indent
from typing import TYPE_CHECKING

from reingest.cli.layout import few, section, table
from reingest.cli.output import format_findings, styled
from reingest.findings import Outcome, blocking
from reingest.text import count, one_line, printable

if TYPE_CHECKING:
    from reingest.recovery.plan import Plan, RecoveryReport

_COLOURS = {
    Outcome.STOPPED: "red",
    Outcome.FAILED: "red",
    Outcome.UNVERIFIED: "red",
    Outcome.WAITING: "yellow",
}


def format_plan(plan: "Plan", accepted: Collection[str] = ()) -> str:
    added = [styled(f"+ {line}", fg="green") for line in plan.entries_text.splitlines()]
    is_appended = plan.route == "recovery-pr"
    writes = [f"{number}. {one_line(write)}" for number, write in enumerate(plan.writes, 1)]
    sections = [
        f"{styled(plan.name, bold=True)}  {one_line(plan.title)}\n{styled(plan.url, dim=True)}",
        section("Cause", _cause(plan)),
        section("Source", _source(plan)),
        section("Entries", added if is_appended else printable(plan.entries_text).splitlines()),
        section("Curves", few(map(str, plan.curves))),
        section(f"Writes, by the route {plan.route}", writes),
        section("Findings", format_findings(plan.findings, accepted).splitlines()),
        _verdict(plan, accepted),
    ]
    return "\n\n".join(section for section in sections if section)


def format_result(report: "RecoveryReport", shown: "Plan | None") -> str:
    """Formats how the recovery ended, without the findings that were shown with the plan."""
    news = [f for f in report.findings if shown is None or f not in shown.findings]
    facts = {
        "Proof": report.proven,
        "App run": report.proof.app_run_url if report.proof else "",
        "Recovery PR": report.recovery_pr_url,
        "Audit": report.audit_url,
    }
    lines = table((f"{name}:", value) for name, value in facts.items() if value)
    route = f" by {report.route}" if report.outcome is Outcome.RECOVERED else ""
    parts = [
        format_findings(news, report.accepted),
        _outcome(report, route),
        indent("\n".join(lines), "  "),
    ]
    return "\n".join(part for part in parts if part)


def _cause(plan: "Plan") -> list[str]:
    if plan.cause is None:
        return []
    cause = plan.cause
    where = "" if cause.of == plan.name else f" (in the last attempt, {cause.of})"
    details = [styled(one_line(text), dim=True) for text in (cause.error, cause.url) if text]
    return [f"{cause.id}: {cause.summary}{where}", *details]


def _source(plan: "Plan") -> list[str]:
    source = plan.source
    if source is None:
        return []
    lines = [
        f"run {plan.source_run}, attempt {source.attempt}: {source.conclusion} at {source.sha[:9]}",
        styled(source.url, dim=True),
    ]
    if plan.coverage:
        lines.append(f"{plan.coverage}: {source.contents}")
    if end := source.expires_at:
        lines.append(f"expires {time_until(end)}, on {end:%F at %R} UTC")
    return lines + few(f"not run {run}: {why}" for run, why in plan.passed_over.items())


def time_until(moment: datetime) -> str:
    hours = int((moment - datetime.now(UTC)).total_seconds() // 3600)
    if hours < 0:
        return "expired"
    return f"in {count(hours // 24, 'day') if hours >= 48 else count(hours, 'hour')}"


def _verdict(plan: "Plan", accepted: Collection[str]) -> str:
    if plan.outcome is Outcome.PLANNED and not blocking(plan.findings, accepted):
        return styled(f"Plan: {count(len(plan.writes), 'step')}, no GPU job.", bold=True)
    stopped = plan.outcome is Outcome.PLANNED
    return _outcome(plan.model_copy(update={"outcome": Outcome.STOPPED}) if stopped else plan)


def _outcome(plan: "Plan", suffix: str = "") -> str:
    colour = _COLOURS.get(plan.outcome, "green")
    return styled(f"{plan.name}: {plan.outcome}{suffix}", fg=colour, bold=True)
