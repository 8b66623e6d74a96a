import pygit2
import pytest

from reingest.merges.merge import Merge

AUTHOR = pygit2.Signature("Author", "author@example.com", 0, 0)


@pytest.fixture
def create_merge(tmp_path):
    repository = pygit2.init_repository(tmp_path, bare=True)
    tree_id = repository.TreeBuilder().write()

    def create_merge(message):
        commit_id = repository.create_commit(None, AUTHOR, AUTHOR, message, tree_id, [])
        return Merge.of(repository[commit_id])

    return create_merge


@pytest.mark.parametrize(
    ("message", "expected_reverted", "expected_uncertain"),
    [
        ("Revert GB300 llm-d changes #1 and #2 (#9)", [1, 2], []),
        ("Revert #1, #2, and #3 (#9)", [1, 2, 3], []),
        ("revert(amd): PRs #1 & #2 (#9)", [1, 2], []),
        ("Revert PR 1 and PR 2 (#9)", [1, 2], []),
        ("Revert FP4 & FP8 image bumps (#1, #2) (#9)", [1, 2], []),
        ('Revert "Add a config" (#1) (#9)', [1], []),
        ('Revert "Fix #2 in part (#1)" (#9)', [1], []),
        ("Revert two configs (#9)\n\nReverts org/repo2#1 and #3", [1, 3], []),
        ("Revert two configs (#9)\n\nThis reverts commits {0} and\n{1}.", [1, 2], []),
        ("Revert #1: it breaks #2 (#9)", [1], [2]),
        ("Revert #1, keep #2 (#9)", [1], [2]),
        ("Revert #1 to fix #2 (#9)", [1], [2]),
        ("Revert the logging added in #1 and #2 (#9)", [], [1, 2]),
        ("Revert to the old image (#1) (#9)", [], [1]),
        ("Revert the commit that broke #1 (#9)", [], [1]),
        ("Revert #1 and #2 partially (#9)", [], [1, 2]),
        ("Revert #1's logging (#9)", [], [1]),
        ("Revert #12 (#9)", [], []),
        ('Revert "Revert changes #1 and #2 (#3)" (#9)', [3], []),
        ('Revert "Recover PR #1 (#2)" (#9)', [2], []),
        ("Document how to revert #1 and #2 (#9)", [], []),
    ],
)
def test_reverts_parses_commit_message(
    create_merge, message, expected_reverted, expected_uncertain
):
    merges = [create_merge(f"Update a config (#{number})") for number in (1, 2, 3)]
    revert = create_merge(message.format(*(merge.sha for merge in merges)))
    assert [merge.pr for merge in merges if revert.reverts(merge)] == expected_reverted
    uncertain = [m.pr for m in merges if revert.may_revert(m) and not revert.reverts(m)]
    assert uncertain == expected_uncertain


@pytest.mark.parametrize(
    ("revert_sha", "expected_prs"),
    [("567dda399a", {5559, 5613}), ("1e53c97e0a", {1967, 1968}), ("7858f0c87c", {5853})],
)
def test_reverts_matches_real_history(inferencex_git, revert_sha, expected_prs):
    repository = pygit2.Repository(inferencex_git)
    revert = Merge.of(repository.revparse_single(revert_sha))
    merges = [Merge.of(repository.revparse_single(f"{revert_sha}~{n}")) for n in range(1, 100)]
    assert {merge.pr for merge in merges if revert.reverts(merge)} == expected_prs
