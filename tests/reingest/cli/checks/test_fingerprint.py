import json

import pytest
from click.testing import CliRunner

from reingest.cli.checks.fingerprint import fingerprint
from reingest.errors import BadInput


@pytest.fixture
def run_command(tmp_path):
    def run_command(box, *options):
        arguments = ["--git", str(box.world.store.path), *options]
        env = box.env | {"REINGEST_HOME": str(tmp_path / "cli")}
        return CliRunner().invoke(fingerprint, arguments, env=env, catch_exceptions=False).stdout

    return run_command


def test_the_output_says_whether_the_revision_is_verified(desk_for, run_command):
    box = desk_for("upstream-changed").box
    store, path = box.world.store, ".github/workflows/merge-ingest.yml"
    document = json.loads(run_command(box, "--json"))
    assert (document["commit"], document["verified"]) == (store.main, False)
    assert document["files"][path] == str(store.entry(store.main, path).id)
    digest = document["fingerprint"]
    assert run_command(box) == f"{digest} unverified\n"
    assert run_command(box, "--set", f"verified_upstream={digest}") == f"{digest} verified\n"
    assert run_command(box, "--ref", "main^").split()[1] == "verified"


def test_another_repository_is_rejected(desk_for, run_command):
    box = desk_for("upstream-changed").box
    store = box.world.store
    sha = store.commit(store.edit(None, {"README.md": ""}), [], "Other", "a", box.world.now)
    with pytest.raises(BadInput, match="none of InferenceX's workflows"):
        run_command(box, "--ref", sha)
