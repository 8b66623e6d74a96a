"""The follow-up, which nobody watches."""

from flows.snapshot import follow_up
from reingest.sandbox.faults import ALWAYS
from reingest.sandbox.wire import json_response
from tests.snapshots import KEY, MTP_KEY, swept

HALF_AN_HOUR = 1800


def follow(desk):
    with desk.services() as services:
        return follow_up(services)


def test_it_reports_every_snapshot(desk_for):
    desk = desk_for("snapshot")
    runs = {swept(desk, config_keys=key).id for key in (KEY, MTP_KEY)}
    assert {(each.run, each.outcome) for each in follow(desk).snapshots} == {
        (run, "published") for run in runs
    }


def test_an_error_in_one_snapshot_is_told_and_holds_up_no_other(desk_for):
    desk = desk_for("snapshot")
    older, newer = (swept(desk, config_keys=key).id for key in (KEY, MTP_KEY))
    refusal = json_response({"message": "Forbidden"}, 403)
    desk.faults.before(rf"GET .*/runs/{newer}/artifacts", refusal, times=ALWAYS)
    followed = follow(desk)
    assert [(each.run, each.outcome) for each in followed.snapshots] == [(older, "published")]
    assert (followed.outcome, len(followed.errors)) == ("failed", 1)
    assert f"The follow-up of snapshot {newer} failed" in [n.subject for n in desk.host.notices]


def test_it_backs_off_while_its_dispatches_vanish_and_still_publishes_in_the_end(desk_for):
    desk = desk_for("snapshot")
    swept(desk)
    desk.faults.vanishing_dispatches = ALWAYS
    for _ in range(10):
        assert follow(desk).outcome == "failed"
        desk.clock.sleep(HALF_AN_HOUR)
    assert desk.counted("dispatches") == 6  # two tries, where each follow-up made one
    assert len({notice.key for notice in desk.host.notices}) == 1

    desk.faults.vanishing_dispatches = 0
    desk.clock.sleep(2 * HALF_AN_HOUR)
    assert follow(desk).outcome == "published"
