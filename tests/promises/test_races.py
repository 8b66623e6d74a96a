"""Other people do not stand still while a recovery runs."""

import pytest

from reingest.consent import Answer
from reingest.sandbox.faults import COMMENT, MERGE, OPEN_PR, PUSH
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.upstream.configs import FIXED_KEY
from reingest.sandbox.upstream.mixes import M2, M3, P1
from reingest.sandbox.world import STRANGER
from tests.promises import meddling
from tests.promises.auditor import DONE, assert_recovered_once
from tests.promises.operators import recover_and_die, recover_together
from tests.recoveries import after_founding, ids

BOTH_GENERATIONS = pytest.mark.parametrize("mix", [M3, P1], ids=["merge-ingest", "push-sweep"])
CHECKS_END = "GET .*/check-runs$"
MOMENTS = {
    "before the push": ("after", COMMENT, 1),
    "at the push": ("before", PUSH, 2),
    "during the checks": ("after", PUSH, 2),
    "after the checks": ("after", CHECKS_END, 1),
    "at the merge": ("before", MERGE, 1),
}


def meddle_at(desk, moment, meddle):
    side, match, nth = MOMENTS[moment]
    getattr(desk.faults, side)(match, lambda: meddle(desk.world), nth=nth)


def assert_stopped(desk, report, finding, *, closed=True):
    assert (report.outcome, ids(report)[-1:]) == ("stopped", [finding])
    assert desk.counted("recovery_prs", "merges") == (1, 0)
    assert desk.our_prs[0].is_open != closed


# Main moves


@BOTH_GENERATIONS
@pytest.mark.parametrize("moment", MOMENTS)
def test_main_gains_an_entry(audited, mix, moment):
    desk = audited(mix)
    meddle_at(desk, moment, meddling.add_an_entry)
    assert_recovered_once(desk, desk.recover())


@pytest.mark.parametrize("moment", ["before the push", "after the checks"])
def test_main_starts_to_require_trailers(audited, moment):
    desk = audited(M2)
    meddle_at(desk, moment, lambda world: world.upgrade(M3))
    assert_recovered_once(desk, desk.recover())


@pytest.mark.parametrize("classic", [False, True], ids=["ruleset", "classic protection"])
def test_a_branch_that_must_be_up_to_date_is_brought_up(audited, classic):
    desk = audited(M3)
    desk.world.hub.rules.strict, desk.world.hub.rules.classic = True, classic
    meddle_at(desk, "after the checks", meddling.change_the_docs)
    assert_recovered_once(desk, desk.recover())


def test_any_other_change_on_main_needs_no_new_push(audited):
    desk = audited(M3)
    meddle_at(desk, "during the checks", meddling.change_the_docs)
    desk.faults.base_modified = 1
    pushes = desk.faults.after(PUSH, lambda: None)
    assert_recovered_once(desk, desk.recover())
    assert pushes.seen == 2


def test_newer_results_that_are_still_on_their_way_are_not_overtaken(audited):
    desk = audited(M3)
    meddle_at(desk, "at the merge", meddling.merge_newer_results)
    assert_stopped(desk, desk.recover(), "superseded", closed=False)
    desk.world.settle()
    assert_stopped(desk, desk.recover(), "superseded", closed=False)


def test_newer_results_are_seen_through_a_stale_cache(audited):
    desk = audited(M3)
    desk.faults.stale_reads = 1
    meddle_at(desk, "after the checks", lambda world: world.advance_main(FIXED_KEY))
    assert_stopped(desk, desk.recover(), "superseded", closed=False)


def test_catching_up_must_not_push_the_source_off_the_commit_list(audited):
    def events(world):
        pr = world.open_pr()
        with world.offstage():
            for _ in range(246):
                head = world.store.commit(
                    world.store.edit(pr.head, {}), [pr.head], "More", "contributor", world.now
                )
                world.hub.push(pr.branch, head, "contributor")
        lose_swept(world, "L1", pr, world.sweep(pr))

    desk = audited(after_founding(events, P1))
    meddle_at(desk, "during the checks", meddling.add_an_entry)
    assert_stopped(desk, desk.recover(), "source-not-listed")
    assert_recovered_once(desk, desk.recover(), prs=2)


# Someone touches our PR


@BOTH_GENERATIONS
@pytest.mark.parametrize("moment", ["before the push", "after the checks"])
@pytest.mark.parametrize(
    ("meddle", "finding"),
    [
        (meddling.push_other_work, "branch-changed"),
        (meddling.edit_the_pin, "pin-changed"),
        (meddling.close_the_pr, "pr-closed"),
    ],
)
def test_a_pr_that_someone_spoils_is_never_merged(audited, mix, moment, meddle, finding):
    desk = audited(mix)
    meddle_at(desk, moment, meddle)
    assert_stopped(desk, desk.recover(), finding)
    desk.world.settle()
    assert desk.counted("gpu_jobs_started") == 0


@pytest.mark.parametrize("meddle", [meddling.delete_the_pin, meddling.remove_the_labels])
def test_the_next_run_starts_over_with_a_new_pr(audited, meddle):
    desk = audited(P1)
    meddle_at(
        desk, "during the checks" if "label" in meddle.__name__ else "before the push", meddle
    )
    assert desk.recover().outcome == "stopped"
    assert_recovered_once(desk, desk.recover(), prs=2)


def test_a_pin_of_another_run_is_named_as_the_cause_of_a_failed_gate(audited):
    desk = audited(M3)
    meddle_at(
        desk, "during the checks", lambda w: w.comment(desk.our_prs[0], "/use 1", "maintainer")
    )
    assert_stopped(desk, desk.recover(), "pin-changed")


def test_a_maintainer_who_merges_it_first_is_seen_through(audited):
    desk = audited(P1)
    meddle_at(desk, "at the merge", lambda world: world.merge(desk.our_prs[0]))
    assert_recovered_once(desk, desk.recover(), merges=0)


def test_what_happens_during_a_rate_limit_is_seen_before_the_merge(audited):
    desk = audited(P1)

    def limit_and_meddle(world):
        world.quota.throttle(600)
        world.timeline.after(300, lambda: meddling.edit_the_pin(world))

    meddle_at(desk, "at the merge", limit_and_meddle)
    assert_stopped(desk, desk.recover(), "pin-changed")


def test_a_plan_that_has_grown_old_is_not_merged_on(audited):
    desk = audited(M3)
    desk.faults.mergeable_delay = 240
    meddle_at(desk, "after the checks", lambda w: w.timeline.after(200, lambda: w.expire(source)))
    source = desk.world.incident.source
    assert_stopped(desk, desk.recover(), "artifacts-expired")


def test_a_label_is_not_tried_again_once_the_changelog_is_there(audited):
    desk = audited(P1)

    entry = desk.plan().entries_text + "\n"

    def push_an_entry_and_fail():
        desk.world.push(desk.our_prs[0], lambda edit: edit.append(entry))
        desk.world.quota.throttle(30)

    desk.faults.before("POST .*/labels$", push_an_entry_and_fail)
    assert desk.recover().outcome == "stopped"
    assert desk.our_prs[0].labels == []


# The source changes


def test_a_source_that_expires_is_not_merged_for(audited):
    desk = audited(M3)
    meddle_at(desk, "after the checks", meddling.expire_the_source)
    assert_stopped(desk, desk.recover(), "artifacts-expired")


def test_a_source_that_is_rerun_needs_a_new_approval(audited):
    desk = audited(P1)
    meddle_at(desk, "during the checks", meddling.rerun_the_source)
    assert_stopped(desk, desk.recover(), "source-running", closed=False)
    desk.world.settle()
    assert ids(desk.recover(yes=False)) == ["approval-needed"]
    report = desk.recover()
    assert (report.outcome, report.source.attempt, report.recovery_pr) == (
        "recovered",
        2,
        desk.our_prs[0].number,
    )


@pytest.mark.parametrize("dies", [False, True], ids=["alive", "after dying"])
def test_a_gate_that_failed_on_a_running_source_gets_a_new_push(audited, dies):
    desk = audited(M3)
    desk.faults.after(PUSH, lambda: meddling.rerun_the_source(desk.world), nth=2)
    if dies:
        assert not recover_and_die(desk, "after", PUSH, nth=2)
    else:
        assert ids(desk.recover()) == ["source-running"]
    desk.world.settle()
    [gate] = desk.world.runs_at(desk.our_prs[0].head)
    report = desk.recover()
    assert (gate.conclusion, report.outcome, report.source.attempt) == ("failure", "recovered", 2)
    assert desk.counted("reruns", "recovery_prs", "merges") == (0, 1, 1)


def test_a_gate_that_fails_for_another_reason_is_not_pushed_again(audited):
    desk = audited(M3)
    desk.faults.failing_steps["Check for reusable sweep authorization"] = 1
    assert ids(desk.recover()) == ["checks-failed"]
    head = desk.our_prs[0].head
    assert (ids(desk.recover()), desk.our_prs[0].head) == (["checks-failed"], head)


def test_a_source_that_is_rerun_after_the_merge_is_not_dispatched(audited):
    desk = audited(M3)
    desk.faults.vanishing_dispatches = 1
    world = desk.world
    desk.faults.after(
        MERGE, lambda: world.timeline.after(60, lambda: meddling.rerun_the_source(world))
    )
    assert ids(desk.recover()) == ["source-changed"]
    assert ids(desk.recover()) == ["source-running"]
    assert desk.counted("dispatches") == 0
    world.settle()
    assert (desk.recover().outcome, desk.counted("merges", "dispatches")) == ("recovered", (1, 1))


def test_a_plan_is_made_again_after_waiting_for_a_person(audited):
    desk = audited(M3, "L11")

    def think_it_over(plan):
        meddling.rerun_the_source(desk.world)
        desk.world.wait(1800)
        return Answer(approved=True)

    assert ids(desk.recover(yes=False, ask=think_it_over)) == ["source-running"]
    assert desk.counted("writes") == 0


def test_an_open_pr_keeps_its_named_source_and_survives_a_wrong_one(desk_for):
    def events(world):
        world.faults.failing_gpu_jobs = 1
        lose(world, "L1", "dsr1-fp8-h100-vllm")

    desk = desk_for(after_founding(events))
    incident, desk.world.hub.rules.reviews = desk.world.incident, 1
    assert desk.recover(source=incident.source.id).outcome == "waiting"
    foreign = desk.world.run_at(desk.world.advance_main().head)
    assert_stopped(desk, desk.recover(source=foreign.id), "source-foreign", closed=False)
    meddling.approve(desk.world)
    assert desk.recover(yes=False).outcome == "recovered"


# Two operators


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("mix", "cause"), [(M3, "L1"), (P1, "L1"), (M3, "L10"), (P1, "L11")])
def test_two_operators_at_once_share_one_repair(audited, mix, cause, seed):
    desk = audited(mix, cause)
    reports = recover_together(desk, [desk.world.token, desk.world.hire("second-on-call")], seed)
    assert all(report.outcome in DONE for report in reports), [r.findings for r in reports]
    finished = next(report for report in reports if report.outcome == "recovered")
    assert_recovered_once(desk, finished, *[cause == "L1"] * 2)
    assert (desk.counted("reruns"), len(desk.comments("audit"))) == (cause == "L11", 1)


@pytest.mark.parametrize(
    ("match", "nth"),
    [("GET .*/pulls$", 1), (OPEN_PR, 1), (COMMENT, 1), (PUSH, 2), ("GET .*/pulls$", 2), (MERGE, 1)],
)
def test_one_operator_overtakes_another(audited, match, nth):
    """`GET pulls` comes just after main was read. A PR that is on its way cannot be held back."""
    desk = audited(P1)
    other, theirs = desk.world.hire("second-on-call"), []
    desk.faults.before(match, lambda: theirs.append(desk.recover(token=other)), nth=nth)
    ours = desk.recover()
    assert ours.outcome == "already-published", ours.findings
    assert_recovered_once(desk, *theirs, prs=1 + (match == OPEN_PR))
    assert all(pr.closed_at for pr in desk.our_prs)


def test_an_operator_whose_pr_was_closed_joins_the_next_attempt(audited):
    desk = audited(M3)

    def start_over(world):
        meddling.close_the_pr(world)
        world.hub.rules.reviews = 1
        assert desk.recover(token=world.hire("second-on-call")).outcome == "waiting"
        meddling.approve(world)

    meddle_at(desk, "after the checks", start_over)
    assert_recovered_once(desk, desk.recover(), prs=2)


# Accounts without write access


@pytest.mark.parametrize("cause", ["L1", "L10"])
def test_a_strangers_markers_branches_and_callbacks_change_nothing(audited, cause):
    desk = audited(M3, cause)
    before = desk.plan()
    meddling.impersonate(desk.world)
    assert desk.plan() == before
    for write in (COMMENT, MERGE):
        desk.faults.after(write, lambda: meddling.impersonate(desk.world))
    assert_recovered_once(desk, desk.recover(), *[cause == "L1"] * 2)
    assert sum(comment.author.can_write for comment in desk.comments("audit")) == 1


def test_a_strangers_copy_of_an_approval_approves_nothing(audited):
    desk = audited(M3, "L11")
    assert not recover_and_die(desk, "after", COMMENT)
    [approval] = desk.comments("approval")
    approval.author = desk.world.hub.account(STRANGER)
    assert ids(desk.recover(yes=False)) == ["approval-needed"]


def test_a_strangers_pr_from_our_branch_is_left_alone(audited):
    desk = audited(M3)
    branch, opened = f"recover/pr-{desk.world.incident.pr.number}-1", []
    desk.faults.after(PUSH, lambda: opened.append(desk.world.hub.open(branch, "Hi", "", STRANGER)))
    assert_recovered_once(desk, desk.recover())
    assert (opened[0].is_open, opened[0].comments) == (True, [])


def test_a_strangers_review_counts_for_nothing(audited):
    desk = audited("review-required")
    desk.world.operator.role = "admin"
    meddle_at(desk, "during the checks", lambda world: world.approve(desk.our_prs[0], STRANGER))
    assert desk.recover().outcome == "waiting"
    desk.world.hub.review(desk.our_prs[0], "CHANGES_REQUESTED", STRANGER)
    meddling.approve(desk.world)
    assert_recovered_once(desk, desk.recover())
