"""Replays of merges from a sandbox's own repository, which need no clone of InferenceX."""

import subprocess

import pytest

from reingest.errors import BadInput
from reingest.sandbox.replay import replay
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, VIDEO_KEY
from reingest.sandbox.upstream.mixes import M2, M3, P2
from tests.recoveries import after_founding, loss


def merge_second_attempt(world, key=FIXED_KEY):
    pr = world.open_pr(key)
    source_run = world.sweep(pr)
    world.rerun(source_run)
    world.settle()
    world.pin(pr, source_run)
    world.merge(pr)


@pytest.mark.parametrize(
    ("mix", "cause", "key", "route"),
    [
        (P2, "L1", FIXED_KEY, "recovery-pr"),
        (M2, "L1", FIXED_KEY, "recovery-pr"),
        (M3, "L15", FIXED_KEY, "recovery-pr"),
        (M3, "L15", AGENTIC_KEY, "recovery-workflow"),
    ],
)
def test_a_merge_is_replayed_under_the_rules_of_its_tree(desk_for, mix, cause, key, route):
    original = desk_for(loss(mix, cause, key)).world
    desk = desk_for(replay(original.store.path, original.incident.merge))
    assert desk.world.incident.target.workflow == original.incident.target.workflow

    report = desk.recover()

    assert (report.outcome, report.cause.id, report.route) == ("recovered", cause, route)
    assert desk.counted("rows_published") == original.account_for()["rows_expected"] > 0


@pytest.mark.parametrize(("key", "counter"), [(FIXED_KEY, "rows"), (VIDEO_KEY, "videos")])
def test_a_merge_with_valid_trailers_loses_its_dispatch(desk_for, key, counter):
    store = desk_for(after_founding(lambda world: merge_second_attempt(world, key))).world.store
    desk = desk_for(replay(store.path, store.main))
    source_run = desk.world.incident.source
    trailers = f"Reuse-Run-Id: {source_run.id}\nReuse-Run-Attempt: {source_run.attempt}\n"
    assert trailers in store.get(store.main).message
    assert desk.counted(f"{counter}_published") == 0

    report = desk.recover()

    assert (report.outcome, report.route) == ("recovered", "redispatch")
    assert desk.counted(f"{counter}_published") > 0


def test_a_clone_without_the_pinned_head_has_outdated_trailers(desk_for, tmp_path):
    original = desk_for(after_founding(merge_second_attempt)).world
    clone = tmp_path / "clone"
    clone_command = ["git", "clone", "--no-local", "--single-branch", original.store.path, clone]
    subprocess.run(clone_command, check=True, capture_output=True)

    scenario = replay(clone, original.store.main)
    report = desk_for(scenario).recover()

    assert f"git fetch origin {original.newest_pr.head}" in scenario.summary
    assert (report.outcome, report.cause.id) == ("recovered", "L17")


def test_a_merge_of_the_last_hour_is_refused(desk_for):
    original = desk_for(loss()).world
    original.merge(original.open_pr(AGENTIC_KEY))
    with pytest.raises(BadInput, match="at least 60 minutes old"):
        desk_for(replay(original.store.path, original.store.main))
