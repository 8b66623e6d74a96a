"""Several recoveries in one go."""

import pytest

from reingest.consent import Answer, AskOnce
from reingest.recovery.batch import Batch
from reingest.sandbox.scenarios.unattended import on_call
from reingest.sandbox.stories.losses import lose
from tasks.batch import plan_all
from tests.recoveries import after_founding, ids

ONE, OTHER = "glm5-fp4-h200-vllm", "glm5-fp8-h200-vllm"


def two_prs(**rules):
    def events(world):
        lose(world, "L1", ONE)
        lose(world, "L1", OTHER)
        vars(world.hub.rules).update(reviews=1, **rules)

    return after_founding(events)


def planned(desk):
    with desk.services() as services:
        return plan_all(services, desk.scan())


def recover_all(desk, *, wait=False):
    with desk.services() as services:
        batch = Batch(services, planned(desk), lambda each: desk.recover(each.plan.pr))
        return batch.run(wait=wait)


def test_cheap_routes_come_first(desk_for):
    routes = [each.plan.route for each in planned(desk_for(on_call))]
    assert routes == ["rerun-app", "redispatch", "recovery-pr"]


def test_the_newer_loss_on_a_shared_curve_comes_before_a_cheaper_one(desk_for):
    def events(world):
        lose(world, "L10", ONE, OTHER)
        lose(world, "L1", ONE)

    desk = desk_for(after_founding(events))
    older, newer = (incident.pr.number for incident in desk.world.incidents)
    order = [(each.plan.pr, each.plan.route) for each in planned(desk)]
    assert order == [(newer, "recovery-pr"), (older, "redispatch")]


@pytest.mark.parametrize(
    ("rules", "second", "opened"),
    [
        ({}, "review-needed", 2),
        ({"push_dismisses_reviews": True}, "queued", 1),
        ({"classic": True}, "queued", 1),
    ],
)
def test_prs_are_opened_together_only_if_a_review_outlives_a_push(desk_for, rules, second, opened):
    desk = desk_for(two_prs(**rules))
    for _ in range(2):
        assert [ids(report) for report in recover_all(desk)] == [["review-needed"], [second]]
        assert len(desk.our_prs) == opened


@pytest.mark.parametrize("dismisses", [False, True])
def test_waiting_sees_all_through_with_one_review_each(desk_for, dismisses):
    desk = desk_for(two_prs(push_dismisses_reviews=dismisses))
    say = desk.host.progress

    def review_when_awaited(message, url=""):
        say(message, url)
        for pr in desk.our_prs:
            if message == f"Waiting for a review of PR {pr.number}":
                desk.world.approve(pr)

    desk.host.progress = review_when_awaited
    assert [report.outcome for report in recover_all(desk, wait=True)] == ["recovered"] * 2
    assert [len(pr.reviews) for pr in desk.our_prs] == [1, 1]
    assert desk.counted("gpu_jobs_started", "rules_bypassed") == (0, 0)


def test_waiting_ends_when_no_review_comes(desk_for):
    desk = desk_for("review-required")
    desk.settings["poll_seconds"] = "7200"
    with desk.services() as services:
        plans = plan_all(services, desk.scan())
        desk.settings.clear()
        [report] = Batch(services, plans, lambda each: desk.recover()).run(wait=True)
    assert (report.outcome, ids(report)) == ("waiting", ["review-needed"])


def test_a_no_given_before_the_run_outweighs_any_other_approval(desk_for):
    desk = desk_for("forgot-reuse")
    ask = AskOnce(lambda plan: Answer(False))
    ask(desk.plan())
    desk.settings["auto_approve"] = "true"
    assert ids(desk.recover(yes=False, ask=ask)) == ["declined"]
    assert desk.counted("merges") == 0


@pytest.mark.parametrize(("reviewer", "is_asked"), [("maintainer", True), ("stranger", False)])
def test_the_result_says_when_nobody_could_be_asked_for_a_review(desk_for, reviewer, is_asked):
    desk = desk_for("review-required")
    desk.settings["reviewers"] = reviewer
    evidence = " ".join(desk.recover().findings[-1].evidence)
    assert bool(desk.our_prs[0].requested_reviewers) is is_asked
    assert ("nobody could be asked" not in evidence) is is_asked
