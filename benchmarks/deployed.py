"""Every flow as a deployment run under `reingest serve`."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import httpx

from benchmarks.inputs import TENFOLD, USUAL, Repository, Size, pack
from benchmarks.measuring import (
    REINGEST,
    CannotRun,
    Cost,
    Costs,
    Operator,
    environment,
    expect,
    scratch,
)
from benchmarks.tables import growth_table
from benchmarks.terminal import snapshot_settings
from reingest.sandbox.server import Sandbox
from reingest.sandbox.world import World

SECONDS_BETWEEN_LOOKS = 0.25
LONGEST_RUN_SECONDS = 600
UNDER_WAY = ("SCHEDULED", "PENDING", "RUNNING")


def report(seed: int) -> str:
    if sys.platform != "linux":
        raise CannotRun("it reads /proc, which only Linux has")
    return growth_table(_measure(USUAL, seed), _measure(TENFOLD, seed))


def _measure(size: Size, seed: int) -> Costs:
    repositories = []

    def story(world: World) -> None:
        repositories.append(Repository.found(world, size, seed))
        pack(world)

    with Sandbox.open(story) as box, scratch() as home:
        [repository], world = repositories, box.world
        world.sweep_seconds = 0
        settings = snapshot_settings(repository) | {"REINGEST_AUTO_APPROVE": "true"}
        started = time.perf_counter()
        with serving(Operator(box, home, settings)) as server:
            start = replace(server.wait(0, 0, started), peak_bytes=_peak(server.pid))
            costs = {"`serve`, until its first scan has ended": start, "scan": server.run("scan")}
            costs["recover"] = server.run("recover", target=repository.lose_an_ingest().pr.url)
            ledger = box.ledger()
            expect(ledger["rows_published"], ledger["rows_expected"], "rows published")
            pull = world.open_pr(*repository.swept)
            sweep = world.sweep(pull)
            world.pin(pull, sweep)
            world.approve(pull)
            return costs | {
                "preflight": server.run("preflight", pr=pull.url),
                "preflight-watch": server.run("preflight-watch"),
                "report": server.run("report", run=sweep.url),
                "snapshot, its preview": server.run("snapshot"),
                "snapshot": server.approve(),
                "snapshot-follow-up": server.run("snapshot-follow-up"),
            }


@dataclass(frozen=True)
class Server:
    pid: int
    api: httpx.Client
    box: Sandbox

    def run(self, flow: str, **parameters: str) -> Cost:
        before, cpu, started = len(self.box.world.requests), self.cpu, time.perf_counter()
        self.start(flow, parameters=parameters)
        return self.wait(before, cpu, started)

    def approve(self) -> Cost:
        """Says yes to the run that waits, and measures it from there."""
        [run] = self.runs("PAUSED")
        before, cpu, started = len(self.box.world.requests), self.cpu, time.perf_counter()
        self._post(f"/flow_runs/{run['id']}/resume", run_input={"decision": "approve"})
        return self.wait(before, cpu, started)

    def start(self, flow: str, **fields: object) -> str:
        [deployment, *_] = self._post("/deployments/filter", flows={"name": {"any_": [flow]}})
        return str(self._post(f"/deployments/{deployment['id']}/create_flow_run", **fields)["id"])

    def state_of(self, run_id: str) -> str:
        return str(self._request("GET", f"/flow_runs/{run_id}").json()["state_type"])

    def wait(self, requests_before: int, cpu_before: float, started: float) -> Cost:
        """Until no run is under way and their processes have ended."""
        peak = 0
        while time.perf_counter() - started < LONGEST_RUN_SECONDS:
            if peaks := _peaks_of_runs(self.pid):
                peak = max(peak, *peaks)
            elif not (self.runs(*UNDER_WAY) or _has_unreaped_child(self.pid)):
                failures = [run["state"]["message"] for run in self.runs("FAILED", "CRASHED")]
                expect(failures, [], "failed runs")
                cost = Cost(self.cpu - cpu_before, time.perf_counter() - started, peak)
                return cost.with_traffic(self.box.world.requests[requests_before:])
            time.sleep(SECONDS_BETWEEN_LOOKS)
        raise RuntimeError("a deployment run did not end")

    def drop_schedules(self) -> None:
        """Else a scheduled run could fall into a measurement."""
        for deployment in self._post("/deployments/filter"):
            for schedule in deployment["schedules"]:
                path = f"/deployments/{deployment['id']}/schedules/{schedule['id']}"
                self._request("DELETE", path)

    @property
    def cpu(self) -> float:
        """Of the server, and of the runs that have ended."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def runs(self, *states: str) -> Any:
        return self._post("/flow_runs/filter", flow_runs={"state": {"type": {"any_": states}}})

    def _post(self, path: str, **body: object) -> Any:
        return self._request("POST", path, body).json()

    def _request(self, method: str, path: str, body: object = None) -> httpx.Response:
        return self.api.request(method, path, json=body, timeout=60).raise_for_status()


@contextmanager
def serving(operator: Operator) -> Iterator[Server]:
    command = [str(REINGEST), "serve", "--port", "0", "--json"]
    with subprocess.Popen(command, env=environment(operator.env), stdout=subprocess.PIPE) as serve:
        try:
            assert serve.stdout is not None
            facts = json.loads(serve.stdout.readline())
            user, _, password = facts["password"].partition(":")
            url = f"{facts['url']}/api"
            with httpx.Client(base_url=url, auth=(user, password), trust_env=False) as api:
                server = Server(serve.pid, api, operator.box)
                server.drop_schedules()
                yield server
        finally:
            serve.terminate()


def _peaks_of_runs(pid: int) -> list[int]:
    peaks = []
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # it has just ended
            for child in map(int, children.read_text().split()):
                # Just after the fork, a child still has the server's name and memory.
                if b"prefect.engine" in Path(f"/proc/{child}/cmdline").read_bytes():
                    peaks.append(_peak(child))
    return peaks


def _has_unreaped_child(pid: int) -> bool:
    """Whether a child is ending. Its CPU time counts for the server only once it is reaped."""
    with suppress(OSError):
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [child for each in lists for child in each.read_text().split()]
        return any(not Path(f"/proc/{child}/cmdline").read_bytes() for child in children)
    return True


def _peak(pid: int) -> int:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 if found else 0
