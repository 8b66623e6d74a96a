"""A snapshot's page and its notice."""

import hashlib
from dataclasses import replace

from reingest.curves.pages import curves_section
from reingest.findings import Outcome
from reingest.host import Host, Notice
from reingest.markdown import findings_section, link, table
from reingest.notices import is_known_to_operator
from reingest.snapshot.report import SnapshotReport
from reingest.text import code_block, markdown

_KEY_COLUMNS = ("Key", "Jobs", "Points", "Runners", "Priority")
_NEWS = {
    Outcome.PUBLISHED: "is published",
    Outcome.ALREADY_PUBLISHED: "is published",  # the run that published it may have died
    Outcome.NOTHING_OWED: "has ended",
    Outcome.STOPPED: "has stopped",
    Outcome.FAILED: "has failed",
    Outcome.UNVERIFIED: "could not be verified",
    Outcome.WAITING: "did not start",
}


def key_table(report: SnapshotReport) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    """Returns the columns and the rows. There is a priority only where the tree scores one."""
    width = len(_KEY_COLUMNS) - (not any(f.priority for f in report.config_keys.values()))
    return _KEY_COLUMNS[:width], [
        (key, f"{f.job_count:,}", f"{f.point_count:,}", ", ".join(f.runners), f.priority)[:width]
        for key, f in report.config_keys.items()
    ]


def page(report: SnapshotReport) -> str:
    facts = [(name, markdown(text)) for name, text in report.facts.items()]
    facts += [(name, link(url.rpartition("/")[2], url)) for name, url in report.links.items()]
    columns, rows = key_table(report)
    keys = [[markdown(cell) for cell in row] for row in rows]
    parts = [
        f"# {markdown(report.name or 'Overview snapshot')}: {report.outcome}",
        markdown(f"{report.headline} {report.next_step}".replace("`", "")),
        table(["", ""], facts) if facts else "",
        table(columns, keys) if keys else "",
        _format_findings(report),
        curves_section(report.curves),
    ]
    return "\n\n".join(filter(None, parts))


def _format_findings(report: SnapshotReport) -> str:
    if not report.proposed_keys:
        return findings_section(report.findings, report.accepted)
    # `markdown` would truncate the proposal's commands, so they go in a code block.
    findings = [replace(finding, remedy="") for finding in report.findings]
    remedies = "\n".join(finding.remedy for finding in report.findings)
    return f"{findings_section(findings)}\n\n{code_block(remedies)}"


def announce(host: Host, report: SnapshotReport, today: str) -> None:
    """Sends a notice of how the run's attempt ended, and another only if the evidence changes."""
    if report.outcome not in _NEWS or report.is_running or is_known_to_operator(report.stops):
        return
    news = _NEWS[report.outcome]
    evidence = hashlib.sha256(repr(report.stops).encode()).hexdigest()[:12]
    lines = [
        report.headline,
        *(f"{name}: {text}" for name, text in report.extent.items()),
        *(finding.remedy for finding in report.stops),
        report.next_step,
    ]
    kind = "smoke test" if report.smoke else "snapshot"
    caveat = ", with gaps" if report.is_partial and not report.stops else ""
    host.notify(
        Notice(
            key=f"snapshot {report.run or today} {report.attempt} {news} {evidence}",
            subject=f"The overview {kind} {news}{caveat}",
            lines=tuple(filter(None, lines)),
            links=tuple(report.links.items()),
        )
    )
