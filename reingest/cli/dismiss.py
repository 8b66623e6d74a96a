"""`reingest dismiss`"""

import click

from reingest.cli.connection import connect, settings_options
from reingest.cli.output import json_option, print_json
from reingest.errors import BadInput

_SENTENCES = {
    "dismissed": "Dismissed: {url}",
    "undone": "The dismissal is undone: {url}",
    "not-dismissed": "That is not dismissed, so there is nothing to undo.",
}


@click.command()
@click.argument("target")
@click.option("--reason", default="", help="Why it is to be left alone. Posted on the PR.")
@click.option("--undo", is_flag=True, help="Take back a dismissal or a decline.")
@json_option
@settings_options
def dismiss(target: str, reason: str, undo: bool, as_json: bool, overrides: dict[str, str]) -> None:
    """Leave a lost ingest or a wrong curve as it is. It is raised no more.

    TARGET is as for `plan`. For a wrong curve it is the run on show, or that run's PR.
    """
    if undo == bool(reason.strip()):
        raise BadInput("give either --reason TEXT or --undo")
    from tasks import dismissal

    with connect(overrides) as services:
        if undo:
            report = dismissal.undo_dismissal(services, target)
        else:
            report = dismissal.dismiss(services, target, reason)
    if as_json:
        print_json(report)
    else:
        click.echo(_SENTENCES[report.outcome].format(url=report.comment_url))
