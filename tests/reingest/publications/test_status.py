"""A merge is published only if the dashboard has all of the right run. Scan and plan agree."""

import pytest

from reingest.sandbox.stories import corrections, recoveries
from reingest.sandbox.stories.decoys import revert
from reingest.sandbox.stories.losses import lose, lose_swept, record_loss
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, OTHER_KEY
from reingest.sandbox.upstream.mixes import M2, M3
from tests.recoveries import after_founding, ids, loss

DAY = 24 * 3600


def verdicts(desk):
    """The cause by the scan and by the plan, or None where nothing is lost."""
    pr = desk.world.incident.pr.number
    scanned = next((each.cause for each in desk.scan().incidents if each.pr == pr), None)
    plan = desk.plan(pr)
    return scanned, None if plan.outcome == "already-published" else plan.cause.id


def wait_two_days(desk):
    desk.clock.sleep(2 * DAY)


def lose_the_cache(desk):
    desk.move_to_another_machine()


def expire(desk):
    desk.world.expire(desk.world.incident.source)


def rerun(desk):
    desk.world.rerun(desk.world.incident.source)
    desk.world.settle()


def rerun_all_jobs(desk):
    desk.world.rerun(desk.world.incident.source, delete_artifacts=True)
    desk.world.settle()


@pytest.mark.parametrize("then", [wait_two_days, lose_the_cache, expire, rerun, rerun_all_jobs])
@pytest.mark.parametrize(
    "cause", ["L13-some", "L13-evals", "L13-traces", "L13-zeroes", "L12", "L12-foreign"]
)
def test_a_partial_or_wrong_ingest_stays_an_incident(desk_for, cause, then):
    desk = desk_for(loss(M3, cause))
    assert verdicts(desk) == (cause[:3], cause[:3])
    then(desk)
    desk.clock.sleep(3600)
    assert verdicts(desk) == (cause[:3], cause[:3])


def test_missing_traces_stay_an_incident_after_a_rerun_of_a_run_pinned_by_comment(desk_for):
    desk = desk_for(loss(M2, "L13-traces"))
    rerun(desk)
    assert verdicts(desk) == ("L13", "L13")


def test_a_sweep_that_lacked_points_is_still_published_once_it_has_expired(desk_for):
    def events(world):
        pr, world.faults.failing_gpu_jobs = world.open_pr("dsr1-fp8-h100-vllm"), 2
        world.source, world.target = world.publish(pr), pr.url
        world.expire(world.source)

    desk = desk_for(after_founding(events))
    assert (desk.scan().incidents, desk.plan().outcome) == ([], "already-published")


def test_a_wrongly_pinned_run_that_is_deleted_leaves_the_prs_own(desk_for):
    desk = desk_for(loss(M3, "L12-foreign"))
    newest = max(desk.world.dashboard.runs.values(), key=lambda stored: stored.rank)
    desk.world.delete_run(newest.source)
    assert verdicts(desk) == ("L12", "L12")
    assert desk.plan().source_run == desk.world.incident.source.id


def test_an_ingest_into_staging_is_not_this_one(desk_for):
    desk = desk_for(loss(M3, "L10-staging"))
    assert verdicts(desk) == ("L10", "L10")
    assert desk.recover().outcome == "recovered"


def test_the_rows_of_an_attempt_from_before_the_merge_are_not_this_ones(desk_for):
    def events(world):
        pr = world.open_pr()
        world.ingest(source := world.sweep(pr))
        world.settle()
        world.rerun(source)
        world.settle()
        lose_swept(world, "L10", pr, source)

    assert verdicts(desk_for(after_founding(events))) == ("L10", "L10")


def test_a_deleted_sweep_with_gaps_is_the_wrong_source_if_the_pr_has_a_complete_one(desk_for):
    desk = desk_for(loss(cause="L12"))
    desk.world.delete_run(max(desk.world.dashboard.runs.values(), key=lambda r: r.rank).source)
    assert verdicts(desk) == ("L12", "L12")


def test_evals_are_missed_only_on_the_curves_that_had_any_also_once_they_have_expired(desk_for):
    def events(world):
        world.expire(lose(world, "L13-evals", FIXED_KEY, AGENTIC_KEY).source)
        world.mend_app()
        world.advance_main(FIXED_KEY)

    [incident] = desk_for(after_founding(events)).scan().incidents
    assert incident.state == "superseded"


@pytest.mark.parametrize("cause", ["L13-evals", "L13-traces"])
def test_what_a_deleted_run_should_have_had_is_still_missed(desk_for, cause):
    desk = desk_for(loss(M3, cause, FIXED_KEY, AGENTIC_KEY))
    desk.world.delete_run(desk.world.incident.source)
    assert verdicts(desk) == ("L13", "L13")


def test_a_correction_that_changes_no_row_does_not_explain_missing_ones(desk_for):
    desk = desk_for(loss(M3, "L13-some"))
    corrections.make_append_only(desk.world, desk.world.incident.source)
    assert verdicts(desk) == ("L13", "L13")


def test_a_run_whose_every_point_was_purged_on_purpose_is_not_lost(desk_for):
    def events(world):
        run = world.publish(world.open_pr(AGENTIC_KEY))
        for point in list(world.dashboard.runs[run.id].points.values()):
            corrections.purge_point(world, run, id=point["id"])

    assert desk_for(after_founding(events)).scan().incidents == []


def swept_twice(change):
    """A PR is swept, changed, swept again, and merged with the pin of its first sweep."""

    def events(world):
        world.first = world.sweep(pr := world.open_pr())
        world.push(pr, change)
        second = world.sweep(pr)
        world.pin(pr, world.first)
        record_loss(world, "L12", pr, second, world.merge(pr))

    return after_founding(events)


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_sweep_from_before_the_prs_last_change_is_the_wrong_source(desk_for, is_deleted):
    desk = desk_for(swept_twice(lambda edit: edit.retune(FIXED_KEY)))
    if is_deleted:
        desk.world.delete_run(desk.world.first)
    assert verdicts(desk) == ("L12", "L12")
    report = desk.recover(desk.world.incident.pr.number, accept=["wrong-source"])
    assert (report.outcome, report.source_run) == ("recovered", desk.world.incident.source.id)
    assert desk.scan().outcome == "healthy"


def test_an_earlier_sweep_that_measured_the_same_is_as_good_as_the_last(desk_for):
    desk = desk_for(swept_twice(lambda edit: edit.write("docs/a.md", "Words")))
    assert verdicts(desk) == (None, None)


def test_a_recovery_of_some_entries_leaves_the_others_lost(desk_for):
    def events(world):
        pr = world.open_pr(FIXED_KEY, OTHER_KEY, entry_each=True)
        recoveries.recover_in_part(world, lose_swept(world, "L1", pr, world.sweep(pr)), FIXED_KEY)

    desk = desk_for(after_founding(events))
    assert verdicts(desk) == ("L1", "L1")
    recoveries.recover_in_part(desk.world, desk.world.incident, OTHER_KEY)
    assert verdicts(desk) == (None, None)


def test_a_recovery_that_joins_entries_takes_the_originals_place_and_supersedes_nothing(desk_for):
    def events(world):
        pr = world.open_pr(FIXED_KEY, OTHER_KEY, entry_each=True)
        first = lose_swept(world, "L1", pr, world.sweep(pr))
        lose(world, "L1", FIXED_KEY)
        recoveries.recover_in_part(world, first, FIXED_KEY, OTHER_KEY)

    desk = desk_for(after_founding(events))
    found = [(each.pr, each.state) for each in desk.scan().incidents]
    assert found == [(desk.world.incidents[1].pr.number, "lost")]


def test_a_commit_without_a_pr_is_recovered_under_the_number_that_it_links_to(desk_for):
    def events(world):
        pr = world.open_pr(FIXED_KEY, OTHER_KEY, entry_each=True)
        incident = lose_swept(world, "L5", pr, world.sweep(pr))
        recoveries.recover_in_part(world, incident, FIXED_KEY, OTHER_KEY)

    assert desk_for(after_founding(events)).scan().incidents == []


def test_a_commit_without_a_pr_is_found_by_the_closed_pr_that_it_links_to(desk_for):
    desk = desk_for(loss(cause="L5"))
    incident = desk.world.incident
    plan = desk.plan(incident.pr.number)
    assert (plan.merge, plan.source_run) == (incident.merge, incident.source.id)
    assert (plan.outcome, ids(plan)) == ("stopped", ["merge-unrecorded"])


def test_reverting_the_revert_brings_the_loss_back(desk_for):
    desk = desk_for(after_founding(lambda world: revert(world, revert(world, lose(world).pr))))
    assert verdicts(desk) == ("L1", "L1")
    assert len(desk.scan().incidents) == 1
    assert desk.recover().outcome == "recovered"


@pytest.mark.parametrize("fault", ["zeroed_rows", "dropped_evals", "skipped_rows"])
def test_a_recovery_that_stores_less_than_the_artifacts_is_unverified(desk_for, fault):
    desk = desk_for("forgot-reuse")
    setattr(desk.faults, fault, 1)
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("unverified", ["rows-missing"])


def test_a_recovery_that_stores_no_trace_is_unverified(desk_for):
    desk = desk_for(loss(M3, "L2"))
    desk.faults.dropped_traces = 1
    report = desk.recover()
    assert (report.outcome, report.proof.missing[0][:12]) == ("unverified", "the trace of")


def published(world):
    pr = world.open_pr()
    world.source, world.target = world.publish(pr), pr.url


def test_rows_that_were_replaced_are_said_to_be(desk_for):
    desk = desk_for(after_founding(published))
    newer = desk.world.publish(desk.world.open_pr())
    [finding] = desk.plan().findings
    assert f"are stored, but the dashboard shows run {newer.id} in place" in finding.message


@pytest.mark.parametrize("correct", [corrections.purge_point, corrections.relabel_point])
def test_a_corrected_run_is_not_lost(desk_for, correct):
    desk = desk_for(after_founding(published))
    correct(desk.world, desk.world.source, isl=1024, conc=4)
    plan = desk.plan()
    assert (plan.outcome, ids(plan)) == (
        "already-published",
        ["already-published", "run-corrected"],
    )
    assert plan.findings[1].evidence[0].startswith("dsr1 fp8 b200 sglang 1k/1k tp8 conc 4")
    assert desk.scan().outcome == "healthy"
