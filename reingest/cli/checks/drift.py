"""`reingest check drift`."""

from pathlib import Path

import click

from reingest.cli.layout import echo, few, section
from reingest.cli.output import EXIT_STOPPED, format_findings, git_option, json_option, print_json
from reingest.drift.judge import judge_drift
from reingest.git.history import History
from reingest.upstream.changelog_entry import SCENARIOS

_SUMMARIES = {
    "same": "the pull request's own later edits did not change what was measured",
    "changed": "the source run does not describe the head",
    "unknown": "a person has to judge",
}


@click.command()
@git_option
@click.option("--base", required=True, help="Main, just before the pull request was merged.")
@click.option("--source", required=True, help="The commit that was swept.")
@click.option("--head", required=True, help="The pull request's commit on main, or its head.")
@click.option(
    "--scenario-type",
    "scenario_types",
    type=click.Choice(SCENARIOS),
    multiple=True,
    help="Judge only this scenario's points. May be repeated.",
)
@click.argument("patterns", metavar="KEY...", nargs=-1, required=True)
@json_option
def drift(
    clone: Path,
    base: str,
    source: str,
    head: str,
    scenario_types: tuple[str, ...],
    patterns: tuple[str, ...],
    as_json: bool,
) -> None:
    """Tell whether a pull request changed what its sweep measured. In a KEY, * matches any text.

    Exits with 0 for `same`, and with 3 for `changed` and `unknown`.
    """
    result = judge_drift(
        History.open(clone),
        base=base,
        source=source,
        head=head,
        keys=[pattern.strip() for pattern in patterns],
        scenario_types=scenario_types,
    )
    if as_json:
        print_json(result)
    else:
        echo(f"{result.verdict}: {_SUMMARIES[result.verdict]}")
        if result.findings:
            echo(format_findings(result.findings))
        if changed := section("Shared files that main changed", few(result.changed_by_main)):
            echo(changed)
    if result.verdict != "same":
        raise SystemExit(EXIT_STOPPED)
