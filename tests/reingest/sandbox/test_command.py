"""`reingest sandbox`, and the real gh against it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest


def test_it_prints_one_line_serves_and_cleans_up_when_stopped(tmp_path):
    command = [Path(sys.executable).with_name("reingest"), "sandbox", "on-call", "--latency", "50"]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as server:
        try:
            line = json.loads(server.stdout.readline())
            reply = httpx.get(f"{line['env']['REINGEST_API_URL']}/rate_limit", trust_env=False)
            ledger = httpx.get(line["ledger_url"], trust_env=False).json()
        finally:
            server.terminate()
        assert (server.stdout.read(), server.wait()) == (b"", 0)
    assert reply.elapsed.total_seconds() >= 0.05
    assert ledger["api_requests"] == 1
    assert len(line["incidents"]) == 3
    assert line["env"]["REINGEST_PATIENCE"] == "0.01"
    assert list(tmp_path.iterdir()) == []


def test_an_unknown_scenario_gets_one_line_with_the_choices(reingest):
    result = reingest("sandbox", "forgot")
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1
    assert "forgot-reuse" in result.stderr


@pytest.mark.skipif(shutil.which("gh") is None, reason="gh is not on PATH")
def test_gh_pages_downloads_and_writes(visit, tmp_path):
    at = visit()
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "GH_HOST": "github.localhost",  # makes gh speak plain HTTP, which it sends to the proxy
        "HTTP_PROXY": at.root,
        "GH_TOKEN": at.env["GH_TOKEN"],
        "GH_NO_UPDATE_NOTIFIER": "1",
        "GH_TELEMETRY": "0",
        "DO_NOT_TRACK": "1",
    }

    def gh_api(path, *options):
        command = ["gh", "api", f"repos/{at.env['REINGEST_REPO']}/{path}", *options]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout

    source, pr = at.world.incident.source, at.world.incident.pr
    names = gh_api(
        f"actions/runs/{source.id}/artifacts?per_page=5", "--paginate", "-q.artifacts[].name"
    )
    assert len(names.split()) == len(source.artifacts)
    assert "names no sweep" in gh_api(f"actions/jobs/{at.world.incident.target.jobs[0].id}/logs")
    assert gh_api(f"issues/{pr.number}/comments", "-fbody=Hello", "-q.user.login") == "on-call\n"
