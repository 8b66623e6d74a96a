from datetime import UTC, datetime, timedelta, timezone

from reingest.scan.page import RecoveryStatus, incidents_page
from reingest.scan.report import Dismissed, Incident, ProvenPurge, ScanReport, WrongCurve
from reingest.settings import Settings

SETTINGS = Settings(repo="a/b", web_url="http://127.0.0.1")
NOW = datetime(2026, 9, 1, 12, 0, tzinfo=UTC)


def test_a_row_links_to_its_pr_and_run_and_says_why_that_stopped():
    incident = Incident(
        pr=7,
        merge="abc",
        title="a | [b](c) (#7)",
        url="http://127.0.0.1/7",
        cause="L1",
        summary="no pin",
        state="lost",
        expires_at=datetime(2026, 9, 3, 1, 30, tzinfo=timezone(timedelta(hours=8))),
    )
    stopped = RecoveryStatus("stopped", "http://127.0.0.1/run", "The recipe changed.")
    page = incidents_page(ScanReport(days=9, incidents=[incident]), {"abc": stopped}, SETTINGS, NOW)
    assert "As of 2026-09-01 12:00 UTC." in page
    assert page.splitlines()[-1] == (
        r"| [PR 7](http://127.0.0.1/7) a \| \[b\](c) | **Results missing:** no pin (L1) "
        "| [Stopped](http://127.0.0.1/run). The recipe changed. | 2026-09-02 17:30 UTC |"
    )


def test_the_curves_that_one_run_spoils_share_one_remedy():
    curves = [
        WrongCurve(problem="older-on-show", curve=name, run=5, pr=7, remedy="Recover PR 8.")
        for name in ("one curve", "another")
    ]
    page = incidents_page(ScanReport(days=9, wrong_curves=curves), {}, SETTINGS, NOW)
    assert "[PR 7](http://127.0.0.1/a/b/pull/7)" in page
    assert page.endswith(
        "in place of newer results.\n\n- one curve\n- another\n\nNext: Recover PR 8."
    )


def test_withdrawals_and_dismissals_are_listed_too():
    purge = ProvenPurge(run=5, purge_pr=3, url="http://127.0.0.1/3", outcome="withdrawn")
    left = Dismissed(pr=7, by="ada", reason="a test", url="http://127.0.0.1/7", name="PR 7")
    found = ScanReport(days=9, withdrawals=[purge], dismissed=[left])
    page = incidents_page(found, {}, SETTINGS, NOW)
    assert "[PR 3](http://127.0.0.1/3), withdrawn: Run 5 is off the dashboard" in page
    assert "[PR 7](http://127.0.0.1/7), by ada: a test" in page
