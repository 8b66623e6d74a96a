"""An open PR, and the commit that merging it would make."""

from dataclasses import dataclass
from functools import cached_property

import pygit2

from reingest.errors import Failure, TryLater
from reingest.git.history import Commit, History
from reingest.github.models import PullRequest
from reingest.merges.merge import Merge
from reingest.services import Services
from reingest.upstream.changelog.entries import changelog_id
from reingest.upstream.rules import Rules, detect_for_new_pr

_NOBODY = pygit2.Signature("reingest", "reingest@invalid", 0, 0)


@dataclass(frozen=True)
class TrialMerge:
    pull: PullRequest
    main: Commit
    head: Commit
    rules: Rules
    history: History
    merge: Merge
    """Only local. Where the PR conflicts, it is the branch squashed onto its fork point."""
    conflicts: bool
    from_fork: bool

    @property
    def base(self) -> Commit:
        return self.merge.commit.parents[0]

    @property
    def changes_the_changelog(self) -> bool:
        return changelog_id(self.base) != changelog_id(self.merge.commit)

    @cached_property
    def commits(self) -> list[Commit]:
        """The PR's commits, oldest first."""
        return self.history.commits_between(str(self.main.id), str(self.head.id))[::-1]


def make_trial_merge(services: Services, pull: PullRequest, main: Commit) -> TrialMerge:
    settings, history = services.settings, services.mirror.history
    rules = detect_for_new_pr(main, settings)
    head = services.mirror.fetch_commit(pull.head_sha)
    if head is None:
        raise TryLater(f"GitHub does not serve the head of PR {pull.number} yet")
    merged = _squash_onto(history, main, head)
    merge = Merge(merged or squash_of_branch(history, main, head), pull.number)
    from_fork = pull.head_repo.lower() != settings.repo.lower()
    return TrialMerge(pull, main, head, rules, history, merge, merged is None, from_fork)


def squash_of_branch(history: History, main: Commit, head: Commit) -> Commit:
    """Makes one commit of all that a branch has changed, on the point where it left `main`."""
    fork_point = history.repo.merge_base(main.id, head.id)
    if fork_point is None:
        raise Failure(f"commit {str(head.id)[:10]} shares no history with the base branch")
    return _commit(history, head.tree_id, fork_point)


def _squash_onto(history: History, main: Commit, head: Commit) -> Commit | None:
    index = history.repo.merge_commits(main.id, head.id)
    return None if index.conflicts else _commit(history, index.write_tree(history.repo), main.id)


def _commit(history: History, tree: pygit2.Oid, parent: pygit2.Oid) -> Commit:
    """Makes a local commit. Its signature is fixed, so that a repeat adds nothing to the cache."""
    made = history.repo.create_commit(None, _NOBODY, _NOBODY, "", tree, [parent])
    return history.commit(str(made))
