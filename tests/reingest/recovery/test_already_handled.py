import pytest

from reingest.sandbox.faults import ALWAYS, UNAVAILABLE
from reingest.sandbox.stories import recoveries
from reingest.sandbox.stories.decoys import revert
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream import app
from reingest.sandbox.upstream.mixes import M2, P1
from tasks.abandon import abandon
from tests.recoveries import after_founding, ids

BY_ANYONE = pytest.mark.parametrize(("mix", "by_helper"), [(P1, False), (M2, False), (M2, True)])


@BY_ANYONE
def test_a_recovery_whose_rows_landed_settles_it(desk_for, mix, by_helper):
    desk = desk_for(after_founding(lambda w: recoveries.recover(w, lose(w), by_helper), mix))
    assert desk.plan().outcome == "already-published"
    assert desk.plan(desk.world.newest_pr.url).pr == desk.world.incident.pr.number


@BY_ANYONE
def test_someone_elses_open_recovery_stops_ours_until_it_is_closed(desk_for, mix, by_helper):
    desk = desk_for(after_founding(lambda w: recoveries.open_recovery(w, lose(w), by_helper), mix))
    assert (ids(desk.recover()), desk.counted("writes")) == (["recovery-open"], 0)
    desk.world.close(desk.world.newest_pr)
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("recovered", ["recovery-abandoned"])


@pytest.mark.parametrize(
    ("broken_step", "route"),
    [("Upload changelog artifact", "recovery-pr"), ("Ingest results to DB", "rerun-app")],
)
def test_a_merged_recovery_that_was_lost_too_is_judged_by_its_own_run(desk_for, broken_step, route):
    def events(world):
        pr = recoveries.open_recovery(world, lose(world))
        world.faults.failing_steps[broken_step] += 1
        world.merge(pr)

    desk = desk_for(after_founding(events))
    attempt = desk.world.newest_pr.number
    report = desk.recover()
    assert (report.outcome, report.route, report.cause.of) == ("recovered", route, f"PR {attempt}")


def test_a_reverted_recovery_still_counts_if_its_rows_landed(desk_for):
    desk = desk_for(after_founding(lambda w: revert(w, recoveries.recover(w, lose(w)))))
    assert desk.plan().outcome == "already-published"


def test_a_lost_and_reverted_recovery_is_done_again(desk_for):
    def events(world):
        pr = recoveries.open_recovery(world, lose(world))
        world.faults.failing_steps["Checkout code"] += 1
        world.merge(pr)
        world.settle()
        revert(world, pr)

    report = desk_for(after_founding(events)).recover()
    assert (report.outcome, ids(report)) == ("recovered", ["recovery-reverted"])


def test_a_reverted_original_is_refused(desk_for):
    desk = desk_for(after_founding(lambda world: revert(world, lose(world).pr)))
    report = desk.recover(accept=["original-reverted"])
    assert (report.outcome, ids(report), desk.counted("writes")) == (
        "stopped",
        ["original-reverted"],
        0,
    )


def test_rows_that_someone_dispatched_by_hand_are_found(desk_for):
    def events(world):
        source = str(lose(world).source.id)
        app.dispatch(world, "ingest-results", {"run-id": source}, "maintainer")

    report = desk_for(after_founding(events)).recover()
    assert (report.outcome, ids(report)) == ("already-published", ["already-published"])


def test_abandon_closes_our_pr_and_the_next_attempt_has_the_next_branch(desk_for):
    desk = desk_for("review-required")
    desk.recover()
    with desk.services() as services:
        closed = abandon(services, desk.box.target, "Superseded by a new sweep.")
        assert abandon(services, desk.box.target, "") == []
    [first] = desk.our_prs
    assert ([pull.number for pull in closed], first.is_open) == ([first.number], False)
    assert "Superseded by a new sweep." in first.comments[-1].body
    desk.recover(accept=["dismissed"])
    assert desk.our_prs[1].branch == first.branch.removesuffix("1") + "2"


def test_unreadable_curves_are_a_judgement_and_what_is_due_still_supersedes(desk_for):
    desk = desk_for("superseded")
    desk.faults.before(lambda request: request.origin == "dashboard", UNAVAILABLE, times=ALWAYS)
    newer, unknown = desk.plan().findings
    assert (newer.id, unknown.id, unknown.waivable) == ("superseded", "curves-unknown", True)
    assert newer.evidence[0].endswith(f"PR {desk.world.newest_pr.number} has newer results")
