"""The deployment for more machines, set up with the commands of docs/deployment.md."""

import os
import socket
import subprocess
from contextlib import ExitStack, suppress
from datetime import UTC, datetime

import httpx
import pytest
import yaml
from prefect import settings
from prefect.settings import temporary_settings

from reingest.sandbox.server import Sandbox
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream.configs import HARDWARE
from tasks.runtime.deployments import definition_file
from tasks.runtime.recovery_runs import has_heartbeat
from tests.processes import BIN, LONG, Api, running
from tests.tasks.probes import eventually

pytest_plugins = ["tests.postgres"]
pytestmark = pytest.mark.slow

PASSWORD = "on-call:of-this-test"


def five_losses(world):
    world.found(days_ago=4)
    world.at(hours_ago=18)
    for hardware in HARDWARE[:5]:
        lose(world, "L1", f"dsv4-fp4-{hardware}-vllm")


def test_two_workers_recover_five_incidents_at_once(postgres_url, reingest, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    client = {"PREFECT_API_URL": f"{url}/api", "PREFECT_API_AUTH_STRING": PASSWORD}
    server = {
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": postgres_url.replace(":", "+asyncpg:", 1),
        "PREFECT_SERVER_API_AUTH_STRING": PASSWORD,
        "PREFECT_SERVER_UI_ENABLED": "false",
    }
    log = tmp_path / "log"

    def prefect(*args):
        command, env = [BIN / "prefect", "--no-prompt", *args], os.environ | client
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    with ExitStack() as stack:

        def start(*args, env):
            stack.enter_context(running("prefect", *args, env=env, log=log, cwd=tmp_path))

        start("server", "start", "--host", "127.0.0.1", "--port", port, env=server)
        box = stack.enter_context(Sandbox.open(five_losses))
        api = stack.enter_context(Api(url, PASSWORD))
        eventually(lambda: is_healthy(api), LONG, pause=0.5)

        prefect("work-pool", "create", "reingest", "--type", "process")
        prefect("deploy", "--all", "--prefect-file", definition_file())
        # Five runs share two processors here, so they need more patience than the sandbox asks.
        options = ("--set", "auto_approve=true", "--set", "patience=0.05")
        assert reingest("setup", *options, env=box.env | client).returncode == 0
        for name in ("one", "two"):
            machine = {"REINGEST_HOME": str(tmp_path / name), "PREFECT_WORKER_QUERY_SECONDS": "1"}
            worker = ("worker", "start", "--pool", "reingest", "--name", name, "--limit", 3)
            start(*worker, env=client | machine)

        api.start("scan/every-5-minutes")
        first, *_ = api.await_recoveries(*["Recovered"] * 5)

        # A scan tells a living run from a dead one by this.
        with temporary_settings({getattr(settings, name): client[name] for name in client}):
            eventually(lambda: has_heartbeat(first["id"], datetime.fromisoformat(first["created"])))
            assert not has_heartbeat(first["id"], datetime.now(UTC))

        ledger, world = box.ledger(), box.world
        assert (ledger["recovery_prs"], ledger["merges"], ledger["gpu_jobs_started"]) == (5, 5, 0)
        assert ledger["rows_published"] == ledger["rows_expected"] > 0
        changelog = world.store.read(world.store.main, world.mix.changelog)
    assert all((tmp_path / name / "git").exists() for name in ("one", "two"))
    entries = yaml.safe_load(changelog)
    lost, repeated = entries[-10:-5], entries[-5:]
    assert sorted(e["config-keys"] for e in repeated) == sorted(e["config-keys"] for e in lost)
    assert len({entry["pr-link"] for entry in lost + repeated}) == 10


def is_healthy(api):
    with suppress(httpx.TransportError):
        return api.get("/health").is_success
