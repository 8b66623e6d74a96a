"""The benchmark repository: its people, branches and pull requests, and the events they raise."""

import re
from collections.abc import Callable
from functools import cache
from itertools import count

from reingest.sandbox.github.issues import Issue
from reingest.sandbox.github.model import (
    BOT,
    MAIN,
    OWNER,
    Account,
    Comment,
    Event,
    PullRequest,
    Refusal,
    Review,
    Rules,
    Token,
    invalid,
)
from reingest.sandbox.github.statuses import PostedStatus
from reingest.sandbox.github.store import Store
from reingest.sandbox.timeline import Timeline

COMMITS_LISTED = 250
COMMENT_CHARACTERS = 65_536
SKIP_CI = re.compile(
    r"\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true$", re.I | re.M
)


class Hub:
    def __init__(self, store: Store, timeline: Timeline, emit: Callable[[Event], None]) -> None:
        self.store, self.timeline, self.emit = store, timeline, emit
        self.accounts = {BOT: Account(BOT)}
        self.tokens: dict[str, Token] = {}
        self.rules = Rules()
        self.old_names: dict[str, str] = {}  # each with the name that its repository has now
        self.pulls: dict[int, PullRequest] = {}
        self.comments: dict[int, Comment] = {}
        self.statuses: dict[str, dict[str, str]] = {}  # by commit and context
        self.posted_statuses: dict[tuple[str, str], list[PostedStatus]] = {}  # likewise
        self.issues: dict[int, Issue] = {}
        self.has_issues = True
        self.next_number = 2380
        self._ids = count(4_000_000_001)
        self._merged_by_commit: dict[str, PullRequest] = {}
        self._between = cache(store.between)

    def account(self, login: str) -> Account:
        """Anyone not introduced is a stranger."""
        return self.accounts.setdefault(login, Account(login))

    def base_of(self, pr: PullRequest) -> str:
        return pr.closed_on or self.store.main

    def commits_of(self, pr: PullRequest) -> list[str]:
        return self._between(self.base_of(pr), pr.head)

    def listed_commits(self, pr: PullRequest) -> list[str]:
        return self.commits_of(pr)[:COMMITS_LISTED]

    def pulls_with(self, sha: str) -> list[PullRequest]:
        if pr := self._merged_by_commit.get(sha):
            return [pr] if pr.indexed_at and pr.indexed_at <= self.timeline.now else []
        if self.store.contains(self.store.main, sha):
            return []
        alive = (pr for pr in self.pulls.values() if pr.is_open or pr.merge_sha)
        return [pr for pr in alive if sha in self.commits_of(pr)]

    def open_on(self, branch: str) -> PullRequest | None:
        named = (pr for pr in self.pulls.values() if pr.branch == branch and pr.owner == OWNER)
        return next((pr for pr in named if pr.is_open), None)

    def test_merge(self, pr: PullRequest) -> str | None:
        return self.store.merged_tree(self.store.main, pr.head)

    def push(self, branch: str, sha: str, by: str) -> None:
        before = self.store.branch(branch)
        self.store.point(f"refs/heads/{branch}", sha)
        self.branch_moved(branch, before, by)

    def branch_moved(self, branch: str, before: str | None, by: str) -> None:
        sha = self.store.branch(branch)
        if branch == MAIN:
            if sha and before and not self._skips_ci(sha):
                self.emit(Event("push", by, sha, before=before))
        elif pr := self.open_on(branch):
            if sha is None:
                self.close(pr)
            elif sha != pr.head:
                self._set_head(pr, sha)
                self._changed(pr, "synchronize", by)

    def open(
        self, branch: str, title: str, body: str | None, by: str, draft: bool = False
    ) -> PullRequest:
        head = self.store.branch(branch)
        if head is None:
            raise invalid("The head branch does not exist")
        if self.open_on(branch):
            raise invalid(f"A pull request already exists for {OWNER}:{branch}.")
        if self.store.contains(self.store.main, head):
            raise invalid(f"No commits between {MAIN} and {branch}")
        pr = self.enter(branch, head, title, by)
        pr.body, pr.draft = body, draft
        self._changed(pr, "opened", by)
        return pr

    def enter(self, branch: str, head: str, title: str, by: str) -> PullRequest:
        """Number a pull request, with no check and no event."""
        now = self.timeline.now
        pr = PullRequest(self.next_number, title, None, self.account(by), branch, head, now, now)
        self.next_number += 1
        self.pulls[pr.number] = pr
        self._set_head(pr, head)
        return pr

    def open_issue(self, title: str, body: str | None, by: str) -> Issue:
        now = self.timeline.now
        issue = Issue(self.next_number, title, body, self.account(by), now, now)
        self.next_number += 1
        self.issues[issue.number] = issue
        return issue

    def close(self, pr: PullRequest) -> None:
        if pr.is_open:
            pr.closed_at = pr.updated_at = self.timeline.now
            pr.closed_on = self.store.main

    def reopen(self, pr: PullRequest, by: str) -> None:
        if pr.is_open:
            return
        head = self.store.branch(pr.branch)
        if pr.merge_sha or head is None or self.open_on(pr.branch):
            raise invalid("state cannot be changed")
        pr.closed_at = pr.closed_on = None
        self._set_head(pr, head)
        self._changed(pr, "reopened", by)

    def mark_ready(self, pr: PullRequest, by: str) -> None:
        pr.draft = False
        self._changed(pr, "ready_for_review", by)

    def label(self, pr: PullRequest, name: str, by: str) -> None:
        if name not in pr.labels:
            pr.labels.append(name)
            self._changed(pr, "labeled", by, name)

    def unlabel(self, pr: PullRequest, name: str, by: str) -> None:
        if name not in pr.labels:
            raise Refusal(404, "Label does not exist")
        pr.labels.remove(name)
        self._changed(pr, "unlabeled", by, name)

    def comment(self, pr: PullRequest, body: str, by: str) -> Comment:
        now = self.timeline.now
        comment = Comment(next(self._ids), pr.number, self.account(by), "", now, now)
        self.edit_comment(comment, body, by)
        pr.comments.append(comment)
        self.comments[comment.id] = comment
        return comment

    def edit_comment(self, comment: Comment, body: str, by: str) -> None:
        if not body.strip() or len(body) > COMMENT_CHARACTERS:
            raise invalid(f"Body must have 1 to {COMMENT_CHARACTERS} characters")
        pr = self.pulls[comment.pr]
        comment.body = body
        comment.updated_at = pr.updated_at = self.timeline.now
        if by != BOT:
            self.emit(Event("issue_comment", by, self.store.main, pr=pr, comment=comment))

    def delete_comment(self, comment: Comment) -> None:
        self.pulls[comment.pr].comments.remove(self.comments.pop(comment.id))

    def review(self, pr: PullRequest, state: str, by: str) -> None:
        pr.updated_at = self.timeline.now
        pr.reviews.append(Review(next(self._ids), self.account(by), state, pr.head, pr.updated_at))
        pr.requested_reviewers = [login for login in pr.requested_reviewers if login != by]
        pr.requested_teams = []

    def squash(self, pr: PullRequest, title: str | None, body: str | None) -> str:
        """The commit that merging would add. By default it repeats every commit's message."""
        tree = self.test_merge(pr)
        if tree is None:
            raise Refusal(405, "Pull Request has merge conflicts")
        if body is None:
            body = "\n\n".join(f"* {self.store.get(c).message}" for c in self.commits_of(pr))
        message = f"{title or f'{pr.title} (#{pr.number})'}\n\n{body}".strip() + "\n"
        author, now = pr.author.login, self.timeline.now
        return self.store.commit(tree, [self.store.main], message, author, now)

    def record_merge(self, pr: PullRequest, sha: str, by: str, lag: float = 0) -> None:
        self.close(pr)
        pr.merge_sha, pr.merged_by = sha, self.account(by)
        pr.indexed_at = self.timeline.later(lag)
        self._merged_by_commit[sha] = pr

    def _set_head(self, pr: PullRequest, sha: str) -> None:
        pr.head = sha
        self.store.point(f"refs/pull/{pr.number}/head", sha)

    def _changed(self, pr: PullRequest, action: str, by: str, label: str = "") -> None:
        pr.updated_at = self.timeline.now
        if label:
            pr.label_events.append((action, label, by, pr.updated_at))
        runnable = pr.is_open and pr.owner == OWNER and not self._skips_ci(pr.head)
        if runnable and self.test_merge(pr):
            self.emit(Event("pull_request", by, pr.head, action, pr=pr, label=label))

    def _skips_ci(self, sha: str) -> bool:
        return bool(SKIP_CI.search(self.store.get(sha).message))
