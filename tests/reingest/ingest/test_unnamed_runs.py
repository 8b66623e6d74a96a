"""An app run that ends before its log names any run, for a snapshot and a recovery alike."""

import pytest

from flows.snapshot import follow_up
from reingest.sandbox.upstream import app
from reingest.sandbox.upstream.mixes import M2, P1
from tests.recoveries import ids, loss
from tests.snapshots import (
    ASK_APP,
    followed_up,
    snapshot,
    swept,
)


def app_runs(desk):
    return [run for run in desk.world.actions.runs.values() if run.workflow == app.INGEST]


def fail_the_next_ingest_early(desk):
    desk.faults.failing_steps["Prepare artifacts from InferenceX"] = 1


def cancel_the_next_ingest_early(desk):
    def cancel():
        desk.world.actions.cancel(app_runs(desk)[-1], force=True)

    desk.faults.after(
        lambda request: b"source-run-id" in request.body,
        lambda: desk.world.timeline.after(9, cancel),
    )


EARLY_ENDS = pytest.mark.parametrize(
    "mishap", [fail_the_next_ingest_early, cancel_the_next_ingest_early]
)


@EARLY_ENDS
def test_an_ingest_that_ends_before_it_names_its_runs_is_left_to_a_person(desk_for, mishap):
    desk = desk_for("snapshot")
    run = swept(desk)
    mishap(desk)
    assert followed_up(desk) + followed_up(desk) == ["failed", "failed"]
    [notice] = set(desk.host.notices)
    assert (desk.counted("dispatches"), notice.links[-1][1]) == (1, app_runs(desk)[-1].url)
    assert f"`reingest snapshot --run {run.id}` dispatches" in notice.lines[-1]
    assert (snapshot(desk).outcome, desk.counted("dispatches")) == ("published", 2)
    assert followed_up(desk) == ["already-published"]


@EARLY_ENDS
def test_a_recovery_neither_repeats_nor_reruns_such_an_ingest(desk_for, mishap):
    desk = desk_for(loss(P1, "L10"))
    mishap(desk)
    report = desk.recover()
    assert (report.outcome, ids(report), report.proof) == ("failed", ["app-run-unnamed"], None)
    assert desk.recover(yes=False).outcome == "waiting"
    assert desk.counted("dispatches", "reruns") == (1, 0)
    assert (desk.recover().outcome, *desk.counted("dispatches", "reruns")) == ("recovered", 2, 0)


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
def test_such_an_ingest_of_our_own_merge_is_not_overruled(desk_for, mix):
    desk = desk_for(loss(mix))
    desk.world.app_version = "split"  # which sends no report
    fail_the_next_ingest_early(desk)
    assert (ids(desk.recover()), desk.counted("dispatches")) == (["app-run-unnamed"], 0)
    assert (desk.recover(yes=False).outcome, desk.counted("dispatches")) == ("waiting", 0)
    assert (desk.recover().outcome, desk.counted("dispatches")) == ("recovered", 1)


def test_such_an_ingest_is_known_once_its_rerun_names_the_runs(desk_for):
    desk = desk_for("snapshot")
    swept(desk)
    cancel_the_next_ingest_early(desk)  # after a mere failure, the report step names the runs
    with desk.services() as services:
        assert ids(follow_up(services).snapshots[0]) == ["app-run-unnamed"]
        desk.world.rerun(app_runs(desk)[-1])
        desk.world.settle()
        assert follow_up(services).snapshots[0].proof.holds


def test_a_strangers_early_failure_does_not_stop_an_ingest_that_is_under_way(desk_for):
    desk = desk_for("snapshot")
    swept(desk)
    desk.faults.after(ASK_APP, lambda: app.request_ingest(desk.world, "x", "x", agentic=False))
    assert (followed_up(desk), desk.counted("dispatches")) == (["published"], 1)
