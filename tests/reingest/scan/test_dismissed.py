import json

import pytest

from reingest.sandbox.server import Sandbox
from reingest.sandbox.stories.losses import lose
from reingest.sandbox.upstream.configs import FIXED_KEY
from reingest.sandbox.world import MAINTAINER
from tasks.dismissal import dismiss, undo_dismissal
from tests.commenting import one_round
from tests.recoveries import after_founding, loss
from tests.reingest.scan.test_wrong_curves import narrow_sweep, reverted, stray


def listed(report):
    return [(each.pr, each.by, each.reason) for each in report.dismissed]


def stray_without_a_pr(world):
    stray(world)
    world.culprit.event = type(world.culprit.event)(
        "workflow_dispatch", MAINTAINER, world.store.main
    )


@pytest.mark.parametrize("cause", ["L1", "L4", "L11", "L13"])
def test_a_dismissed_loss_is_listed_apart_at_once_and_costs_an_idle_scan_nothing(desk_for, cause):
    desk = desk_for(loss(cause=cause))
    [incident] = desk.scan().incidents
    with desk.services() as services:
        dismiss(services, incident.target, "Wrong numbers")
    report = desk.scan()
    assert (report.outcome, report.incidents) == ("healthy", [])
    assert listed(report) == [(incident.pr, "on-call", "Wrong numbers")]
    quota = desk.counted("quota_used")
    assert desk.scan() == report
    assert desk.counted("quota_used") == quota

    with desk.services() as services:
        undo_dismissal(services, incident.target)
    [again] = desk.scan().incidents
    assert (again.merge, again.facts != incident.facts) == (incident.merge, True)


def test_an_older_loss_is_due_again_once_the_newer_is_dismissed_by_comment(desk_for):
    desk = desk_for(after_founding(lambda world: (lose(world), lose(world))))
    older, newer = (incident.pr for incident in desk.world.incidents)
    assert [each.state for each in desk.scan().incidents] == ["superseded", "lost"]
    desk.world.comment(newer, "/reingest dismiss A bad node", MAINTAINER)
    report = desk.scan()
    assert [(each.pr, each.state) for each in report.incidents] == [(older.number, "lost")]
    assert listed(report) == [(newer.number, MAINTAINER, "A bad node")]


@pytest.mark.parametrize("events", [narrow_sweep, reverted, stray, stray_without_a_pr])
def test_a_wrong_curve_is_dismissed_by_its_run(desk_for, events):
    desk = desk_for(after_founding(events))
    wrong = desk.scan().wrong_curves
    with desk.services() as services:
        dismiss(services, desk.world.culprit.url, "Meant")
    desk.move_to_another_machine()
    report = desk.scan()
    assert (report.outcome, listed(report)) == ("healthy", [(wrong[0].pr, "on-call", "Meant")])
    with desk.services() as services:
        undo_dismissal(services, desk.world.culprit.url)
    assert desk.scan().wrong_curves == wrong


def test_a_dismissal_before_the_merge_gets_a_thumbs_up_only_if_it_covers_a_curve(desk_for):
    desk = desk_for(after_founding(stray))
    world = desk.world
    prs = world.newest_pr, world.open_pr(FIXED_KEY)
    world.settle()
    commands = [world.comment(pr, "/reingest dismiss A test", MAINTAINER) for pr in prs]
    one_round(desk)
    assert [bool(command.reactions) for command in commands] == [True, False]
    assert [each.pr for each in desk.comments("refusal")] == [prs[1].number]
    assert desk.scan().wrong_curves == []


def test_dismissing_at_the_terminal(reingest):
    with Sandbox.open("forgot-reuse") as box:
        neither = reingest("dismiss", box.target, env=box.env)
        assert (neither.returncode, "--reason" in neither.stderr) == (2, True)
        done = reingest("dismiss", box.target, "--reason", "Wrong", "--json", env=box.env)
        pr = box.world.incident.pr
        url = f"{pr.url}#issuecomment-{pr.comments[-1].id}"
        assert json.loads(done.stdout) == {"outcome": "dismissed", "comment_url": url}
        scan = reingest("scan", "--exit-code", env=box.env)
        assert (scan.returncode, f"PR {pr.number}, by on-call: Wrong" in scan.stdout) == (0, True)
        assert reingest("recover", box.target, "--yes", env=box.env).returncode == 3
