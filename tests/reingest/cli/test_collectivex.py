import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from blocks import collectivex as block
from tests.collectivex import CASES, FIRST_ID, MORI, measured

pytest_plugins = ["tests.collectivex"]


@pytest.mark.slow
def test_the_demo_reports_each_commits_fate(reingest):
    result = reingest("demo", "collectivex", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["outcome"]) == (0, "published")
    statuses = [commit["status"] for commit in report["commits"]]
    assert statuses == ["skipped", "stored", "stored", "invalid", "stored"]
    run_ids = [commit["run_id"] for commit in report["commits"]]
    assert run_ids == sorted(set(run_ids))
    assert [finding["id"] for finding in report["findings"]] == ["dirty-source"]
    assert report["ledger"]["cache_purges"] == ["collectivex"]


@pytest.mark.slow
def test_a_deletion_waits_in_a_script_and_asks_at_a_terminal(prefect_server, reingest, desk):
    desk.commit(CASES | measured(MORI))
    desk.run()
    delete = ["collectivex", "--delete-run", str(FIRST_ID)]
    script = reingest(*delete, "--json", env=desk.env)
    assert (script.returncode, json.loads(script.stdout)["outcome"]) == (4, "waiting")
    assert desk.stored() == [0]

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"y\n")
    command = [Path(sys.executable).with_name("reingest"), *delete]
    env = os.environ | desk.env | {"REINGEST_HOME": str(desk.home)}
    asked = subprocess.run(command, stdin=terminal, env=env, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert f"- run {FIRST_ID} (commit " in asked.stderr
    assert (asked.returncode, desk.stored()) == (0, [])

    restored = reingest("collectivex", *asked.stdout.split()[-2:], env=desk.env)
    assert (restored.stdout, desk.stored()) == ("published: 1 run restored, cache purged\n", [0])


@pytest.mark.slow
def test_setup_stores_the_secrets_without_showing_them(prefect_server, reingest):
    url = "postgresql://writer:hunter2@127.0.0.1/collectivex"
    result = reingest("setup", env={"GH_TOKEN": "x", "REINGEST_COLLECTIVEX_DATABASE_URL": url})
    assert "CollectiveX ingest: on" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr
    assert block.load().url == url


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ref", "main", "--backfill"], "--ref and --backfill do not go together"),
        (["--prune"], "--prune needs --backfill"),
        (["--delete-run", ""], "--delete-run needs a value"),
    ],
)
def test_bad_options_get_one_line(reingest, options, cause):
    result = reingest("collectivex", *options)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert cause in result.stderr
