import re

import pytest
from prefect.states import Scheduled

from flows.snapshot import snapshot, snapshot_follow_up
from tasks.runtime import approval, deployments
from tests.snapshots import KEY, MTP_KEY

pytestmark = pytest.mark.slow


def started(prefect):
    return prefect.box.ledger()["workflow_dispatches"]


def test_a_quick_run_shows_the_preview_and_waits_for_a_yes(deploy, reingest):
    prefect = deploy("snapshot")
    prefect.store(snapshot_schedule=True)
    run = prefect.carry_out(snapshot, prefect.start("snapshot"))
    assert (run.state.name, started(prefect)) == ("Suspended", 0)
    assert prefect.chat.subjects == ["The overview snapshot waits for approval"]
    assert "16 GPU jobs" in prefect.chat.received[0]["message"]

    shown = reingest("approve", "snapshot", "--yes")
    assert (shown.returncode, KEY in shown.stdout) == (0, True)
    prefect.world.advance_main()
    assert (prefect.carry_out(snapshot, run).state.name, started(prefect)) == ("Waiting", 1)


def test_a_yes_is_for_the_jobs_that_were_shown_and_a_no_starts_none(deploy, monkeypatch):
    prefect = deploy("snapshot")
    monkeypatch.delenv("REINGEST_SNAPSHOT_KEYS")
    prefect.store(snapshot_keys=[KEY])
    run = prefect.carry_out(snapshot, prefect.start("snapshot"))
    approval.answer(run, approved=True, accepted=(), admin=False)
    prefect.store(snapshot_keys=[KEY, MTP_KEY])
    run = prefect.carry_out(snapshot, run)
    assert run.state.name == "Suspended"
    approval.answer(run, approved=False, accepted=(), admin=False)
    assert (prefect.carry_out(snapshot, run).state.name, started(prefect)) == ("Declined", 0)


def test_a_python_caller_starts_no_gpu_job(deploy):
    prefect = deploy("snapshot")
    report = snapshot()
    assert (report.outcome, report.job_count, started(prefect)) == ("waiting", 16, 0)


def test_the_switch_in_the_block_governs_the_very_next_scheduled_run(deploy):
    prefect = deploy("snapshot")
    prefect.store(snapshot_schedule=True)
    off, no_jobs, bad_cap, on = prefect.scheduled("snapshot", 4)
    assert all(run.expected_start_time.strftime("%a %H:%M") == "Sat 06:00" for run in (off, on))

    prefect.store(snapshot_schedule=False)
    assert prefect.carry_out(snapshot, off).state.name == "Nothing owed"
    prefect.store(snapshot_schedule=True, snapshot_max_jobs=0)
    assert prefect.carry_out(snapshot, no_jobs).state.name == "Nothing owed"
    prefect.store(snapshot_max_jobs=-5)
    assert "snapshot_max_jobs is not valid" in prefect.carry_out(snapshot, bad_cap).state.message
    prefect.store(snapshot_max_jobs=100)
    prefect.client.set_flow_run_state(off.id, Scheduled(name="AwaitingRetry"), force=True)
    assert prefect.carry_out(snapshot, off).state.name == "Suspended"  # a person's retry
    assert started(prefect) == 0
    assert (prefect.carry_out(snapshot, on).state.name, started(prefect)) == ("Waiting", 1)


def test_schedule_without_keys_stops_and_sends_the_proposal(deploy, monkeypatch):
    prefect = deploy("snapshot")
    monkeypatch.delenv("REINGEST_SNAPSHOT_KEYS")
    prefect.store(snapshot_schedule=True)
    run = prefect.carry_out(snapshot, *prefect.scheduled("snapshot", 1))
    assert (run.state.name, started(prefect)) == ("Stopped", 0)
    assert "reingest setup --set snapshot_keys=" in prefect.chat.received[0]["message"]


def test_a_worker_dispatches_and_ends_and_the_follow_up_publishes(deploy):
    at = deploy("snapshot-lost-reply")
    at.world.sweep_seconds = 1200
    at.store(snapshot_schedule=True)
    assert deployments.deployment_of("snapshot-follow-up").schedules[0].active
    assert snapshot_follow_up(return_state=True).name == "Nothing owed"

    run = at.carry_out(snapshot, *at.scheduled("snapshot", 1))
    assert (run.state.name, run.state.is_final()) == ("Waiting", True)
    assert re.fullmatch(r"snapshot \d+", run.name)
    assert "snapshot-follow-up takes it from here" in run.state.message
    pages = at.pages(run)
    assert "| qwen3.5-fp4-b200-sglang-mtp | 8 | 8 | b200 |" in pages["snapshot"]
    assert pages["snapshot-progress"] < 100

    at.world.settle()
    states = [snapshot_follow_up(return_state=True) for _ in range(2)]
    assert [state.name for state in states] == ["Published", "Already published"]
    assert states[0].message == "16 of 16 benchmark rows are on the dashboard."
    ledger = at.box.ledger()
    assert (ledger["workflow_dispatches"], ledger["dispatches"]) == (1, 1)
    assert at.chat.subjects == ["The overview snapshot is published"]


def test_the_follow_up_tells_of_a_refused_token(deploy):
    prefect = deploy("snapshot")
    prefect.world.hub.tokens.clear()
    assert snapshot_follow_up(return_state=True).is_failed()
    [told] = prefect.chat.received
    assert "the token was refused" in told["message"]
