"""Long-running commands, started as a user would start them and always stopped again."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.tasks.probes import eventually

BIN = Path(sys.executable).parent
# On a machine that is busy with the other tests, too.
LONG = 180


def start_process(command, **options):
    """Starts a process that hears Ctrl-C, even if pytest ignores it, as in a background shell."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        # A child inherits an ignored signal, but not a handler.
        signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.Popen(command, **options)


@contextmanager
def running(program, *args, env, log, **options):
    """Its children are in its process group, which is ours to end."""
    with log.open("a") as errors:
        process = start_process(
            [BIN / program, *map(str, args)],
            env={**os.environ, **env},
            start_new_session=True,
            text=True,
            **{"stdin": subprocess.DEVNULL, "stdout": errors, "stderr": errors, **options},
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@contextmanager
def serving(*args, env, log, **options):
    """`reingest serve`, once it has said where."""
    command = ("reingest", "serve", "--port", 0, "--json", *args)
    with running(*command, env=env, log=log, stdout=subprocess.PIPE, **options) as process:
        line = process.stdout.readline()
        assert line, log.read_text()
        facts = json.loads(line)
        with Api(facts["url"], facts["password"]) as api:
            api.facts, api.process = facts, process
            yield api


class Api(httpx.Client):
    def __init__(self, url, password):
        super().__init__(base_url=f"{url}/api", auth=tuple(password.split(":")), timeout=60)

    def find(self, kind, **query):
        return self.post(f"/{kind}/filter", json=query).raise_for_status().json()

    def start(self, deployment, **parameters):
        id = self.get(f"/deployments/name/{deployment}").json()["id"]
        path = f"/deployments/{id}/create_flow_run"
        return self.post(path, json={"parameters": parameters}).raise_for_status().json()

    def recoveries(self):
        runs = self.find("flow_runs", flows={"name": {"any_": ["recover"]}})
        return sorted(runs, key=lambda run: run["created"])

    def await_recoveries(self, *states):
        """Until the recover runs, oldest first, are in these states."""
        seen = []

        def reached():
            seen[:] = [(run["state_name"], run["state"]["message"]) for run in self.recoveries()]
            return tuple(name for name, _ in seen) == states

        try:
            eventually(reached, LONG, pause=0.5)
        except AssertionError:
            raise AssertionError(f"expected {states}, but saw {seen}") from None
        return self.recoveries()
