"""`reingest demo`: a scenario's real flow, approved, in a fresh sandbox."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from reingest.cli.connection import connect, rehearsal
from reingest.cli.layout import echo, finish, table
from reingest.cli.output import FOLDER, accept_option, json_option, print_json, styled
from reingest.errors import BadInput

if TYPE_CHECKING:
    from pydantic import BaseModel

    from reingest.sandbox.scenario import Scenario
    from reingest.services import Services


@dataclass(frozen=True)
class Stage:
    """What a flow is given to play a scenario."""

    services: "Services"
    target: str
    accepted: frozenset[str]
    as_json: bool
    merge_app_pr: Callable[[int], object]  # as a maintainer would


# Each runs its flow, and returns the report and its text for the terminal.
Play = Callable[[Stage], tuple["BaseModel", str]]
PLAYS = {
    "recover": "reingest.cli.recover:play",
    "snapshot": "reingest.cli.snapshot:play",
    "scan": "reingest.cli.scan:play",
    "preflight": "reingest.cli.preflight:play",
    "report": "reingest.cli.report:play",
    "withdraw": "reingest.cli.withdraw:play",
    "collectivex": "reingest.cli.collectivex:play",
}


@click.command()
@click.argument("scenario", required=False)
@click.option("--list", "listing", is_flag=True, help="Name the scenarios.")
@accept_option
@click.option("--git", "clone", type=FOLDER, help="Replay real history from this InferenceX clone.")
@click.option("--merge", metavar="SHA", help="With --git: the merge whose ingest was lost.")
@click.option("--source", metavar="SHA", help="With --git: the commit that was swept.")
@click.option(
    "--keep", type=click.Path(path_type=Path), metavar="OUT", help="Keep the final repository here."
)
@json_option
def demo(
    scenario: str | None,
    listing: bool,
    accepted: tuple[str, ...],
    clone: Path | None,
    merge: str | None,
    source: str | None,
    keep: Path | None,
    as_json: bool,
) -> None:
    """Run a real flow against a local GitHub. Needs no account and no network."""
    from reingest.sandbox.server import Sandbox, refuse_occupied
    from reingest.sandbox.stories.corrections import merge_purge_pr

    if listing:
        _list_scenarios(as_json)
        return
    story = _choose(scenario, clone, merge, source)
    if keep:
        refuse_occupied(keep)
    echo(f"{styled(f'Sandbox, {story.name}:', bold=True)} {story.summary}\n", err=True)
    with Sandbox.open(story) as box, rehearsal(box.env):
        play: Play = resolve_name(PLAYS[story.flow])
        with connect({}) as services:
            merge_app_pr = partial(merge_purge_pr, box.world)
            report, text = play(
                Stage(services, box.target, frozenset(accepted), as_json, merge_app_pr)
            )
        ledger = box.ledger()
        if keep:
            box.keep(keep)
    document: dict[str, Any] = report.model_dump(mode="json") | {"ledger": ledger}
    finish(document, lambda: f"{text}\n\n{_format_ledger(ledger)}", as_json=as_json)


def _choose(
    name: str | None, clone: Path | None, merge: str | None, source: str | None
) -> "Scenario":
    from reingest.sandbox import scenarios
    from reingest.sandbox.replay import replay

    if clone and merge and not name:
        return replay(clone, merge, source)
    if clone or merge or source:
        raise BadInput("a replay takes --git and --merge, and no scenario")
    return scenarios.find(name or scenarios.DEFAULT)


def _list_scenarios(as_json: bool) -> None:
    from reingest.sandbox.scenarios import SCENARIOS

    if as_json:
        print_json([{"name": each.name, "summary": each.summary} for each in SCENARIOS.values()])
        return
    rows = [(each.name, each.summary) for each in SCENARIOS.values()]
    echo("\n".join(table(rows, bold_names=True)))


def _format_ledger(ledger: dict[str, Any]) -> str:
    counts = {
        "GPU jobs started": ledger["gpu_jobs_started"],
        "writes": ledger["writes"],
        "merges": ledger["merges"],
        "API requests": f"{ledger['api_requests']} ({ledger['quota_used']} against the quota)",
    }
    if ledger["rows_expected"]:
        counts["rows published"] = f"{ledger['rows_published']} of {ledger['rows_expected']}"
    tally = ", ".join(f"{name} {value}" for name, value in counts.items())
    return f"{styled('The sandbox counted:', bold=True)} {tally}"
