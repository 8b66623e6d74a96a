"""The scan and the plan follow the app's rules for what it stores and displays, and agree."""

import pytest

from reingest.curves.purge_forecast import Forecast
from reingest.curves.purge_proof import prove_purge
from reingest.publications.evaluation import NOT_YET_COMPARED
from reingest.sandbox.stories import corrections, recoveries, stored_rows
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, OTHER_KEY, SIBLING_KEY
from reingest.sandbox.upstream.mixes import M2, M3, P1
from reingest.scan import survey
from tests.recoveries import after_founding, ids, loss
from tests.withdrawals import withdraw

HOUR = 3600
HIDDEN_DEPLOYMENT_KEY = "minimaxm4-fp8-b200-sglang"


def get_causes(desk, pr=None):
    """Return the cause by the scan and by the plan. It is None where nothing is lost."""
    number = (pr or desk.world.incident.pr).number
    scan_cause = next((each.cause for each in desk.scan().incidents if each.pr == number), None)
    plan = desk.plan(number)
    return scan_cause, None if plan.outcome == "already-published" else plan.cause.id


def publish(*keys):
    def publish_keys(world):
        world.pr = world.open_pr(*keys, entry_each=True)
        world.source, world.target = world.publish(world.pr), world.pr.url

    return after_founding(publish_keys)


@pytest.mark.parametrize("key", [FIXED_KEY, AGENTIC_KEY])
@pytest.mark.parametrize("cause", ["L11-pending", "L11-timeout", "L13-pending"])
def test_a_pending_run_is_an_incident_that_is_repaired_through_the_app(desk_for, cause, key):
    desk = desk_for(loss(M3, cause, key))
    stored_runs, source = desk.world.dashboard.runs, desk.world.incident.source
    assert stored_runs[source.id].is_pending
    assert get_causes(desk) == (cause[:3], cause[:3])
    assert desk.scan().wrong_curves == []
    assert desk.plan().route in ("rerun-app", "redispatch")

    assert desk.recover().outcome == "recovered"
    assert not desk.world.dashboard.runs[source.id].is_pending
    assert desk.scan().outcome == "healthy"


@pytest.mark.parametrize("key", [FIXED_KEY, AGENTIC_KEY])
@pytest.mark.parametrize("cause", ["L11-pending", "L13-pending"])
def test_a_pending_run_is_found_on_the_day_of_the_displayed_run(desk_for, cause, key):
    def publish_and_lose(world):
        world.publish(world.open_pr(key))
        lose(world, cause, key)

    desk = desk_for(after_founding(publish_and_lose))
    assert get_causes(desk) == (cause[:3], cause[:3])
    assert desk.scan().wrong_curves == []


def test_pending_run_is_found_if_availability_omits_only_one_of_its_workloads(desk_for):
    def lose_and_publish(world):
        lose(world, "L11-pending", FIXED_KEY, AGENTIC_KEY)
        world.advance_main(AGENTIC_KEY)
        world.wait(24 * HOUR)
        world.advance_main(FIXED_KEY)

    desk = desk_for(after_founding(lose_and_publish))
    assert get_causes(desk) == ("L11", "L11")


@pytest.mark.parametrize(
    "corrupt",
    [stored_rows.drop_row, stored_rows.drop_eval, stored_rows.drop_trace, stored_rows.alter_value],
)
def test_one_wrong_row_is_the_same_incident_in_the_scan_and_the_plan(desk_for, corrupt):
    desk = desk_for(publish(FIXED_KEY, OTHER_KEY, AGENTIC_KEY))
    corrupt(desk.world, desk.world.source)
    assert get_causes(desk, desk.world.pr) == ("L13", "L13")


def test_incomplete_manual_ingest_after_lost_dispatch_has_one_cause(desk_for):
    def lose_and_ingest(world):
        incident = lose(world, "L10")
        world.wait(30 * HOUR)
        world.faults.skipped_rows = 1
        world.ingest(incident.source, incident.target)

    assert get_causes(desk_for(after_founding(lose_and_ingest, P1))) == ("L13", "L13")


@pytest.mark.parametrize("is_deleted", [False, True])
def test_one_missing_eval_is_found_without_artifacts(desk_for, is_deleted):
    desk = desk_for(publish(FIXED_KEY, SIBLING_KEY, "dsr1-fp4-gb200-dynamo-sglang"))
    world = desk.world
    (world.delete_run if is_deleted else world.expire)(world.source)
    assert get_causes(desk, world.pr) == (None, None)
    stored_rows.drop_eval(world, world.source)
    desk.move_to_another_machine()
    assert get_causes(desk, world.pr) == ("L13", "L13")


@pytest.mark.parametrize("recovered_key", [FIXED_KEY, SIBLING_KEY])
def test_pending_run_does_not_complete_a_partial_recovery(desk_for, recovered_key):
    def lose_and_recover_one_key(world):
        incident = lose(world, "L11-pending", FIXED_KEY, SIBLING_KEY)
        world.wait(24 * HOUR)
        recoveries.recover_in_part(world, incident, recovered_key)

    assert get_causes(desk_for(after_founding(lose_and_recover_one_key))) == ("L11", "L11")


def test_a_purged_point_does_not_explain_a_missing_eval(desk_for):
    desk = desk_for(publish(FIXED_KEY, OTHER_KEY))
    corrections.purge_point(desk.world, desk.world.source, isl=1024, conc=4, model="dsr1")
    stored_rows.drop_eval(desk.world, desk.world.source)
    assert get_causes(desk, desk.world.pr) == ("L13", "L13")


@pytest.mark.parametrize("corrupt", [None, stored_rows.drop_row, stored_rows.alter_value])
def test_rows_without_deployment_fields_are_matched_one_to_one(desk_for, corrupt):
    desk = desk_for(publish(HIDDEN_DEPLOYMENT_KEY, f"{HIDDEN_DEPLOYMENT_KEY}-tp4"))
    if corrupt:
        corrupt(desk.world, desk.world.source)
    assert get_causes(desk, desk.world.pr) == (("L13", "L13") if corrupt else (None, None))


def test_a_newer_interchangeable_release_supersedes_a_loss(desk_for):
    def lose_and_publish(world):
        lose(world, "L1", "glm5.2-fp8-mi355x-sglang")
        world.at(days_ago=1)
        world.advance_main("glm5.3-fp8-mi355x-sglang")

    desk = desk_for(after_founding(lose_and_publish))
    assert "superseded" in ids(desk.plan())
    assert [incident.state for incident in desk.scan().incidents] == ["superseded"]


def test_an_incident_from_a_stale_response_is_not_cached(desk_for):
    desk = desk_for(publish(FIXED_KEY))
    desk.faults.stale_reads = 1000
    desk.scan()
    desk.faults.stale_reads = 0
    assert desk.scan().outcome == "healthy"


def test_a_cached_incident_is_evaluated_again_once_the_dashboard_returns_other_rows(desk_for):
    desk = desk_for(publish(FIXED_KEY))
    world = desk.world
    complete_run = world.dashboard.runs[world.source.id]
    stored_rows.drop_row(world, world.source)
    assert [incident.cause for incident in desk.scan().incidents] == ["L13"]
    world.dashboard.runs[world.source.id] = complete_run
    assert desk.scan().outcome == "healthy"


def test_values_past_the_download_limit_are_unknown_until_a_later_scan(desk_for, monkeypatch):
    desk = desk_for(publish(FIXED_KEY))
    stored_rows.alter_value(desk.world, desk.world.source)
    desk.world.publish(desk.world.open_pr(OTHER_KEY))
    monkeypatch.setattr(survey, "MAX_DOWNLOADS", 1)
    report = desk.scan()
    assert {each.reason for each in report.unknown} == {NOT_YET_COMPARED}
    for _ in report.unknown:
        report = desk.scan()
    assert report.unknown == []
    assert [(each.pr, each.cause) for each in report.incidents] == [(desk.world.pr.number, "L13")]


@pytest.mark.parametrize("url", [stored_rows.EXTERNAL_PAGE_URL, ""])
def test_a_curve_with_rows_from_outside_the_repository_is_evaluated(desk_for, url):
    def hide_points(world):
        world.publish(world.open_pr(FIXED_KEY, SIBLING_KEY))
        world.wait(HOUR)
        world.source = world.publish(world.open_pr(FIXED_KEY))
        world.wait(HOUR)
        stored_rows.store_external_run(world, world.source, url=url, append_only=True, conc=4)

    desk = desk_for(after_founding(hide_points))
    problems = {(wrong.problem, wrong.run) for wrong in desk.scan().wrong_curves}
    assert problems == {("points-hidden", desk.world.source.id)}


def test_a_pending_run_below_a_newer_run_is_an_incident(desk_for):
    def lose_and_publish(world):
        lose(world, "L13-pending", FIXED_KEY)
        world.wait(24 * HOUR)
        world.publish(world.open_pr(FIXED_KEY))

    desk = desk_for(after_founding(lose_and_publish))
    assert get_causes(desk) == ("L13", "L13")


def append_points(world):
    return world.publish(world.open_pr(FIXED_KEY, fields={"append-only": True}))


def test_a_pending_run_that_an_append_of_the_same_day_skips_is_an_incident(desk_for):
    def lose_and_append(world):
        lose(world, "L13-pending", FIXED_KEY)
        append_points(world)

    desk = desk_for(after_founding(lose_and_append))
    assert desk.world.dashboard.runs[desk.world.incident.source.id].is_pending
    assert get_causes(desk) == ("L13", "L13")


def test_an_append_does_not_supersede_the_wrong_rows_that_it_inherits(desk_for):
    desk = desk_for(publish(FIXED_KEY))
    stored_rows.alter_value(desk.world, desk.world.source)
    append_points(desk.world)
    assert [incident.state for incident in desk.scan().incidents] == ["unverified"]


def test_a_pending_attempt_is_an_incident_while_the_earlier_attempt_is_displayed(desk_for):
    desk = desk_for(loss(M2, "L13-some"))
    world, source = desk.world, desk.world.incident.source
    world.rerun(source)
    world.settle()
    desk.faults.failed_writes = 1
    desk.recover(route="redispatch")
    stored_run = world.dashboard.runs[source.id]
    assert (stored_run.is_pending, stored_run.attempt) == (True, 2)
    assert None not in get_causes(desk)


def test_a_purge_may_uncover_a_run_of_another_repository(desk_for):
    def publish_over_external_run(world):
        template = world.publish(world.open_pr(FIXED_KEY))
        world.wait(HOUR)
        url = "https://github.com/vendor/benchmarks/actions/runs/77"
        stored_rows.store_external_run(world, template, url=url, run_id=77)
        world.wait(HOUR)
        world.source = world.publish(world.open_pr(FIXED_KEY))

    desk = desk_for(after_founding(publish_over_external_run))
    assert "uncovers-wrong-curve" not in ids(withdraw(desk, desk.world.source.url))


def test_a_forecast_that_names_no_drafter_graph_is_verified(desk_for):
    desk = desk_for(publish("kimik3.1-fp4-b300-vllm-mtp-agentic"))
    stored_run = desk.world.dashboard.runs[desk.world.source.id]
    after = [(desk.world.source.id, stored_run.date, len(stored_run.points))]
    curves = {"kimik3.1 fp4 b300 vllm agentic": ([], after)}
    with desk.services() as services:
        ending = prove_purge(
            services, Forecast(run=1, made_on=stored_run.date, curves=curves), None
        )
    assert (ending.outcome, ending.findings) == ("withdrawn", ())
