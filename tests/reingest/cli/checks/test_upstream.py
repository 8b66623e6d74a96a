"""`reingest check upstream`. The tests with a clone take one to three minutes each."""

import json
import subprocess
import sys
from pathlib import Path

import pygit2
import pytest

from reingest.sandbox.clock import START
from reingest.sandbox.github.store import Store

WITH_TRAILERS, WITH_COMMENT_PINS = "9a496f2990", "bb99379a90^"
MERGE_WORKFLOW = ".github/workflows/merge-ingest.yml"
SWEEP_WORKFLOW = ".github/workflows/run-sweep.yml"
REUSE_SCRIPT = "inferencex-e2e/infx/workflows/reuse.py"
WITHOUT_TRAILERS = """
from reingest.cli.main import main
from reingest.upstream.pin_mechanisms import MergePin
MergePin.format_trailers = lambda pin: ""
main()
"""


def check_upstream(clone, *options, program="from reingest.cli.main import main; main()"):
    """Return the exit code and the JSON report."""
    command = [sys.executable, "-c", program, "check", "upstream", "--git", clone, "--json"]
    result = subprocess.run([*command, *options], capture_output=True, text=True)
    return result.returncode, json.loads(result.stdout)


def get_failure_details(report):
    return {case["name"]: case["detail"] for case in report["cases"] if case["outcome"] != "passed"}


def list_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*")}


def commit_files(store, parents, files):
    tree = store.edit(parents[0] if parents else None, files)
    store.point("refs/heads/main", store.commit(tree, parents, "Change files", "author", START))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "HEAD has no .github/workflows/merge-ingest.yml"),
        (["--ref", "absent"], "absent names no commit"),
        (["--case", "absent"], "there is no case absent; use gate-forecast, rerun-app"),
    ],
)
def test_invalid_input_exits_with_2(tmp_path, options, message):
    commit_files(Store(tmp_path), [], {SWEEP_WORKFLOW: "on: push"})
    exit_code, report = check_upstream(tmp_path, *options)
    assert exit_code == 2
    assert message in report["error"]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("ref", [WITH_TRAILERS, WITH_COMMENT_PINS])
def test_verified_revision_passes_without_writes_to_clone(inferencex_git, ref):
    modification_times = list_modification_times(inferencex_git)
    exit_code, report = check_upstream(inferencex_git, "--ref", ref)
    assert get_failure_details(report) == {}
    assert (exit_code, report["outcome"], len(report["cases"])) == (0, "passed", 17)
    assert list_modification_times(inferencex_git) == modification_times


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "old_name", "new_name", "case_name", "expected_detail"),
    [
        (REUSE_SCRIPT, "Reuse-Run-Attempt", "Reuse-Attempt", "recovery-pr", "Reuse-Attempt"),
        (MERGE_WORKFLOW, '"source-run-attempt":', '"attempt":', "rerun-app", "'attempt': '1'"),
        (MERGE_WORKFLOW, "Require sweep reuse", "Require a pin", "rerun-app", "Require sweep"),
        (SWEEP_WORKFLOW, "'agentx-fast'", "'agentx-quick'", "gate-forecast", "agentx-"),
    ],
    ids=["trailer", "payload-key", "step", "label"],
)
def test_rename_upstream_fails(
    inferencex_git, tmp_path, path, old_name, new_name, case_name, expected_detail
):
    store = Store(tmp_path)
    upstream = pygit2.Repository(inferencex_git)
    store.borrow(Path(upstream.path) / "objects")
    sha = store.resolve(WITH_TRAILERS)
    source = store.read(sha, path).decode()
    assert old_name in source
    commit_files(store, [sha], {path: source.replace(old_name, new_name)})
    exit_code, report = check_upstream(tmp_path, "--case", case_name)
    assert (exit_code, report["outcome"]) == (1, "failed")
    assert expected_detail in " ".join(get_failure_details(report).values())


@pytest.mark.slow
def test_recovery_pr_without_trailers_fails(inferencex_git):
    options = ("--ref", WITH_TRAILERS, "--case", "recovery-pr")
    exit_code, report = check_upstream(inferencex_git, *options, program=WITHOUT_TRAILERS)
    assert exit_code == 1
    assert "carries no reuse pin" in get_failure_details(report)["recovery-pr"]
