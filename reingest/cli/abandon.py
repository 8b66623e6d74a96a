"""`reingest abandon`"""

import click

from reingest.cli.connection import connect, settings_options
from reingest.cli.output import json_option, print_json


@click.command()
@click.argument("target")
@click.option("--reason", default="", help="Also dismiss the loss, for this reason.")
@json_option
@settings_options
def abandon(target: str, reason: str, as_json: bool, overrides: dict[str, str]) -> None:
    """Close our open recovery PR. TARGET is as for `plan`, or that PR itself."""
    from tasks import abandon as abandoning

    with connect(overrides) as services:
        closed = abandoning.abandon(services, target, reason)
    if as_json:
        print_json({"closed": [pull.number for pull in closed]})
    else:
        lines = [f"Closed {pull.html_url}" for pull in closed]
        click.echo("\n".join(lines) or "There is no open recovery PR of ours for that.")
        if reason.strip():
            click.echo("The loss is dismissed. `reingest dismiss --undo` takes that back.")
