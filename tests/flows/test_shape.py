"""A flow is its tasks, in order, with no request between them."""

import subprocess
import sys

import pytest

from flows.preflight import run_preflight
from flows.report import report_sweep
from reingest.sandbox.faults import ALWAYS
from tests.conftest import PROJECT
from tests.snapshots import followed_up, snapshot

RUNBOOK = [
    "resolve_target",
    "derive_merge_sha",
    "select_source_run",
    "download_and_validate_artifacts",
    "craft_merge_commit",
    "poll_checks",
    "merge_recovery_pr",
    "dispatch_ingest",
    "verify",
]


def with_services(flow, **options):
    def run(desk):
        with desk.services() as services:
            flow(services, desk.box.target, **options)

    return run


def whole_snapshot(desk):
    snapshot(desk)
    desk.world.settle()
    followed_up(desk)


@pytest.mark.parametrize("names_a_source", [False, True])
def test_a_recovery_runs_the_runbooks_tasks_in_order(desk_for, names_a_source):
    desk = desk_for("forgot-reuse")
    source = desk.world.incident.source.id if names_a_source else ""
    assert desk.recover(source=source).outcome == "recovered"
    assert [name for name in dict.fromkeys(desk.host.tasks) if name in RUNBOOK] == RUNBOOK


@pytest.mark.parametrize(
    ("scenario", "run"),
    [
        ("forgot-reuse", lambda desk: desk.recover()),
        ("push-sweep-skipped", lambda desk: desk.recover()),
        ("app-failed", lambda desk: desk.recover()),
        ("on-call", lambda desk: desk.scan()),
        ("snapshot", whole_snapshot),
        ("preflight-no-pin", with_services(run_preflight)),
        ("sweep-report", with_services(report_sweep, comment=True)),
    ],
)
def test_no_request_is_made_between_tasks(desk_for, scenario, run):
    desk, inside, between = desk_for(scenario), [], []

    def note(request):
        (inside if desk.host.running else between).append(request.path)

    desk.faults.before(note, lambda: None, times=ALWAYS)
    run(desk)
    assert inside
    assert between == []


def test_the_tasks_can_be_imported_without_prefect():
    modules = {path.stem for path in (PROJECT / "tasks").glob("[a-z]*.py")} - {"incidents"}
    code = "; ".join([*(f"import tasks.{name}" for name in modules), "import sys"])
    check = f"{code}; sys.exit('prefect' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
