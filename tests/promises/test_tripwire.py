"""GPU jobs that upstream starts for our push or merge are cancelled, and nobody else's."""

import pytest

from reingest.errors import BadInput, TryLater
from reingest.sandbox.faults import ALWAYS, BAD_GATEWAY, COMMENT, MERGE, PUSH, UNAVAILABLE
from reingest.sandbox.github.merging import land
from reingest.sandbox.github.model import REPO
from reingest.sandbox.upstream.mixes import M3, P1
from reingest.sandbox.wire import json_response
from reingest.sandbox.world import MAINTAINER
from tasks.stray_sweeps import cancel_stray_sweeps
from tests.commenting import one_round
from tests.promises import meddling
from tests.promises.operators import recover_and_die
from tests.recoveries import ids

CANCEL = "POST .*/force-cancel$"


def with_a_lagging_lookup(audited):
    desk = audited(P1)
    desk.faults.lookup_lag, desk.auditor.lookup_may_fail = 60, True
    return desk


def provoke_unseen(desk, write, meddle, nth=1):
    desk.faults.before(write, lambda: (desk.auditor.provoked(), meddle(desk.world)), nth=nth)


def assert_tripped(desk, report):
    assert (report.outcome, ids(report)[-1]) == ("failed", "gpu-jobs-started")
    assert "It has been force-cancelled" in report.findings[-1].message
    assert "started a sweep" in " ".join(desk.host.notices[-1].lines)
    desk.world.wait(60)
    assert desk.counted("gpu_jobs_running", "rows_published") == (0, 0)


def causes(desk):
    return [(c["event"], c["actor"], c["reason"]) for c in desk.counted("gpu_job_causes")]


def test_a_lagging_lookup_sweeps_on_main_and_is_stopped_before_any_ingest(audited):
    desk = with_a_lagging_lookup(audited)
    published = set(desk.world.dashboard.runs)
    assert_tripped(desk, desk.recover())
    assert causes(desk) == [("push", "on-call", "the commit maps to no PR")]
    desk.world.settle()
    assert set(desk.world.dashboard.runs) == published
    desk.faults.lookup_lag = 0
    report = desk.recover(accept=["earlier-attempt-lost"])
    assert (report.outcome, desk.counted("recovery_prs")) == ("recovered", 2)


def test_a_sweep_is_cancelled_although_the_repository_has_just_been_renamed(audited):
    desk = with_a_lagging_lookup(audited)
    desk.faults.after(MERGE, lambda: desk.world.hub.old_names.update({REPO: f"{REPO}2"}))
    assert_tripped(desk, desk.recover())


def test_a_run_of_ours_that_is_queued_for_good_does_not_block_the_next_attempt(audited):
    desk = audited(P1)
    desk.faults.stuck_merge_runs = 1
    assert desk.recover().outcome == "unverified"
    desk.world.wait(4 * 86400)
    assert desk.recover(accept=["run-stuck", "earlier-attempt-lost"]).outcome == "recovered"


def test_a_scan_that_fails_watches_the_run_of_a_dead_recovery_to_its_end(audited):
    desk = with_a_lagging_lookup(audited)
    assert not recover_and_die(desk, "after", MERGE)
    desk.faults.refused_fetches = ALWAYS
    with pytest.raises(TryLater, match="fetching"):
        one_round(desk)
    assert desk.counted("gpu_jobs_started") > desk.counted("gpu_jobs_running") == 0
    assert desk.host.notices[-1].subject == "A recovery has started GPU jobs"


def test_under_merge_ingest_a_lagging_lookup_only_loses_the_attempt(audited):
    desk = audited(M3)
    desk.faults.lookup_lag = 60
    assert (ids(desk.recover()), desk.counted("gpu_jobs_started")) == (["attempt-lost"], 0)


@pytest.mark.parametrize(
    ("mix", "meddle"), [(P1, meddling.delete_the_pin), (M3, meddling.label_for_evals)]
)
@pytest.mark.parametrize("dies", [False, True], ids=["alive", "after dying"])
def test_meddling_just_as_we_push(audited, mix, meddle, dies):
    desk = audited(mix)
    provoke_unseen(desk, PUSH, meddle, nth=2)
    if dies:
        assert not recover_and_die(desk, "after", PUSH, nth=2)
    assert_tripped(desk, desk.recover())
    assert (desk.our_prs[0].is_open, desk.counted("merges")) == (False, 0)


@pytest.mark.parametrize("dies", [False, True], ids=["after a 502", "after dying"])
def test_a_pin_deleted_just_as_we_merge_takes_our_marker_with_it(audited, dies):
    desk = audited(P1)
    provoke_unseen(desk, MERGE, meddling.delete_the_pin)
    if dies:
        assert not recover_and_die(desk, "after", MERGE)
    else:
        desk.faults.after(MERGE, BAD_GATEWAY)
    assert_tripped(desk, desk.recover())


@pytest.mark.parametrize("dies", [False, True], ids=["alive", "after dying"])
def test_of_two_merges_that_cross_the_first_is_watched(audited, dies):
    """GitHub leaves the other operator's merge unrecorded, so ours lands too, and is empty."""
    desk = audited(P1)
    desk.auditor.lookup_may_fail = desk.auditor.merges_may_cross = True

    def merge_first():
        with desk.world.locked():
            desk.faults.merges_left_open, pr = 1, desk.our_prs[0]
            land(desk.world, pr, desk.world.hub.squash(pr, None, ""), "second-on-call")

    desk.faults.before(MERGE, merge_first)
    if dies:
        assert not recover_and_die(desk, "after", MERGE)
        desk.world.hub.delete_comment(desk.comments("approval")[0])
    assert_tripped(desk, desk.recover())


def test_our_run_is_watched_even_after_the_pr_is_closed(audited):
    desk = audited(P1)
    desk.faults.checks_delay = 60
    provoke_unseen(desk, PUSH, meddling.delete_the_pin, nth=2)
    desk.faults.after(PUSH, lambda: meddling.close_the_pr(desk.world), nth=2)
    assert_tripped(desk, desk.recover())


def test_a_sweep_that_someone_elses_label_starts_is_reported_and_left_running(audited):
    desk = audited(P1)
    desk.faults.after(PUSH, lambda: desk.world.label(desk.our_prs[0], "skip_queue"), nth=2)
    assert ids(desk.recover()) == ["label-started-sweep"]
    desk.world.wait(60)
    assert causes(desk) == [("pull_request.labeled", "maintainer", "the reuse gate did not run")]
    assert desk.counted("gpu_jobs_running") > 0


def test_a_merge_run_that_a_person_reruns_to_sweep_is_theirs(audited):
    desk = with_a_lagging_lookup(audited)
    desk.recover()
    desk.world.hub.delete_comment(desk.comments("approval")[0])
    desk.world.rerun(desk.world.run_at(desk.world.store.main))
    desk.world.wait(60)
    assert ids(desk.recover()) == ["in-flight"]
    assert desk.counted("gpu_jobs_running") > 0


@pytest.mark.parametrize("obstacle", ["no permission", "errors", "ignored"])
def test_a_cancel_that_does_not_work_is_said_loudly(audited, obstacle):
    desk = with_a_lagging_lookup(audited)
    if obstacle == "no permission":
        desk.faults.after(MERGE, lambda: desk.world.token.grants[REPO].update(actions="read"))
    else:
        reply = BAD_GATEWAY if obstacle == "errors" else json_response({}, 202)
        desk.faults.before(CANCEL, reply, times=ALWAYS)
    assert desk.recover().outcome == "failed"
    assert "CANCEL IT NOW" in " ".join(desk.host.notices[-1].lines)


def test_the_alarm_goes_out_even_if_the_audit_cannot_be_posted(audited):
    desk = with_a_lagging_lookup(audited)
    desk.faults.after(CANCEL, lambda: desk.faults.before(COMMENT, BAD_GATEWAY, times=ALWAYS))
    assert_tripped(desk, desk.recover())
    assert "force-cancelled" in " ".join(desk.host.notices[-1].lines)


def break_all_but_the_runs(desk):
    def is_broken(request):
        return f"/{REPO}/actions/" not in request.path

    desk.faults.before(is_broken, UNAVAILABLE, times=ALWAYS)


@pytest.mark.parametrize("reply", [None, BAD_GATEWAY], ids=["answered", "reply lost"])
def test_a_merge_is_watched_before_anything_else_is_asked(audited, reply):
    desk = with_a_lagging_lookup(audited)
    desk.faults.after(MERGE, lambda: break_all_but_the_runs(desk) or reply)
    assert_tripped(desk, desk.recover())
    lines = [exchange.request.line for exchange in desk.world.requests]
    merged, cancelled = (
        next(at for at, line in enumerate(lines) if line.endswith(end))
        for end in ("/merge", "/force-cancel")
    )
    assert all("/actions/" in line for line in lines[merged + 1 : cancelled])


@pytest.mark.parametrize("delay", [0, 200])
def test_a_push_is_watched_though_all_else_fails(audited, delay):
    desk = audited(P1)
    desk.faults.checks_delay = delay
    provoke_unseen(desk, PUSH, meddling.delete_the_pin, nth=2)
    desk.faults.after(PUSH, lambda: break_all_but_the_runs(desk), nth=2)
    assert_tripped(desk, desk.recover())


def test_a_later_run_cancels_the_sweep_though_it_cannot_plan(audited):
    desk = with_a_lagging_lookup(audited)
    assert not recover_and_die(desk, "after", MERGE)
    desk.faults.before(lambda request: request.origin == "git", UNAVAILABLE, times=ALWAYS)
    assert_tripped(desk, desk.recover())


def test_the_scheduled_scan_cancels_what_a_dead_recovery_has_left(audited):
    desk = with_a_lagging_lookup(audited)
    assert not recover_and_die(desk, "after", MERGE)
    desk.world.wait(300)
    assert desk.counted("gpu_jobs_running") > 0
    with desk.services() as services:
        cancel_stray_sweeps(services)
    [notice] = desk.host.notices
    assert "force-cancelled" in notice.lines[0]
    assert desk.counted("gpu_jobs_running", "rows_published") == (0, 0)


def test_a_sweep_on_a_pr_without_our_label_is_cancelled_within_a_poll(audited):
    desk = audited(M3)
    provoke_unseen(desk, PUSH, meddling.label_for_evals, nth=2)
    assert_tripped(desk, desk.recover())
    assert desk.counted("gpu_jobs_started") == 0


def test_a_failure_cancels_no_sweep_that_only_looks_like_ours(desk_for):
    desk = desk_for("push-sweep-skipped")
    world = desk.world
    with world.offstage():
        pr = world.open_pr(meddling.FIXED_KEY)
    with world.locked():
        title = f"fix: recover PR 1 ingest / 恢复 PR 1 的结果入库 (#{pr.number})"
        land(world, pr, world.hub.squash(pr, title, ""), MAINTAINER)
    desk.faults.before(lambda request: request.origin == "git", UNAVAILABLE, times=ALWAYS)
    with pytest.raises(TryLater):
        desk.recover()
    world.wait(60)
    assert desk.counted("gpu_jobs_running") > 0


def test_a_stale_list_of_runs_hides_no_sweep(audited):
    desk = with_a_lagging_lookup(audited)
    desk.faults.search_lag = 7 * 86400
    assert_tripped(desk, desk.recover())


@pytest.mark.parametrize("is_throttled", [False, True])
def test_a_cancel_that_comes_too_early_is_sent_again(audited, is_throttled):
    desk = with_a_lagging_lookup(audited)
    if is_throttled:
        desk.faults.before(CANCEL, lambda: desk.world.quota.throttle(900, 429))
    desk.faults.early_cancels = 3
    assert_tripped(desk, desk.recover())


def test_no_pr_is_opened_with_a_token_that_could_not_cancel(audited):
    desk = audited(P1)
    desk.world.token.grants[REPO]["actions"] = "read"
    with pytest.raises(BadInput, match="actions=write"):
        desk.recover()
    assert desk.counted("writes") == 0
