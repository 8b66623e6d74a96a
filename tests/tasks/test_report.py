import json
import re
from itertools import cycle

import pytest

from flows.report import report_sweep
from reingest.cli.report import format_report
from reingest.errors import BadInput
from reingest.github.markers import marked
from reingest.sandbox.faults import ALWAYS, BAD_GATEWAY, COMMENT
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, MULTI_NODE_KEY
from reingest.sandbox.upstream.mixes import M2, P1
from reingest.sandbox.upstream.reuse import command_in
from tests.awkward.texts import AWKWARD_LINES, ESCAPES, TRICKS, Rendered, assert_inert
from tests.recoveries import ids
from tests.snapshots import swept


def report(desk, run=None, token=None, **options):
    with desk.services(token) as services:
        return report_sweep(services, str(run.id) if run else desk.box.target, **options)


def shown(desk):
    """The run and attempt of each report comment."""
    markers = [c.body.split(" ", 3)[3].partition(" -->")[0] for c in desk.comments("sweep-report")]
    return [(fields["run"], fields["attempt"]) for fields in map(json.loads, markers)]


@pytest.fixture
def desk(desk_for):
    return desk_for(lambda world: world.found())


def test_reports_a_sweep_without_writing(desk_for):
    desk = desk_for("sweep-report")
    made = report(desk)
    assert [rate.cells for rate in made.success] == [
        ("b200", "8 of 9 (88%)", "not counted"),
        ("b300", "4 of 4 (100%)", "4 of 4 (100%)"),
        ("mi355x", "9 of 9 (100%)", "not counted"),
        ("all", "21 of 22 (95%)", "4 of 4 (100%)"),
    ]
    assert made.coverage.missing == [f"{FIXED_KEY} 1k/1k tp8 conc 4"]
    assert len(made.throughput_changes) == made.coverage.covered == 19
    assert made.visualizer["accuracy"].endswith(f"/evaluation?unofficialRun={made.run}")
    assert "/api/" not in made.visualizer["performance"]
    assert desk.host.pages[f"report-run-{made.run}"].count("data:image/svg+xml") == 5
    assert desk.counted("writes") == 0
    assert desk.counted("artifact_downloads") == 10  # none for a fixed-length job


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
def test_a_published_run_meets_itself(desk_for, mix):
    desk = desk_for(lambda world: world.found(mix))
    run = desk.world.publish(desk.world.open_pr(FIXED_KEY, AGENTIC_KEY, MULTI_NODE_KEY))
    desk.world.advance_main()
    made = report(desk, run)
    assert (ids(made), str(made.coverage)) == (["already-shown"], "20 of 20 points")
    points = [point for curve in made.curves for point in curve.points]
    assert all(len(point.percent) >= 4 and not any(point.percent.values()) for point in points)


def test_a_rerun_counts_once_truly_and_twice_upstream(desk):
    desk.faults.failing_gpu_jobs = 1
    run = desk.world.sweep(desk.world.open_pr(AGENTIC_KEY))
    desk.world.rerun(run)
    desk.world.settle()
    assert report(desk, run).success[-1].cells == ("all", "4 of 4 (100%)", "7 of 8 (87%)")


def test_one_comment_follows_the_newest_run_and_attempt(desk):
    world, pr = desk.world, desk.world.open_pr(title="/use 1")
    older, newer = world.sweep(pr), world.sweep(pr)
    url = report(desk, older, comment=True).comment_url
    assert report(desk, newer, world.hire("second"), comment=True).comment_url == url
    assert ids(report(desk, older, comment=True)) == ["comment-is-newer"]
    report(desk, newer, comment=True)
    assert (shown(desk), desk.counted("writes")) == ([(newer.id, 1)], 2)

    world.rerun(newer)
    world.settle()
    report(desk, newer, comment=True)
    newer.attempt = 1  # as a slow report of the first attempt saw it
    assert ids(report(desk, newer, comment=True)) == ["comment-is-newer"]
    assert shown(desk) == [(newer.id, 2)]
    assert not any(command_in(pr.comments[0], mix) for mix in (P1, M2))


def test_a_strangers_marker_neither_blocks_nor_is_edited(desk):
    pr = desk.world.open_pr()
    run = desk.world.sweep(pr)
    desk.world.comment(pr, marked("sweep-report", "Mine", run=10**15, attempt=1))
    assert report(desk, run, comment=True).findings == []
    assert shown(desk) == [(10**15, 1), (run.id, 1)]


def test_a_lost_reply_leaves_one_comment(desk):
    run = desk.world.sweep(desk.world.open_pr())
    desk.faults.after(COMMENT, BAD_GATEWAY)
    report(desk, run, comment=True)
    assert shown(desk) == [(run.id, 1)]


@pytest.mark.parametrize("rival", [-1, 1])
def test_of_two_first_reports_at_once_the_newer_stays(desk, rival):
    pr = desk.world.open_pr()
    run = desk.world.sweep(pr)
    theirs = marked("sweep-report", "Theirs", run=run.id + rival, attempt=1)
    desk.faults.before(COMMENT, lambda: desk.world.comment(pr, theirs, "maintainer"))
    report(desk, run, comment=True)
    assert shown(desk) == [(run.id + max(rival, 0), 1)]


def test_a_gate_only_run_does_not_replace_the_report(desk):
    world, pr = desk.world, desk.world.open_pr()
    run = world.sweep(pr)
    report(desk, run, comment=True)
    world.push(pr, lambda edit: edit.write("notes.md", "Note"), "Note [skip-sweep]")
    world.settle()
    assert "comment-not-posted" in ids(report(desk, world.run_at(pr.head), comment=True))
    assert shown(desk) == [(run.id, 1)]


def test_a_run_that_reuses_a_sweep_lacks_nothing(desk):
    world, pr = desk.world, desk.world.open_pr()
    world.pin(pr, world.sweep(pr))
    world.push(pr, lambda edit: edit.write("notes.md", "Note"))
    world.settle()
    made = report(desk, world.run_at(pr.head))
    assert (made.coverage, made.findings) == (None, [])
    assert made.headline == f"Run {made.run} started no GPU job"


@pytest.mark.parametrize("key", [FIXED_KEY, MULTI_NODE_KEY])
def test_an_evals_only_sweep_lacks_no_point(desk, key):
    pr = desk.world.open_pr(key)
    desk.world.label(pr, "evals-only")
    made = report(desk, desk.world.sweep(pr))
    assert (made.coverage, made.findings, made.evals > 0) == (None, [], True)


def test_a_sweep_whose_jobs_all_failed_lacks_every_point(desk):
    desk.faults.failing_gpu_jobs = ALWAYS
    made = report(desk, desk.world.sweep(desk.world.open_pr()))
    assert str(made.coverage) == "0 of 8 points"
    assert {"no-results", "points-missing"} <= set(ids(made))


def test_background_jobs_are_counted_by_their_hardware(desk):
    run = swept(desk)
    assert all(" / background | " in job.name for job in run.jobs if job.on_gpu)
    assert [rate.hardware for rate in report(desk, run).success] == ["b200", "b300", "all"]


def test_awkward_text_stays_text(desk, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    pr = desk.world.open_pr()
    pr.title = AWKWARD_LINES
    pr.labels.append(AWKWARD_LINES)
    run = desk.world.sweep(pr)
    for job, trick in zip([job for job in run.jobs if job.on_gpu], cycle(TRICKS[::-3])):
        job.name = f"{job.name.partition('|')[0]}| dsr1 fp8 {trick} {AWKWARD_LINES}"
    terminal = format_report(report(desk, run, comment=True))
    [page], [comment] = desk.host.pages.values(), desk.comments("sweep-report")
    assert "<img src=x>" in terminal
    assert "<img src=x>" in Rendered(page).prose
    assert not ESCAPES.search(terminal)
    assert_inert(re.sub(r"(?m)^!\[.*\]\(data:image/svg\+xml.*\)$", "", page))  # less our plots
    assert_inert(comment.body.partition("\n")[2])


def test_expired_results_leave_the_jobs_and_spare_an_earlier_comment(desk):
    run = desk.world.sweep(desk.world.open_pr())
    report(desk, run, comment=True)
    desk.world.expire(run)
    made = report(desk, run, comment=True)
    assert ids(made) == ["results-expired", "comment-not-posted"]
    assert made.headline.endswith("9 of 9 (100%) GPU jobs succeeded; the results cannot be read")
    assert desk.counted("writes") == 1


def test_a_model_that_the_dashboard_lacks_does_not_hide_the_others(desk):
    made = report(desk, desk.world.sweep(desk.world.open_pr(FIXED_KEY, "novel-fp8-b200-vllm")))
    assert (ids(made), made.point_count, len(made.throughput_changes)) == (["not-compared"], 16, 8)


@pytest.mark.parametrize("down", ["GET .*/benchmarks", "GET .*-app/contents/"])
def test_a_dashboard_that_is_down_is_a_warning(desk, down):
    run = desk.world.sweep(desk.world.open_pr())
    desk.faults.before(down, BAD_GATEWAY, times=ALWAYS)
    made = report(desk, run)
    assert (made.outcome, ids(made), made.point_count) == ("reported", ["not-compared"], 8)


def test_an_unfinished_run_is_not_reported(desk):
    pr = desk.world.open_pr()
    desk.world.label(pr, "full-sweep-enabled")
    desk.world.wait(120)
    made = report(desk, desk.world.run_at(pr.head), comment=True)
    assert (made.outcome, ids(made), shown(desk)) == ("stopped", ["run-unfinished"], [])


def test_a_sweep_on_the_base_branch_has_a_report_but_no_pr(desk_for):
    desk = desk_for(lambda world: world.found(P1))
    merge = desk.world.merge(desk.world.open_pr())
    desk.world.settle()
    run = desk.world.run_at(merge)
    assert report(desk, run).coverage.planned == 8
    with pytest.raises(BadInput, match="leave out --comment"):
        report(desk, run, comment=True)


def test_a_merges_run_is_no_sweep(desk):
    with pytest.raises(BadInput, match="not a sweep"):
        report(desk, desk.world.run_at(desk.world.store.main))
