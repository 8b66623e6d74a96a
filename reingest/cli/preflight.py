"""`reingest preflight`"""

from typing import TYPE_CHECKING

import click

from reingest.cli.checks.gate import format_gate
from reingest.cli.connection import connect, run_flow, settings_options
from reingest.cli.layout import echo, few, section, table
from reingest.cli.output import (
    EXIT_STOPPED,
    accept_option,
    format_findings,
    json_option,
    print_json,
    styled,
)
from reingest.errors import BadInput
from reingest.text import one_line

if TYPE_CHECKING:
    from reingest.cli.demo import Stage
    from reingest.preflight.report import PreflightReport, Sweep


@click.command()
@click.argument("pr")
@click.option(
    "--post", is_flag=True, help="Set the PR's status, and comment if something is wrong."
)
@accept_option
@json_option
@settings_options
def preflight(
    pr: str, post: bool, accepted: tuple[str, ...], as_json: bool, overrides: dict[str, str]
) -> None:
    """Say whether merging an open PR would lose its ingest. Without --post it only reads.

    Also shows what upstream's sweep does with it. PR is its number or URL.
    """
    from tasks.preflight import check_pr, find_open_pr
    from tasks.preflight_status import post_on_pr
    from tasks.targets import fetch_base_branch

    if post and accepted:
        raise BadInput(
            f"--post takes no --accept: comment `/reingest accept {accepted[0]}` on the PR"
        )
    with connect(overrides) as services:
        if post and not services.settings.post_on_github:
            raise BadInput("posting is off: run `reingest setup`, or add --set post_on_github=true")
        pull, main = find_open_pr(services, pr), fetch_base_branch(services)
        waived = frozenset(accepted)
        result = (
            post_on_pr(services, pull, main) if post else check_pr(services, pull, main, waived)
        )
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        echo(format_preflight(result))
        if url := getattr(result, "comment_url", ""):
            echo(f"\nPosted: {url}")
    raise SystemExit(EXIT_STOPPED if result.outcome == "stopped" else 0)


def play(stage: "Stage") -> tuple["PreflightReport", str]:
    accept = sorted(stage.accepted)
    result = run_flow(stage.services, "flows.preflight:preflight", pr=stage.target, accept=accept)
    return result, format_preflight(result)


def format_preflight(result: "PreflightReport") -> str:
    heading = f"{styled(f'PR {result.pr}', bold=True)}  {one_line(result.title)}"
    pin = [one_line(result.source), styled(result.pin_url, dim=True)]
    colour = (
        "yellow" if result.only_conflicts else "red" if result.outcome == "stopped" else "green"
    )
    parts = [
        f"{heading}\n{styled(result.url, dim=True)}",
        section("Labels", [one_line(", ".join(result.labels)) or "none"]),
        *(_sweep(result.sweep) if result.sweep else ()),
        section("Pinned", [line for line in pin if result.pin_url and line]),
        section("Curves", few(map(str, result.curves))),
        section("Findings", format_findings(result.findings, result.accepted).splitlines()),
        styled(result.headline, fg=colour, bold=True),
        f"Post this comment on the PR:\n\n{result.comment}" if result.comment else "",
    ]
    return "\n\n".join(filter(None, parts))


def _sweep(sweep: "Sweep") -> list[str]:
    facts = sweep.matrix.facts if sweep.matrix else {}
    return [
        section("On a push of this head", format_gate(sweep.on_push)),
        section(f"On {sweep.label_change}", format_gate(sweep.on_label)),
        section("Changelog check", [one_line(str(sweep.changelog))] if sweep.changelog else []),
        section("A sweep", table(facts.items())),
    ]
