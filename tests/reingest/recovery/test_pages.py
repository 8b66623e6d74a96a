import pytest

from reingest.findings.curves import SUPERSEDED
from reingest.findings.drift import DRIFT_CHANGED
from reingest.findings.results import ROW_SKIPPED
from reingest.github.markers import marked
from reingest.merges.approvals import RecoveryRecord
from reingest.merges.recovery_prs import is_our_title
from reingest.recovery import pages
from reingest.recovery.plan import Loss, RecoveryReport
from tests.awkward.texts import AWKWARD_LINES, Rendered, assert_inert

COMMENT_CHARACTERS = 65_536


def comments(text, findings, lines):
    cause = Loss(id="L1", summary="no pin", of="PR 7", error=text)
    report = RecoveryReport(pr=7, title=text, cause=cause, findings=findings, accepted=[text])
    return [
        pages.audit_page(report, RecoveryRecord(), bypassed=True),
        pages.closing_note(findings),
        pages.waiting_note([text] * lines),
        pages.bypass_note([text] * lines),
    ]


@pytest.mark.parametrize("lines", [1, 7, 300])
@pytest.mark.parametrize("unit", [AWKWARD_LINES, "`", "*", "@", "😀"], ids=ascii)
def test_a_comment_is_inert_and_fits_whole(unit, lines):
    text = unit * (10_000 // len(unit))
    findings = [DRIFT_CHANGED(text, [text] * 3, remedy=text)] * lines
    for body in comments(text, findings, lines):
        assert marked("audit", body).endswith(body)
        assert len(marked("audit", body)) <= COMMENT_CHARACTERS
        assert_inert(body)


def test_no_comment_is_sent_that_github_would_refuse():
    assert len(marked("report", "x" * 100_000)) <= COMMENT_CHARACTERS


def test_evidence_and_warnings_give_way_to_a_stop():
    warnings = [ROW_SKIPPED("Skipped.", evidence=["x" * 5000])] * 40
    stop = SUPERSEDED("Newer.", remedy="Look.")
    shown = Rendered(pages.closing_note([*warnings, stop]))
    assert (shown.code.count("row-skipped"), shown.code.count("superseded")) == (40, 1)
    crowded = pages.closing_note([*warnings * 100, stop])
    assert "superseded" in crowded
    assert " more\n" in crowded


def test_only_our_own_title_is_ours():
    assert is_our_title(pages.pull_title(RecoveryReport(pr=7)) + " (#8)")
    assert not is_our_title("fix: recover PR 7 by hand")
    assert not is_our_title(pages.pull_title(RecoveryReport()))
