"""The recovery branch. It is judged by what it holds, so that any machine can carry on with it."""

import re
from dataclasses import dataclass
from functools import cached_property

import pygit2
from pygit2.enums import FileMode

from reingest.findings import Finding
from reingest.findings.recovery import BRANCH_CHANGED
from reingest.findings.sources import SOURCE_NOT_LISTED
from reingest.git.drafts import Drafts
from reingest.git.history import Commit, History, read_file
from reingest.github.pulls import MOST_COMMITS_LISTED
from reingest.recovery.safety import message_skips_nothing
from reingest.services import Services
from reingest.upstream.changelog.append import file_with_copies
from reingest.upstream.changelog.entries import FileEntry, changelog_id
from reingest.upstream.rules import detect

_APPEND = "fix: repeat the changelog entries of PR"
_CARRY = "chore: carry the swept commit of PR"
_NO_REPLY = "users.noreply.github.com"


@dataclass(frozen=True)
class Branch:
    history: History
    main: Commit
    tip: Commit
    entries: tuple[FileEntry, ...]
    link: str

    @cached_property
    def base(self) -> Commit:
        """The commit of main that the branch was last brought up to."""
        shared = self.history.repo.merge_base(self.main.id, self.tip.id)
        return self.history.commit(str(shared)) if shared else self.main

    @property
    def is_empty(self) -> bool:
        return self.tip.tree_id == self.base.tree_id

    def is_behind(self, catch_up: bool) -> bool:
        """Whether it lacks an entry of main's or, with `catch_up`, any commit of main's."""
        lacks_entry = changelog_id(self.base) != changelog_id(self.main)
        return lacks_entry or (catch_up and self.base.id != self.main.id)

    def only_appends(self) -> list[Finding]:
        """S8 and S16: the branch changes nothing, or adds our entries and touches no other file."""
        deltas = list(self.base.tree.diff_to_tree(self.tip.tree).deltas)
        changed = [delta.new_file.path for delta in deltas]
        if not changed:
            return []
        path, expected = file_with_copies(self.base, self.entries, self.link)
        keeps_mode = deltas[0].new_file.mode == (deltas[0].old_file.mode or FileMode.BLOB)
        if changed == [path] and keeps_mode and read_file(self.tip, path) == expected:
            return []
        message = "Someone has pushed other changes to the recovery branch."
        return [BRANCH_CHANGED(message, changed[:20])]

    def has_carrier_on_top(self, carried: Commit) -> bool:
        """S12: the source's commit has to stay in the PR's list."""
        return self.tip.parent_ids[1:] == [carried.id]

    def is_listed_in_full(self) -> list[Finding]:
        """S12: each catch-up with main adds commits, and GitHub cuts a PR's list short."""
        listed = len(self.history.commits_between(str(self.main.id), str(self.tip.id)))
        if listed <= MOST_COMMITS_LISTED:
            return []
        message = f"The recovery PR has grown to {listed} commits, so upstream may miss the source."
        return [SOURCE_NOT_LISTED(message)]


def pusher_of(commit: Commit) -> str | None:
    """The operator whose recovery made this head, on whichever machine. None for any other."""
    return pusher_named(commit.committer.email, commit.message)


def pusher_named(committer_email: str, message: str) -> str | None:
    login = re.fullmatch(rf"\d+\+(.+)@{_NO_REPLY}", committer_email)
    return login[1] if login and message.startswith((_APPEND, _CARRY)) else None


def drafts_of(services: Services) -> Drafts:
    user, now = services.github.user, int(services.pace.now().timestamp())
    email = f"{user.id}+{user.login}@{_NO_REPLY}"
    name = user.name.translate(str.maketrans("", "", "<>\n")).strip(" .,;:\"'") or user.login
    return Drafts(services.mirror.history, pygit2.Signature(name, email, now, 0))


def find_commit_to_carry(services: Services, main: Commit, tested: Commit | None) -> Commit | None:
    """Return `tested` if upstream at `main` requires it among the recovery PR's commits.

    Elsewhere a carrier would suppress upstream's warning about a run from another PR.
    """
    if tested is None or not detect(main, services.settings).needs_carrier:
        return None
    return None if services.mirror.history.contains(str(main.id), str(tested.id)) else tested


def empty_commit(drafts: Drafts, main: Commit, original: int) -> Commit:
    """Gets us a PR number for `pr-link` while the diff cannot start a sweep."""
    message = message_skips_nothing(f"chore: start the recovery of PR {original}\n")
    return drafts.commit(message, main.tree_id, [main])


def changelog_commits(
    drafts: Drafts, branch: Branch, carried: Commit | None, original: int
) -> Commit:
    """Today's main plus our entries, under any carrier. Both descend from the tip: no force."""
    main, contains = branch.main, branch.history.contains
    tree = drafts.tree_with(main, *file_with_copies(main, branch.entries, branch.link))
    parents = [branch.tip] if contains(str(branch.tip.id), str(main.id)) else [branch.tip, main]
    message = message_skips_nothing(f"{_APPEND} {original}\n")
    appended = drafts.commit(message, tree, parents)
    if carried is None:
        return appended
    message = message_skips_nothing(f"{_CARRY} {original}\n")
    return drafts.commit(message, tree, [appended, carried])
