"""Branches and PRs of the app. Merging a longer purge list starts the workflow that applies it."""

import re
from dataclasses import dataclass, field

from reingest.sandbox.github.model import Account, PullRequest
from reingest.sandbox.timeline import Timeline
from reingest.sandbox.upstream.app_code import AppCode
from reingest.sandbox.upstream.dashboard import Dashboard

OVERRIDES_FILE = "packages/db/src/etl/run-overrides.ts"
SECONDS_TO_APPLY = 120


@dataclass
class AppBranch:
    tip: str
    overrides: bytes  # the only file that can be changed
    messages: list[str] = field(default_factory=list)  # of its commits


class AppPulls:
    def __init__(self, timeline: Timeline, code: AppCode, dashboard: Dashboard) -> None:
        self._timeline, self._code, self._dashboard = timeline, code, dashboard
        self.branches: dict[str, AppBranch] = {}
        self.pulls: dict[int, PullRequest] = {}
        self.applies_purges = True  # False is a broken workflow

    def open(self, branch: str, title: str, body: str | None, author: Account) -> PullRequest:
        number, tip, now = 1201 + len(self.pulls), self.branches[branch].tip, self._timeline.now
        self.pulls[number] = PullRequest(number, title, body, author, branch, tip, now, now)
        return self.pulls[number]

    def close(self, pr: PullRequest) -> None:
        pr.closed_at = pr.updated_at = self._timeline.now

    def merge(self, pr: PullRequest, by: Account) -> str:
        """Lists the branch's purged runs at once, and deletes their rows a little later."""
        text = self.branches[pr.branch].overrides.decode()
        listed = text.partition("export const PURGED_RUNS")[2]
        code = re.sub("//.*", "", listed).partition("])")[0]
        self._dashboard.overrides.purged_runs.update(map(int, re.findall(r"\d+", code)))
        if OVERRIDES_FILE in self._code.edits:
            self._code.edits[OVERRIDES_FILE] = text
        self.close(pr)
        pr.merge_sha, pr.merged_by = self._code.commit(pr.title, self._timeline.now).sha, by
        if self.applies_purges:
            self._timeline.after(SECONDS_TO_APPLY, self.apply)
        return pr.merge_sha

    def apply(self) -> None:
        if self._code.head.migrations - self._dashboard.applied_migrations:
            return
        self._dashboard.keep_stale_copy()
        self._dashboard.apply_overrides()
