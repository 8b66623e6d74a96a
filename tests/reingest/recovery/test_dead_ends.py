"""Each loss has a way on, and no repair is repeated for ever."""

import pytest

from reingest.sandbox.faults import ALWAYS
from reingest.sandbox.upstream.mixes import M2, P1
from tests.recoveries import ids, loss

HOUR = 3600


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
@pytest.mark.parametrize("cause", ["L6-queued", "L10-queued"])
def test_a_run_that_stays_queued_is_a_waivable_stop(desk_for, mix, cause):
    desk = desk_for(loss(mix, cause))
    desk.clock.sleep(7 * HOUR)
    assert [each.state for each in desk.scan().incidents] == ["lost"]
    assert ids(desk.recover()) == ["run-stuck"]
    assert desk.recover(accept=["run-stuck"]).outcome == "recovered"


@pytest.mark.parametrize("cause", ["L11-bug", "L13-bug", "L13-some-bug", "L13-zeroes"])
def test_a_mended_app_gets_a_new_dispatch(desk_for, cause):
    desk = desk_for(loss(M2, cause))
    desk.world.mend_app()
    report = desk.recover()
    assert (report.outcome, report.route) == ("recovered", "redispatch")
    assert desk.counted("reruns", "dispatches", "merges") == (0, 1, 0)


def test_an_unchanged_app_is_rerun_once_and_dispatched_once(desk_for):
    desk = desk_for(loss(M2, "L11-bug"))
    reports = [desk.recover() for _ in range(4)]
    assert [ids(report) for report in reports] == [["app-run-failed"]] * 2 + [["app-unchanged"]] * 2
    assert desk.counted("reruns", "dispatches") == (1, 1)
    desk.world.mend_app()
    assert desk.recover().outcome == "recovered"


@pytest.mark.parametrize("cause", ["L1", "L13-bug"])
def test_skipped_rows_are_dispatched_again_only_after_the_app_has_changed(desk_for, cause):
    desk = desk_for(loss(M2, cause))
    if cause == "L1":
        desk.world.break_app("skips-rows")
    assert desk.recover().outcome == "unverified"
    dispatches = desk.counted("dispatches")
    assert (desk.recover().outcome, desk.counted("dispatches")) == ("unverified", dispatches)
    assert [each.state for each in desk.scan().incidents] == ["unverified"]
    desk.world.mend_app()
    assert (desk.recover().outcome, desk.counted("dispatches")) == ("recovered", dispatches + 1)
    assert desk.scan().outcome == "healthy"


def test_a_refused_rerun_gives_way_to_a_dispatch(desk_for):
    desk = desk_for(loss(M2, "L11"))
    desk.faults.refused_reruns = ALWAYS
    assert (desk.recover().outcome, desk.counted("dispatches")) == ("recovered", 1)


def test_no_second_pr_is_opened_while_main_keeps_losing_ingests(desk_for):
    desk = desk_for(loss(M2, "L8"))
    desk.faults.failing_steps["Upload changelog artifact"] = ALWAYS
    desk.settings = {"auto_approve": "true"}
    assert ids(desk.recover(yes=False)) == ["attempt-lost"]
    for yes in (False, True):
        assert ids(desk.recover(yes=yes)) == ["earlier-attempt-lost"]
    assert desk.counted("recovery_prs") == 1
    del desk.faults.failing_steps["Upload changelog artifact"]
    assert desk.recover(accept=["earlier-attempt-lost"]).outcome == "recovered"
