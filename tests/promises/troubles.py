"""What can go wrong while a recovery runs: at GitHub, by other people, and on our own machine."""

import os
import socket
from contextlib import ExitStack
from functools import partial
from unittest import mock

import pygit2
from hypothesis import strategies as st
from pygit2.enums import ConfigLevel

from reingest.sandbox import faults
from reingest.sandbox.faults import ANY, COMMENT, DISPATCH, MERGE, OPEN_PR, PUSH, Faults, any_write
from reingest.sandbox.github.model import APP_REPO, REPO, Rules
from tests.promises import meddling

CANCEL = "POST .*/force-cancel$"
SIDES = st.sampled_from(["before", "after"])
MOMENTS = st.one_of(
    st.tuples(st.sampled_from([MERGE, OPEN_PR, DISPATCH]), st.just(1)),
    st.tuples(st.sampled_from([PUSH, COMMENT]), st.integers(1, 2)),
    st.tuples(st.just(any_write), st.integers(1, 8)),
    st.tuples(st.just(ANY), st.integers(1, 130)),
)
MEDDLING = st.sampled_from(
    [
        *meddling.HARMLESS,
        meddling.merge_newer_results,
        *meddling.SPOILS_THE_PR,
        *meddling.PROVOKES_A_SWEEP,
        *meddling.SPOILS_THE_SOURCE,
        *meddling.STARTS_THE_WORKFLOW,
    ]
)
ERRORS = st.sampled_from([faults.BAD_GATEWAY, faults.SERVER_ERROR, faults.HANG_UP])
FAULTS = {
    "refused_fetches": 8,
    "refused_pushes": 1,
    "timed_out_pushes": 2,
    "early_cancels": 3,
    "refused_reruns": 1,
    "stuck_merge_runs": 1,
    "stuck_app_runs": 1,
    "finds_run_first": True,
    "anonymous_git": "ERR",
    "search_lag": 7 * 86400,
    "merges_without_run": 1,
    "merges_left_open": 1,
    "base_modified": 2,
    "vanishing_dispatches": 2,
    "cut_off_downloads": 2,
    "corrupt_downloads": 2,
    "stale_reads": 1,
    "checks_delay": 120,
    "lookup_lag": 60,
    "mergeable_delay": 45,
}
SETTINGS = {"merge_methods": ("rebase",), "signatures": True, "scopes": ("repo",)}
WORKFLOW_STEPS = ["Checkout original merge", "Trigger database ingest"]
IN_THE_TRIPWIRES_WAY = ["git", "early_cancels", "search_lag", "rename"]
TROUBLE = st.one_of(
    st.tuples(st.just("meddle"), SIDES, MOMENTS, MEDDLING),
    st.tuples(st.just("fail"), SIDES, MOMENTS, ERRORS),
    st.tuples(st.just("limit"), MOMENTS, st.sampled_from([403, 429]), st.sampled_from([30, 900])),
    st.tuples(st.just("misbehave"), st.sampled_from(sorted(FAULTS))),
    st.tuples(st.just("fail_workflow_step"), st.sampled_from(WORKFLOW_STEPS)),
    st.tuples(st.just("lose_git"), SIDES, MOMENTS),
    st.tuples(st.just("sweep_unseen"), st.sampled_from(IN_THE_TRIPWIRES_WAY)),
    st.tuples(st.just("change_a_setting"), MOMENTS, st.sampled_from(sorted(SETTINGS))),
    st.tuples(st.just("require_a_late_check"), st.sampled_from(["success", "failure"])),
    st.tuples(st.just("be_flaky"), st.integers(0, 999)),
    st.tuples(st.just("rename"), MOMENTS, st.sampled_from([REPO, APP_REPO])),
    st.tuples(
        st.just("misconfigure"), st.sampled_from(["insteadOf", "ALL_PROXY", "SSL_CERT_FILE"])
    ),
)
TROUBLES = st.lists(TROUBLE, min_size=1, max_size=4)


class Troubles:
    """Brings troubles about, and remembers what they excuse."""

    def __init__(self, desk, auditor, tokens):
        self.desk, self.world, self.auditor, self.tokens = desk, desk.world, auditor, tokens
        self.artifacts_are_lost = self.a_run_may_be_stuck = False
        self.causes_of_bad_input = set()  # words by which an error may name them
        self._machine = ExitStack()

    def begin(self, troubles):
        """Returns a context. A trouble on our machine ends with it, and the others last."""
        for name, *details in troubles:
            getattr(self, name)(*details)
        return self._machine

    def end(self):
        world = self.world
        world.faults = self.desk.faults = Faults()
        world.hub.rules, world.token.scopes = Rules(), ("repo", "workflow")
        world.hub.old_names.clear()
        self.causes_of_bad_input.clear()
        world.settle()
        for pr in meddling.recovery_prs(world):
            world.hub.statuses.pop(pr.head, None)
        if self.a_run_may_be_stuck:
            world.wait(4 * 86400)

    def let(self, meddle):
        if meddle in meddling.PROVOKES_A_SWEEP:
            self.auditor.provoked()
        self.artifacts_are_lost |= meddle in meddling.REMOVES_ARTIFACTS
        if source := meddle(self.world):
            self.auditor.newer_sources.append(source)

    def meddle(self, side, moment, meddle):
        getattr(self.desk.faults, side)(moment[0], partial(self.let, meddle), nth=moment[1])

    def fail(self, side, moment, reply):
        getattr(self.desk.faults, side)(moment[0], reply, nth=moment[1])

    def limit(self, moment, status, seconds):
        throttle = partial(self.world.quota.throttle, seconds, status)
        self.desk.faults.before(moment[0], throttle, nth=moment[1])

    def misbehave(self, fault):
        setattr(self.desk.faults, fault, FAULTS[fault])
        self.auditor.lookup_may_fail |= fault in ("lookup_lag", "merges_left_open")
        self.a_run_may_be_stuck |= fault.startswith("stuck")

    def fail_workflow_step(self, step_name):
        self.desk.faults.failing_steps[step_name] = 1

    def lose_git(self, side, moment):
        def fail_from_now_on():
            self.desk.faults.refused_fetches = faults.ALWAYS

        getattr(self.desk.faults, side)(moment[0], fail_from_now_on, nth=moment[1])

    def sweep_unseen(self, obstacle):
        """Upstream sweeps our merge, and the tripwire has something in its way."""
        self.misbehave("lookup_lag")
        if obstacle == "git":
            self.lose_git("after", (MERGE, 1))
        elif obstacle == "rename":
            self.rename((CANCEL, 1), REPO)
        else:
            self.misbehave(obstacle)

    def change_a_setting(self, moment, name):
        def change():
            if name == "signatures" and not self.world.hub.rules.signatures:
                self.auditor.rule_changes.append(len(self.world.requests))
            for holder in self.tokens if name == "scopes" else [self.world.hub.rules]:
                setattr(holder, name, SETTINGS[name])

        self.desk.faults.before(moment[0], change, nth=moment[1])

    def require_a_late_check(self, verdict):
        """It reports seven minutes after a push, and no operator may merge before that."""
        world = self.world

        def report():
            for pr in meddling.recovery_prs(world):
                world.post_status(pr, "late", verdict)

        world.hub.rules.checks = ("check-changelog", "late")
        self.desk.faults.after(PUSH, lambda: world.timeline.after(420, report), nth=2)

    def be_flaky(self, dice):
        self.desk.faults.flaky(1 / 10, dice)

    def rename(self, moment, repo):
        self.causes_of_bad_input.add("has been renamed")
        rename = partial(self.world.hub.old_names.update, {repo: f"{repo}2"})
        self.desk.faults.before(moment[0], rename, nth=moment[1])

    def misconfigure(self, what):
        home, stack = self.desk.home.parent, self._machine
        if what == "insteadOf":  # the ledger counts a token that reaches the downloads as leaked
            ours, elsewhere = self.world.urls["git"], self.world.urls["downloads"]
            rewrite = f'[url "{elsewhere}"]\ninsteadOf = {ours}\npushInsteadOf = {ours}\n'
            (home / ".gitconfig").write_text(rewrite)
            pygit2.settings.search_path[ConfigLevel.GLOBAL] = str(home)  # as HOME would
            return
        deaf = stack.enter_context(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        proxy = f"socks5://127.0.0.1:{deaf.getsockname()[1]}"
        value = proxy if what == "ALL_PROXY" else str(home / "no such file")
        stack.enter_context(mock.patch.dict(os.environ, {what: value, "no_proxy": ""}))
        self.causes_of_bad_input.add(what)
