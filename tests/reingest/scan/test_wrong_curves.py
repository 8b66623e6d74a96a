import json

import pytest

from reingest.sandbox.server import Sandbox
from reingest.sandbox.stories import corrections
from reingest.sandbox.stories.decoys import revert
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.stories.recoveries import recover
from reingest.sandbox.upstream.configs import FIXED_KEY
from tests.recoveries import after_founding

SIBLING = f"{FIXED_KEY}-tp4"  # another key on the same curves
DAY = 24 * 3600


def narrow_sweep(world):
    world.advance_main(FIXED_KEY, SIBLING)
    world.wait(60)
    world.culprit = world.publish(world.open_pr(SIBLING))


def reverted(world):
    world.culprit = world.publish(pr := world.open_pr())
    revert(world, pr)


def stray(world):
    world.culprit = world.sweep(pr := world.open_pr())
    world.close(pr)
    world.ingest(world.culprit)


def pinned_by_another_pr_and_deleted(world):
    lose(world, "L12-foreign")
    world.culprit = max(world.dashboard.runs.values(), key=lambda run: run.rank).source
    world.delete_run(world.culprit)
    recover(world, world.incident)


@pytest.mark.parametrize(
    ("events", "problem", "keys"),
    [
        (narrow_sweep, "points-hidden", [FIXED_KEY]),
        (reverted, "reverted-on-show", []),
        (stray, "stray-on-show", []),
        (pinned_by_another_pr_and_deleted, "stray-on-show", []),
    ],
)
def test_a_wrong_curve_is_listed_until_its_run_is_purged(desk_for, events, problem, keys):
    desk = desk_for(after_founding(events))
    report, run = desk.scan(), desk.world.culprit
    assert (report.outcome, report.incidents) == ("wrong-curves", [])
    assert [(each.problem, each.run, each.keys) for each in report.wrong_curves] == [
        (problem, run.id, keys)
    ] * 2
    assert f"reingest withdraw {run.url}" in report.wrong_curves[0].remedy
    corrections.purge_run(desk.world, run)
    assert desk.scan().outcome == "healthy"


def test_sweeping_the_keys_that_the_remedy_names_brings_the_points_back(desk_for):
    desk = desk_for(after_founding(narrow_sweep))
    assert f"in one PR: {FIXED_KEY} {SIBLING}." in desk.scan().wrong_curves[0].remedy
    desk.world.publish(desk.world.open_pr(FIXED_KEY, SIBLING))
    assert desk.scan().outcome == "healthy"


def test_points_from_before_the_window_count_as_hidden(desk_for):
    def story(world):
        world.found(days_ago=30, keys=[FIXED_KEY, SIBLING])
        world.at(days_ago=2)
        world.publish(world.open_pr(SIBLING))

    assert {each.problem for each in desk_for(story).scan(days=5).wrong_curves} == {"points-hidden"}


@pytest.mark.parametrize("events", [narrow_sweep, reverted, stray])
def test_what_predates_the_window_is_left_alone(desk_for, events):
    desk = desk_for(after_founding(events))
    desk.clock.sleep(10 * DAY)
    assert desk.scan(days=5).outcome == "healthy"


def test_a_curve_that_is_only_behind_is_not_repeated(desk_for):
    report = desk_for(after_founding(lambda world: lose(world, "L13-some"))).scan()
    assert (len(report.incidents), report.wrong_curves) == (1, [])


def test_the_command_lists_them_and_can_exit_with_3(reingest):
    with Sandbox.open(after_founding(narrow_sweep)) as box:
        shown = reingest("scan", env=box.env)
        done = reingest("scan", "--json", "--exit-code", env=box.env)
    assert (shown.returncode, done.returncode) == (0, 3)
    assert f"hides points of {FIXED_KEY}" in shown.stdout
    first = json.loads(done.stdout)["wrong_curves"][0]
    assert first.keys() == {"problem", "curve", "run", "pr", "keys", "remedy"}


def test_older_results_above_a_partial_ingest_are_listed_since_no_repair_lifts_it(desk_for):
    def events(world):
        older = lose(world)
        lose(world, "L13-zeroes")
        world.mend_app()
        recover(world, older)

    desk = desk_for(after_founding(events))
    report, older = desk.scan(), desk.world.incidents[0].source.id
    assert [each.state for each in report.incidents] == ["unverified"]
    wrong = [(each.problem, each.run) for each in report.wrong_curves]
    assert wrong == [("older-on-show", older)] * 2


def test_a_curve_on_which_the_newer_run_has_no_row_is_not_older_on_show(desk_for):
    def events(world):
        run = world.publish(world.open_pr(fields={"append-only": True}))
        for point in list(world.dashboard.runs[run.id].points.values()):
            if point["isl"] == 1024:
                corrections.purge_point(world, run, id=point["id"])

    assert desk_for(after_founding(events)).scan().wrong_curves == []


def test_the_curves_are_unknown_if_a_config_on_one_is_unreadable(desk_for):
    def write_events(world):
        world.advance_main(FIXED_KEY, SIBLING)
        world.merge(world.propose("Edit", lambda edit: edit.set_field(SIBLING, "image", "[a, b]")))

    report = desk_for(after_founding(write_events)).scan()
    assert (report.outcome, SIBLING in report.curves_unknown) == ("unknown", True)
