"""Which Prefect server a command works with. Call `reach` before importing Prefect."""

import logging
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from reingest.cli.server import embedded
from reingest.cli.server.home import NO_ANALYTICS, ServerHome
from reingest.errors import BadInput, Failure

# Prefect's logs still go to the run; the terminal has its own progress.
QUIET = {
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_HANDLERS_DEBUG_LEVEL": "CRITICAL",
}
WAYS_TO_A_SERVER = ("PREFECT_API_", "PREFECT_SERVER_DATABASE_", "PREFECT_PROFILE", "PREFECT_HOME")


@dataclass(frozen=True)
class Server:
    kind: Literal["external", "served", "embedded"]
    url: str

    def run_url(self, run_id: object) -> str:
        """Returns the run's page, or only its id where the server has no UI."""
        return str(run_id) if self.kind == "embedded" else f"{self.url}/runs/flow-run/{run_id}"


def external_url(home: Path) -> str:
    """Returns PREFECT_API_URL, unless it is our own server's or the home is a rehearsal's."""
    is_ignored = embedded.is_running() or ServerHome(home).throwaway.exists()
    return "" if is_ignored else os.environ.get("PREFECT_API_URL", "")


def is_shared(home: Path) -> bool:
    """Whether `reach` would find a server, rather than start one."""
    return bool(external_url(home) or ServerHome(home).served_url())


@cache
def reach(home: Path) -> Server:
    """Connects to PREFECT_API_URL, else to this home's `reingest serve`, else starts a server."""
    server_home = ServerHome(home)
    prepare(server_home)
    if url := external_url(home):
        _require_answer()
        return Server("external", url.rstrip("/").removesuffix("/api"))
    if served := server_home.served_url():
        os.environ.update(server_home.client_variables(served))
        return Server("served", served)
    return Server("embedded", embedded.start(server_home))


def prepare(home: ServerHome) -> None:
    home.create()
    logging.raiseExceptions = False  # else each log that misses the server is told on stderr
    if home.throwaway.exists():  # a rehearsal takes nothing from the user's own Prefect
        for name in [name for name in os.environ if name.startswith(WAYS_TO_A_SERVER)]:
            del os.environ[name]
    for name, value in (QUIET | {"PREFECT_HOME": str(home.folder)}).items():
        os.environ.setdefault(name, value)
    os.environ.update(NO_ANALYTICS)
    bypass_proxy()


def bypass_proxy() -> None:
    """Keeps loopback away from a proxy, which would see the server's password and the blocks."""
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    hosts = dict.fromkeys([*filter(None, direct.split(",")), "127.0.0.1"])
    os.environ["no_proxy"] = direct if direct == "*" else ",".join(hosts)


def _require_answer() -> None:
    import httpx
    from prefect import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    try:
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 1}),
            get_client(sync_client=True) as client,
        ):
            client.hello()
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        fix = "set PREFECT_API_AUTH_STRING" if status == 401 else "the URL should end in /api"
        raise BadInput(f"the server at PREFECT_API_URL answered HTTP {status}; {fix}") from None
    except httpx.HTTPError:
        raise Failure(
            "no Prefect server answers at PREFECT_API_URL; start it or unset it"
        ) from None
