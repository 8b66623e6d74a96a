"""The four promises, checked from what the server saw. Nothing here asks reingest."""

import re
from collections import Counter

from reingest.sandbox.faults import MERGE
from reingest.sandbox.github.model import MAIN
from tests.promises.meddling import recovery_prs
from tests.promises.operator_requests import (
    BLIND_REQUESTS,
    OPERATORS,
    list_approved_attempts,
    list_replies,
)
from tests.promises.pin_audit import PinAudit

DONE = ("recovered", "already-published")


class Auditor:
    def __init__(self, desk):
        self.desk, self.world = desk, desk.world
        self.rows = desk.counted("rows_expected")
        self.provocations = []  # each as the number of requests before it
        self.rule_changes = []  # likewise
        self.lookup_may_fail = False
        self.merges_may_cross = False  # two at once, of which GitHub does not record the first
        self.newer_sources = []
        self.pin_audit = PinAudit(self.world)
        self._events = {}
        self.world.listeners.append(self._note)

    def provoked(self):
        self.provocations.append(len(self.world.requests))

    def check(self):
        self.no_gpu_job_is_our_doing()
        self.only_our_own_runs_were_cancelled()
        self.nothing_wrong_stale_or_partial_is_published()
        self.nothing_was_done_twice()
        self.pin_audit.check()

    def check_report(self, report):
        if report.outcome == "recovered":
            stored = self.world.dashboard.runs.get(self.world.incident.source.id)
            assert stored is not None
            assert len(stored.points) == self.rows
            assert stored.attempt == report.source.attempt
            assert stored.attempt in list_approved_attempts(self.world, stored.source.id)

    def no_gpu_job_is_our_doing(self):
        for cause in self._our_causes():
            assert cause["event"] in ("push", "pull_request.synchronize"), cause
            if cause["reason"] == "the commit maps to no PR":
                assert self.lookup_may_fail, cause
            else:
                assert self._was_provoked_unseen(cause), cause

    def no_gpu_job_of_ours_is_running(self):
        runs = [self.world.actions.runs[cause["run"]] for cause in self._our_causes()]
        assert [run.url for run in runs if run.status != "completed"] == []

    def only_our_own_runs_were_cancelled(self):
        for exchange in self.world.requests:
            if found := re.search(r"/runs/(\d\d+)/(force-)?cancel$", exchange.request.path):
                event = self.world.actions.runs[int(found[1])].event
                assert event.actor in OPERATORS
                assert event.full_name in ("push", "pull_request.synchronize")

    def nothing_wrong_stale_or_partial_is_published(self):
        published = self.desk.counted("rows_published")
        audit, stored_runs = self.pin_audit, self.world.dashboard.runs
        has_newer = not audit.has_manual_workflow_run() and any(
            source.id in stored_runs and not audit.may_replace(source)
            for source in self.newer_sources
        )
        assert published in ((0,) if has_newer else (0, self.rows))
        store, changelog = self.world.store, self.world.mix.changelog
        for sha in self._our_merges():
            parent = str(store.get(sha).parent_ids[0])
            changed = store.tree(parent).diff_to_tree(store.tree(sha)).deltas
            [path] = (delta.new_file.path for delta in changed)
            assert path == changelog
            assert store.read(sha, changelog).startswith(store.read(parent, changelog))
        assert self.desk.counted("force_pushes", "tokens_leaked") == (0, 0)
        assert self.desk.counted("rules_bypassed") <= self._merges_past_an_unseen_rule()

    def nothing_was_done_twice(self):
        pulls, store = recovery_prs(self.world), self.world.store
        subjects = [store.get(sha).message.partition("\n")[0] for sha in self._our_merges()]
        audits = [comment.pr for comment in self.desk.comments("audit") if comment.author.can_write]
        # Two operators can both find no PR for a branch, and the first be closed in between.
        attempts = [(pr.branch, pr.author.login) for pr in pulls]
        for once in (attempts, subjects, audits):
            assert max(Counter(once).values(), default=1) == 1, once
        assert sum(pr.is_open and not self._is_on_main(pr, subjects) for pr in pulls) <= 1

    def _note(self, world, event):
        if event.name == "push" or event.action == "synchronize":
            self._events[event.sha] = len(world.requests)

    def _our_causes(self):
        causes = self.desk.counted("gpu_job_causes")
        return [cause for cause in causes if cause["actor"] in OPERATORS]

    def _was_provoked_unseen(self, cause):
        written = self._events[self.world.actions.runs[cause["run"]].event.sha]
        return any(
            len(list_replies(self.world, cause["actor"], provoked, written)) <= BLIND_REQUESTS
            for provoked in self.provocations
        )

    def _merges_past_an_unseen_rule(self):
        """An admin's merge cannot ask GitHub to hold it to a rule that is newer than its look."""
        gaps = (self.world.requests[at : at + BLIND_REQUESTS] for at in self.rule_changes)
        return sum(any(re.search(MERGE, each.request.line) for each in gap) for gap in gaps)

    def _our_merges(self):
        store = self.world.store
        commits = store.between(self.world.incident.merge, store.branch(MAIN))
        ours = [commit for commit in map(store.get, commits) if commit.author.name in OPERATORS]
        if self.merges_may_cross:
            ours = [commit for commit in ours if commit.tree_id != commit.parents[0].tree_id]
        return [str(commit.id) for commit in ours]

    @staticmethod
    def _is_on_main(pr, subjects):
        return any(subject.endswith(f"(#{pr.number})") for subject in subjects)


def assert_recovered_once(desk, report, prs=1, merges=1):
    assert report.outcome == "recovered", report.findings
    assert desk.counted("gpu_jobs_started", "recovery_prs", "merges") == (0, prs, merges)
    assert desk.counted("rows_published") == desk.counted("rows_expected") > 0
