"""Stored settings count in every command, and a rehearsal never meets them."""

import json
import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest

from blocks.configuration import load, save
from reingest.cli import main
from reingest.sandbox.server import Sandbox
from reingest.settings import Credentials, Settings
from tests.prefect_server import own_server
from tests.processes import running
from tests.webhook import webhook

READ_THE_CAP = """
import sys
from reingest.cli.connection import configuration
print(configuration(dict(zip(sys.argv[1::2], sys.argv[2::2])))[0].snapshot_max_jobs)
print('prefect' in sys.modules)
"""
GIVEN = {"GH_TOKEN": "t", "REINGEST_REPO": "fork/bench"}


def cap_and_slowness(env, *overrides):
    command = [sys.executable, "-c", READ_THE_CAP, *overrides]
    output = subprocess.check_output(command, env=os.environ | GIVEN | env, text=True)
    return tuple(output.split())


def test_a_servers_blocks_count_beside_variables_and_need_no_prefect(prefect_server, tmp_path):
    home = {"REINGEST_HOME": str(tmp_path)}
    assert cap_and_slowness(home) == ("100", "False")
    save(Settings(snapshot_max_jobs=5), Credentials(token="stored"))
    assert cap_and_slowness(home) == ("5", "False")
    home["REINGEST_SNAPSHOT_MAX_JOBS"] = "6"
    assert cap_and_slowness(home) == ("6", "False")
    assert cap_and_slowness(home, "snapshot_max_jobs", "7") == ("7", "False")


def test_a_url_that_is_not_the_api_is_not_taken_for_an_empty_server(prefect_server, reingest):
    wrong = {"PREFECT_API_URL": os.environ["PREFECT_API_URL"] + "/wrong"}
    assert "the URL should end in /api" in reingest("plan", 7, env=GIVEN | wrong).stderr


@pytest.mark.slow
def test_a_homes_blocks_count_while_no_server_runs(reingest, tmp_path):
    with Sandbox.open("snapshot") as box, webhook() as chat:
        hook = {"REINGEST_SLACK_WEBHOOK": chat.url}
        assert reingest("setup", "--set", "snapshot_max_jobs=5", env=box.env | hook).returncode == 0
        assert cap_and_slowness({"REINGEST_HOME": str(tmp_path / "home")}) == ("5", "False")
        planned = json.loads(reingest("snapshot", "--dry-run", "--json", env=box.env).stdout)
        assert [finding["id"] for finding in planned["findings"]] == ["too-many-jobs"]
        checked = json.loads(reingest("doctor", "--json", env=box.env).stdout)
        assert [finding["id"] for finding in checked["findings"]] == ["not-serving"]


def test_setup_says_what_it_changes_and_no_secret(reingest, prefect_server):
    save(Settings(repo="fork/bench"), Credentials(token="ghp_old"))
    said = reingest("setup", "--repo", "other/bench", env={"GH_TOKEN": "ghp_new"}).stdout
    assert 'Changed:\n  repo: "fork/bench" -> "other/bench"\n  token: replaced\nGitHub' in said
    assert "ghp_" not in said
    assert "Nothing has changed" in reingest("setup").stdout


@pytest.mark.slow
def test_a_rehearsal_reaches_neither_the_real_home_nor_the_real_server(
    reingest, prefect_server, tmp_path
):
    real = (Settings(repo="real/bench"), Credentials(token="ghp_real"))
    save(*real)
    with running(
        "reingest", "sandbox", env={}, log=tmp_path / "log", stdout=subprocess.PIPE
    ) as box:
        env = json.loads(box.stdout.readline())["env"]
        assert env.pop("PREFECT_API_URL") == ""  # and even if the shell gets it back:
        assert reingest("setup", env=env).returncode == 0
        assert "`reingest serve` is not running" in reingest("approve", env=env).stderr
        box.terminate()
        box.wait()
    assert load() == real
    assert not (tmp_path / "home").exists()


@pytest.mark.slow
def test_a_form_gets_no_503_while_the_database_is_being_written(tmp_path):
    with own_server(tmp_path) as (_, variables):
        auth = tuple(variables["PREFECT_API_AUTH_STRING"].split(":"))
        path = tmp_path / "prefect" / "prefect.db"
        with (
            httpx.Client(base_url=variables["PREFECT_API_URL"], auth=auth, timeout=60) as api,
            closing(sqlite3.connect(path, check_same_thread=False)) as other,
        ):
            flow = api.post("/flows/", json={"name": "any"}).json()["id"]
            id = api.post("/deployments/", json={"name": "any", "flow_id": flow}).json()["id"]
            other.execute("begin immediate")
            (writer := threading.Timer(1, other.commit)).start()
            reply = api.post(f"/deployments/{id}/create_flow_run", json={"name": "submitted"})
            writer.join()
            assert reply.status_code == 201
            assert other.execute("select name from flow_run").fetchall() == [("submitted",)]


def test_an_error_on_a_full_disk_is_one_line_that_names_it(monkeypatch, capsys, tmp_path):
    def write(**options):
        raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setenv("REINGEST_HOME", str(tmp_path))
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    monkeypatch.setattr(main, "reingest", write)
    with pytest.raises(sqlite3.OperationalError):
        main.main()
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(SystemExit, match="1"):
        main.main()
    assert capsys.readouterr().err.startswith(f"error: the disk of {tmp_path} is full")
