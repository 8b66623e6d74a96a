"""`reingest collectivex`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from reingest.cli.connection import connect, run_flow, settings_options
from reingest.cli.layout import echo, finish
from reingest.cli.output import (
    accept_option,
    format_findings,
    json_option,
    styled,
)
from reingest.cli.prompt import ask_yes_or_no
from reingest.collectivex.request import CollectivexRequest
from reingest.consent import Answer
from reingest.errors import BadInput
from reingest.text import count, one_line

if TYPE_CHECKING:
    from pydantic import BaseModel

    from reingest.cli.demo import Stage
    from reingest.collectivex.report import CollectivexReport, Removal

FLOW = "flows.collectivex:collectivex"
ARCHIVE = click.Path(exists=True, dir_okay=False, resolve_path=True)
STATUS_COLOURS = {"stored": "green", "dispatched": "green", "invalid": "red", "refused": "red"}


@click.command()
@click.option("--sha", metavar="SHA", help="Ingest the results as of this commit.")
@click.option("--ref", metavar="NAME", help="The same for a branch or a tag.  [default: main]")
@click.option("--new", is_flag=True, help="Ingest every commit not yet dealt with.")
@click.option("--backfill", is_flag=True, help="Ingest every results commit again.")
@click.option("--prune", is_flag=True, help="With --backfill: remove runs that git no longer has.")
@click.option("--delete-run", metavar="ID", help="Remove a run, and keep it from coming back.")
@click.option("--restore", type=ARCHIVE, help="Put back the runs that an archive holds.")
@click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
@click.option("--dispatch", is_flag=True, help="Validate, then ask the app to store the commit.")
@click.option("--embedded", is_flag=True, help="Try it out on a local SQLite file.")
@click.option("-y", "--yes", is_flag=True, help="Remove runs without asking.")
@accept_option
@json_option
@settings_options
def collectivex(
    overrides: dict[str, str],
    as_json: bool,
    accepted: tuple[str, ...],
    embedded: bool,
    yes: bool,
    **options: Any,
) -> None:
    """Store the CollectiveX results that are committed to git.

    Each commit that changes collectivex/results becomes one run in the dashboard's database.
    Give at most one of --sha, --ref, --new, --backfill, --delete-run and --restore.
    """
    # An unset shell variable must not turn a deletion into an ingest of main.
    if empty := [name for name, value in options.items() if value == ""]:
        raise BadInput(f"--{empty[0].replace('_', '-')} needs a value")
    chosen = {name: value for name, value in options.items() if value}
    CollectivexRequest(**chosen)  # refuses bad options before Prefect starts
    with connect(overrides) as services:
        report = run_flow(
            services,
            FLOW,
            ask=_ask if sys.stdin.isatty() else None,
            accept=list(accepted),
            embedded=embedded,
            yes=yes,
            **chosen,
        )
    finish(report.as_json(), lambda: format_report(report), as_json=as_json)


def play(stage: "Stage") -> tuple["BaseModel", str]:
    """For `reingest demo`."""
    from pydantic import RootModel

    report = run_flow(stage.services, FLOW, backfill=True, accept=list(stage.accepted))
    return RootModel(report.as_json()), format_report(report)


def format_report(report: "CollectivexReport") -> str:
    results = [styled(str(f), fg=STATUS_COLOURS.get(f.status)) for f in report.results.values()]
    parts = [
        "\n".join(results),
        _format_removals(report.removals),
        format_findings(report.findings, report.accepted),
        f"{styled(report.outcome, bold=True)}: {report.headline}",
        one_line(report.undo) if report.archive else "",
    ]
    return "\n".join(filter(None, parts))


def _format_removals(removals: list["Removal"]) -> str:
    return "\n".join(f"- {one_line(str(removal))}" for removal in removals)


def _ask(removals: list["Removal"]) -> Answer | None:
    echo(_format_removals(removals), err=True)
    return ask_yes_or_no(f"Archive and remove {count(len(removals), 'run')}?")
