from contextlib import suppress
from itertools import count

import pytest

from reingest.errors import BadInput
from reingest.sandbox.faults import BAD_GATEWAY, any_write
from reingest.sandbox.scenarios.withdrawal import SECOND_KEY, withdraw_reverted
from reingest.sandbox.stories import corrections
from reingest.sandbox.stories.corrections import merge_purge_pr
from reingest.sandbox.stories.decoys import revert
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.stories.recoveries import recover
from reingest.sandbox.upstream.app_pulls import OVERRIDES_FILE
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, OTHER_KEY
from reingest.sandbox.upstream.dashboard import curve_of
from reingest.scan.curve_notices import notices_of_purges
from tests.promises.operators import Death
from tests.recoveries import after_founding, ids, open_desk
from tests.withdrawals import on_show, withdraw


def newest_stored(world):
    return max(world.dashboard.runs.values(), key=lambda run: run.rank)


def curves_of(run):
    return {curve_of(point) for point in run.points.values()}


def foretold(report):
    return sorted(sorted((r.run, r.points) for r in each.after) for each in report.curves)


def finding(report, id):
    return next(each for each in report.findings if each.id == id)


def app_prs(desk):
    return list(desk.world.app_pulls.pulls.values())


def test_of_two_runs_ingested_for_one_merge_the_later_stored_is_foretold(desk_for):
    def events(world):
        incident = lose(world, "L12")
        world.ingest(incident.source, world.run_at(incident.merge))
        world.wait(3600)
        world.publish(world.open_pr())

    desk = desk_for(after_founding(events))
    plan = withdraw(desk, newest_stored(desk.world).source.url, dry_run=True)
    assert foretold(plan) == [[(desk.world.incident.source.id, 4)]] * 2


def test_a_reverted_pr_is_withdrawn_once_a_person_has_merged(desk_for):
    desk = desk_for("withdraw-reverted")
    run = newest_stored(desk.world)
    plan = withdraw(desk, dry_run=True)
    assert (plan.outcome, plan.run, ids(plan)) == ("planned", run.source.id, [])
    now, afterwards = plan.curves[0].summary.split("; after the purge, ")
    assert f": now 4 points from run {run.source.id} " in now
    assert str(run.source.id) not in afterwards
    assert ids(withdraw(desk, yes=False)) == ["approval-needed"]
    assert desk.counted("writes") == 0

    opened = withdraw(desk, reason="reverted,\n]); ask @someone")
    writes = desk.counted("writes")
    assert (opened.outcome, withdraw(desk).purge_pr) == ("waiting", opened.purge_pr)
    assert desk.counted("writes") == writes
    [pr] = app_prs(desk)
    branch = desk.world.app_pulls.branches[pr.branch]
    line = f"  {run.source.id}, // {desk.world.now.date()} | Reason: reverted, ]); ask @someone\n"
    usual = desk.world.dashboard.overrides.as_typescript()
    assert branch.overrides.decode() == usual.replace("new Set([\n", f"new Set([\n{line}")
    assert " / 清除" in pr.title
    assert "## 中文说明" in pr.body
    assert "@someone" not in pr.body
    assert "中文：" in branch.messages[0]

    merge_purge_pr(desk.world, pr.number)
    desk.move_to_another_machine()
    desk.faults.stale_reads = 1
    ended = withdraw(desk)
    assert (ended.outcome, ended.purge_pr, ended.curves) == ("withdrawn", pr.number, plan.curves)
    assert ended.headline.endswith("is off the dashboard, and its curves match the forecast.")
    assert foretold(plan) == on_show(desk.world, curves_of(run))
    assert desk.counted("writes", "merges") == (writes, 0)


def test_every_kind_of_target_finds_the_source_run_before_and_after_the_purge(desk_for):
    desk = desk_for("withdraw-reverted")
    world, source = desk.world, newest_stored(desk.world).source
    pr = source.event.pr
    curve = desk.scan().wrong_curves[0].curve
    targets = [pr.number, source.url, source.id, world.run_at(pr.merge_sha).url, curve]
    assert [withdraw(desk, each, dry_run=True).run for each in targets] == [source.id] * 5
    merge_purge_pr(world, withdraw(desk).purge_pr)
    assert [withdraw(desk, each).outcome for each in targets] == ["withdrawn"] * 5


def test_what_cannot_be_withdrawn_is_named(desk_for):
    desk = desk_for("forgot-reuse")
    assert ids(withdraw(desk)) == ids(withdraw(desk, 99_999_999_999)) == ["nothing-stored"]
    with pytest.raises(BadInput, match="not known to be a wrong curve"):
        withdraw(desk, "glm5 fp8 mi355x sglang 1k/1k")
    with pytest.raises(BadInput, match="give a reason"):
        withdraw(desk, reason=" \n")
    assert desk.counted("writes") == 0


def test_it_stops_where_another_narrow_run_would_come_up(desk_for):
    desk = desk_for("withdraw-uncovers")
    *_, below, top = sorted(desk.world.dashboard.runs.values(), key=lambda run: run.rank)
    report = withdraw(desk)
    assert (report.outcome, ids(report)) == ("stopped", ["uncovers-wrong-curve"])
    assert all(f"run {below.source.id}" in line for line in report.findings[0].evidence)
    assert desk.counted("writes") == 0
    assert withdraw(desk, accept=["uncovers-wrong-curve"], dry_run=True).outcome == "planned"

    for run in (below, top):  # as its remedy says
        merge_purge_pr(desk.world, withdraw(desk, run.source.url).purge_pr)
        assert withdraw(desk, run.source.url).outcome == "withdrawn"
    assert desk.scan().outcome == "healthy"


def test_points_that_no_other_run_has_are_listed_on_every_curve(desk_for):
    def story(world):
        pr = world.open_pr("dsv4-fp4-b200-vllm", AGENTIC_KEY, OTHER_KEY)
        world.publish(pr)
        world.publish(world.open_pr(OTHER_KEY))
        world.target = pr.url

    desk = desk_for(after_founding(story))
    report = withdraw(desk)
    run = desk.world.dashboard.runs[report.run]
    effects = {each.curve.split()[0]: each.effect for each in report.curves}
    assert effects == {"dsv4": "emptied", "kimik3": "falls-back", "glm5": "unchanged"}
    new = [point for point in run.points.values() if point["model"] == "dsv4"]
    assert len(finding(report, "points-nowhere-else").evidence) == len(new) > 0
    assert (report.points, report.evals) == (len(run.points), len(run.evals))
    merge_purge_pr(desk.world, report.purge_pr)
    desk.world.settle()
    assert foretold(report) == on_show(desk.world, curves_of(run))


@pytest.mark.parametrize("which", [0, 1, 2], ids=["the base", "the middle", "the top"])
@pytest.mark.parametrize("key", [FIXED_KEY, AGENTIC_KEY])
def test_a_run_in_a_chain_of_appends_is_foretold(desk_for, key, which):
    def story(world):
        prs = []
        for fields in ({}, {"append-only": True}, {"append-only": True}):
            world.publish(pr := world.open_pr(key, fields=fields))
            prs.append(pr)
        world.target = prs[which].url

    desk = desk_for(after_founding(story))
    report = withdraw(desk, accept=["uncovers-wrong-curve"])
    curves = curves_of(desk.world.dashboard.runs[report.run])
    merge_purge_pr(desk.world, report.purge_pr)
    assert withdraw(desk).outcome == "withdrawn"
    assert foretold(report) == on_show(desk.world, curves)


def test_append_only_is_offered_first_where_it_would_do(desk_for):
    def story(world):
        incident = lose_an_append(world)
        recover(world, incident)  # the runbook drops append-only
        world.target = incident.pr.url

    def lose_an_append(world):
        pr = world.open_pr(FIXED_KEY, fields={"append-only": True})
        return lose_swept(world, "L1", pr, world.sweep(pr))

    desk = desk_for(after_founding(story))
    assert desk.scan().outcome == "wrong-curves"
    assert ids(withdraw(desk, dry_run=True))[0] == "append-only-instead"
    corrections.make_append_only(desk.world, newest_stored(desk.world).source)
    assert desk.scan().outcome == "healthy"


def hidden(world):
    world.publish(world.open_pr(FIXED_KEY, SECOND_KEY))
    world.publish(world.open_pr(FIXED_KEY))


def older_on_top(world):
    incident = lose(world, "L1")
    world.publish(world.open_pr())
    recover(world, incident)


def reverted(world):
    world.publish(pr := world.open_pr())
    revert(world, pr)


def stray(world):
    pr = world.open_pr()
    world.ingest(world.sweep(pr))
    world.close(pr)


@pytest.mark.parametrize(
    ("story", "problem"),
    [
        (hidden, "points-hidden"),
        (older_on_top, "older-on-show"),
        (reverted, "reverted-on-show"),
        (stray, "stray-on-show"),
    ],
)
def test_the_remedy_of_each_wrong_curve_works_and_the_scan_proves_it(desk_for, story, problem):
    desk = desk_for(after_founding(story))
    wrong = desk.scan().wrong_curves[0]
    assert wrong.problem == problem
    report = withdraw(desk, wrong.remedy.partition("`reingest withdraw ")[2].split()[0])
    merge_purge_pr(desk.world, report.purge_pr)
    assert [each.outcome for each in desk.scan().withdrawals] == ["waiting"]
    desk.world.settle()
    found = desk.scan()
    assert [(each.run, each.outcome) for each in found.withdrawals] == [(wrong.run, "withdrawn")]
    assert (found.outcome, found.incidents) == ("healthy", [])


def test_sweeping_the_keys_that_the_remedy_names_mends_a_hidden_curve(desk_for):
    desk = desk_for("hidden-curve")
    keys = desk.scan().wrong_curves[0].remedy.partition(": ")[2].partition(". ")[0].split()
    desk.world.advance_main(*keys)
    assert desk.scan().outcome == "healthy"


def test_a_purge_that_the_app_never_applies_is_unverified(desk_for):
    desk = desk_for("withdraw-reverted")
    desk.world.app_pulls.applies_purges = False
    merge_purge_pr(desk.world, withdraw(desk).purge_pr)
    assert withdraw(desk, dry_run=True).outcome == "waiting"
    report = withdraw(desk)
    assert (report.outcome, ids(report)) == ("unverified", ["purge-not-applied"])
    assert [each.run for each in desk.scan().unverified_withdrawals] == [report.run]


def test_a_curve_that_is_not_as_foretold_is_unverified_unless_a_later_run_explains_it(desk_for):
    desk = desk_for("withdraw-reverted")
    report = withdraw(desk)
    merge_purge_pr(desk.world, report.purge_pr)
    below = desk.world.dashboard.runs[report.curves[0].after[0].run]
    del below.points[
        next(k for k, p in below.points.items() if p["precision"] + p["model"] == "fp8dsr1")
    ]
    desk.world.wait(3600)
    ended = withdraw(desk)
    assert (ended.outcome, ids(ended)) == ("unverified", ["not-as-foretold"])
    desk.world.advance_main(FIXED_KEY)
    ended = withdraw(desk)
    assert (ended.outcome, ids(ended)) == ("withdrawn", ["changed-since-forecast"])
    assert "match the forecast" not in ended.headline


def test_an_open_pr_gets_a_new_forecast_only_after_a_new_yes(desk_for):
    desk = desk_for("withdraw-reverted")
    withdraw(desk)
    [pr] = app_prs(desk)
    assert desk.scan().withdrawals == []
    desk.world.advance_main(FIXED_KEY)
    [stale] = desk.scan().withdrawals
    assert (stale.purge_pr, ids(stale)) == (pr.number, ["forecast-changed"])
    assert "no longer as foretold" in notices_of_purges([stale])[0].subject
    newer = str(newest_stored(desk.world).source.id)
    assert ids(withdraw(desk, yes=False)) == ["forecast-changed", "approval-needed"]
    assert newer not in pr.body
    assert withdraw(desk).purge_pr == pr.number
    assert newer in pr.body
    assert desk.scan().withdrawals == []


def test_a_closed_pr_is_followed_by_another_only_if_that_is_accepted(desk_for):
    desk = desk_for("withdraw-reverted")
    withdraw(desk)
    desk.world.app_pulls.close(app_prs(desk)[0])
    assert ids(withdraw(desk)) == ["purge-declined"]
    second = withdraw(desk, accept=["purge-declined"]).purge_pr
    assert withdraw(desk).purge_pr == second
    assert [pr.is_open for pr in app_prs(desk)] == [False, True]


def test_an_unknown_list_is_a_stop_that_gives_the_line(desk_for):
    desk = desk_for("withdraw-reverted")
    source = newest_stored(desk.world).source
    desk.world.app_code.edits[OVERRIDES_FILE] = "export const PURGED_RUNS = new Set(load());\n"
    report = withdraw(desk, accept=["purge-list-unknown"])
    assert (report.outcome, ids(report)) == ("stopped", ["purge-list-unknown"])
    assert report.findings[0].evidence[0].startswith(f"{source.id}, // ")
    assert desk.counted("writes") == 0

    desk.world.app_code.edits[OVERRIDES_FILE] = f"export const PURGED_RUNS = [1, {source.id}];\n"
    corrections.purge_run(desk.world, source)
    assert withdraw(desk).outcome == "withdrawn"


def test_a_run_with_other_corrections_stops(desk_for):
    desk = desk_for("withdraw-reverted")
    corrections.purge_point(desk.world, newest_stored(desk.world).source)
    assert ids(withdraw(desk)) == ["run-has-corrections"]


@pytest.mark.parametrize("side", ["before", "after"])
@pytest.mark.parametrize("dies", [True, False], ids=["death", "lost reply"])
def test_whichever_write_goes_wrong_there_is_one_commit_and_one_pr(tmp_path, side, dies):
    for nth in count(1):
        with open_desk(withdraw_reverted, tmp_path / str(nth)) as desk:
            hook = getattr(desk.faults, side)(any_write, BAD_GATEWAY, nth=nth)
            sleep = desk.clock.sleep

            def die_once_hit(seconds, hook=hook, sleep=sleep):
                if dies and hook.fired:
                    raise Death
                sleep(seconds)

            desk.clock.sleep = die_once_hit
            with suppress(Death):
                withdraw(desk)
            desk.clock.sleep = sleep
            desk.move_to_another_machine()
            assert withdraw(desk).outcome == "waiting"
            [pr], [branch] = app_prs(desk), desk.world.app_pulls.branches.values()
            assert (pr.is_open, len(branch.messages)) == (True, 1)
            if not hook.fired:
                break
    assert nth > 3


def test_withdrawing_a_run_that_was_ingested_by_hand_makes_an_older_loss_due_again(desk_for):
    def story(world):
        lose(world, "L1")
        world.ingest(lose(world, "L1").source)

    desk = desk_for(after_founding(story))
    older, newer = desk.world.incidents
    assert [each.state for each in desk.scan().incidents] == ["superseded"]
    merge_purge_pr(desk.world, withdraw(desk, newer.pr.url).purge_pr)
    desk.world.settle()
    assert [(each.pr, each.state) for each in desk.scan().incidents] == [(older.pr.number, "lost")]


def test_a_run_that_github_has_deleted_is_withdrawn_and_then_owes_nothing(desk_for):
    def story(world):
        pr = world.open_pr()
        world.delete_run(world.publish(pr))
        world.target = pr.url

    desk = desk_for(after_founding(story))
    merge_purge_pr(desk.world, withdraw(desk).purge_pr)
    assert withdraw(desk).outcome == "withdrawn"
    assert desk.scan().outcome == "healthy"
