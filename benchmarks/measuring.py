"""What a whole process costs, and what it asks of the sandbox."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

from reingest.cli.server.home import NO_ANALYTICS
from reingest.sandbox.server import Sandbox
from reingest.sandbox.wire import Exchange

REINGEST = Path(sys.executable).with_name("reingest")
STOPWATCH = Path(__file__).with_name("stopwatch.py")
LONG_SECONDS = 3.5


class CannotRun(Exception):
    """This machine lacks something that a part needs."""


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    peak_bytes: int
    requests: int = 0
    received_bytes: int = 0
    output: str = field(default="", repr=False)

    @property
    def document(self) -> Any:
        return json.loads(self.output)

    def with_traffic(self, exchanges: Sequence[Exchange]) -> "Cost":
        received = sum(len(exchange.response.body) for exchange in exchanges)
        return replace(self, requests=len(exchanges), received_bytes=received)


Costs = dict[str, Cost]


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    """Without the user's own token, settings and Prefect server, and with bytecode cached."""
    theirs = ("REINGEST_", "PREFECT_", "GH_TOKEN", "GITHUB_TOKEN", "PYTHONDONTWRITEBYTECODE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return {**kept, **NO_ANALYTICS, **variables}


def run(
    *command: object, env: Mapping[str, str] = {}, cwd: Path | None = None, exits: int = 0
) -> Cost:
    """A command that ends otherwise than expected has not done the work, so it gives no figure."""
    words = list(map(str, command))
    with NamedTemporaryFile("r") as report:
        result = subprocess.run(
            [sys.executable, "-S", STOPWATCH, report.name, *words],
            env=environment(env),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if result.returncode != exits:
            said = f"{result.stdout[-2000:]}\n{result.stderr[-2000:]}"
            raise RuntimeError(f"{' '.join(words[:9])} exited with {result.returncode}:\n{said}")
        cpu, wall, peak = report.read().split()
    return Cost(float(cpu), float(wall), int(peak), output=result.stdout)


def median(measure: Callable[[], Cost]) -> Cost:
    """By CPU. What takes long varies less, and runs once."""
    costs = [measure()]
    if costs[0].cpu < LONG_SECONDS:
        costs += [measure(), measure()]
    return sorted(costs, key=lambda cost: cost.cpu)[len(costs) // 2]


def typical(*command: object, cwd: Path | None = None) -> Cost:
    return median(lambda: run(*command, cwd=cwd))


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory(prefix="reingest-benchmark-") as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Operator:
    """Types commands against a sandbox, which stays in this process and so is not measured."""

    box: Sandbox
    home: Path
    settings: Mapping[str, str] = field(default_factory=dict)

    @property
    def env(self) -> dict[str, str]:
        return {**self.box.env, **self.settings, "REINGEST_HOME": str(self.home)}

    def run(self, *arguments: object, exits: int = 0) -> Cost:
        before = len(self.box.world.requests)
        cost = run(REINGEST, *arguments, env=self.env, exits=exits)
        return cost.with_traffic(self.box.world.requests[before:])

    def until_it_asks(self, *arguments: object) -> Cost:
        return replace(self, settings={**self.settings, "STOP_AT": "[y/N]"}).run(*arguments)

    def typical(self, *arguments: object) -> Cost:
        return median(lambda: self.run(*arguments))


def expect(found: object, wanted: object, what: str) -> None:
    if found != wanted:
        raise RuntimeError(f"{what}: {found!r}, where {wanted!r} is right")
