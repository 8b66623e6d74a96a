"""Writes whose reply says nothing, or the wrong thing, about their effect."""

from dataclasses import replace

import pytest

from reingest.errors import UnknownOutcome
from reingest.sandbox.faults import ALWAYS, BAD_GATEWAY, COMMENT, HANG_UP, MERGE, PUSH, any_write
from reingest.sandbox.upstream.mixes import M3, P1
from tests.promises.auditor import assert_recovered_once
from tests.recoveries import ids


def the_first_try_of_each_write():
    tried = set()

    def is_first(request):
        body = b"" if request.origin == "git" else request.body
        key = (request.line, body, request.body[4:44])  # a push begins with the old tip
        is_new = any_write(request) and key not in tried
        tried.add(key)
        return is_new

    return is_first


@pytest.mark.parametrize(("side", "reply"), [("after", BAD_GATEWAY), ("before", HANG_UP)])
@pytest.mark.parametrize(("mix", "cause"), [(P1, "L1"), (M3, "L1"), (M3, "L10"), (M3, "L11")])
def test_every_write_is_made_once_though_its_reply_is_lost(audited, mix, cause, side, reply):
    desk = audited(mix, cause)
    getattr(desk.faults, side)(the_first_try_of_each_write(), reply, times=ALWAYS)
    assert_recovered_once(desk, desk.recover(), *[cause == "L1"] * 2)
    assert desk.counted("dispatches", "reruns") == (cause == "L10", cause == "L11")
    assert (len(desk.comments("approval")), len(desk.comments("audit"))) == (1, 1)


@pytest.mark.parametrize(("side", "reply"), [("after", BAD_GATEWAY), ("before", HANG_UP)])
@pytest.mark.parametrize(
    ("story", "dispatch_counts"), [("trailers-missing", (1, 0)), ("pinned-attempt", (0, 1))]
)
def test_lost_replies_cause_no_duplicate_dispatch(audited, story, dispatch_counts, side, reply):
    desk = audited(story)
    getattr(desk.faults, side)(the_first_try_of_each_write(), reply, times=ALWAYS)
    assert_recovered_once(desk, desk.recover(), prs=0, merges=0)
    assert desk.counted("workflow_dispatches", "dispatches") == dispatch_counts
    assert (len(desk.comments("approval")), len(desk.comments("audit"))) == (1, 1)


def test_a_merge_that_starts_no_run_takes_a_second_attempt(audited):
    desk = audited(M3)
    desk.faults.merges_without_run = 1
    desk.faults.after(MERGE, BAD_GATEWAY)
    assert (ids(first := desk.recover()), first.outcome) == (["attempt-lost"], "failed")
    waivers = ["no-push-run", "earlier-attempt-lost"]
    assert ids(desk.recover()) == waivers
    assert_recovered_once(desk, desk.recover(accept=waivers), prs=2, merges=2)
    assert [pr.branch[-2:] for pr in desk.our_prs] == ["-1", "-2"]


def test_a_commit_on_main_is_not_merged_again_because_its_pr_is_open(audited):
    desk = audited(M3)
    desk.faults.merges_left_open = 1
    assert ids(desk.recover()) == ["attempt-lost"]
    assert (desk.counted("merges"), desk.our_prs[0].is_open) == (1, False)
    assert_recovered_once(desk, desk.recover(accept=["earlier-attempt-lost"]), prs=2, merges=2)


def test_a_merge_that_github_records_late_is_not_closed_under_it(audited):
    desk = audited(P1)
    world = desk.world
    desk.faults.merges_left_open = 1

    def record():
        assert desk.our_prs[0].is_open
        world.hub.record_merge(desk.our_prs[0], world.store.main, "on-call")

    desk.faults.after(MERGE, lambda: world.timeline.after(15, record))
    assert_recovered_once(desk, desk.recover())
    assert desk.comments("closed") == []


def test_a_merge_that_lands_while_we_plan_again_is_not_repeated(audited):
    desk = audited(M3)
    world = desk.world

    def land_with_the_pr_open():
        with world.locked():
            desk.faults.merges_left_open = 1
            world.merge(desk.our_prs[0])

    desk.faults.before(MERGE, BAD_GATEWAY)
    desk.faults.before("GET .*/reviews$", land_with_the_pr_open, nth=2)
    desk.recover()
    assert desk.counted("merges") == 0


@pytest.mark.parametrize("nth", [1, 2])
def test_a_push_that_the_server_refuses_is_a_finding_that_names_the_rule(audited, nth):
    desk = audited(P1)
    desk.faults.before(PUSH, lambda: setattr(desk.faults, "refused_pushes", 1), nth=nth)
    [finding] = desk.recover().findings
    assert finding.id == "push-refused"
    assert "repository rule violations" in finding.evidence[0]
    assert_recovered_once(desk, desk.recover())


@pytest.mark.parametrize("nth", [1, 2])
def test_a_push_that_is_refused_for_a_time_out_is_tried_again(audited, nth):
    desk = audited(P1)
    desk.faults.before(PUSH, lambda: setattr(desk.faults, "timed_out_pushes", 2), nth=nth)
    assert_recovered_once(desk, desk.recover())
    assert desk.faults.timed_out_pushes == 0


def test_a_dispatch_that_vanishes_is_sent_again_but_not_for_ever(audited):
    desk = audited(M3)
    desk.faults.vanishing_dispatches = 4
    assert (ids(report := desk.recover()), report.outcome) == (["app-run-missing"], "failed")
    assert desk.counted("dispatches") == 3
    assert_recovered_once(desk, desk.recover())
    assert [comment.body.count('"recovered"') for comment in desk.comments("audit")] == [1]


def test_a_write_that_always_fails_ends_the_run_before_any_push_of_the_changelog(audited):
    desk = audited(P1)
    hook = desk.faults.before(COMMENT, replace(BAD_GATEWAY, status=504), times=ALWAYS)
    with pytest.raises(UnknownOutcome, match="HTTP 504"):
        desk.recover()
    hook.times = 0
    assert_recovered_once(desk, desk.recover())


def test_a_merge_that_always_fails_is_given_up_and_the_pr_kept(audited):
    desk = audited(M3)
    hook = desk.faults.before(MERGE, BAD_GATEWAY, times=ALWAYS)
    assert ids(desk.recover()) == ["kept-moving"]
    hook.times = 0
    assert_recovered_once(desk, desk.recover())
