"""The route `recovery-workflow`, and the choice of a route with `--route`."""

import pytest

from reingest.sandbox.faults import COMMENT, DISPATCH
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, OTHER_KEY, VIDEO_KEY
from reingest.sandbox.upstream.mixes import M1, M2, M3
from reingest.sandbox.world import STRANGER
from tests.recoveries import after_founding, ids, loss


def assert_recovered_by_workflow(desk, report):
    assert (report.outcome, report.route) == ("recovered", "recovery-workflow"), report.findings
    assert desk.counted("gpu_jobs_started", "recovery_prs", "merges") == (0, 0, 0)
    assert desk.counted("rows_published") == desk.counted("rows_expected") > 0
    write_count = desk.counted("writes")
    desk.move_to_another_machine()
    assert (desk.recover().outcome, desk.counted("writes")) == ("already-published", write_count)
    scan = desk.scan()
    assert (scan.incidents, scan.wrong_curves, scan.unknown) == ([], [], [])


@pytest.mark.parametrize("scenario", ["trailers-missing", "append-only-lost"])
def test_default_route_needs_no_pr_and_at_most_26_quota(desk_for, scenario):
    desk = desk_for(scenario)
    report = desk.recover()
    assert desk.counted("quota_used") - desk.counted("artifact_downloads") <= 26
    assert (report.findings, desk.counted("workflow_dispatches", "dispatches")) == ([], (1, 0))
    assert_recovered_by_workflow(desk, report)


def test_append_only_recovery_keeps_the_earlier_points(desk_for):
    desk = desk_for("append-only-lost")
    desk.recover()
    with desk.services() as services:
        points = services.dashboard.benchmarks("DeepSeek-R1-0528")
    displayed = [point.conc for point in points if (point.hardware, point.isl) == ("b200", 8192)]
    assert sorted(displayed) == [4, 8, 16, 32, 64, 128]


def test_removed_config_is_recovered(desk_for):
    def write_events(world):
        lose(world, "L15")
        world.merge(world.open_pr(FIXED_KEY, fields={"retired": True}))

    desk = desk_for(after_founding(write_events))
    assert_recovered_by_workflow(desk, desk.recover())


@pytest.mark.parametrize(
    ("pinned_by", "outcome"),
    [("maintainer", "recovered"), (STRANGER, "waiting"), (None, "waiting")],
)
def test_auto_approve_needs_a_writers_pin(desk_for, pinned_by, outcome):
    desk = desk_for(loss(M3, "L2"))
    if pinned_by:
        desk.world.pin(desk.world.incident.pr, desk.world.incident.source, by=pinned_by)
    desk.settings["auto_approve"] = "true"
    report = desk.recover(yes=False)
    assert (report.outcome, report.route) == (outcome, "recovery-workflow")
    assert ("source-unreviewed" in ids(report)) == (outcome == "waiting")
    assert desk.counted("workflow_dispatches") == (outcome == "recovered")


@pytest.mark.parametrize("scenario", ["trailers-missing", "dispatch-lost"])
def test_another_persons_run_is_in_flight_until_the_app_ends(desk_for, scenario):
    desk = desk_for(scenario)
    incident = desk.world.incident
    assert len(desk.scan().incidents) == 1
    merge = incident.merge if scenario == "trailers-missing" else incident.target
    run = desk.world.start_recovery_workflow(incident.source, merge)
    for seconds, status in ((10, "in_progress"), (35, "completed")):
        desk.world.wait(seconds)
        assert (ids(desk.plan()), run.status) == (["in-flight"], status)
        assert [merge.pr for merge in desk.scan().in_flight] == [incident.pr.number]
    desk.world.settle()
    assert (desk.recover().outcome, desk.counted("writes")) == ("already-published", 0)


def test_recovery_waits_for_a_run_for_another_merge(desk_for):
    def write_events(world):
        lose(world, "L15", OTHER_KEY)
        lose(world, "L15", AGENTIC_KEY)

    desk = desk_for(after_founding(write_events))
    other_incident = desk.world.incidents[0]
    desk.world.start_recovery_workflow(other_incident.source, other_incident.merge)
    desk.world.wait(10)
    assert_recovered_by_workflow(desk, desk.recover())
    assert desk.counted("workflow_dispatches") == 1


def test_attempt_is_confirmed_before_the_dispatch(desk_for):
    desk = desk_for("trailers-missing")
    desk.faults.after(COMMENT, lambda: desk.world.rerun(desk.world.incident.source))
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("stopped", ["source-changed"])
    assert desk.counted("workflow_dispatches") == 0


def test_attempt_is_verified_after_the_dispatch(desk_for):
    desk = desk_for("trailers-missing")

    def complete_second_attempt():
        desk.world.sweep_seconds = 1
        desk.world.rerun(desk.world.incident.source)
        desk.world.settle()

    desk.faults.before(DISPATCH, complete_second_attempt)
    report = desk.recover()
    assert desk.world.dashboard.runs[desk.world.incident.source.id].attempt == 2
    assert (report.outcome, report.proof.found) == ("unverified", 0)


def test_lost_dispatch_of_the_workflow_is_sent_with_the_attempt(desk_for):
    desk = desk_for("trailers-missing")
    desk.faults.vanishing_dispatches = 1
    report = desk.recover()
    assert desk.world.app_runs[-1].event.payload["source-run-attempt"] == "1"
    assert desk.counted("workflow_dispatches", "dispatches") == (1, 1)
    assert_recovered_by_workflow(desk, report)


def test_failed_workflow_run_is_followed_by_a_pr(desk_for):
    desk = desk_for("trailers-missing")
    desk.faults.failing_steps["Upload changelog artifact"] = 1
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("failed", ["attempt-lost"])
    report = desk.recover()
    assert (report.outcome, report.route) == ("recovered", "recovery-pr")


def test_failed_workflow_run_is_repeated_only_with_a_waiver(desk_for):
    desk = desk_for("append-only-lost")
    desk.faults.failing_steps["Upload changelog artifact"] = 1
    assert desk.recover().outcome == "failed"
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("stopped", ["earlier-attempt-lost"])
    assert_recovered_by_workflow(desk, desk.recover(accept=["earlier-attempt-lost"]))


def test_append_only_merge_with_an_older_planner_stops(desk_for):
    def write_events(world):
        pr = world.open_pr(fields={"append-only": True})
        lose_swept(world, "L1", pr, world.sweep(pr))
        world.upgrade(M3)

    plan = desk_for(after_founding(write_events, M1)).plan()
    assert (plan.outcome, ids(plan)) == ("stopped", ["append-only"])
    assert "planner, which is too old" in plan.findings[0].remedy


@pytest.mark.parametrize(
    ("scenario", "route"),
    [
        ("forgot-reuse", "recovery-workflow"),
        ("trailers-missing", "recovery-pr"),
        ("dispatch-lost", "recovery-workflow"),
        ("dispatch-lost", "recovery-pr"),
        ("app-failed", "redispatch"),
        ("app-failed", "rerun-app"),
    ],
)
def test_requested_route_overrides_the_cheapest(desk_for, scenario, route):
    desk = desk_for(scenario)
    report = desk.recover(route=route)
    assert (report.outcome, report.route) == ("recovered", route)
    write_counts = desk.counted("reruns", "dispatches", "workflow_dispatches", "recovery_prs")
    routes = ("rerun-app", "redispatch", "recovery-workflow", "recovery-pr")
    assert write_counts == tuple(int(name == route) for name in routes)
    assert desk.scan().incidents == []


@pytest.mark.parametrize(
    ("story", "route", "finding", "reason"),
    [
        ("forgot-reuse", "redispatch", "route-unavailable", "no merge run"),
        ("dispatch-lost", "rerun-app", "route-unavailable", "no failed run"),
        (loss(M2, "L2"), "recovery-workflow", "route-unavailable", "has no recover-reused"),
        (loss(M3, "L4"), "recovery-workflow", "route-unavailable", "has rejected the merge"),
        (loss(M3, "L1", VIDEO_KEY), "recovery-workflow", "route-unavailable", "no videos"),
        ("append-only-lost", "recovery-pr", "append-only", "cannot be repeated"),
    ],
)
def test_requested_route_that_cannot_work_stops(desk_for, story, route, finding, reason):
    desk = desk_for(story)
    report = desk.recover(route=route)
    assert (report.outcome, ids(report), desk.counted("writes")) == ("stopped", [finding], 0)
    assert reason in report.findings[0].message


def test_open_recovery_pr_keeps_its_route(desk_for):
    desk = desk_for("trailers-missing")
    desk.world.hub.rules.reviews = 1
    assert desk.recover(route="recovery-pr").outcome == "waiting"
    desk.world.approve(desk.our_prs[0])
    report = desk.recover(yes=False)
    assert (report.outcome, report.route) == ("recovered", "recovery-pr")
