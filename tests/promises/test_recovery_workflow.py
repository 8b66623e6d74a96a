"""The route `recovery-workflow` and pinned attempts, under concurrent changes and API errors."""

import pytest

from reingest.sandbox.faults import ALWAYS, BAD_GATEWAY, COMMENT, MERGE
from reingest.sandbox.upstream.mixes import M3
from tests.promises import meddling
from tests.promises.auditor import DONE
from tests.promises.operator_requests import WORKFLOW_DISPATCH, is_app_dispatch
from tests.promises.operators import recover_and_die, recover_together
from tests.recoveries import ids

AGENTX, APPEND_ONLY, PINNED_ATTEMPT = "trailers-missing", "append-only-lost", "pinned-attempt"


def assert_recovered(desk, report, pr_count=0):
    """A maintainer's re-run starts GPU jobs here. The auditor checks that reingest starts none."""
    assert report.outcome == "recovered", report.findings
    desk.auditor.check_report(report)
    assert desk.counted("recovery_prs", "merges") == (pr_count, pr_count)
    assert desk.counted("rows_published") == desk.auditor.rows > 0


def assert_recovered_by_workflow(desk, report, dispatch_count=1):
    assert_recovered(desk, report)
    assert report.route == "recovery-workflow"
    assert desk.counted("workflow_dispatches") == dispatch_count


def get_stored_attempt(desk):
    stored_run = desk.world.dashboard.runs.get(desk.world.incident.source.id)
    return stored_run.attempt if stored_run else None


def merge_newer_results(desk):
    desk.auditor.newer_sources.append(meddling.merge_newer_results(desk.world))


# The source is re-run


@pytest.mark.parametrize("rerun", [meddling.rerun_the_source, meddling.rerun_all_source_jobs])
def test_source_rerun_after_approval_prevents_the_dispatch(audited, rerun):
    desk = audited(AGENTX)
    desk.faults.after(COMMENT, lambda: rerun(desk.world))
    assert (ids(desk.recover()), desk.counted("workflow_dispatches")) == (["source-changed"], 0)
    desk.world.settle()
    assert ids(desk.recover(yes=False)) == ["approval-needed"]
    assert_recovered_by_workflow(desk, desk.recover())
    assert get_stored_attempt(desk) == 2


@pytest.mark.parametrize("story", [AGENTX, APPEND_ONLY])
def test_source_rerun_at_dispatch_is_not_reported_as_recovered(audited, story):
    """The workflow sends no attempt, so the app stores attempt 2, which nobody has approved."""
    desk = audited(story)
    world = desk.world
    world.sweep_seconds = 1

    def complete_second_attempt():
        meddling.rerun_the_source(world)
        world.settle()

    desk.faults.before(WORKFLOW_DISPATCH, complete_second_attempt)
    assert (desk.recover().outcome, get_stored_attempt(desk)) == ("unverified", 2)
    world.settle()
    report = desk.recover()
    desk.auditor.check_report(report)
    assert report.outcome in DONE, report.findings


def test_source_rerun_after_dispatch_fails_the_ingest_and_the_next_run_recovers(audited):
    """The app rejects a source whose latest attempt is still running."""
    desk = audited(APPEND_ONLY)
    desk.faults.after(WORKFLOW_DISPATCH, lambda: meddling.rerun_the_source(desk.world))
    assert (desk.recover().outcome, get_stored_attempt(desk)) == ("failed", None)
    desk.world.settle()
    report = desk.recover()
    desk.auditor.check_report(report)
    assert (report.outcome, get_stored_attempt(desk)) == ("recovered", 2), report.findings


def test_source_rerun_after_ingest_does_not_affect_verification(audited):
    desk = audited(AGENTX)
    assert not recover_and_die(desk, "after", WORKFLOW_DISPATCH)
    desk.world.settle()
    meddling.rerun_the_source(desk.world)
    desk.world.settle()
    assert_recovered_by_workflow(desk, desk.recover())
    assert get_stored_attempt(desk) == 1


@pytest.mark.parametrize("side", ["before", "after"])
def test_source_rerun_at_redispatch_publishes_the_pinned_attempt(audited, side):
    desk = audited(PINNED_ATTEMPT)
    getattr(desk.faults, side)(is_app_dispatch, lambda: meddling.rerun_the_source(desk.world))
    assert_recovered(desk, desk.recover())
    assert (get_stored_attempt(desk), desk.world.incident.source.attempt) == (1, 3)


def test_deleted_artifacts_of_the_pinned_attempt_require_a_recovery_pr(audited):
    desk = audited(PINNED_ATTEMPT)
    desk.faults.after(COMMENT, lambda: meddling.rerun_all_source_jobs(desk.world))
    assert (ids(desk.recover()), desk.counted("dispatches")) == (["source-changed"], 0)
    desk.world.settle()
    assert_recovered(desk, desk.recover(), pr_count=1)
    assert get_stored_attempt(desk) == 3


def test_source_rerun_at_our_merge_publishes_no_unapproved_attempt(audited):
    desk = audited(M3)
    desk.faults.before(MERGE, lambda: meddling.rerun_the_source(desk.world))
    assert ids(desk.recover()) == ["attempt-lost"]
    desk.world.settle()
    assert get_stored_attempt(desk) is None
    assert_recovered(desk, desk.recover(accept=["earlier-attempt-lost"]), pr_count=2)
    assert get_stored_attempt(desk) == 2


# Other runs of the workflow


@pytest.mark.parametrize("is_approved", [False, True], ids=["before the plan", "after approval"])
@pytest.mark.parametrize("start_workflow", meddling.STARTS_THE_WORKFLOW)
def test_pending_workflow_run_delays_the_dispatch(audited, start_workflow, is_approved):
    desk = audited(AGENTX)

    def start_visible_run():
        start_workflow(desk.world)
        desk.world.wait(10)

    if is_approved:
        desk.faults.after(COMMENT, start_visible_run)
    else:
        start_visible_run()
    report = desk.recover()
    if start_workflow is meddling.start_workflow_for_another_merge:
        assert_recovered_by_workflow(desk, report)
    else:
        assert ids(report) == ([] if is_approved else ["in-flight"])
        desk.world.settle()
        assert desk.recover().outcome == "already-published"
        assert (desk.counted("workflow_dispatches"), get_stored_attempt(desk)) == (0, 1)


def test_workflow_run_for_the_same_merge_closes_our_pr(audited):
    desk = audited(M3)
    desk.world.hub.rules.reviews = 1
    assert desk.recover().outcome == "waiting"
    meddling.start_workflow_for_the_merge(desk.world)
    meddling.approve(desk.world)
    desk.world.settle()
    assert desk.recover().outcome == "already-published"
    assert (desk.counted("merges"), desk.our_prs[0].is_open) == (0, False)


@pytest.mark.parametrize(("story", "seed"), [(APPEND_ONLY, 1), (PINNED_ATTEMPT, 0)])
def test_concurrent_operators_post_one_audit(audited, story, seed):
    desk = audited(story)
    reports = recover_together(desk, [desk.world.token, desk.world.hire("second-on-call")], seed)
    assert all(report.outcome in DONE for report in reports), [r.findings for r in reports]
    assert (get_stored_attempt(desk), len(desk.comments("audit"))) == (1, 1)
    assert desk.counted("recovery_prs", "rows_published") == (0, desk.auditor.rows)


# Newer results


def delay_by_another_run(desk):
    meddling.start_workflow_for_another_merge(desk.world)
    desk.world.wait(10)


def delay_by_an_error(desk):
    desk.faults.before(WORKFLOW_DISPATCH, BAD_GATEWAY)


def delay_by_a_rate_limit(desk):
    desk.world.quota.throttle(600)


def delay_by_a_limited_dispatch(desk):
    desk.faults.before(WORKFLOW_DISPATCH, lambda: desk.world.quota.throttle(60))


@pytest.mark.parametrize(
    "delay",
    [delay_by_another_run, delay_by_an_error, delay_by_a_rate_limit, delay_by_a_limited_dispatch],
)
def test_newer_results_during_a_delay_prevent_the_dispatch(audited, delay):
    """The workflow's run dates the rows, so a late one would replace the newer results."""
    desk = audited(AGENTX)

    def delay_and_merge():
        delay(desk)
        desk.world.timeline.after(5, lambda: merge_newer_results(desk))

    desk.faults.after(COMMENT, delay_and_merge)
    report = desk.recover()
    assert (report.outcome, ids(report)[-1:]) == ("stopped", ["superseded"])
    assert desk.counted("workflow_dispatches") == 0


def test_expired_plan_is_not_dispatched(audited):
    desk = audited(AGENTX)

    def throttle_and_expire_artifacts():
        delay_by_a_rate_limit(desk)
        meddling.expire_the_source(desk.world)

    desk.faults.after(COMMENT, throttle_and_expire_artifacts)
    assert (ids(desk.recover()), desk.counted("workflow_dispatches")) == (["artifacts-expired"], 0)


def test_unrelated_changelog_entry_needs_no_second_approval(audited):
    desk = audited(APPEND_ONLY)
    desk.faults.after(COMMENT, lambda: meddling.add_an_entry(desk.world))
    assert_recovered_by_workflow(desk, desk.recover())
    assert len(desk.comments("approval")) == 1


def test_newer_results_after_the_dispatch_are_displayed(audited):
    desk = audited(AGENTX)
    desk.faults.after(WORKFLOW_DISPATCH, lambda: merge_newer_results(desk))
    assert desk.recover().outcome == "recovered"
    desk.world.settle()
    assert (get_stored_attempt(desk), desk.counted("rows_published")) == (1, 0)


# Failures


def test_workflow_dispatch_is_retried_a_limited_number_of_times(audited):
    desk = audited(APPEND_ONLY)
    hook = desk.faults.before(WORKFLOW_DISPATCH, BAD_GATEWAY, times=ALWAYS)
    assert (ids(desk.recover())[-1:], hook.seen) == (["workflow-run-missing"], 3)
    hook.times = 0
    assert_recovered_by_workflow(desk, desk.recover())


def test_failed_dispatch_step_is_replaced_by_our_dispatch(audited):
    desk = audited(APPEND_ONLY)
    desk.faults.failing_steps["Trigger database ingest"] = 1
    assert_recovered_by_workflow(desk, desk.recover())
    assert desk.counted("dispatches") == 1


def test_failed_app_run_of_the_workflow_is_rerun(audited):
    desk = audited(AGENTX)
    desk.faults.failing_steps["Ingest results to DB"] = 1
    assert desk.recover().outcome == "failed"
    report = desk.recover()
    assert_recovered(desk, report)
    assert (report.route, desk.counted("workflow_dispatches")) == ("rerun-app", 1)


def test_unreadable_workflow_log_causes_no_second_dispatch(audited):
    desk = audited(APPEND_ONLY)
    assert not recover_and_die(desk, "after", WORKFLOW_DISPATCH)
    desk.world.wait(3600)
    hook = desk.faults.before(r"GET .*/InferenceX/actions/jobs/\d+/logs$", BAD_GATEWAY)
    hook.times = ALWAYS
    desk.recover()
    assert desk.counted("workflow_dispatches") == 1
