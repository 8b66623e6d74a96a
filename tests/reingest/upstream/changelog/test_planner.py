import pytest

from reingest.upstream.changelog.planner import check_changelog
from tests.sweeps import commit_files, config, item


def entry(key="a", more="", link="XXX"):
    return f"- config-keys:\n    - {key}\n{more}  description:\n    - Why\n  pr-link: {link}\n"


OLD = entry("old", link="one") + "\n" + entry("older", link="two")
APPEND_ONLY = "  append-only: true\n"
VIDEOS = "  scenario-type: [video-generation]\n"


@pytest.fixture
def check(tmp_path):
    film = {"scenarios": {"video-generation": [{"set": "short"}]}}
    masters = {"a": config(item(4)), "broken": config(item(4), image=None), "film": film}
    tree = {"configs/amd-master.yaml": masters, "perf-changelog.yaml": OLD.encode()}

    def judge(after, *labels):
        head = commit_files(tmp_path, tree | {"perf-changelog.yaml": after.encode()})
        return str(check_changelog(commit_files(tmp_path, tree), head, head, frozenset(labels)))

    return judge


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (OLD + entry(), "success"),
        (entry() + "\n" + OLD, "success"),
        (OLD + entry(more="  append-only: false\n"), "success"),
        (OLD.replace("two", "three") + entry(), "failure: it lacks or edits 1 line"),
        (OLD + "\n\n", "failure: the added lines are not a list of entries"),
        (OLD + "- [\n", "failure: what it adds to the changelog"),
        (OLD + entry("b"), "failure: b names no config"),
        (OLD + entry("b", "  evals-only: true\n"), "failure: b names no config"),
        (OLD + entry("broken"), "failure: config broken"),
        (OLD + entry().replace("    - Why\n", ""), "failure: an entry's description"),
        (OLD + entry(link=""), "failure: an entry has no pr-link"),
        (OLD + entry(more="  scenario-type: 3\n"), "failure: an entry's scenario-type"),
        (OLD + entry(more=APPEND_ONLY) + entry(), "failure: only some"),
        (OLD + entry(more=APPEND_ONLY), "unknown: only upstream's planner can judge append-only"),
        (OLD + entry("film", VIDEOS), "success"),
        (OLD + entry("film"), "failure: film makes videos"),
        (OLD + entry("film", VIDEOS + APPEND_ONLY), "failure: an entry for videos"),
        (OLD + entry("gone", "  retired: true\n"), "unknown"),
        (OLD + entry(more="  novelty: 1\n"), "unknown: only upstream's planner can judge novelty"),
    ],
)
def test_judges_the_added_lines(check, after, expected):
    assert check(after).startswith(expected)


def test_an_eval_label_is_refused_beside_an_entry_without_evals(check):
    result = check(OLD + entry(more=APPEND_ONLY), "all-evals")
    assert result == "failure: append-only cannot be combined with all-evals"
