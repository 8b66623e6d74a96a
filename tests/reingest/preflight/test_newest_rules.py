"""Each forecast is held to what the sandbox's upstream then does."""

import pytest

from flows.preflight import run_preflight
from reingest.sandbox.github.model import pr_url
from reingest.sandbox.upstream.edits import entry_text
from reingest.sandbox.upstream.mixes import M1, M2, M3
from tests.recoveries import ids

NEW_KEY = "glm5-fp8-h200-vllm"
APPENDS = {"append-only": True}


def check(desk, pr):
    desk.world.settle()
    with desk.services() as services:
        return run_preflight(services, pr.url)


def conclusion_of(world, pr, job):
    jobs = [each for run in world.actions.runs_at(pr.head) for each in run.jobs if each.name == job]
    return jobs[-1].conclusion


def entry(key, number):
    return entry_text([key], "Retune", pr_url(number), {})


def test_a_stacked_pr_waits_for_its_parent_and_is_then_ready(desk_for):
    desk = desk_for("preflight-stacked")
    world, child = desk.world, desk.world.newest_pr
    sweep = world.run_at(child.head)
    result = check(desk, child)
    assert (result.outcome, ids(result)) == ("stopped", ["parent-unmerged"])
    assert result.sweep.matrix.job_count == sum(job.on_gpu for job in sweep.jobs) > 0
    assert result.sweep.changelog.result != "failure"

    world.publish(world.hub.pulls[child.number - 1])
    tree, parents = world.store.edit(child.head, {}), [child.head, world.store.main]
    head = world.store.commit(tree, parents, "Merge main", "maintainer", world.now)
    world.hub.push(child.branch, head, "maintainer")
    assert check(desk, child).outcome == "ready"
    world.merge(child)
    world.settle()
    assert world.dashboard.runs[sweep.id].append_only


def parent_moves_on(world, parent):
    world.push(parent, lambda edit: edit.retune(NEW_KEY))


def parent_falls_behind(world, parent):
    world.merge(world.propose("Add a note", lambda edit: edit.write("NOTES.md", "A note\n")))


def parent_is_closed(world, parent):
    world.close(parent)


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (parent_moves_on, "lacks the head"),
        (parent_falls_behind, "is behind"),
        (parent_is_closed, "is not open"),
    ],
)
def test_a_stack_that_upstream_cannot_use_fails_its_check(desk_for, event, reason):
    desk = desk_for(lambda world: world.found(M2))
    parent = desk.world.open_pr(NEW_KEY)
    child = desk.world.open_pr(NEW_KEY, fields=APPENDS, on=parent)
    event(desk.world, parent)
    desk.world.sweep(child)
    result = check(desk, child)
    assert conclusion_of(desk.world, child, "check-changelog") == "failure"
    assert (result.outcome, result.sweep.on_label.setup) == ("stopped", False)
    assert reason in result.sweep.changelog.reason
    assert ("parent-unmerged" in ids(result)) == parent.is_open


def test_older_rules_know_no_stack(desk_for):
    desk = desk_for(lambda world: world.found(M1))
    child = desk.world.open_pr(NEW_KEY, fields=APPENDS, on=desk.world.open_pr(NEW_KEY))
    desk.world.sweep(child)
    assert conclusion_of(desk.world, child, "check-changelog") == "failure"
    assert ids(check(desk, child)) == ["changelog-rejected"]


def test_a_tree_that_scores_no_job_has_no_priority(desk_for):
    desk = desk_for(lambda world: world.found(M3))
    pr = desk.world.open_pr()
    desk.world.pin(pr, desk.world.sweep(pr))
    assert "Priority" not in check(desk, pr).sweep.matrix.facts
