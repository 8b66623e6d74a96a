import pytest
from hypothesis import given
from hypothesis import strategies as st

from reingest.upstream.changelog.entries import PATHS
from reingest.upstream.changelog.scope import compare, pr_in_subject, read_scope
from tests.changelogs import changelog, commit_versions, entry, written

PR = 9
A, B, NEW = entry("a", 1, "First"), entry("b", 2, "Second"), entry("new", PR)
MERGES = {
    "appended": ([A, B, NEW], ["new"]),
    "inserted": ([A, NEW, B], ["new"]),
    "several": ([NEW, A, B, entry("more", PR)], ["new", "more"]),
    "with a placeholder": ([A, B, entry("new", "XXX")], ["new"]),
    "with another PR's link": ([A, B, entry("b", 2, "Third")], ["b"]),
    "repeated on purpose": ([A, B, B], ["b"]),
    "repeated as a recovery": ([A, B, entry("a", PR, "First")], ["a"]),
    "beside a change of spaces": ([A.replace(b"\n", b" \n"), B, NEW], ["new"]),
    "beside a link fix": ([entry("a", 5, "First"), B, NEW], ["new"]),
    "beside a new wording": ([entry("a", 1, "Better"), B, NEW], ["new"]),
    "beside a renamed key": ([entry("z", 1, "First"), B, NEW], ["new"]),
    "in place of another": ([A, NEW], ["new"]),
    "under a comment": ([A, B, b"# GB300\n" + NEW], ["new"]),
    "with another first key": ([A, B, b"- description: [x]\n  config-keys: [new]\n"], ["new"]),
    "only reordered": ([B, A], "nothing"),
    "only a link fix": ([entry("a", 5, "First"), B], "nothing"),
    "only a new wording": ([entry("a", 1, "Better"), B], "nothing"),
    "a revert": ([A], "nothing"),
    "an old entry claimed": ([A, entry("b", PR, "Second")], "ambiguous"),
    "replaced with no link": ([A, entry("new", "XXX")], "ambiguous"),
    "spliced into its neighbour": ([A, B + NEW.partition(b"new\n")[2]], "ambiguous"),
    "a conflict left in": ([A, B, b"=======\n" + NEW], "ambiguous"),
}


@pytest.mark.parametrize("history", [0, 200], ids=["short", "long"])
@pytest.mark.parametrize(("after", "expected"), MERGES.values(), ids=MERGES)
def test_tells_what_a_merge_added(after, expected, history):
    older = [entry(f"old-{number}", 100 + number) for number in range(history)]
    scope = compare(changelog(*older, A, B), changelog(*older, *after), PR)
    assert ([each.keys[0] for each in scope.entries] or scope.verdict) == expected


def test_old_damage_that_the_merge_left_alone_does_not_matter():
    before = changelog(A, b'- config-keys: ["b\n', B)
    assert compare(before, changelog(before, NEW), PR).entries[0].keys == ["new"]


def test_a_revert_names_what_it_removed():
    assert [each.keys for each in compare(changelog(A, B), A, PR).removed] == [["b"]]


@given(st.lists(written(), max_size=3), st.integers(0, 120), st.data())
def test_finds_entries_wherever_they_are_put(new, history, data):
    older = [entry(f"old-{number % 50}", 100 + number % 50) for number in range(history)]
    places = sorted(data.draw(st.integers(0, history)) for _ in new)
    after = list(older)
    for place, (_, text) in reversed(list(zip(places, new, strict=True))):
        after.insert(place, text)
    newline = data.draw(st.sampled_from([b"\n", b"\r\n"]))
    text = changelog(*after).replace(b"\n", newline)
    scope = compare(changelog(*older), text, PR)
    assert [each.fields for each in scope.entries] == [values for values, _ in new]
    assert not scope.removed
    for each in scope.entries:
        assert text.split(newline)[each.line - 1].strip() == each.text.split(b"\n")[0].strip()


def test_a_move_of_the_file_adds_nothing(tmp_path):
    commit_versions(tmp_path, A, path=PATHS[1])
    assert read_scope(commit_versions(tmp_path, A, path=PATHS[0])).verdict == "nothing"


@pytest.mark.parametrize(
    ("subject", "pr"),
    [
        ('Revert "Update (#7)" (#8)\n\nSee (#9)', 8),
        ("Merge pull request #7 from lab/x (#8)", 7),
        ("Update for #7", None),
        (f"Update (#{'7' * 5000})", None),
    ],
    ids=["squash", "merge", "none", "endless"],
)
def test_reads_the_pr_from_a_subject(tmp_path, subject, pr):
    assert pr_in_subject(commit_versions(tmp_path, A, subject=subject)) == pr
