import re
from datetime import UTC, datetime

import pytest

from reingest.errors import BadInput
from reingest.git.history import History, read_file
from reingest.sandbox.github.store import Store
from reingest.sandbox.replay import replay
from reingest.sandbox.server import Sandbox
from reingest.settings import Settings, settings_from
from reingest.upstream.fingerprint import SHIPPED_REVISIONS, compute_fingerprint, read_blob_ids
from reingest.upstream.verification import check_fingerprint
from tests.upstream_edits import MERGE_WORKFLOW, SWEEP_WORKFLOW

REUSE_SCRIPT = "inferencex-e2e/infx/workflows/reuse.py"
BASE_FILES = {SWEEP_WORKFLOW: "sweep", MERGE_WORKFLOW: "merge", REUSE_SCRIPT: "reuse"}
UPSTREAM_HEAD = "9a496f2990"


@pytest.mark.parametrize(
    ("edits", "expected_change"),
    [
        ({"inferencex-e2e/perf-changelog.yaml": "- entry"}, False),
        ({".github/workflows/lint.yml": "lint"}, False),
        ({REUSE_SCRIPT: "edited"}, True),
        ({REUSE_SCRIPT: None}, True),
        ({".github/workflows/recover-reused-ingest.yml": "added"}, True),
        ({SWEEP_WORKFLOW: "merge", MERGE_WORKFLOW: "sweep"}, True),
        ({REUSE_SCRIPT: None, "infx/workflows/reuse.py": "reuse"}, True),
    ],
)
def test_only_covered_files_change_the_fingerprint(tmp_path, edits, expected_change):
    store, timestamp = Store(tmp_path), datetime(2027, 1, 1, tzinfo=UTC)
    old_tree = store.edit(None, BASE_FILES)
    old, new = (
        compute_fingerprint(store.get(store.commit(tree, [], "c", "a", timestamp)), Settings())
        for tree in (old_tree, store.edit(old_tree, edits))
    )
    assert (old != new) == expected_change


def test_the_setting_rejects_a_commit_sha():
    with pytest.raises(BadInput, match="verified_upstream"):
        settings_from({}, {"REINGEST_VERIFIED_UPSTREAM": "a" * 40}, {})


@pytest.mark.parametrize(("fingerprint", "sha"), SHIPPED_REVISIONS.items())
def test_a_shipped_fingerprint_is_that_of_its_revision(inferencex_git, fingerprint, sha):
    commit = History.open(inferencex_git).commit(sha)
    assert compute_fingerprint(commit, Settings()) == fingerprint
    assert check_fingerprint(commit, Settings(verified_upstream=["0" * 16])) == []


def test_the_commit_that_introduced_trailers_is_unverified(inferencex_git):
    [finding] = check_fingerprint(History.open(inferencex_git).commit("bb99379a90"), Settings())
    assert [line.split()[0] for line in finding.evidence] == [MERGE_WORKFLOW, REUSE_SCRIPT]


def test_the_publishing_workflows_scripts_and_their_imports_are_covered(inferencex_git):
    commit = History.open(inferencex_git).commit(UPSTREAM_HEAD)
    covered_paths = read_blob_ids(commit, Settings()).keys()
    modules = set()
    for path in covered_paths - {SWEEP_WORKFLOW}:  # which also runs the scripts of GPU sweeps
        text = read_file(commit, path).decode()
        modules.update(re.findall(r"python3? -m (infx\.[\w.]+)", text))
        if "/infx/workflows/" in path:
            for package, names in re.findall(r"(?m)^from (infx\S*|\.\w*) import (.*)", text):
                package = re.sub(r"^\.", "infx.workflows.", package).rstrip(".")
                modules.update([package, *(f"{package}.{name}" for name in names.split(", "))])
    paths = {f"inferencex-e2e/{module.replace('.', '/')}.py" for module in modules}
    existing_paths = {path for path in paths if read_file(commit, path) is not None}
    assert REUSE_SCRIPT in existing_paths
    assert existing_paths <= covered_paths


def test_the_sandbox_verifies_the_tree_that_it_replays(inferencex_git):
    with Sandbox.open(replay(inferencex_git, "1e9795252e")) as box:
        main = box.world.store.get(box.world.store.main)
        assert check_fingerprint(main, Settings()) != []
        assert check_fingerprint(main, settings_from({}, box.env, {})) == []
