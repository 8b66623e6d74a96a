"""From the end of the GPU jobs to the proof."""

import pytest

from reingest.sandbox.faults import ALWAYS, BAD_GATEWAY, UNAVAILABLE
from reingest.sandbox.upstream import app
from reingest.sandbox.upstream.configs import AGENTIC_KEY, MULTI_NODE_KEY
from reingest.sandbox.upstream.mixes import M2, P1, P2
from reingest.snapshot.progress import follow
from tasks.runtime.notices import _render
from tests.awkward.texts import AWKWARD_LINES, TRICKS, assert_inert, assert_inert_in_chat
from tests.recoveries import ids
from tests.snapshots import (
    ASK_APP,
    DAY,
    KEY,
    MTP_KEY,
    PILOT_JOBS,
    change_main,
    followed_up,
    snapshot,
    swept,
)

PARTIAL = ["partial-coverage"]


def app_events(desk):
    return [run.event for run in desk.world.actions.runs.values() if run.event.actor == "on-call"][
        1:
    ]


@pytest.mark.parametrize(("mix", "colour"), [(P1, "failure"), (P2, "failure"), (M2, "success")])
def test_a_run_is_judged_by_its_rows_and_published_once(desk_for, mix, colour):
    desk = desk_for(lambda world: world.found(mix))
    run = swept(desk)
    report = snapshot(desk)
    assert (report.outcome, report.conclusion, report.findings) == ("published", colour, [])
    assert report.proof.found == desk.counted("rows_published") == PILOT_JOBS
    [event] = app_events(desk)
    assert event.action == "ingest-results"
    assert event.payload == {
        "source-run-id": str(run.id),
        "source-run-attempt": "1",
        "merge-run-id": str(run.id),
    }
    assert snapshot(desk).outcome == "already-published"
    assert followed_up(desk) == ["already-published"]
    assert desk.counted("writes") == 2
    assert len({notice.key for notice in desk.host.notices}) == 1
    assert "16 of 16 benchmark rows" in desk.host.pages["snapshot"]


def test_agentic_and_multi_node_keys(desk_for):
    desk = desk_for("snapshot")
    swept(desk, config_keys=f"{AGENTIC_KEY} {MULTI_NODE_KEY}")
    assert followed_up(desk) == ["published"]
    assert desk.counted("gpu_jobs_started", "rows_published") == (6, 12)
    assert app_events(desk)[0].action == "ingest-agentic-results"


def test_the_follow_up_publishes_but_never_starts(desk_for):
    desk = desk_for("snapshot")
    assert followed_up(desk) == []
    assert snapshot(desk).is_running
    assert (followed_up(desk), desk.host.notices) == (["waiting"], [])
    desk.world.settle()
    desk.world.wait(5 * DAY)  # an outage
    assert followed_up(desk) == ["published"]
    desk.world.wait(10 * DAY)
    assert (followed_up(desk), desk.counted("writes")) == ([], 2)


def test_following_counts_the_jobs_and_sits_out_an_outage(desk_for):
    desk = desk_for("snapshot-partial")
    report = snapshot(desk)
    desk.faults.before("GET .*/actions/runs/", UNAVAILABLE, nth=9, times=20)
    with desk.services() as services:
        looks = list(follow(services, report.run, report.job_count))
    assert (looks[0].ended, looks[0].total) == (0, PILOT_JOBS)
    assert str(looks[-1]) == "16 of 16 jobs ended, 2 failed"


def test_a_key_without_results_keeps_its_curves(desk_for):
    desk = desk_for("snapshot-key-failed")
    swept(desk)
    report = snapshot(desk)
    assert (report.outcome, ids(report)) == ("published", ["points-missing"])
    assert {gap.split()[0] for gap in report.coverage.missing} == {KEY}
    assert (len(report.curves), desk.counted("rows_published")) == (2, 8)


def test_the_follow_up_tells_which_keys_got_no_data(desk_for):
    desk = desk_for("snapshot-key-failed")
    desk.settings["snapshot_keys"] = f"{KEY} {MTP_KEY} retired-key"
    swept(desk)
    assert followed_up(desk) == ["published"]
    [notice] = desk.host.notices
    assert notice.subject == "The overview snapshot is published, with gaps"
    told = ("Coverage: 8 of 16 points", f"No result: {KEY}", "Left out: retired-key")
    assert notice.lines[1:] == told
    assert all(line.replace(":", " |") in desk.host.pages["snapshot"] for line in told)


def test_keys_that_were_not_asked_for_are_no_gap(desk_for):
    desk = desk_for("snapshot")
    swept(desk, config_keys=KEY)
    followed_up(desk)
    [notice] = desk.host.notices
    assert notice.subject == "The overview snapshot is published"
    assert notice.lines[1:] == ("Coverage: 8 of 8 points",)


def test_awkward_text_stays_text(desk_for):
    desk = desk_for("snapshot")
    desk.settings["snapshot_keys"] = ",".join([KEY, *TRICKS])
    for job in swept(desk).jobs:
        job.name += AWKWARD_LINES
    assert followed_up(desk) == ["published"]
    letter = _render(desk.host.notices[0])
    assert "evil" in letter["body"]
    assert_inert_in_chat(letter["subject"] + letter["body"])
    assert_inert(desk.host.pages["snapshot"])


def test_a_check_of_a_published_snapshot_does_not_deny_its_ingest(desk_for):
    desk = desk_for("snapshot")
    run = swept(desk, config_keys=KEY)
    assert followed_up(desk) == ["published"]
    report = snapshot(desk, run=run.url, skip_ingest=True)
    assert report.headline.endswith("8 of 8 points. This check started no ingest.")
    again = f"`reingest snapshot --after {run.id} --config-keys {KEY}`"
    assert again in snapshot(desk, run=run.url).next_step


@pytest.mark.parametrize(("days", "by_name"), [(0, False), (9, False), (40, True)])
def test_a_partial_run_waits_for_a_waiver_which_sweeps_nothing(desk_for, days, by_name):
    desk = desk_for("snapshot-partial")
    run = swept(desk)
    assert followed_up(desk) == ["stopped"]
    assert f"--run {run.id} --accept partial-coverage" in desk.host.notices[0].lines[-1]
    assert (snapshot(desk).outcome, desk.counted("dispatches")) == ("stopped", 0)
    assert snapshot(desk, accept=PARTIAL, dry_run=True).outcome == "planned"
    desk.world.wait(days * DAY)
    report = snapshot(desk, accept=PARTIAL, run=f"{run.url}/attempts/1" * by_name)
    assert (report.outcome, report.accepted) == ("published", PARTIAL)
    assert desk.counted("workflow_dispatches", "dispatches", "rows_published") == (1, 1, 14)
    assert snapshot(desk, run=str(run.id)).outcome == "already-published"


def test_a_waiver_finds_a_snapshot_of_other_keys_rather_than_start_one(desk_for):
    desk = desk_for("snapshot-partial")
    run = swept(desk, config_keys=KEY)
    assert snapshot(desk, accept=PARTIAL).run == run.id


def test_a_waiver_given_at_the_start_does_not_reach_the_follow_up(desk_for):
    desk = desk_for("snapshot-partial")
    swept(desk, accept=PARTIAL)
    assert (followed_up(desk), desk.counted("dispatches")) == (["stopped"], 0)


def test_a_waiver_does_not_cover_evidence_that_comes_after_it(desk_for):
    desk = desk_for("snapshot-partial")
    run = swept(desk)

    def while_asking(report):
        shown = desk.world.dashboard.runs[min(desk.world.dashboard.runs)].points
        del shown[next(k for k, p in shown.items() if (p["model"], p["conc"]) == ("qwen3.5", 4))]
        return True

    report = snapshot(desk, accept=PARTIAL, ask=while_asking, run=str(run.id))
    assert (report.outcome, report.accepted, desk.counted("dispatches")) == ("stopped", [], 0)


def test_a_rerun_while_we_ask_is_not_ingested_unseen(desk_for):
    desk = desk_for("snapshot-partial")
    run = swept(desk)
    report = snapshot(desk, accept=PARTIAL, ask=lambda _: desk.world.rerun(run) or True)
    assert (report.outcome, ids(report)[-1]) == ("waiting", "snapshot-rerun")
    desk.world.settle()
    assert (followed_up(desk), desk.counted("rows_published")) == (["published"], PILOT_JOBS)


def test_a_rerun_of_a_published_run_is_published_too(desk_for):
    desk = desk_for("snapshot-key-failed")
    run = swept(desk)
    assert followed_up(desk) == ["published"]
    desk.world.rerun(run)
    desk.world.settle()
    assert (followed_up(desk), desk.counted("rows_published")) == (["published"], PILOT_JOBS)


def test_hiding_another_keys_points_is_foretold_and_stops(desk_for):
    desk = desk_for("snapshot")
    master, sibling = "inferencex-e2e/configs/nvidia-master.yaml", f"{KEY}-tp4"

    def add_sibling(edit):
        block = edit.read(master).partition(f"\n{KEY}:")[2].partition("\n\n")[0]
        edit.write(master, f"{edit.read(master)}{sibling}:{block.replace('tp: 8', 'tp: 4')}\n")

    change_main(desk.world, add_sibling)
    swept(desk, config_keys=f"{KEY} {sibling}")
    assert followed_up(desk) == ["published"]
    assert ids(snapshot(desk)) == ["curve-shared"]
    desk.world.settle()
    report = snapshot(desk)
    assert (report.outcome, ids(report)) == ("stopped", PARTIAL)
    assert report.findings[0].evidence[0].endswith(f"a point of {sibling}")


def test_curves_published_during_the_sweep_stay_on_top(desk_for):
    desk = desk_for("snapshot")
    snapshot(desk)
    desk.world.wait(60)
    desk.world.advance_main(MTP_KEY)
    desk.world.settle()
    report = snapshot(desk)
    assert (report.outcome, desk.counted("rows_published")) == ("published", 8)
    assert sum(curve.effect == "stays-behind" for curve in report.curves) == 2


def test_curves_published_between_the_preview_and_the_start_are_not_replaced(desk_for):
    desk = desk_for("snapshot")
    swept(desk, ask=lambda _: desk.world.wait(60) or bool(desk.world.advance_main(MTP_KEY)))
    assert (ids(snapshot(desk)), desk.counted("dispatches")) == (["superseded"], 0)


def test_a_rerun_does_not_replace_what_was_published_since_the_first_attempt(desk_for):
    desk = desk_for("snapshot-partial")
    run = swept(desk)
    desk.world.advance_main(MTP_KEY)
    desk.world.wait(60)
    desk.world.rerun(run)
    desk.world.settle()
    assert ids(snapshot(desk)) == ["superseded"]
    assert snapshot(desk, accept=["superseded"]).outcome == "published"


def test_unreadable_curves_stop(desk_for):
    desk = desk_for("snapshot")
    swept(desk)
    desk.faults.before("GET /api/v1/", UNAVAILABLE, times=ALWAYS)
    assert (ids(snapshot(desk)), desk.counted("dispatches")) == (["curves-unknown"], 0)


def test_a_smoke_test_is_published_only_by_name_and_waiver(desk_for):
    desk = desk_for("snapshot")
    run = swept(desk, skip_ingest=True)
    report = snapshot(desk, skip_ingest=True)
    assert (report.outcome, report.run, report.coverage.covered) == ("nothing-owed", run.id, 16)
    assert followed_up(desk) == ["nothing-owed"]
    assert snapshot(desk, dry_run=True).run is None
    assert (ids(snapshot(desk, run=run.url)), desk.counted("dispatches")) == (["smoke-run"], 0)
    assert snapshot(desk, run=run.url, accept=["smoke-run"]).outcome == "published"


def cancel(world, run):
    world.wait(400)
    world.cancel(run)


def fail_every_job(world, run):
    world.faults.failing_gpu_jobs = PILOT_JOBS


def fail_to_plan(world, run):
    world.faults.failing_steps["Generate"] = 1


def expire(world, run):
    world.settle()
    world.expire(run)


def purge(world, run):
    world.dashboard.purged.add(run.id)


@pytest.mark.parametrize(
    ("mishap", "finding"),
    [
        (cancel, "snapshot-cancelled"),
        (fail_every_job, "snapshot-empty"),
        (fail_to_plan, "snapshot-empty"),
        (expire, "artifacts-expired"),
        (purge, "source-purged"),
    ],
)
def test_runs_that_nobody_may_publish_are_not_swept_again_unasked(desk_for, mishap, finding):
    desk = desk_for("snapshot")
    mishap(desk.world, desk.world.actions.runs[snapshot(desk).run])
    desk.world.settle()
    for report in (snapshot(desk), snapshot(desk, accept=[finding, *PARTIAL])):
        assert (report.outcome, ids(report)) == ("stopped", [finding])
    assert (followed_up(desk), desk.counted("writes")) == (["stopped"], 1)


@pytest.mark.parametrize("mishap", [cancel, fail_every_job])
def test_the_printed_commands_keep_the_keys_and_the_mode(desk_for, mishap):
    desk = desk_for("snapshot")
    asked = {"config_keys": KEY, "skip_ingest": True}
    run = desk.world.actions.runs[snapshot(desk, **asked).run]
    assert f"--run {run.id} --skip-ingest`" in snapshot(desk, dry_run=True).stops[0].remedy
    mishap(desk.world, run)
    desk.world.settle()
    [finding] = snapshot(desk, **asked).findings
    again = f"`reingest snapshot --after {run.id} --skip-ingest --config-keys {KEY}`"
    assert again in finding.remedy
    report = snapshot(desk, after=str(run.id), dry_run=True, **asked)
    assert (report.run, list(report.config_keys), report.smoke) == (None, [KEY], True)


def test_a_failed_ingest_is_repeated_for_a_person_only(desk_for):
    desk = desk_for("snapshot")
    swept(desk)
    desk.faults.failing_steps["Ingest results to DB"] = 1
    assert followed_up(desk) + followed_up(desk) == ["failed", "failed"]
    assert desk.counted("dispatches") == len({notice.key for notice in desk.host.notices}) == 1
    assert (snapshot(desk).outcome, desk.counted("dispatches")) == ("published", 2)


def test_missing_rows_are_ingested_again_only_once_the_app_has_changed(desk_for):
    desk = desk_for("snapshot")
    swept(desk)
    desk.faults.skipped_rows = 3
    for report in (snapshot(desk), snapshot(desk)):
        assert (report.outcome, len(report.proof.missing)) == ("unverified", 3)
    desk.world.mend_app()
    assert (followed_up(desk), desk.counted("dispatches")) == (["unverified"], 1)
    assert (snapshot(desk).outcome, desk.counted("dispatches")) == ("published", 2)
    desk.world.advance_app()
    assert (snapshot(desk).outcome, desk.counted("dispatches")) == ("already-published", 2)


def test_a_lost_reply_of_the_apps_and_a_stale_dashboard(desk_for):
    desk = desk_for("snapshot")
    swept(desk)
    desk.faults.after(ASK_APP, BAD_GATEWAY)
    desk.faults.stale_reads = 1
    assert (snapshot(desk).outcome, desk.counted("dispatches")) == ("published", 1)


def test_rows_on_the_dashboard_count_where_the_apps_run_cannot_be_found(desk_for):
    desk = desk_for("snapshot")
    run = swept(desk)
    app.request_ingest(desk.world, run.id, run.id, agentic=False)
    desk.world.settle()
    desk.settings["app_workflows"] = "renamed.yml"
    assert (snapshot(desk).outcome, desk.counted("dispatches")) == ("already-published", 0)
