import json

import pytest

from flows.preflight import watch
from reingest.errors import Failure
from reingest.sandbox.faults import ALWAYS
from reingest.sandbox.github.model import REPO
from reingest.sandbox.server import Sandbox
from reingest.sandbox.upstream.configs import FIXED_KEY
from reingest.sandbox.wire import json_response
from tests.recoveries import after_founding
from tests.reingest.sandbox.openapi import violations

CONTEXT = "reingest/preflight"
ACCEPT = "/reingest accept partial-coverage"


def posting(desk):
    desk.settings["post_on_github"] = "true"
    return desk


def watched(desk):
    desk.world.settle()
    with desk.services() as services:
        return watch(services)


def status(world, pr):
    return world.hub.statuses.get(pr.head, {}).get(CONTEXT)


def docs_pr(world):
    return world.propose("Docs", lambda edit: edit.write("README.md", str(world.hub.next_number)))


def sweep_with_gaps(world, pr, gaps):
    world.faults.failing_gpu_jobs = gaps
    world.pin(pr, world.sweep(pr))


def hiding_points(world):
    sweep_with_gaps(world, world.open_pr(FIXED_KEY), 1)


def test_each_open_pr_gets_a_status_and_only_one_at_risk_a_comment(desk_for, reference_data):
    desk = posting(desk_for("preflight-no-pin"))
    world, unpinned = desk.world, desk.world.newest_pr
    docs, draft = docs_pr(world), docs_pr(world)
    draft.draft = True
    watched(desk)
    assert [status(world, pr) for pr in (unpinned, docs, draft)] == ["failure", "success", None]
    (comment,) = desk.comments("preflight")
    run = world.run_at(unpinned.head)
    assert (comment.pr, f"`/reuse-sweep-run {run.id}`" in comment.body) == (unpinned.number, True)
    watched(desk)  # upstream has not taken our comment for a pin
    assert (comment.bot_reaction, status(world, unpinned)) == (None, "failure")

    world.pin(unpinned, run)
    watched(desk)
    assert (status(world, unpinned), desk.comments("preflight")) == ("success", [comment])
    assert comment.body.endswith("nothing is wrong any more.")
    assert violations(reference_data, world.requests) == []


def test_nothing_is_written_unless_posting_is_on(desk_for):
    desk = desk_for(after_founding(hiding_points))
    desk.world.approve(desk.world.newest_pr)
    desk.world.comment(desk.world.newest_pr, ACCEPT, "maintainer")
    assert watched(desk).outcome == "at-risk"
    assert desk.counted("writes") == 0


def test_a_round_with_nothing_new_writes_nothing_and_takes_no_quota(desk_for):
    desk = posting(desk_for(after_founding(hiding_points)))
    pr = desk.world.newest_pr
    docs_pr(desk.world)

    def accept():
        desk.world.comment(pr, ACCEPT, "maintainer")
        watched(desk)  # our reaction is news to the round after this

    for news in (lambda: None, accept):
        news()
        watched(desk)
        before = desk.counted("writes", "quota_used")
        desk.clock.sleep(900)
        watched(desk)
        assert desk.counted("writes", "quota_used") == before
    desk.move_to_another_machine()
    watched(desk)
    assert desk.counted("writes") == before[0]


@pytest.mark.parametrize("accepts", [True, False])
def test_accepted_gaps_turn_the_status_green_and_are_no_wrong_curve(desk_for, accepts):
    desk = posting(desk_for(after_founding(hiding_points)))
    world, pr = desk.world, desk.world.newest_pr
    world.approve(pr)
    watched(desk)
    assert f"`{ACCEPT}`" in desk.comments("preflight")[0].body
    command = world.comment(pr, ACCEPT, "maintainer" if accepts else "stranger")
    assert watched(desk).outcome == ("all-clear" if accepts else "at-risk")
    assert status(world, pr) == ("success" if accepts else "failure")
    assert (bool(command.reactions), len(desk.comments("refusal"))) == (accepts, not accepts)
    world.merge(pr)
    world.settle()
    assert {each.problem for each in desk.scan().wrong_curves} == (
        set() if accepts else {"points-hidden"}
    )


def test_an_accept_after_the_merge_leaves_the_curve_wrong(desk_for):
    desk = posting(desk_for(after_founding(hiding_points)))
    world, pr = desk.world, desk.world.newest_pr
    watched(desk)
    world.merge(pr)
    world.settle()
    world.comment(pr, ACCEPT, "maintainer")
    assert {each.problem for each in desk.scan().wrong_curves} == {"points-hidden"}


def too_early(desk, pr):
    desk.world.comment(pr, ACCEPT, "maintainer")


def edited(desk, pr):
    watched(desk)
    comment = desk.world.comment(pr, "Hm", "maintainer")
    desk.world.wait(5)
    desk.world.edit_comment(comment, ACCEPT)


def for_fewer_gaps(desk, pr):
    watched(desk)
    desk.world.comment(pr, ACCEPT, "maintainer")
    watched(desk)
    assert status(desk.world, pr) == "success"
    desk.world.hub.delete_comment(next(c for c in pr.comments if c.body.startswith("/reuse")))
    desk.world.faults.failing_gpu_jobs = 2
    desk.world.push(pr, lambda edit: edit.write("notes.md", "Note"))
    desk.world.settle()
    desk.world.pin(pr, desk.world.run_at(pr.head))


@pytest.mark.parametrize("trouble", [too_early, edited, for_fewer_gaps])
def test_an_accept_covers_only_what_was_shown(desk_for, trouble):
    desk = posting(desk_for(after_founding(hiding_points)))
    pr = desk.world.newest_pr
    trouble(desk, pr)
    for _ in range(2):
        watched(desk)
        assert (status(desk.world, pr), len(desk.comments("refusal"))) == ("failure", 1)
    desk.world.comment(pr, ACCEPT, "maintainer")
    watched(desk)
    assert status(desk.world, pr) == "success"


def test_a_stop_that_cannot_be_waived_stays_red(desk_for):
    desk = posting(desk_for("preflight-no-pin"))
    watched(desk)
    desk.world.comment(desk.world.newest_pr, "/reingest accept no-pin", "maintainer")
    watched(desk)
    assert (status(desk.world, desk.world.newest_pr), len(desk.comments("refusal"))) == (
        "failure",
        1,
    )


@pytest.mark.parametrize(("code", "comments"), [(422, 1), (503, 0)])
def test_a_pr_that_cannot_be_checked_does_not_hang(desk_for, code, comments):
    desk = posting(desk_for("preflight-no-pin"))
    world, odd = desk.world, desk.world.newest_pr
    docs = docs_pr(world)
    desk.faults.before("GET .*/artifacts", json_response({"message": "No"}, code), times=ALWAYS)
    watched(desk)
    assert (status(world, odd), status(world, docs)) == ("error", "success")
    assert len(desk.comments("preflight")) == comments
    if comments:
        world.comment(odd, "/reingest accept preflight-failed", "maintainer")
        watched(desk)
        assert status(world, odd) == "success"


def test_the_status_comes_even_if_the_comment_is_refused(desk_for):
    desk = posting(desk_for("preflight-no-pin"))
    locked = json_response({"message": "Issue is locked"}, 403)
    desk.faults.before("POST .*/comments", locked, times=ALWAYS)
    watched(desk)
    assert status(desk.world, desk.world.newest_pr) == "failure"


def test_a_token_that_may_not_set_statuses_fails_the_run_after_its_notices(desk_for):
    desk = posting(desk_for("preflight-no-pin"))
    desk.world.token.grants[REPO]["statuses"] = "read"
    with pytest.raises(Failure, match=r"1 PR got no status.*statuses=write"):
        watched(desk)
    assert "at risk" in desk.host.notices[0].subject


@pytest.mark.parametrize("classic", [False, True])
def test_a_recovery_passes_the_required_check_without_the_watch(desk_for, classic):
    desk = desk_for("forgot-reuse")
    desk.world.hub.rules.checks += (CONTEXT,)
    desk.world.hub.rules.classic = classic
    assert desk.recover().outcome == "recovered"
    assert status(desk.world, desk.our_prs[0]) == "success"


def test_the_watch_leaves_our_recovery_pr_green(desk_for):
    desk = posting(desk_for("forgot-reuse"))
    desk.world.hub.rules.reviews = 1
    assert desk.recover().outcome == "waiting"
    writes = desk.counted("writes")
    watched(desk)
    assert (status(desk.world, desk.our_prs[0]), desk.counted("writes")) == ("success", writes)


def test_a_branch_that_is_named_like_ours_is_checked_all_the_same(desk_for):
    desk = posting(desk_for("preflight-no-pin"))
    pr = desk.world.newest_pr
    desk.world.hub.push("recover/pr-1-1", pr.head, "contributor")
    pr.branch = "recover/pr-1-1"
    watched(desk)
    assert status(desk.world, pr) == "failure"


def test_the_command_posts_only_under_the_setting(reingest):
    with Sandbox.open("preflight-no-pin") as box:
        refused = reingest("preflight", box.target, "--post", env=box.env)
        assert (refused.returncode, box.ledger()["writes"]) == (2, 0)
        on = box.env | {"REINGEST_POST_ON_GITHUB": "true"}
        done = reingest("preflight", box.target, "--post", "--json", env=on)
        pr = box.world.newest_pr
        assert (done.returncode, status(box.world, pr)) == (3, "failure")
        assert json.loads(done.stdout)["comment_url"].endswith(f"-{pr.comments[-1].id}")
