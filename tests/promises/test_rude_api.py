"""GitHub is slow, limits us, fails, or tells only part."""

from dataclasses import replace
from datetime import timedelta

import httpx
import pytest

from reingest.errors import TryLater
from reingest.http import transport
from reingest.sandbox.faults import ALWAYS, BAD_GATEWAY, HANG_UP, MERGE, PUSH, stall
from reingest.sandbox.github.actions import Step, StepFailed
from reingest.sandbox.github.model import REPO, Event
from reingest.sandbox.github.runs import Workflow
from reingest.sandbox.upstream.mixes import M3, P1
from tests.promises.auditor import assert_recovered_once
from tests.recoveries import ids


def quota(desk):
    return desk.counted("quota_used") - desk.counted("artifact_downloads")


def start_after_our_push(desk, file, job, seconds, action=lambda: None):
    def script(run):
        yield from desk.world.actions.job(run, job, seconds, [Step(job, action)])

    def start():
        pr = desk.our_prs[0]
        event = Event("pull_request", "on-call", pr.head, "synchronize", pr=pr)
        desk.world.actions.start(Workflow(REPO, file, file), event, job, script)

    desk.faults.after(PUSH, start, nth=2)


@pytest.mark.parametrize("scenario", ["main-moves", "merge-502", "rate-limited", "flaky-api"])
def test_the_hostile_scenarios_end_with_one_pr_and_one_merge(audited, scenario):
    desk = audited(scenario)
    assert_recovered_once(desk, desk.recover())
    assert desk.counted("requests_while_limited") == (4 if scenario == "rate-limited" else 0)


@pytest.mark.parametrize(("mix", "cause"), [(P1, "L1"), (P1, "L10"), (M3, "L11")])
def test_one_reply_in_five_fails_on_every_route(audited, mix, cause):
    desk = audited(mix, cause)
    desk.faults.flaky(1 / 5, seed=1)
    assert_recovered_once(desk, desk.recover(), *[cause == "L1"] * 2)


@pytest.mark.parametrize("fault", ["flaky replies", "stale search index"])
@pytest.mark.parametrize(
    ("story", "dispatch_counts"), [("append-only-lost", (1, 0)), ("pinned-attempt", (0, 1))]
)
def test_api_faults_cause_no_duplicate_dispatch(audited, story, dispatch_counts, fault):
    desk = audited(story)
    if fault == "flaky replies":
        desk.faults.flaky(1 / 5, seed=1)
    else:
        desk.faults.search_lag = 30 * 86400
    assert_recovered_once(desk, desk.recover(), prs=0, merges=0)
    assert desk.counted("workflow_dispatches", "dispatches") == dispatch_counts


@pytest.mark.parametrize("reply", [HANG_UP, BAD_GATEWAY], ids=["hang-up", "502"])
@pytest.mark.parametrize("request_line", ["GET .*/info/refs$", "POST .*/git-upload-pack$"])
def test_one_git_request_in_four_fails(audited, request_line, reply):
    desk = audited(P1)
    seen = desk.faults.before(request_line, lambda: reply if seen.seen % 4 == 1 else None)
    seen.times = ALWAYS
    assert_recovered_once(desk, desk.recover())


def test_a_merge_whose_reply_times_out(audited, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT", httpx.Timeout(1))
    desk = audited(M3)
    desk.faults.after(MERGE, stall(1.5))
    assert_recovered_once(desk, desk.recover())


@pytest.mark.parametrize("fault", ["cut_off_downloads", "corrupt_downloads"])
def test_a_damaged_download_is_fetched_again_and_never_believed(audited, fault):
    desk = audited(M3)
    setattr(desk.faults, fault, ALWAYS)
    with pytest.raises(TryLater, match="artifact"):
        desk.recover()
    assert desk.counted("writes") == 0
    setattr(desk.faults, fault, 2)
    assert_recovered_once(desk, desk.recover())


@pytest.mark.parametrize(
    ("delay", "finding"),
    [("mergeable_delay", "mergeability-unknown"), ("checks_delay", "gate-missing")],
)
def test_what_is_late_is_waited_for_and_what_is_too_late_is_left_to_the_next_run(
    audited, delay, finding
):
    desk = audited(M3)
    setattr(desk.faults, delay, 450)
    assert (ids(desk.recover()), desk.counted("merges")) == ([finding], 0)
    assert_recovered_once(desk, desk.recover())


def test_a_required_check_that_registers_late_is_not_bypassed(audited):
    desk = audited(M3)
    world = desk.world
    world.operator.role, world.hub.rules.checks = "admin", ("scanner",)

    def report_late():
        world.post_status(desk.our_prs[0], "scanner")

    desk.faults.after(PUSH, lambda: world.timeline.after(200, report_late), nth=2)
    assert_recovered_once(desk, desk.recover(admin=True))


@pytest.mark.parametrize("classic", [False, True], ids=["ruleset", "branch protection"])
def test_admin_passes_a_sign_off_but_no_check_that_is_absent_or_fails(audited, classic):
    desk = audited(M3)
    world, rules = desk.world, desk.world.hub.rules
    world.operator.role, rules.classic, rules.checks = "admin", classic, ("scanner", "sign-off")
    report = desk.recover(admin=True)
    assert (report.outcome, desk.comments("bypass")) == ("waiting", [])
    assert "missing: the required status scanner" in report.findings[-1].evidence
    world.post_status(desk.our_prs[0], "scanner", "failure")
    assert (ids(desk.recover(admin=True)), desk.counted("merges")) == (["checks-failed"], 0)
    world.post_status(desk.our_prs[0], "scanner")
    assert_recovered_once(desk, desk.recover(admin=True))
    assert desk.counted("rules_bypassed") == 1
    world.ledger.rules_bypassed = 0  # which the audit allows nobody else


@pytest.mark.parametrize(("mix", "cause"), [(P1, "L1"), (M3, "L1"), (P1, "L11")])
def test_a_search_index_that_is_days_behind_changes_nothing(audited, mix, cause):
    desk = audited(mix, cause)
    desk.faults.search_lag = 30 * 86400
    assert_recovered_once(desk, desk.recover(), *[cause == "L1"] * 2)


def test_a_failed_job_is_not_hidden_by_a_later_one_of_the_same_name(audited):
    def fail():
        raise StepFailed("no")

    desk = audited(M3)
    start_after_our_push(desk, "unit.yml", "test", 5, fail)
    start_after_our_push(desk, "docs.yml", "test", 10)
    report = desk.recover()
    assert (ids(report), report.findings[0].evidence[0]) == (["checks-failed"], "unit.yml")


def test_a_clean_recovery_and_a_long_wait_for_checks_cost_little(audited):
    quick, slow = audited(M3), audited(M3)
    start_after_our_push(slow, "unit.yml", "test", 30 * 60)
    for desk in (quick, slow):
        assert_recovered_once(desk, desk.recover())
    assert slow.clock.now() - quick.clock.now() > timedelta(minutes=29)
    assert quota(quick) <= 38
    assert quota(slow) - quota(quick) < 20


def test_the_apps_run_is_found_among_more_than_a_thousand(audited):
    desk = audited(P1, "L11")
    runs = desk.world.actions.runs
    failed = runs[max(runs)]
    for number in range(1, 1101):
        moment = failed.created_at + timedelta(seconds=number)
        other = Workflow(failed.workflow.repo, "other.yml", "Other")
        runs[-number] = replace(failed, id=failed.id + number, workflow=other, created_at=moment)
    report = desk.recover()
    assert (report.outcome, report.route) == ("recovered", "rerun-app")


@pytest.mark.parametrize(("stale_reads", "outcome"), [(2, "recovered"), (ALWAYS, "unverified")])
def test_a_stale_dashboard_is_read_again_and_is_never_proof(audited, stale_reads, outcome):
    desk = audited(P1)
    desk.faults.after(MERGE, lambda: setattr(desk.faults, "stale_reads", stale_reads))
    assert desk.recover().outcome == outcome
    desk.faults.stale_reads = 0
    desk.recover()
    assert '"recovered"' in desk.comments("audit")[0].body
    assert desk.counted("merges", "dispatches") == (1, 0)


def test_admin_passes_no_rule_that_only_github_can_judge(audited):
    desk = audited(M3)
    desk.world.operator.role, desk.world.hub.rules.deployments = "admin", ("staging",)
    assert (desk.recover(admin=True).outcome, desk.counted("merges")) == ("waiting", 0)
