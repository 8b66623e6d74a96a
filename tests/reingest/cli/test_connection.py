import json
import socket
import sqlite3
from contextlib import closing

import pytest

from blocks.configuration import save
from reingest.sandbox.faults import MERGE
from reingest.sandbox.server import Sandbox
from reingest.settings import configure
from tests.prefect_server import own_server
from tests.terminals import at_a_terminal


@pytest.fixture
def box():
    with Sandbox.open() as box:
        yield box


def test_a_token_alone_does_not_skip_the_blocks(reingest, box, prefect_server):
    save(*configure({}, box.env, {"repo": "fork/bench"}))
    env = {name: value for name, value in box.env.items() if name != "REINGEST_REPO"}
    assert "not fork/bench" in reingest("plan", box.target, env=env).stderr


def test_a_server_that_refuses_us_is_one_line(reingest, prefect_server):
    result = reingest("plan", 7, env={"PREFECT_API_AUTH_STRING": "on-call:guess"})
    assert result.returncode == 2
    assert result.stderr.splitlines() == [
        "error: the server at PREFECT_API_URL answered HTTP 401; set PREFECT_API_AUTH_STRING"
    ]


def test_a_server_that_is_down_is_one_line(reingest):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/api"
        result = reingest("plan", 7, env={"PREFECT_API_URL": url})
    assert result.returncode == 1
    assert result.stderr.startswith("error: no Prefect server answers")


@pytest.mark.slow
def test_a_server_that_dies_costs_neither_the_proof_nor_the_audit(reingest, box, tmp_path):
    with own_server(tmp_path / "server") as (server, variables):
        box.world.faults.after(MERGE, server.kill)
        # Prefect would retry each request for a minute, and each queued event for seconds.
        impatient = {"PREFECT_CLIENT_MAX_RETRIES": "0", "PREFECT_EVENTS_WORKER_MAX_QUEUE_SIZE": "1"}
        env = box.env | variables | impatient
        result = reingest("recover", box.target, "--yes", env=env)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("error: Prefect's server has stopped")
    assert "is recovered" in result.stderr
    assert "Traceback" not in result.stderr
    assert box.world.newest_pr.comments[-1].body.startswith("<!-- reingest:v1 audit")


def test_a_port_that_is_taken_is_one_line(reingest, box):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = reingest("serve", "--port", taken.getsockname()[1], env=box.env)
    assert result.returncode == 2
    assert result.stderr.startswith("error: cannot listen on port")


def test_doctor_names_what_prefect_lacks(reingest, box, prefect_server):
    result = reingest("doctor", "--json", "--set", "notify=slack-webhook/gone", env=box.env)
    assert result.returncode == 3
    found = [finding["id"] for finding in json.loads(result.stdout)["findings"]]
    assert found == ["not-serving", "notify-block-missing"]


@pytest.mark.slow
def test_a_recovery_at_a_terminal_shows_its_steps_and_records_them_all(box, tmp_path):
    with at_a_terminal("recover", box.target, env=box.env, folder=tmp_path) as terminal:
        terminal.reply("Carry out this plan?", "y")
        assert terminal.finish() == 0
    assert "start Prefect" in terminal.screen
    assert "Flow run" not in terminal.screen  # Prefect's own logs
    assert terminal.screen.rindex("\x1b[?25h") > terminal.screen.rindex("\x1b[?25l")  # the cursor

    folder = tmp_path / "home" / "prefect"
    assert folder.stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(folder / "prefect.db")) as database:
        runs = database.execute("select name, state_name from flow_run").fetchall()
        tasks = database.execute(
            "select name, state_type from task_run order by start_time"
        ).fetchall()
    assert runs == [(f"recover PR {box.world.incident.pr.number}", "Recovered")]
    assert {state for _, state in tasks} == {"COMPLETED"}
    names = [name for name, _ in tasks]
    assert (names[0], names[-1]) == ("resolve_target", "tag_with_stops")
    assert "post_audit" in names
