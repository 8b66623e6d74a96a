"""Two losses on one curve. Whichever is repaired first, the newer results end up on show."""

import pytest

from reingest.sandbox.faults import COMMENT
from reingest.sandbox.stories import corrections, recoveries
from reingest.sandbox.stories.corrections import purge_run
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.upstream.configs import FIXED_KEY, OTHER_KEY
from reingest.sandbox.upstream.dashboard import shown
from reingest.sandbox.upstream.mixes import M2
from tests.histories.checks import SkewedClock
from tests.recoveries import after_founding, ids, loss
from tests.snapshots import KEY, snapshot


def two_losses(newer_cause):
    def events(world):
        lose(world, "L1")
        world.at(days_ago=1)
        lose(world, newer_cause)

    return after_founding(events)


def on_show(world):
    sources = {incident.source for incident in world.incidents}
    return {point.run.source for point in shown(world.dashboard.runs.values())} & sources


@pytest.mark.parametrize(
    ("cause", "findings"), [("L1", []), ("L10", ["behind-older"]), ("L11", ["behind-older"])]
)
def test_the_older_losss_recovery_does_not_keep_the_newer_down(desk_for, cause, findings):
    desk = desk_for(two_losses(cause))
    older, newer = desk.world.incidents
    assert ids(desk.recover(older.pr.number)) == ["superseded"]
    assert desk.recover(older.pr.number, accept=["superseded"]).outcome == "recovered"
    report = desk.recover(newer.pr.number)
    assert (report.outcome, report.route, ids(report)) == ("recovered", "recovery-pr", findings)
    assert on_show(desk.world) == {newer.source}


@pytest.mark.parametrize("cause", ["L1", "L10"])
def test_the_newer_losss_recovery_supersedes_the_older(desk_for, cause):
    desk = desk_for(two_losses(cause))
    older, newer = desk.world.incidents
    assert desk.recover(newer.pr.number).outcome == "recovered"
    assert ids(desk.plan(older.pr.number)) == ["superseded"]


def test_an_older_recovery_on_other_curves_leaves_the_cheap_route_open(desk_for):
    def events(world):
        lose(world, "L1", "dsr1-fp8-h100-vllm")
        lose(world, "L10")

    desk = desk_for(after_founding(events))
    older, newer = desk.world.incidents
    desk.recover(older.pr.number)
    plan = desk.plan(newer.pr.number)
    assert (plan.route, plan.findings) == ("redispatch", [])


def test_newer_results_that_are_on_their_way_supersede_by_curve(desk_for):
    desk = desk_for(loss(M2, "L2"))
    desk.world.hub.rules.reviews = 1
    other_key = desk.world.open_pr("kimik3-fp4-b300-vllm-mtp-agentic")
    desk.world.pin(other_key, desk.world.sweep(other_key))
    assert desk.recover().outcome == "waiting"
    desk.world.approve(desk.our_prs[0])
    desk.world.merge(other_key)
    assert ("superseded" in ids(desk.recover()), desk.counted("merges")) == (True, 0)


def test_a_snapshot_that_is_running_supersedes(desk_for):
    desk = desk_for(loss(M2, "L1", KEY))
    run = snapshot(desk).run
    [finding] = desk.recover().findings
    assert finding.id == "superseded"
    assert finding.evidence[0].endswith(f"snapshot {run} has newer results")


def test_a_slow_clock_does_not_let_older_results_through(desk_for):
    desk = desk_for("forgot-reuse")
    desk.world.publish(desk.world.open_pr())
    desk.clock = SkewedClock(desk.clock, -5)
    assert "superseded" in ids(desk.recover())


def test_a_stored_run_cannot_get_ahead_of_an_older_recovery(desk_for):
    desk = desk_for(two_losses("L13"))
    older, newer = desk.world.incidents
    desk.recover(older.pr.number, accept=["superseded"])
    report = desk.recover(newer.pr.number)
    assert (report.outcome, ids(report)) == ("stopped", ["rows-incomplete", "older-on-show"])
    report = desk.recover(newer.pr.number, accept=["older-on-show"])
    assert report.proof.replaced_by == (older.source.id,)
    assert {each.problem for each in desk.scan().wrong_curves} == {"older-on-show"}


def test_older_results_that_land_on_top_during_a_repair_are_not_called_recovered(desk_for):
    desk = desk_for(two_losses("L10"))
    older, newer = desk.world.incidents

    def recover_the_older_by_hand():
        with desk.world.offstage():
            recoveries.recover(desk.world, older)

    desk.faults.after(COMMENT, recover_the_older_by_hand)
    report = desk.recover(newer.pr.number)
    assert on_show(desk.world) == {older.source}
    assert (report.outcome, ids(report)) == ("unverified", ["older-on-show"])


def test_the_curve_that_an_append_extends_is_not_taken_for_older_results_on_top(desk_for):
    def events(world):
        pr = world.open_pr(FIXED_KEY, OTHER_KEY, fields={"append-only": True})
        lose_swept(world, "L10", pr, world.sweep(pr))
        world.wait(3600)
        world.advance_main(OTHER_KEY)

    report = desk_for(after_founding(events)).recover()
    assert (report.outcome, len(report.proof.replaced_by)) == ("recovered", 1)


def test_a_repair_that_was_never_proven_is_over_once_its_source_is_purged(desk_for):
    desk = desk_for(loss(M2, "L10"))
    desk.faults.skipped_rows = 1
    assert desk.recover().outcome == "unverified"
    purge_run(desk.world, desk.world.incident.source)
    assert (desk.scan().outcome, ids(desk.plan())) == ("healthy", ["source-purged"])


def test_rows_are_not_stored_under_older_ones_although_a_newer_loss_is_due_there(desk_for):
    def events(world):
        oldest = lose(world, "L1", FIXED_KEY)
        world.middle = lose(world, "L10", FIXED_KEY, OTHER_KEY)
        lose(world, "L1", FIXED_KEY)
        recoveries.recover(world, oldest)

    desk = desk_for(after_founding(events))
    plan = desk.plan(desk.world.middle.pr.number)
    assert (plan.outcome, plan.route, ids(plan)) == ("stopped", "redispatch", ["older-on-show"])


def test_a_superseded_loss_asks_nobody_until_the_newer_run_is_purged(desk_for):
    desk = desk_for("superseded")
    report = desk.scan()
    assert ([each.state for each in report.incidents], report.outcome) == (
        ["superseded"],
        "healthy",
    )
    corrections.purge_run(desk.world, desk.world.run_at(desk.world.newest_pr.head))
    assert [each.state for each in desk.scan().incidents] == ["lost"]
    assert desk.recover().outcome == "recovered"
