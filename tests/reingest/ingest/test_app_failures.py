"""App runs that do not conclude as successful: the quoted error, timeouts and migrations."""

import pytest

from reingest.sandbox.upstream import app
from reingest.sandbox.upstream.mixes import M2, P1
from reingest.scan.survey import scan
from tests.recoveries import ids, loss

OTHER_KEY = "dsr1-fp8-h100-vllm"


def list_app_runs(world):
    return [run for run in world.actions.runs.values() if run.workflow == app.INGEST]


def publish_pr(world, *keys):
    pr = world.open_pr(*keys)
    world.pin(pr, world.sweep(pr))
    world.merge(pr)
    world.settle()
    return pr


def test_plan_quotes_failed_step_and_error(desk_for):
    assert desk_for(loss(M2, "L11-bug")).plan().cause.error == (
        "The app's run ended as failure at 'Ingest results to DB': "
        "error: TypeError: a column of the results is undefined"
    )


def test_timeout_while_writing_rows_is_a_failed_ingest(desk_for):
    cause = desk_for(loss(M2, "L11-timeout")).plan().cause
    assert cause.id == "L11"
    assert "cancelled at 'Ingest results to DB'" in cause.error


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
def test_timeout_after_report_is_a_successful_ingest(desk_for, mix):
    desk = desk_for(loss(mix, "L10"))
    desk.world.app_version = "new"
    desk.faults.warmup_timeouts = 1
    report = desk.recover()
    assert list_app_runs(desk.world)[-1].conclusion == "cancelled"
    assert (report.outcome, report.proof.holds) == ("recovered", True)
    assert desk.recover().outcome == "already-published"
    assert desk.counted("dispatches", "reruns") == (1, 0)
    with desk.services() as services:
        assert scan(services, 90).incidents == []


def test_unapplied_migration_stops_before_any_write(desk_for):
    desk = desk_for(loss(M2, "L11-migration"))
    report = desk.recover()
    assert (report.outcome, ids(report)) == ("stopped", ["migration-unapplied"])
    assert desk.counted("dispatches", "reruns") == (0, 0)
    [finding] = desk.plan().findings
    assert "_add_column.sql" in finding.evidence[1]
    pr_number = desk.world.incident.pr.number
    assert finding.remedy.endswith(f"reingest recover {pr_number} --accept migration-unapplied")

    desk.world.apply_migrations()
    assert desk.recover(accept=["migration-unapplied"]).outcome == "recovered"


@pytest.mark.parametrize(
    ("target", "expected_ids"), [("production", []), ("staging", ["migration-unapplied"])]
)
def test_later_production_ingest_clears_migration_stop(desk_for, target, expected_ids):
    desk = desk_for(loss(M2, "L11-migration"))
    world = desk.world
    world.apply_migrations()
    payload = {"run-id": str(world.sweep(world.open_pr(OTHER_KEY)).id), "database-target": target}
    app.dispatch(world, "ingest-results", payload, "maintainer")
    world.settle()
    assert ids(desk.plan()) == expected_ids


def test_migration_failure_of_another_merge_stops_the_repair(desk_for):
    desk = desk_for(loss(M2, "L10"))
    desk.world.add_migration("099_add_index.sql")
    publish_pr(desk.world, OTHER_KEY)
    assert ids(desk.plan()) == ["migration-unapplied"]


def test_own_dispatch_is_repeated_after_migration_without_app_change(desk_for):
    desk = desk_for(loss(M2, "L10"))
    desk.world.add_migration("099_add_index.sql")
    assert desk.recover().outcome == "failed"
    assert ids(desk.plan()) == ["migration-unapplied"]
    desk.world.apply_migrations()
    publish_pr(desk.world, OTHER_KEY)
    assert desk.recover().outcome == "recovered"
