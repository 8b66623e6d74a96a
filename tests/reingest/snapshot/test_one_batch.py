"""Whatever dies, is lost or runs at the same time, the GPU jobs start once."""

from contextlib import suppress
from itertools import count

import pytest

from reingest.errors import BadInput
from reingest.http.replies import Refused
from reingest.http.transport import Transport
from reingest.sandbox.faults import BAD_GATEWAY, HANG_UP
from reingest.sandbox.github.model import Event
from reingest.sandbox.scenarios.snapshot import START_SWEEP
from reingest.sandbox.upstream import e2e
from tests.recoveries import ids
from tests.snapshots import (
    DAY,
    KEY,
    MTP_KEY,
    PILOT_JOBS,
    change_main,
    dispatch_by_hand,
    followed_up,
    snapshot,
    swept,
)

ONCE = (1, PILOT_JOBS, 1, PILOT_JOBS)
WRITES = 4  # two probes of permissions, and the two dispatches


class Crash(BaseException):
    pass


def totals(desk):
    desk.world.settle()
    return desk.counted("workflow_dispatches", "gpu_jobs_started", "dispatches", "rows_published")


def to_the_end(desk):
    while (report := snapshot(desk)).is_running:
        desk.world.settle()
    return report


@pytest.mark.parametrize("applied", [False, True])
@pytest.mark.parametrize("fatal", range(WRITES))
def test_a_crash_at_any_write_is_carried_on_from_github(desk_for, monkeypatch, fatal, applied):
    desk = desk_for("snapshot")
    desk.faults.e2e_delay, desk.faults.search_lag = 100, 15
    write, numbers = Transport.write, count()

    def dying(*args, **kwargs):
        if next(numbers) != fatal:
            return write(*args, **kwargs)
        if applied:
            with suppress(Refused):
                write(*args, **kwargs)
        raise Crash

    monkeypatch.setattr(Transport, "write", dying)
    with pytest.raises(Crash):
        to_the_end(desk)
    report = to_the_end(desk)
    assert report.outcome in ("published", "already-published")
    assert report.proof.holds
    assert totals(desk) == ONCE


@pytest.mark.parametrize("reply", [BAD_GATEWAY, HANG_UP])
def test_a_lost_reply_is_followed_by_a_search_that_no_stale_list_fools(desk_for, reply):
    desk = desk_for("snapshot")
    desk.faults.after(START_SWEEP, reply)
    desk.faults.e2e_delay, desk.faults.search_lag = 400, 3600
    first, second = snapshot(desk), snapshot(desk)
    assert (first.dispatched, second.dispatched, second.run) == (True, False, first.run)
    assert totals(desk)[:2] == ONCE[:2]


def test_a_dispatch_that_never_shows_is_not_repeated(desk_for):
    desk = desk_for("snapshot")
    hook = desk.faults.before(START_SWEEP, BAD_GATEWAY)
    report = snapshot(desk)
    assert (report.outcome, ids(report), hook.seen) == ("failed", ["dispatch-unconfirmed"], 1)
    assert report.name in report.findings[0].evidence
    assert (to_the_end(desk).outcome, totals(desk)) == ("published", ONCE)


@pytest.mark.parametrize("seed", range(3))
def test_a_flaky_api_gives_one_batch(desk_for, seed):
    desk = desk_for("snapshot")
    desk.faults.flaky(0.2, seed)
    outcomes = [to_the_end(desk).outcome for _ in range(2)]
    assert "published" in outcomes
    assert totals(desk) == ONCE


@pytest.mark.parametrize("their_keys", ["", KEY])
def test_of_two_machines_that_dispatch_at_once_the_later_cancels_its_own(desk_for, their_keys):
    desk = desk_for("snapshot")
    theirs = snapshot(desk, dry_run=True, config_keys=their_keys)
    desk.world.wait(5)
    rivals = []
    desk.faults.before(
        START_SWEEP, lambda: rivals.append(dispatch_by_hand(desk.world, theirs.inputs))
    )
    report = snapshot(desk)
    assert (report.outcome, report.dispatched) == ("waiting", False)
    assert (report.run, ids(report)) == (
        (None, ["another-snapshot"]) if their_keys else (rivals[0].id, [])
    )
    assert (totals(desk)[1], rivals[0].conclusion) == (theirs.job_count, "success")
    if not their_keys:  # the cancelled double does not stand for the week
        assert snapshot(desk).outcome == "published"


@pytest.mark.parametrize("days", [0, 20])
def test_no_other_snapshot_starts_while_one_runs(desk_for, days):
    desk = desk_for("snapshot")
    desk.world.sweep_seconds = 30 * DAY
    running = snapshot(desk).run
    desk.world.wait(days * DAY)
    for request in ({"config_keys": KEY}, {"skip_ingest": True}, {"after": str(running)}):
        report = snapshot(desk, **request)
        assert (report.outcome, ids(report)) == ("waiting", ["another-snapshot"])
    assert snapshot(desk).run == running
    assert desk.counted("workflow_dispatches") == 1


def test_one_that_starts_while_we_ask_is_seen(desk_for):
    desk = desk_for("snapshot")
    report = snapshot(desk, ask=lambda report: snapshot(desk, config_keys=KEY).dispatched)
    assert (ids(report), desk.counted("workflow_dispatches")) == (["another-snapshot"], 1)


def test_a_week_has_one_snapshot_of_some_keys_unless_another_is_asked_for(desk_for):
    desk = desk_for("snapshot")  # on a Tuesday
    first = to_the_end(desk)
    desk.world.wait(2 * DAY)
    assert snapshot(desk).outcome == "already-published"
    swept(desk, after=first.run_url)
    assert snapshot(desk, after=first.run_url).outcome == "published"
    swept(desk, config_keys=MTP_KEY)
    assert desk.counted("workflow_dispatches") == 3
    desk.world.wait(2 * DAY)
    assert snapshot(desk).dispatched


def test_a_crash_on_friday_night_does_not_make_a_new_week(desk_for):
    desk = desk_for("snapshot")
    desk.world.wait(3.45 * DAY)
    swept(desk)
    desk.world.wait(6 * 3600)
    assert desk.clock.now().strftime("%A") == "Saturday"
    assert (snapshot(desk).outcome, totals(desk)) == ("published", ONCE)


def test_a_key_that_is_retired_meanwhile_does_not_make_it_another_snapshot(desk_for):
    desk = desk_for("snapshot")
    swept(desk)
    change_main(desk.world, lambda edit: edit.remove_config(KEY))
    assert (snapshot(desk).outcome, totals(desk)) == ("published", ONCE)


def test_a_pull_requests_run_of_the_same_name_is_nothing_to_us(desk_for):
    desk = desk_for("snapshot")
    world, name = desk.world, snapshot(desk, dry_run=True).name
    pr = world.open_fork_pr("main", name, "")
    event = Event("pull_request", "stranger", pr.head, pr=pr)
    fake = world.actions.start(e2e.E2E, event, f"e2e Test - {name}", lambda run: (s for s in [DAY]))
    world.wait(10)
    assert (fake.branch, followed_up(desk)) == ("main", [])
    with pytest.raises(BadInput, match="not a snapshot"):
        snapshot(desk, run=fake.url)
    assert snapshot(desk).dispatched


def test_a_run_of_an_account_without_write_access_is_not_published(desk_for):
    desk = desk_for("snapshot")
    dispatch_by_hand(desk.world, snapshot(desk, dry_run=True).inputs, by="github-actions[bot]")
    desk.world.settle()
    assert ids(snapshot(desk, accept=["snapshot-untrusted"])) == ["snapshot-untrusted"]
    assert (followed_up(desk), desk.counted("writes")) == (["stopped"], 0)


def test_a_run_of_an_unmerged_commit_is_not_published(desk_for):
    desk = desk_for("snapshot")
    plan, head = snapshot(desk, dry_run=True), desk.world.open_pr(KEY).head
    name = plan.name.replace(plan.commit[:12], head[:12])
    run = dispatch_by_hand(desk.world, plan.inputs | {"ref": head, "test-name": name})
    desk.world.settle()
    assert ids(snapshot(desk, run=str(run.id))) == ["commit-not-merged"]
    assert (followed_up(desk), desk.counted("writes")) == (["stopped"], 0)


def test_the_sandbox_refuses_an_input_that_the_workflow_does_not_declare(desk_for):
    with desk_for("snapshot").services() as services, pytest.raises(Refused, match="Unexpected"):
        services.github.actions.dispatch_workflow("e2e-tests.yml", "main", {"pr-labels-json": "[]"})
