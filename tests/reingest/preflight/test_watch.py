from flows.preflight import watch
from reingest.sandbox.faults import ALWAYS
from reingest.sandbox.wire import json_response
from reingest.text import chat


def docs_pr(world):
    return world.propose("Docs", lambda edit: edit.write("README.md", str(world.hub.next_number)))


def run(desk):
    desk.host.notices.clear()
    before = desk.counted("api_requests", "quota_used")
    with desk.services() as services:
        found = watch(services)
    after = desk.counted("api_requests", "quota_used")
    return found, [now - was for was, now in zip(before, after, strict=True)]


def test_tells_only_of_prs_that_are_near_their_merge_and_at_risk(desk_for):
    desk = desk_for(lambda world: world.found())
    world = desk.world
    approved, automatic, safe, unreviewed, cheered, draft = prs = [
        world.open_pr() for _ in range(6)
    ]
    runs = [world.sweep(pr) for pr in prs]
    world.pin(safe, runs[2])
    automatic.auto_merge = draft.draft = True
    for pr in (approved, safe, draft, docs_pr(world)):
        world.approve(pr)
    world.approve(cheered, by="stranger")

    found, _ = run(desk)
    assert (found.outcome, found.headline) == (
        "at-risk",
        "4 approved or auto-merging PRs: 2 at risk",
    )
    first, second = desk.host.notices
    assert (
        first.subject
        == f"PR {automatic.number} is set to merge by itself, but its ingest is at risk"
    )
    assert chat(second.lines[1]).endswith(f": /reuse-sweep-run {runs[0].id}")
    assert f"`/reuse-sweep-run {runs[0].id}`" in desk.host.pages["prs-at-risk"]
    assert desk.counted("writes") == 0

    world.comment(approved, "Looks good")
    world.pin(automatic, runs[1])
    world.approve(unreviewed)
    run(desk)
    assert [notice.key == second.key for notice in desk.host.notices] == [False, True]


def test_a_repeat_over_200_prs_uses_no_quota(desk_for):
    def story(world):
        world.found()
        for _ in range(3):
            pr = world.open_pr()
            world.sweep(pr)
            world.approve(pr)
        for number in range(197):
            world.open_fork_pr(f"branch-{number}", "Docs", "")

    desk = desk_for(story)
    _, (first, _) = run(desk)
    found, (requests, quota) = run(desk)
    assert len(found.at_risk) == 3
    assert (first < 240, requests < 20, quota) == (True, True, 0)


def test_a_pr_that_cannot_be_checked_hides_no_other(desk_for):
    desk = desk_for("preflight-no-pin")
    odd = desk.world.open_pr()
    desk.world.approve(odd)
    refusal = json_response({"message": "No"}, 422)
    desk.faults.before(f"GET .*/issues/{odd.number}/comments", refusal, times=ALWAYS)
    found, _ = run(desk)
    assert (len(found.at_risk), list(found.unknown)) == (1, [odd.number])
    assert "could not be checked" in desk.host.notices[0].subject
