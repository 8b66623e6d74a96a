"""A world with its story told, served on loopback."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import which
from ssl import SSLContext
from tempfile import TemporaryDirectory

from reingest.clock import Clock, SystemClock
from reingest.errors import BadInput, Failure
from reingest.sandbox import scenarios
from reingest.sandbox.api import gateway
from reingest.sandbox.faults import SERVER_ERROR
from reingest.sandbox.github.model import APP_REPO, MAIN, REPO, Token
from reingest.sandbox.ledger import Ledger
from reingest.sandbox.origins import dashboard, downloads, git, purge
from reingest.sandbox.scenario import Scenario, Story
from reingest.sandbox.state import State
from reingest.sandbox.upstream.e2e import SNAPSHOT_VARIABLES
from reingest.sandbox.upstream.fingerprints import list_verified_fingerprints
from reingest.sandbox.wire import Exchange, Json, Listener, Request, Response, json_response
from reingest.sandbox.world import World

ORIGINS: dict[str, Callable[[State, Request], Response]] = {
    "api": gateway.answer,
    "git": git.answer,
    "downloads": downloads.answer,
    "dashboard": dashboard.answer,
}
LEDGER_PATH = "/_sandbox/ledger"
# By the system's clock upstream works this much faster than life, and a client is told to hurry.
PACE = 0.004
HURRY = {"REINGEST_POLL_SECONDS": "0.1", "REINGEST_PATIENCE": "0.01"}


class Sandbox:
    def __init__(self, scenario: Scenario, world: World, latency_ms: float) -> None:
        self.scenario, self.world, self.latency_ms = scenario, world, latency_ms
        self._crashes: list[Exception] = []
        self._verified_fingerprints: list[str] = []
        self._real_time = isinstance(world.timeline.clock, SystemClock)

    @classmethod
    @contextmanager
    def open(
        cls,
        scenario: str | Scenario | Story = scenarios.DEFAULT,
        clock: Clock | None = None,
        latency_ms: float = 0,
        tls: SSLContext | None = None,
    ) -> Iterator["Sandbox"]:
        if isinstance(scenario, str):
            scenario = scenarios.find(scenario)
        elif not isinstance(scenario, Scenario):
            scenario = Scenario.of(scenario)
        if which("git") is None:
            raise Failure("the sandbox serves its repository with git, which is not on PATH")
        with ExitStack() as stack:
            folder = stack.enter_context(TemporaryDirectory(prefix="reingest-sandbox-"))
            world = World(Path(folder), clock or SystemClock())
            box = cls(scenario, world, latency_ms)
            scenario.story(world)
            box._verified_fingerprints = list_verified_fingerprints(world.store)
            world.timeline.go_live(PACE if box._real_time else 1)
            world.ledger = Ledger()
            for origin in ORIGINS:
                listener = Listener(origin, box._answer, world.timeline.clock, tls)
                stack.callback(listener.close)
                world.urls[origin] = listener.url
            yield box
        if box._crashes:
            raise ExceptionGroup("the sandbox or a hook crashed", box._crashes)

    @property
    def env(self) -> dict[str, str]:
        return self.env_for(self.world.token)

    def env_for(self, token: Token) -> dict[str, str]:
        urls = self.world.urls
        return {
            "REINGEST_TOKEN": token.secret,
            "GH_TOKEN": token.secret,
            "REINGEST_API_URL": urls["api"],
            "REINGEST_GIT_URL": urls["git"],
            "REINGEST_DASHBOARD_URL": urls["dashboard"] + dashboard.BASE,
            "REINGEST_REPO": REPO,
            "REINGEST_APP_REPO": APP_REPO,
            "REINGEST_VERIFIED_UPSTREAM": ",".join(self._verified_fingerprints),
            **purge.variables(self.world),
            **SNAPSHOT_VARIABLES,
        } | (HURRY if self._real_time else {})

    @property
    def target(self) -> str:
        if self.world.target or not self.world.incidents:
            return self.world.target
        incident = self.world.incident
        return (incident.target or incident.pr).url

    @property
    def ledger_url(self) -> str:
        return self.world.urls["api"] + LEDGER_PATH

    def ledger(self) -> Json:
        return self.world.account_for()

    def describe(self) -> Json:
        incidents = [incident.pr.number for incident in self.world.incidents]
        where = {"env": self.env, "target": self.target, "ledger_url": self.ledger_url}
        return where | {"incidents": incidents}

    def keep(self, out: Path) -> None:
        """Leave a bare repository with main and the pull refs, which borrows no object."""
        refspecs = [f"{ref}:{ref}" for ref in (f"refs/heads/{MAIN}", "refs/pull/*")]
        refuse_occupied(out)
        with self.world.locked():
            _git("init", "--bare", f"--initial-branch={MAIN}", "--", str(out))
            _git(f"--git-dir={out}", "fetch", "--no-tags", str(self.world.store.path), *refspecs)

    def _answer(self, request: Request) -> Response:
        try:
            return self._exchange(request)
        except Exception as crash:
            # To a client this is one more fault to ride out, so it is raised again on closing.
            self._crashes.append(crash)
            return SERVER_ERROR

    def _exchange(self, request: Request) -> Response:
        """Hooks run outside the lock, so that one may have another client make requests."""
        if request.path == LEDGER_PATH:
            return json_response(self.ledger())
        if self.latency_ms:
            time.sleep(self.latency_ms / 1000)
        response = self._hooks(request, applied=False)
        if response is None:
            response = ORIGINS[request.origin](self.world, request)
            response = self._hooks(request, applied=True) or response
        with self.world.locked():
            self.world.requests.append(Exchange(self.world.now, request, response))
            if request.origin == "api":
                self.world.ledger.api_requests += 1
                self.world.ledger.quota_used += response.status != 304
        return response

    def _hooks(self, request: Request, applied: bool) -> Response | None:
        with self.world.locked():
            hooks = self.world.faults.hooks
            due = [hook for hook in hooks if hook.applied == applied and hook.is_due(request)]
        return next(filter(None, [hook.fire() for hook in due]), None)


def refuse_occupied(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(f"{out} exists and is not an empty folder; name another")


def _git(*arguments: str) -> None:
    result = subprocess.run(["git", *arguments], capture_output=True, text=True)
    if result.returncode:
        raise Failure(f"could not keep the repository: {result.stderr}")
