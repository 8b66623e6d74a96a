"""`serve --once`, as cron or GitHub Actions runs it."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import yaml

from reingest.sandbox.server import Sandbox
from tests.conftest import PROJECT
from tests.webhook import SECRET_PATH, webhook


def outcomes(result):
    assert result.returncode == 0, result.stderr
    return {each["flow"]: each["outcome"] for each in json.loads(result.stdout)["flows"]}


def test_a_shared_server_is_refused(reingest):
    env = {"GH_TOKEN": "any", "PREFECT_API_URL": "http://127.0.0.1:1/api"}
    result = reingest("serve", "--once", env=env)
    assert result.returncode == 2
    assert "unset PREFECT_API_URL" in result.stderr


def cached_folders():
    """The folders of the home that the workflow keeps between rounds."""
    workflow = yaml.safe_load((PROJECT / "deploy/github-actions.yml").read_text())
    steps = workflow["jobs"]["round"]["steps"]
    caches = [step["with"] for step in steps if "actions/cache" in step.get("uses", "")]
    [paths] = {cache["path"] for cache in caches if cache["key"].startswith("reingest-")}
    return [path.removeprefix(".home/") for path in paths.split()]


@pytest.mark.slow
def test_rounds_that_keep_only_the_caches(reingest, tmp_path):
    home = tmp_path / "home"
    with Sandbox.open("forgot-reuse") as box, webhook() as chat:
        env = box.env | {"REINGEST_SLACK_WEBHOOK": chat.url, "REINGEST_SNAPSHOT_SCHEDULE": "true"}

        def on_a_new_runner(*options):
            for path in home.glob("*"):
                if path.name not in cached_folders():
                    shutil.rmtree(path)
            assert reingest("setup", env=env).returncode == 0
            return outcomes(reingest("serve", "--once", "--json", *options, env=env))

        first = on_a_new_runner()
        assert (first["scan"], first["recover"]) == ("incidents", "waiting")
        assert {"collectivex", "snapshot-follow-up", "preflight-watch"} < first.keys()
        assert "snapshot" not in first
        with closing(sqlite3.connect(home / "prefect/prefect.db")) as database:
            states = {state for (state,) in database.execute("select state_type from flow_run")}
        assert states == {"COMPLETED", "CANCELLED"}
        told = list(chat.received)
        assert any("waits for approval" in subject for subject in chat.subjects)
        assert "flow-run" not in json.dumps(told)

        assert on_a_new_runner() == first
        assert chat.received == told
        assert box.ledger()["writes"] == 0

        assert on_a_new_runner("--set", "auto_approve=true")["recover"] == "recovered"
        assert (box.ledger()["merges"], box.ledger()["gpu_jobs_started"]) == (1, 0)
        files = [path for name in cached_folders() for path in (home / name).rglob("*")]
        kept = b"".join(path.read_bytes() for path in files if path.is_file())
        assert kept
        assert box.world.token.secret.encode() not in kept
        assert SECRET_PATH.encode() not in kept
