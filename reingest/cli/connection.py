"""From a command's options to its services, and from there to a flow.

`--help` loads every command, so what is slow to import is imported when it is needed.
"""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import click

from reingest.cli.server import embedded
from reingest.cli.server.access import reach
from reingest.cli.server.home import ServerHome
from reingest.cli.server.stored import CREDENTIALS, SETTINGS, stored_values
from reingest.cli.terminal import TerminalHost
from reingest.consent import Answer, Ask, AskOnce
from reingest.errors import BadInput

if TYPE_CHECKING:
    from reingest.services import Services
    from reingest.settings import Credentials, Settings

EXIT_INTERRUPTED = 130
NOT_IN_A_REHEARSAL = (
    "PREFECT_API_URL",
    "REINGEST_APP_TOKEN",
    "REINGEST_HEARTBEAT_URL",
    "REINGEST_SLACK_WEBHOOK",
    "REINGEST_COLLECTIVEX_BYPASS_SECRET",
)


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds `--repo` and `--set`, and passes them on as `overrides`."""

    @click.option("--repo", metavar="OWNER/NAME", help="The benchmark repository.")
    @click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="NAME=VALUE",
        help="Override a setting. May be repeated.",
    )
    @wraps(command)
    def with_overrides(repo: str | None, assignments: tuple[str, ...], **options: Any) -> None:
        overrides = dict(map(_assignment, assignments)) | ({"repo": repo} if repo else {})
        command(overrides=overrides, **options)

    return with_overrides


def _assignment(text: str) -> tuple[str, str]:
    from reingest.settings import Credentials

    name, equals, value = text.partition("=")
    name = name.strip().lower().replace("-", "_")
    if not equals:
        raise BadInput("--set takes NAME=VALUE")
    if name in Credentials.model_fields:
        raise BadInput(f"{name} is a secret: set REINGEST_{name.upper()}, or run `reingest setup`")
    return name, value


def configuration(overrides: Mapping[str, str]) -> tuple["Settings", "Credentials"]:
    """Returns each setting from the options, else the variables, else the blocks."""
    from reingest.settings import configure, home_folder

    stored = stored_values(home_folder(), SETTINGS, CREDENTIALS)
    settings, credentials = configure(stored, os.environ, overrides)
    for problem in settings.problems().values():
        click.echo(f"warning: {problem}", err=True)
    return settings, credentials


@contextmanager
def connect(overrides: Mapping[str, str]) -> Iterator["Services"]:
    """Yields services that show their progress in the terminal. Print results after leaving it."""
    from reingest.services import Services
    from reingest.settings import home_folder

    terminal = TerminalHost(home_folder())
    try:
        with Services(*configuration(overrides), host=terminal) as services:
            yield services
    except BaseException as error:
        terminal.stop_spinning()
        terminal.tell_notices()
        if not isinstance(error, KeyboardInterrupt | click.Abort):
            raise
        click.echo("\nInterrupted. Run the same command again to carry on.", err=True)
        raise SystemExit(EXIT_INTERRUPTED) from None
    terminal.stop_spinning()


@contextmanager
def rehearsal(variables: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Gives the command these variables and a fresh home, in place of the user's."""
    for name in list(os.environ):
        if name.startswith(("REINGEST_", "PREFECT_")) or name in ("GH_TOKEN", "GITHUB_TOKEN"):
            del os.environ[name]
    with rehearsal_home() as own:
        os.environ.update(variables, REINGEST_HOME=own["REINGEST_HOME"])
        try:
            yield own
        finally:
            embedded.stop()  # before its database goes


@contextmanager
def rehearsal_home() -> Iterator[dict[str, str]]:
    """Yields the variables that keep another shell's commands in a fresh home, without secrets."""
    with tempfile.TemporaryDirectory(prefix="reingest-", ignore_cleanup_errors=True) as folder:
        home = ServerHome(Path(folder))
        home.create()
        home.throwaway.touch()
        yield {"REINGEST_HOME": folder} | dict.fromkeys(NOT_IN_A_REHEARSAL, "")


def stop_spinner(services: "Services") -> None:
    """Makes way for a plan or a question, inside `connect`."""
    assert isinstance(services.host, TerminalHost)
    services.host.stop_spinning()


def run_flow(
    services: "Services",
    flow: str,
    /,
    *,
    ask: Ask | None = None,
    **parameters: Any,
) -> Any:
    """Runs a flow, named as `flows.recover:recover`, with the services that `connect` gave.

    Returns its report, or raises its `Failure`. The flow puts its questions to `ask`. To ask
    before Prefect starts, which takes seconds, call an `AskOnce` first and then pass it here.
    """
    terminal = services.host
    assert isinstance(terminal, TerminalHost)

    def ask_in_peace(ask: Ask, question: Any) -> Answer | None:
        terminal.stop_spinning()
        try:
            return ask(question)
        except click.Abort:  # to Prefect an error, where it means Ctrl-C
            raise KeyboardInterrupt from None

    if isinstance(ask, AskOnce):
        ask = replace(ask, ask=partial(ask_in_peace, ask.ask))
    elif ask:
        ask = partial(ask_in_peace, ask)
    terminal.spin("start Prefect")
    server = reach(services.home)
    from tasks.runtime.session import CliInvocation, run_with

    given = CliInvocation(services, ask, server.kind == "embedded")
    try:
        return run_with(given, resolve_name(flow), parameters)
    finally:
        terminal.stop_spinning()
