import pytest

from tests.recoveries import ids
from tests.reingest.sandbox.openapi import violations


@pytest.mark.parametrize(
    ("scenario", "route", "merges"),
    [
        ("forgot-reuse", "recovery-pr", 1),
        ("push-sweep-bogus-ingest", "recovery-pr", 1),
        ("push-sweep-skipped", "recovery-pr", 1),
        ("main-merged-in", "recovery-pr", 1),
        ("dispatch-lost", "redispatch", 0),
        ("app-failed", "rerun-app", 0),
        ("pinned-attempt", "redispatch", 0),
    ],
)
def test_recovers_with_proof_and_then_has_nothing_to_do(desk_for, scenario, route, merges):
    desk = desk_for(scenario)
    report = desk.recover()
    assert (report.outcome, report.route, report.findings) == ("recovered", route, [])
    assert desk.counted("gpu_jobs_started", "recovery_prs", "merges") == (0, merges, merges)
    assert report.proof.found == desk.counted("rows_published") == desk.counted("rows_expected") > 0
    assert len(desk.comments("audit")) == 1
    writes = desk.counted("writes")
    assert desk.recover().outcome == "already-published"
    assert desk.counted("writes") == writes


@pytest.mark.parametrize(
    ("scenario", "outcome", "finding"),
    [
        ("link-only", "nothing-owed", "nothing-owed"),
        ("artifacts-expired", "stopped", "artifacts-expired"),
        ("already-recovered", "already-published", "already-published"),
    ],
)
def test_writes_nothing(desk_for, scenario, outcome, finding):
    desk = desk_for(scenario)
    report = desk.recover()
    assert (report.outcome, ids(report), desk.counted("writes")) == (outcome, [finding], 0)


@pytest.mark.parametrize(
    ("scenario", "finding"),
    [
        ("config-drift", "drift-changed"),
        ("superseded", "superseded"),
        ("partial-sweep", "partial-coverage"),
        ("narrow-recovery", "partial-coverage"),
    ],
)
def test_a_judgement_stops_until_it_is_accepted(desk_for, scenario, finding):
    desk = desk_for(scenario)
    for accept in ([], ["source-rebased"]):
        report = desk.recover(accept=accept)
        assert (report.outcome, desk.counted("writes")) == ("stopped", 0)
        assert finding in ids(report)
    assert desk.plan(accept=[finding]).outcome == "planned"
    report = desk.recover(accept=[finding])
    assert (report.outcome, report.accepted) == ("recovered", [finding])
    assert f"**accepted** `{finding}`" in desk.comments("audit")[0].body
    assert desk.counted("gpu_jobs_started") == 0


@pytest.mark.parametrize(
    ("scenario", "remedy"),
    [("unauthorized-token", "public member"), ("private-member", "Make the membership public")],
)
def test_a_pin_that_upstream_would_ignore_stops_before_the_changelog(desk_for, scenario, remedy):
    desk = desk_for(scenario)
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("stopped", ["pin-unauthorized"])
    assert remedy in report.findings[0].remedy
    [pr], store = desk.our_prs, desk.world.store
    assert store.tree(pr.head).id == store.tree(store.main).id
    assert not pr.is_open
    assert desk.counted("gpu_jobs_started") == 0


def test_waits_for_a_review_and_carries_on_unasked(desk_for):
    desk = desk_for("review-required")
    report = desk.recover()
    assert (report.outcome, ids(report), desk.counted("merges")) == (
        "waiting",
        ["review-needed"],
        0,
    )
    [pr] = desk.our_prs
    assert pr.requested_teams
    desk.world.approve(pr)
    desk.move_to_another_machine()
    assert desk.recover(yes=False).outcome == "recovered"
    assert desk.counted("recovery_prs", "merges", "rules_bypassed") == (1, 1, 0)


def test_a_green_ingest_without_rows_is_checked_again_and_never_recovered_again(desk_for):
    desk = desk_for("green-but-empty")
    for _ in range(2):
        report = desk.recover()
        assert (report.outcome, report.proof.found) == ("unverified", 0)
        assert sum(line.startswith("dsr1 ") for line in report.proof.missing) == 8
    desk.faults.skipped_rows = 0
    desk.world.rerun(
        next(r for r in desk.world.actions.runs.values() if r.id == report.proof.app_run)
    )
    assert desk.recover().outcome == "recovered"
    [audit] = desk.comments("audit")
    assert ": recovered" in audit.body
    assert desk.counted("recovery_prs", "merges") == (1, 1)


@pytest.mark.parametrize(
    "scenario",
    ["forgot-reuse", "push-sweep-bogus-ingest", "trailers-missing", "pinned-attempt", "app-failed"],
)
def test_requests_and_replies_fit_githubs_description(desk_for, reference_data, scenario):
    desk = desk_for(scenario)
    desk.recover()
    # The permission probes are malformed on purpose.
    exchanges = [e for e in desk.world.requests if e.request.body != b"{}"]
    assert violations(reference_data, exchanges) == []


def test_one_recovery_stays_within_its_request_budget(desk_for):
    desk = desk_for("forgot-reuse")
    desk.recover()
    assert desk.counted("quota_used") - desk.counted("artifact_downloads") <= 38


def test_downloads_each_result_once_and_nothing_else(desk_for):
    desk = desk_for("push-sweep-bogus-ingest")
    desk.recover()
    names = {artifact.name for artifact in desk.world.incident.source.artifacts}
    bulky = {
        name for name in names if name.startswith("agentic_") or "logs" in name or "metrics" in name
    }
    repeated = {name for name in names if name.startswith("bmk_") and "agentic" not in name}
    assert bulky
    assert repeated
    assert desk.counted("artifact_downloads") == len(names - bulky - repeated)
