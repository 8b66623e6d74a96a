"""The entry point. A command's module is imported only when it is asked for."""

import gc
import io
import json
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from reingest.errors import BadInput, Failure
from reingest.text import one_line


class LazyGroup(click.Group):
    """Finds the command `name` as the attribute `name` of its module."""

    def __init__(self, *args: Any, modules: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.modules, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.modules:
            return self.commands.get(cmd_name)
        command: click.Command = getattr(import_module(self.modules[cmd_name]), cmd_name)
        return command


COMMANDS: dict[str, str] = {
    "demo": "reingest.cli.demo",
    "plan": "reingest.cli.plan",
    "recover": "reingest.cli.recover",
    "abandon": "reingest.cli.abandon",
    "dismiss": "reingest.cli.dismiss",
    "scan": "reingest.cli.scan",
    "withdraw": "reingest.cli.withdraw",
    "status": "reingest.cli.status",
    "snapshot": "reingest.cli.snapshot",
    "preflight": "reingest.cli.preflight",
    "report": "reingest.cli.report",
    "collectivex": "reingest.cli.collectivex",
    "sandbox": "reingest.cli.sandbox",
    "setup": "reingest.cli.setup",
    "doctor": "reingest.cli.doctor",
    "serve": "reingest.cli.serve",
    "approve": "reingest.cli.approve",
}
CHECKS: dict[str, str] = {
    "drift": "reingest.cli.checks.drift",
    "scope": "reingest.cli.checks.scope",
    "matrix": "reingest.cli.checks.matrix",
    "curves": "reingest.cli.checks.curves",
    "gate": "reingest.cli.checks.gate",
    "fingerprint": "reingest.cli.checks.fingerprint",
    "artifacts": "reingest.cli.checks.artifacts",
    "collectivex": "reingest.cli.checks.collectivex",
    "upstream": "reingest.cli.checks.upstream",
}


@click.group(
    cls=LazyGroup, modules=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="reingest")
def reingest() -> None:
    """Keep InferenceX's benchmark results flowing into its dashboard.

    Start with `reingest demo`, which needs no account and no network.
    """


@reingest.group(cls=LazyGroup, modules=CHECKS)
def check() -> None:
    """Run one rule offline, on a clone or a folder."""


def main() -> None:
    gc.set_threshold(50_000)  # imports and parsed files make many objects, and hardly any garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a locale that has no Chinese
    try:
        _run()
    except click.ClickException as misuse:
        misuse.show()
        _exit(misuse.format_message(), misuse.exit_code)
    except click.Abort:
        _fail("interrupted", 1)
    except Failure as failure:
        _fail(str(failure), 2 if isinstance(failure, BadInput) else 1)
    except OSError as error:  # a full disk, or a home that cannot be written
        with suppress(OSError):
            sys.stdout.close()  # else Python flushes it on exit, and complains again
        _fail(str(error), 1)


def _run() -> None:
    """Runs the command, and turns the errors of a full disk or of Prefect's server into ours."""
    try:
        raise SystemExit(reingest(standalone_mode=False))
    except (BadInput, click.ClickException, click.Abort):
        raise
    except Exception as error:
        import httpx

        from reingest.disk import require_room
        from reingest.settings import home_folder

        require_room(home_folder())
        if isinstance(error, httpx.HTTPError):  # our own requests raise a `Failure`
            raise Failure("Prefect's server has stopped answering, or has failed") from None
        raise


def _fail(message: str, code: int) -> NoReturn:
    click.echo(f"error: {one_line(message)}", err=True)
    _exit(message, code)


def _exit(message: str, code: int) -> NoReturn:
    """Ends with an error. Under `--json`, stdout still gets its one document."""
    if "--json" in sys.argv and not sys.stdout.closed:
        click.echo(json.dumps({"error": {"message": one_line(message)}}, indent=2))
    raise SystemExit(code) from None
