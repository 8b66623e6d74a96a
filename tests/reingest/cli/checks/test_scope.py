import json

import pytest

from tests.changelogs import PULL, changelog, commit_versions, entry

BEFORE = entry("a")
AFTER = changelog(BEFORE, entry("b", 9, "恢复 отчёт", more="  evals-only: true\n"))


def check(reingest, clone, *merges):
    done = reingest("check", "scope", "--git", clone, "--json", *merges)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_prints_the_entries_as_they_are_in_the_changelog(reingest, tmp_path, encoding, newline):
    saved = AFTER.decode().replace("\n", newline).encode(encoding)
    merge = commit_versions(tmp_path, BEFORE, saved)
    (found,) = check(reingest, tmp_path, "HEAD")
    assert (found["merge"], found["verdict"]) == (str(merge.id), "entries")
    assert found["entries"] == [
        {
            "config-keys": ["b"],
            "evals-only": True,
            "description": ["恢复 отчёт"],
            "pr-link": f"{PULL}9",
        }
    ]


def test_utf_16_is_named_as_the_cause(reingest, tmp_path):
    commit_versions(tmp_path, BEFORE, AFTER.decode().encode("utf-16"))
    said = reingest("check", "scope", "--git", tmp_path, "HEAD").stdout
    assert "ambiguous: the changelog entry at line 1 is not UTF-8" in said


def test_an_unknown_commit_is_bad_input(reingest, tmp_path):
    commit_versions(tmp_path, BEFORE)
    done = reingest("check", "scope", "--git", tmp_path, "HEAD", "abc1234")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: abc1234 names no commit")


def test_agrees_with_the_real_history(reingest, inferencex_git, reference_data):
    cases = json.loads((reference_data / "history" / "scope.json").read_bytes())
    found = check(reingest, inferencex_git, *(case["merge"] for case in cases))
    assert [each["verdict"] for each in found] == [case["verdict"] for case in cases]
    for each, case in zip(found, cases, strict=True):
        if case["verdict"] != "ambiguous":
            assert [added["config-keys"] for added in each["entries"]] == case["config_keys"]
