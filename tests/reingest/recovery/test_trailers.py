"""Merges under workflows that publish only the run and attempt in the squash commit's trailers."""

import pytest

from reingest.sandbox.faults import MERGE
from reingest.sandbox.stories import recoveries
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream.mixes import M1, M2, M3, P1
from tests.recoveries import after_founding, ids, loss


def list_incidents(desk):
    return [(incident.state, incident.cause) for incident in desk.scan().incidents]


def test_squash_pins_the_validated_head_and_attempt(desk_for):
    def write_events(world):
        world.rerun(lose(world).source)

    desk = desk_for(after_founding(write_events))
    assert desk.recover().outcome == "recovered"
    [pr], source = desk.our_prs, desk.world.incident.source
    assert desk.world.store.get(pr.merge_sha).message.splitlines()[-3:] == [
        f"Reuse-Run-Id: {source.id}",
        "Reuse-Run-Attempt: 2",
        f"Reuse-Head-Sha: {pr.head}",
    ]
    assert desk.world.dashboard.runs[source.id].attempt == 2


@pytest.mark.parametrize(
    ("story_cause", "cause", "summary", "findings"),
    [
        ("L1", "L1", "without an authorized reuse command", []),
        ("L3", "L3", "rejected", []),
        ("L15", "L15", "lacks the pin trailers", []),
        ("L16", "L16", "malformed", []),
        ("L17", "L17", "outdated", []),
        ("L17-rerun", "L17", "outdated", ["attempt-not-pinned"]),
    ],
)
def test_each_trailer_defect_has_its_cause(desk_for, story_cause, cause, summary, findings):
    desk = desk_for(after_founding(lambda world: lose(world, story_cause)))
    assert list_incidents(desk) == [("lost", cause)]
    report = desk.recover()
    assert (report.outcome, report.route, report.cause.id) == ("recovered", "recovery-pr", cause)
    assert summary in report.cause.summary
    assert ids(report) == findings
    assert desk.counted("rows_published") == desk.counted("rows_expected") > 0
    assert list_incidents(desk) == []


def test_comment_after_the_merge_changes_neither_cause_nor_source(desk_for):
    desk = desk_for(loss(M3, "L1"))
    desk.world.pin(desk.world.incident.pr, desk.world.incident.source)
    assert desk.plan().cause.id == "L1"

    def write_events(world):
        earlier_source = world.sweep(world.open_pr("glm5-fp4-h200-vllm"))
        world.pin(lose(world, "L9").pr, earlier_source)

    desk = desk_for(after_founding(write_events))
    plan = desk.plan()
    assert (plan.route, plan.source_run) == ("redispatch", desk.world.incident.source.id)


def test_merge_pinned_by_comment_keeps_its_diagnosis_after_the_upgrade(desk_for):
    desk = desk_for(loss(M2, "L15"))  # no trailers, which these workflows do not need
    desk.world.upgrade(M3)
    assert (desk.plan().outcome, list_incidents(desk)) == ("already-published", [])


def test_loss_under_the_oldest_rules_is_recovered_under_the_newest(desk_for):
    desk = desk_for(loss(P1, "L3"))
    desk.world.upgrade(M3)
    assert desk.recover().outcome == "recovered"


def test_workflows_that_change_just_before_the_merge_find_the_trailers(desk_for):
    desk = desk_for(loss(M2))
    desk.faults.before(MERGE, lambda: desk.world.upgrade(M3))
    assert desk.recover().outcome == "recovered"
    assert desk.counted("merges") == 1


def test_manual_recovery_without_trailers_leaves_the_incident_open(desk_for):
    desk = desk_for(loss(M3, "L15"))
    manual_pr = recoveries.open_recovery(desk.world, desk.world.incident, by_helper=True)
    desk.world.merge(manual_pr, "* Repeat the entry")
    desk.world.settle()
    assert list_incidents(desk) == [("lost", "L15")]
    report = desk.recover()
    assert (report.outcome, report.cause.of) == ("recovered", f"PR {manual_pr.number}")


def test_repeated_entry_under_any_title_is_a_recovery(desk_for):
    desk = desk_for(loss(M3))
    pr = recoveries.open_recovery(desk.world, desk.world.incident, by_helper=True)
    pr.title = "Publish the missing results"
    desk.world.merge(pr)
    desk.world.settle()
    assert (desk.plan().outcome, list_incidents(desk)) == ("already-published", [])


@pytest.mark.parametrize(("mix", "has_carrier"), [(M1, True), (M2, False), (M3, False)])
def test_carrier_is_pushed_only_where_the_tree_needs_it(desk_for, mix, has_carrier):
    desk = desk_for(loss(mix))
    assert desk.recover().outcome == "recovered"
    [pr], source = desk.our_prs, desk.world.incident.source
    assert (source.event.sha in desk.world.hub.commits_of(pr)) == has_carrier
    assert any("reuse-outside-pr" in comment.body for comment in pr.comments) or has_carrier
