"""What every command shares: `--json`, exit codes, and how findings look."""

import json
import os
from collections.abc import Collection, Iterable
from dataclasses import asdict, is_dataclass
from pathlib import Path
from textwrap import indent
from typing import Any

import click

from reingest.findings import Finding, Outcome
from reingest.findings.catalog import accepted_ids
from reingest.text import one_line, printable

EXIT_CODES = {Outcome.FAILED: 1, Outcome.UNVERIFIED: 1, Outcome.STOPPED: 3, Outcome.WAITING: 4}
EXIT_STOPPED = EXIT_CODES[Outcome.STOPPED]
EVIDENCE_LINES_SHOWN = 40

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
accept_option = click.option(
    "--accept",
    "accepted",
    multiple=True,
    metavar="ID",
    callback=lambda context, option, ids: tuple(sorted(accepted_ids(ids))),
    help="Waive a stop that allows it. May be repeated.",
)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
git_option = click.option("--git", "clone", type=FOLDER, required=True, help="A local clone.")


def print_json(document: Any) -> None:
    """Prints the document as JSON. Dataclasses, such as findings, may stand anywhere in it."""
    click.echo(json.dumps(document, indent=2, default=_plain))


def _plain(value: Any) -> Any:
    return asdict(value) if is_dataclass(type(value)) else str(value)


def styled(text: str, **style: Any) -> str:
    """Makes text safe to print and styles it, unless NO_COLOR or a dumb terminal forbids that."""
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return printable(text) if is_plain else click.style(printable(text), **style)


def format_findings(findings: Iterable[Finding], accepted: Collection[str] = ()) -> str:
    return "\n".join(_format_finding(finding, accepted) for finding in findings)


def _format_finding(finding: Finding, accepted: Collection[str]) -> str:
    waived = finding.waivable and finding.id in accepted
    stands = finding.level == "stop" and not waived
    label = "accepted" if waived else finding.level
    heading = styled(f"{label} {finding.id}", fg="red" if stands else "yellow", bold=True)
    evidence = "\n".join(finding.evidence).splitlines()
    details = [styled(line, dim=True) for line in evidence[:EVIDENCE_LINES_SHOWN]]
    if hidden := evidence[EVIDENCE_LINES_SHOWN:]:
        details.append(f"... and {len(hidden)} more lines; --json has them all")
    if finding.remedy and not waived:
        details.append(one_line(f"Next: {finding.remedy}"))
    if finding.waivable and stands:
        details.append(f"To go on regardless: --accept {finding.id}")
    lines = [f"{heading}: {one_line(finding.message)}", *(indent(d, "    ") for d in details)]
    return "\n".join(lines)
