"""The app's commits and bugs, the maintainers' corrections, and runs that never start."""

import pytest

from reingest.sandbox.stories import corrections
from reingest.sandbox.stories.decoys import revert
from reingest.sandbox.stories.losses import lose, lose_swept
from reingest.sandbox.stories.recoveries import recover, recover_in_part
from reingest.sandbox.upstream.configs import AGENTIC_KEY, FIXED_KEY, OTHER_KEY
from reingest.sandbox.upstream.mixes import M2, P1
from reingest.sandbox.upstream.planner import changelog_at, configs_at
from tests.reingest.sandbox.test_dashboard import MODEL, curve

MTP_KEY = "kimik3-fp4-b300-vllm-mtp-agentic"


@pytest.fixture
def at(visit):
    return visit(lambda world: world.found(M2, keys=[FIXED_KEY, AGENTIC_KEY, OTHER_KEY]))


def rows(at, source, model=MODEL):
    return at.dashboard("/benchmarks", model=model, runId=source.id, exactRun="true").json()


def overrides(at):
    path = f"{at.app}/contents/packages/db/src/etl/run-overrides.ts"
    return at.api("GET", path, headers={"Accept": "application/vnd.github.raw"}).text


def log_of(at, run):
    return at.download(f"{at.app}/actions/jobs/{run.jobs[0].id}/logs").text


def publish(at, *keys, **fields):
    pr = at.world.open_pr(*keys, fields=fields)
    return at.world.publish(pr), at.world.run_at(pr.merge_sha)


@pytest.mark.parametrize("cause", ["L11-bug", "L13-bug"])
def test_only_a_new_dispatch_picks_up_a_fix_to_the_app(at, cause):
    incident = lose(at.world, cause)
    old, fix = at.world.app_runs[-1], at.world.mend_app()
    assert [at.get(f"{at.app}/commits/{ref}")["sha"] for ref in ("HEAD", "master")] == [fix, fix]
    at.api("POST", f"{at.app}/actions/runs/{old.id}/rerun").raise_for_status()
    at.world.settle()
    assert at.get(f"{at.app}/actions/runs/{old.id}")["head_sha"] != fix
    assert rows(at, incident.source) == []
    new = at.world.ingest(incident.source, incident.target)
    assert at.get(f"{at.app}/actions/runs/{new.id}")["head_sha"] == fix
    assert len(rows(at, incident.source)) == 8


def test_a_rerun_can_be_refused(at):
    at.world.faults.refused_reruns = 1
    reply = at.api("POST", f"{at.app}/actions/runs/{at.world.app_runs[-1].id}/rerun")
    assert reply.status_code == 403
    assert reply.json()["message"] == "This workflow run cannot be retried"


@pytest.mark.parametrize("cause", ["L6-queued", "L10-queued"])
def test_a_run_can_stay_queued_for_good(at, cause):
    incident = lose(at.world, cause)
    at.world.wait(40 * 86_400)
    url = f"{at.app}/actions/runs/{at.world.app_runs[-1].id}"
    url = f"/actions/runs/{incident.target.id}" if cause == "L6-queued" else url
    assert (at.get(url)["status"], at.get(f"{url}/jobs")["jobs"]) == ("queued", [])
    assert at.api("POST", f"{url}/cancel").status_code == 409


def test_staging_stores_nothing_in_production(at):
    incident = lose(at.world, "L10-staging")
    production, staging = at.world.app_runs
    assert (staging.conclusion, rows(at, incident.source)) == ("success", [])
    assert "Selected ingest target: staging" in log_of(at, staging)
    assert "Selected ingest target: production" in log_of(at, production)


def test_an_append_extends_an_agentic_curve_whose_lines_keep_their_images(at):
    def shown():
        return at.dashboard("/benchmarks", model="Kimi-K3").json()

    def change_one_image(edit):
        edit.set_field(MTP_KEY, "image", "example/vllm:nightly")

    pr = at.world.open_pr(AGENTIC_KEY, MTP_KEY)
    at.world.push(pr, change_one_image)
    at.world.publish(pr)
    publish(at, MTP_KEY, **{"append-only": True})
    assert (len(shown()), len({row["image"] for row in shown()})) == (10, 2)
    pr = at.world.open_pr(MTP_KEY, fields={"append-only": True})
    at.world.push(pr, lambda edit: edit.set_field(MTP_KEY, "image", "example/vllm:next"))
    at.world.publish(pr)
    assert {row["image"] for row in shown()} == {"example/vllm:next"}


def test_purging_an_attempt_uncovers_the_one_before(at):
    source, merge = publish(at)
    at.world.rerun(source)
    at.world.settle()
    at.world.ingest(source, merge)
    info = at.dashboard("/workflow-info", date="2026-12-01").json()
    assert [run["run_attempt"] for run in info["runs"]] == [2]
    corrections.purge_attempt(at.world, source)
    assert "attempt 2 is purged" in log_of(at, at.world.ingest(source, merge))
    assert {row["run_url"] for row in rows(at, source)} == {f"{source.url}/attempts/1"}
    assert f"[{source.id}, new Set([2])]" in overrides(at)


def test_a_purged_run_stays_away_and_its_curves_fall_back(at):
    before = curve(at)
    source, merge = publish(at)
    corrections.purge_run(at.world, source)
    at.world.ingest(source, merge)
    assert curve(at) == before
    assert f"  {source.id}, //" in overrides(at)


def test_corrected_points_stay_so_after_another_ingest(at):
    source, merge = publish(at)
    corrections.purge_point(at.world, source, isl=1024, conc=4)
    corrections.relabel_point(at.world, source, isl=8192, conc=8)
    corrected = rows(at, source)
    assert len(corrected) == 7
    assert [(r["isl"], r["conc"]) for r in corrected if r["offload_mode"] == "on"] == [(8192, 8)]
    at.world.ingest(source, merge)
    assert rows(at, source) == corrected
    assert overrides(at).count(f"githubRunId: {source.id},") == 2


def test_making_a_run_append_only_brings_hidden_points_back(at):
    pr = at.world.open_pr(fields={"append-only": True})
    source = at.world.sweep(pr)
    recover(at.world, lose_swept(at.world, "L1", pr, source))
    assert list(curve(at)) == [64, 128]
    corrections.make_append_only(at.world, source)
    assert list(curve(at)) == [4, 8, 16, 32, 64, 128]
    info = at.dashboard("/workflow-info", date="2026-12-01").json()
    assert [row["append_only"] for row in info["changelogs"]] == [True]
    assert "appendOnly: true" in overrides(at)


def test_traces_evals_and_values_can_go_missing(at):
    faults = at.world.faults
    faults.dropped_traces, faults.dropped_evals, faults.zeroed_rows = 1, 1, 1
    source, _ = publish(at, AGENTIC_KEY, FIXED_KEY)
    ours = rows(at, source, "Kimi-K3")
    row_ids = [row["id"] for row in ours]
    availability = at.dashboard("/trace-availability", ids=",".join(row_ids))
    assert availability.json() == dict.fromkeys(row_ids[1:], True)
    assert [bool(row["metrics"]["tput_per_gpu"]) for row in ours] == [False, True, True, True]
    assert source.url not in [row["run_url"] for row in at.dashboard("/evaluations").json()]
    again = at.http.get(availability.url, headers={"If-None-Match": availability.headers["ETag"]})
    assert again.status_code == 304


@pytest.mark.parametrize("mix", [P1, M2], ids=lambda mix: mix.name)
def test_reverting_a_revert_brings_the_entry_and_the_image_back(visit, mix):
    world = visit(lambda world: world.found(mix, keys=[FIXED_KEY])).world

    def state():
        main = world.store.main
        image = configs_at(world.store, main)[FIXED_KEY]["image"]
        return pr.url.encode() in changelog_at(world.store, main), image

    pr = world.advance_main(FIXED_KEY)
    world.advance_main("dsr1-fp8-b200-sglang-tp4")
    stored = set(world.dashboard.runs)
    undo = revert(world, pr)
    assert state() == (False, "example/sglang:v0.5.1")
    revert(world, undo)
    assert state() == (True, "example/sglang:v0.5.2")
    assert set(world.dashboard.runs) == stored


def test_a_recovery_in_part_leaves_the_other_keys_behind(at):
    before = curve(at)
    pr = at.world.open_pr(FIXED_KEY, OTHER_KEY, entry_each=True)
    incident = lose_swept(at.world, "L1", pr, at.world.sweep(pr))
    recover_in_part(at.world, incident, OTHER_KEY)
    assert curve(at) == before
    images = {row["image"] for row in at.dashboard("/benchmarks", model="GLM-5").json()}
    assert images == {"example/sglang:v0.5.2"}


def test_a_deleted_run_is_gone_from_github_but_not_from_the_dashboard(at):
    source, _ = publish(at)
    at.world.delete_run(source)
    assert at.api("GET", f"/actions/runs/{source.id}").status_code == 404
    assert len(rows(at, source)) == 8


def test_a_revert_restores_an_entry_that_the_pr_edited(at):
    before = changelog_at(at.world.store, at.world.store.main)
    revert(at.world, lose(at.world, "L4").pr)
    assert changelog_at(at.world.store, at.world.store.main) == before
