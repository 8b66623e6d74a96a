from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from reingest.scan.follow_up import PastRun, notices, reason_to_wait
from reingest.scan.report import Incident, ScanReport, Undecided

NOW = datetime(2027, 1, 2, tzinfo=UTC)
ABOUT = {"pr": 7, "merge": "a" * 40, "title": "Update a config", "url": "http://127.0.0.1/7"}


def incident(**changes):
    usual = {"cause": "L1", "summary": "no pin", "state": "lost", "expires_at": None, "facts": "a"}
    return Incident(**ABOUT, **usual | changes)


def ran(state, *stops, minutes_ago=1, facts="a"):
    return PastRun(uuid4(), state, NOW - timedelta(minutes=minutes_ago), facts, frozenset(stops))


def starts(*runs, **changes):
    return not reason_to_wait(incident(**changes), runs, NOW)


def test_a_new_incident_gets_a_run_unless_someone_else_is_at_it():
    assert starts()
    assert not starts(state="claimed", recovery_pr=8)


@pytest.mark.parametrize("state", ["scheduled", "running", "suspended"])
def test_never_beside_an_unfinished_run(state):
    assert not starts(ran("crashed"), PastRun(uuid4(), state, None), facts="new")


@pytest.mark.parametrize(
    "last",
    [("stopped", "declined"), ("stopped", "no-source"), ("cancelled",), ("already published",)],
)
def test_a_refusal_stands_until_the_facts_change(last):
    assert not starts(ran(*last, minutes_ago=10**6))
    assert starts(ran(*last), facts="new")


def test_facts_that_come_back_after_a_decline_are_no_news():
    assert not starts(ran("stopped", "declined", facts="a-review"), ran("waiting"), facts="a")


def test_a_review_is_picked_up_at_once():
    assert not starts(ran("waiting", "review-needed"))
    assert starts(ran("waiting", "review-needed"), facts="a-review")


def test_a_crash_is_picked_up_at_once_and_a_crash_loop_ever_more_slowly():
    assert starts(ran("crashed", minutes_ago=0))
    for crashes, pause in ((2, 10), (4, 40), (300, 24 * 60)):
        assert not starts(*[ran("crashed", minutes_ago=pause - 1)] * crashes)
        assert starts(*[ran("crashed", minutes_ago=pause)] * crashes)


@pytest.mark.parametrize("last", [("failed",), ("stopped", "checks-failed"), ("waiting",)])
def test_what_may_pass_is_tried_again_later(last):
    assert not starts(ran(*last))
    assert starts(ran(*last, minutes_ago=300))


def test_unverified_is_checked_again_later_and_not_for_its_own_news():
    assert not starts(ran("unverified"), state="unverified", facts="new")
    assert starts(ran("unverified", minutes_ago=61), state="unverified")


def test_a_run_that_started_gpu_jobs_is_never_repeated_unattended():
    assert not starts(ran("failed", "gpu-jobs-started", minutes_ago=10**6), facts="new")


def test_an_incident_that_comes_back_is_asked_about_again():
    assert starts(ran("not needed"))


@pytest.mark.parametrize(("days", "warned"), [(-1, False), (2, True), (8, False)])
def test_only_results_about_to_expire_are_warned_of(days, warned):
    survey = ScanReport(days=90, incidents=[incident(expires_at=NOW + timedelta(days=days))])
    found, *more = notices(survey, NOW)
    assert found.subject == "PR 7 lost its ingest"
    assert ["expire on Jan 04" in notice.subject for notice in more] == [True] * warned


def test_reminders_come_as_the_time_runs_out():
    survey, first_told = ScanReport(days=90, incidents=[incident(expires_at=NOW)]), {}
    for hours in range(300, 0, -1):
        for notice in notices(survey, NOW - timedelta(hours=hours)):
            first_told.setdefault(notice.key, notice.lines[2].partition(".")[0])
    spans = ["12 days", "6 days", "2 days", "23 hours", "5 hours"]
    assert list(first_told.values()) == [f"Time left: {span}" for span in spans]


def test_merges_that_could_not_be_told_are_one_notice():
    survey = ScanReport(days=90, unknown=[Undecided(**ABOUT, reason="the dashboard is down")] * 2)
    (notice,) = notices(survey, NOW)
    assert notice.subject == "The scan could not tell about 2 merges"
