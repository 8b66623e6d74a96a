import re

import pytest

from reingest.consent import Answer
from reingest.sandbox.upstream.mixes import MIXES, P1
from tests.upstream_edits import MERGE_WORKFLOW, SWEEP_WORKFLOW, append_comment

FINDING_ID = "upstream-unverified"


def list_finding_ids(report):
    return [finding.id for finding in report.findings]


def test_a_changed_workflow_stops_the_repair_before_any_write(desk_for):
    desk = desk_for("upstream-changed")
    changed = desk.world.store.get(desk.world.store.main)
    desk.world.merge(desk.world.propose("Add notes", lambda edit: edit.write("notes.md", "\n")))
    report = desk.recover()
    [finding] = report.findings
    assert (report.outcome, finding.id, finding.waivable) == ("stopped", FINDING_ID, True)
    assert desk.counted("writes") == 0
    verified_sha = str(changed.parent_ids[0])[:10]
    assert finding.evidence == (
        f"{MERGE_WORKFLOW} differs from the verified commit {verified_sha}",
    )
    assert re.search(rf"reingest check upstream --git \S+ --ref {changed.id}", finding.remedy)


@pytest.mark.parametrize(
    ("scenario", "route"),
    [("forgot-reuse", "recovery-pr"), ("dispatch-lost", "redispatch"), ("app-failed", "rerun-app")],
)
def test_every_route_stops_until_the_stop_is_accepted(desk_for, scenario, route):
    desk = desk_for(scenario)
    append_comment(desk.world, SWEEP_WORKFLOW)
    report = desk.recover()
    assert (report.outcome, report.route) == ("stopped", route)
    assert (list_finding_ids(report), desk.counted("writes")) == ([FINDING_ID], 0)
    assert desk.recover(accept=[FINDING_ID]).outcome == "recovered"


def test_auto_approve_passes_only_after_the_fingerprint_is_recorded(desk_for):
    desk = desk_for("upstream-changed")
    desk.settings["auto_approve"] = "true"
    report = desk.recover(yes=False)
    assert (report.outcome, desk.counted("writes")) == ("stopped", 0)
    [(name, value)] = re.findall(r"reingest setup --set (\w+)=(\w+)", report.findings[0].remedy)
    desk.settings[name] = value
    assert desk.recover(yes=False).outcome == "recovered"


@pytest.mark.parametrize(
    ("path", "expected_outcome"), [("README.md", "recovered"), (SWEEP_WORKFLOW, "stopped")]
)
def test_a_waiver_covers_only_the_fingerprint_that_was_shown(desk_for, path, expected_outcome):
    desk = desk_for("upstream-changed")
    questions = []

    def accept_first_plan(question):
        questions.append(question)
        if len(questions) > 1:
            return None
        append_comment(desk.world, path)
        return Answer(True, frozenset({FINDING_ID}))

    report = desk.recover(yes=False, ask=accept_first_plan)
    assert report.outcome == expected_outcome
    assert desk.counted("merges") == (expected_outcome == "recovered")


def test_a_repair_that_is_already_merged_is_verified_without_a_stop(desk_for):
    desk = desk_for("green-but-empty")
    assert desk.recover().outcome == "unverified"
    append_comment(desk.world, SWEEP_WORKFLOW)
    report = desk.recover()
    assert report.outcome == "unverified"
    assert FINDING_ID not in list_finding_ids(report)


def test_the_sandbox_verifies_a_mix_that_it_upgrades_to_later(desk_for):
    desk = desk_for("push-sweep-skipped")
    for mix in (P1, MIXES[-1]):
        desk.world.upgrade(mix)
        plan = desk.plan()
        assert plan.route is not None
        assert FINDING_ID not in list_finding_ids(plan)
