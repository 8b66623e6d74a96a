"""A snapshot that was never published supersedes older losses, so the scan must name it."""

import pytest

from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream.configs import FIXED_KEY
from reingest.sandbox.upstream.mixes import M2, P1
from tasks.dismissal import dismiss
from tests.recoveries import after_founding, ids
from tests.snapshots import DAY, snapshot, swept


@pytest.fixture(params=[M2, P1], ids=["green", "red with all its results"])
def desk(desk_for, request):
    desk = desk_for(after_founding(lose, request.param))
    desk.run = swept(desk, config_keys=FIXED_KEY)
    return desk


def said(desk):
    report = desk.scan()
    return [each.state for each in report.incidents], {each.problem for each in report.wrong_curves}


def test_its_curves_are_wrong_from_the_third_day_until_it_is_published(desk):
    assert said(desk) == (["superseded"], set())
    desk.world.wait(4 * DAY)
    assert said(desk) == (["superseded"], {"older-on-show"})
    assert f"`reingest snapshot --run {desk.run.id}`" in desk.scan().wrong_curves[0].remedy
    assert snapshot(desk, run=str(desk.run.id)).outcome == "published"
    assert said(desk) == (["superseded"], set())


def test_once_it_is_dismissed_the_older_loss_is_due_and_the_snapshot_stays_unpublished(desk):
    with desk.services() as services:
        dismiss(services, desk.run.url, "A bad node")
    assert said(desk) == (["lost"], set())
    report = snapshot(desk, run=str(desk.run.id))
    assert (report.outcome, ids(report)) == ("stopped", ["dismissed"])
    assert desk.run.id not in desk.world.dashboard.runs


def test_one_without_results_supersedes_nothing(desk_for):
    desk = desk_for(after_founding(lose))
    desk.faults.failing_steps["Generate"] = 1
    swept(desk, config_keys=FIXED_KEY)
    assert said(desk) == (["lost"], set())


@pytest.mark.parametrize("remedy", ["snapshot", "dismiss"])
def test_a_pending_snapshot_is_unpublished(desk, remedy):
    desk.faults.failed_writes = 1
    assert snapshot(desk, run=str(desk.run.id)).outcome in ("failed", "unverified")
    assert desk.world.dashboard.runs[desk.run.id].is_pending
    desk.world.wait(4 * DAY)
    assert said(desk) == (["superseded"], {"older-on-show"})
    assert f"`reingest snapshot --run {desk.run.id}`" in desk.scan().wrong_curves[0].remedy
    if remedy == "snapshot":
        assert snapshot(desk, run=str(desk.run.id)).outcome == "published"
    else:
        with desk.services() as services:
            dismiss(services, desk.run.url, "A bad node")
    assert said(desk) == (["superseded" if remedy == "snapshot" else "lost"], set())
