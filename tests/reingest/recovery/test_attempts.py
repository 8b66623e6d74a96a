"""A merge pins one attempt of its source run, and only that attempt may be published for it."""

import pytest

from reingest.sandbox.faults import COMMENT
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY
from tests.recoveries import after_founding, ids


def get_stored_attempt(desk):
    return desk.world.dashboard.runs[desk.world.incident.source.id].attempt


def lose_and_rerun(cause, key=FIXED_KEY, **rerun_options):
    def write_events(world):
        world.rerun(lose(world, cause, key).source, **rerun_options)

    return after_founding(write_events)


@pytest.mark.parametrize("key", [FIXED_KEY, AGENTIC_KEY])
@pytest.mark.parametrize("cause", ["L9", "L10", "L11"])
def test_redispatch_publishes_the_pinned_attempt(desk_for, cause, key):
    desk = desk_for(lose_and_rerun(cause, key))
    report = desk.recover()
    assert (report.outcome, report.route, report.findings) == ("recovered", "redispatch", [])
    assert desk.world.app_runs[-1].event.payload["source-run-attempt"] == "1"
    assert (report.source.attempt, get_stored_attempt(desk)) == (1, 1)
    assert (desk.plan().outcome, desk.scan().incidents) == ("already-published", [])


def test_artifacts_are_read_up_to_the_pinned_attempt(desk_for):
    def write_events(world):
        source = lose(world, "L10").source
        world.faults.failing_gpu_jobs = 3
        world.rerun(source)

    desk = desk_for(after_founding(write_events))
    report, source = desk.recover(), desk.world.incident.source
    assert (source.conclusion, report.source.conclusion) == ("failure", "success")
    assert (report.outcome, report.findings) == ("recovered", [])
    paths = " ".join(exchange.request.path for exchange in desk.world.requests)
    assert {a.attempt for a in source.artifacts if f"/artifacts/{a.id}/zip" in paths} == {1}


def test_stored_earlier_attempt_does_not_publish_a_later_pin(desk_for):
    def write_events(world):
        pr = world.open_pr()
        source = world.sweep(pr)
        world.ingest(source)
        world.rerun(source)
        world.settle()
        lose_swept(world, "L10", pr, source)

    desk = desk_for(after_founding(write_events))
    assert [incident.cause for incident in desk.scan().incidents] == ["L10"]
    assert (desk.recover().outcome, get_stored_attempt(desk)) == ("recovered", 2)


def test_rerun_after_publication_is_no_incident(desk_for):
    def write_events(world):
        pr = world.open_pr()
        world.rerun(world.publish(pr))
        world.target = pr.url

    desk = desk_for(after_founding(write_events))
    assert (desk.plan().outcome, desk.scan().incidents) == ("already-published", [])


def test_deleted_pinned_attempt_is_replaced_only_with_a_warning(desk_for):
    desk = desk_for(lose_and_rerun("L10", delete_artifacts=True))
    desk.settings["auto_approve"] = "true"
    report = desk.recover(yes=False)
    assert (report.outcome, desk.counted("writes")) == ("waiting", 0)
    report = desk.recover()
    assert (report.outcome, report.route) == ("recovered", "recovery-pr")
    assert (ids(report), get_stored_attempt(desk)) == (["attempt-not-pinned"], 2)
    assert desk.scan().incidents == []


def test_stored_later_attempt_is_an_incident_until_it_is_pinned(desk_for):
    def write_events(world):
        incident = lose(world, "L10")
        world.rerun(incident.source)
        world.settle()
        world.ingest(incident.source, incident.target)  # a dispatch without an attempt

    desk = desk_for(after_founding(write_events))
    assert [incident.pr for incident in desk.scan().incidents] == [desk.world.incident.pr.number]
    report = desk.recover()
    assert (report.outcome, desk.counted("writes")) == ("stopped", 0)
    assert "later-attempt-stored" in ids(report)
    source = desk.world.incident.source.id
    assert desk.recover(source=source, route="recovery-pr").outcome == "recovered"
    assert desk.scan().incidents == []


def test_recovery_workflow_selects_no_attempt_that_starts_after_its_ingest(desk_for):
    def run_workflow_after_rerun(world, merge):
        world.rerun(world.incident.source)
        world.settle()
        world.start_recovery_workflow(world.incident.source, merge)
        world.settle()

    desk = desk_for("dispatch-lost")
    incident = desk.world.incident
    for merge, is_incident in [
        (incident.merge, False),
        (incident.target, True),
        (incident.merge, False),
    ]:
        run_workflow_after_rerun(desk.world, merge)
        assert len(desk.scan().incidents) == is_incident
        assert (desk.plan().outcome != "already-published") == is_incident


def test_rerun_in_progress_stops_the_dispatch(desk_for):
    desk = desk_for("dispatch-lost")
    desk.faults.after(COMMENT, lambda: desk.world.rerun(desk.world.incident.source))
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("stopped", ["source-changed"])
    assert desk.counted("dispatches") == 0
