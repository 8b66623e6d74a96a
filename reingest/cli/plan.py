"""`reingest plan`"""

import shlex

import click

from reingest.cli.batch import (
    BatchOptions,
    all_option,
    require_target_or_all,
    route_option,
    show_all,
)
from reingest.cli.connection import connect, settings_options
from reingest.cli.layout import echo
from reingest.cli.output import EXIT_CODES, accept_option, json_option, print_json
from reingest.cli.plan_view import format_plan
from reingest.findings import Outcome
from reingest.routes import Route
from reingest.text import one_line


@click.command()
@click.argument("target", default="")
@click.argument("source", default="")
@all_option
@route_option
@accept_option
@json_option
@settings_options
def plan(
    target: str,
    source: str,
    every: bool,
    route: Route | None,
    accepted: tuple[str, ...],
    as_json: bool,
    overrides: dict[str, str],
) -> None:
    """Show what `recover` would do. Only reads.

    TARGET is the URL of a run, a job or a PR, a PR's number, or a merge's SHA. SOURCE is the sweep
    run to publish; by default it is the PR's newest sound one.
    """
    require_target_or_all(target, every)
    if every:
        command = _recover_command("--all", "", route, accepted, overrides)
        raise SystemExit(
            show_all(overrides, BatchOptions(frozenset(accepted), as_json, route), command)
        )
    from reingest.recovery.context import RecoveryRequest
    from reingest.target import refuse_pr_as_source
    from tasks.planning import make_plan

    with connect(overrides) as services:
        refuse_pr_as_source(source, services.settings)
        made = make_plan(services, RecoveryRequest(target, source, route), frozenset(accepted))
    if as_json:
        print_json(made.model_dump(mode="json"))
    else:
        echo(format_plan(made, accepted))
        if made.outcome is Outcome.PLANNED:
            click.echo(f"Next: {_recover_command(target, source, route, accepted, overrides)}")
    raise SystemExit(EXIT_CODES.get(made.outcome, 0))


def _recover_command(
    target: str,
    source: str,
    route: Route | None,
    accepted: tuple[str, ...],
    overrides: dict[str, str],
) -> str:
    words = ["reingest", "recover", *filter(None, (target.strip(), source.strip()))]
    words += [f"--route={route}"] if route else []
    words += [f"--accept={id}" for id in accepted]
    words += [f"--set={name}={value}" for name, value in overrides.items()]
    return one_line(shlex.join(words))
