import json

import pytest

from tests.reingest.drift.layouts import LAUNCHER, ROOT, SCRIPT, SINGLE
from tests.reingest.drift.story import Story


@pytest.fixture
def check(reingest, tmp_path):
    def run(edit, *options):
        story = Story(tmp_path / "clone", ROOT, SINGLE).edit(edit)
        commits = ["--base", story.main, "--source", story.source, "--head", story.head]
        return reingest("check", "drift", "--git", tmp_path / "clone", *commits, *options, SINGLE)

    return run


@pytest.mark.parametrize(
    ("edit", "verdict", "code", "findings"),
    [
        ({"README.md": "Hi"}, "same", 0, []),
        ({SCRIPT: ("256", "512")}, "changed", 3, ["drift-changed"]),
        ({LAUNCHER: ("batch", "debug")}, "unknown", 3, ["drift-unknown"]),
    ],
)
def test_json_and_exit_code(check, edit, verdict, code, findings):
    result = check(edit, "--json")
    document = json.loads(result.stdout)
    assert (document["verdict"], result.returncode) == (verdict, code)
    assert [finding["id"] for finding in document["findings"]] == findings


def test_the_terminal_shows_the_hunk(check):
    output = check({SCRIPT: ("256", "512")}).stdout
    assert output.startswith("changed: ")
    assert "+--max-num-seqs 512" in output


def test_scenario_type(check):
    assert check({SCRIPT: ("256", "512")}, "--scenario-type", "agentic-coding").returncode == 0


def test_a_missing_commit_is_one_line(check):
    result = check({}, "--source", "nowhere")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("error: nowhere names no commit")
