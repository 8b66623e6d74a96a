import json
import re
from datetime import timedelta

import pytest

from reingest.cli.scan import format_survey
from reingest.sandbox.faults import UNAVAILABLE
from reingest.sandbox.server import Sandbox
from reingest.sandbox.upstream.configs import FIXED_KEY
from reingest.scan.follow_up import notices
from tasks.scan import scan_merges
from tasks.status import announce_leaving, keep_status_issue, read_status
from tests.recoveries import after_founding
from tests.reingest.sandbox.openapi import violations
from tests.reingest.scan.test_wrong_curves import narrow_sweep

DAY = 24 * 3600


def issue_after_a_scan(desk, days=90, posting=True):
    desk.settings["post_on_github"] = str(posting)
    with desk.services() as services:
        found = scan_merges(services, days)
        announce_leaving(services, found)
        keep_status_issue(services, found)
    return next(iter(desk.world.hub.issues.values()), None)


def status(desk, days=90):
    with desk.services() as services:
        return read_status(services, scan_merges(services, days))


def test_nothing_is_written_unless_posting_is_on(desk_for):
    desk = desk_for("on-call")
    assert (issue_after_a_scan(desk, posting=False), desk.counted("writes")) == (None, 0)


def test_one_issue_is_written_only_when_something_changes(desk_for, reference_data):
    desk = desk_for("on-call")
    issue = issue_after_a_scan(desk)
    assert all(
        f"`reingest recover {each.pr.number}`" in issue.body for each in desk.world.incidents
    )
    before = desk.counted("writes", "quota_used")
    desk.clock.sleep(300)
    issue_after_a_scan(desk)
    assert desk.counted("writes", "quota_used") == before

    desk.clock.sleep(DAY)
    desk.world.advance_main()
    desk.move_to_another_machine()
    issue_after_a_scan(desk)
    assert (desk.counted("writes"), len(desk.world.hub.issues)) == (1, 1)
    assert violations(reference_data, desk.world.requests) == []


@pytest.mark.parametrize("scenario", ["forgot-reuse", "app-failed"])
def test_a_recovery_leaves_the_issue_and_gives_the_time_to_recover(desk_for, scenario):
    desk = desk_for(scenario)
    pr, issue = desk.world.incident.pr, issue_after_a_scan(desk)
    assert pr.url in issue.body
    issue.closed_at, issue.labels = issue.updated_at, []
    assert desk.recover().outcome == "recovered"
    issue_after_a_scan(desk)
    assert (pr.url in issue.body, issue.is_open, len(desk.world.hub.issues)) == (False, True, 1)
    taken = desk.comments("audit")[0].updated_at - pr.closed_at
    assert status(desk).median_seconds_to_recover == pytest.approx(taken.total_seconds(), abs=1)
    assert "over 1 recovery." in issue.body


def test_it_names_the_reviewers_that_are_awaited(desk_for):
    desk = desk_for("review-required")
    desk.settings["reviewers"] = "maintainer"
    assert desk.recover().outcome == "waiting"
    assert f"| maintainer | Review PR {desk.our_prs[0].number} |" in issue_after_a_scan(desk).body
    desk.world.approve(desk.our_prs[0])
    assert [each.awaits for each in status(desk).incidents] == ["reingest"]


def test_it_lists_wrong_curves_and_takes_no_strangers_issue_for_its_own(desk_for):
    desk = desk_for(after_founding(narrow_sweep))
    fake = desk.world.hub.open_issue("Status", "<!-- reingest:v1 status {} -->\nFine", "stranger")
    fake.labels.append("reingest")
    issue_after_a_scan(desk)
    _, ours = desk.world.hub.issues.values()
    assert fake.body.endswith("Fine")
    assert f"reingest withdraw {desk.world.culprit.url}" in ours.body


def test_a_lost_reply_opens_no_second_issue(desk_for):
    desk = desk_for("forgot-reuse")
    desk.faults.after("POST .*/issues$", UNAVAILABLE)
    issue_after_a_scan(desk)
    assert len(desk.world.hub.issues) == 1


def test_gone_results_come_with_a_way_that_ends_the_incident(desk_for):
    desk = desk_for("forgot-reuse")
    world = desk.world
    world.expire(world.incident.source)
    found = desk.scan()
    (incident,), shown = found.incidents, format_survey(found)
    assert (incident.state, incident.remedy in shown, "Next" in shown) == ("no-source", True, False)
    assert [incident.remedy in each.lines for each in notices(found, world.now)] == [True]
    assert incident.remedy in issue_after_a_scan(desk).body.replace("\n", " ")
    assert desk.plan().findings[-1].remedy.endswith(incident.remedy)

    keys = re.search("config-keys (.*), and label", incident.remedy)[1].split(", ")
    assert FIXED_KEY in keys
    world.publish(world.open_pr(*keys))
    assert desk.scan().outcome == "healthy"


def test_an_incident_does_not_slip_out_of_the_window_unannounced(desk_for):
    desk = desk_for("forgot-reuse")
    pr = desk.world.incident.pr

    def at(days_after_the_merge):
        moment = pr.closed_at + timedelta(days=days_after_the_merge)
        desk.clock.sleep((moment - desk.clock.now()).total_seconds())
        desk.host.notices.clear()
        return issue_after_a_scan(desk).body, [each.subject for each in desk.host.notices]

    assert at(86)[1] == []
    assert at(88)[1] == [f"PR {pr.number} is still not recovered, and will soon be out of sight"]
    for days, is_listed in ((91, True), (119, True), (121, False)):
        desk.move_to_another_machine()
        assert (f"reingest plan {pr.number}" in at(days)[0]) == is_listed
        assert [each.pr for each in status(desk).left_the_scan] == [pr.number] * is_listed


def test_the_command_says_what_waits_for_whom(reingest):
    with Sandbox.open("forgot-reuse") as box:
        shown = reingest("status", env=box.env)
        told = json.loads(reingest("status", "--json", env=box.env).stdout)
        number, writes = box.world.incident.pr.number, box.ledger()["writes"]
    assert (shown.returncode, writes, told["last_good_scan"]) == (0, 0, None)
    assert [(each["pr"], each["awaits"]) for each in told["incidents"]] == [
        (number, "a maintainer, for a decision")
    ]
    for text in ("Time left: ", f"Next: reingest recover {number}", "Last good scan: none"):
        assert text in shown.stdout
