"""An app run that succeeded settles a merge only if it stored what that merge owes."""

import pytest

from reingest.sandbox.faults import ALWAYS, MERGE, UNAVAILABLE
from reingest.sandbox.github.model import pr_url
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.upstream import app
from reingest.sandbox.upstream.configs import FIXED_KEY, Config
from reingest.sandbox.upstream.edits import entry_text
from reingest.sandbox.upstream.mixes import M2, P1
from reingest.scan.survey import scan
from tests.recoveries import after_founding, ids, loss


def published(fields=None, **faults):
    def events(world):
        pr = world.open_pr(fields=fields)
        vars(world.faults).update(faults)
        world.source, world.target = world.publish(pr), pr.url

    return events


def test_a_dashboard_that_is_down_is_not_taken_for_missing_rows(desk_for):
    desk = desk_for(after_founding(published(), P1))
    desk.faults.before(lambda request: request.origin == "dashboard", UNAVAILABLE, times=ALWAYS)
    plan = desk.plan()
    assert (plan.outcome, plan.cause, ids(plan)) == ("unverified", None, ["rows-unknown"])


def test_rows_that_a_later_rerun_added_are_not_missing(desk_for):
    desk = desk_for(after_founding(published(failing_gpu_jobs=2)))
    desk.world.rerun(desk.world.source)
    desk.world.settle()
    assert desk.plan().outcome == "already-published"


def test_a_partial_sweep_that_was_published_says_so(desk_for):
    [finding] = desk_for(after_founding(published(failing_gpu_jobs=2))).plan().findings
    assert "6 of 8 points" in finding.message


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
def test_rows_that_were_purged_on_purpose_are_not_missing(desk_for, mix):
    desk = desk_for(after_founding(published(), mix))
    desk.world.dashboard.purge(desk.world.source.id)
    plan = desk.plan()
    assert (plan.outcome, plan.cause, ids(plan)) == ("stopped", None, ["source-purged"])


def test_evals_outlive_their_artifacts(desk_for):
    desk = desk_for(after_founding(published({"evals-only": True})))
    desk.world.expire(desk.world.source)
    assert desk.plan().outcome == "already-published"


def test_rows_settle_it_when_no_app_run_and_no_artifact_is_left(desk_for):
    def events(world):
        incident = lose(world, "L10")
        app.dispatch(world, "ingest-results", {"run-id": str(incident.source.id)}, "maintainer")
        world.settle()
        world.expire(incident.source)
        world.expire(incident.target)

    desk = desk_for(after_founding(events))
    assert desk.plan().outcome == "already-published"
    with desk.services() as services:
        assert scan(services, 90).outcome == "healthy"


def test_the_sweep_of_other_configs_publishes_nothing_for_a_pr_without_one(desk_for):
    def events(world):
        other = world.run_at(world.advance_main().head)
        pr = world.open_pr()
        world.pin(pr, other)
        world.merge(pr)
        world.target = pr.url

    plan = desk_for(after_founding(events)).plan()
    assert (plan.outcome, plan.cause.id, ids(plan)[-1]) == ("stopped", "L12", "no-source")


def test_our_own_recovery_that_published_another_run_is_done_again(desk_for):
    def events(world):
        world.worse = lose(world, "L1", "dsr1-fp8-h100-vllm").source
        lose(world)

    desk = desk_for(after_founding(events, M2))  # whose merge run obeys the newest comment

    def override_the_pin():
        desk.world.pin(desk.our_prs[0], desk.world.worse)

    desk.faults.before(MERGE, override_the_pin)
    assert ids(desk.recover()) == ["attempt-lost"]
    plan = desk.plan()
    assert (plan.cause.id, ids(plan)) == ("L12", ["wrong-source"])
    assert plan.source_run == desk.world.incident.source.id


def test_a_wrong_pins_recovery_carries_on_without_its_source_being_named_again(desk_for):
    desk = desk_for(loss(M2, "L12"))
    desk.world.hub.rules.reviews = 1
    right = desk.world.incident.source.id
    assert desk.recover(source=right, accept=["wrong-source"]).outcome == "waiting"
    desk.world.approve(desk.our_prs[0])
    report = desk.recover(yes=False)
    assert (report.outcome, report.source_run) == ("recovered", right)


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
def test_the_scan_counts_the_rows_of_a_young_merge(desk_for, mix):
    with desk_for(loss(mix, "L13-some")).services() as services:
        assert [incident.cause for incident in scan(services, 90).incidents] == ["L13"]


@pytest.mark.parametrize(("lost_dispatches", "cause"), [(0, "L12"), (1, "L10")])
def test_another_prs_run_of_the_same_configs_does_not_pass_for_ours(
    desk_for, lost_dispatches, cause
):
    def events(world):
        world.at(hours_ago=8)
        other = world.run_at(world.advance_main(FIXED_KEY).head)
        pr = world.open_pr()
        world.source, world.target = world.sweep(pr), pr.url
        world.pin(pr, other)
        world.faults.vanishing_dispatches = lost_dispatches
        world.merge(pr)

    desk = desk_for(after_founding(events))
    with desk.services() as services:
        assert [incident.cause for incident in scan(services, 90).incidents] == [cause]
    plan = desk.plan()
    assert (plan.cause.id, plan.source_run) == (cause, desk.world.source.id)


def test_the_apps_report_proves_nothing(desk_for):
    desk = desk_for(after_founding(lambda world: (world.at(hours_ago=8), published()(world))))
    del desk.world.dashboard.runs[desk.world.source.id]
    plan = desk.plan()
    assert (plan.cause.id, plan.route, ids(plan)) == ("L13", "redispatch", ["rows-incomplete"])


@pytest.mark.parametrize(("pins", "cause"), [("another", "L12"), ("its own", None)])
def test_a_recovery_by_hand_is_judged_by_the_run_that_it_published(desk_for, pins, cause):
    def events(world):
        world.at(hours_ago=12)
        another = world.run_at(world.advance_main(FIXED_KEY).head)
        lost = lose(world)
        entry = entry_text([FIXED_KEY], lost.pr.title, pr_url(world.hub.next_number), {})
        pr = world.propose(f"Recover PR {lost.pr.number}", lambda edit: edit.append(entry))
        world.pin(pr, another if pins == "another" else world.sweep(pr))
        world.merge(pr)

    desk = desk_for(after_founding(events))
    assert ids(desk.plan())[0] == ("wrong-source" if cause else "already-published")
    with desk.services() as services:
        assert [each.cause for each in scan(services, 90).incidents] == [cause] * bool(cause)


def test_the_scan_wants_a_row_for_each_of_two_recipes_that_look_alike(desk_for):
    def events(world):
        world.at(hours_ago=10)
        config, twin = Config.named(FIXED_KEY, world.mix), f"{FIXED_KEY}-twin"
        entry = entry_text([FIXED_KEY, twin], "Two recipes", pr_url(world.hub.next_number), {})

        def change(edit):
            block = config.block().replace(FIXED_KEY, twin, 1).replace("v0.5.0", "v0.6.0")
            edit.write(config.master, edit.read(config.master) + block)
            edit.append(entry)

        pr = world.propose("Two recipes", change)
        lose_swept(world, "L13-some", pr, world.sweep(pr))

    with desk_for(after_founding(events)).services() as services:
        assert [incident.cause for incident in scan(services, 90).incidents] == ["L13"]
