"""`reingest check scope`"""

from pathlib import Path

import click

from reingest.cli.output import git_option, json_option, print_json, styled
from reingest.git.history import History
from reingest.text import count, printable
from reingest.upstream.changelog.scope import read_scope


@click.command()
@git_option
@click.argument("merges", metavar="MERGE...", nargs=-1, required=True)
@json_option
def scope(clone: Path, merges: tuple[str, ...], as_json: bool) -> None:
    """Show the changelog entries that each merge added."""
    history = History.open(clone)
    scopes = [(str(commit.id), read_scope(commit)) for commit in map(history.commit, merges)]
    if as_json:
        print_json(
            [
                {
                    "merge": merge,
                    "verdict": found.verdict,
                    "reason": found.reason,
                    "entries": [entry.fields for entry in found.entries],
                }
                for merge, found in scopes
            ]
        )
        return
    for merge, found in scopes:
        summary = found.reason or count(len(found.entries), "new entry", "new entries")
        click.echo(f"{styled(f'{merge[:10]} {found.verdict}', bold=True)}: {printable(summary)}")
        for entry in found.entries:
            click.echo(printable(entry.text.decode()))
