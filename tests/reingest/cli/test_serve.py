"""`setup`, `serve`, `approve` and `doctor` together, as on an operator's machine."""

import json
import signal
import sys
import threading
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from reingest.sandbox.faults import ALWAYS, COMMENT, OPEN_PR, any_write
from reingest.sandbox.scenarios.unattended import on_call
from reingest.sandbox.server import Sandbox
from reingest.sandbox.wire import json_response
from tests.processes import LONG, serving
from tests.tasks.probes import eventually
from tests.webhook import SECRET_PATH, webhook

RUNNING_SCANS = {
    "flows": {"name": {"any_": ["scan"]}},
    "flow_runs": {"state": {"type": {"any_": ["PENDING", "RUNNING"]}}},
}


def test_no_token_is_refused_before_anything_starts(reingest, tmp_path):
    result = reingest("serve")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("error: no GitHub token")
    assert not (tmp_path / "home").exists()


def test_nothing_can_be_approved_without_a_server(reingest):
    result = reingest("approve", 7)
    assert result.returncode == 2
    assert "start `reingest serve`" in result.stderr


@pytest.mark.slow
def test_a_day_on_call(reingest, tmp_path):
    home, log = tmp_path / "home", tmp_path / "serve.log"
    here = {"env": {"REINGEST_HOME": str(home)}, "log": log}
    with Sandbox.open("forgot-reuse") as box, webhook() as chat:
        pr, token = box.world.incident.pr.number, box.world.token.secret
        stored = reingest("setup", env=box.env | {"REINGEST_SLACK_WEBHOOK": chat.url})
        assert stored.returncode == 0, stored.stderr

        with serving(**here) as api:
            assert api.facts["deployments"]["scan/every-5-minutes"] == "cron */5 * * * * UTC"
            assert api.facts["deployments"]["recover/on-demand"] == "on demand"
            strangers_get_nothing(api)
            assert "already running" in reingest("serve").stderr
            api.await_recoveries("Suspended")
            assert json.loads(reingest("doctor", "--json").stdout)["findings"] == []
            assert reingest("approve").stdout.startswith(f"recover PR {pr}  {api.facts['url']}")
            assert reingest("approve", pr).returncode == 2  # nobody is there to confirm

            # The machine is shut down in the middle of the recovery.
            pinned, stopped = threading.Event(), threading.Event()
            box.world.faults.after(COMMENT, lambda: (pinned.set(), stopped.wait(LONG)))
            assert f"Recovery of PR {pr}" in reingest("approve", pr, "--yes").stdout
            assert pinned.wait(LONG)
            api.process.send_signal(signal.SIGTERM)
            assert api.process.wait(LONG) == 0
            stopped.set()

        with serving(**here) as api:
            api.await_recoveries("Cancelled", "Recovered")
            ledger = box.ledger()
            assert (ledger["merges"], ledger["gpu_jobs_started"]) == (1, 0)
            assert chat.subjects == [
                f"PR {pr} lost its ingest",
                f"The recovery of PR {pr} waits for approval",
                f"The ingest of PR {pr} is recovered",
            ]

            # A run fails, and so does the notice of it.
            chat.status = 500
            box.world.faults.before(r"GET .*/pulls/\d+$", json_response({}, 401), times=ALWAYS)
            api.start("recover/on-demand", target=f"#{pr}")
            api.await_recoveries("Cancelled", "Recovered", "Failed")
            api.process.send_signal(signal.SIGINT)
            assert api.process.wait(LONG) == 0

    assert "Traceback" not in log.read_text()
    assert_nowhere([token, SECRET_PATH], [log, *home.rglob("*")])


@pytest.mark.slow
def test_a_failed_run_in_the_terminal_leaves_no_token(reingest, tmp_path):
    with Sandbox.open("forgot-reuse") as box:
        box.world.faults.before(OPEN_PR, json_response({"message": "No"}, 401), times=ALWAYS)
        result = reingest("recover", box.target, "--yes", env=box.env)
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    files = list((tmp_path / "home").rglob("*"))
    assert any(b"the token was refused" in path.read_bytes() for path in files if path.is_file())
    assert box.world.token.secret not in result.stdout + result.stderr
    assert_nowhere([box.world.token.secret], files)


def strangers_get_nothing(api):
    (block,) = [b for b in api.find("block_documents") if "token" in b["data"]]
    deployment = api.get("/deployments/name/recover/on-demand").json()["id"]
    for auth in (None, ("on-call", "guess")):
        with httpx.Client(base_url=api.base_url, auth=auth) as stranger:
            replies = [
                stranger.get(f"/block_documents/{block['id']}?include_secrets=true"),
                stranger.post("/block_documents/filter", json={"include_secrets": True}),
                stranger.post(f"/deployments/{deployment}/create_flow_run", json={}),
            ]
        assert [reply.status_code for reply in replies] == [401] * 3
    from_a_web_page = api.get("/hello", headers={"Origin": "http://127.0.0.1:1"})
    assert "access-control-allow-origin" not in from_a_web_page.headers


def assert_nowhere(secrets, paths):
    """Also in Base64 at each alignment, as a pickled result would hold them."""
    forms = [secret.encode() for secret in secrets]
    forms += [b64encode(b"?" * shift + form)[4:-4] for form in forms for shift in range(3)]
    files = [path for path in paths if path.is_file()]
    assert any(path.name == "prefect.db" for path in files)
    assert [path for path in files if any(form in path.read_bytes() for form in forms)] == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_recoveries_queue_behind_four_while_scans_go_on_and_all_end_with_serve(reingest, tmp_path):
    released = threading.Event()
    with Sandbox.open(lambda world: on_call(world, 5)) as box:
        box.world.faults.before(any_write, lambda: released.wait(LONG), times=ALWAYS)
        unhurried = {"REINGEST_AUTO_APPROVE": "true", "REINGEST_PATIENCE": "1"}
        env = box.env | unhurried | {"REINGEST_HOME": str(tmp_path / "home")}
        with serving(env=env, log=tmp_path / "log") as api:
            eventually(lambda: states(api).count("RUNNING") == 4, LONG)
            eventually(lambda: not api.find("flow_runs", **RUNNING_SCANS), LONG)
            scan = f"/flow_runs/{api.start('scan/every-5-minutes')['id']}"
            eventually(lambda: api.get(scan).json()["state"]["type"] == "COMPLETED", LONG)
            assert sorted(states(api)) == [*["RUNNING"] * 4, "SCHEDULED"]

            children = Path(f"/proc/{api.process.pid}/task").glob("*/children")
            runs = [pid for path in children for pid in path.read_text().split()]
            assert len(runs) >= 4
            api.process.kill()
            eventually(lambda: not any(map(is_alive, runs)))
            released.set()

        assert "is not running" in reingest("approve").stderr
        with serving(env=env, log=tmp_path / "log") as api:
            assert states(api).count("CRASHED") == 4


def states(api):
    return [run["state_type"] for run in api.recoveries()]


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False
