"""`reingest serve`: Prefect's server, its UI and every deployment, in one process."""

import json
import os
import signal
import sys
from contextlib import ExitStack, chdir, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reingest.cli.connection import rehearsal, settings_options
from reingest.cli.file_locks import file_lock, is_locked
from reingest.cli.layout import table
from reingest.cli.output import json_option, styled
from reingest.cli.serve_once import serve_once
from reingest.cli.server import access, embedded
from reingest.cli.server.home import ServerHome
from reingest.cli.server.stored import CREDENTIALS, SETTINGS, stored_values
from reingest.errors import BadInput

if TYPE_CHECKING:
    from prefect.runner import Runner

    from reingest.settings import Settings


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=4200,
    show_default=True,
    help="On 127.0.0.1. With 0, any that is free.",
)
@click.option(
    "--sandbox",
    "scenario",
    is_flag=False,
    flag_value="on-call",
    metavar="[SCENARIO]",
    help="Work on a local GitHub that holds a few incidents, and keep nothing.",
)
@click.option(
    "--once",
    is_flag=True,
    help="Run each scheduled flow once, carry out what is approved, and exit. Starts no snapshot.",
)
@settings_options
@json_option
def serve(
    port: int, scenario: str | None, once: bool, overrides: dict[str, str], as_json: bool
) -> None:
    """Run unattended: Prefect's server, its UI and every flow.

    With PREFECT_API_URL set, it runs the flows for that server and starts none.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        facts = _open_sandbox(scenario, stack) if scenario else {}
        from reingest.settings import home_folder

        if once and access.external_url(home_folder()):
            raise BadInput("`serve --once` runs a server of its own; unset PREFECT_API_URL")
        settings = _settings(overrides)  # before the slow start
        # The runs read the variables. They start in a folder where no `tasks.py` can shadow our
        # package.
        os.environ.update({f"REINGEST_{name.upper()}": value for name, value in overrides.items()})
        os.environ["REINGEST_HOME"] = str(home_folder())
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "WARNING")
        ServerHome(home_folder()).create()
        stack.enter_context(chdir(ServerHome(home_folder()).folder))
        if once:
            _claim_home(home_folder(), stack)
            raise SystemExit(serve_once(home_folder(), as_json=as_json))
        facts |= _start_server(home_folder(), port, stack)
        runners, serving = _deploy(settings, in_sandbox=bool(scenario))
        facts |= serving | {"home": str(home_folder())}
        click.echo(json.dumps(facts) if as_json else _describe(facts))

        from tasks.runtime.runners import run_until_stopped

        run_until_stopped(runners)


def _settings(overrides: dict[str, str]) -> "Settings":
    """Refuses to go on without a token. A bad stored value is for the runs to tell of."""
    from reingest.settings import credentials_from, home_folder, settings_from

    stored = stored_values(home_folder(), SETTINGS, CREDENTIALS)
    credentials_from({"token": "stored"} if "token" in stored else {}, os.environ)
    settings = settings_from(stored, os.environ, overrides)
    for problem in settings.problems().values():
        click.echo(f"warning: {problem}", err=True)
    return settings


def _open_sandbox(scenario: str, stack: ExitStack) -> dict[str, Any]:
    from reingest.sandbox.server import Sandbox

    box = stack.enter_context(Sandbox.open(scenario))
    own = stack.enter_context(rehearsal(box.env))
    return {"sandbox": box.describe() | {"env": box.env | own}}


def _claim_home(folder: Path, stack: ExitStack) -> ServerHome:
    """Keeps any other `serve` out of this home until the stack closes."""
    home = ServerHome(folder)
    if is_locked(home.address):
        where = home.served_url() or "it is starting, or runs with --once"
        raise BadInput(f"`reingest serve` is already running for {folder}: {where}")
    home.address.write_text("")
    stack.enter_context(file_lock(home.address))
    return home


def _start_server(folder: Path, port: int, stack: ExitStack) -> dict[str, str]:
    if access.external_url(folder):
        return {"url": access.reach(folder).url}
    home = _claim_home(folder, stack)
    access.prepare(home)
    url = embedded.start(home, port=port, full=True)
    stack.callback(embedded.stop)
    home.address.write_text(url)
    from tasks.runtime.runners import mark_cut_off

    mark_cut_off()
    return {"url": url, "password": home.password()}


def _deploy(settings: "Settings", *, in_sandbox: bool) -> tuple[list["Runner"], dict[str, Any]]:
    from prefect import get_client

    from blocks import collectivex, configuration
    from tasks.runtime import deployments, incidents_page
    from tasks.runtime.runners import runners_for

    # Each time, since the logo's URL is this server's.
    configuration.ReingestCredentials.register_type_and_schema()
    configuration.ReingestSettings.register_type_and_schema()
    collectivex.ReingestCollectivex.register_type_and_schema()
    if in_sandbox:  # so that the UI has blocks to show, and other commands need only the home
        configuration.save(*configuration.load())
    defined = deployments.defined()
    runners = runners_for(defined)
    with get_client(sync_client=True) as client:
        client.create_flow_run_from_deployment(deployments.deployment_of("scan").id)
        schedules = {
            each.full_name: _schedule(client.read_deployment_by_name(each.full_name).schedules)
            for each in defined
        }
    usable = dict(settings)  # which lacks the bad values
    if not (usable.get("snapshot_schedule") and usable.get("snapshot_max_jobs")):
        schedules["snapshot/saturdays"] += " (off in the settings)"
    return runners, {
        "repo": usable.get("repo", "no valid repository"),
        "incidents_url": incidents_page.url_of(incidents_page.ensure_page()),
        "deployments": schedules,
    }


def _schedule(schedules: list[Any]) -> str:
    def describe(each: Any) -> str:
        when = each.schedule
        text = f"cron {when.cron}" if hasattr(when, "cron") else f"every {when.interval}"
        return f"{text} {when.timezone or 'UTC'}" + ("" if each.active else " (paused)")

    return "; ".join(map(describe, schedules)) or "on demand"


def _describe(facts: dict[str, Any]) -> str:
    where = f"a sandbox of {facts['repo']}" if "sandbox" in facts else facts["repo"]
    lines = [styled(f"Serving {where}", bold=True), "", f"  UI        {facts['url']}"]
    lines.append(f"  Incidents {facts['incidents_url']}")
    if "password" in facts:
        # Standard output may be a journal, which more people can read than the file.
        shown = "sandbox" in facts or sys.stdout.isatty()
        path = ServerHome(Path(facts["home"])).password_file
        lines.append(f"  Password  {facts['password'] if shown else f'see {path}'}")
    lines += ["", *(f"  {line}" for line in table(facts["deployments"].items())), ""]
    if "sandbox" in facts:
        lines += [
            "The first scan starts a recovery for each incident. Open one from the incidents",
            "page, and choose Resume in its menu. Or, in another terminal:",
            "",
            f"  REINGEST_HOME={facts['home']} reingest approve",
            "",
        ]
    return "\n".join([*lines, "Ctrl-C stops it."])
