"""One real Prefect server for each test process, started when a test first asks for it."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name

import pytest

from reingest.cli.server.home import NO_ANALYTICS, ServerHome

SERVE_UNTIL_STDIN_CLOSES = """
import pathlib, sys
from reingest.cli.server import access
print(access.reach(pathlib.Path(sys.argv[1])).url, flush=True)
sys.stdin.read()
"""


def pytest_configure(config):
    """Before a test module imports Prefect."""
    folder = tempfile.TemporaryDirectory(prefix="prefect-", ignore_cleanup_errors=True)
    config.add_cleanup(folder.cleanup)
    os.environ.update(
        NO_ANALYTICS, PREFECT_HOME=folder.name, PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL"
    )


@contextmanager
def own_server(folder):
    """Its process, and the variables that lead to it."""
    home = ServerHome(folder)
    home.create()
    home.throwaway.touch()
    command = [sys.executable, "-c", SERVE_UNTIL_STDIN_CLOSES, folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=Path(__file__).parent.parent, **pipes) as server:
        variables = home.client_variables(server.stdout.readline().strip())
        del variables["PREFECT_HOME"]
        yield server, variables


@pytest.fixture(scope="session")
def _server_variables(tmp_path_factory):
    with own_server(tmp_path_factory.mktemp("server")) as (_, variables):
        yield variables


@pytest.fixture
def prefect_server(_server_variables, monkeypatch):
    """A client of the server, to which flows and commands now go. It has no block or variable,
    and no incidents page."""
    from prefect import get_client
    from prefect import settings as known

    for name, value in _server_variables.items():
        monkeypatch.setenv(name, value)
    updates = {getattr(known, name): value for name, value in _server_variables.items()}
    with known.temporary_settings(updates), get_client(sync_client=True) as client:
        yield client
        page = {"artifacts": {"key": {"any_": ["reingest-incidents"]}}}
        for kind, query in {"block_documents": {}, "variables": {}, "artifacts": page}.items():
            for item in client.request("POST", f"/{kind}/filter", json=query).json():
                client.request("DELETE", f"/{kind}/{item['id']}")


@pytest.fixture
def run_flow(prefect_server):
    """Runs a flow in this process, as a command would, and returns its report.

    The flow takes its settings, home and clock from `services`, whose host hears all that happens.
    """
    from tasks.runtime.session import CliInvocation, run_with

    def run(services, flow, /, *, ask=None, **parameters):
        target = resolve_name(flow) if isinstance(flow, str) else flow
        return run_with(CliInvocation(services, ask), target, parameters)

    return run
