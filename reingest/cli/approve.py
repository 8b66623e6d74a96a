"""`reingest approve`."""

import re
import sys
from typing import TYPE_CHECKING

import click

from reingest.cli.output import EXIT_STOPPED, accept_option, json_option, print_json
from reingest.cli.server.access import Server, is_shared, reach
from reingest.cli.server.home import ServerHome
from reingest.errors import BadInput
from reingest.text import one_line, printable

if TYPE_CHECKING:
    from prefect.client.schemas.objects import FlowRun

    from tasks.runtime.approval import OpenQuestion


@click.command()
@click.argument("target", required=False)
@click.option("--decline", is_flag=True, help="Say no. It is not asked again until facts change.")
@accept_option
@click.option("--admin", is_flag=True, help="Merge without a review. Checks must still pass.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask for confirmation.")
@json_option
def approve(
    target: str | None,
    decline: bool,
    accepted: tuple[str, ...],
    admin: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Answer a run that waits in Prefect. Without TARGET, list those that wait.

    TARGET is the number or URL of the PR that lost its ingest, or the run's name, id or URL.
    The first word of a name will do, as in `reingest approve snapshot`.
    """
    from reingest.settings import home_folder

    home = home_folder()
    if not (is_shared(home) or ServerHome(home).database.exists()):
        raise BadInput("no run can be waiting: start `reingest serve`, or set PREFECT_API_URL")
    server = reach(home)
    from tasks.runtime import approval, deployments

    waiting = deployments.runs(state={"name": {"any_": ["Suspended"]}})[::-1]
    if target is None:
        _list(waiting, server, as_json=as_json)
        _say_if_stopped(server)
        return
    run = _find(target, waiting)
    question = _question(run, server, accepted, admin=admin)
    facts = _facts(run, server) if as_json else {}  # an answered run no longer has its question
    if not (as_json and yes):
        _show(question.page, on_stderr=as_json)
    if not decline and (standing := [id for id in question.waivable if id not in accepted]):
        flags = " ".join(f"--accept {id}" for id in standing)
        click.echo(f"Not approved. To go on regardless of its findings, add {flags}", err=True)
        if as_json:
            print_json({"outcome": "stopped", **facts})
        raise SystemExit(EXIT_STOPPED)
    if not yes:
        _confirm("Decline this plan?" if decline else "Carry out this plan?", on_stderr=as_json)
    approval.answer(run, approved=not decline, accepted=accepted, admin=admin)
    outcome = "declined" if decline else "approved"
    if as_json:
        print_json({"outcome": outcome, **facts})
    else:
        click.echo(f"{outcome.capitalize()}: {server.run_url(run.id)}")
    _say_if_stopped(server)


def _question(
    run: "FlowRun", server: Server, accepted: tuple[str, ...], *, admin: bool
) -> "OpenQuestion":
    """Returns what the run asks. Raises `BadInput` if the options do not fit that question."""
    from tasks.runtime.approval import question_of

    question = question_of(run)
    if question is None:
        raise BadInput(f"{run.name} has asked nothing; resume it at {server.run_url(run.id)}")
    if unknown := sorted({*accepted} - {*question.waivable}):
        raise BadInput(f"this plan has no finding {unknown[0]} to accept")
    if admin and not question.offers_admin:
        raise BadInput(f"{run.name} merges nothing, so it takes no --admin")
    return question


def _list(waiting: list["FlowRun"], server: Server, *, as_json: bool) -> None:
    if as_json:
        print_json({"waiting": [_facts(run, server) for run in waiting]})
    else:
        lines = [f"{one_line(run.name)}  {server.run_url(run.id)}" for run in waiting]
        click.echo("\n".join(lines) or "No run is waiting for an answer.")


def _confirm(prompt: str, *, on_stderr: bool) -> None:
    if not sys.stdin.isatty():
        raise BadInput("nobody can confirm here; add --yes")
    click.confirm(prompt, abort=True, err=on_stderr)


def _facts(run: "FlowRun", server: Server) -> dict[str, object]:
    from tasks.runtime.approval import question_of
    from tasks.runtime.recovery_runs import PR, tagged

    question = question_of(run)
    return {
        "id": run.id,
        "name": run.name,
        "url": None if server.kind == "embedded" else server.run_url(run.id),
        "pr": next((int(number) for number in tagged(run, PR) if number.isdecimal()), None),
        "waivable": question.waivable if question else (),
        "plan": question and question.page,
    }


def _say_if_stopped(server: Server) -> None:
    if server.kind == "embedded":
        click.echo("`reingest serve` is not running. Answered runs go on once it is.", err=True)


def _find(target: str, waiting: list["FlowRun"]) -> "FlowRun":
    from tasks.runtime.recovery_runs import pr_tag

    number = re.fullmatch(r"(?:#|.*/pull/)?(\d{1,9})(?:[/?#].*)?", target.strip())
    tag = number and pr_tag(int(number[1]))
    found = [
        run
        for run in waiting
        if tag in run.tags or str(run.id) in target or target in (run.name, run.name.split(" ")[0])
    ]
    if not found:
        raise BadInput(f"no run for {target} is waiting; `reingest approve` lists those that are")
    if len(found) > 1:
        raise BadInput(f"several runs wait; name one: {', '.join(str(run.id) for run in found)}")
    return found[0]


def _show(page: str, *, on_stderr: bool) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    Console(stderr=on_stderr).print(Markdown(printable(page)))
