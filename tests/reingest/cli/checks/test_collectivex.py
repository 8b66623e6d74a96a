import json

import pytest

from reingest.sandbox.stories.collectivex import cases_file, ep_case, measure, path_of

MORI = ep_case("mi300x", "mori")


@pytest.fixture
def results(tmp_path):
    (tmp_path / "mi300x").mkdir()
    (tmp_path / "cases.json").write_text(json.dumps(cases_file(MORI)))
    (tmp_path / path_of(MORI)).write_text(json.dumps(measure(MORI)))
    (tmp_path / "README.md").write_text("Not a result.\n")
    return tmp_path


def test_a_sound_folder_gives_its_summary(reingest, results):
    result = reingest("check", "collectivex", results, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"], report["findings"]) == (0, "ok", [])
    assert report["summary"]["terminal_points"] == 4
    assert "1 of 1 case measured on mi300x" in reingest("check", "collectivex", results).stdout


def test_a_folder_without_results_is_valid_but_would_be_skipped(reingest, results):
    (results / path_of(MORI)).unlink()
    (results / "archived-cases.json").write_text(json.dumps(cases_file(MORI)))
    result = reingest("check", "collectivex", results)
    assert (result.returncode, "would be skipped" in result.stdout) == (0, True)


def test_files_are_judged_as_git_would_commit_them(reingest, results):
    (results / "mi300x/link.json").symlink_to(results / path_of(MORI))
    (results / "mi300x/loop").symlink_to(results)
    (results / "\x1b[2J.json").write_text(json.dumps(measure(MORI)))
    result = reingest("check", "collectivex", results, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"], report["summary"]) == (3, "stop", None)
    ids = [finding["id"] for finding in report["findings"]]
    assert ids == ["misplaced-file", "not-json"]
    assert "\x1b" not in reingest("check", "collectivex", results).stdout
