"""What goes wrong only after a while: bad edits, old runs, old notices and a filling disk."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from prefect import flow
from prefect.blocks.notifications import SlackWebhook
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.states import Completed

from flows.recover import recover
from flows.scan import scan
from reingest.sandbox.stories import recoveries as by_hand
from tasks.runtime import deployments, notices, pruning
from tasks.runtime.listing import every
from tests.tasks.probes import eventually


@pytest.fixture
def all_is_old(monkeypatch):
    """Also the runs that a schedule has made for the next minutes, and a test carries out now."""
    for name in ("ROUTINE_KEPT", "OTHERS_KEPT"):
        monkeypatch.setattr(pruning, name, -timedelta(hours=1))


@pytest.mark.parametrize(
    ("bad", "scanned"),
    [
        ({"snapshot_max_jobs": -5}, True),
        ({"poll_seconds": 0}, True),
        ({"repo": "no repository"}, False),
    ],
)
def test_a_bad_stored_value_is_told_once_and_stops_only_what_needs_it(
    deploy, monkeypatch, bad, scanned
):
    prefect = deploy("forgot-reuse")
    [name] = bad
    monkeypatch.delenv(f"REINGEST_{name.upper()}", raising=False)
    prefect.store(**bad)
    assert [bool(prefect.scan()) for _ in range(2)] == [scanned] * 2
    assert prefect.last_scan.state.is_failed() != scanned
    assert prefect.chat.subjects.count(f"reingest cannot use {name}") == 1


def test_a_bad_token_is_told_without_being_repeated(deploy, monkeypatch):
    prefect = deploy("forgot-reuse")
    monkeypatch.setenv("REINGEST_TOKEN", "token hunter2")
    prefect.scan()
    [told] = prefect.chat.received
    assert "token is not valid" in told["message"]
    assert "hunter2" not in str(told)


def test_old_runs_go_with_all_they_hold_but_a_decline_stays_while_it_counts(deploy, all_is_old):
    prefect = deploy("forgot-reuse")
    first = prefect.carry_out(scan, *prefect.scheduled("scan", 1))
    assert prefect.pages(first)
    prefect.work()
    assert prefect.answer(approved=False) == ["Declined"]
    theirs = prefect.client.create_flow_run(flow(name="report")(lambda: None), state=Completed())
    recover("nonsense", return_state=True)  # as from a terminal

    for _ in range(2):
        assert list(prefect.scan().values()) == ["Declined"]
    [declined] = prefect.recoveries()
    left = {run.id for run in prefect.client.read_flow_runs()}
    assert left == {declined.id, theirs.id, prefect.last_scan.id}
    assert prefect.pages(first) == {}
    only = {"flow_run_id": {"any_": [str(first.id)]}}
    eventually(lambda: not every("logs", logs=only))

    with prefect.world.offstage():
        by_hand.recover(prefect.world, prefect.world.incident, False)
    prefect.scan(days=1)  # it cannot know which incidents are open
    assert prefect.work() == ["Declined"]
    prefect.scan()
    assert prefect.work() == []


def test_recent_runs_stay(deploy):
    prefect = deploy(lambda world: world.found())
    prefect.carry_out(scan, *prefect.scheduled("scan", 1))
    for _ in range(2):
        prefect.scan()
    assert len(prefect.client.read_flow_runs()) == 3


@pytest.mark.parametrize("how", ["block deleted", "setting changed", "too old"])
def test_a_notice_that_cannot_be_sent_is_given_up(deploy, monkeypatch, how):
    prefect = deploy(lambda world: world.found())
    prefect.chat.status = 500
    recover("nonsense", return_state=True)
    assert len(every("variables")) == 1
    if how == "block deleted":
        SlackWebhook.delete("on-call")
    elif how == "setting changed":
        monkeypatch.delenv("REINGEST_NOTIFY")
    else:
        monkeypatch.setattr(notices, "TRIED_FOR", timedelta(0))
    prefect.scan()
    assert every("variables") == []


def test_the_other_blocks_hear_of_one_that_has_gone(deploy, monkeypatch):
    prefect = deploy(lambda world: world.found())
    monkeypatch.setenv("REINGEST_NOTIFY", "slack-webhook/gone slack-webhook/on-call")
    for _ in range(2):
        prefect.scan()
    assert prefect.chat.subjects == ["Notices are being lost"]


def test_a_sent_notice_is_forgotten_in_the_end(deploy, monkeypatch):
    prefect = deploy(lambda world: world.found())
    recover("nonsense", return_state=True)
    prefect.scan()
    assert len(every("variables")) == 1
    monkeypatch.setattr(notices, "REMEMBERED_FOR", timedelta(0))
    prefect.scan()
    assert every("variables") == []


def test_a_disk_that_fills_up_is_told_in_time(deploy, monkeypatch):
    prefect = deploy(lambda world: world.found())
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=300_000_000))
    prefect.scan()
    assert prefect.chat.subjects == ["reingest is running out of disk space"]


def test_the_scan_gives_the_workers_queue_of_recoveries_a_limit(deploy):
    prefect = deploy("forgot-reuse")
    prefect.client.create_work_pool(WorkPoolCreate(name="reingest", type="process"), overwrite=True)
    in_pool = {"work_pool_name": "reingest", "work_queue_name": "recoveries"}
    id = deployments.deployment_of("recover").id
    prefect.client.request("PATCH", f"/deployments/{id}", json=in_pool)
    prefect.scan()
    queues = prefect.client.request("POST", "/work_pools/reingest/queues/filter", json={}).json()
    limits = {queue["name"]: queue["concurrency_limit"] for queue in queues}
    assert limits == {"default": None, "recoveries": 4}
